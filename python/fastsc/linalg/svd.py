"""The leading singular triplets of dense, sparse and implicit matrices."""

from typing import Any, Literal, NamedTuple, overload

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from fastsc import _core
from fastsc._arrays import Array, Rows, as_rows
from fastsc._runtime import Convergence, Seed, block, draw_seed, require_memory
from fastsc.blocks.products import matmul
from fastsc.linalg.factored import Factored
from fastsc.pipeline.parameters import Count, NonNegative, Positive, check_value

# The Gram matrix, its eigenvectors, and LAPACK's workspace.
_GRAM_COPIES = 5


class Svd(NamedTuple):
    """``U @ diag(s) @ Vt``, with `s` falling."""

    U: Array
    s: Array
    Vt: Array

    def toarray(self) -> Array:
        """Return the product of the factors."""
        return Factored(self.U * self.s, self.Vt).toarray()

    def leading(self, count: int | None) -> "Svd":
        """Return the first `count` triplets."""
        return Svd(self.U[:, :count], self.s[:count], self.Vt[:count])


def _triplets(A: Any, start: Svd | None, *settings: Any) -> Svd:
    if np.iscomplexobj(A):
        raise ValueError("Complex matrices are not supported.")
    if isinstance(A, np.ndarray) and A.flags.f_contiguous and not A.flags.c_contiguous:
        U, s, Vt = _triplets(A.T, start and Svd(start[2].T, start[1], start[0].T), *settings)
        return Svd(Vt.T, s, U.T)
    vectors = None if start is None else (start[0], start[2])
    if isinstance(A, LinearOperator | Factored):
        products = A.__matmul__, A.T.__matmul__
        *factors, ending = _core.truncated_svd_of_operator(*A.shape, *products, settings, vectors)
    else:
        *factors, ending = _core.truncated_svd(as_rows(A), settings, vectors)
    Convergence(*ending).warn_if_short("The truncated SVD")
    return Svd(*factors)


def _matrix(A: Any) -> Any:
    """Return A with a shape, which must be that of a non-empty matrix."""
    A = A if isinstance(A, LinearOperator | Factored) or sparse.issparse(A) else np.asarray(A)
    if len(A.shape) != 2 or 0 in A.shape:
        raise ValueError(f"Expected a non-empty 2-D matrix, got shape {A.shape}.")
    return A


@block
def truncated_svd(
    A: Any,
    k: int,
    *,
    tol: float = 1e-3,
    start: Svd | None = None,
    max_iter: int = 1000,
    random_state: Seed = 0,
) -> Svd:
    """Return the `k` leading singular triplets ``U, s, Vt`` of A, with `s` falling.

    Parameters
    ----------
    A : array, sparse matrix, Factored or scipy.sparse.linalg.LinearOperator
    k : int
        At most ``min(A.shape)``.
    tol : float, default=1e-3
        Each triplet's residual is at most ``tol * s``. The relative error of a value is then at
        most `tol`, and usually near its square. Values under 1e-7 of the largest are not resolved.
    start : Svd or None, default=None
        The result for a nearby matrix, as a warm start.
    max_iter : int, default=1000
        Passes over A, each with a block of vectors. Reaching it gives a ConvergenceWarning.
    random_state : int, RandomState, Generator or None, default=0

    Examples
    --------
    >>> U, s, Vt = truncated_svd(np.diag([1.0, 3.0, 2.0]), 2)
    >>> s
    array([3., 2.])
    """
    A = _matrix(A)
    check_value("k", k, Count)
    check_value("tol", tol, Positive)
    check_value("max_iter", max_iter, Count)
    if k > min(A.shape):
        raise ValueError(f"k={k} is more than the {min(A.shape)} singular values of this matrix.")
    vectors = 3 * k * sum(A.shape) + min(8 * k, min(A.shape)) * min(A.shape)
    require_memory(8 * vectors, f"An SVD of rank {k}", "a smaller k")
    return _triplets(A, start, k, -1, tol, max_iter, draw_seed(random_state), False)


@overload
def svt(
    A: Any,
    tau: float,
    *,
    factored: Literal[False] = False,
    tol: float = ...,
    start: Svd | None = ...,
    max_iter: int = ...,
    random_state: Seed = ...,
) -> Array: ...
@overload
def svt(
    A: Any,
    tau: float,
    *,
    factored: Literal[True],
    tol: float = ...,
    start: Svd | None = ...,
    max_iter: int = ...,
    random_state: Seed = ...,
) -> Svd: ...
@block
def svt(
    A: Any,
    tau: float,
    *,
    factored: bool = False,
    tol: float = 1e-6,
    start: Svd | None = None,
    max_iter: int = 1000,
    random_state: Seed = 0,
) -> Array | Svd:
    """Lower each singular value of A by `tau`, to no less than zero.

    This is ``argmin tau |X|_* + |X - A|^2 / 2``. Only the triplets over `tau` are computed, and
    their number is found on the way. ``factored=True`` returns them instead of their product, to
    save memory or to `start` the next call. The other arguments are those of `truncated_svd`.

    Examples
    --------
    >>> svt(np.diag([1.0, 3.0]), 2)
    array([[0., 0.],
           [0., 1.]])
    """
    A = _matrix(A)
    check_value("tau", tau, NonNegative)
    check_value("tol", tol, Positive)
    check_value("max_iter", max_iter, Count)
    seed = draw_seed(random_state)
    U, s, Vt = _triplets(A, start, min(A.shape), tau, tol, max_iter, seed, not factored)
    shrunk = Svd(U, np.maximum(s - float(tau), 0), Vt)
    return shrunk if factored else shrunk.toarray()


@block
def row_space(X: Rows) -> Svd:
    """Return the thin SVD of X in float64, without the values under 1e-6 of the largest."""
    X = as_rows(X, np.float64)
    side = min(X.shape)
    size = 8 * side * (_GRAM_COPIES * side + 2 * max(X.shape))
    require_memory(size, f"The SVD of {X.shape[0]} x {X.shape[1]} data")
    return Svd(*_core.row_space(X)[:3])


@block
def symmetric_eigen(A: Array, k: int | None = None) -> tuple[Array, Array]:
    """Return the `k` (by default, all) largest eigenvalues, falling, and their vectors in columns.

    A is dense and symmetric. Inside a fit, LAPACK has one thread; this has them all.
    """
    A = as_rows(A)
    require_memory(_GRAM_COPIES * A.nbytes, f"An eigenproblem of order {len(A)}")
    return _core.leading_eigen(A, len(A) if k is None else k)


@block
def polar(M: Array) -> Array:
    """Return the matrix with orthonormal rows or columns that is nearest to M."""
    U, _, Vt = truncated_svd(M, min(M.shape), tol=1e-9)
    return matmul(U, Vt)
