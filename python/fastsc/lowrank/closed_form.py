"""Low-rank methods whose codes follow from an SVD of the cleaned data."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from fastsc._arrays import Array, Rows, to_dense
from fastsc.blocks.penalties import Penalty, l1, nuclear
from fastsc.blocks.products import matmul
from fastsc.linalg import Factored, Svd, row_space
from fastsc.pipeline.alternating import Alternating
from fastsc.pipeline.coded import Similarity
from fastsc.pipeline.parameters import Count, Positive
from fastsc.pipeline.regularized import named_loss

_NEWTON_STEPS = 60


def spectral_codes(space: Svd, penalty: Penalty, lam: float) -> Factored:
    """Return ``argmin penalty(C) + lam |X - C @ X|^2 / 2``, for a penalty on singular values."""
    U = space.U[:, space.s > 0]
    values = penalty.shrink(np.ones(U.shape[1]), 1 / (lam * space.s[space.s > 0] ** 2))
    rank = max(1, np.count_nonzero(values))
    return Factored(U[:, :rank] * values[:rank].astype(U.dtype), U[:, :rank].T)


def polynomial_threshold(s: Array, alpha: float, tau: float) -> Array:
    """Return the singular values of LRSC's clean matrix, given those of the noisy one."""
    knee = tau**-0.5
    high = np.maximum(s, knee)
    for _ in range(_NEWTON_STEPS):  # On a convex function, from the right of its last root.
        slope = 1 - 3 / (alpha * tau * high**4)
        step = (high + 1 / (alpha * tau * high**3) - s) / np.maximum(slope, 1e-12)
        high = np.maximum(high - step, knee)
    low = np.minimum(alpha * s / (alpha + tau), knee)
    gain = alpha * ((s - low) ** 2 - (s - high) ** 2) + tau * low**2 - 2 + 1 / (tau * high**2)
    return np.where(gain > 0, high, low)


class LRSC(Alternating):
    """Low-rank subspace clustering: symmetric codes in closed form, from one SVD.

    Minimises ``|C|_* + tau |A - C @ A|^2 / 2 + alpha |X - A - E|^2 / 2 + gamma |E|_1``. By default
    A is X. With `gamma` the SVD alternates with a step for E.

    Parameters
    ----------
    n_clusters : int, default=8
    tau : float, default=10
        Directions with singular values under ``tau ** -0.5`` are dropped. Raise it for clean data.
    alpha : float or None, default=None
        Allows noise in the dictionary A; the authors use ``tau / 2``, as does `gamma` alone.
    gamma : float or None, default=None
        Allows gross errors E: those entries of ``X - A`` that exceed ``gamma / alpha``.
    similarity, power, n_nonzero, mass, tol, max_iter, random_state, n_jobs, verbose
        As in `fastsc.pipeline.Alternating`, which also lists the attributes.

    References
    ----------
    Vidal and Favaro, "Low rank subspace clustering (LRSC)", Pattern Recognition Letters 2014.
    """

    tau: Positive = 10.0
    alpha: Positive | None = None
    gamma: Positive | None = None
    similarity: Similarity = "angular"
    n_nonzero: Count | None = 10

    def rounds(self, X: Rows) -> Iterator[tuple[Factored, float]]:
        space, E = row_space(X), np.zeros(1)
        tau, alpha = self.tau, self.alpha or self.tau / 2
        while True:
            if self.alpha or self.gamma:
                space = space._replace(s=polynomial_threshold(space.s, alpha, tau))
            if self.gamma is None:
                yield spectral_codes(space, nuclear(), tau), 0
                continue
            previous, E = E, l1(self.gamma / alpha).prox(to_dense(X) - space.toarray())
            yield spectral_codes(space, nuclear(), tau), _row_rms(E - previous)
            space = row_space(to_dense(X) - E)


class SCLA(Alternating):
    """Subspace clustering with the log-determinant, a close and smooth stand-in for the rank.

    Minimises ``logdet(I + C @ C.T) + alpha loss(E) + beta |X - A - E|^2 + gamma |A - C @ A|^2`` by
    exact steps for C, the clean data A and the errors E. A round takes one SVD.

    Parameters
    ----------
    n_clusters : int, default=8
    alpha : float, default=1
        Lower it to treat more of X as gross errors.
    beta : float, default=10
        Lower it for data with more dense noise.
    gamma : float, default=1
        Raise it for clean data.
    loss : {"l21", "l1"}, default="l21"
        Whether gross errors take whole rows or single entries.
    similarity, power, n_nonzero, mass, tol, max_iter, random_state, n_jobs, verbose
        As in `fastsc.pipeline.Alternating`, which also lists the attributes.

    References
    ----------
    Peng, Kang, Li and Cheng, "Subspace clustering using log-determinant rank approximation", KDD
    2015.
    """

    alpha: Positive = 1.0
    beta: Positive = 10.0
    gamma: Positive = 1.0
    loss: Literal["l21", "l1"] = "l21"
    similarity: Similarity = "angular"
    n_nonzero: Count | None = 10

    def rounds(self, X: Rows) -> Iterator[tuple[Factored, float]]:
        space = row_space(X)
        X = space.U * space.s if self.loss == "l21" else to_dense(X)
        A, E, ratio = X, np.zeros_like(X), self.gamma / self.beta
        while True:
            C = spectral_codes(space, Penalty("logdet", "singular_values"), 2 * self.gamma)
            values = np.einsum("ij,ji->j", C.left, C.right)
            # A's system is diagonal in C's eigenvectors, and a multiple of I beside them.
            gains = 1 / (1 + ratio * (1 - values) ** 2) - 1 / (1 + ratio)
            previous, target = A, X - E
            A = target / (1 + ratio) + matmul(C.right.T * gains, matmul(C.right, target))
            E = named_loss(self.loss, self.alpha / (2 * self.beta)).prox(X - A)
            yield C, _row_rms(A - previous)
            space = row_space(A)


def _row_rms(A: Array) -> float:
    return float(np.linalg.norm(A) / np.sqrt(len(A)))
