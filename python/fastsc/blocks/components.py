"""The pull of a graph toward k connected components, for solvers that learn the graph."""

import numpy as np
from scipy import linalg

from fastsc._arrays import Array
from fastsc.blocks.products import matmul
from fastsc.linalg import symmetric_eigen

_SPARE_VECTORS = 4
# An exact solve costs less than tracking unless the graph has this many nodes for each vector.
_NODES_PER_VECTOR = 8


class ComponentPull:
    """Follows the k lowest eigenvectors F of the Laplacian of a dense graph that changes slowly.

    The first `update` is exact. Later ones improve the last F, which never raises `energy`; that
    is all that an alternating minimisation needs in order to descend.
    """

    def __init__(self, k: int) -> None:
        self._k = k
        self._vectors: Array | None = None
        self.energy = 0.0
        """``trace(F.T @ laplacian @ F)``: the sum of the k lowest eigenvalues, once F is exact."""

    def update(self, S: Array, weight: float = 1.0) -> Array:
        """Move to the symmetric graph S; return `weight` times F's squared row distances."""
        degrees, width = S.sum(axis=1), min(len(S), self._k + _SPARE_VECTORS)
        if self._vectors is None or len(S) <= _NODES_PER_VECTOR * width:
            values, self._vectors = symmetric_eigen(S - np.diag(degrees), width)
        else:
            values, self._vectors = _improve(S, degrees[:, None], self._vectors)
        self.energy = -float(values[: self._k].sum())
        F = self._vectors[:, : self._k]
        lengths, ones = np.einsum("ij,ij->i", F, F), np.ones(len(F), F.dtype)
        return matmul(
            weight * np.column_stack([F, lengths, ones]), np.vstack([-2 * F.T, ones, lengths])
        )


def _improve(S: Array, degrees: Array, F: Array) -> tuple[Array, Array]:
    """Rayleigh-Ritz for minus the Laplacian, on F and its preconditioned residuals."""
    scale = 1 / (degrees + degrees.mean() / 10 + np.finfo(S.dtype).tiny)
    image = matmul(S, F) - degrees * F
    descent = scale * (image - F @ (F.T @ image))
    basis = linalg.qr(np.hstack([F, descent]), mode="economic", check_finite=False)[0]
    projected = matmul(basis.T, matmul(S, basis) - degrees * basis)
    values, rotation = symmetric_eigen(projected, F.shape[1])
    return values, matmul(basis, rotation)
