"""Keeping a fitted model up to date as rows arrive.

Clusters that are flats follow their latest rows, batch by batch. Others keep their model until
their rows have moved. The full search runs again only then, while the first rows are coming in, and
when rows that fit no cluster pile up.
"""

import warnings
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.optimize import linear_sum_assignment

from fastsc._arrays import Array, Rows
from fastsc.auto.table import FEW_DIMENSIONS
from fastsc.blocks import nearest_neighbors
from fastsc.large.islands import MIN_ISLAND, Sketch, find_islands
from fastsc.large.memory import FEW_ROWS, MANY_ROWS, STRAY, Memory
from fastsc.large.placing import Selection, assess, is_flats_alone
from fastsc.large.sources import LocalSource
from fastsc.pipeline.cluster_model import ClusterModel
from fastsc.pipeline.flats import Flat, fit_flat, flat_distances
from fastsc.pipeline.prepare import squared_lengths

if TYPE_CHECKING:
    from fastsc.large.estimator import AnySize

# A flat is fitted to this many of its latest rows for each dimension, and at least the second.
_ROWS_PER_DIMENSION, _LEAST_WINDOW = 25, 200
_FLATS_AGREEMENT = 0.95
# A stray lies beyond both this multiple of the usual distance, and this many upper half-spreads.
_STRAY_RATIO, _STRAY_SPREADS = 1.5, 6
_EXACT_SLACK = 0.2  # Of its radius: how far a flat without noise may turn between two batches.
_PROBES, _PROBE_RANK = 200, 3
_MOSTLY = 0.7
_MOST_OUTLIERS = 0.4  # A larger share of strays means that the clusters have changed.
# A cluster has moved if the mean of this many rows shifts by this share of their spread, or
# their distance to its flat grows by this factor, beyond what chance explains.
_WITNESSES, _SHIFT, _GROWTH = 100, 0.5, 1.1
_SIGMAS, _ROUNDING = 4, 1e-3


def _stray_limit(distances: Array) -> float:
    median, quartile = np.quantile(distances, [0.5, 0.75])
    return float(max(_STRAY_RATIO * median, median + _STRAY_SPREADS * (quartile - median)))


def _centre_and_radius(rows: Rows) -> tuple[Array, float]:
    centre = rows.mean(axis=0, dtype=np.float64)
    return centre, float(np.sqrt(max(0, squared_lengths(rows).mean() - centre @ centre)))


def _flat_limit(flat: Flat, rows: Rows) -> float:
    """Return the distance from the flat of these rows beyond which a row is a stray."""
    usual = _stray_limit(flat_distances(rows, [flat])[:, 0])
    return max(usual, _EXACT_SLACK * _centre_and_radius(rows)[1])


def _are_flat(model: ClusterModel) -> bool:
    """Whether each cluster lies close to a flat, in more dimensions than a picture has."""
    return len(model.flats[0].offset) > FEW_DIMENSIONS and all(f.has_gap for f in model.flats)


def _chance(rows: Rows) -> float:
    """Return the standard error between two means of this many rows, as a share of their spread."""
    return float(np.sqrt(2 / rows.shape[0]))


def _has_left(rows: Rows, flat: Flat) -> bool:
    """Whether the rows' mean has shifted from that of the rows that the flat was fitted to."""
    centre, radius = _centre_and_radius(rows)
    shift = float(np.linalg.norm(centre - flat.offset))
    if shift <= _chance(rows) * radius + _ROUNDING:
        return False
    spread = np.std(rows @ (centre - flat.offset)) / shift
    return bool(shift > _SHIFT * spread + _chance(rows) * (radius + _SIGMAS * spread))


def match_ids(old: Array, labels: Array, next_id: int) -> Array:
    """Give each new cluster the old id that it most continues, and fresh ids to any left over."""
    known = old != STRAY
    present, columns = np.unique(old[known], return_inverse=True)
    shared = np.zeros((labels.max() + 1, len(present)))
    np.add.at(shared, (labels[known], columns), 1)
    clusters, columns = linear_sum_assignment(-shared)
    ids = np.full(len(shared), STRAY)
    ids[clusters] = present[columns]
    ids[ids == STRAY] = next_id + np.arange(len(ids) - len(clusters))
    return ids


class Stream:
    """Updates one fitted estimator. It replaces attributes, and never writes into them."""

    def __init__(self, estimator: "AnySize") -> None:
        self._owner = estimator
        self._memory: Memory = estimator.memory_

    def absorb(self, rows: Rows) -> Array:
        """Learn from checked rows, and return `assess`'s columns, with ids and in X's units."""
        owner = self._owner
        self._prefer_flats()
        scaled = owner._scale(rows)
        labels = owner.cluster_model_.predict(scaled)
        strays = self._are_strays(scaled, labels)
        capacity = FEW_ROWS if is_flats_alone(owner.cluster_model_) else MANY_ROWS
        ids = np.where(strays, STRAY, owner.cluster_ids_[labels])
        self._memory = self._memory.add(rows, ids).trimmed(capacity)
        active = owner.cluster_ids_[np.unique(labels[~strays])]
        self._fade()
        moved = [] if is_flats_alone(owner.cluster_model_) else self._moved_clusters()
        self._memory = self._memory.without_old(moved, _LEAST_WINDOW)
        if strays.any() and (islands := self._new_islands()):
            self._admit_islands(islands)
        elif self._memory.strays_seen >= self._memory.patience:
            self._explain_strays()
        elif (
            self._memory.seen >= 2 * self._memory.searched_at
            and self._memory.searched_at <= capacity
        ):
            self._adopt(self._search(self._early_count()))
        elif is_flats_alone(owner.cluster_model_):
            self._follow(np.flatnonzero(np.isin(owner.cluster_ids_, active)))
        elif moved:
            self._adopt(self._search(owner.n_clusters_))
        owner.memory_ = self._memory
        result = assess(owner.cluster_model_, owner._scale(rows)).astype(np.float64)
        result[:, 0] = owner.cluster_ids_[result[:, 0].astype(int)]
        result[:, 1] *= owner.unit_
        return result

    def _recent(self, label: int, count: int | None = None) -> Rows:
        """Return a cluster's latest scaled rows: by default, enough to fit its flat."""
        owner = self._owner
        count = count or max(_LEAST_WINDOW, _ROWS_PER_DIMENSION * owner.subspaces_[label].shape[1])
        return owner._scale(
            self._memory.rows[self._memory.latest(owner.cluster_ids_[label], count)]
        )

    def _prefer_flats(self) -> None:
        """After a search, let flats alone decide if they nearly can: they follow drift."""
        owner, memory = self._owner, self._memory
        flats = owner.cluster_model_.flats
        if memory.seen > memory.searched_at or is_flats_alone(owner.cluster_model_):
            return
        if not _are_flat(owner.cluster_model_):
            return
        agreeing = []
        for label, flat in enumerate(flats):
            rows = self._recent(label)
            distances = flat_distances(rows, flats)
            usual = distances[:, label] <= _flat_limit(flat, rows)
            agreeing.append(np.mean(distances[usual].argmin(axis=1) == label))
        if np.mean(agreeing) >= _FLATS_AGREEMENT:
            owner._use_model(ClusterModel(flats, True), owner.cluster_ids_)

    def _are_strays(self, rows: Rows, labels: Array) -> Array:
        model = self._owner.cluster_model_
        if _are_flat(model):
            limits = [_flat_limit(flat, self._recent(c)) for c, flat in enumerate(model.flats)]
            return model.own_distances(rows, labels) > np.array(limits)[labels]
        memory = self._memory.trimmed(FEW_ROWS)
        known = self._owner._scale(memory.rows[memory.ids != STRAY])
        rank = min(_PROBE_RANK, known.shape[0] - 1)
        if rank == 0:
            return np.zeros(len(labels), bool)
        probes = known[:: 1 + known.shape[0] // _PROBES]  # Each finds itself first.
        usual = nearest_neighbors(known, rank + 1, queries=probes).values[:, -1]
        return nearest_neighbors(known, rank, queries=rows).values[:, -1] > _stray_limit(usual)

    def _fade(self) -> None:
        owner, memory = self._owner, self._memory
        if owner.forget_after is None:
            return
        recent = memory.times >= memory.seen - owner.forget_after
        alive = np.isin(owner.cluster_ids_, memory.ids[recent])
        if alive.any() and not alive.all():
            (order,) = np.nonzero(alive)
            owner._use_model(self._select(owner.cluster_model_, order), owner.cluster_ids_[order])
        self._memory = memory.only(np.flatnonzero(recent | np.isin(memory.ids, owner.cluster_ids_)))

    def _follow(self, labels: Array) -> None:
        flats = list(self._owner.cluster_model_.flats)
        for label in labels:
            rows, flat = self._recent(label), flats[label]
            rows = rows[flat_distances(rows, [flat])[:, 0] <= _flat_limit(flat, rows)]
            if rows.shape[0] > 2 * flat.basis.shape[1]:
                flats[label] = fit_flat(rows, affine=True, dimension=flat.basis.shape[1])
        self._owner._use_model(ClusterModel(flats, True), self._owner.cluster_ids_)

    def _moved_clusters(self) -> list[int]:
        """Compare each cluster's latest rows with the first that came after the last search.

        Rows that the model was fitted to would not do as the standard: they lie too close to it.
        """
        owner, memory = self._owner, self._memory
        usual, moved = dict(memory.usual or {}), []
        fresh = memory.ids[memory.times >= memory.searched_at]
        for label, cluster_id in enumerate(owner.cluster_ids_.tolist()):
            if np.count_nonzero(fresh == cluster_id) < min(_WITNESSES, memory.quota(FEW_ROWS)):
                continue
            rows = self._recent(label, _WITNESSES)
            flat = owner.cluster_model_.flats[label]
            distances = flat_distances(rows, [flat])
            limit = _GROWTH * distances.mean() + _SIGMAS * _chance(rows) * distances.std()
            limit += _ROUNDING * _centre_and_radius(rows)[1]
            if distances.mean() > usual.setdefault(cluster_id, float(limit)) or _has_left(
                rows, flat
            ):
                moved.append(cluster_id)
        self._memory = replace(memory, usual=usual)
        return moved

    def _new_islands(self) -> int:
        if np.count_nonzero(self._memory.ids == STRAY) < MIN_ISLAND:
            return 0
        memory = self._memory.trimmed(FEW_ROWS)
        rows, strays = memory.rows, memory.ids == STRAY
        islands = find_islands(rows, Sketch.fit(rows, np.random.default_rng(self._memory.seed)))
        return sum(strays[island].mean() > _MOSTLY for island in islands)

    def _early_count(self) -> int | None:
        return self._owner.n_clusters and self._owner.n_clusters_

    def _admit_islands(self, islands: int) -> None:
        owner = self._owner
        count, found = owner.n_clusters_ + islands, self._propose()
        if not (found.decisive_ and found.n_clusters_ >= count):
            count = count if owner.n_clusters is None else owner.n_clusters_
            found = found if found.n_clusters_ == count else self._search(count)
        self._adopt(found, settle_strays=True)

    def _explain_strays(self) -> None:
        """Deal with strays that form no island: a crossing flat, a change, or outliers."""
        owner, memory = self._owner, self._memory
        if _are_flat(owner.cluster_model_):
            found = self._propose()
            grown = found.decisive_ and found.n_clusters_ > owner.n_clusters_
            if grown and _are_flat(found.cluster_model_):
                return self._adopt(found)
        if np.mean(memory.ids[-_LEAST_WINDOW:] == STRAY) > _MOST_OUTLIERS:
            return self._adopt(self._search(owner.n_clusters_), settle_strays=True)
        self._memory = replace(memory, patience=2 * memory.strays_seen)
        return None

    def _propose(self) -> "AnySize":
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The rows show no clusters")  # It is only a proposal.
            return self._search(None)

    def _search(self, n_clusters: int | None) -> "AnySize":
        return self._owner._fit_copy(LocalSource(self._memory.rows), n_clusters, self._memory.seed)

    def _adopt(self, found: "AnySize", settle_strays: bool = False) -> None:
        """Go on with a search's model. Strays that it gave to old clusters wait, unless settled.

        They may be the first rows of a cluster that is still too small to be found.
        """
        memory = self._memory
        ids = match_ids(memory.ids, found.labels_, memory.next_id)
        order = np.argsort(ids)
        self._owner._take_findings(found)
        self._owner._use_model(self._select(found.cluster_model_, order), ids[order])
        row_ids = ids[found.labels_]
        if not settle_strays:
            strays = memory.ids == STRAY
            theirs = np.bincount(found.labels_, strays) > _MOSTLY * np.bincount(found.labels_)
            row_ids[strays & ~theirs[found.labels_]] = STRAY
        self._memory = memory.after_search(row_ids, ids.max() >= memory.next_id)

    @staticmethod
    def _select(model: ClusterModel, order: Array) -> ClusterModel:
        if is_flats_alone(model):
            return ClusterModel([model.flats[label] for label in order], True)
        return Selection.of(model, order)
