"""k-means."""

from typing import NamedTuple

import numpy as np

from fastsc import _core
from fastsc._arrays import Array, Rows, as_rows, as_rows_pair, to_dense
from fastsc._runtime import Convergence, Seed, block, draw_seed


class KMeansResult(NamedTuple):
    """Labels, centres, the sum of squared distances to them, and how the best run ended."""

    labels: Array
    centers: Array
    inertia: float
    convergence: Convergence


@block
def kmeans(
    X: Rows,
    n_clusters: int,
    *,
    init: Array | None = None,
    n_init: int = 10,
    max_iter: int = 300,
    tol: float = 1e-4,
    random_state: Seed = None,
) -> KMeansResult:
    """Run Lloyd's iteration from `n_init` greedy k-means++ starts, or once from the centres `init`.

    A run ends when the centres' squared shift is under `tol` times the mean column variance.
    An emptied cluster takes the row farthest from its centre. Sparse rows are made dense.
    """
    X = as_rows(to_dense(X))
    if init is not None and np.shape(init) != (n_clusters, X.shape[1]):
        raise ValueError(f"init must have shape {(n_clusters, X.shape[1])}, got {np.shape(init)}.")
    start = None if init is None else as_rows(init, X.dtype)
    labels, centers, inertia, convergence = _core.kmeans(
        X, n_clusters, start, n_init, max_iter, tol, draw_seed(random_state)
    )
    return KMeansResult(labels, centers, inertia, Convergence(*convergence))


@block
def nearest_centers(X: Rows, centers: Array) -> Array:
    """Return the number of the centre nearest to each row, the lowest of equals.

    >>> nearest_centers([[0.0], [4.0], [9.0]], [[10.0], [1.0]]).tolist()
    [1, 1, 0]
    """
    X, centers = as_rows_pair(to_dense(X), centers)
    return kmeans(X, len(centers), init=centers, max_iter=0, random_state=0).labels
