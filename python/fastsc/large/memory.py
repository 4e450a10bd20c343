"""The bounded set of recent rows from which a stream's model is kept up to date."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fastsc._arrays import Array, Rows, stack_rows

STRAY = -1
# Rows kept where flats describe the clusters, and where neighbours must; fewer of very long rows.
FEW_ROWS, MANY_ROWS = 3000, 10_000
_MAX_ENTRIES = 2**23
_LEAST_QUOTA, _MAX_STRAYS = 50, 500
# A plain fit keeps only enough rows to carry on from.
_ROWS_AFTER_FIT = 100
_FIRST_PATIENCE = 60


@dataclass(frozen=True)
class Memory:
    """The latest rows of each cluster, oldest first, and the strays that fit none."""

    rows: Rows
    ids: Array
    """Each row's cluster id, or `STRAY`."""
    times: Array
    """How many rows came before each."""
    seen: int
    next_id: int
    seed: int
    searched_at: int
    """`seen` at the last search."""
    strays_seen: int = 0
    """Since the last search."""
    patience: int = _FIRST_PATIENCE
    """How many strays call for a search. It doubles while they turn out to be mere outliers."""
    usual: dict[int, float] | None = None
    """For each id, the mean distance from its flat beyond which its rows have moved."""

    @staticmethod
    def rows_to_keep(labels: Array) -> Array:
        """Return the row numbers of a fit that its memory starts with, spread over each cluster."""
        members = (np.flatnonzero(labels == label) for label in range(labels.max() + 1))
        kept = [rows[:: 1 + len(rows) // (_ROWS_AFTER_FIT + 1)] for rows in members]
        return np.sort(np.concatenate(kept))

    def quota(self, capacity: int) -> int:
        """Return how many rows are kept of each cluster, if about `capacity` are in all."""
        capacity = min(
            capacity, max(FEW_ROWS, _MAX_ENTRIES * len(self.ids) // (self.rows.size + 1))
        )
        return max(_LEAST_QUOTA, capacity // len(np.unique(self.ids[self.ids != STRAY])))

    def add(self, rows: Rows, ids: Array) -> Self:
        """Return the memory with further rows."""
        return replace(
            self,
            rows=stack_rows([self.rows, rows]),
            ids=np.r_[self.ids, ids],
            times=np.r_[self.times, self.seen + np.arange(len(ids))],
            seen=self.seen + len(ids),
            strays_seen=self.strays_seen + int(np.count_nonzero(ids == STRAY)),
        )

    def trimmed(self, capacity: int) -> Self:
        """Return the memory with no more than its quota of each cluster's latest rows."""
        present = np.unique(self.ids[self.ids != STRAY])
        quota = self.quota(capacity)
        kept = [self.latest(STRAY, _MAX_STRAYS), *(self.latest(each, quota) for each in present)]
        return self.only(np.sort(np.concatenate(kept)))

    def without_old(self, ids: list[int], count: int) -> Self:
        """Return the memory with only the last `count` rows of these clusters."""
        others = np.flatnonzero(~np.isin(self.ids, ids))
        return self.only(np.sort(np.concatenate([others, *(self.latest(i, count) for i in ids)])))

    def only(self, positions: Array) -> Self:
        """Return the memory with these of its rows."""
        ids, times = self.ids[positions], self.times[positions]
        return replace(self, rows=self.rows[positions], ids=ids, times=times)

    def latest(self, cluster_id: int, count: int) -> Array:
        """Return the positions of a cluster's last `count` rows."""
        return np.flatnonzero(self.ids == cluster_id)[-count:]

    def after_search(self, ids: Array, fruitful: bool) -> Self:
        """Return the memory with the ids that a search gave its rows."""
        return replace(
            self,
            ids=ids,
            next_id=max(self.next_id, int(ids.max()) + 1),
            searched_at=self.seen,
            strays_seen=0,
            patience=_FIRST_PATIENCE if fruitful else max(self.patience, 2 * self.strays_seen),
            usual=None,
        )
