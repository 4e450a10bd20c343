"""A graph with exactly k components, learned together with a projection of the features."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from fastsc._arrays import Array, Rows
from fastsc.blocks.components import ComponentPull
from fastsc.blocks.neighbors import nearest_neighbors
from fastsc.blocks.penalties import simplex
from fastsc.blocks.products import gram, matmul
from fastsc.linalg import row_space, symmetric_eigen
from fastsc.pipeline.alternating import Alternating
from fastsc.pipeline.parameters import Count, NonNegative, Positive

_DIRECTIONS_PER_CLUSTER = 5
_FIRST_NEIGHBORS = 5
_GRADIENT_STEPS = 3
_LEAST_ROW_NORM = 1e-8


class LSS(Alternating):
    """Low-rank sparse subspace: codes on the simplex whose graph has `n_clusters` components.

    Minimises ``|(X - C @ X) @ P|^2 + alpha <distances, A> + beta |C - A|^2 + gamma |P|_21`` plus
    eta times the `n_clusters` lowest eigenvalues of C's Laplacian. ``X @ P`` is orthonormal, and
    the rows of C and A lie on the simplex. eta is doubled or halved until the graph has
    `n_clusters` components; if it never has, it is cut spectrally. `residual_` is the number of
    components too many or too few. A round takes O(n^2 d + min(n, d)^3).

    Reconstructed from a description of Zhu et al. 2019: the objective and defaults are fastsc's.

    Parameters
    ----------
    n_clusters : int, default=8
    alpha : float, default=1
        Raise it for more local links.
    beta : float, default=1
        Raise it to hold the codes nearer to the neighbour graph A.
    gamma : float, default=0.01
        Raise it to use fewer features.
    eta : float, default=1
        Its first value.
    max_iter : int, default=30
    similarity, power, n_nonzero, mass, random_state, n_jobs, verbose
        As in `fastsc.pipeline.Alternating`, which also lists the attributes.
    """

    alpha: NonNegative = 1.0
    beta: Positive = 1.0
    gamma: NonNegative = 0.01
    eta: Positive = 1.0
    max_iter: Count = 30

    _denser_graph = "lower alpha or eta"

    def rounds(self, X: Rows) -> Iterator[tuple[Array, float]]:
        n, dtype = X.shape[0], np.float32
        k = min(self.n_clusters, n // 2)  # Each row links to another.
        U, s, Vt = row_space(X)
        U, to_features = U.astype(dtype), (Vt.T / s).astype(dtype)
        pulls = (self.alpha / self.beta * (1 - gram(X))).astype(dtype)  # The rows are unit.
        nearest = nearest_neighbors(X, min(_FIRST_NEIGHBORS, n - 1))
        C = nearest.graph(np.full(nearest.indices.shape, 1 / nearest.indices.shape[1], dtype))
        C = C.toarray()
        project, components = simplex(zero_diagonal=True).prox, ComponentPull(k)
        eta, row_weights = self.eta, np.ones((X.shape[1], 1), dtype)
        while True:
            # With P = to_features @ R, the constraint says that R is orthonormal.
            misfit = U - matmul(sparse.csr_array(C), U)
            form = gram(misfit.T) + self.gamma * gram((to_features * row_weights).T)
            R = symmetric_eigen(-form, min(len(s), _DIRECTIONS_PER_CLUSTER * k))[1]
            norms = np.linalg.norm(matmul(to_features, R), axis=1, keepdims=True)
            row_weights = (2 * np.maximum(norms, _LEAST_ROW_NORM)) ** -0.5
            Y = matmul(U, R)
            fixed = self.beta * project(C - pulls) - eta / 2 * components.update(C / 2 + C.T / 2)
            for _ in range(_GRADIENT_STEPS):  # Each leaves 1 / (1 + beta) of the way to go.
                C = project((C + matmul(Y - matmul(C, Y), Y.T) + fixed) / (1 + self.beta))
            found = connected_components(sparse.csr_array(C), directed=False)[0]
            eta *= 2 if found < k else 0.5
            yield C, abs(found - k)

    def _square_arrays(self) -> float:
        return 8
