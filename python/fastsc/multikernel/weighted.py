"""Codes under a learned mix of kernels."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from fastsc._arrays import Array, Rows
from fastsc.blocks.affinity import keep_largest
from fastsc.blocks.kernels import center_kernel, refine_kernel, squared_distances, unit_diagonal
from fastsc.blocks.penalties import Penalty, l21
from fastsc.blocks.products import gram, matmul
from fastsc.blocks.quadratic import simplex_qp
from fastsc.linalg import truncated_svd
from fastsc.multikernel.base import MultiKernel
from fastsc.pipeline.parameters import Count, NonNegative, Positive, PositiveFraction
from fastsc.pipeline.views import join_views


def _flat(matrices: Array) -> Array:
    return matrices.reshape(len(matrices), -1)


def _standardize(kernels: Array) -> None:
    """Centre the kernels and restore their diagonals, or a near-constant one takes all weight."""
    for K in kernels:
        K[:] = unit_diagonal(center_kernel(K))


class SSMKC(MultiKernel):
    """Subspace segmentation of a mix of kernels, robust to outlying rows.

    Minimises ``|K - C @ K - E|^2 + alpha |E|_21 + beta |C|^2``, where K is the mix of the centred
    kernels, and the rows of C lie on the simplex with a zero diagonal. A round takes O(n^3) time.
    Reconstructed from a description of Zhou et al. 2020: the objective and defaults are ours.

    Parameters
    ----------
    n_clusters : int, default=8
    alpha : float, default=1
        Lower it to treat more rows as outliers.
    beta : float, default=1
        Raise it for denser codes.
    kernel, tol, max_iter
        As in `fastsc.multikernel.base.MultiKernel`.
    """

    alpha: Positive = 1.0
    beta: Positive = 1.0

    _denser_graph = "raise beta"

    def _rounds(self, kernels: Array, views: list[Rows]) -> Iterator[float]:
        _standardize(kernels)
        E, misfits, C = np.zeros_like(kernels[0]), np.empty_like(kernels), None
        while True:
            K = self._mix(kernels)
            H = gram(K)
            B = H - matmul(E, K)
            C = simplex_qp(H + self.beta * np.eye(len(K)), B, zero_diagonal=True, start=C)
            self.representation_matrix_ = codes = sparse.csr_array(C)
            for misfit, each in zip(misfits, kernels, strict=True):
                np.subtract(each, matmul(codes, each), out=misfit)
            E = l21(self.alpha / 2).prox(self._mix(misfits))
            self._reweigh(gram(_flat(misfits)), _flat(misfits) @ E.ravel())
            penalties = self.alpha * np.linalg.norm(E, axis=1).sum() + self.beta * np.vdot(C, C)
            yield np.sum((self._mix(misfits) - E) ** 2) + penalties


class NKSSMKC(MultiKernel):
    """Subspace segmentation of a mix of neighbour kernels, with low-rank codes.

    Each centred kernel is multiplied, entry by entry, by the number of neighbourhoods that two rows
    share, and all are scaled to one norm. It then minimises ``|K - C @ K|^2 + alpha |C|^2 +
    beta |K|^2`` over the mix K and codes of limited rank. A round takes O(n^2 rank) time for each
    kernel.

    Parameters
    ----------
    n_clusters : int, default=8
    alpha : float, default=1e-4
        Relative to the squared norm of the mean kernel. Raise it for noisy data.
    beta : float, default=4
        Raise it to spread the weight over unlike kernels.
    neighbor_share : float or None, default=None
        The share of the rows in a neighbourhood. None is ``min(0.09, 1 / n_clusters)``.
    rank : int or None, default=None
        None is ``max(2 * n_clusters, n / 20)``.
    kernel, tol, max_iter
        As in `fastsc.multikernel.base.MultiKernel`.

    References
    ----------
    Zhou et al., "Multiple kernel clustering with neighbor-kernel subspace segmentation", TNNLS
    2020.
    """

    alpha: Positive = 1e-4
    beta: NonNegative = 4.0
    neighbor_share: PositiveFraction | None = None
    rank: Count | None = None

    _denser_graph = "raise neighbor_share"

    def affinity(self, C: Array) -> Rows:
        return super().affinity(np.maximum(C, 0) if self.similarity == "magnitude" else C)

    def _rounds(self, kernels: Array, views: list[Rows]) -> Iterator[float]:
        _standardize(kernels)
        self._restrict_to_neighbors(kernels)
        n = kernels.shape[1]
        rank = min(n, self.rank or max(2 * self.n_clusters, n // 20))
        overlaps = gram(_flat(kernels))
        alpha, space = self.alpha * overlaps.mean(), None
        while True:
            space = U, s, _ = truncated_svd(self._mix(kernels), rank, tol=1e-5, start=space)
            kept = s**2 / (s**2 + alpha)
            self.representation_matrix_ = matmul(U * kept, U.T)
            # |(I - C) K|^2 is |K|^2 less what C takes from K's part within U.
            taken = matmul(kernels.reshape(-1, n), U * np.sqrt(1 - (1 - kept) ** 2))
            H = (1 + self.beta) * overlaps - gram(taken.reshape(len(kernels), -1))
            self._reweigh(H)
            yield self.kernel_weights_ @ H @ self.kernel_weights_ + alpha * kept @ kept

    def _restrict_to_neighbors(self, kernels: Array) -> None:
        n = kernels.shape[1]
        count = max(5, round(n * (self.neighbor_share or min(0.09, 1 / self.n_clusters))))
        # Cosines are at least -1, so the shift makes the largest the largest in magnitude.
        members = keep_largest(kernels.mean(axis=0) + 2 + np.eye(n), count + 1).sign()
        shared = gram(members.toarray().T)
        for K in kernels:
            K *= shared
            K /= np.where(K.diagonal() > 0, K.diagonal(), 1)
            K += K.T
            # At their own sizes, a kernel near the identity is the least and takes all weight.
            K *= np.sqrt(n) / (np.linalg.norm(K) or 1)


class LLMKL(MultiKernel):
    """Local, low-rank multiple kernel learning: a kernel ``H = B @ B.T`` learned near the mix K.

    Minimises ``trace((I - C) H (I - C).T) / 2 + rank_weight |B|_* + kernel_weight |H - K|^2 / 2 +
    locality <D, C> + beta |C|^2 / 2``. D holds the squared distances between rows, and the rows of
    C lie on the simplex with a zero diagonal. A round takes O(n^3) time. Reconstructed from a
    description of Ren et al. 2020: the objective and defaults are ours.

    Parameters
    ----------
    n_clusters : int, default=8
    rank_weight : float, default=1e-3
    kernel_weight : float, default=1000
        Lower it to let H, and with it the weights, move further from the even mix.
    locality : float, default=0.02
        D is scaled to a mean of 1. Raise it to code each row on nearer ones.
    beta : float, default=0.1
        Raise it for denser codes.
    kernel, tol, max_iter
        As in `fastsc.multikernel.base.MultiKernel`.
    """

    rank_weight: NonNegative = 1e-3
    kernel_weight: Positive = 1000.0
    locality: NonNegative = 0.02
    beta: Positive = 0.1

    _denser_graph = "raise beta"

    def _rounds(self, kernels: Array, views: list[Rows]) -> Iterator[float]:
        costs = squared_distances(join_views(views))
        costs *= self.locality / (costs.mean() or 1)
        overlaps, H, C = gram(_flat(kernels)), self._mix(kernels), None
        penalty = Penalty("lp", weight=self.rank_weight / self.kernel_weight, p=0.5)
        while True:
            C = simplex_qp(H + self.beta * np.eye(len(H)), H - costs, zero_diagonal=True, start=C)
            self.representation_matrix_ = codes = sparse.csr_array(C)
            B = refine_kernel(self._mix(kernels), C, 1 / self.kernel_weight, penalty)
            H = gram(B)
            self._reweigh(overlaps, _flat(kernels) @ H.ravel())
            yield (
                np.sum((B - matmul(codes, B)) ** 2) / 2
                + self.rank_weight * np.linalg.norm(B, axis=0).sum()
                + self.kernel_weight * np.sum((H - self._mix(kernels)) ** 2) / 2
                + np.vdot(costs + self.beta / 2 * C, C)
            )
