"""Missing entries, completed from a subspace whose dimension is chosen on held-out entries."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from fastsc._arrays import Array
from fastsc.blocks import matmul
from fastsc.pipeline.flats import Flat

_HELD_OUT = 0.1
_RANKS = (1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 25, 32, 40, 50, 64)
_PATIENCE = 2  # Ranks tried past the best one.
_STEPS_PER_RANK = 5
_FINAL_STEPS = 25
_OVERSHOOT = 1.6  # A plain refill is held back by the old guesses; any factor under 2 converges.
_RIDGE = 1e-4  # For rows with fewer known entries than the flat has dimensions.
_BLOCK_ENTRIES = 2**22


def _refit(filled: Array, unknown: Array, basis: Array, steps: int) -> Array:
    """Alternate a step of subspace iteration with refilling the flat indices `unknown` in place."""
    for _ in range(steps):
        mean = filled.mean(axis=0)
        centred = filled - mean
        basis = linalg.qr(matmul(centred.T, matmul(centred, basis)), mode="economic")[0]
        fitted = matmul(matmul(centred, basis), basis.T)
        fitted += mean
        guesses = filled.take(unknown)
        filled.put(unknown, guesses + _OVERSHOOT * (fitted.take(unknown) - guesses))
    return basis


def complete(start: Array, missing: Array, rng: np.random.Generator) -> Array:
    """Return `start` with its `missing` entries moved onto the flat of the known ones."""
    known = np.flatnonzero(~missing)
    held_out = rng.choice(known, int(_HELD_OUT * len(known)), replace=False)
    unknown = np.flatnonzero(missing)
    if len(unknown) == 0 or len(held_out) == 0:
        return start
    hidden = np.union1d(unknown, held_out)
    seen = ~missing
    seen.put(held_out, False)
    counts = seen.sum(axis=0)
    means = np.where(counts > 0, (start * seen).sum(axis=0) / counts.clip(1), start.mean(axis=0))
    filled = np.where(seen, start, means.astype(start.dtype))

    def error() -> float:
        return float(np.abs(filled.take(held_out) - start.take(held_out)).mean())

    basis = np.empty((start.shape[1], 0), start.dtype)
    least, best, best_basis, misses = error(), filled.copy(), basis, 0
    for rank in _RANKS:
        if rank >= min(start.shape) or misses > _PATIENCE:
            break
        fresh = rng.standard_normal((len(basis), rank - basis.shape[1]), start.dtype)
        basis = _refit(filled, hidden, np.hstack([basis, fresh]), _STEPS_PER_RANK)
        misses += 1
        if error() < 0.99 * least:
            least, best, best_basis, misses = error(), filled.copy(), basis, 0
    best.put(held_out, start.take(held_out))
    if best_basis.size:
        _refit(best, unknown, best_basis, _FINAL_STEPS)
    return best


def complete_by_cluster(
    start: Array, missing: Array, labels: Array, rng: np.random.Generator
) -> Array:
    """Return `start` with each row's missing entries taken from its own cluster's subspace."""
    filled = start.copy()
    for label in np.unique(labels):
        rows = labels == label
        filled[rows] = complete(start[rows], missing[rows], rng)
    return filled


def complete_from_flats(X: Array, unknown: Array, flats: Sequence[Flat]) -> Array:
    """Return X with each row's `unknown` entries taken from the flat nearest to its known ones."""
    filled, damaged = X.astype(np.float64), np.flatnonzero(unknown.any(axis=1))
    widest = max(1, *(flat.basis.size for flat in flats))
    for rows in np.array_split(damaged, 1 + len(damaged) * widest // _BLOCK_ENTRIES):
        known, least = ~unknown[rows], np.full(len(rows), np.inf)
        for basis, offset, _ in flats:
            centred = (X[rows] - offset) * known
            normal = (basis.T * known[:, None, :]) @ basis + _RIDGE * np.eye(basis.shape[1])
            fitted = np.linalg.solve(normal, (centred @ basis)[..., None])[..., 0] @ basis.T
            errors = (((centred - fitted) * known) ** 2).sum(axis=1)
            better = errors < least
            filled[rows[better]] = np.where(known, X[rows], fitted + offset)[better]
            least = np.minimum(least, errors)
    return filled
