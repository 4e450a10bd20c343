"""Codes that are smooth on a graph, in closed form."""

import numpy as np

from fastsc._arrays import Array, Rows, to_dense
from fastsc._runtime import block
from fastsc.blocks.products import matmul
from fastsc.linalg import symmetric_eigen


@block
def solve_smooth(L: Rows, basis: Array, energies: Array, shift: float, R: Array) -> Array:
    """Solve ``L @ C + shift * C + C @ G = R``, where ``G = (basis * energies) @ basis.T``.

    L is a Laplacian, `basis` has orthonormal columns, and `shift` is positive.
    """
    values, vectors = symmetric_eigen(np.asarray(to_dense(L), R.dtype))
    diagonal = np.maximum(values, 0)[:, None] + shift
    rotated = matmul(vectors.T, R)
    rotated -= matmul(matmul(rotated, basis) * (energies / (diagonal + energies)), basis.T)
    rotated /= diagonal
    return matmul(vectors, rotated)
