"""Clusters planted in uniform noise, on some columns or on tilted flats."""

from collections.abc import Sequence

import numpy as np

from fastsc._arrays import Array
from fastsc._runtime import Seed, draw_seed
from fastsc.pipeline.parameters import Count, Fraction, NonNegative, check_value


def _background(
    n_samples: int, n_features: int, dimensions: Sequence[int], noise_share: float, seed: Seed
) -> tuple[Array, Array, np.random.Generator]:
    """Return uniform rows, and shuffled labels that share all but the noise out evenly."""
    check_value("n_samples", n_samples, Count)
    check_value("n_features", n_features, Count)
    check_value("noise_share", noise_share, Fraction)
    if not len(dimensions) or not all(1 <= q <= n_features for q in dimensions):
        raise ValueError(
            f"dimensions must be from 1 to n_features={n_features}, for at least one cluster; "
            f"got {dimensions}."
        )
    rng = np.random.default_rng(draw_seed(seed))
    labels = np.arange(n_samples) % len(dimensions)
    labels[: round(noise_share * n_samples)] = -1
    return rng.uniform(size=(n_samples, n_features)), rng.permutation(labels), rng


def make_axis_parallel_clusters(
    n_samples: int = 1000,
    n_features: int = 10,
    n_clusters: int = 3,
    *,
    dimensions: int | Sequence[int] = 3,
    width: float = 0.08,
    noise_share: float = 0.1,
    random_state: Seed = None,
) -> tuple[Array, Array, list[Array]]:
    """Return rows in the unit cube, their labels (-1 is noise), and each cluster's columns.

    A cluster fills a random interval of `width` on each of its columns, and is uniform on the rest.
    `dimensions` is the number of those columns: one for all clusters, or one for each.

    >>> X, y, axes = make_axis_parallel_clusters(random_state=0)
    >>> bool(np.ptp(X[y == 0][:, axes[0]], axis=0).max() <= 0.08)
    True
    """
    check_value("width", width, Fraction)
    check_value("n_clusters", n_clusters, Count)
    counts = np.repeat(dimensions, n_clusters if np.ndim(dimensions) == 0 else 1).tolist()
    if len(counts) != n_clusters:
        raise ValueError(f"dimensions has {len(counts)} entries, for n_clusters={n_clusters}.")
    X, y, rng = _background(n_samples, n_features, counts, noise_share, random_state)
    axes = [np.sort(rng.choice(n_features, q, replace=False)) for q in counts]
    for label, columns in enumerate(axes):
        block = np.ix_(y == label, columns)
        X[block] = rng.uniform(0, 1 - width, len(columns)) + width * X[block]
    return X, y, axes


def make_correlation_clusters(
    n_samples: int = 1000,
    n_features: int = 5,
    *,
    dimensions: Sequence[int] = (1, 1, 2),
    noise: float = 0.002,
    noise_share: float = 0.1,
    random_state: Seed = None,
) -> tuple[Array, Array, list[Array]]:
    """Return rows, their labels (-1 is noise), and each cluster's orthonormal basis in columns.

    Cluster c fills a randomly tilted cube of side 1 and dimension ``dimensions[c]``, centred in the
    unit cube, with Gaussian scatter of deviation `noise`. Noise rows are uniform in the unit cube.

    >>> X, y, bases = make_correlation_clusters(dimensions=(1, 2), random_state=0)
    >>> [basis.shape for basis in bases]
    [(5, 1), (5, 2)]
    """
    check_value("noise", noise, NonNegative)
    X, y, rng = _background(n_samples, n_features, dimensions, noise_share, random_state)
    bases = [np.linalg.qr(rng.standard_normal((n_features, r)))[0] for r in dimensions]
    for label, basis in enumerate(bases):
        flat = (X[y == label, : basis.shape[1]] - 0.5) @ basis.T
        X[y == label] = rng.uniform(0.2, 0.8, n_features) + rng.normal(flat, noise)
    return X, y, bases
