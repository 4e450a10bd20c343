"""The last stage: a model of each cluster, which places new rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastsc._arrays import Array, Rows
from fastsc.blocks.coders import elastic_net_codes
from fastsc.blocks.neighbors import nearest_neighbors
from fastsc.blocks.products import matmul
from fastsc.pipeline.flats import Flat, fit_flat_robustly, flat_distances
from fastsc.pipeline.workers import side_by_side

# The flats speak for the clusters if they give this share of the fitted rows their own labels.
_AGREEMENT = 0.99
_VOTERS = 5


@dataclass(frozen=True)
class ClusterModel:
    """Each cluster's flat and, where flats do not describe the clusters, the rows themselves.

    A new row goes to the nearest flat. If `rows` are kept they vote instead: weighted by the new
    row's sparse code under a linear model, and as its nearest neighbours under an affine one.
    """

    flats: list[Flat]
    affine: bool
    rows: Rows | None = None
    labels: Array | None = None

    @classmethod
    def fit(cls, rows: Rows, labels: Array, *, affine: bool) -> "ClusterModel":
        """Model the clusters 0, 1, ... of the prepared rows. Rows labelled -1 are left out."""
        if (labels < 0).any():
            rows, labels = rows[labels >= 0], labels[labels >= 0]
        flats = side_by_side(
            lambda cluster: fit_flat_robustly(rows[labels == cluster], affine=affine),
            range(labels.max() + 1),
            "Fitting subspaces",
        )
        if _flats_suffice(flats, rows, labels):
            return cls(flats, affine)
        return cls(flats, affine, rows, labels)

    def predict(self, rows: Rows) -> Array:
        """Return the cluster of each prepared row."""
        if self.rows is None or self.labels is None:
            return flat_distances(rows, self.flats).argmin(axis=1).astype(np.int32)
        if self.affine:
            found = nearest_neighbors(self.rows, min(_VOTERS, len(self.labels)), queries=rows)
            nearness = (found.values[:, :1] + 1e-12) / (found.values + 1e-12)
            weights = found.graph(nearness**2, len(self.labels))
        else:
            weights = abs(elastic_net_codes(self.rows, targets=rows).coefficients)
        members = self.labels[:, None] == np.arange(len(self.flats))
        return matmul(weights, members.astype(weights.dtype)).argmax(axis=1).astype(np.int32)

    def own_distances(self, rows: Rows, labels: Array) -> Array:
        """Return each row's distance to the flat of its cluster; for label -1, to the nearest."""
        distances = np.empty(len(labels), rows.dtype)
        for label in np.unique(labels):
            flats = [self.flats[label]] if label >= 0 else self.flats
            distances[labels == label] = flat_distances(rows[labels == label], flats).min(axis=1)
        return distances


def _flats_suffice(flats: Sequence[Flat], rows: Rows, labels: Array) -> bool:
    if not all(flat.has_gap for flat in flats):
        return False
    return bool(np.mean(flat_distances(rows, flats).argmin(axis=1) == labels) >= _AGREEMENT)
