"""Thin matrices whose rows meet at the angles that the affinities of codes measure."""

from typing import Any

import numpy as np

from fastsc._arrays import Array, as_rows
from fastsc.blocks.products import gram, matmul
from fastsc.linalg.factored import Factored
from fastsc.linalg.svd import row_space, symmetric_eigen

# Singular values under this share of the largest are a solver's noise.
_NOISE = 1e-4


def _with_orthonormal_right(A: Factored) -> Factored:
    if np.allclose(gram(A.right), np.eye(len(A.right)), atol=_NOISE):
        return A
    U, s, Vt = row_space(A.right)
    return Factored(matmul(A.left, U * s).astype(A.dtype), Vt.astype(A.dtype))


def row_factor(A: Any) -> Any:
    """Return M with ``M @ M.T = A @ A.T``: of a factored A, one as thin as its factors."""
    return _with_orthonormal_right(A).left if isinstance(A, Factored) else A


def angular_factor(A: Any) -> Array:
    """Return ``P sqrt(S)``, where ``A = Q S P.T`` is the thin SVD."""
    if isinstance(A, Factored):
        A = _with_orthonormal_right(A)
        return matmul(A.right.T, angular_factor(A.left))
    squares, vectors = symmetric_eigen(gram(as_rows(A, np.float64).T))
    rank = max(1, np.count_nonzero(squares > _NOISE**2 * squares[0]))
    return (vectors[:, :rank] * np.maximum(squares[:rank], 0) ** 0.25).astype(A.dtype)
