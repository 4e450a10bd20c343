"""Generated problems with known answers, for the automatic default. Outliers are labelled -1."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from fastsc.datasets import make_subspaces
from sklearn import datasets

Problem = tuple[Any, Any]
UNEVEN = (300, 120, 30)


def subspaces(
    seed: int, sizes: Sequence[int], d: int, dim: int | Sequence[int], **options: Any
) -> Problem:
    """A union of random subspaces."""
    return make_subspaces(
        sizes, d, n_clusters=len(sizes), subspace_dim=dim, random_state=seed, **options
    )


def blobs(seed: int, sizes: Sequence[int], d: int, outliers: float = 0) -> Problem:
    """Unit Gaussians at least 7 apart, with a share of outliers uniform in their bounding box."""
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(len(sizes), d))
    while (gaps := np.linalg.norm(centres - centres[:, None], axis=2)[_pairs(sizes)]).min() < (
        gaps.max() / 4
    ):
        centres = rng.normal(size=(len(sizes), d))
    y = np.repeat(range(len(sizes)), sizes)
    X = 7 / gaps.min() * centres[y] + rng.normal(size=(len(y), d))
    strays = rng.uniform(X.min(axis=0), X.max(axis=0), (round(len(y) / (1 - outliers)) - len(y), d))
    return np.vstack([X, strays]), np.r_[y, np.full(len(strays), -1)]


def _pairs(items: Sequence[int]) -> Any:
    return np.triu_indices(len(items), 1)


def rings(seed: int, sizes: tuple[int, int]) -> Problem:
    """Two concentric rings, the outer first."""
    return datasets.make_circles(sizes, noise=0.04, factor=0.4, random_state=seed)


def moons(seed: int) -> Problem:
    """Two interleaved half circles."""
    return datasets.make_moons(400, noise=0.06, random_state=seed)


def parallel_lines(seed: int) -> Problem:
    """Three long, close lines in the plane."""
    rng = np.random.default_rng(seed)
    y = np.arange(450) % 3
    return np.c_[rng.uniform(-5, 5, 450), y + rng.normal(0, 0.05, 450)], y


def unlike_units(seed: int) -> Problem:
    """Blobs whose columns were multiplied by 0.001 to 1,000."""
    X, y = blobs(seed, [100] * 4, 8)
    return X * np.logspace(-3, 3, 8), y


def five_in_100(seed: int, n_outliers: int = 0) -> Problem:
    """Five 5-dimensional subspaces of R^100, with noise of 5% of a row's length."""
    return subspaces(seed, [100] * 5, 100, 5, noise=0.05, n_outliers=n_outliers)


def damaged(seed: int, share: float, size: float) -> Problem:
    """`five_in_100` with a share of entries replaced by up to `size` times the usual, or NaN."""
    X, y = five_in_100(seed)
    rng = np.random.default_rng(seed)
    wild = size * X.std() * rng.uniform(-1, 1, X.shape)
    return np.where(rng.random(X.shape) < share, wild, X), y


def heavy_tails(seed: int) -> Problem:
    """`five_in_100` with Cauchy noise on every entry."""
    X, y = five_in_100(seed)
    return X + 0.1 * X.std() * np.random.default_rng(seed).standard_cauchy(X.shape), y


def random_union(seed: int) -> Problem:
    """From 2 to 20 subspaces of unlike dimensions and sizes, linear or affine, some noisy."""
    rng = np.random.default_rng(seed)
    k, d = 2 + seed % 19, int(rng.choice([20, 30, 50, 100, 200]))
    sizes, dims = rng.integers(40, 100, k).tolist(), rng.integers(2, 7, k).tolist()
    noise, affine = rng.choice([0, 0.02, 0.05, 0.1]), rng.random() < 0.3
    return subspaces(seed, sizes, d, dims, noise=float(noise), affine=affine)


_flats = partial(subspaces, d=30, dim=4, noise=0.05)
PROBLEMS: dict[str, Callable[[int], Problem]] = {
    "linear subspaces": partial(_flats, sizes=[100] * 5),
    "linear subspaces, 10 to 1": partial(_flats, sizes=UNEVEN),
    "affine subspaces": partial(_flats, sizes=[100] * 5, affine=True),
    "affine subspaces, 10 to 1": partial(_flats, sizes=UNEVEN, affine=True),
    "five 6-D in R^9": partial(subspaces, sizes=[200] * 5, d=9, dim=6, noise=0.01),
    "five 6-D in R^9, 10 to 1": partial(
        subspaces, sizes=[600, 400, 250, 120, 60], d=9, dim=6, noise=0.01
    ),
    "three planes in R^3": partial(subspaces, sizes=[150] * 3, d=3, dim=2, noise=0.002),
    "parallel lines": parallel_lines,
    "blobs in R^2": partial(blobs, sizes=[100] * 5, d=2),
    "blobs in R^2, 10 to 1": partial(blobs, sizes=UNEVEN, d=2),
    "blobs in R^20": partial(blobs, sizes=[100] * 5, d=20),
    "blobs in R^20, 10 to 1": partial(blobs, sizes=UNEVEN, d=20),
    "blobs in R^200, 10 to 1": partial(blobs, sizes=UNEVEN, d=200),
    "blobs in R^2, 20% outliers": partial(blobs, sizes=[100] * 4, d=2, outliers=0.2),
    "blobs in R^10, 20% outliers": partial(blobs, sizes=[100] * 4, d=10, outliers=0.2),
    "one column": partial(blobs, sizes=[100] * 3, d=1),
    "unlike units": unlike_units,
    "rings": partial(rings, sizes=(250, 250)),
    "rings, 10 to 1": partial(rings, sizes=(600, 60)),
    "moons": moons,
    "subspaces, 20% outliers": partial(five_in_100, n_outliers=125),
    "subspaces, 30% missing": partial(damaged, share=0.3, size=np.nan),
    "subspaces, 10% corrupted": partial(damaged, share=0.1, size=20),
    "subspaces, Cauchy noise": heavy_tails,
}
