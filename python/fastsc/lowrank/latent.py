"""LRR with a second code, on the features, that stands in for unseen samples."""

from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np

from fastsc._arrays import Array, Rows, to_dense
from fastsc.blocks.admm import working_dtype
from fastsc.blocks.penalties import l1, nuclear
from fastsc.blocks.products import matmul
from fastsc.linalg import Factored, row_space, svt
from fastsc.pipeline.alternating import Alternating
from fastsc.pipeline.coded import Similarity
from fastsc.pipeline.parameters import Count, Positive, Range
from fastsc.pipeline.regularized import entry_weight

_FIRST_MU, _MAX_MU = 0.1, 1e10
_REWEIGHTINGS = 3


def _norm(A: Array) -> float:
    return float(np.linalg.norm(A))


class LatLRR(Alternating):
    """Latent LRR, for subspaces with too few samples: ``X = C @ X + X @ P + E``.

    Minimises ``|C|_* + |P|_* + lam |E|_1`` by inexact ALM in the row and column spaces of X, of
    dimension r. An iteration takes O((n + d) r^2 + n d r). The minimiser is not unique.

    Parameters
    ----------
    n_clusters : int, default=8
    lam : float or None, default=None
        None is as in `LRR`. Raise it for clean data; lower it to move more of X into `error_`.
    similarity, power, n_nonzero, mass, tol, max_iter, random_state, n_jobs, verbose
        As in `fastsc.pipeline.Alternating`, which also lists the other attributes.

    Attributes
    ----------
    feature_map_ : fastsc.linalg.Factored of shape (d, d)
        P. ``X @ P`` holds the salient features, and `recovered_` is ``C @ X + X @ P``.

    References
    ----------
    Liu and Yan, "Latent low-rank representation for subspace segmentation and feature extraction",
    ICCV 2011.
    """

    lam: Positive | None = None
    similarity: Similarity = "angular"
    n_nonzero: Count | None = 10

    _keeps_sparse = False
    _growth = 1.1

    def shrink(self, V: Array, step: float, shape: tuple[int, int]) -> Array:
        """The proximal operator of the penalty on either code, for data of this `shape`."""
        return nuclear().prox(V, step)

    def rounds(self, X: Rows) -> Iterator[tuple[Factored, float]]:
        dtype = working_dtype(self.tol)
        X = X.astype(dtype)
        U, s, Vt = (part.astype(dtype) for part in row_space(X))
        # C = Z @ U.T and P = Vt.T @ W.T, so that C @ X = (Z s) @ Vt and X @ P = U @ (W s).T.
        codes = [np.zeros(U.shape, dtype), np.zeros(Vt.T.shape, dtype)]
        duals = [np.zeros_like(code) for code in codes]
        E, Y, of_features = np.zeros_like(X), np.zeros_like(X), np.zeros_like(X)
        mu, size, errors = _FIRST_MU, _norm(X), l1(self.lam or entry_weight(X))
        while True:
            copies = [
                self.shrink(code + dual / mu, 1 / mu, X.shape)
                for code, dual in zip(codes, duals, strict=True)
            ]
            anchors = [copy - dual / mu for copy, dual in zip(copies, duals, strict=True)]
            target = X - E + Y / mu
            codes[0] = (matmul(target - of_features, Vt.T) * s + anchors[0]) / (1 + s**2)
            of_samples = matmul(codes[0] * s, Vt)
            codes[1] = (matmul((target - of_samples).T, U) * s + anchors[1]) / (1 + s**2)
            of_features = matmul(U, (codes[1] * s).T)
            misfit = X - of_samples - of_features
            E = errors.prox(misfit + Y / mu, 1 / mu)
            misfit -= E
            Y += mu * misfit
            residual = _norm(misfit) / size
            for code, copy, dual in zip(codes, copies, duals, strict=True):
                gap = code - copy
                dual += mu * gap
                residual = max(residual, _norm(gap) / max(_norm(copy), 1))
            mu = min(mu * self._growth, _MAX_MU)
            self.feature_map_ = Factored(Vt.T, copies[1].T)
            yield Factored(copies[0], U.T), residual

    def recover(self, X: Rows, C: Any) -> Array:
        X = to_dense(X).astype(C.dtype)
        return C @ X + X @ self.feature_map_


class IRFLLRR(LatLRR):
    """`LatLRR` with iteratively reweighted Frobenius norms in place of the nuclear norms.

    Each step on singular values is three passes of ``x /= 1 + c sqrt(n d) x ** (p - 2) / mu``.

    Parameters
    ----------
    p : float, default=0.95
        Up to 2. Lower it to come closer to the rank.
    c : float or None, default=None
        Raise it for codes of lower rank. None is ``1 / (3 sqrt(n d))``, with which the passes
        together weigh as much as `LatLRR`'s nuclear norm. It has that class's other parameters.

    References
    ----------
    Liu, Hu, Wang, Gao and Jia, "LatLRR for subspace clustering via reweighted Frobenius norm
    minimization", Expert Systems with Applications 2023.
    """

    p: Annotated[float, Range(0, 2, include_low=False)] = 0.95
    c: Positive | None = None
    power: Positive = 8.0

    _growth = 1.12

    def shrink(self, V: Array, step: float, shape: tuple[int, int]) -> Array:
        space = svt(V, 0, factored=True)
        values = space.s.astype(np.float64)
        weight = step * (self.c * np.sqrt(shape[0] * shape[1]) if self.c else 1 / _REWEIGHTINGS)
        for _ in range(_REWEIGHTINGS):
            values /= 1 + weight * (values + 1e-16) ** (self.p - 2)
        return space._replace(s=values.astype(V.dtype)).toarray()
