"""The choice of a density method's radius, by trials on a sample of the rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from fastsc._arrays import Array
from fastsc._runtime import track

DEFAULT_MIN_SAMPLES = 10
_SAMPLE_ROWS = 2000
_DISTINCT_ROWS_PER_COPY = 20  # With fewer, the repeats are the evidence.
_PROBE_ROWS = 200
_MOST_TRIALS = 40
_LEAST_TRIALS = 5
_LEAST_IMPROVEMENT = 1.01


@dataclass(frozen=True)
class Trials:
    """A sample, `min_samples` within it, and how many rows each of its own stands for."""

    indices: Array
    rows: Array
    min_samples: int
    weight: float

    @classmethod
    def of(cls, X: Array, min_samples: int | None) -> Self:
        """Sample X as thinly as `min_samples` allows; None grows with the rows."""
        n = len(X)
        picked = np.sort(np.unique(X.view(f"V{X[0].nbytes}"), return_index=True)[1])
        if len(picked) ** 2 < _DISTINCT_ROWS_PER_COPY * n:  # Otherwise copies pass for density.
            picked = np.arange(n)
        size = _SAMPLE_ROWS
        if min_samples is not None:
            size = max(size, DEFAULT_MIN_SAMPLES * n // min_samples)
        if size < len(picked):
            picked = np.sort(np.random.default_rng(0).choice(picked, size, replace=False))
        weight = n / len(picked)
        count = DEFAULT_MIN_SAMPLES if min_samples is None else round(min_samples / weight)
        return cls(picked, X[picked], max(1, count), weight)

    def reach(self, n_neighbors: int) -> Array:
        """Return the positive distances from some of the rows to their `n_neighbors`-th."""
        probes = self.rows[:: -(-len(self.rows) // _PROBE_ROWS)]
        rank = min(n_neighbors, len(self.rows) - 1)
        found = np.array([np.partition(cdist([p], self.rows)[0], rank)[rank] for p in probes])
        return found[found > 0] if found.any() else np.array([0.1])


def best_radius(low: float, high: float, step: float, gain: Callable[[float], float]) -> float:
    """Return the radius from `low` to `high` with the most gain. Ties go low."""
    high = max(high, low)
    count = int(np.clip(np.log(high / low) / np.log(step) + 1, _LEAST_TRIALS, _MOST_TRIALS))
    best, most = low, 0.0
    for radius in track(np.geomspace(low, high, count), "choosing eps", count):
        if (nats := gain(radius)) > _LEAST_IMPROVEMENT * most:
            best, most = float(radius), nats
    return best
