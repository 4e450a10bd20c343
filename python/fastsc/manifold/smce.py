"""Sparse manifold clustering and embedding."""

from typing import Any

import numpy as np

from fastsc._arrays import Array, Csr, Rows
from fastsc.blocks.laplacians import local_grams
from fastsc.blocks.neighbors import nearest_neighbors
from fastsc.blocks.quadratic import simplex_qp
from fastsc.pipeline.coded import Coded
from fastsc.pipeline.parameters import Count, Positive

_SIGNS = np.array([1.0, -1.0])


class SMCE(Coded):
    """Sparse manifold clustering: each row on the few near neighbours that span its tangent flat.

    With D the unit directions to a row's neighbours and t their distances, it minimises
    ``lam sum(t / sum(t) * |c|) + |c @ D|^2 / 2`` with ``sum(c) = 1``, exactly. The code is
    ``c / t``, scaled to add up to 1. Time is O(n^2 d), for the search, and memory O(n d).

    Parameters
    ----------
    n_clusters : int, default=8
    lam : float, default=10
        Raise it to favour the nearest neighbours; lower it if the graph falls apart.
    n_neighbors : int, default=20
        The neighbours to choose from: a few times the manifolds' dimension.
    similarity, power, n_nonzero, mass, random_state, n_jobs, verbose
        As in `fastsc.pipeline.Coded`.

    References
    ----------
    Elhamifar and Vidal, "Sparse manifold clustering and embedding", NIPS 2011.
    """

    lam: Positive = 10.0
    n_neighbors: Count = 20

    _code_norm = "max"
    _denser_graph = "lower lam"

    def represent(self, X: Rows) -> Csr:
        found = nearest_neighbors(X, min(self.n_neighbors, X.shape[0] - 1))
        weights = np.empty(found.indices.shape)
        count = found.indices.shape[1]
        for rows, grams in local_grams(X, found.indices):
            t = np.sqrt(np.maximum(np.einsum("ijj->ij", grams), 1e-100))
            costs = self.lam * t / t.sum(axis=1, keepdims=True)
            # c is a positive part less a negative one, which makes the l1 norm linear.
            H = np.kron(np.outer(_SIGNS, _SIGNS), grams / t[:, :, None] / t[:, None])
            parts = simplex_qp(H, -np.tile(costs, 2), normal=np.repeat(_SIGNS, count))
            weights[rows] = (parts[:, :count] - parts[:, count:]) / t
        C = found.graph(weights / weights.sum(axis=1, keepdims=True))
        C.eliminate_zeros()
        return C

    def recover(self, X: Rows, C: Any) -> Array | None:
        return None

    def _is_affine(self) -> bool:
        return True

    def _square_arrays(self) -> float:
        return 0 if self.similarity == "magnitude" else 3
