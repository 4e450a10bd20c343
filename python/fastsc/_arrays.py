"""The array types that the core takes, and the one conversion to them."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

Array: TypeAlias = NDArray[Any]
Csr: TypeAlias = sparse.csr_array
Rows: TypeAlias = Any
"""A 2-D NumPy array or a SciPy sparse matrix, with samples in rows."""

_MAX_INDEX = np.iinfo(np.int32).max


def float_dtype(*matrices: Rows) -> type[np.floating[Any]]:
    """Return float32 if all the matrices have that dtype, else float64."""
    single = all(getattr(matrix, "dtype", None) == np.float32 for matrix in matrices)
    return np.float32 if single else np.float64


def as_rows(X: Rows, dtype: DTypeLike | None = None) -> Rows:
    """Return X as a C-ordered array or a canonical CSR array, copying only if it is neither."""
    dtype = float_dtype(X) if dtype is None else dtype
    if np.ndim(X) != 2:
        raise ValueError(f"Expected a 2-D matrix, got {np.ndim(X)} dimensions.")
    if not sparse.issparse(X):
        return np.require(X, dtype, ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"])
    if max(X.nnz, *X.shape) > _MAX_INDEX:
        raise ValueError(f"Sparse input is limited to {_MAX_INDEX} rows, columns and entries.")
    X = sparse.csr_array(X, dtype=dtype)
    X.check_format()
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    X.data = np.ascontiguousarray(X.data)
    X.indices = np.ascontiguousarray(X.indices, np.int32)
    X.indptr = np.ascontiguousarray(X.indptr, np.int32)
    return X


def as_rows_pair(X: Rows, other: Rows | None) -> tuple[Rows, Rows]:
    """Return both matrices as rows of one dtype. If `other` is None, return X twice."""
    if other is None:
        X = as_rows(X)
        return X, X
    dtype = float_dtype(X, other)
    return as_rows(X, dtype), as_rows(other, dtype)


def to_dense(X: Rows) -> Array:
    """Return X as a NumPy array."""
    return X.toarray() if hasattr(X, "toarray") else np.asarray(X)


def stack_rows(parts: Sequence[Rows]) -> Rows:
    """Return the rows of the parts, one under another: sparse if any part is."""
    if any(sparse.issparse(part) for part in parts):
        return sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")
    return np.concatenate(parts)


def is_view_list(X: Any) -> bool:
    """Whether X is a list of matrices, and not a matrix written as a list of rows."""
    return isinstance(X, list | tuple) and any(map(_is_matrix, X))


def _is_matrix(item: Any) -> bool:
    if isinstance(item, list | tuple):
        return len(item) > 0 and np.ndim(item[0]) == 1
    return getattr(item, "ndim", 0) == 2
