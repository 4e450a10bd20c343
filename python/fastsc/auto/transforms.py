"""Transforms of the values, learned from some rows and applicable to others."""

from collections.abc import Iterator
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


def weigh_by_rarity(X: Rows) -> Roots:
    """Return the roots of sparse rows times the inverse document frequency."""
    rarity = np.log((X.shape[0] + 1) / np.bincount(X.indices, minlength=X.shape[1]).clip(1))
    return Roots(rarity.astype(X.dtype))


def learn_transforms(X: Rows, rng: np.random.Generator) -> Iterator[Transform]:
    """Yield the transforms to try on X."""
    yield Values()
    if sparse.issparse(X):
        yield weigh_by_rarity(X)
        return
    yield Roots()
    means = X.mean(axis=0)
    yield Standardised(means, np.abs(X - means).mean(axis=0).clip(1e-20))
    if X.shape[1] >= MIN_COLUMNS:
        yield learn_contrasts(X, rng)
