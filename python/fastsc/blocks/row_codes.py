"""Coders that solve one small problem for each row."""

import numpy as np

from fastsc import _core
from fastsc._arrays import Array, Csr, Rows, as_rows
from fastsc._runtime import Convergence, block


@block
def local_lp_codes(X: Rows, candidates: Csr, gamma: float, p: float, rounds: int) -> Csr:
    """Minimise ``sum(|c| ** p) + gamma |x - c @ X|^2 / 2`` on the entries that `candidates` stores.

    It solves `rounds` lassos, each after the first weighted by ``p (|c| + 0.001) ** (p - 1)``.
    """
    X = as_rows(X)
    return _core.local_lp_codes(X, as_rows(candidates, X.dtype), gamma, p, rounds)


@block
def hard_threshold_codes(X: Rows, start: Csr, lam: float, rate: float, steps: int) -> Csr:
    """Lower ``|x - c @ X|^2 + lam nnz(c)`` by proximal gradient steps on the support of `start`."""
    X = as_rows(X)
    return _core.hard_threshold_codes(X, as_rows(start, X.dtype), lam, rate, steps)


@block
def trace_lasso_codes(X: Array, lam: float, tol: float, max_iter: int) -> tuple[Array, Convergence]:
    """Minimise ``|x - c @ X|^2 / 2 + lam |diag(c) @ X|_*`` for each row, on the other rows."""
    codes, ending = _core.trace_lasso_codes(as_rows(X, np.float64), lam, tol, max_iter)
    return codes, Convergence(*ending)
