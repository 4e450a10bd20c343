"""The steps that all applications share: taking the input, choosing the estimator, fitting."""

import dataclasses
import os
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

import fastsc
from fastsc._arrays import Array, Rows
from fastsc.apps.result import Result
from fastsc.io.cells import annotated_dataset
from fastsc.io.dataset import Dataset
from fastsc.io.loading import load
from fastsc.io.options import Kind, Options
from fastsc.io.pictures import scene_dataset
from fastsc.io.tables import frame_dataset
from fastsc.io.texts import count_terms
from fastsc.io.variables import stack_dataset
from fastsc.pipeline.estimator import Estimator


def as_dataset(data: Any, kind: Kind) -> Dataset:
    """Return a path, or data in any usual container, as a data set of that kind."""
    if isinstance(data, str | os.PathLike):
        return load(data, kind=kind)
    return dataclasses.replace(data if isinstance(data, Dataset) else _wrap(data, kind), kind=kind)


def _wrap(data: Any, kind: Kind) -> Dataset:
    if isinstance(data, pd.DataFrame):
        return frame_dataset(data, Options())
    if hasattr(data, "obs_names"):
        cells = annotated_dataset(data, Options())
        return cells.transposed() if kind == "genes" else cells
    if sparse.issparse(data):
        return Dataset(sparse.csr_array(data))
    first: Any = next(iter(data), None)
    if kind == "documents" and isinstance(first, str):
        return count_terms(list(data))
    if kind == "table" and isinstance(data, list) and np.ndim(first) == 2:
        return Dataset([x if sparse.issparse(x) else np.asarray(x) for x in data])
    array = np.asarray(data)
    if kind in ("hyperspectral", "photo"):
        if array.ndim != 3 and (kind, array.ndim) != ("photo", 2):
            raise ValueError(f"Expected height x width x bands, got shape {array.shape}.")
        return scene_dataset(array, kind)
    if kind in ("images", "motion") and array.ndim > 2:
        return stack_dataset(array, None, Options(kind=kind))
    if array.ndim != 2:
        raise ValueError(f"Expected a matrix with a row for each sample, got shape {array.shape}.")
    return Dataset(array)


def estimator(
    model: Estimator | None,
    n_clusters: int | None,
    parameters: dict[str, Any],
) -> Estimator:
    """Return a fresh copy of `model`, or else of the default, with the given parameters."""
    given = parameters if n_clusters is None else {**parameters, "n_clusters": n_clusters}
    return clone(model or fastsc.SubspaceClustering()).set_params(**given)


def placed(rows: Rows, scheduler: str | None, model: Estimator) -> AbstractContextManager[Rows]:
    """Return a context with the rows on a Dask cluster or, without a `scheduler`, as they are."""
    if scheduler is None:
        return nullcontext(rows)
    if isinstance(rows, list) or not isinstance(model, fastsc.SubspaceClustering):
        raise ValueError("`scheduler` takes the default method, and one matrix.")
    return fastsc.large.on_cluster(rows, scheduler)


def fit(
    data: Dataset,
    model: Estimator,
    rows: Rows,
    steps: list[str],
    fitted_rows: Array | None = None,
    **side_information: Any,
) -> Result:
    """Fit `rows`, and hand each input row the label of the one that `fitted_rows` names for it."""
    labels = model.fit(rows, **side_information).labels_
    fitted_rows = np.arange(data.n_rows) if fitted_rows is None else fitted_rows
    labels = np.append(labels, -1).astype(np.int32)  # The last serves the fitted row -1.
    return Result(data, model, labels[fitted_rows], fitted_rows, steps)
