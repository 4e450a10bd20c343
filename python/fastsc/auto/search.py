"""The whole search: rows in, a verdict out."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from fastsc._arrays import Array, Rows
from fastsc.auto.candidates import Candidate, cut, vectors_for, view_graphs
from fastsc.auto.counting import MIN_ROWS, choose_count
from fastsc.auto.generative import best_mixture
from fastsc.auto.merging import merge
from fastsc.auto.mixture import Mixture
from fastsc.auto.shape_interaction import cut_by_shape, has_very_low_rank
from fastsc.auto.table import Table
from fastsc.auto.verdict import Count, Verdict
from fastsc.auto.views import View
from fastsc.pipeline.workers import side_by_side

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

    def cuts_of(view: View) -> list[Candidate]:
        return [cut(graph, k, seed) for graph in view_graphs(view, counts, n_vectors, seed)]

    found = side_by_side(cuts_of, list(table.views(k)), "Trying graphs")
    return [candidate for each in found for candidate in each]


def _adopt(verdict: Verdict, mixture: Mixture, view: View) -> Verdict:
    """Return the verdict with the mixture's clusters in place of the graphs'."""
    outliers = np.count_nonzero(~mixture.inliers)
    reason = "fitted a mixture of blobs and flats, because it explains how the rows are spread" + (
        f" (with {outliers} as background)" if outliers else ""
    )
    return replace(
        verdict, labels=mixture.labels, reason=reason, mixture=mixture, mixture_view=view
    )


def find_clusters(table: Table, k: int, seed: int) -> Verdict:
    """Cluster the table's rows into `k` clusters, where 1 < k < rows."""
    if has_very_low_rank(table, k):
        verdict = cut_by_shape(table, k, seed)
    else:
        verdict = merge(table, _candidates(table, k, seed), k, seed)
    if not verdict.decisive and (found := best_mixture(table, verdict.labels, k, seed)):
        verdict = _adopt(verdict, *found)
    return replace(verdict, table=table)


def _trivial(labels: Array, reason: str) -> Verdict:
    n_rows = len(labels)
    return Verdict(labels, np.ones((n_rows, 1)), sparse.eye_array(n_rows, format="csr"), reason)


def search(X: Rows, k: int | None, seed: int) -> Verdict:
    """Cluster distinct rows into `k` clusters, or into as many as they show if `k` is None."""
    n_rows = X.shape[0]
    together = _trivial(np.zeros(n_rows, int), "put all rows in one cluster")
    if k == 1:
        return together
    if k == n_rows:
        return _trivial(np.arange(n_rows), "gave each distinct row a cluster of its own")
    if k is not None:
        return find_clusters(Table(X, seed), k, seed)
    if n_rows < MIN_ROWS:
        return replace(together, count=Count(1, {}, "too few distinct rows to tell", "unclear"))
    table = Table(X, seed)
    count = choose_count(table, seed)
    verdict = together if count.k == 1 else find_clusters(table, count.k, seed)
    return replace(verdict, count=count)
