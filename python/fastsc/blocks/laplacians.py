"""Neighbour graphs, and the Laplacians that keep codes smooth on them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from fastsc._arrays import Array, Csr, Rows, as_rows, to_dense
from fastsc._runtime import block
from fastsc.blocks.neighbors import nearest_neighbors

_LLE_RIDGE = 1e-3
_BLOCK_ENTRIES = 2**21


def _links(X: Rows, n_neighbors: int) -> Csr:
    """Return ones from each row to its nearest others; to all of them, if there are no more."""
    found = nearest_neighbors(X, min(n_neighbors, np.shape(X)[0] - 1))
    return found.graph(np.ones(found.indices.shape))


@block
def neighbor_graph(X: Rows, n_neighbors: int = 5, *, mutual: bool = False) -> Csr:
    """Link two rows if either is among the other's nearest; if `mutual`, only if both are."""
    links = _links(X, n_neighbors)
    return as_rows(links.minimum(links.T) if mutual else links.maximum(links.T))


def laplacian(A: Rows) -> Rows:
    """Return ``diag(A.sum(axis=1)) - A`` for a symmetric A, sparse if A is.

    >>> laplacian(np.array([[0.0, 2.0], [2.0, 0.0]])).tolist()
    [[2.0, -2.0], [-2.0, 2.0]]
    """
    A = as_rows(A)
    return as_rows(sparse.diags_array(A.sum(axis=1)) - A)


def normalized_adjacency(A: Rows) -> Csr:
    """Return ``D^-1/2 (A + I) D^-1/2``, the filter of a graph convolution."""
    looped = as_rows(sparse.csr_array(A)) + sparse.eye_array(np.shape(A)[0])
    scale = sparse.diags_array(looped.sum(axis=1) ** -0.5)
    return as_rows(scale @ looped @ scale)


def local_grams(X: Rows, neighbors: Array) -> Iterator[tuple[slice, Array]]:
    """Yield blocks of rows, and for each row the Gram matrix of its steps to its `neighbors`."""
    n, count = neighbors.shape
    step: int = max(1, _BLOCK_ENTRIES // (count * max(X.shape[1], 4 * count)))
    for start in range(0, n, step):
        rows = slice(start, start + step)
        steps = np.asarray(to_dense(X[neighbors[rows].ravel()]), np.float64)
        steps = steps.reshape(-1, count, X.shape[1])
        steps -= to_dense(X[rows])[:, None]
        yield rows, steps @ steps.transpose(0, 2, 1)


@block
def lle_laplacian(X: Rows, n_neighbors: int = 5) -> Csr:
    """Return ``(I - R).T @ (I - R)``, where R rebuilds each row from its neighbours as LLE does."""
    X = as_rows(X)
    found = nearest_neighbors(X, min(n_neighbors, X.shape[0] - 1))
    weights = np.empty(found.indices.shape)
    count = found.indices.shape[1]
    for rows, grams in local_grams(X, found.indices):
        traces = np.trace(grams, axis1=1, axis2=2)[:, None, None]
        grams += np.where(traces > 0, _LLE_RIDGE * traces, 1) * np.eye(count)
        weights[rows] = np.linalg.solve(grams, np.ones((len(grams), count, 1)))[..., 0]
    misfit = sparse.eye_array(X.shape[0]) - found.graph(weights / weights.sum(axis=1)[:, None])
    return as_rows(misfit.T @ misfit)


@block
def hypergraph_laplacian(X: Rows, n_neighbors: int = 5) -> Csr:
    """Return the Laplacian of the hypergraph with an edge around each row and its neighbours."""
    edges = _links(X, n_neighbors) + sparse.eye_array(np.shape(X)[0])
    return laplacian(edges.T @ edges / edges[[0]].sum())


def check_adjacency(A: Any, n_rows: int) -> Csr:
    """Return a user's graph as symmetric weights of mean 1, without self-loops.

    A link counts in both directions, at the larger of its two weights.
    """
    if np.shape(A) != (n_rows, n_rows):
        raise ValueError(
            f"adjacency must be a square matrix with a row for each of the {n_rows} rows of X; "
            f"got shape {np.shape(A)}."
        )
    A = as_rows(sparse.csr_array(A if sparse.issparse(A) else np.asarray(A, float)), np.float64)
    if not np.isfinite(A.data).all():
        raise ValueError("adjacency contains NaN or infinity.")
    if negative := np.count_nonzero(A.data < 0):
        raise ValueError(f"adjacency has {negative} negative weights; links cannot be negative.")
    upper = sparse.triu(A.maximum(A.T), 1, format="csr")
    upper.eliminate_zeros()
    if upper.nnz:
        upper.data /= upper.data.max()
        upper.data /= upper.data.mean()
    return as_rows(upper + upper.T)
