"""The first stage: the distinct, scaled rows that a method sees, and the way back to all rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from fastsc._arrays import Array, Csr, Rows, as_rows
from fastsc.blocks.rows import find_copies, normalize_rows
from fastsc.linalg.factored import Factored

# Unit rows this close are one direction. It covers rescaled copies that were stored as float32.
_SAME_DIRECTION = 1e-6


def row_maxima(X: Rows) -> Array:
    """Return each row's largest magnitude."""
    if sparse.issparse(X):
        return abs(X).max(axis=1).toarray().ravel()
    return np.maximum(X.max(axis=1), -X.min(axis=1))


def squared_lengths(X: Rows) -> Array:
    """Return each row's squared Euclidean length."""
    return X.power(2).sum(axis=1) if sparse.issparse(X) else np.einsum("ij,ij->i", X, X)


@dataclass(frozen=True)
class Prepared:
    """The rows that a method works on, and where each row of the input went."""

    rows: Rows
    kept: Array
    """The input's row number for each of `rows`."""
    source: Array
    """For each input row, the position in `rows` of the row that stands for it; -1 if none."""
    sign: Array
    """For each input row, -1 if it is the negative of that row, else 1."""
    unit: float = 1.0
    """What all rows were divided by, if they kept their relative lengths."""
    lengths: Array | None = None
    """What each input row was divided by, if they were scaled one by one."""

    @property
    def is_whole(self) -> bool:
        """Whether every input row is in `rows`."""
        return len(self.kept) == len(self.source)

    def with_lengths(self) -> Rows:
        """Return `rows` at the relative lengths that they had in the input."""
        if self.lengths is None:
            return self.rows
        return sparse.diags_array(self.lengths[self.kept] / self.lengths.max()) @ self.rows

    def restore(self, rows: Array) -> Array:
        """Undo the preparation on a dense matrix shaped like `rows`."""
        scale = self.sign * (self.unit if self.lengths is None else self.lengths)
        return self.spread(rows).astype(self.rows.dtype) * scale[:, None].astype(self.rows.dtype)

    def spread(self, values: Array, fill: float = 0) -> Array:
        """Return one value, or row of values, for each input row. Zero rows get `fill`."""
        result = values[self.source]
        result[self.source < 0] = fill
        return result

    def spread_codes(self, C: Any) -> Any:
        """Return n x n codes in which a copy has its original's code, and no row uses a copy."""
        if self.is_whole:
            return C
        copies, placement = self._copy_matrix(self.sign, C.dtype), self._placement(C.dtype)
        if isinstance(C, Factored):
            return Factored(copies @ C.left, C.right @ placement)
        return copies @ C @ placement

    def spread_affinity(self, W: Rows) -> Rows:
        """Return an n x n affinity in which a copy is linked to its original's neighbours."""
        if self.is_whole:
            return W
        weights = np.ones(len(self.source))
        weights[self.kept] = 0.5  # Their links are added twice.
        half = self._copy_matrix(weights, W.dtype) @ W @ self._placement(W.dtype)
        return half + half.T

    def _copy_matrix(self, weights: Array, dtype: Any) -> Csr:
        (present,) = np.nonzero(self.source >= 0)
        entries = weights[present], (present, self.source[present])
        return as_rows(sparse.csr_array(entries, shape=(len(self.source), len(self.kept))), dtype)

    def _placement(self, dtype: Any) -> Csr:
        return as_rows(sparse.eye_array(len(self.source), format="csr")[self.kept], dtype)


def _merge_copies(rows: Rows, usable: Array, tolerance: float, unit: float = 1.0) -> Prepared:
    original, sign = find_copies(rows, tolerance, up_to_sign=tolerance > 0)
    is_kept = usable & (original == np.arange(len(original)))
    source = np.where(usable, np.cumsum(is_kept)[original] - 1, -1)
    (kept,) = np.nonzero(is_kept)
    return Prepared(rows if is_kept.all() else as_rows(rows[kept]), kept, source, sign, unit)


def prepare_directions(X: Rows) -> Prepared:
    """For linear models: unit rows, without zero rows or rows that repeat up to sign and scale."""
    rows = normalize_rows(X)
    # Unlike a sum of squares, this product cannot overflow.
    lengths = rows.multiply(X).sum(axis=1) if sparse.issparse(X) else np.einsum("ij,ij->i", X, rows)
    return replace(_merge_copies(rows, squared_lengths(rows) > 0, _SAME_DIRECTION), lengths=lengths)


def prepare_points(X: Rows) -> Prepared:
    """For affine models: the distinct rows, all divided by their root mean square length."""
    largest = float(row_maxima(X).max()) or 1.0
    rows = X / largest  # In two steps, so that the squares cannot overflow.
    typical = float(np.sqrt(squared_lengths(rows).mean(dtype=np.float64))) or 1.0
    rows /= typical
    return _merge_copies(as_rows(rows, X.dtype), np.ones(X.shape[0], bool), 0.0, largest * typical)
