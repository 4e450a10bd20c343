"""PROCLUS: k-medoids in which each cluster has its own columns."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from fastsc import _core
from fastsc._arrays import Array
from fastsc._runtime import draw_seed, execution
from fastsc.pipeline.parameters import Count, Range
from fastsc.projected.readable import ReadableEstimator, Scaling, drop_empty_clusters

_TIGHT = 0.35  # A cluster's median deviation on one of its axes, over the column's mean deviation.
_MOST_ROUNDS = 4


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
        Columns per cluster, on average; at least 2. "auto" starts from 2, and refits with the
        number on which the clusters found are tight.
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

    n_clusters: Count = 8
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
        wanted = 2.0 if self.avg_dims == "auto" else self.avg_dims
        for _ in range(_MOST_ROUNDS):
            self.avg_dims_ = wanted
            labels, medoids, axes, self.cost_ = _core.proclus(
                rows, self.n_clusters, wanted, self.n_init, seed
            )
            if self.avg_dims != "auto" or (wanted := _tight_axes(rows, labels)) <= self.avg_dims_:
                break
        _, used = drop_empty_clusters(labels)
        self.n_clusters_, self.medoid_indices_, axes = len(used), medoids[used], axes[used]
        self.labels_ = _core.assign_to_medoids(rows, rows[self.medoid_indices_], axes)
        self.clusters_ = [
            MedoidCluster(np.flatnonzero(axes[c]), np.flatnonzero(self.labels_ == c), X[i].copy())
            for c, i in enumerate(self.medoid_indices_)
        ]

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


def _tight_axes(X: Array, labels: Array) -> float:
    """Return the mean number of columns on which a cluster is tight."""
    limit = _TIGHT * abs(X - X.mean(axis=0)).mean(axis=0)
    groups = (X[labels == c] for c in np.unique(labels[labels >= 0]))
    deviations = [np.median(abs(rows - np.median(rows, axis=0)), axis=0) for rows in groups]
    return float(np.mean([np.count_nonzero(deviation < limit) for deviation in deviations]))
