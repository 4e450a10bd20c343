"""Bringing one view to a common scale, in a way that new rows can follow."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from fastsc._arrays import Array, Rows, as_rows, to_dense
from fastsc.blocks.products import matmul
from fastsc.blocks.rows import normalize_rows
from fastsc.linalg import Factored, truncated_svd
from fastsc.pipeline.prepare import row_maxima
from fastsc.pipeline.views import is_mostly_zero, typical_length

# Columns whose spreads differ by more than this factor are taken to have unlike units.
_UNLIKE_UNITS = 5
_SVD_TOLERANCE = 0.02


@dataclass(frozen=True)
class Encoder:
    """Scales a view's columns, and finds its principal components.

    Words, meaning a view that is mostly zero, become square roots weighted by their rarity, in unit
    rows. Any other view is scaled to a mean squared distance of 1 from its mean.
    """

    words: bool
    scales: Array
    mean: Array
    axes: Array

    @classmethod
    def fit(cls, X: Rows, rank: int, seed: int) -> "Encoder":
        """Learn from the rows that are present."""
        words, nothing = is_mostly_zero(X), np.empty(0)
        encoder = cls(words, _rarities(X) if words else _inverse_units(X), nothing, nothing)
        rows = encoder.scale(X)
        rows = rows[row_maxima(rows) > 0] if words and rows.count_nonzero() else rows
        mean = np.asarray(rows.mean(axis=0, dtype=np.float64))
        axes = truncated_svd(
            _centred(rows, mean), min(rank, *rows.shape), tol=_SVD_TOLERANCE, random_state=seed
        ).Vt
        return replace(encoder, mean=mean, axes=axes.astype(np.float32))

    def scale(self, X: Rows) -> Rows:
        """Return the rows with all their columns."""
        if not self.words:
            return to_dense(X) * self.scales
        roots = as_rows(sparse.csr_array(X, copy=True), np.float64)
        roots.data = np.copysign(np.sqrt(abs(roots.data)), roots.data) * self.scales[roots.indices]
        return as_rows(normalize_rows(roots), np.float32)

    def scores(self, X: Rows, rank: int) -> Array:
        """Return up to `rank` components. Those of words have unit length, or are zero."""
        rows, axes = self.scale(X), self.axes[:rank].T
        if not self.words:
            return matmul((rows - self.mean).astype(np.float32), axes)
        scores = matmul(rows, axes) - (self.mean @ axes).astype(np.float32)
        return normalize_rows(scores * (row_maxima(rows) > 0)[:, None])


def _rarities(X: Rows) -> Array:
    return np.log((X.shape[0] + 1) / np.maximum(np.ravel((X != 0).sum(axis=0)), 1))


def _inverse_units(X: Rows) -> Array:
    X = np.asarray(to_dense(X), np.float64)
    varying = np.ptp(X, axis=0) > 0
    if not varying.any():
        return np.zeros(X.shape[1])
    sizes = np.where(varying, abs(X).max(axis=0), 1)
    spreads = (X / sizes).std(axis=0) * sizes
    # A column that is seldom non-zero has a small spread, but not small units.
    units = spreads[varying] / np.sqrt((X[:, varying] != 0).mean(axis=0))
    alike = units.max() < _UNLIKE_UNITS * np.quantile(units, 0.25, method="lower")
    scales = varying / np.where(varying & ~alike, spreads, spreads.max())
    return scales / typical_length((X - X.mean(axis=0)) * scales)


def _centred(rows: Rows, mean: Array) -> Rows:
    """Return the rows less their mean; of sparse rows, as an operator that keeps them sparse."""
    if not sparse.issparse(rows):
        return (rows - mean).astype(np.float32)
    shift = Factored(np.ones((rows.shape[0], 1), rows.dtype), mean[None].astype(rows.dtype))
    columns = as_rows(rows.T)

    def forward(V: Array) -> Array:
        return matmul(rows, V.astype(rows.dtype)) - shift @ V

    def backward(V: Array) -> Array:
        return matmul(columns, V.astype(rows.dtype)) - shift.T @ V

    return LinearOperator(rows.shape, forward, backward, forward, np.float64, backward)
