"""Scores for clusterings whose clusters overlap, and each lie on some of the columns.

A clustering is a sequence of clusters. A cluster has `members` and `dimensions`, as those of
CLIQUE, SUBCLU and PROCLUS do, or is a pair of them. Each is an array of indices or a boolean mask.
A cluster covers the entries of X in its rows and columns.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from fastsc._arrays import Array, Csr


class _Cover(NamedTuple):
    """Indicator matrices of clusters by rows, and of clusters by columns."""

    rows: Csr
    columns: Csr

    def entries(self) -> Array:
        return self.rows.sum(axis=1) * self.columns.sum(axis=1)

    def shared_entries(self, other: "_Cover") -> Array:
        return (self.rows @ other.rows.T).toarray() * (self.columns @ other.columns.T).toarray()


def _indices(given: Any, what: str) -> Array:
    values = np.asarray(sorted(given) if isinstance(given, set | frozenset) else given)
    if values.ndim == 1 and values.dtype == bool:
        values = np.flatnonzero(values)
    if values.ndim != 1 or values.size == 0 or values.dtype.kind not in "iu" or values.min() < 0:
        raise ValueError(f"A cluster's {what} must be indices or a mask, not empty; got {given!r}.")
    return np.unique(values).astype(np.int64)


def _covers(truth: Iterable[Any], found: Iterable[Any]) -> tuple[_Cover, _Cover]:
    truth = list(truth)
    if not truth:
        raise ValueError("The true clustering has no clusters.")
    pairs = [(c.members, c.dimensions) if hasattr(c, "members") else c for c in [*truth, *found]]

    def indicators(part: int, what: str) -> Csr:
        lists = [_indices(pair[part], what) for pair in pairs]
        offsets = np.cumsum([0, *map(len, lists)])
        return sparse.csr_array((np.ones(offsets[-1]), np.concatenate(lists), offsets))

    rows, columns, k = indicators(0, "members"), indicators(1, "dimensions"), len(truth)
    return _Cover(rows[:k], columns[:k]), _Cover(rows[k:], columns[k:])


def _union(first: _Cover, second: _Cover) -> float:
    """Count the covered entries, each as often as the clustering that covers it more does."""
    return float((first.rows.T @ first.columns).maximum(second.rows.T @ second.columns).sum())


def _best_f1(shared: Array, sizes: Array, other_sizes: Array) -> float:
    """Return the mean over the first clustering of each cluster's best F1 in the other."""
    return float((2 * shared / np.add.outer(sizes, other_sizes)).max(axis=1, initial=0).mean())


def rnia(truth: Iterable[Any], found: Iterable[Any]) -> float:
    """Return the relative non-intersecting area: the share of covered entries not covered by both.

    0 is best and 1 worst. It does not see splits or merges (Patrikainen and Meilă, 2006).

    >>> rnia([([0, 1, 2, 3], [0])], [([0, 1], [0]), ([2, 3], [0])])
    0.0
    """
    first, second = _covers(truth, found)
    return float(2 - (first.entries().sum() + second.entries().sum()) / _union(first, second))


def subspace_clustering_error(truth: Iterable[Any], found: Iterable[Any]) -> float:
    """Return CE: the share of covered entries lost when clusters are best matched one to one.

    0 is best and 1 worst (Patrikainen and Meilă, 2006).

    >>> subspace_clustering_error([([0, 1, 2, 3], [0])], [([0, 1], [0]), ([2, 3], [0])])
    0.5
    """
    first, second = _covers(truth, found)
    shared = first.shared_entries(second)
    matched = shared[linear_sum_assignment(shared, maximize=True)].sum()
    return float(1 - matched / _union(first, second))


def overlapping_f1(truth: Iterable[Any], found: Iterable[Any]) -> float:
    """Return the mean over true clusters of the best F1 between their rows and a found cluster's.

    1 is best and 0 worst. It sees neither the columns nor surplus clusters; `e4sc` sees both.
    """
    first, second = _covers(truth, found)
    shared = (first.rows @ second.rows.T).toarray()
    return _best_f1(shared, first.rows.sum(axis=1), second.rows.sum(axis=1))


def e4sc(truth: Iterable[Any], found: Iterable[Any]) -> float:
    """Return E4SC: the harmonic mean of the best-match F1 on entries, taken in both directions.

    1 is best and 0 worst (Günnemann, Färber, Müller, Assent and Seidl, 2011).
    """
    first, second = _covers(truth, found)
    shared = first.shared_entries(second)
    if not shared.any():
        return 0.0
    recall = _best_f1(shared, first.entries(), second.entries())
    precision = _best_f1(shared.T, second.entries(), first.entries())
    return 2 * recall * precision / (recall + precision)
