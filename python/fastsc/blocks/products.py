"""Threaded matrix products. Inside a fit, NumPy's `@` has one thread; these have them all."""

import numpy as np
from scipy import sparse

from fastsc import _core
from fastsc._arrays import Array, Rows, as_rows, float_dtype, to_dense
from fastsc._runtime import block


def _stored(A: Rows, dtype: type) -> tuple[Rows, bool]:
    """Return A or its transpose, whichever needs no copy, and whether it is the transpose."""
    transposed = isinstance(A, np.ndarray) and A.flags.f_contiguous and not A.flags.c_contiguous
    return as_rows(A.T if transposed else A, dtype), transposed


@block
def matmul(A: Rows, B: Rows) -> Array:
    """Return the dense product ``A @ B`` of 2-D arrays, transposed views or sparse matrices."""
    dtype = float_dtype(A, B)
    if sparse.issparse(A):
        return _core.multiply_rows(as_rows(A, dtype), as_rows(to_dense(B), dtype))
    if sparse.issparse(B):
        return matmul(B.T, A.T).T
    return _core.multiply(*_stored(A, dtype), *_stored(B, dtype))


@block
def gram(X: Rows) -> Array:
    """Return the dense, exactly symmetric ``X @ X.T``, at half the cost of a product."""
    stored, transposed = _stored(X, float_dtype(X))
    return _core.column_gram(stored) if transposed else _core.row_gram(stored)
