"""Principal components, as cheaply as a neighbour graph can bear."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from fastsc._arrays import Array, Rows
from fastsc.blocks import gram, matmul

# Up to this many times the rank asked for, decomposing the Gram matrix beats sketching.
_EXACT_UP_TO = 2


class Components(NamedTuple):
    """Rows in the coordinates of their leading right singular vectors."""

    scores: Array
    energies: Array
    """The squared length of each column of `scores`, falling."""
    axes: Array
    """The vectors, in columns: ``scores = X @ axes``."""


def _eigenpairs(G: Array, rank: int) -> tuple[Array, Array]:
    """Return the leading eigenpairs of a Gram matrix, without those lost in round-off."""
    values, vectors = linalg.eigh(G, driver="evd", check_finite=False)
    kept = np.count_nonzero(values > 10 * np.finfo(G.dtype).eps * values[-1])
    order = len(values) - 1 - np.arange(np.clip(kept, 1, rank))
    return np.maximum(values[order], np.finfo(G.dtype).tiny), vectors[:, order]


def _orthonormal(A: Array) -> Array:
    """Return an orthonormal basis of A's columns."""
    values, vectors = _eigenpairs(gram(A.T.astype(np.float64)), A.shape[1])
    return matmul(A, (vectors / np.sqrt(values)).astype(A.dtype))


def components(X: Rows, rank: int) -> Components:
    """Return up to `rank` leading components of X, dense or sparse, which is not centred here."""
    n_rows, n_columns = X.shape
    if n_rows <= min(n_columns, _EXACT_UP_TO * rank):
        energies, vectors = _eigenpairs(gram(X), rank)
        lengths = np.sqrt(energies)
        return Components(vectors * lengths, energies, matmul(X.T, vectors / lengths))
    if n_columns <= _EXACT_UP_TO * rank and not sparse.issparse(X):
        energies, axes = _eigenpairs(gram(X.T), rank)
        return Components(matmul(X, axes), energies, axes)
    # One round of subspace iteration, orthonormalised on the side of the rows.
    # The start is fixed, so the result depends neither on a seed nor on the order of the rows.
    start = np.random.default_rng(0).standard_normal((n_columns, rank), X.dtype)
    span = _orthonormal(matmul(X, start))
    span = _orthonormal(matmul(X, matmul(X.T, span)))
    axes = _orthonormal(matmul(X.T, span))
    scores, energies, rotation = components(matmul(X, axes), rank)
    return Components(scores, energies, matmul(axes, rotation))
