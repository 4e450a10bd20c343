"""PROCLUS: k-medoids in which each cluster has its own columns."""

from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from fastsc import _core
from fastsc._arrays import Array
from fastsc._runtime import draw_seed, execution
from fastsc.pipeline.parameters import Count, Range
from fastsc.projected.readable import ReadableEstimator, Scaling, drop_empty_clusters

_TIGHT = 0.35  # A cluster's median deviation on one of its axes, over the column's mean deviation.
_TRIAL_DIMENSIONS = (2, 3, 4, 6, 9, 14, 20, 30)
_TRIAL_ROWS = 2000
_TRIAL_ROWS_PER_CLUSTER = 100
_TRIALS_WITHOUT_GAIN = 2


@dataclass(frozen=True, eq=False)
class MedoidCluster:
    """The rows `members`, near the row `medoid` on the columns `dimensions`."""

    dimensions: Array
    members: Array
    medoid: Array

    @property
    def size(self) -> int:
        """The number of its rows."""
        return len(self.members)


class PROCLUS(ReadableEstimator):
    """Part the rows into k clusters, each tight on its own columns.

    A hill climb over medoids gives each the columns on which its neighbourhood is tightest, and
    assigns rows by the mean absolute difference on those. A step takes O(n k d) time, so it suits
    more columns than CLIQUE or SUBCLU do.

    Parameters
    ----------
    n_clusters : int, default=8
    avg_dims : float or "auto", default="auto"
        Columns per cluster, on average; at least 2. "auto" tries several on a sample, and counts
        the columns on which the tightest clustering's clusters are tight.
    standardize : bool, default=True
        Scale each column to a range of 1 first.
    n_init : int, default=10
        Climbs, of which the tightest is kept.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        -1 marks a row that is farther from each medoid than another medoid is.
    clusters_ : list of MedoidCluster
        With `dimensions`, `members` and `medoid`.
    medoid_indices_ : ndarray of shape (n_clusters_,)
    avg_dims_ : float
    cost_ : float
        The mean scaled distance to a cluster's centroid, on its columns.

    References
    ----------
    Aggarwal, Procopiuc, Wolf, Yu and Park, "Fast algorithms for projected clustering", SIGMOD 1999.

    Examples
    --------
    >>> from fastsc.datasets import make_axis_parallel_clusters
    >>> X, y, axes = make_axis_parallel_clusters(n_clusters=2, noise_share=0, random_state=0)
    >>> PROCLUS(n_clusters=2, random_state=0).fit(X).avg_dims_
    3.0
    """

    n_clusters: Count = field(default=8, kw_only=False)
    avg_dims: Annotated[float, Range(2)] | Literal["auto"] = "auto"
    standardize: bool = True
    n_init: Count = 10

    _frame_columns: ClassVar[tuple[str, ...]] = ("size", "columns", "medoid")

    def predict(self, X: Any) -> Array:
        """Label each row with its nearest medoid, or -1."""
        with execution(self.n_jobs, self.verbose):
            rows = self._validate(X, reset=False)
            axes = np.zeros((self.n_clusters_, self.n_features_in_), bool)
            for chosen, cluster in zip(axes, self.clusters_, strict=True):
                chosen[cluster.dimensions] = True
            medoids = self.scaling_.apply(np.array([c.medoid for c in self.clusters_]))
            return _core.assign_to_medoids(self.scaling_.apply(rows), medoids, axes)

    def _fit(self, X: Array) -> None:
        self._require_rows(X, self.n_clusters)
        if self.avg_dims != "auto" and self.avg_dims > max(2, X.shape[1]):
            raise ValueError(f"avg_dims={self.avg_dims} is more than the {X.shape[1]} columns.")
        self.scaling_ = Scaling.of(X, "range" if self.standardize else None)
        rows, seed = self.scaling_.apply(X), draw_seed(self.random_state)
        automatic = self.avg_dims == "auto"
        self.avg_dims_ = self._choose_dimensions(rows, seed) if automatic else self.avg_dims
        labels, medoids, axes, self.cost_ = _core.proclus(
            rows, self.n_clusters, self.avg_dims_, self.n_init, seed
        )
        _, used = drop_empty_clusters(labels)
        self.n_clusters_, self.medoid_indices_, axes = len(used), medoids[used], axes[used]
        self._warn_if_fewer(X, self.n_clusters)
        self.labels_ = _core.assign_to_medoids(rows, rows[self.medoid_indices_], axes)
        self.clusters_ = [
            MedoidCluster(np.flatnonzero(axes[c]), np.flatnonzero(self.labels_ == c), X[i].copy())
            for c, i in enumerate(self.medoid_indices_)
        ]

    def _choose_dimensions(self, X: Array, seed: int) -> float:
        size = max(_TRIAL_ROWS, _TRIAL_ROWS_PER_CLUSTER * self.n_clusters)
        if len(X) > size:
            X = X[np.random.default_rng(seed).choice(len(X), size, replace=False)]
        trials: list[tuple[float, float]] = []
        for count in _TRIAL_DIMENSIONS:
            labels = _core.proclus(X, self.n_clusters, count, self.n_init, seed)[0]
            trials.append(_tightness(X, labels))
            if count >= X.shape[1] or max(trials) not in trials[-_TRIALS_WITHOUT_GAIN:]:
                break
        return max(2.0, max(trials)[1])

    def _records(self) -> list[tuple[Any, ...]]:
        names = self._column_names()
        return [
            (c.size, tuple(names[j] for j in c.dimensions), tuple(c.medoid[c.dimensions].tolist()))
            for c in self.clusters_
        ]

    def _summary_lines(self) -> list[str]:
        lines = super()._summary_lines()
        for i, (size, columns, values) in enumerate(self._records()):
            place = ", ".join(f"{n} = {v:.6g}" for n, v in zip(columns, values, strict=True))
            lines.append(f"Cluster {i}: {size} rows, near {place}")
        return lines


def _tightness(X: Array, labels: Array) -> tuple[float, float]:
    """Return the nats that the clusters save as Laplace columns, and their mean of tight ones."""
    X = X[:, np.ptp(X, axis=0) > 0]
    overall = abs(X - np.median(X, axis=0)).mean(axis=0)
    nats, tight = 0.0, []
    for label in np.unique(labels[labels >= 0]):
        rows = X[labels == label]
        gaps = abs(rows - np.median(rows, axis=0)) / overall
        spread = (gaps.sum(axis=0) + 1) / (len(rows) + 1)  # One ordinary row keeps it above 0.
        nats += len(rows) * (np.log(len(rows) / len(X)) - np.log(spread).sum())
        tight.append(np.count_nonzero(np.median(gaps, axis=0) < _TIGHT))
    return float(nats), float(np.mean(tight))
