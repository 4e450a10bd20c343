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


def _most_correlated(sample: Array, count: int) -> Array:
    columns = normalize_rows((sample - sample.mean(axis=0)).T)
    return nearest_neighbors(columns, count, metric="dot").indices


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
    partners = _most_correlated(sample, _PARTNERS)
    chosen = rng.permutation(partners.size)[: min(_MAX_PAIRS, partners.size // 2)]
    pairs = np.array([chosen // _PARTNERS, partners.ravel()[chosen]])
    size = 2 * len(chosen)
    pools = np.c_[np.arange(size), _most_correlated(normalize_rows(_edges(sample, pairs)), _POOL)]
    starts = np.arange(size + 1) * pools.shape[1]
    pool = sparse.csr_array((np.ones(pools.size, X.dtype), pools.ravel(), starts))
    return Contrasts(pairs, (pool[rng.permutation(size)[:_MAX_FEATURES]] @ pool).toarray().T)
