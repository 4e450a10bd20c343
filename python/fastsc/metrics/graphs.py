"""How well codes stay within the true classes, and how well a graph holds each together."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from fastsc._arrays import Array, Rows, as_rows, to_dense
from fastsc.blocks.spectral import graph_spectrum
from fastsc.pipeline.parameters import check_value
from fastsc.pipeline.prepare import row_maxima


def _square_rows(M: Rows, y: ArrayLike) -> tuple[Rows, Array]:
    M, y = as_rows(M if sparse.issparse(M) else to_dense(M)), np.asarray(y)
    if y.ndim != 1 or M.shape != (len(y), len(y)):
        raise ValueError(f"Expected an n x n matrix and n labels, got {M.shape} and {y.shape}.")
    return M, y


def _all_and_foreign(C: Rows, y: ArrayLike) -> tuple[Rows, Rows]:
    """Return abs(C), and its entries that join different classes."""
    C, y = _square_rows(C, y)
    C = abs(C)
    if not sparse.issparse(C):
        return C, C * (y[:, None] != y)
    foreign = C.tocoo(copy=True)
    foreign.data *= y[foreign.row] != y[foreign.col]
    return C, foreign.tocsr()


def subspace_preserving_rate(C: Rows, y: ArrayLike) -> float:
    """Return the mean share of a code's l1 norm that lies on its own class; 0 for a zero code."""
    total, foreign = (M.sum(axis=1) for M in _all_and_foreign(C, y))
    return float(np.mean((total - foreign) / np.where(total > 0, total, 1)))


def subspace_preserving_error(C: Rows, y: ArrayLike) -> float:
    """Return one minus `subspace_preserving_rate`."""
    return 1 - subspace_preserving_rate(C, y)


def subspace_preserving_percentage(C: Rows, y: ArrayLike, tol: float = 1e-5) -> float:
    """Return the share, from 0 to 1, of rows whose code is non-zero and stays within its class.

    Entries under `tol` times the code's largest do not count.
    """
    largest, foreign = (row_maxima(M) for M in _all_and_foreign(C, y))
    return float(np.mean(foreign < tol * largest))


def connectivity(W: Rows, y: ArrayLike, reduce: Literal["min", "mean"] = "min") -> float:
    """Return the least (or mean) algebraic connectivity of the classes' subgraphs.

    That is the second smallest eigenvalue of the normalised Laplacian: 0 if a class falls apart.
    """
    check_value("reduce", reduce, Literal["min", "mean"])
    W, y = _square_rows(W, y)
    values = []
    for label in np.unique(y):
        part = W[y == label][:, y == label]
        whole = part.shape[0] > 1 and row_maxima(part).all()
        values.append(1 - graph_spectrum(part, 2, tol=1e-6).values[1] if whole else 0.0)
    return max(0.0, float(np.min(values) if reduce == "min" else np.mean(values)))
