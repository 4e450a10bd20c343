"""SHADE: codes that keep which rows are connected by density."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from fastsc._arrays import Array
from fastsc.blocks.neighbors import nearest_neighbors
from fastsc.deep import losses
from fastsc.deep.autoencoder import AutoencoderClustering
from fastsc.deep.hardware import to_numpy
from fastsc.deep.loop import Run, Stage, Terms
from fastsc.deep.pretrained import Epochs
from fastsc.deep.reachability import Connectivity, reachability_linkage, stable_clusters
from fastsc.deep.tree import Hierarchical
from fastsc.pipeline.parameters import Count, NonNegative


class SHADE(Hierarchical, AutoencoderClustering):
    """Find clusters of any shape, their number, and the noise between them.

    Two rows' density-connected distance is the longest step on the easiest path between them. The
    loss is the reconstruction error plus the squared difference between that distance and the
    codes'. The clusters are the most stable nodes of the codes' own density tree; other rows get
    the label -1. `predict` takes that of the nearest clustered row. Time is quadratic in the rows,
    and memory linear. The other parameters are those of `Pretrained`.

    Parameters
    ----------
    min_samples : int, default=5
        The rows that make a place dense, and the smallest cluster. Raise it for fewer clusters.
    squared : bool, default=True
        Whether the codes' squared distance is matched, or the plain one.
    clustering_weight : float, default=1.0

    Attributes
    ----------
    tree_ : ClusterTree
        Its leaves are the clusters.

    References
    ----------
    Beer, Weber, Miklautz, Leiber, Durani, Böhm and Plant, "SHADE: deep density-based clustering",
    ICDM 2024.
    """

    min_samples: Count = 5
    squared: bool = True
    clustering_weight: NonNegative = 1.0
    augmentation: Literal["auto"] | Callable[[Tensor, torch.Generator], Tensor] | None = None
    pretrain_epochs: Epochs = 0
    epochs: Epochs = 100

    def _stages(self, run: Run) -> Sequence[Stage]:
        linkage = reachability_linkage(to_numpy(run.X), self.min_samples)
        run.fixed["connectivity"] = Connectivity.of(linkage)
        return super()._stages(run)

    def _loss(self, run: Run, rows: Tensor) -> Terms:
        codes, error = self._autoencode(run, rows)
        wanted = torch.from_numpy(run.fixed["connectivity"].among(to_numpy(rows))).to(codes)
        distances = losses.pairwise_squared_distances(codes)
        if not self.squared:
            distances = distances.clamp(min=1e-12).sqrt()
        misfit = (distances - wanted).square().mean()
        return {"reconstruction": error, "connectivity": self.clustering_weight * misfit}

    def _describe(self, run: Run, codes: Array) -> Array:
        linkage = reachability_linkage(codes, self.min_samples)
        self.tree_, self.leaf_labels_ = stable_clusters(linkage, self.min_samples)
        return self.leaf_labels_

    def _assign(self, codes: Array) -> Array:
        clustered = np.flatnonzero(self.labels_ >= 0)
        nearest = nearest_neighbors(self.embedding_[clustered], 1, queries=codes).indices[:, 0]
        return self.labels_[clustered[nearest]]
