"""Kernel matrices, the bank of twelve, and the features that a kernel stands for."""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np

from fastsc._arrays import Array, Rows, as_rows, to_dense
from fastsc._runtime import block, require_memory
from fastsc.blocks.penalties import Penalty
from fastsc.blocks.products import gram
from fastsc.linalg import Svd, symmetric_eigen
from fastsc.pipeline.parameters import check_value

KernelName: TypeAlias = Literal["rbf", "linear", "poly"]
KernelFunction: TypeAlias = Callable[[Any, Any], Any]

_BANK_WIDTHS = (0.01, 0.05, 0.1, 1, 10, 50, 100)
_MEDIAN_SAMPLE = 500
_ASYMMETRY = 1e-5
_RANK_CUTOFF = 1e-12


@block
def squared_distances(X: Rows) -> Array:
    """Return the squared Euclidean distances between all rows, in float64."""
    X = as_rows(X, np.float64)
    require_memory(8 * X.shape[0] ** 2, f"The distances between {X.shape[0]} rows")
    # Far from the origin, the products would lose the digits that the distances need.
    distances = gram(X - X.mean(axis=0) if isinstance(X, np.ndarray) else X)
    distances *= -2
    distances -= np.add.outer(distances.diagonal(), distances.diagonal()) / 2
    return np.maximum(distances, 0, out=distances)


def _median_of_positive(distances: Array) -> float:
    sample = distances[:: max(1, len(distances) // _MEDIAN_SAMPLE)]
    return float(np.median(sample[sample > 0])) if sample.any() else 1.0


@block
def kernel_matrix(
    X: Rows,
    kernel: KernelName | KernelFunction = "rbf",
    *,
    bandwidth: float = 1.0,
    degree: int = 2,
    coef0: float = 1.0,
) -> Array:
    """Return the kernel between all rows, in float64.

    "linear" is ``x . y`` and "poly" ``(x . y + coef0) ** degree``. "rbf" is
    ``exp(-|x - y|^2 / (2 sigma^2))``, where sigma is `bandwidth` times the median distance. A
    function is called once, as ``kernel(X, X)``, like those of `sklearn.metrics.pairwise`.

    >>> kernel_matrix([[1.0, 0.0], [1.0, 1.0]], "poly").tolist()
    [[4.0, 4.0], [4.0, 9.0]]
    """
    X = as_rows(X, np.float64)
    if callable(kernel):
        K = check_kernel(kernel(X, X), "The result of the kernel function")
        if len(K) != X.shape[0]:
            raise ValueError(f"The kernel function gave shape {K.shape} for {X.shape[0]} rows.")
        return K
    check_value("kernel", kernel, KernelName)
    if kernel == "rbf":
        K = squared_distances(X)
        K *= -0.5 / (bandwidth**2 * _median_of_positive(K))
        return np.exp(K, out=K)
    return gram(X) if kernel == "linear" else (gram(X) + coef0) ** degree


@block
def kernel_bank(X: Rows) -> list[Array]:
    """Return the twelve kernels that multi-kernel papers use, each with a unit diagonal.

    They are the linear one; ``(x . y + a) ** b`` for a in 0, 1 and b in 2, 4; and
    ``exp(-|x - y|^2 / (t max |x - y|^2))`` for t in 0.01, 0.05, 0.1, 1, 10, 50, 100.
    """
    products, distances = gram(as_rows(X, np.float64)), squared_distances(X)
    distances /= distances.max() or 1
    cosines, shifted = unit_diagonal(products), unit_diagonal(products + 1)
    squares = [cosines**2, shifted**2]
    return [
        cosines,
        *(K for square in squares for K in (square, square**2)),
        *(np.exp(distances / -width) for width in _BANK_WIDTHS),
    ]


def unit_diagonal(K: Array) -> Array:
    """Return the kernel of the same features scaled to unit length. Zero features stay zero."""
    squares = K.diagonal()
    scale = 1 / np.sqrt(np.where(squares > _RANK_CUTOFF * squares.max(), squares, np.inf))
    return K * np.outer(scale, scale)


def center_kernel(K: Array) -> Array:
    """Return the kernel of the same features less their mean."""
    means = K.mean(axis=0)
    return K - np.add.outer(means, means - means.mean())


def check_kernel(K: Any, name: str = "The kernel") -> Array:
    """Return K as a symmetric float64 array, or raise a ValueError that says what it lacks."""
    K = np.asarray(to_dense(K), np.float64)
    if K.ndim != 2 or K.shape[0] != K.shape[1]:
        raise ValueError(f"{name} must be square, a row and a column a sample; got {K.shape}.")
    if not np.isfinite(K).all():
        raise ValueError(f"{name} contains NaN or infinity.")
    gaps = np.abs(K - K.T)
    if gaps.max() > _ASYMMETRY * np.abs(K).max():
        i, j = np.unravel_index(gaps.argmax(), gaps.shape)
        raise ValueError(
            f"{name} must be symmetric, but entry ({i}, {j}) is {K[i, j]:.6g} and "
            f"entry ({j}, {i}) is {K[j, i]:.6g}."
        )
    if not K.diagonal().max() > 0:
        raise ValueError(
            f"{name} has no positive entry on its diagonal. A kernel holds similarities, each "
            "sample's to itself included, not distances."
        )
    return (K + K.T) / 2


@block
def kernel_space(K: Array) -> Svd:
    """Return the SVD of features ``U * s`` whose Gram matrix is K less its negative eigenvalues."""
    values, vectors = symmetric_eigen(K)
    rank = int(np.sum(values > _RANK_CUTOFF * max(values[0], 0)))
    return Svd(vectors[:, :rank], np.sqrt(values[:rank]), np.eye(rank))


def kernel_features(K: Array) -> Array:
    """Return rows whose Gram matrix is K less its negative eigenvalues."""
    U, s, _ = kernel_space(K)
    return U * s


@block
def refine_kernel(K: Array, C: Array, weight: float, penalty: Penalty) -> Array:
    """Return features, by falling length of their columns, of a kernel H that suits the codes C.

    H minimises ``|H - K|^2 / 2 + weight trace((I - C) H (I - C).T) / 2`` plus the `penalty` on its
    eigenvalues, which may not be negative.
    """
    values, vectors = symmetric_eigen(K - weight / 2 * gram((np.eye(len(K)) - C).T))
    values = penalty.shrink(np.maximum(values, 0))
    rank = max(1, np.count_nonzero(values))
    return vectors[:, :rank] * np.sqrt(values[:rank])
