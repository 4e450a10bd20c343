"""From codes to a symmetric, non-negative affinity."""

import numpy as np

from fastsc import _core
from fastsc._arrays import Array, Csr, Rows, as_rows
from fastsc._runtime import block
from fastsc.blocks.neighbors import nearest_neighbors
from fastsc.blocks.products import gram
from fastsc.blocks.rows import Norm, normalize_rows


@block
def keep_largest(C: Rows, count: int | None = None, *, mass: float = 1.0) -> Csr:
    """Keep each row's entries of largest magnitude.

    They are the fewest that hold the share `mass` of its l1 norm, and at most `count`.

    >>> keep_largest([[1.0, -5.0, 4.0]], mass=0.8).toarray().tolist()
    [[0.0, -5.0, 4.0]]
    """
    C = as_rows(C)
    return _core.keep_largest(C, C.shape[1] if count is None else count, mass)


@block
def symmetrize(C: Rows, norm: Norm | None = None) -> Rows:
    """Return ``abs(C) + abs(C).T``, after dividing each row by its `norm` if one is named."""
    return _core.symmetrize(as_rows(C) if norm is None else normalize_rows(C, norm))


@block
def cosine_affinity(C: Rows, power: float = 4) -> Array:
    """Return the dense matrix of ``|cosine| ** power`` between the rows of C."""
    W = gram(normalize_rows(C))
    np.abs(W, out=W)
    while power > 1 and power % 2 == 0:  # Squaring is many times faster than a general power.
        W *= W
        power //= 2
    W **= power
    return W


@block
def code_neighbor_affinity(C: Rows, n_neighbors: int) -> Csr:
    """Return the symmetrised graph that links each code to the codes nearest in angle."""
    codes = normalize_rows(C)
    found = nearest_neighbors(codes, min(n_neighbors, codes.shape[0] - 1), metric="dot")
    return symmetrize(found.graph((found.values > 0).astype(codes.dtype)))
