"""Flats as Gaussians over a noisy background: the model by which the defaults are chosen."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from fastsc._arrays import Array
from fastsc.projected.flats import group_rows, principal_axes

_VARIANCE_FLOOR = 1e-10  # In scaled units. Without it, an exact flat would have infinite gain.
_LEAST_GAP = 10  # The drop between two variances that makes a cluster flat.
_CLEAR_GAP = 100  # The first such drop wins, or one exact equation would hide several close ones.
_ROWS_PER_COLUMN = 5  # What a full covariance needs.
_SEARCH_PENALTY = 2  # A flat is the best of many tried, so chance gives it more than BIC allows.
_LEAST_NATS_PER_ROW = 0.5  # Less than this only mends the Gaussian shape of another cluster.
_MOST_GROWTH_STEPS = 20
_SETTLED = 0.01  # Growth ends when this share of the rows changes.
_SETTLING_ROUNDS = 2


@dataclass(frozen=True, eq=False)
class Gaussian:
    """A Gaussian with `variances` along the rows of `directions`, and `rest` along all others."""

    size: int
    mean: Array
    directions: Array
    variances: Array
    rest: float
    dimension: int | None
    """Where the variances drop most, or None if the rows are not flat."""

    @classmethod
    def of(cls, rows: Array) -> Self:
        """Fit the rows, and find their dimension."""
        n, d = rows.shape
        mean = rows.mean(axis=0)
        spectrum, directions = principal_axes(rows - mean)
        floored = np.maximum(spectrum, _VARIANCE_FLOOR)
        # A few rows fit some flat by chance, so a dimension needs two rows to vouch for it.
        trusted = floored[: n // 2]
        gaps = np.minimum(trusted[:-1] / trusted[1:], _CLEAR_GAP)
        dimension = int(gaps.argmax()) + 1 if gaps.max(initial=0) >= _LEAST_GAP else None
        r = dimension or (d - 1 if n > _ROWS_PER_COLUMN * d else 0)
        rest = max(spectrum[r:].sum() / (d - r), _VARIANCE_FLOOR)
        return cls(n, mean, directions[:r], floored[:r], rest, dimension)

    def score(self, X: Array) -> Array:
        """Return the log of the density times `size`, less a constant."""
        offsets = X - self.mean
        along = offsets @ self.directions.T
        offsets -= along @ self.directions
        squares = (
            along**2 @ (1 / self.variances) + np.einsum("ij,ij->i", offsets, offsets) / self.rest
        )
        n_rest = X.shape[1] - len(self.variances)
        log_volume = np.log(self.variances).sum() + n_rest * math.log(self.rest)
        return math.log(self.size) - (squares + log_volume) / 2

    def cost(self, n_rows: int) -> float:
        """Return the nats that its parameters cost, as in BIC."""
        r, d = self.directions.shape
        return (r + 1) * (d - r / 2 + 1) * math.log(n_rows) / 2


def _background(X: Array, size: int) -> Array:
    """Return the score of `size` noise rows. The columns of X have mean 0 and variance 1."""
    return math.log(max(size, 1)) - np.einsum("ij,ij->i", X, X) / 2


def assign(X: Array, flats: list[Gaussian], n_noise: int) -> tuple[Array, float]:
    """Return each standardised row's likeliest flat or -1, and the nats that the flats save."""
    labels, best = np.full(len(X), -1, np.int32), _background(X, n_noise)
    for label, flat in enumerate(flats):
        score = flat.score(X)
        labels[score > best] = label
        np.maximum(best, score, out=best)
    saved = (best - _background(X, len(X))).sum()
    return labels, float(saved) - sum(flat.cost(len(X)) for flat in flats)


def _pays(flat: Gaussian, leads: Array, n_rows: int) -> bool:
    """Whether its rows' leads over their next best explanation are worth a cluster."""
    return bool((leads - _LEAST_NATS_PER_ROW).sum() > _SEARCH_PENALTY * flat.cost(n_rows))


def _grow(X: Array, members: Array, best: Array, min_size: int) -> Gaussian | None:
    """Extend a piece over the rows that it explains better than `best`, if that pays."""
    for _ in range(_MOST_GROWTH_STEPS):
        flat = Gaussian.of(X[members])
        lead = flat.score(X) - best
        previous, members = members, np.flatnonzero(lead > 0)
        if len(members) < min_size:
            return None
        if len(np.setxor1d(previous, members, assume_unique=True)) <= _SETTLED * len(members):
            break
    return flat if _pays(flat, lead[members], len(X)) else None


def complete_flats(
    X: Array, labels: Array, min_size: int, max_dimension: int
) -> tuple[list[Gaussian], int]:
    """Grow clusters of standardised rows into whole flats. Also count the rows that are left.

    Where flats cross, no radius both parts them and keeps each in one piece. The pieces of one flat
    have the same equations, so the largest takes in the others.
    """
    flats: list[Gaussian] = []
    # A flat must beat uniform noise too, whose corners a Gaussian background leaves thin.
    uniform = math.log(len(X)) - X.shape[1] * math.log(12 / math.tau) / 2
    best = np.maximum(_background(X, len(X)), uniform)
    scores = [best]
    for piece in sorted(group_rows(labels), key=len, reverse=True):
        flat = _grow(X, piece, best, min_size) if len(piece) >= min_size else None
        if flat and (flat.dimension or X.shape[1]) <= max_dimension:
            flats.append(flat)
            scores.append(flat.score(X))
            best = np.maximum(best, scores[-1])
    for c in reversed(range(len(flats))):  # A piece may have stalled before its whole was found.
        lead = scores[c + 1] - np.max(scores[: c + 1] + scores[c + 2 :], axis=0)
        if not _pays(flats[c], lead[lead > 0], len(X)):
            del flats[c], scores[c + 1]
    n_noise = len(X)
    for _ in range(_SETTLING_ROUNDS):
        groups = group_rows(assign(X, flats, n_noise)[0])
        flats = [Gaussian.of(X[rows]) for rows in groups if len(rows) >= min_size]
        n_noise = len(X) - sum(flat.size for flat in flats)
    return flats, n_noise
