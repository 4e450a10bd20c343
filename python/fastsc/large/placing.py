"""What a model of the clusters says of rows that it was not fitted to."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from fastsc._arrays import Array, Rows
from fastsc.auto.placement import JudgedModel, Likelihood, NeighborVote
from fastsc.auto.table import FEW_DIMENSIONS
from fastsc.blocks import nearest_neighbors
from fastsc.blocks.blockwise import map_rows
from fastsc.pipeline.cluster_model import ClusterModel
from fastsc.pipeline.flats import flat_distances

_AGREEMENT, _OUTLYING = 0.997, 4
_NEIGHBORS = 10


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
    distances = flat_distances(rows, flats.flats)
    for label in range(k):
        members = distances[labels == label]
        nearest = members.min(axis=1)
        members = members[nearest <= _OUTLYING * np.median(nearest)]  # Outliers may go anywhere.
        if np.mean(members.argmin(axis=1) == label) < _AGREEMENT:
            return model
    return flats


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


def _strangeness(model: ClusterModel, rows: Rows, labels: Array) -> Array:
    """Return outlier scores of the kind that a small fit gives its own rows."""
    if isinstance(model, Selection):
        return _strangeness(model.whole, rows, model.order[labels])
    if isinstance(model, JudgedModel):
        judge = model.judge
        if isinstance(judge, Likelihood):
            scores = map_rows(judge.support, model.frame(rows), 100 * len(model.flats))
            own = scores[np.arange(len(labels)), labels]
            return np.sqrt(2 * (judge.gaussians.log_peaks[labels] - own).clip(0))
        view = judge.views[0]
        if view.metric == "euclidean":
            count, queries = min(_NEIGHBORS, len(view.rows)), view.lens(model.frame(rows))
            return nearest_neighbors(view.rows, count, queries=queries).values.mean(axis=1)
    return model.own_distances(rows, labels)


def assess(model: ClusterModel, rows: Rows) -> Array:
    """Return three float32 columns: label, outlier score, and confidence."""
    if is_flats_alone(model):
        distances = flat_distances(rows, model.flats)
        weights, labels, own = _nearness(distances), distances.argmin(axis=1), distances.min(axis=1)
    else:
        weights = support(model, rows)
        labels = weights.argmax(axis=1)
        own = _strangeness(model, rows, labels)
    confidence = weights.max(axis=1) / weights.sum(axis=1)
    return np.stack([labels, own, confidence], axis=1, dtype=np.float32)
