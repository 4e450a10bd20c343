"""A low-rank matrix that is never formed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fastsc._arrays import Array
from fastsc._runtime import require_memory
from fastsc.blocks.products import matmul


@dataclass(frozen=True, eq=False)
class Factored:
    """The product ``left @ right``, with ``@``, ``.T`` and `toarray` like a sparse matrix."""

    left: Array
    right: Array

    __array_ufunc__ = None  # Makes ``array @ factored`` use the factors.
    ndim = 2

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.left), self.right.shape[1]

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.result_type(self.left, self.right)

    @property
    def T(self) -> "Factored":
        return Factored(self.right.T, self.left.T)

    def toarray(self) -> Array:
        """Return the product as a dense array."""
        size = self.shape[0] * self.shape[1] * self.dtype.itemsize
        require_memory(size, "Multiplying out a factored matrix", "its @ operator")
        return matmul(self.left, self.right)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.asarray(self.toarray(), dtype)

    def __matmul__(self, other: Any) -> Any:
        if isinstance(other, Factored):
            return Factored(self @ other.left, other.right)
        if np.ndim(other) == 1:
            return self.left @ (self.right @ other)
        return matmul(self.left, matmul(self.right, other))

    def __rmatmul__(self, other: Any) -> Array:
        return (self.T @ other.T).T
