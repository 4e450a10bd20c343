"""Block-diagonal representation."""

from collections.abc import Iterator
from itertools import count
from typing import Literal

import numpy as np

from fastsc._arrays import Array, Rows
from fastsc.blocks.admm import working_dtype
from fastsc.blocks.components import ComponentPull
from fastsc.blocks.products import gram, matmul
from fastsc.linalg import row_space
from fastsc.pipeline.alternating import Alternating
from fastsc.pipeline.parameters import NonNegative, Positive, PositiveFraction


class BDR(Alternating):
    """Block-diagonal representation: codes held near a graph that has `n_clusters` components.

    Minimises ``|X - C @ X|^2 / 2 + lam |C - B|^2 / 2`` plus `gamma` times the sum of the
    `n_clusters` lowest eigenvalues of B's Laplacian, where B is symmetric and non-negative with a
    zero diagonal. A round takes O(n^2 min(n, d)).

    Parameters
    ----------
    n_clusters : int, default=8
    lam : float, default=50
        Raise it for noisy data.
    gamma : float, default=1
        Raise it to cut more links between the blocks.
    codes : {"C", "B"}, default="C"
        Which matrix is `representation_matrix_` and gives the affinity.
    tol : float, default=1e-3
        On the largest change of an entry of B in one round.
    similarity, power, n_nonzero, mass, max_iter, random_state, n_jobs, verbose
        As in `fastsc.pipeline.Alternating`, which also lists the attributes.

    References
    ----------
    Lu, Feng, Lin, Mei and Yan, "Subspace clustering by block diagonal representation", TPAMI 2019.
    """

    lam: Positive = 50.0
    gamma: NonNegative = 1.0
    codes: Literal["C", "B"] = "C"
    mass: PositiveFraction = 0.4

    _code_norm = "max"

    def rounds(self, X: Rows) -> Iterator[tuple[Array, float]]:
        U, s, _ = row_space(X)
        root = (U * s / np.sqrt(s**2 + self.lam)).astype(working_dtype(self.tol))
        ridge = gram(root)
        pull = ComponentPull(min(self.n_clusters, len(U)))
        B = np.zeros_like(ridge)
        # C = ridge + B @ (I - ridge), and thin factors of the ridge codes multiply faster.
        rest = None if 2 * len(s) < len(U) else np.eye(len(U), dtype=B.dtype) - ridge
        for done in count():
            C = B - matmul(matmul(B, root), root.T) if rest is None else matmul(B, rest)
            C += ridge
            graph = pull.update(B, -self.gamma / self.lam) if done else np.zeros_like(B)
            graph += C
            graph += C.T
            np.maximum(graph, 0, out=graph)
            graph /= 2
            np.fill_diagonal(graph, 0)
            B -= graph
            B, change = graph, max(B.max(), -B.min())
            yield C if self.codes == "C" else B.copy(), change

    def _square_arrays(self) -> float:
        return 8
