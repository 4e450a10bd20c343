"""Labelling new data with a fitted model, after the same preparation as its own data had."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

import fastsc
from fastsc._arrays import Array, Rows
from fastsc.apps.fitting import as_dataset, placed
from fastsc.apps.result import Result
from fastsc.apps.scaling import log_expression, side_by_side, weighted_terms
from fastsc.io.dataset import Dataset, distinct
from fastsc.io.loading import load
from fastsc.io.options import listing
from fastsc.pipeline.estimator import Estimator

_PREDICTABLE = ("table", "images", "documents", "cells")


def remember(model: Estimator, data: Dataset, **preparation: Any) -> None:
    """Keep on the model what `predict` must know of its input. `fastsc.save` stores it too."""
    names = None if data.feature_names is None else np.array(distinct(data.feature_names))
    model.input_ = {"kind": data.kind, "names": names, "image_shape": data.image_shape}
    model.input_ |= preparation


def check_storable(data: Dataset, model: Estimator | None, has_side_information: bool) -> None:
    """Refuse to save a model that could not label another file."""
    if data.kind not in _PREDICTABLE or has_side_information:
        raise ValueError("A model of a scene, tracks, genes or a network fits no other file.")
    if model is not None:
        _check_predicts(model)


def _check_predicts(model: Estimator) -> None:
    if not hasattr(model, "predict"):
        raise ValueError(f"{type(model).__name__} cannot label new rows.")


def _input_of(model: Estimator) -> dict[str, Any]:
    names = getattr(model, "feature_names_in_", None)
    return getattr(model, "input_", {"kind": "table", "names": names, "image_shape": None})


def load_like(model: Estimator, path: Path, options: dict[str, Any]) -> Dataset:
    """Read a file as the model's own was read, unless the options say otherwise."""
    known = _input_of(model)
    usual: dict[str, Any] = {"kind": known["kind"]}
    if known["image_shape"] and path.is_dir():
        usual["image_size"] = max(known["image_shape"][:2])
    return load(path, **usual | {name: x for name, x in options.items() if x is not None})


def embedded(data: Dataset, name: str | os.PathLike[str], model: Estimator) -> Array:
    """Return the features of images or texts in a pretrained model."""
    settings: dict[str, Any] = {"n_jobs": model.n_jobs, "verbose": model.verbose}
    return fastsc.deep.embed(data, name, **settings)


def predict(model: Estimator, data: Any, *, scheduler: str | None = None) -> Result:
    """Label new rows, documents, images or cells with an application's fitted model.

    Named columns are matched by name, so their order does not matter and further ones are left out.
    `scheduler` is the address of a Dask scheduler to do the work.
    """
    _check_predicts(model)
    known = _input_of(model)
    data = as_dataset(data, known["kind"])
    steps: list[str] = []
    if known["image_shape"] and data.image_shape not in (None, known["image_shape"]):
        raise ValueError(
            f"The model takes images of shape {known['image_shape']}, not {data.image_shape}."
        )
    X: Any = embedded(data, known["embed"], model) if "embed" in known else data.X
    if known["kind"] == "cells" and (scaled := log_expression(X)) is not None:
        X = scaled
    if known["names"] is not None and data.feature_names is not None:
        X = _in_order(X, distinct(data.feature_names), known, steps)
    if known.get("view_units") is not None:
        X = side_by_side(X, known["view_units"])
    if known.get("columns") is not None:
        X = X[:, known["columns"]]
    if known.get("idf") is not None:
        X = weighted_terms(X, known["idf"])
    if hasattr(model, "feature_names_in_") and X.shape[1] == model.n_features_in_:
        X = pd.DataFrame(X.toarray() if sparse.issparse(X) else X, columns=model.feature_names_in_)
    with placed(X, scheduler, model) as rows:
        return Result(data, model, np.asarray(model.predict(rows)), steps=steps)


def _in_order(X: Rows, names: list[str], known: dict[str, Any], steps: list[str]) -> Rows:
    """Return the model's columns. Words and genes that do not occur count as zero."""
    wanted: Array = known["names"]
    unnamed = any(all(name.startswith("column ") for name in each) for each in (names, wanted))
    if unnamed and len(names) == len(wanted):
        return X
    position = {name.casefold(): column for column, name in enumerate(names)}
    position |= {name: column for column, name in enumerate(names)}
    columns = np.array([position.get(name, position.get(name.casefold(), -1)) for name in wanted])
    found = columns >= 0
    least_share = {"documents": 0, "cells": 0.5}.get(known["kind"], 1)
    if found.mean() < least_share:
        raise ValueError(f"The data lack columns that the model needs: {listing(wanted[~found])}.")
    if known["kind"] != "documents":
        if not found.all():
            steps.append(f"Not in the data, and taken as zero: {listing(wanted[~found])}.")
        if unused := [names[column] for column in np.setdiff1d(range(len(names)), columns)]:
            steps.append(f"Left out, unknown to the model: {listing(unused)}.")
    if found.all():
        return X[:, columns]
    ones = np.ones(found.sum(), np.float32), (columns[found], np.flatnonzero(found))
    return X @ sparse.csr_array(ones, (len(names), len(wanted)))
