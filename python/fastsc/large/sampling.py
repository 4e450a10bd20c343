"""Choosing the rows that a large fit learns from, so that small clusters are among them."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastsc._arrays import Array, Rows
from fastsc.blocks import find_copies
from fastsc.blocks.blockwise import draw_rows
from fastsc.large.islands import Sketch, distances_to, find_islands, without_nan
from fastsc.large.sources import Source

Reader = Callable[[Any], Rows]
"""Checks rows as they are stored, and returns them as float rows."""

_SAMPLE_ROWS, _ROWS_PER_CLUSTER = 3000, 50
_POOL_FACTOR = 10
_POOL_ENTRIES = 2**25
_LANDMARKS, _LANDMARK_RANK = 500, 3
_SUSPECTS = 2000  # For each metric.
_ISLAND_ROWS = 100


class Pool(NamedTuple):
    """Distinct rows held in memory, and among them the sample on which the search runs."""

    rows: Rows
    indices: Array
    """Their ascending numbers in the source."""
    sample: Array
    """Positions in `rows`."""


def sample_size(n_clusters: int | None) -> int:
    """Return how many rows the search runs on."""
    return max(_SAMPLE_ROWS, _ROWS_PER_CLUSTER * (n_clusters or 0))


def _remoteness(read: Reader, sketch: Sketch, landmarks: list[Array], stored: Any) -> Array:
    pairs = zip(landmarks, sketch(read(stored)), strict=True)
    return np.column_stack([distances_to(atoms, *view, _LANDMARK_RANK) for atoms, view in pairs])


def _suspects(source: Source, read: Reader, sketch: Sketch, landmarks: Rows) -> Array:
    """Return the rows of the whole source that lie farthest from the landmarks."""
    atoms = [points for points, _ in sketch(landmarks)]
    scores = source.map(partial(_remoteness, read, sketch, atoms), "Looking for small clusters")
    return np.unique([np.argpartition(column, -_SUSPECTS)[-_SUSPECTS:] for column in scores.T])


def _choose_sample(
    usable: Array, islands: list[Array], size: int, rng: np.random.Generator
) -> Array:
    """Return a mask of `size` usable rows, and more of each island that would have too few."""
    chosen = np.zeros(len(usable), bool)
    chosen[rng.permutation(np.flatnonzero(usable))[:size]] = True
    enough = min(_ISLAND_ROWS, size // max(1, len(islands)))
    for island in islands:
        if (lacking := enough - np.count_nonzero(chosen[island])) > 0:
            chosen[rng.permutation(island[~chosen[island]])[:lacking]] = True
    return chosen


def draw_pool(source: Source, read: Reader, size: int, rng: np.random.Generator) -> Pool:
    """Draw random rows, add the islands that they miss, and pick a sample of about `size`."""
    n = source.shape[0]
    landmarks = read(source.take(draw_rows(n, _LANDMARKS, rng)))
    sketch = Sketch.fit(landmarks, rng)
    affordable = _POOL_ENTRIES * _LANDMARKS // max(1, landmarks.size)  # Sparse: stored entries.
    drawn = draw_rows(n, np.clip(affordable, size, _POOL_FACTOR * size), rng)
    indices = (
        drawn if len(drawn) == n else np.union1d(drawn, _suspects(source, read, sketch, landmarks))
    )
    rows = read(source.take(indices))

    originals = find_copies(without_nan(rows))[0]
    (distinct,) = np.nonzero(originals == np.arange(len(indices)))
    regular = np.isin(distinct, originals[np.isin(indices, drawn)])
    if len(distinct) < len(indices):
        rows, indices = rows[distinct], indices[distinct]
    if np.count_nonzero(regular) < size:  # Most rows are repeats, so every other one is needed.
        regular[:] = True
    sample = _choose_sample(regular, find_islands(rows, sketch), size, rng)
    kept = regular | sample
    return Pool(rows if kept.all() else rows[kept], indices[kept], np.flatnonzero(sample[kept]))
