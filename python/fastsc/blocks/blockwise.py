"""Working on many rows a block at a time, so that no temporary grows with their number."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from fastsc._arrays import Array, Rows
from fastsc._runtime import track

# Enough to keep the threads busy, yet a block's temporaries stay near the cache.
_BLOCK_ENTRIES = 2**21


def rows_per_block(X: Rows, width: int = 0) -> int:
    """Return how many rows of X, with `width` further numbers for each, make a block."""
    stored = X.nnz // max(1, X.shape[0]) if sparse.issparse(X) else X.shape[1]
    return max(1, _BLOCK_ENTRIES // (stored + width + 1))


def map_rows(
    function: Callable[[Rows], Array], X: Rows, width: int = 0, stage: str = "Rows"
) -> Array:
    """Return ``function(X)`` for a function that treats each row by itself, a block at a time.

    `width` is about how many numbers the function holds for each row while it works.

    >>> map_rows(lambda rows: rows.sum(axis=1), np.eye(3)).tolist()
    [1.0, 1.0, 1.0]
    """
    n, step = X.shape[0], rows_per_block(X, width)
    if n <= step:
        return function(X)
    result = np.empty(0)
    starts = range(0, n, step)
    for start in track(starts, stage, len(starts)):
        part = function(X[start : start + step])
        if start == 0:
            result = np.empty((n, *part.shape[1:]), part.dtype)
        result[start : start + step] = part
    return result


def draw_rows(n: int, count: int, rng: np.random.Generator) -> Array:
    """Return `count` distinct row numbers under `n` (or all of them), ascending."""
    return np.arange(n) if count >= n else np.sort(rng.choice(n, count, replace=False))
