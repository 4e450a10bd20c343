"""Sub-K-Means: k-means, and the few directions in which its clusters separate."""

import math
from dataclasses import field
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from fastsc._arrays import Array
from fastsc._runtime import execution
from fastsc.blocks.centers import kmeans, nearest_centers
from fastsc.blocks.products import matmul
from fastsc.pipeline.parameters import Count, NonNegative
from fastsc.projected.readable import ReadableEstimator, drop_empty_clusters, format_direction

NEGLIGIBLE_SCATTER = 1e-10


def separating_directions(weighted_centers: Array) -> tuple[Array, Array]:
    """Return the roots of the falling between-cluster scatters that matter, and their directions.

    The argument's rows are sqrt(size) (centre - mean), so they have one rank less than their count.
    """
    _, singular_values, directions = np.linalg.svd(weighted_centers, full_matrices=False)
    kept = singular_values > NEGLIGIBLE_SCATTER**0.5 * singular_values.max(initial=0)
    kept[len(weighted_centers) - 1 :] = False
    directions = directions[kept]
    largest = np.take_along_axis(directions, abs(directions).argmax(axis=1)[:, None], axis=1)
    return singular_values[kept], directions * np.sign(largest)


def complete_rotation(directions: Array) -> Array:
    """Return an orthogonal matrix whose first columns are the orthonormal rows `directions`."""
    rotation = np.linalg.qr(directions.T, mode="complete")[0]
    rotation[:, : len(directions)] = directions.T
    return rotation


class SubKMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ReadableEstimator):
    """Run k-means, and find the view in which its clusters separate.

    It minimises squared distances to the cluster centres in m directions, plus those to the overall
    mean in the rest. The best directions span the centres, so m < `n_clusters`, and the labels and
    the cost are exactly those of k-means. Like k-means, it takes the columns in their given units.

    Parameters
    ----------
    n_clusters : int, default=8
    n_init : int, default=10
        Starts of k-means, of which the best is kept.
    max_iter : int, default=300
    tol : float, default=1e-4
        The centres' squared shift that ends a run, over the mean column variance.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
    cluster_centers_ : ndarray of shape (n_clusters_, n_features)
    components_ : ndarray of shape (n_components_, n_features)
        The m directions, most separating first.
    eigenvalues_ : ndarray of shape (n_components_,)
        The scatter between clusters along each. A gap in them shows the useful dimension.
    singular_values_ : ndarray of shape (n_components_,)
        Their square roots.
    rotation_ : ndarray of shape (n_features, n_features)
        The directions as columns, completed to an orthogonal matrix on access.
    inertia_ : float

    References
    ----------
    Mautz, Ye, Plant and Böhm, "Towards an optimal subspace for k-means", KDD 2017.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> SubKMeans(n_clusters=3, random_state=0).fit_transform(load_iris().data).shape
    (150, 2)
    """

    n_clusters: Count = field(default=8, kw_only=False)
    n_init: Count = 10
    max_iter: Count = 300
    tol: NonNegative = 1e-4

    @property
    def eigenvalues_(self) -> Array:
        """The scatter between the clusters along each direction."""
        return self.singular_values_**2

    @property
    def rotation_(self) -> Array:
        """The orthogonal matrix whose first columns are the separating directions."""
        return complete_rotation(self.components_)

    @property
    def _frame_columns(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("size", *self._column_names())

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def transform(self, X: Any) -> Array:
        """Return the rows' coordinates along the separating directions."""
        with execution(self.n_jobs, self.verbose):
            return matmul(self._validate(X, reset=False) - self.mean_, self.components_.T)

    def predict(self, X: Any) -> Array:
        """Label each row with its nearest centre."""
        with execution(self.n_jobs, self.verbose):
            return nearest_centers(self._validate(X, reset=False), self.cluster_centers_)

    def _fit(self, X: Array) -> None:
        self._require_rows(X, self.n_clusters)
        labels, centers, self.inertia_, convergence = kmeans(
            X,
            self.n_clusters,
            n_init=self.n_init,
            max_iter=self.max_iter,
            tol=self.tol,
            random_state=self.random_state,
        )
        convergence.warn_if_short("k-means")
        self.labels_, used = drop_empty_clusters(labels)
        self.n_iter_, self.n_clusters_ = convergence.iterations, len(used)
        self._warn_if_fewer(X, self.n_clusters)
        self.cluster_centers_ = centers[used]
        sizes = np.bincount(self.labels_)
        self.mean_ = np.average(self.cluster_centers_, axis=0, weights=sizes)
        weighted = np.sqrt(sizes)[:, None] * (self.cluster_centers_ - self.mean_)
        self.singular_values_, self.components_ = separating_directions(weighted)
        self.n_components_ = len(self.components_)

    def _records(self) -> list[tuple[Any, ...]]:
        sizes = np.bincount(self.labels_)
        return [(size, *center) for size, center in zip(sizes, self.cluster_centers_, strict=True)]

    def _summary_lines(self) -> list[str]:
        names, roots = self._column_names(), self.singular_values_
        shares = (roots / math.hypot(*roots)) ** 2
        lines = [*super()._summary_lines(), "Directions, by their share of the separation:"]
        for share, direction in zip(shares, self.components_, strict=True):
            lines.append(f"  {share:6.1%}  {format_direction(direction, names)}")
        return lines
