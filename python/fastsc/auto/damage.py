"""Entries that cannot be used: missing ones, and wild ones scattered at random."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fastsc._arrays import Array, Rows, to_dense
from fastsc._runtime import require_memory
from fastsc.auto.completion import complete, complete_by_cluster, complete_from_flats
from fastsc.auto.table import column_units
from fastsc.pipeline.flats import Flat, is_white

_WILD = 7  # In median absolute deviations, of which a Gaussian's deviation is 1.5.
_MIN_WILD_SHARE = 0.01
_MAX_DISPERSION = 1.5  # The variance of a count over its mean: 1 if entries are hit at random.
_MIN_SIDE = 16
_SAMPLE = 256
_WORKING_COPIES = 8


def _is_wild(deviations: Array) -> Array:
    """Mark the entries far out in their column. A column that is mostly one value has none."""
    sizes = np.abs(deviations)
    typical = np.median(sizes, axis=0)
    return (sizes > _WILD * typical) & (typical > 0)


def _is_corrupted(X: Array, rng: np.random.Generator) -> bool:
    """Whether wild entries fall at random. Those that mark a cluster form a pattern."""
    if min(X.shape) < _MIN_SIDE:
        return False
    sample = X[np.ix_(*(rng.permutation(side)[:_SAMPLE] for side in X.shape))]
    wild = _is_wild(sample - np.median(sample, axis=0))
    if wild.mean() <= _MIN_WILD_SHARE:
        return False
    counts = wild.sum(axis=1)
    dispersion = counts.var() / (counts.mean() * (1 - wild.mean()))
    energies = np.linalg.svd(wild - wild.mean(), compute_uv=False) ** 2
    return bool(1 / _MAX_DISPERSION < dispersion < _MAX_DISPERSION) and is_white(
        energies, max(wild.shape), slack=1.5
    )


def has_nan(X: Rows) -> bool:
    """Whether a dense or sparse matrix holds NaN."""
    return bool(np.isnan(np.min(X.data if sparse.issparse(X) else X, initial=0)))


class Limits(NamedTuple):
    """For each column, the range outside which an entry counts as corrupted."""

    low: Array
    high: Array


def mend_new_rows(X: Rows, limits: Limits | None, flats: Sequence[Flat], unit: float) -> Rows:
    """Return X with NaN and entries beyond the limits taken from the flat that suits the rest."""
    if limits is None and not has_nan(X):
        return X
    X = to_dense(X)
    unknown = np.isnan(X) if limits is None else ~((limits.low <= X) & (limits.high >= X))
    filled = complete_from_flats(np.where(unknown, 0, X / unit), unknown, flats) * unit
    return np.where(unknown, filled, X).astype(X.dtype)


class Damage:
    """The unusable entries of a dense matrix, and the best guess at them so far."""

    def __init__(self, X: Array, corrupted: bool, rng: np.random.Generator) -> None:
        require_memory(_WORKING_COPIES * 8 * X.size, "Filling in entries", "cluster a sample")
        self._given, self._rng = X, rng
        self.missing = np.isnan(X)
        known = np.where(self.missing.all(axis=0), 0, X)
        largest = float(np.nanmax(np.abs(known))) or 1.0
        known = known.astype(np.float64) / largest
        medians = np.nanmedian(known, axis=0)
        known = np.where(self.missing, medians, known)
        self.corrupted = _is_wild(known - medians) if corrupted else np.zeros_like(self.missing)
        start = np.where(self.corrupted, medians, known)
        units = column_units(start)
        self._known, self._units = known / units, units * largest
        self._filled = complete(start / units, self.missing | self.corrupted, rng)

    @classmethod
    def find(cls, X: Rows, seed: int) -> "Damage | None":
        """Return the damage in X, or None if there is none."""
        rng = np.random.default_rng(seed)
        if has_nan(X):
            require_memory(8 * X.shape[0] * X.shape[1], "Filling in entries", "cluster a sample")
            return cls(to_dense(X), False, rng)
        # A column that is mostly zero has no wild entries.
        if sparse.issparse(X) and 2 * X.nnz < X.shape[0] * X.shape[1]:
            return None
        return cls(to_dense(X), True, rng) if _is_corrupted(to_dense(X), rng) else None

    @property
    def mended(self) -> Array:
        """The matrix with the guesses in place, and all else exactly as given."""
        guesses = (self._filled * self._units).astype(self._given.dtype)
        return np.where(self.missing | self.corrupted, guesses, self._given)

    @property
    def limits(self) -> Limits | None:
        """The mended columns' ranges with a margin, if entries were corrupted."""
        if not self.corrupted.any():
            return None
        low, high = self.mended.min(axis=0), self.mended.max(axis=0)
        return Limits(low - (high - low) / 10, high + (high - low) / 10)

    def refine(self, labels: Array) -> None:
        """Guess again, from each row's own cluster."""
        self._filled = complete_by_cluster(
            self._filled, self.missing | self.corrupted, labels, self._rng
        )
