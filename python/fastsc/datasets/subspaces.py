"""Unions of random subspaces."""

from collections.abc import Sequence

import numpy as np

from fastsc._arrays import Array
from fastsc._runtime import Seed, draw_seed
from fastsc.pipeline.parameters import Count, NonNegative, check_value


def _per_cluster(name: str, value: int | Sequence[int], n_clusters: int) -> Array:
    if np.shape(value) not in ((), (n_clusters,)):
        raise ValueError(f"{name} must be one number or {n_clusters} of them; got {value!r}.")
    values = np.broadcast_to(value, n_clusters)
    for each in values.tolist():
        check_value(name, each, Count)
    return values


def make_subspaces(
    n_samples: int | Sequence[int] = 300,
    n_features: int = 30,
    *,
    n_clusters: int = 3,
    subspace_dim: int | Sequence[int] = 5,
    noise: float = 0.0,
    affine: bool = False,
    n_outliers: int = 0,
    shuffle: bool = True,
    random_state: Seed = None,
) -> tuple[Array, Array]:
    """Draw unit rows from random subspaces, and return them with their labels.

    Parameters
    ----------
    n_samples : int or sequence of int
        The rows of all the clusters together, shared out evenly, or the rows of each.
    n_features : int
    n_clusters : int
    subspace_dim : int or sequence of int
        The dimension of every subspace, or of each.
    noise : float
        The typical length of the Gaussian noise added to a row.
    affine : bool
        Move each subspace off the origin by a random unit vector, and draw Gaussian points in it.
    n_outliers : int
        Further rows in random directions, labelled -1.
    shuffle : bool
    random_state : int, RandomState, Generator or None

    Examples
    --------
    >>> X, y = make_subspaces([20, 10], 8, n_clusters=2, subspace_dim=3, random_state=0)
    >>> X.shape, int(np.linalg.matrix_rank(X[y == 0]))
    ((30, 8), 3)
    """
    check_value("n_clusters", n_clusters, Count)
    check_value("noise", noise, NonNegative)
    if isinstance(n_samples, int | np.integer):
        n_samples = [len(range(c, n_samples, n_clusters)) for c in range(n_clusters)]
    sizes = _per_cluster("Each cluster's n_samples", n_samples, n_clusters)
    dimensions = _per_cluster("subspace_dim", subspace_dim, n_clusters)
    if dimensions.max() > n_features:
        raise ValueError(f"subspace_dim={subspace_dim} exceeds n_features={n_features}.")
    rng = np.random.default_rng(draw_seed(random_state))

    def directions(count: int, dimension: int) -> Array:
        rows = rng.standard_normal((count, dimension))
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    parts = []
    for size, dim in zip(sizes, dimensions, strict=True):
        basis = np.linalg.qr(rng.standard_normal((n_features, dim)))[0].T
        if affine:
            rows = rng.normal(0, dim**-0.5, (size, dim)) @ basis + directions(1, n_features)
        else:
            rows = directions(size, dim) @ basis
        parts.append(rows + rng.normal(0, noise * n_features**-0.5, rows.shape))
    X = np.vstack([*parts, directions(n_outliers, n_features)])
    y = np.repeat([*range(n_clusters), -1], [*sizes, n_outliers])
    order = rng.permutation(len(y)) if shuffle else slice(None)
    return X[order], y[order]
