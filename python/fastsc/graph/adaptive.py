"""Graph convolution whose graph, or whose depth, is learned from the rows."""

from collections.abc import Iterator
from dataclasses import field
from typing import Any, Self

import numpy as np
from scipy import linalg

from fastsc._arrays import Array, Rows, to_dense
from fastsc._runtime import require_memory
from fastsc.blocks.laplacians import check_adjacency, neighbor_graph, normalized_adjacency
from fastsc.blocks.products import gram, matmul
from fastsc.blocks.rows import normalize_rows
from fastsc.blocks.spectral import cut_graph
from fastsc.linalg import row_space
from fastsc.pipeline.alternating import Alternating
from fastsc.pipeline.estimator import Estimator
from fastsc.pipeline.parameters import Count, Positive
from fastsc.pipeline.prepare import Prepared
from fastsc.pipeline.views import typical_length

_FIRST_MU, _GROWTH = 1e-3, 1.2


def _solve(A: Array, shift: float, B: Array) -> Array:
    """Solve ``(A + shift I) X = B`` for a positive semidefinite A, which it overwrites."""
    A.flat[:: len(A) + 1] += shift
    return linalg.cho_solve(linalg.cho_factor(A.T, overwrite_a=True), B, check_finite=False)


class AGCSC(Alternating):
    """Adaptive graph convolutional subspace clustering: the codes are their own graph filter.

    With the filtered rows F, it minimises ``|2 F - (C + I) @ X|^2 + alpha |X - C @ F|^2 +
    beta |C - C @ C|^2`` over symmetric, non-negative C with a zero diagonal and rows that add up to
    1. Each iteration takes O(n^3) time.

    Parameters
    ----------
    n_clusters : int, default=8
    alpha : float, default=0.01
        Raise it for sparser codes that rebuild the rows more closely.
    beta : float, default=0.01
        Raise it for more even blocks.
    similarity, power, n_nonzero, mass, random_state, n_jobs, verbose
        As in `fastsc.pipeline.Coded`.
    tol : float, default=1e-3
        On the violation of the constraints, relative to C.
    max_iter : int, default=300

    Attributes
    ----------
    features_ : array of shape (n, d)
        F, for the unit rows.

    References
    ----------
    Wei et al., "Adaptive graph convolutional subspace clustering", CVPR 2023.
    """

    alpha: Positive = 0.01
    beta: Positive = 0.01
    max_iter: Count = 300

    def rounds(self, X: Rows) -> Iterator[tuple[Array, float]]:
        U, s, _ = row_space(X)
        X, n = U * s, len(U)
        G, identity = gram(X), np.eye(n)
        F, J, Y, y = X, np.zeros((n, n)), np.zeros((n, n)), np.zeros((n, 1))
        mu = _FIRST_MU
        while True:
            system = G + self.alpha * gram(F) + self.beta * gram(identity - J) + mu
            cross = matmul(F, X.T)
            right = 2 * cross + self.alpha * cross.T - G + mu * (J + 1) - Y - y
            C = _solve(system, mu, right.T).T
            overlaps = gram(C.T)
            F = self._filter(C, overlaps, X)
            J = _solve(self.beta * overlaps, mu, self.beta * overlaps + mu * C + Y)
            J = np.maximum(J + J.T, 0) / 2 * (1 - identity)
            gap, excess = C - J, C.sum(axis=1, keepdims=True) - 1
            Y += mu * gap
            y += mu * excess
            mu = min(mu * _GROWTH, 1e10)
            yield J, max(float(np.linalg.norm(gap) / np.linalg.norm(C)), abs(excess).max())

    def _filter(self, C: Array, overlaps: Array, X: Array) -> Array:
        """Return the best F for C, given ``C.T @ C``."""
        return _solve(self.alpha * overlaps, 4, 2 * X + matmul(2 * C + self.alpha * C.T, X))

    def recover(self, X: Rows, C: Any) -> Array | None:
        return None

    def _keep_codes(self, prepared: Prepared, C: Any) -> None:
        super()._keep_codes(prepared, C)
        features = self._filter(C, gram(C.T), to_dense(prepared.rows))
        self.features_ = prepared.spread(features) * prepared.sign[:, None]

    def _square_arrays(self) -> float:
        return 28


class DLGAMC(Estimator):
    """Deep linear graph attention: each node picks how far to smooth its row over the graph.

    A node mixes its rows in ``A^t @ X``, for t from 1 to `n_layers`, by a softmax of their cosines
    with its own row. A spectral cut of the mixes' cosines gives the labels. It has no network and
    needs no torch. Time is O(n^2 d). Reconstructed from a description of Liao et al. 2022: the
    details are ours.

    Parameters
    ----------
    n_clusters : int, default=8
    n_layers : int, default=10
        Raise it for a sparse graph that agrees with the clusters.
    n_neighbors : int, default=10
        For the graph that stands in when `fit` is given none.

    Attributes
    ----------
    labels_ : array of shape (n,)
    embedding_ : array of shape (n, d)
        The mixes.
    affinity_matrix_ : array of shape (n, n)
    """

    n_clusters: Count = field(default=8, kw_only=False)
    n_layers: Count = 10
    n_neighbors: Count = 10

    _keeps_sparse = False

    def fit(self, X: Any, y: Any = None, *, adjacency: Any = None) -> Self:
        """Cluster the rows of X, linked by the n x n `adjacency` if one is given."""
        return self._run_fit(X, adjacency=adjacency)

    def _fit(self, X: Rows, adjacency: Any = None) -> None:
        n = len(X)
        self._require_rows(X, max(2, self.n_clusters))
        require_memory(8 * n * n + 5 * X.nbytes, f"DLGAMC on {n} rows", "SubspaceClustering")
        X = X / (unit := typical_length(X))
        if adjacency is None:
            self._require_distinct_rows(X, self.n_clusters)
            adjacency = neighbor_graph(X, self.n_neighbors)
        A = normalized_adjacency(check_adjacency(adjacency, n)).astype(X.dtype)
        own, layer, mix, total = normalize_rows(X), X, np.zeros_like(X), 0
        for _ in range(self.n_layers):
            layer = matmul(A, layer)
            attention = np.exp(np.einsum("ij,ij->i", normalize_rows(layer), own))[:, None]
            mix += attention * layer
            total += attention
        self.embedding_ = mix / total * unit
        W = gram(normalize_rows(mix).astype(np.float32))
        self.affinity_matrix_ = np.maximum(W, 0, out=W)
        cut = cut_graph(W, self.n_clusters, random_state=self.random_state)
        cut.warn_if_unsound("raise n_layers")
        self.labels_, self.n_clusters_ = cut.labels, len(np.unique(cut.labels))
