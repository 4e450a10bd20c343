"""The whole search for a given number of clusters."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from fastsc._arrays import Array, Rows
from fastsc._runtime import track
from fastsc.auto.candidates import Candidate, Graph, cut, neighbor_graphs, vectors_for, view_graphs
from fastsc.auto.generative import can_model, fit_mixtures
from fastsc.auto.merging import Verdict, merge
from fastsc.auto.mixture import Mixture
from fastsc.auto.shape_interaction import cut_by_shape, has_very_low_rank
from fastsc.auto.table import Table
from fastsc.blocks import normalize_rows

_MAX_CLUSTERS = 50
_NEIGHBORS = (5, 10, 20)
_NEIGHBORS_IN_FEW_DIMENSIONS = (10, 20, 40)  # With fewer, chance gaps break a line or a ring.


def _neighbor_counts(table: Table, k: int) -> list[int]:
    size = len(table) // k
    if table.holds_counts:  # Two documents on one topic share few words, so many must speak.
        return [min(10, size), min(size // 2, 100)]
    counts = _NEIGHBORS if not table.few_dimensions else _NEIGHBORS_IN_FEW_DIMENSIONS
    return [max(2, round(count * min(1, size / counts[1]))) for count in counts]


def _candidates(table: Table, k: int, seed: int) -> list[Candidate]:
    counts, n_vectors = _neighbor_counts(table, k), vectors_for(k, len(table))
    suited = list(table.views(k))
    return [
        cut(graph, k, seed)
        for view in track(suited, "Trying graphs", len(suited))
        for graph in view_graphs(view, counts, n_vectors, seed)
    ]


def starting_graphs(table: Table, n_vectors: int, seed: int) -> list[Graph]:
    """Return the two graphs that EM starts from: of angles, and of distances."""
    rows = table.distances.rows
    angles = neighbor_graphs(normalize_rows(rows), "abs_dot", [10], n_vectors, seed)
    distances = neighbor_graphs(rows, "euclidean", [10], n_vectors, seed)
    return [*(angles if rows.shape[1] > 1 else ()), *distances]


def adopt(verdict: Verdict, mixture: Mixture) -> Verdict:
    """Return the verdict with the mixture's clusters in place of the graphs'."""
    outliers = np.count_nonzero(~mixture.inliers)
    reason = "fitted a mixture of blobs and flats, because it explains how the rows are spread" + (
        f" (with {outliers} as background)" if outliers else ""
    )
    return replace(verdict, labels=mixture.labels, reason=reason, mixture=mixture)


def find_clusters(table: Table, k: int, seed: int, mixture: Mixture | None = None) -> Verdict:
    """Cluster the table's rows into `k` clusters, where 1 < k < rows.

    A `mixture` of `k` clusters that is already known to fit saves looking for one.
    """
    if has_very_low_rank(table, k):
        verdict = cut_by_shape(table, k, seed)
    else:
        verdict = merge(table, _candidates(table, k, seed), k, seed)
    if mixture is None and not verdict.decisive and can_model(table, k):
        graphs = starting_graphs(table, 2 * k + 2, seed)
        mixture = next(
            iter(fit_mixtures(table, verdict.labels, graphs, range(k, k + 1), seed)), None
        )
    return replace(verdict if mixture is None else adopt(verdict, mixture), table=table)


def _trivial(labels: Array, reason: str) -> Verdict:
    n_rows = len(labels)
    return Verdict(labels, np.ones((n_rows, 1)), sparse.eye_array(n_rows, format="csr"), reason)


def _count_scores(table: Table, seed: int) -> dict[int, float]:
    most = min(_MAX_CLUSTERS, len(table) // 3)
    graphs = [
        graph
        for view in table.views(min(10, most))
        for graph in view_graphs(view, [10], most + 1, seed)
    ]
    return {k: float(np.mean([np.log(g.gap(k)) for g in graphs])) for k in range(2, most + 1)}


def search(X: Rows, k: int | None, seed: int) -> Verdict:
    """Cluster distinct rows into `k` clusters, or into as many as they show if `k` is None."""
    n_rows = X.shape[0]
    if k == n_rows:
        return _trivial(np.arange(n_rows), "gave each distinct row a cluster of its own")
    if k == 1 or (k is None and n_rows < 6):
        return _trivial(np.zeros(n_rows, int), "put all rows in one cluster")
    table = Table(X, seed)
    if k is not None:
        return find_clusters(table, k, seed)
    scores = _count_scores(table, seed)
    verdict = find_clusters(table, max(scores, key=scores.__getitem__), seed)
    return replace(verdict, count_scores=scores)
