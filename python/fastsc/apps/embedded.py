"""Photographs and texts, grouped by what a pretrained network sees in them."""

import dataclasses
import os
from typing import Any

import numpy as np

import fastsc
from fastsc._arrays import Array
from fastsc.apps import stored
from fastsc.apps.fitting import as_dataset, estimator, fit
from fastsc.apps.result import Result
from fastsc.io.dataset import Dataset
from fastsc.io.loading import load
from fastsc.pipeline.estimator import Estimator

_TYPICAL_IN_SUMMARY = 3
_CLUSTERS_IN_SUMMARY = 30


def cluster_embedded(
    data: Any,
    n_clusters: int | None = None,
    *,
    embed: str | os.PathLike[str],
    model: Estimator | None = None,
    **parameters: Any,
) -> Result:
    """Cluster images or texts by their features in the pretrained model that `embed` names.

    `data` is a folder, a stack of images, or a list of texts. See `fastsc.deep.embed`.
    """
    if isinstance(data, str | os.PathLike):
        data = load(data)
    elif not isinstance(data, Dataset):
        data = as_dataset(data, "documents" if isinstance(next(iter(data), 0), str) else "images")
    chosen = estimator(model, n_clusters, parameters)
    rows = stored.embedded(data, embed, chosen)
    steps = [f"Embedded the {data.noun} with {embed}, in {rows.shape[1]} features."]
    result = fit(data, chosen, rows, steps)
    result.typicality = _typicality(rows, result.row_labels)
    if data.ids is not None:
        for label in np.flatnonzero(result.sizes)[:_CLUSTERS_IN_SUMMARY]:
            names = data.ids[result.typical(label, _TYPICAL_IN_SUMMARY)]
            steps.append(f"Typical of cluster {label}: {', '.join(map(str, names))}")
    nameless = dataclasses.replace(data, feature_names=None, image_shape=None)
    stored.remember(chosen, nameless, embed=os.fspath(embed))
    return result


def _typicality(rows: Array, labels: Array) -> Array:
    """Return each row's cosine with its cluster's mean, about the mean of all."""
    unit = fastsc.blocks.normalize_rows(rows - rows.mean(axis=0))
    sums = np.zeros((labels.max() + 2, unit.shape[1]))
    np.add.at(sums, labels, unit)
    return np.einsum("ij,ij->i", unit, fastsc.blocks.normalize_rows(sums)[labels])
