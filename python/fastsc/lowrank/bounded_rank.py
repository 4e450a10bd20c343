"""LRR made cheaper by a bound on the rank of its codes."""

from typing import Any

import numpy as np
from scipy import linalg

from fastsc._arrays import Array, Rows
from fastsc.blocks.admm import Admm, AnyPenalty, Schedule
from fastsc.blocks.penalties import CustomPenalty, nuclear
from fastsc.blocks.products import matmul
from fastsc.linalg import Svd, truncated_svd
from fastsc.lowrank.lrr import LRR
from fastsc.pipeline.parameters import Count

_RANK_PER_CLUSTER = 10
_ROUNDING = 1e-6


def leading_space(X: Rows, rank: int) -> Svd:
    """Return at most `rank` leading singular triplets of X, without those that are rounding."""
    space = truncated_svd(X, min(rank, *X.shape), tol=1e-4)
    return space.leading(int((space.s > _ROUNDING * space.s[0]).sum()))


def _shrink_within(basis: Array, V: Array, step: float) -> Array:
    """The nuclear norm's proximal operator among matrices with columns in the span of `basis`."""
    return matmul(basis, nuclear().prox(matmul(basis.T, V), step))


class MTFLRR(LRR):
    """LRR by matrix tri-factorisation: ``C = P M Q.T``, with orthonormal P and Q of `rank` columns.

    A QR decomposition and a small SVD replace each large SVD. Reconstructed from a description of
    Liu, Jiao and Shang 2013: the defaults are fastsc's.

    Parameters
    ----------
    rank : int or None, default=None
        None is ten times `n_clusters`. At the rank of X this is `LRR`, whose other parameters it
        has.
    """

    rank: Count | None = None

    def schedule(self, X: Rows) -> Schedule | None:
        return None if self._rank() >= min(X.shape) else Schedule(0.1, 1.1)

    def penalties(self, X: Rows) -> list[AnyPenalty]:
        right = None

        def prox(V: Array, step: float) -> Array:
            nonlocal right
            if right is None:  # The row space's coordinates come in order of falling weight.
                right = np.eye(V.shape[1], min(self._rank(), V.shape[1]), dtype=V.dtype)
            left = linalg.qr(matmul(V, right), mode="economic", check_finite=False)[0]
            core = matmul(left.T, V)
            right = linalg.qr(core.T, mode="economic", check_finite=False)[0]
            return matmul(left, nuclear().prox(core, step))

        return [CustomPenalty(prox, is_convex=True, is_spectral=True)]

    def _rank(self) -> int:
        return self.rank or _RANK_PER_CLUSTER * self.n_clusters


class ALRR(LRR):
    """Accelerated LRR: ``C = U Z U.T``, where U holds the `rank` leading singular vectors of X.

    An iteration takes O(n rank^2), however many columns X has.
    Reconstructed from a description of Fan et al. 2018: the defaults are fastsc's.

    Parameters
    ----------
    rank : int or None, default=None
        None is ten times `n_clusters`. Other parameters are those of `LRR`.
    """

    rank: Count | None = None

    def solver(self, X: Rows, **options: Any) -> Admm:
        space = leading_space(X, self.rank or _RANK_PER_CLUSTER * self.n_clusters)

        def prox(V: Array, step: float) -> Array:
            return _shrink_within(space.U.astype(V.dtype), V, step)

        penalty = CustomPenalty(prox, is_convex=True, is_spectral=True)
        return Admm(X, self.data_term(X), [penalty], dictionary=space, tol=self.tol, **options)
