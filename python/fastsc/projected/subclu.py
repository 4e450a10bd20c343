"""SUBCLU: DBSCAN in every subset of the columns."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from fastsc import _core
from fastsc._arrays import Array, as_rows
from fastsc.pipeline.parameters import Count, Positive
from fastsc.projected.overlapping import ClusterList, OverlappingEstimator, Ragged
from fastsc.projected.radius import DEFAULT_MIN_SAMPLES, Trials, best_radius
from fastsc.projected.readable import Scaling

_TRIAL_SUBSPACES = 1500  # Beyond all pairs. Trades the depth of an automatic search for its time.
_TRIAL_COLUMNS = 20
_LEAST_CONTRAST = 2
_RADIUS_STEP = 1.4
_RADII = 0.01, 0.15  # As shares of a column's range.


@dataclass(frozen=True, eq=False)
class DensityCluster:
    """The rows `members`, dense on the columns `dimensions`; `maximal` if on no more of them."""

    dimensions: Array
    members: Array
    maximal: bool

    @property
    def size(self) -> int:
        """The number of its rows."""
        return len(self.members)


@dataclass(frozen=True, eq=False, repr=False)
class DensityClusters(ClusterList[DensityCluster]):
    """SUBCLU's clusters."""

    members: Ragged

    def _make(self, i: int) -> DensityCluster:
        return DensityCluster(self.dimensions.row(i), self.members.row(i), bool(self.maximal[i]))


class SUBCLU(OverlappingEstimator):
    """Find overlapping clusters of any shape on subsets of the columns, by density.

    It runs DBSCAN in each subspace whose parents all hold a cluster. Unlike CLIQUE it has no grid
    to cut a cluster apart, but it gives no rules and is slower: use it up to a few dozen columns.

    Parameters
    ----------
    eps : float or "auto", default="auto"
        The radius of a neighbourhood, in the units of X. Raise it for wider clusters. "auto" scales
        each column to a range of 1, and takes the radius whose main clusters compress the rows
        best; if that search would explode, it stops at fewer columns and sets `truncated_`.
    min_samples : int or None, default=None
        Rows within `eps` that make a row core. None is 10; with "auto", 1 in 200 rows or twice what
        uniform rows give in a pair of columns, if more.
    max_dimension : int or None, default=None
        The most columns in a subspace.
    max_subspaces : int, default=100_000
        A search that would try more subspaces is refused.

    Attributes
    ----------
    clusters_ : sequence of DensityCluster
        Every cluster, with `dimensions`, `members`, `size` and `maximal`.
    main_clusters_, labels_, membership_, constant_columns_
        As in CLIQUE.
    eps_, min_samples_, scale_
        What was used. `eps_` applies to ``X / scale_``.

    References
    ----------
    Kailing, Kriegel and Kröger, "Density-connected subspace clustering for high-dimensional data",
    SDM 2004.

    Examples
    --------
    >>> from fastsc.datasets import make_axis_parallel_clusters
    >>> X, y, axes = make_axis_parallel_clusters(n_clusters=2, n_features=6, random_state=0)
    >>> SUBCLU().fit(X).n_clusters_
    2
    """

    eps: Positive | Literal["auto"] = "auto"
    min_samples: Count | None = None
    max_dimension: Count | None = None
    max_subspaces: Count = 100_000

    _frame_columns: ClassVar[tuple[str, ...]] = ("size", "columns", "main", "maximal")

    def _fit(self, X: Array) -> None:
        self.constant_columns_ = np.flatnonzero(X.min(axis=0) == X.max(axis=0))
        if self.eps == "auto":
            scaling = Scaling.of(X, "range")
            X, self.scale_ = scaling.apply(X), scaling.scale
            self._choose_radius(X)
        else:
            self.scale_ = np.ones(X.shape[1])
            self.eps_, self.min_samples_ = self.eps, self.min_samples or DEFAULT_MIN_SAMPLES
        found = self._search(as_rows(X, np.float64), self.eps_, self.min_samples_)
        self.labels_, self.n_clusters_, self.truncated_, _, dimensions, maximal, members = found
        sizes = np.diff(members[0])
        self.clusters_ = DensityClusters(Ragged(*dimensions), sizes, maximal, Ragged(*members))

    def _choose_radius(self, X: Array) -> None:
        trials = Trials.of(X, self.min_samples)
        rows = _least_even_columns(trials.rows)

        def count(eps: float) -> int:
            """A background that is dense in pairs of columns would merge clusters, and explode."""
            background = 0 if self.min_samples else math.pi * eps**2 * len(trials.rows)
            return max(trials.min_samples, round(_LEAST_CONTRAST * background))

        self.eps_ = best_radius(
            *_RADII, _RADIUS_STEP, lambda eps: self._search(rows, eps, count(eps))[3]
        )
        self.min_samples_ = self.min_samples or round(count(self.eps_) * trials.weight)

    def _search(self, X: Array, eps: float, min_samples: int) -> tuple[Any, ...]:
        d, automatic = X.shape[1], self.eps == "auto"
        limit = self.max_subspaces
        if automatic:
            limit = min(limit, d * (d + 1) // 2 + _TRIAL_SUBSPACES)
        return _core.subclu(X, eps, min_samples, self.max_dimension or d, limit, automatic)

    def _describe(self, cluster: DensityCluster) -> str:
        names = self._column_names()
        return "dense on " + ", ".join(names[j] for j in cluster.dimensions)


def _least_even_columns(X: Array) -> Array:
    """Keep the columns whose values meet most often, since a trial searches all their pairs."""
    counts = np.array([np.histogram(column, 20, (-0.5, 0.5))[0] for column in X.T], np.float64)
    meetings = (counts**2).sum(axis=1) * (np.ptp(X, axis=0) > 0)
    return as_rows(X[:, np.sort(np.argsort(-meetings, kind="stable")[:_TRIAL_COLUMNS])])
