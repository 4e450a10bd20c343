"""Nr-K-Means: several independent groupings, each in its own subspace."""

import itertools
import warnings
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fastsc._arrays import Array
from fastsc._runtime import Convergence, draw_seed, execution, track
from fastsc.blocks.centers import kmeans, nearest_centers
from fastsc.blocks.products import matmul
from fastsc.pipeline.parameters import Count, check_value
from fastsc.projected.readable import (
    ReadableEstimator,
    Scaling,
    drop_empty_clusters,
    format_direction,
)
from fastsc.projected.subkmeans import (
    NEGLIGIBLE_SCATTER,
    complete_rotation,
    separating_directions,
)

_MOST_START_DIMENSIONS = 128  # Enough for a random view to keep the distances between centres.


@dataclass(eq=False)
class _Grouping:
    """One k-means on centred rows, within the orthonormal rows of `basis`."""

    basis: Array
    labels: Array
    n_clusters: int

    def update_centers(self, X: Array) -> None:
        self.labels = drop_empty_clusters(self.labels)[0]
        sizes = np.bincount(self.labels)
        shares = (self.labels == np.arange(len(sizes))[:, None]) / sizes[:, None]
        self.centers = matmul(shares, X)
        self.weighted = np.sqrt(sizes)[:, None] * self.centers

    def reassign(self, X: Array) -> int:
        """Move each row to its nearest centre, and return how many moved."""
        if len(self.basis) == 0:
            labels = np.zeros_like(self.labels)
        else:
            coordinates, centers = matmul(X, self.basis.T), self.centers @ self.basis.T
            labels = nearest_centers(coordinates, centers)
            if missing := self.n_clusters - len(centers):  # The farthest rows restart them.
                gaps = np.linalg.norm(coordinates - centers[labels], axis=1)
                farthest = np.argsort(-gaps, kind="stable")[:missing]
                farthest = farthest[gaps[farthest] > NEGLIGIBLE_SCATTER]
                labels[farthest] = len(centers) + np.arange(len(farthest))
        moved = np.count_nonzero(labels != self.labels)
        self.labels = labels
        return int(moved)

    def scatter_in(self, basis: Array) -> Array:
        """Return the scatter between the clusters, in the coordinates of `basis`."""
        projected = self.weighted @ basis.T
        return projected.T @ projected


def _trade_directions(groupings: list[_Grouping]) -> None:
    """Give each direction to the grouping that it separates more, or else to the noise space.

    Within-cluster scatters differ by the opposite of the between-cluster ones, which have low rank.
    """
    for first, second in itertools.combinations(groupings, 2):
        joint = np.vstack([first.basis, second.basis])
        values, vectors = np.linalg.eigh(first.scatter_in(joint) - second.scatter_in(joint))
        least = NEGLIGIBLE_SCATTER * abs(values).max(initial=0)
        first.basis = vectors[:, values > least].T @ joint
        second.basis = vectors[:, values < -least].T @ joint
    for grouping in groupings:
        free = grouping.weighted.copy()
        for other in groupings:
            if other is not grouping:
                free -= free @ other.basis.T @ other.basis
        roots, directions = separating_directions(free)
        grouping.basis = directions[roots**2 > NEGLIGIBLE_SCATTER * (grouping.weighted**2).sum()]


class NrKMeans(ReadableEstimator):
    """Find several independent groupings of the rows, each in its own orthogonal subspace.

    It minimises the sum of one k-means cost per subspace, plus the variance in the directions that
    are left. Like k-means, it takes the columns in their given units. An iteration takes O(n k d).

    Parameters
    ----------
    n_clusters : int or tuple of int, default=(3, 3)
        The number of clusters in each grouping.
    n_init : int, default=10
        Random starts, of which the best is kept.
    max_iter : int, default=300

    Attributes
    ----------
    labelings_ : ndarray of shape (n_samples, n_groupings)
    labels_ : ndarray of shape (n_samples,)
        The first grouping.
    cluster_centers_ : list of ndarray
        For each grouping, (clusters, n_features).
    components_ : list of ndarray
        For each grouping, its directions in rows; `dimensions_` counts them.
    rotation_ : ndarray of shape (n_features, n_features)
        All those directions as columns, completed to an orthogonal matrix on access.
    inertia_ : float

    References
    ----------
    Mautz, Ye, Plant and Böhm, "Discovering non-redundant k-means clusterings in optimal
    subspaces", KDD 2018.

    Examples
    --------
    >>> X = np.array([[a, b] for a in (0, 5, 10) for b in (0, 8)] * 5)
    >>> NrKMeans(n_clusters=(3, 2), random_state=0).fit(X).dimensions_
    (1, 1)
    """

    n_clusters: Count | tuple[int, ...] = field(default=(3, 3), kw_only=False)
    n_init: Count = 10
    max_iter: Count = 300

    _leading_columns: ClassVar[tuple[str, ...]] = ("grouping", "label", "size")

    @property
    def rotation_(self) -> Array:
        """The orthogonal matrix whose columns are each grouping's directions, then the noise's."""
        return complete_rotation(np.vstack(self.components_))

    @property
    def _frame_columns(self) -> tuple[str, ...]:  # type: ignore[override]
        return (*self._leading_columns, *self._column_names())

    def predict(self, X: Any) -> Array:
        """Label each row in the first grouping."""
        return self.predict_labelings(X)[:, 0]

    def predict_labelings(self, X: Any) -> Array:
        """Label each row in every grouping: (n_samples, n_groupings)."""
        with execution(self.n_jobs, self.verbose):
            rows = self._validate(X, reset=False)
            rows = self.scaling_.apply(rows)
            labelings = np.zeros((len(rows), len(self.components_)), np.int32)
            for s, V in enumerate(self.components_):
                if len(V):
                    centers = self.scaling_.apply(self.cluster_centers_[s]) @ V.T
                    labelings[:, s] = nearest_centers(matmul(rows, V.T), centers)
            return labelings

    def _fit(self, X: Array) -> None:
        counts = self._check_counts(X)
        unit = Scaling.of(X, None)
        self.scaling_ = Scaling(unit.center + unit.scale * unit.apply(X).mean(axis=0), unit.scale)
        X = self.scaling_.apply(X)
        rng = np.random.default_rng(draw_seed(self.random_state))
        starts = track(range(self.n_init), "NrKMeans", self.n_init)
        runs = (self._run(X, counts, rng) for _ in starts)
        separation, groupings, convergence = max(runs, key=lambda run: run[0])
        convergence.warn_if_short("NrKMeans", "Raise max_iter.")

        self.n_iter_ = convergence.iterations
        scale = float(unit.scale[0])
        self.inertia_ = max(0.0, float(np.vdot(X, X)) - separation) * scale * scale
        self.labelings_ = np.column_stack([g.labels for g in groupings])
        self.labels_ = self.labelings_[:, 0].copy()
        self.n_clusters_ = len(groupings[0].centers)
        self.cluster_centers_ = [self.scaling_.center + scale * g.centers for g in groupings]
        self.components_ = [g.basis for g in groupings]
        self.dimensions_ = tuple(len(g.basis) for g in groupings)
        for s, grouping in enumerate(groupings):
            if len(grouping.centers) < grouping.n_clusters:
                message = (
                    f"Grouping {s} has {len(grouping.centers)} of its {grouping.n_clusters} "
                    f"clusters, in {len(grouping.basis)} dimensions: X has too few distinct rows "
                    "or too little structure for these n_clusters."
                )
                warnings.warn(message, ConvergenceWarning, stacklevel=4)

    def _check_counts(self, X: Array) -> list[int]:
        given = self.n_clusters
        counts = list(given) if isinstance(given, tuple | list) else [given]
        for count in counts or [0]:
            check_value("Each of NrKMeans's n_clusters", count, Count)
        self._require_rows(X, max(counts))
        if len(counts) > X.shape[1]:
            raise ValueError(
                f"{len(counts)} groupings need as many columns; n_features={X.shape[1]}."
            )
        return counts

    def _run(
        self, X: Array, counts: list[int], rng: np.random.Generator
    ) -> tuple[float, list[_Grouping], Convergence]:
        width = min(X.shape[1], _MOST_START_DIMENSIONS * len(counts))
        rotation = np.linalg.qr(rng.standard_normal((X.shape[1], width)))[0].T
        groupings = []
        for basis, k in zip(np.array_split(rotation, len(counts)), counts, strict=True):
            start = kmeans(matmul(X, basis.T), k, n_init=1, max_iter=1, random_state=rng)
            groupings.append(_Grouping(basis, start.labels, k))
        moved, iterations = 1, 0
        while moved and iterations < self.max_iter:
            for grouping in groupings:
                grouping.update_centers(X)
            _trade_directions(groupings)
            moved = sum(grouping.reassign(X) for grouping in groupings)
            iterations += 1
        for grouping in groupings:
            grouping.update_centers(X)
        separation = sum(float(np.trace(g.scatter_in(g.basis))) for g in groupings)
        return separation, groupings, Convergence(iterations, moved / len(X), not moved)

    def _records(self) -> list[tuple[Any, ...]]:
        return [
            (s, label, size, *self.cluster_centers_[s][label])
            for s, labels in enumerate(self.labelings_.T)
            for label, size in enumerate(np.bincount(labels))
        ]

    def _summary_lines(self) -> list[str]:
        names = self._column_names()
        lines = [f"NrKMeans: {len(self.components_)} groupings of {len(self.labels_)} rows"]
        for s, directions in enumerate(self.components_):
            sizes = ", ".join(map(str, np.bincount(self.labelings_[:, s])))
            lines.append(f"Grouping {s}: sizes {sizes}, separated along")
            lines += [f"  {format_direction(direction, names)}" for direction in directions]
        return lines
