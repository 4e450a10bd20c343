"""Self-expression in which neighbours get similar codes."""

from typing import Any, Self

import numpy as np
from scipy import sparse

from fastsc._arrays import Array, Rows, to_dense
from fastsc.blocks.admm import Admm, AnyPenalty
from fastsc.blocks.laplacians import laplacian, lle_laplacian, neighbor_graph
from fastsc.blocks.penalties import CustomPenalty, Penalty, l1, nuclear, smoothness, squares
from fastsc.blocks.products import gram, matmul
from fastsc.linalg import Factored, row_space, symmetric_eigen
from fastsc.lowrank.lrr import LRR
from fastsc.pipeline.coded import Coded
from fastsc.pipeline.parameters import Count, NonNegative, Positive
from fastsc.pipeline.partial_labels import check_partial_labels
from fastsc.pipeline.prepare import Prepared
from fastsc.pipeline.regularized import Regularized
from fastsc.sparse.ssc import AboveOne, noise_weight


class SMR(Coded):
    """Smooth representation: least-squares codes that vary slowly over the neighbour graph.

    Minimises ``lam |X - C @ X|^2 + trace(C.T @ L @ C)`` in closed form, where L is the Laplacian of
    the neighbour graph over 18, plus 0.01 I. Time is O(n^3).

    Parameters
    ----------
    n_clusters : int, default=8
    lam : float, default=20
        Raise it for clean data; lower it for noisy data.
    n_neighbors : int, default=3
    similarity, power, n_nonzero, mass, random_state, n_jobs, verbose
        As in `fastsc.pipeline.Coded`.

    References
    ----------
    Hu, Lin, Feng and Zhou, "Smooth representation clustering", CVPR 2014.
    """

    lam: Positive = 20.0
    n_neighbors: Count = 3
    n_nonzero: Count | None = 10

    def represent(self, X: Rows) -> Factored:
        U, s, _ = row_space(X)
        values, vectors = symmetric_eigen(to_dense(laplacian(neighbor_graph(X, self.n_neighbors))))
        energies = self.lam * s**2
        kept = energies / (energies + values[:, None] / 18 + 0.01)
        return Factored(matmul(vectors, matmul(vectors.T, U) * kept), U.T)

    def _square_arrays(self) -> float:
        return 8


class LapLRR(Regularized):
    """Laplacian-regularised low-rank representation, with non-negative codes.

    Minimises ``|C|_* + lam |X - C @ X|^2 / 2 + beta trace(C.T @ L @ C) / 2`` with C >= 0, where L
    is the Laplacian of the neighbour graph. Each iteration takes O(n^3) time.

    Parameters
    ----------
    n_clusters : int, default=8
    lam : float, default=50
        Raise it for clean data; lower it for noisy data.
    beta : float, default=0.1
        Raise it to give neighbours more similar codes.
    n_neighbors : int, default=5
    similarity, power, n_nonzero, mass, tol, max_iter, random_state, n_jobs, verbose
        As in `fastsc.pipeline.Regularized`, which also lists the attributes.

    References
    ----------
    Liu, Chen, Zhang and Xu, "Enhancing low-rank subspace clustering by manifold regularization",
    IEEE Transactions on Image Processing 2014.
    """

    lam: Positive = 50.0
    beta: NonNegative = 0.1
    n_neighbors: Count = 5

    def data_term(self, X: Rows) -> AnyPenalty:
        return squares(self.lam)

    def penalties(self, X: Rows) -> list[AnyPenalty]:
        L = laplacian(neighbor_graph(X, self.n_neighbors))
        return [Penalty("nonneg", weight=0), nuclear(), smoothness(L, self.beta)]


class LLESSC(Regularized):
    """`SSC` whose codes keep the rows' locally linear structure.

    Adds ``beta |C - R @ C|^2 / 2`` to SSC's noise form, where R rebuilds each row from its
    neighbours. Each iteration takes O(n^3) time. Reconstructed from a description of Yang et al.
    2018: the objective and defaults are ours.

    Parameters
    ----------
    n_clusters : int, default=8
    alpha : float, default=20
        As in `SSC`.
    beta : float, default=1
        Raise it to give neighbours more similar codes.
    n_neighbors : int, default=5
    similarity, power, n_nonzero, mass, tol, max_iter, random_state, n_jobs, verbose
        As in `fastsc.pipeline.Regularized`, which also lists the attributes.
    """

    alpha: AboveOne = 20.0
    beta: NonNegative = 1.0
    n_neighbors: Count = 5

    _code_norm = "max"
    _denser_graph = "raise alpha or beta"

    def data_term(self, X: Rows) -> AnyPenalty:
        return squares(noise_weight(X, self.alpha))

    def penalties(self, X: Rows) -> list[AnyPenalty]:
        return [l1(zero_diagonal=True), smoothness(lle_laplacian(X, self.n_neighbors), self.beta)]


class CMR(LLESSC):
    """Semi-supervised `SSC`, smooth on a neighbour graph that a few known labels correct.

    Rows with different labels may not code each other or be neighbours. Rows with one label are
    neighbours, and get the affinity's strongest link. Reconstructed from a description of Xing
    et al. 2024: the objective and defaults are ours. The parameters are those of `LLESSC`, with the
    neighbour graph's Laplacian in place of LLE's.
    """

    def fit(self, X: Any, y: Any = None, *, partial_labels: Any = None) -> Self:
        """Cluster the rows of X, given `partial_labels` with -1 for unknown. `y` is ignored."""
        return self._run_fit(X, partial_labels=partial_labels)

    def penalties(self, X: Rows) -> list[AnyPenalty]:
        together, apart = self._pairs()
        graph = np.where(
            apart, 0, np.maximum(neighbor_graph(X, self.n_neighbors).toarray(), together)
        )
        return [l1(zero_diagonal=True, forbidden=apart), smoothness(laplacian(graph), self.beta)]

    def affinity(self, C: Any) -> Rows:
        W = super().affinity(C)
        together, apart = self._pairs()
        corrected = np.where(together, W.max(), np.where(apart, 0, to_dense(W)))
        return sparse.csr_array(corrected) if sparse.issparse(W) else corrected

    def _fit(self, X: Rows, partial_labels: Any = None) -> None:
        given = np.full(X.shape[0], -1) if partial_labels is None else partial_labels
        self.known_classes_ = check_partial_labels(given, X.shape[0], self.n_clusters)[0]
        super()._fit(X)

    def _prepare(self, X: Rows) -> Prepared:
        prepared = super()._prepare(X)
        # A row takes the label of any of its copies.
        known = (self.known_classes_ >= 0) & (prepared.source >= 0)
        classes = np.full(len(prepared.kept), -1)
        classes[prepared.source[known]] = self.known_classes_[known]
        self.known_classes_ = classes
        return prepared

    def _pairs(self) -> tuple[Array, Array]:
        """Return which distinct rows are known to belong together, and which apart."""
        classes = self.known_classes_
        known = np.outer(classes >= 0, classes >= 0) & ~np.eye(len(classes), dtype=bool)
        same = classes[:, None] == classes
        return known & same, known & ~same


class LLELRR(LRR):
    """`LRR` whose codes keep the rows' locally linear structure.

    Adds ``beta |C - R @ C|^2 / 2`` to LRR's objective, where R rebuilds each row from its
    neighbours. An iteration takes O(n^2 r) time for data of rank r. Reconstructed from a
    description of Yang et al. 2018: the objective and defaults are ours.

    Parameters
    ----------
    beta : float, default=1
        Raise it to give neighbours more similar codes.
    n_neighbors : int, default=5
        The other parameters are those of `LRR`.
    """

    beta: NonNegative = 1.0
    n_neighbors: Count = 5

    def penalties(self, X: Rows) -> list[AnyPenalty]:
        return [nuclear(), smoothness(lle_laplacian(X, self.n_neighbors), self.beta)]

    def _square_arrays(self) -> float:
        return 8


class LRLER(LRR):
    """`LRR` learned together with a locally linear embedding Z that its codes must also rebuild.

    Adds ``beta (|Z - C @ Z|^2 + gamma |Z - R @ Z|^2) / 2`` to LRR's objective, where R rebuilds
    each row from its neighbours and Z has ``2 * n_clusters`` orthonormal columns. Each iteration
    takes O(n^3) time. Reconstructed from a description of Deng et al. 2020: the objective and
    defaults are ours.

    Parameters
    ----------
    beta : float, default=1
        Raise it to make the codes follow the embedding.
    gamma : float, default=1
        Raise it to make the embedding follow the neighbours.
    n_neighbors : int, default=5
    n_rounds : int, default=10
        The most updates of Z. `max_iter` holds for each. The other parameters are those of `LRR`.

    Attributes
    ----------
    local_embedding_ : array
        Z, for the distinct rows.
    """

    beta: NonNegative = 1.0
    gamma: Positive = 1.0
    n_neighbors: Count = 5
    n_rounds: Count = 10

    def penalties(self, X: Rows) -> list[AnyPenalty]:
        return [nuclear(), CustomPenalty(self._rebuild_embedding, is_convex=True)]

    def solve(self, solver: Admm, X: Rows) -> None:
        n = X.shape[0]
        local = self.gamma * lle_laplacian(X, self.n_neighbors).toarray()
        for _ in range(self.n_rounds):
            misfit = gram((np.eye(n) - solver.copies[0]).T)
            self.local_embedding_ = symmetric_eigen(-misfit - local, min(n, 2 * self.n_clusters))[1]
            before = solver.convergence.iterations
            if solver.solve(self.max_iter).convergence.iterations == before + 1:
                break

    def _rebuild_embedding(self, V: Array, step: float) -> Array:
        Z, weight = self.local_embedding_.astype(V.dtype), step * self.beta
        return V + matmul(weight / (1 + weight) * (Z - matmul(V, Z)), Z.T)
