"""Quadratic programmes on the simplex, solved exactly by an active set."""

import numpy as np

from fastsc import _core
from fastsc._arrays import Array, as_rows
from fastsc._runtime import Convergence, block

_NO_START = np.empty((0, 0))


@block
def simplex_qp(
    H: Array,
    B: Array,
    *,
    zero_diagonal: bool = False,
    start: Array | None = None,
    normal: Array | None = None,
    tol: float = 1e-9,
) -> Array:
    """For each row b of B, minimise ``c @ H @ c / 2 - b @ c`` over c >= 0 with ``sum(c) = 1``.

    A row whose solution has s non-zero entries takes O(s^3 + s m) time.

    Parameters
    ----------
    H : array of shape (m, m), or (n, m, m) for a matrix to each row
        Symmetric and positive semidefinite.
    B : array of shape (n, m)
    zero_diagonal : bool
        Row i may not use unknown i.
    start : array of shape (n, m) or None
        The solution of a nearby problem.
    normal : array of shape (m,) or None
        Makes the constraint ``normal @ c = 1``. The minimum must be finite.
    tol : float
        The violation of the optimality conditions allowed, relative to the largest entry.

    Examples
    --------
    >>> simplex_qp(np.eye(3), [[1.0, 0.5, -1.0]]).round(6).tolist()
    [[0.75, 0.25, 0.0]]
    """
    H, B = np.asarray(H, np.float64), as_rows(B, np.float64)
    codes, convergence = _core.simplex_qp(
        as_rows(H.reshape(-1, H.shape[-1])),
        B,
        np.ones(B.shape[1]) if normal is None else np.asarray(normal, np.float64),
        _NO_START if start is None else as_rows(start, np.float64),
        zero_diagonal,
        tol,
    )
    Convergence(*convergence).warn_if_short("The simplex solver", "Add a ridge to the problem.")
    return codes
