"""The many overlapping clusters of a bottom-up search, kept in flat arrays and made on access."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from fastsc._arrays import Array, Csr
from fastsc._runtime import require_memory
from fastsc.projected.readable import ReadableEstimator

Cluster = TypeVar("Cluster")

_OTHERS_SHOWN = 5


class Ragged(NamedTuple):
    """Lists of unequal length, stored end to end."""

    offsets: Array
    values: Array

    def row(self, i: int) -> Array:
        """Return list `i`."""
        return self.values[self.offsets[i] : self.offsets[i + 1]]


@dataclass(frozen=True, eq=False, repr=False)
class ClusterList(Sequence[Cluster]):
    """A read-only list of clusters: the main ones, the other maximal ones, then the rest."""

    dimensions: Ragged
    sizes: Array
    maximal: Array

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self._make(i) for i in range(len(self))[index]]
        return self._make(range(len(self))[operator.index(index)])

    def __repr__(self) -> str:
        return f"<{len(self)} clusters, {np.count_nonzero(self.maximal)} of them maximal>"

    def _make(self, i: int) -> Cluster:
        raise NotImplementedError


class OverlappingEstimator(ReadableEstimator):
    """Base of the methods that report a cluster in every subspace where its rows are dense."""

    @property
    def main_clusters_(self) -> list[Any]:
        """The clusters that `labels_` numbers: the first `n_clusters_` of `clusters_`."""
        check_is_fitted(self)
        return self.clusters_[: self.n_clusters_]

    @property
    def membership_(self) -> Csr:
        """A sparse boolean matrix of rows by `clusters_`, computed on each access."""
        check_is_fitted(self)
        offsets = np.concatenate([[0], np.cumsum(self.clusters_.sizes)])
        require_memory(20.0 * offsets[-1], "membership_", "the members of single clusters")
        rows = np.concatenate([np.empty(0, np.int32), *(c.members for c in self.clusters_)])
        shape = len(self.labels_), len(self.clusters_)
        return sparse.csc_array((np.ones(len(rows), bool), rows, offsets), shape=shape).tocsr()

    def _describe(self, cluster: Any) -> str:
        """A cluster's place in the summary."""
        raise NotImplementedError

    def _records(self) -> list[tuple[Any, ...]]:
        names = self._column_names()
        return [
            (c.size, tuple(names[j] for j in c.dimensions), i < self.n_clusters_, c.maximal)
            for i, c in enumerate(self.clusters_)
        ]

    def _summary_lines(self) -> list[str]:
        clusters, n_main = self.clusters_, self.n_clusters_
        n_others = np.count_nonzero(clusters.maximal[n_main:])

        def listing(begin: int, end: int) -> list[str]:
            return [
                f"  {i}: {clusters[i].size} rows, {self._describe(clusters[i])}"
                for i in range(begin, end)
            ]

        lines = super()._summary_lines()
        if n_main:
            lines += ["Main clusters:", *listing(0, n_main)]
        if n_others:
            shown = min(n_others, _OTHERS_SHOWN)
            lines.append(f"Other maximal clusters, overlapping or weak ({shown} of {n_others}):")
            lines += listing(n_main, n_main + shown)
        if n_projections := len(clusters) - n_main - n_others:
            lines.append(f"Projections onto fewer columns, in clusters_: {n_projections}")
        if self.truncated_:
            depth = np.diff(clusters.dimensions.offsets).max(initial=1)
            lines.append(f"The search stopped at {depth} columns: clusters may be tight on more.")
        if len(self.constant_columns_):
            names = self._column_names()
            skipped = ", ".join(names[j] for j in self.constant_columns_)
            lines.append(f"Constant columns, skipped: {skipped}")
        return lines
