"""Rows that are read a block at a time, wherever they are stored."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from fastsc._arrays import Array
from fastsc.blocks.blockwise import map_rows
from fastsc.large.distributed import DaskSource


class Source(Protocol):
    """All that a large fit asks of its data. Rows come as stored, so they still need checking."""

    shape: tuple[int, int]

    def take(self, indices: Array) -> Any:
        """Return the rows with these ascending numbers."""

    def slices(self, size: int) -> Iterator[Any]:
        """Yield all rows in order, at most `size` at a time."""

    def map(self, function: Callable[[Any], Array], stage: str) -> Array:
        """Return ``function(rows)`` for a function that treats each row by itself."""


class LocalSource:
    """An array, memory map, sparse matrix, DataFrame, or HDF5 or Zarr array."""

    def __init__(self, X: Any) -> None:
        self._X, self.shape = X, X.shape
        self._by_position = getattr(X, "iloc", X)

    def take(self, indices: Array) -> Any:
        return self._by_position[indices]

    def slices(self, size: int) -> Iterator[Any]:
        return (self._by_position[at : at + size] for at in range(0, self.shape[0], size))

    def map(self, function: Callable[[Any], Array], stage: str) -> Array:
        return map_rows(function, self._X, stage=stage)


def open_rows(X: Any) -> Source | None:
    """Return X as a source, or None if it is no table, which validation will then explain."""
    if isinstance(X, list | tuple) and len(X) and np.ndim(X[0]) == 1:
        X = np.asarray(X)
    if len(getattr(X, "shape", ())) != 2 or 0 in X.shape:
        return None
    if hasattr(X, "to_delayed"):
        return DaskSource(X)
    return LocalSource(X.tocsr() if sparse.issparse(X) else X)
