"""Islands: groups of rows that stand apart from all the others, however few they are."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from fastsc._arrays import Array, Rows, to_dense
from fastsc.auto.table import column_units
from fastsc.blocks import matmul, nearest_neighbors, normalize_rows
from fastsc.blocks.neighbors import Metric

MIN_ISLAND = 20
_NEIGHBORS, _LOYALTY = 10, 0.7
_MAX_WIDTH, _SKETCH_WIDTH = 128, 64
# Chance gaps cut up a line, so an island must also lie this share of the data's radius away.
_MIN_DISTANCE = 0.15
_PROBES = 32
# Subspaces stand apart by angle, and blobs by distance.
_METRICS: tuple[Metric, ...] = ("abs_dot", "euclidean")


def without_nan(rows: Rows) -> Rows:
    """Return the rows with zeros for missing entries, which is enough for rough distances."""
    if not np.isnan(rows.sum()):
        return rows
    rows = rows.copy()
    np.nan_to_num(rows.data if sparse.issparse(rows) else rows, copy=False)
    return rows


class Sketch(NamedTuple):
    """Takes rows to few float32 columns of like units, before anything is known of the clusters."""

    units: Array
    centre: Array
    projection: Array | None

    @classmethod
    def fit(cls, rows: Rows, rng: np.random.Generator) -> "Sketch":
        """Choose the sketch on a sample."""
        rows, d = without_nan(rows), rows.shape[1]
        largest = float(abs(rows).max()) or 1.0
        dense = not sparse.issparse(rows)
        units = largest * (column_units(rows / largest) if dense else np.ones(d))
        # Random axes, since principal ones would leave out just what is rare.
        axes = rng.standard_normal((d, _SKETCH_WIDTH), np.float32) if d > _MAX_WIDTH else None
        sketch = cls(units.astype(rows.dtype), np.zeros(1), axes)
        return sketch._replace(centre=sketch._project(rows).mean(axis=0))

    def __call__(self, rows: Rows) -> Iterator[tuple[Array, Metric]]:
        """Yield the rows as directions and as points, each with its metric."""
        points = self._project(without_nan(rows))
        yield from zip((normalize_rows(points), points - self.centre), _METRICS, strict=True)

    def _project(self, rows: Rows) -> Array:
        scaled = (
            rows.multiply(1 / self.units).tocsr() if sparse.issparse(rows) else rows / self.units
        )
        scaled = scaled.astype(np.float32, copy=False)
        return to_dense(scaled) if self.projection is None else matmul(scaled, self.projection)


def distances_to(atoms: Array, rows: Array, metric: Metric, rank: int = 1) -> Array:
    """Return each row's distance to its `rank`-th nearest atom; unit rows may flip their sign."""
    values = nearest_neighbors(atoms, min(rank, len(atoms)), metric=metric, queries=rows).values
    return values[:, -1] if metric == "euclidean" else np.sqrt(abs(2 - 2 * abs(values[:, -1])))


def _close_groups(points: Array, metric: Metric) -> Iterator[Array]:
    """Yield the groups that mutual neighbours join, if their members mostly choose each other.

    Where a small group must look outside for neighbours, those have nearer ones of their own.
    """
    found = nearest_neighbors(points, _NEIGHBORS, metric=metric)
    choices = found.graph(np.ones_like(found.values))
    _, groups = connected_components(choices.multiply(choices.T), directed=False)
    sizes = np.bincount(groups)
    loyal = np.bincount(groups, (groups[found.indices] == groups[:, None]).mean(axis=1))
    sizeable = (sizes >= MIN_ISLAND) & (2 * sizes <= len(points))
    for group in np.flatnonzero(sizeable & (loyal >= _LOYALTY * sizes)):
        yield groups == group


def find_islands(rows: Rows, sketch: Sketch) -> list[Array]:
    """Return the row numbers of each island among distinct rows. None has over half of them."""
    islands, taken = [], np.zeros(rows.shape[0], bool)
    for points, metric in sketch(rows) if len(taken) >= 2 * MIN_ISLAND else ():
        least = _MIN_DISTANCE * np.median(np.linalg.norm(points, axis=1))
        for inside in _close_groups(points, metric):
            (members,) = np.nonzero(inside)
            probes = points[members[:: max(1, len(members) // _PROBES)]]
            if (
                not taken[members].any()
                and np.median(distances_to(points[~inside], probes, metric)) > least
            ):
                islands.append(members)
                taken[members] = True
    return islands
