"""Rows in a Dask array, whose blocks stay on the workers."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy import sparse

from fastsc._arrays import Array, stack_rows
from fastsc._optional import require
from fastsc._runtime import execution
from fastsc.blocks.blockwise import map_rows, rows_per_block

_BLOCKS_PER_CHUNK = 4


def _map_chunk(function: Callable[[Any], Array], chunk: Any) -> Array:
    with execution(1, verbose=False):  # Dask runs a task on each core already.
        return map_rows(function, _take(chunk, slice(None)))


def _take(chunk: Any, indices: Array | slice) -> Any:
    return (chunk.tocsr() if sparse.issparse(chunk) else chunk)[indices]


class DaskSource:
    """A Dask array as a `Source`. Every task is pure, so a lost one is simply run again."""

    def __init__(self, X: Any) -> None:
        self._dask, self._array = (require(name, "A Dask array") for name in ("dask", "dask.array"))
        if not isinstance(X, self._array.Array):
            X = X.to_dask_array()
        if np.isnan(X.shape).any():
            X = X.copy().compute_chunk_sizes()
        self.shape: tuple[int, int] = X.shape
        self.dtype = X.dtype
        chunks = X.rechunk({1: -1}).to_delayed()[:, 0]
        ends = np.cumsum(X.chunks[0]).tolist()
        spans = zip(chunks, [0, *ends], ends, strict=False)
        self._spans = [(chunk, start, end) for chunk, start, end in spans if start < end]

    def take(self, indices: Array) -> Any:
        parts = []
        for chunk, start, end in self._spans:
            first, last = np.searchsorted(indices, [start, end])
            if first < last:
                parts.append(self._dask.delayed(_take)(chunk, indices[first:last] - start))
        return stack_rows(self._dask.compute(*parts))

    def slices(self, size: int) -> Iterator[Any]:
        for chunk, start, end in self._spans:
            rows = _take(chunk.compute(), slice(None))
            yield from (rows[at : at + size] for at in range(0, end - start, size))

    def map(self, function: Callable[[Any], Array], stage: str) -> Array:
        return np.concatenate(self._dask.compute(*self._tasks(function)))

    def map_lazily(self, function: Callable[[Any], Array], like: Array) -> Any:
        """As `map`, but return a Dask array whose rows have the shape and dtype of `like`'s."""
        parts = [
            self._array.from_delayed(task, (end - start, *like.shape[1:]), like.dtype)
            for task, (_, start, end) in zip(self._tasks(function), self._spans, strict=True)
        ]
        return self._array.concatenate(parts)

    def _tasks(self, function: Callable[[Any], Array]) -> list[Any]:
        # As one literal, the function's model is sent once, not with every task.
        shared = self._dask.delayed([function], traverse=False)[0]
        return [self._dask.delayed(_map_chunk)(shared, chunk) for chunk, _, _ in self._spans]


@contextmanager
def on_cluster(X: Any, address: str) -> Iterator[Any]:
    """Connect to the Dask scheduler at `address`, and yield X as a Dask array on its workers.

    X passes through the scheduler, which keeps a copy in case a worker dies. Data too large for
    that should be opened with Dask itself (``dask.array.from_zarr``), so that workers read them.
    """
    distributed = require("distributed", "Running on a cluster")
    array = require("dask.array", "Running on a cluster")
    X = X.tocsr() if sparse.issparse(X) else np.asarray(X)
    chunks = _BLOCKS_PER_CHUNK * rows_per_block(X), -1
    with distributed.Client(address), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # Sending X is the point.
        yield array.from_array(X, chunks, name=False, asarray=False).persist()
