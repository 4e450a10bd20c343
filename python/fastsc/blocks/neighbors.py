"""Exact neighbour search that never forms the matrix of all pairs."""

from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from fastsc import _core
from fastsc._arrays import Array, Csr, Rows, as_rows, as_rows_pair
from fastsc._runtime import block
from fastsc.pipeline.parameters import option_index

Metric = Literal["dot", "abs_dot", "euclidean"]


class Neighbors(NamedTuple):
    """For each query, its neighbours' row numbers and their products or distances, best first."""

    indices: Array
    values: Array

    def graph(self, weights: Array | None = None, n_columns: int | None = None) -> Csr:
        """Return a sparse matrix with `weights` (by default `values`) at the neighbours."""
        n, count = self.indices.shape
        data = self.values if weights is None else weights
        parts = data.ravel(), self.indices.ravel(), np.arange(n + 1) * count
        return as_rows(sparse.csr_array(parts, shape=(n, n_columns or n), copy=True))


@block
def nearest_neighbors(
    X: Rows, n_neighbors: int, *, metric: Metric = "euclidean", queries: Rows | None = None
) -> Neighbors:
    """Find the rows of X nearest to each query or, without queries, to each other row of X.

    "dot" ranks by the product and "abs_dot" by its magnitude; both report the signed product.
    Ties go to the lower row number. Takes O(n m d) time and O((n + m) d) memory.

    >>> nearest_neighbors([[0.0], [1.0], [5.0]], 1).indices.ravel().tolist()
    [1, 0, 1]
    """
    kind = option_index("metric", metric, Metric)
    return Neighbors(
        *_core.nearest_neighbors(*as_rows_pair(X, queries), n_neighbors, kind, queries is None)
    )


@block
def neighbors_within(
    X: Rows, bound: float, *, metric: Metric = "euclidean", queries: Rows | None = None
) -> Csr:
    """Find the rows at a distance of at most `bound`, or with a product of at least `bound`.

    The result has a row for each query and stores every pair found, zero distances too.
    """
    kind = option_index("metric", metric, Metric)
    return _core.neighbors_within(*as_rows_pair(X, queries), bound, kind, queries is None)
