"""Codes C that write each row as a combination of others: ``X ~ C @ X``."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fastsc import _core
from fastsc._arrays import Array, Csr, Rows, as_rows, as_rows_pair
from fastsc._runtime import Convergence, available_memory, block, require_memory
from fastsc.blocks.dense_codes import dense_elastic_net

_PROBES, _FEWEST_DENSE_ATOMS, _DENSE_ARRAYS = 5, 100, 10
# Codes of s atoms cost an active set as much as ADMM when s is this times n / sqrt(d).
_BREAK_EVEN, _SPARSE_ENTRY_COST = 5, 8


class Codes(NamedTuple):
    """Sparse codes, and how the solver ended on its worst row."""

    coefficients: Csr
    convergence: Convergence


@block
def elastic_net_codes(
    X: Rows,
    gamma: float = 50.0,
    l1_ratio: float = 0.9,
    *,
    relative_gamma: bool = True,
    targets: Rows | None = None,
    skip_own: bool | None = None,
    tol: float = 1e-4,
    max_iter: int = 10_000,
) -> Codes:
    """Code each target x (by default, each row of X) on the rows of X by the elastic net.

    Minimises ``l1_ratio |c|_1 + (1 - l1_ratio) |c|^2 / 2 + weight |x - c @ X|^2 / 2``.

    Parameters
    ----------
    relative_gamma : bool
        If true, ``weight = gamma * l1_ratio / max_j |x . X[j]|``: `gamma` times the weight at which
        the code stops being zero. If false, ``weight = gamma``.
    skip_own : bool or None
        Whether target i may not use row i. By default, true when there are no `targets`.
    tol : float
        The violation of the optimality conditions allowed, relative to `l1_ratio`.
    max_iter : int
        Solver steps allowed for each row.
    """
    skip_own = targets is None if skip_own is None else skip_own
    atoms, coded = as_rows_pair(X, targets)
    penalty = gamma, l1_ratio, relative_gamma
    if targets is None and skip_own and _codes_are_dense(atoms, penalty, tol):
        dense, ending = dense_elastic_net(atoms, *penalty, tol, max_iter)
        return Codes(as_rows(sparse.csr_array(dense)), ending)
    codes, convergence = _core.elastic_net_codes(atoms, coded, *penalty, skip_own, tol, max_iter)
    return Codes(codes, Convergence(*convergence))


def _codes_are_dense(X: Rows, penalty: tuple[float, float, bool], tol: float) -> bool:
    """Whether a few rows' codes pass the size from which the Gram matrix is the cheaper way."""
    n, d = X.shape
    cost = _SPARSE_ENTRY_COST * X.nnz / n if sparse.issparse(X) else d
    size = max(_FEWEST_DENSE_ATOMS, int(_BREAK_EVEN * n / max(cost, 1) ** 0.5))
    if not size < n <= d or _DENSE_ARRAYS * 8 * n**2 > available_memory():
        return False
    # The probes go first, since a target skips the atom of its own number.
    order = np.argsort(np.arange(n) % (n // _PROBES) > 0, kind="stable")
    atoms = as_rows(X[order])
    codes, _ = _core.elastic_net_codes(atoms, as_rows(atoms[:_PROBES]), *penalty, True, tol, size)
    return bool(np.median(np.diff(codes.indptr)) > size / 2)


@block
def omp_codes(
    X: Rows, n_nonzero: int = 10, *, targets: Rows | None = None, tol: float = 1e-6
) -> Csr:
    """Code each target by orthogonal matching pursuit on the unit rows of X.

    Without `targets`, each row of X is coded on the others. A code ends at `n_nonzero` entries, or
    once its residual is at most `tol` times the target's length.
    """
    return _core.omp_codes(*as_rows_pair(X, targets), n_nonzero, tol, targets is None)


@block
def ridge_codes(X: Rows, lam: float = 0.1, *, zero_diagonal: bool = True) -> Array:
    """Return the dense minimiser of ``|X - C @ X|^2 + lam |C|^2``."""
    X = as_rows(X)
    n = X.shape[0]
    require_memory(8 * (n**2 + 3 * min(X.shape) ** 2), f"Ridge self-expression of {n} rows")
    return _core.ridge_codes(X, lam, zero_diagonal)
