"""Codes C that write each row as a combination of others: ``X ~ C @ X``."""

from typing import NamedTuple

from fastsc import _core
from fastsc._arrays import Array, Csr, Rows, as_rows, as_rows_pair
from fastsc._runtime import Convergence, block, require_memory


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
    codes, convergence = _core.elastic_net_codes(
        *as_rows_pair(X, targets), gamma, l1_ratio, relative_gamma, skip_own, tol, max_iter
    )
    return Codes(codes, Convergence(*convergence))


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
