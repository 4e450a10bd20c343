"""A subspace for each cluster, with its dimension read from the data, and distances to them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from fastsc._arrays import Array, Rows, to_dense
from fastsc.blocks.products import gram, matmul
from fastsc.pipeline.prepare import squared_lengths

# The dimension is read from this many rows, where both rows and columns are more.
_SAMPLE_ROWS = 256
# Singular values under this share of the largest are rounding.
_ROUNDING = 1e-6
# A gap ends the signal if values drop by _GAP, from above _FAINT times the largest, to a tail whose
# top is within _FLAT_TAIL of its median, as that of noise is.
_GAP, _FAINT, _FLAT_TAIL = 1.8, 1e-3, 3.0
# After more than _FEW values, a drop from so low marks constant columns, not the end of the signal.
_FEW, _FAINT_IF_MANY = 16, 0.1
# Without a gap, keep this share of the energy, in at most this many dimensions.
_ENERGY, _MAX_GUESS = 0.95, 30
# A stray's distance or leverage is _FAR times the median; its leverage, within these bounds too.
_FAR, _OWNING, _TRIMMING_ROUNDS = 4, (0.3, 0.9), 3
_TALL = 512
_BLOCK_ENTRIES = 2**22


class Flat(NamedTuple):
    """The points ``offset + basis @ t``. `basis` has orthonormal columns."""

    basis: Array
    offset: Array
    has_gap: bool = True
    """Whether a clear drop in the singular values gave the dimension."""


def choose_dimension(singular_values: Array) -> tuple[int, bool]:
    """Return the dimension that falling singular values suggest, and whether a gap shows it."""
    if len(singular_values) == 0 or singular_values[0] == 0:
        return 0, True
    values = np.maximum(singular_values / singular_values[0], _ROUNDING)
    least = np.where(np.arange(len(values) - 1) < _FEW, _FAINT, _FAINT_IF_MANY)
    drops = values[:-1] / values[1:] * (values[:-1] >= least)
    for dimension in np.argsort(-drops)[: np.count_nonzero(drops >= _GAP)] + 1:
        if values[dimension] <= _FLAT_TAIL * np.median(values[dimension:]):
            return int(dimension), True
    energy = np.cumsum(values**2)
    enough = int(np.searchsorted(energy, _ENERGY * energy[-1])) + 1
    return max(1, min(enough, len(values) // 2, _MAX_GUESS)), False


def is_white(energies: Array, n_rows: float, slack: float = 2) -> bool:
    """Whether falling energies are as level as those of white noise, give or take `slack`."""
    edge = (1 + np.sqrt(len(energies) / n_rows)) ** 2  # Marchenko and Pastur's.
    return bool(energies[0] <= slack * edge * energies.mean())


def fit_flat(X: Rows, *, affine: bool, dimension: int | None = None) -> Flat:
    """Return the subspace nearest to the rows; if `affine`, through their mean."""
    n, d = X.shape
    offset = np.asarray(X.mean(axis=0, dtype=np.float64)) if affine else np.zeros(d)
    enough = max(_SAMPLE_ROWS, 2 * (dimension or 0))
    sampled = min(n, d) > enough
    sample = X[np.linspace(0, n - 1, enough).astype(int)] if sampled else X
    wide = sample.shape[0] < d
    # Wide sparse rows are centred through their products, so that they stay sparse.
    centred_late = affine and wide and sparse.issparse(X)
    sample = to_dense(sample) - offset if affine and not centred_late else sample.astype(np.float64)
    products = gram(sample if wide else sample.T)
    if centred_late:
        shifts = sample @ offset
        products += offset @ offset - shifts - shifts[:, None]
    squares, vectors = linalg.eigh(products, driver="evd")
    values = np.sqrt(np.maximum(squares[::-1], 0))[: min(sample.shape[0] - affine, d)]
    has_gap, chosen = True, dimension is None
    if dimension is None:
        # Unless the rows far outnumber the columns, the last few values drop by chance.
        many = sample.shape[0] < 2 * d and len(values) > _FEW
        dimension, has_gap = choose_dimension(values[: len(values) * 7 // 8] if many else values)
        if affine and not has_gap and is_white(values**2, max(sample.shape), slack=1.1):
            dimension = 0  # A round blob.
    basis = vectors[:, ::-1][:, :dimension]
    if wide:
        basis = matmul(sample.T, basis) - np.outer(centred_late * offset, basis.sum(axis=0))
    if sampled:  # One step of subspace iteration brings in the other rows.
        scores = matmul(X, basis.astype(X.dtype)) - offset @ basis
        basis = matmul(X.T, scores.astype(X.dtype)) - np.outer(offset, scores.sum(axis=0))
    if chosen and dimension and d > _TALL:  # Its columns are independent, so Cholesky can do it.
        basis = basis.astype(np.float64, copy=False)
        basis = matmul(basis, np.linalg.inv(np.linalg.cholesky(gram(basis.T))).T)
    else:
        basis = np.linalg.qr(basis)[0]
    return Flat(np.ascontiguousarray(basis), offset, has_gap)


def fit_flat_robustly(X: Rows, *, affine: bool) -> Flat:
    """Return the subspace of the rows, leaving out strays.

    A stray lies far from the subspace, or has bent it so far as to own one of its directions.
    """
    flat = fit_flat(X, affine=affine)
    for _ in range(_TRIMMING_ROUNDS):
        distances = flat_distances(X, [flat])[:, 0]
        scores = matmul(X, flat.basis.astype(X.dtype)) - flat.offset @ flat.basis
        energies = (scores**2).sum(axis=0)
        leverages = scores**2 @ (1 / np.maximum(energies, 1e-300))
        rounding = _ROUNDING * np.sqrt(energies.sum() / len(scores))
        usual = np.median(leverages)
        strays = distances > _FAR * max(np.median(distances), rounding)
        strays |= (leverages > np.clip(_FAR * usual, *_OWNING)) & (usual < _OWNING[0] + 0.1)
        if not flat.has_gap:  # Strays round a blob bend the subspace without owning any of it.
            reach = distances**2 + squared_lengths(scores)
            strays |= reach > _FAR * np.median(reach)
        if not 0 < strays.mean() < 0.4:
            break
        X = X[~strays]
        flat = fit_flat(X, affine=affine)
    return flat


def flat_distances(X: Rows, flats: Sequence[Flat]) -> Array:
    """Return the distance from each row to each flat, in blocks of rows."""
    offsets = np.array([flat.offset for flat in flats])
    # Measuring from the flats' midst keeps the digits of data that lie far from the origin.
    origin = np.zeros(X.shape[1]) if sparse.issparse(X) else offsets.mean(axis=0)
    offsets = offsets - origin
    bases = np.hstack([flat.basis for flat in flats])
    own_scores = np.concatenate([o @ flat.basis for o, flat in zip(offsets, flats, strict=True)])
    owners = np.repeat(np.eye(len(flats)), [flat.basis.shape[1] for flat in flats], axis=0)
    result = np.empty((X.shape[0], len(flats)), X.dtype)
    step = max(1, _BLOCK_ENTRIES // (bases.shape[1] + (1 if sparse.issparse(X) else X.shape[1])))
    for start in range(0, X.shape[0], step):
        rows = X[start : start + step]
        rows = rows.astype(np.float64) if sparse.issparse(X) else rows - origin
        squares = squared_lengths(rows)[:, None] - matmul(
            (matmul(rows, bases) - own_scores) ** 2, owners
        )
        if offsets.any():
            squares += squared_lengths(offsets) - 2 * matmul(rows, offsets.T)
        result[start : start + step] = np.sqrt(np.maximum(squares, 0))
    return result
