"""Placing new rows by the same evidence that clustered the fitted ones."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastsc._arrays import Array, Rows
from fastsc.auto.mixture import Gaussians, squared_deviations
from fastsc.auto.partitions import indicators
from fastsc.auto.table import Frame, Table
from fastsc.auto.verdict import Verdict
from fastsc.auto.views import Lens, View, neighbor_weights
from fastsc.blocks import matmul, nearest_neighbors, normalize_rows
from fastsc.pipeline.cluster_model import ClusterModel

_VIEWS = 4
_NEIGHBORS = 5
_BLOCK_ROWS = 2048


class NeighborVote(NamedTuple):
    """A row goes where its nearest fitted rows are, in the views that won."""

    views: list[View]
    labels: Array
    topics: Array | None = None
    """For counts, each cluster's mean direction, in columns. These then decide, as in the fit."""

    def support(self, rows: Rows) -> Array:
        """Return a weight for each row and cluster."""
        if self.topics is not None:
            cosines = matmul(normalize_rows(self.views[0].lens.transform(rows)), self.topics)
            return cosines.clip(1e-6) ** 4
        count, members = min(_NEIGHBORS, len(self.labels) - 1), indicators(self.labels)
        votes = np.zeros((rows.shape[0], members.shape[1]), np.float32)
        for view in self.views:
            found = nearest_neighbors(
                view.rows, count + 1, metric=view.metric, queries=view.lens(rows)
            )
            weights = neighbor_weights(found, count, view.metric)
            votes += matmul(weights.graph(n_columns=len(members)), members)
        return votes


class Likelihood(NamedTuple):
    """A row goes to the Gaussian under which it is likeliest."""

    lens: Lens
    gaussians: Gaussians

    def support(self, rows: Rows) -> Array:
        """Return a score for each row and cluster."""
        deviations = squared_deviations(self.lens(rows), self.gaussians)
        return (self.gaussians.log_peaks[:, None] - deviations / 2).T


@dataclass(frozen=True, kw_only=True)
class JudgedModel(ClusterModel):
    """Flats that describe the clusters, and a judge that places new rows."""

    frame: Frame
    judge: NeighborVote | Likelihood

    def predict(self, rows: Rows) -> Array:
        blocks = (rows[at : at + _BLOCK_ROWS] for at in range(0, rows.shape[0], _BLOCK_ROWS))
        labels = [self.judge.support(self.frame(block)).argmax(axis=1) for block in blocks]
        return np.concatenate(labels, dtype=np.int32)


def _judge(verdict: Verdict) -> NeighborVote | Likelihood | None:
    if verdict.mixture is not None and verdict.mixture_view is not None:
        return Likelihood(verdict.mixture_view.lens, verdict.mixture.gaussians)
    views = {view.name: view for voter in verdict.voters if (view := voter.graph.view)}
    if not views:
        return None
    vote = NeighborVote(list(views.values())[:_VIEWS], verdict.labels)
    if verdict.table is None or not verdict.table.holds_counts:
        return vote
    rows = normalize_rows(vote.views[0].lens.transform(verdict.table.rows))
    return vote._replace(topics=normalize_rows(matmul(indicators(verdict.labels).T, rows)).T)


def _strangeness(verdict: Verdict, table: Table) -> Array | None:
    """Return outlier scores for rows that flats do not describe, or None to use the flats'."""
    if verdict.mixture is not None and verdict.mixture_view is table.distances:
        deviations = squared_deviations(table.distances.rows, verdict.mixture.gaussians)
        return np.sqrt(deviations[verdict.labels, np.arange(len(table))])
    if table.few_dimensions or table.frame.rescales:
        count = min(2 * _NEIGHBORS, len(table) - 1)
        return nearest_neighbors(table.distances.rows, count).values.mean(axis=1)
    return None


def model_clusters(rows: Rows, verdict: Verdict) -> tuple[ClusterModel, Array | None]:
    """Return the model of the verdict's clusters, and outlier scores if its flats give poor ones.

    The clusters must be numbered without gaps.
    """
    labels, table = verdict.labels, verdict.table
    if verdict.mixture is not None:
        labels = np.where(verdict.mixture.inliers, labels, -1)
    model, judge = ClusterModel.fit(rows, labels, affine=True), _judge(verdict)
    if judge is None or table is None:
        return model, None
    # Long blobs in the plane pass for lines, but end where lines do not.
    if model.rows is None and not table.few_dimensions and not table.frame.rescales:
        return model, None
    judged = JudgedModel(model.flats, True, frame=table.frame, judge=judge)
    return judged, _strangeness(verdict, table)
