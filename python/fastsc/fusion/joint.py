"""Several views as one table: weighted, with absent rows filled in, side by side."""

from dataclasses import dataclass, replace

import numpy as np

from fastsc._arrays import Array, Rows
from fastsc.blocks.neighbors import nearest_neighbors
from fastsc.blocks.products import matmul
from fastsc.blocks.rows import normalize_rows
from fastsc.fusion.encoding import Encoder
from fastsc.fusion.weights import weigh_views

_PROBE_RANK = 30
_DONORS = 10
_MAX_DONOR_ROWS = 5000


def _spread(values: Array, present: Array, fill: float | Array = 0) -> Array:
    """Return the present rows' values among rows of `fill` for the absent."""
    result = np.full((len(present), values.shape[1]), fill, values.dtype)
    result[present] = values
    return result


@dataclass(frozen=True)
class Donors:
    """Fitted rows that lend their values in a view to rows that lack it."""

    probes: Array
    parts: list[Array]
    present: Array

    def fill(self, probes: Array, parts: list[Array], present: Array) -> None:
        """Give each absent row of each part the mean of the donors nearest in the other views."""
        for part, lent, has, lenders in zip(
            parts, self.parts, present.T, self.present.T, strict=True
        ):
            lacking = ~has & probes.any(axis=1)
            if lacking.any() and lenders.any():
                count = int(np.clip(lenders.sum() // 20, 1, _DONORS))
                donors = self.probes[lenders]
                found = nearest_neighbors(donors, count, metric="dot", queries=probes[lacking])
                shares = found.graph(np.full(found.indices.shape, 1 / count), len(donors))
                part[lacking] = matmul(shares, lent[lenders])


@dataclass(frozen=True)
class Fusion:
    """How the views were joined. New rows are joined in the same way.

    If any view that counts is one of words, each gives its leading `rank` components. Otherwise
    each keeps its columns, for the default's own search to look at.
    """

    widths: list[int]
    encoders: list[Encoder]
    weights: Array
    rank: int = _PROBE_RANK
    donors: Donors | None = None

    @classmethod
    def fit(cls, views: list[Rows], present: Array, max_rank: int, seed: int) -> "Fusion":
        """Learn each view's scale and weight."""
        if len(empty := np.flatnonzero(~present.any(axis=0))):
            raise ValueError(f"Every row of view {empty[0]} is NaN. Leave that view out.")
        rank = max(max_rank, _PROBE_RANK)
        encoders = [
            Encoder.fit(X[has], rank, seed) for X, has in zip(views, present.T, strict=True)
        ]
        fusion = cls([X.shape[1] for X in views], encoders, np.ones(len(views)))
        scores, informative = fusion._scores(views, present, _PROBE_RANK)
        return replace(
            fusion, weights=weigh_views(scores, informative, np.random.default_rng(seed))
        )

    @property
    def has_words(self) -> bool:
        return any(self.encoders[view].words for view in np.flatnonzero(self.weights))

    def join_fitted(self, views: list[Rows], present: Array, rank: int) -> tuple["Fusion", Array]:
        """Return the fusion at this `rank`, with these rows as its donors, and their joint rows."""
        fusion = replace(self, rank=rank)
        probes, parts, informative = fusion._parts(views, present)
        if len(parts) > 1:
            rows = np.random.default_rng(0).permutation(len(probes))[:_MAX_DONOR_ROWS]
            donors = Donors(probes[rows], [part[rows] for part in parts], informative[rows])
            fusion = replace(fusion, donors=donors)
        return fusion, fusion._side_by_side(probes, parts, informative)

    def join(self, views: list[Rows], present: Array) -> Array:
        """Return the joint rows."""
        return self._side_by_side(*self._parts(views, present))

    def _scores(self, views: list[Rows], present: Array, rank: int) -> tuple[list[Array], Array]:
        """Return each view's scores, and which rows say something there: an empty text does not."""
        scores = [
            _spread(encoder.scores(X[has], rank), has)
            for encoder, X, has in zip(self.encoders, views, present.T, strict=True)
        ]
        pairs = zip(self.encoders, scores, strict=True)
        return scores, present & np.transpose([s.any(axis=1) | (not e.words) for e, s in pairs])

    def _parts(self, views: list[Rows], present: Array) -> tuple[Array, list[Array], Array]:
        """For the views that count: rows to compare by cosine, the parts, and where they hold."""
        used = np.flatnonzero(self.weights)
        scores, informative = self._scores(views, present, self.rank)
        roots = np.sqrt(self.weights).astype(np.float32)
        probes = np.hstack([roots[v] * normalize_rows(scores[v]) for v in used])
        if not self.has_words:
            for v in used:
                encoder, has = self.encoders[v], present[:, v]
                scores[v] = _spread(encoder.scale(views[v][has]), has, encoder.mean)
        return probes, [roots[v] * scores[v] for v in used], informative[:, used]

    def _side_by_side(self, probes: Array, parts: list[Array], informative: Array) -> Array:
        if self.donors is not None:
            self.donors.fill(probes, parts, informative)
        return np.hstack(parts)
