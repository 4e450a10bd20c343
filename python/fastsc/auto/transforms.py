"""Transforms of the values, learned from some rows and applicable to others."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from fastsc._arrays import Array, Rows
from fastsc.auto.contrasts import MIN_COLUMNS, Contrasts, learn_contrasts

_CLIP = 3  # In mean absolute deviations: wild entries and heavy tails end here.


class Values(NamedTuple):
    """The values as they are."""

    def __call__(self, X: Rows) -> Rows:
        return X


class Roots(NamedTuple):
    """Signed square roots; of sparse rows, weighted by each column's `rarity`."""

    rarity: Array | None = None

    def __call__(self, X: Rows) -> Rows:
        if self.rarity is None:
            return np.copysign(np.sqrt(np.abs(X)), X)
        roots = X.copy()
        roots.data = Roots()(X.data) * self.rarity[X.indices]
        return roots


class Standardised(NamedTuple):
    """Columns of equal spread, with their tails clipped."""

    means: Array
    spreads: Array

    def __call__(self, X: Array) -> Array:
        X = X - self.means
        X /= self.spreads
        return np.clip(X, -_CLIP, _CLIP, out=X)


Transform: TypeAlias = Values | Roots | Standardised | Contrasts
Learner: TypeAlias = Callable[[Rows], Transform]


def weigh_by_rarity(X: Rows) -> Roots:
    """Return the roots of sparse rows times the inverse document frequency."""
    rarity = np.log((X.shape[0] + 1) / np.bincount(X.indices, minlength=X.shape[1]).clip(1))
    return Roots(rarity.astype(X.dtype))


def _standardise(X: Array) -> Standardised:
    means = X.mean(axis=0)
    return Standardised(means, np.abs(X - means).mean(axis=0).clip(1e-20))


def learners(X: Rows, holds_counts: bool, rng: np.random.Generator) -> list[Learner]:
    """Return a function that learns each of the transforms to try on X."""
    if sparse.issparse(X):
        return [weigh_by_rarity] if holds_counts else [lambda _: Values(), weigh_by_rarity]
    plain: list[Learner] = [lambda _: Values(), lambda _: Roots(), _standardise]
    if X.shape[1] < MIN_COLUMNS:
        return plain
    # Second, so that the dearest does not start last.
    return [plain[0], lambda rows: learn_contrasts(rows, rng), *plain[1:]]
