"""Self-expression on rows that a graph has smoothed."""

from typing import Any, Self

import numpy as np
from scipy import linalg

from fastsc._arrays import Array, Csr, Rows, as_rows
from fastsc.blocks.laplacians import check_adjacency, neighbor_graph, normalized_adjacency
from fastsc.blocks.postprocess import subspace_affinity
from fastsc.blocks.products import matmul
from fastsc.blocks.rows import normalize_rows
from fastsc.linalg import Factored, row_space
from fastsc.pipeline.kernelized import Kernelized
from fastsc.pipeline.parameters import Count, Positive, PositiveFraction
from fastsc.pipeline.prepare import Prepared
from fastsc.pipeline.self_expressive import SelfExpressive
from fastsc.pipeline.views import keep_every_row, typical_length

_MAX_NEIGHBORS, _MAX_DIMENSION, _MAX_POWER = 30, 8, 18
_LAM_PER_ROW = 1 / 500


class EGCSC(SelfExpressive):
    """Efficient graph convolutional subspace clustering: ridge codes on graph-smoothed rows.

    Minimises ``|X - C @ A @ X|^2 + lam |C|^2`` in closed form, where A is the normalised graph with
    self-loops: the user's, or else that of mutual neighbours. Its paper clusters patches of
    hyperspectral images. Time is O(n^2 d) and memory O(n^2).

    Parameters
    ----------
    n_clusters : int, default=8
    lam : float or None, default=None
        Raise it for noisy data; lower it for clean data. None is n / 500, as the squared singular
        values that it competes with grow with n; the paper has 10 for 5,348 rows.
    n_neighbors : int or None, default=None
        Counting the row itself. None is half the mean cluster size, from 2 to 30.
    subspace_dim : int or None, default=None
        None is a third of the mean cluster size, at most 8.
    mass : float, default=0.8
    power : float or None, default=None
        As in `fastsc.blocks.subspace_affinity`. A high power needs densely sampled clusters, so
        None is three times the logarithm of the mean cluster size, from 2 to the paper's 18.

    References
    ----------
    Cai, Zhang, Cai, Liu, Jiang and Yan, "Graph convolutional subspace clustering: a robust subspace
    clustering framework for hyperspectral image", IEEE TGRS 2020.
    """

    lam: Positive | None = None
    n_neighbors: Count | None = None
    subspace_dim: Count | None = None
    mass: PositiveFraction = 0.8
    power: Positive | None = None

    _denser_graph = "lower power"

    def fit(self, X: Any, y: Any = None, *, adjacency: Any = None) -> Self:
        """Cluster the rows of X, linked by the n x n `adjacency` if one is given."""
        return self._run_fit(X, adjacency=adjacency)

    def represent(self, X: Rows) -> Any:
        U, s, Vt = row_space(self._filter(X) @ X)
        lam = self.lam or len(U) * _LAM_PER_ROW
        return Factored(matmul(X, Vt.T) * (s / (s**2 + lam)), U.T)

    def affinity(self, C: Any) -> Rows:
        size = C.shape[0] / self.n_clusters
        dimension = self.subspace_dim or int(np.clip(size / 3, 1, _MAX_DIMENSION))
        power = self.power or float(np.clip(3 * np.log(size), 2, _MAX_POWER))
        return subspace_affinity(C, dimension * self.n_clusters + 1, mass=self.mass, power=power)

    def _filter(self, X: Rows) -> Csr:
        if self.adjacency_ is not None:
            return normalized_adjacency(self.adjacency_)
        count = self.n_neighbors or min(X.shape[0] // (2 * self.n_clusters), _MAX_NEIGHBORS)
        return normalized_adjacency(neighbor_graph(X, max(1, count - 1), mutual=True))

    def _fit(self, X: Rows, adjacency: Any = None) -> None:
        self.adjacency_ = None if adjacency is None else check_adjacency(adjacency, X.shape[0])
        super()._fit(X)

    def _prepare(self, X: Rows) -> Prepared:
        if self.adjacency_ is None:
            return super()._prepare(X)
        unit = typical_length(X) if self._is_affine() else 1.0
        rows = as_rows(X / unit) if self._is_affine() else normalize_rows(X)
        return keep_every_row(rows, unit)

    def _square_arrays(self) -> float:
        return 4


class EKGCSC(Kernelized, EGCSC):
    """`EGCSC` on a kernel's features: ``C = K A (A K A + lam I)^-1``. Time is O(n^3).

    Parameters
    ----------
    lam : float, default=10
    kernel, bandwidth, degree, coef0
        As in `fastsc.pipeline.Kernelized`. The other parameters are those of `EGCSC`.
    """

    lam: Positive = 10.0

    def represent(self, X: Rows) -> Array:
        A = self._filter(X)
        filtered = matmul(A, self._kernel(X))
        system = matmul(A, filtered.T) + self.lam * np.eye(len(filtered))
        return linalg.solve(system, filtered, assume_a="sym", overwrite_a=True, overwrite_b=True).T
