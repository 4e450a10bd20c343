"""The rows as the search sees them: in like units, and with their shape measured once."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fastsc._arrays import Array, Rows, as_rows, to_dense
from fastsc.auto.components import Components, components
from fastsc.auto.transforms import Learner, Transform, learners
from fastsc.auto.views import View, direction_views, point_view
from fastsc.blocks import normalize_rows
from fastsc.pipeline.workers import side_by_side

_MOSTLY_ZERO = 0.1  # Below this share of non-zeros, the rows are stored sparse.
_UNLIKE_UNITS = 20  # The ratio of column spreads beyond which small columns would go unheard.
_PLAIN_RANK = 64
_VIEW_RANK = 200
_MAX_SIGNAL = 20
FEW_DIMENSIONS = 3  # In so few, angles alone lose too much of the picture.


def column_units(X: Array) -> Array:
    """Return what to divide the columns by: their spreads if these differ widely, else ones."""
    spreads = X.std(axis=0, dtype=np.float64)
    if not spreads.any():
        return np.ones_like(spreads)
    # Columns that are seldom non-zero have a small spread, but not small units.
    typical = spreads[spreads > 0] / np.sqrt((X != 0).mean(axis=0)[spreads > 0])
    if typical.max() < _UNLIKE_UNITS * np.quantile(typical, 0.25, method="lower"):
        return np.ones_like(spreads)
    return np.where(spreads > 0, spreads, 1)


class Frame(NamedTuple):
    """Takes rows into a table: its columns, in its units and its storage."""

    columns: Array
    units: Array
    is_sparse: bool

    def __call__(self, X: Rows) -> Rows:
        X = X if len(self.columns) == X.shape[1] else X[:, self.columns]
        if self.is_sparse:
            return as_rows(sparse.csr_array(X))
        return as_rows(to_dense(X) / self.units.astype(X.dtype) if self.rescales else to_dense(X))

    @property
    def rescales(self) -> bool:
        """Whether the columns had unlike units, and are divided by their spreads."""
        return bool((self.units != 1).any())


class Table:
    """Distinct rows and their views. The storage follows the values, not the input.

    Attributes
    ----------
    rows : array or CSR array
        Without constant columns, and sparse exactly if `mostly_zero`.
    plain : Components
        Leading components of the centred rows; absent if `mostly_zero`.
    holds_counts : bool
        Whether the rows are mostly zero and never negative, as counts of words or genes are.
    few_dimensions : bool
        Whether the rows fill at most three dimensions, faint noise aside.
    """

    def __init__(self, X: Rows, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        varying = np.flatnonzero(to_dense(X.max(axis=0)) > to_dense(X.min(axis=0)))
        filled = X.count_nonzero() if sparse.issparse(X) else np.count_nonzero(X)
        self.mostly_zero = bool(filled < _MOSTLY_ZERO * X.shape[0] * len(varying))
        self.frame = Frame(varying, np.ones(len(varying)), self.mostly_zero)
        self.rows: Rows = self.frame(X)
        self.holds_counts = self.mostly_zero and bool(self.rows.min() >= 0)
        self.few_dimensions, self._signal_rank = False, 0
        if self.mostly_zero:
            return
        self._decompose()
        # Columns of faint noise beside a low-dimensional picture are not a matter of units.
        if not self.few_dimensions or len(varying) <= 2 * FEW_DIMENSIONS:
            self.frame = self.frame._replace(units=column_units(self.rows))
            if self.frame.rescales:
                self.rows = self.frame(X)
                self._decompose()

    def __len__(self) -> int:
        return self.rows.shape[0]

    def energy_beyond(self, rank: int) -> float:
        """Return the share of the variance outside the leading `rank` components."""
        return 1.0 if self.mostly_zero else 1 - self.plain.energies[:rank].sum() / self._energy

    @cached_property
    def distances(self) -> View:
        """The view of plain distances."""
        return self._leading("distances", len(self.plain.energies))

    @cached_property
    def signal(self) -> View | None:
        """Distances in the leading components, if they stand out of white noise."""
        rank = self._signal_rank
        return self._leading(f"distances in {rank} components", rank) if rank else None

    @property
    def points(self) -> View:
        """The view in which to model the rows' density."""
        return self.signal if self.few_dimensions and self.signal else self.distances

    def _leading(self, name: str, rank: int) -> View:
        """Return leading components, scaled alike to a mean square of 1."""
        weights = np.full(rank, np.sqrt(len(self) / self.plain.energies[:rank].mean()))
        return point_view(name, self.plain, weights, self._centre)

    def views(self, k: int) -> Iterator[View]:
        """Yield the views in which to look for about `k` clusters."""
        if self.few_dimensions:
            yield self.points
            if 1 < self.rows.shape[1] <= FEW_DIMENSIONS and not self.frame.rescales:
                spreads, axes = self.rows.std(axis=0), np.eye(self.rows.shape[1])
                basis = Components(self.rows - self._centre, len(self) * spreads**2, axes)
                yield point_view("standardised distances", basis, 1 / spreads, self._centre)
            return
        for transform, basis in self._bases:
            yield from direction_views(transform, basis, k, self.holds_counts)
        if not self.mostly_zero:
            yield self.distances
        if self.signal:
            yield self.signal

    @cached_property
    def _bases(self) -> list[tuple[Transform, Components]]:
        X = self.rows.astype(np.float32, copy=False)

        def decompose(learn: Learner) -> tuple[Transform, Components]:
            transform = learn(X)
            return transform, components(normalize_rows(transform(X)), _VIEW_RANK)

        jobs = learners(X, self.holds_counts, self._rng)
        return side_by_side(decompose, jobs, "Finding components")

    def _decompose(self) -> None:
        self._centre = self.rows.mean(axis=0, dtype=np.float64)
        centred = self.rows - self._centre
        self._energy = float(np.vdot(centred, centred))
        self.plain = components(centred, _PLAIN_RANK)
        energies = self.plain.energies
        # The largest energy that white noise would show beyond each rank: Marchenko and Pastur's.
        ranks = np.arange(min(_MAX_SIGNAL, len(energies) - 3) + 1)
        n_rows, n_columns = len(self) - ranks, centred.shape[1] - ranks
        beyond = self._energy - np.r_[0, np.cumsum(energies)][ranks]
        edges = beyond * (n_rows**-0.5 + n_columns**-0.5) ** 2
        rank = self._signal_rank = next(iter(ranks[energies[ranks] <= 1.05 * edges]), 0)
        self.few_dimensions = len(energies) <= FEW_DIMENSIONS or bool(
            0 < rank <= FEW_DIMENSIONS
            and energies[rank - 1] > 1.5 * edges[rank]
            and self.energy_beyond(rank) < 0.5
        )
