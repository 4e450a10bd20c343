"""The affinity that graph-convolutional and deep self-expressive papers make of their codes."""

from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from fastsc._arrays import Array, to_dense
from fastsc._runtime import block
from fastsc.blocks.products import gram
from fastsc.blocks.rows import normalize_rows
from fastsc.linalg import Factored, truncated_svd

# Smaller links change nothing, and computing them would take the slow path of denormal numbers.
_NEGLIGIBLE = 1e-20
_TILE = 256
_LEAST_KEPT = 4  # With fewer entries a row, the graph falls into pairs.


def raise_to(W: Array, power: float) -> Array:
    """``max(W, 0) ** power``, in place. NumPy vectorises `log` and `exp`, but seldom `power`."""
    np.maximum(W, max(_NEGLIGIBLE ** (1 / power), _NEGLIGIBLE), out=W)
    np.log(W, out=W)
    W *= power
    return np.exp(W, out=W)


def _drop_light_entries(C: Array, mass: float) -> None:
    """As `keep_largest`, but in place: half of a dense code is too much for a sparse matrix."""
    for rows in np.array_split(C, min(len(C), 1 + C.size // _TILE**2)):
        sizes = np.abs(rows)
        rising = np.sort(sizes)
        sums = rising.cumsum(axis=1)
        dropped = np.argmax(sums > (1 - mass) * sums[:, -1:], axis=1, keepdims=True)
        dropped = dropped.clip(max=max(len(C) - _LEAST_KEPT, 0))
        rows *= sizes >= np.take_along_axis(rising, dropped, axis=1)


def _add_transpose(C: Array) -> None:
    """``C += C.T``, tile by tile, which stays in cache and needs no second matrix."""
    tiles = [slice(start, start + _TILE) for start in range(0, len(C), _TILE)]
    for rows, columns in combinations_with_replacement(tiles, 2):
        total = C[rows, columns] + C[columns, rows].T
        C[rows, columns], C[columns, rows] = total, total.T


@block
def subspace_affinity(C: Any, rank: int, *, mass: float = 1.0, power: float = 4.0) -> Array:
    """Return ``max(cosine, 0) ** power`` between the rows of the codes' low-rank factor.

    Parameters
    ----------
    C : array, sparse matrix or Factored of shape (n, n)
    rank : int
        The factor is ``U sqrt(S)``, from this many singular pairs of ``C + C.T``. The papers take
        one more than the sum of the subspaces' dimensions.
    mass : float
        The share of each code's l1 norm that is kept first, in at least four entries. Lower it to
        drop weak links.
    power : float
        Raise it to weaken the links between close subspaces.
    """
    if isinstance(C, Factored):
        C = Factored(C.left.astype(np.float32), C.right.astype(np.float32)).toarray()
    else:
        C = np.array(to_dense(C), np.float32, order="C")
    if mass < 1:
        _drop_light_entries(C, mass)
    _add_transpose(C)
    U, s, _ = truncated_svd(C, max(1, min(rank, len(C) - 1)), tol=1e-2)
    del C
    W = gram(normalize_rows(U * np.sqrt(s)))
    np.fill_diagonal(W, 0)  # Under a high power, a row linked to itself would be a cluster.
    return raise_to(W, power)
