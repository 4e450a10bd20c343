"""Local contrasts: what edge filters are to pictures, for any columns that resemble each other.

Neighbouring pixels, bands or time steps are strongly correlated, so the data themselves say which
columns are neighbours, in whatever order they come. Rectified differences of neighbours, pooled
over differences that rise and fall together, respond to shape and little to brightness or to
small shifts.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fastsc._arrays import Array
from fastsc.blocks import matmul, nearest_neighbors, normalize_rows

MIN_COLUMNS = 64
_SAMPLE_ROWS = 512  # Enough to tell which columns are most correlated.
_MAX_PAIRS = 1024
_PARTNERS = 4  # A pixel has four nearest neighbours.
_POOL = 8
_MAX_FEATURES = 512


def _unit_columns(sample: Array) -> Array:
    """Return the columns as rows whose products are their correlations."""
    return normalize_rows((sample - sample.mean(axis=0)).T)


def _edges(X: Array, pairs: Array) -> Array:
    steps = X.take(pairs[0], axis=1) - X.take(pairs[1], axis=1)
    edges = np.hstack([steps, -steps])
    return np.sqrt(np.maximum(edges, 0, out=edges), out=edges)


class Contrasts(NamedTuple):
    """The rises and falls between `pairs` of columns, summed over `pools`."""

    pairs: Array
    pools: Array

    def __call__(self, X: Array) -> Array:
        return matmul(_edges(X, self.pairs), self.pools)


def learn_contrasts(X: Array, rng: np.random.Generator) -> Contrasts:
    """Pair and pool the columns of X, which has at least `MIN_COLUMNS`."""
    sample = X[rng.permutation(len(X))[:_SAMPLE_ROWS]]
    fixed = np.random.default_rng(0)  # Any choice of pairs serves; a fixed one steadies the result.
    size = _PARTNERS * X.shape[1]
    firsts, ranks = np.divmod(fixed.permutation(size)[: min(_MAX_PAIRS, size // 2)], _PARTNERS)
    columns = _unit_columns(sample)
    found = nearest_neighbors(columns, _PARTNERS + 1, metric="dot", queries=columns[firsts])
    pairs = np.array([firsts, found.indices[np.arange(len(firsts)), ranks + 1]])
    edges = _unit_columns(normalize_rows(_edges(sample, pairs)))
    size = len(edges)
    pools = np.c_[np.arange(size), nearest_neighbors(edges, _POOL, metric="dot").indices]
    starts = np.arange(size + 1) * pools.shape[1]
    pool = sparse.csr_array((np.ones(pools.size, X.dtype), pools.ravel(), starts))
    return Contrasts(pairs, (pool[fixed.permutation(size)[:_MAX_FEATURES]] @ pool).toarray().T)
