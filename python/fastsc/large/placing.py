"""What a model of the clusters says of rows that it was not fitted to."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from fastsc._arrays import Array, Rows
from fastsc.auto.placement import JudgedModel, NeighborVote
from fastsc.auto.table import FEW_DIMENSIONS
from fastsc.blocks.blockwise import map_rows
from fastsc.pipeline.cluster_model import ClusterModel
from fastsc.pipeline.flats import flat_distances

_AGREEMENT = 0.997


@dataclass(frozen=True, kw_only=True)
class Selection(ClusterModel):
    """Some of another model's clusters, in a given order."""

    whole: ClusterModel
    order: Array

    @classmethod
    def of(cls, model: ClusterModel, order: Array) -> "Selection":
        if isinstance(model, Selection):
            return cls.of(model.whole, model.order[order])
        return cls([model.flats[c] for c in order], model.affine, whole=model, order=order)

    def predict(self, rows: Rows) -> Array:
        return support(self, rows).argmax(axis=1).astype(np.int32)


def is_flats_alone(model: ClusterModel) -> bool:
    """Whether the model places a row by nothing but its distances to the flats."""
    return type(model) is ClusterModel and model.rows is None


def flats_if_enough(model: ClusterModel, rows: Rows) -> ClusterModel:
    """Return flats fitted to the scaled rows if they place them as the model does, else the model.

    Flats place rows some ten times faster than any judge.
    """
    if rows.shape[1] <= FEW_DIMENSIONS:  # A judge is fast there, and lines are poor clusters.
        return model
    labels, k = model.predict(rows), len(model.flats)
    if len(np.unique(labels)) < k:
        return model
    flats = ClusterModel(ClusterModel.fit(rows, labels, affine=True).flats, True)
    agreement = np.bincount(labels, flats.predict(rows) == labels) / np.bincount(labels)
    return flats if agreement.min() >= _AGREEMENT else model


def _nearness(distances: Array) -> Array:
    tiny = np.finfo(distances.dtype).tiny
    return ((distances.min(axis=1, keepdims=True) + tiny) / (distances + tiny)) ** 2


def support(model: ClusterModel, rows: Rows) -> Array:
    """Return a non-negative weight for each scaled row and cluster, highest for the row's own."""
    if isinstance(model, Selection):
        weights = support(model.whole, rows)[:, model.order]
        if (lost := ~weights.any(axis=1)).any():
            weights[lost] = _nearness(flat_distances(rows[lost], model.flats))
        return weights
    if isinstance(model, JudgedModel):
        scores = map_rows(model.judge.support, model.frame(rows), 100 * len(model.flats))
        return scores if isinstance(model.judge, NeighborVote) else softmax(scores, axis=1)
    weights = _nearness(flat_distances(rows, model.flats))
    if not is_flats_alone(model):  # Its voters give no weights, so they overrule the flats'.
        weights[np.arange(len(weights)), model.predict(rows)] += 1
    return weights


def assess(model: ClusterModel, rows: Rows) -> Array:
    """Return three float32 columns: label, distance to that cluster's flat, and confidence."""
    if is_flats_alone(model):
        distances = flat_distances(rows, model.flats)
        weights, labels, own = _nearness(distances), distances.argmin(axis=1), distances.min(axis=1)
    else:
        weights = support(model, rows)
        labels = weights.argmax(axis=1)
        own = model.own_distances(rows, labels)
    confidence = weights.max(axis=1) / weights.sum(axis=1)
    return np.stack([labels, own, confidence], axis=1, dtype=np.float32)
