"""Cutting again, on all of the pool, the graphs that won on the sample."""

from dataclasses import replace
from typing import NamedTuple, TypeGuard

import numpy as np
from scipy import sparse

from fastsc._arrays import Array, Csr, Rows, as_rows
from fastsc._runtime import track
from fastsc.auto.candidates import cut, vectors_for, view_graphs
from fastsc.auto.merging import _fuse, _nearest_topics
from fastsc.auto.partitions import indicators
from fastsc.auto.placement import JudgedModel, NeighborVote
from fastsc.auto.table import FEW_DIMENSIONS, Frame, Table
from fastsc.auto.views import View
from fastsc.blocks import matmul, nearest_neighbors, normalize_rows
from fastsc.blocks.blockwise import map_rows
from fastsc.pipeline.cluster_model import ClusterModel

_NEIGHBORS = 10
_SPREADING_STEPS = 6
_SHARPENING_ROUNDS, _SHARPENING_STEPS = 5, 10


class QuickVote(NeighborVote):
    """A vote that asks the other views only about rows on which the first is divided."""

    __slots__ = ()

    def support(self, rows: Rows) -> Array:
        """Return a weight for each row and cluster."""
        votes = NeighborVote(self.views[:1], self.labels, self.topics).support(rows)
        divided = np.count_nonzero(votes, axis=1) > 1
        if len(self.views) > 1 and divided.any():
            votes[divided] += NeighborVote(self.views[1:], self.labels).support(rows[divided])
        return votes


class Recut(NamedTuple):
    """What the pool's clusters came from, and the model that extends them to other rows."""

    embedding: Array
    affinity: Csr
    model: JudgedModel


def can_recut(model: ClusterModel) -> TypeGuard[JudgedModel]:
    """Whether neighbours decide, in enough dimensions that more rows make them more telling."""
    if not (isinstance(model, JudgedModel) and isinstance(model.judge, NeighborVote)):
        return False
    return len(model.flats) > 1 and model.judge.views[0].rows.shape[1] > FEW_DIMENSIONS


def _spread(walk: Csr, sample: Array, values: Array) -> Array:
    """Give each row the values of the sample rows that a short random walk reaches."""
    spread = np.zeros((walk.shape[0], values.shape[1]), np.float32)
    for _ in range(_SPREADING_STEPS):
        spread[sample] = values
        spread = matmul(walk, spread)
    return spread


def sharpen(walk: Csr, labels: Array, k: int) -> Array:
    """Move the borders to where the graph is thinnest, by thresholding a diffusion of the labels.

    Each cluster diffuses the same mass, so large ones do not swallow small ones.
    """
    for _ in range(_SHARPENING_ROUNDS):
        heat = indicators(labels, k) / np.bincount(labels, minlength=k).clip(1).astype(np.float32)
        for _ in range(_SHARPENING_STEPS):
            heat = matmul(walk, heat)
        moved = heat.argmax(axis=1)
        if len(np.unique(moved)) < k:
            break
        labels = moved
    return labels


def _cell_means(view: View, cells: Array, firsts: Array) -> View:
    weights = 1 / np.bincount(cells)[cells]
    if view.metric == "abs_dot":  # Opposite rows are alike, and must not cancel.
        weights = np.copysign(weights, np.einsum("ij,ij->i", view.rows, view.rows[firsts[cells]]))
    pooling = sparse.csr_array((weights.astype(view.rows.dtype), (cells, np.arange(len(cells)))))
    means = matmul(pooling, view.rows)
    return view._replace(rows=means if view.metric == "euclidean" else normalize_rows(means))


def _condense(views: list[View], labels: Array, sample: Array) -> QuickVote:
    """Replace the rows of one label round each sample row by their mean.

    Such means vote nearly as all the rows would, at a tenth of the cost.
    """
    rows, metric = views[0].rows, views[0].metric
    nearest = nearest_neighbors(rows[sample], 1, metric=metric, queries=rows).indices[:, 0]
    _, firsts, cells = np.unique(labels * len(sample) + nearest, True, True)
    return QuickVote([_cell_means(view, cells, firsts) for view in views], labels[firsts])


def _views_of_pool(model: JudgedModel, rows: Rows, seed: int) -> tuple[Frame, list[View]]:
    assert isinstance(model.judge, NeighborVote)
    if model.frame.is_sparse:  # A sample has seen too few of the words to know their components.
        table, names = Table(rows, seed), [view.name for view in model.judge.views]
        if views := [view for view in table.views(len(model.flats)) if view.name in names]:
            return table.frame, views
    framed = model.frame(rows)
    return model.frame, [
        v._replace(rows=map_rows(v.lens.__call__, framed)) for v in model.judge.views
    ]


def recut(model: JudgedModel, rows: Rows, sample: Array, seed: int) -> Recut:
    """Cluster the pool's scaled rows in the views of a model that was fitted to their `sample`."""
    k = len(model.flats)
    frame, views = _views_of_pool(model, rows, seed)
    voters = [
        cut(graph, k, seed, n_init=1)
        for view in track(views, "Cutting larger graphs", len(views))
        for graph in view_graphs(view, [_NEIGHBORS], vectors_for(k, len(sample)), seed)
    ]
    affinity = as_rows(sum(voter.graph.affinity for voter in voters) / len(voters))
    walk = as_rows(sparse.diags_array(1 / affinity.sum(axis=1)) @ affinity, np.float32)
    # The embeddings already hold what the whole pool shows, so the sample's part of them will do.
    labels, embedding = _fuse([replace(v, embedding=v.embedding[sample]) for v in voters], k, seed)
    spread = _spread(walk, sample, indicators(labels, k)).argmax(axis=1)
    spread[sample] = labels
    labels = np.unique(sharpen(walk, spread, k), return_inverse=True)[1]
    embedding = normalize_rows(_spread(walk, sample, embedding))
    assert isinstance(model.judge, NeighborVote)
    if model.judge.topics is None:
        judge = _condense(views, labels, sample)
    else:  # Counts end as in a small fit: each row with its nearest topic.
        words = normalize_rows(views[0].lens.transform(frame(rows)))
        labels = _nearest_topics(words, labels, labels.max() + 1)
        topics = normalize_rows(matmul(indicators(labels).T, words)).T
        judge = _condense(views[:1], labels, sample)._replace(topics=topics)
    flats = ClusterModel.fit(rows, labels, affine=True).flats
    return Recut(embedding, affinity, replace(model, flats=flats, frame=frame, judge=judge))
