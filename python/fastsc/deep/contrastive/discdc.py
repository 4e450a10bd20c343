"""DiscDC: contrastive codes, sharpened along the directions that tell the clusters apart."""

from dataclasses import field

import numpy as np
import torch
from scipy import linalg
from torch import Tensor

from fastsc._arrays import Array
from fastsc.auto.partitions import indicators
from fastsc.blocks.centers import kmeans, nearest_centers
from fastsc.deep import losses
from fastsc.deep.centers import CenterClustering, kmeans_centers, nearest_share, set_code_scale
from fastsc.deep.hardware import to_numpy
from fastsc.deep.loop import Run, Terms
from fastsc.deep.pretrained import finite_codes
from fastsc.pipeline.parameters import Count, NonNegative, Positive

_RIDGE = 1e-3


class DiscDC(CenterClustering):
    """Discriminative deep clustering: shrink each cluster's surer half, in Fisher's directions.

    The autoencoder is pretrained to rebuild the rows and to match two augmentations of each. After
    each epoch, k-means and linear discriminant analysis are fitted again, and the loss gains the
    ratio of scatter within to scatter between. Rebuilt from a description of Cai et al. (2026), so
    the details are fastsc's. The other parameters are those of `Pretrained`.

    Parameters
    ----------
    n_clusters : int, default=8
    temperature : float, default=0.5
    contrast_weight, clustering_weight : float, default=0.2, 1.0

    Attributes
    ----------
    projection_ : array of shape (code_size, n_clusters - 1)
    """

    n_clusters: Count = field(default=8, kw_only=False)
    temperature: Positive = 0.5
    contrast_weight: NonNegative = 0.2
    clustering_weight: NonNegative = 1.0

    def _twin_terms(self, run: Run, rows: Tensor) -> tuple[Tensor, Terms]:
        first, second = self._twins(run, rows).chunk(2)
        return first, {
            "reconstruction": losses.reconstruction(run.network.decode(first), run.X[rows]),
            "contrast": self.contrast_weight * losses.contrast(first, second, self.temperature),
        }

    def _pretraining_loss(self, run: Run, rows: Tensor) -> Terms:
        return self._twin_terms(run, rows)[1]

    def _start(self, run: Run) -> None:
        run.state["centers"] = kmeans_centers(run, set_code_scale(run, 1.0), self.n_clusters)
        self._end_epoch(run)

    def _end_epoch(self, run: Run) -> None:
        codes, k = finite_codes(run), self.n_clusters
        centers = kmeans(codes, k, init=to_numpy(run.state["centers"])).centers
        labels = nearest_centers(codes, centers)
        gaps = (codes - centers[labels]).astype(float)
        sure = nearest_share(np.linalg.norm(gaps, axis=1), labels, 0.5)
        offsets = centers[labels[sure]] - codes[sure].mean(axis=0, dtype=float)
        within, between = gaps[sure].T @ gaps[sure], offsets.T @ offsets
        ridge = (_RIDGE * np.trace(within + between) / len(within) or 1) * np.eye(len(within))
        directions = linalg.eigh(between, within + ridge)[1][:, ::-1][:, : max(1, k - 1)]
        run.state.update(
            centers=run.tensor(centers),
            projection=run.tensor(directions / np.linalg.norm(directions, axis=0)),
            members=run.tensor(indicators(labels, k) * sure[:, None]),
        )

    def _loss(self, run: Run, rows: Tensor) -> Terms:
        codes, terms = self._twin_terms(run, rows)
        ratio = scatter_ratio(codes @ run.state["projection"], run.state["members"][rows])
        return terms | {"scatter": self.clustering_weight * ratio}

    def _describe(self, run: Run, codes: Array) -> Array:
        self.projection_ = to_numpy(run.state["projection"])
        return super()._describe(run, codes)


def scatter_ratio(points: Tensor, members: Tensor) -> Tensor:
    """Return the scatter within over that between; 0 if `members` marks under two clusters."""
    sizes, counted = members.sum(dim=0), members.sum(dim=1)
    means = members.T @ points / sizes.clamp(min=1)[:, None]
    within = (points - members @ means).square().sum(dim=1) @ counted
    between = (means - sizes @ means / sizes.sum().clamp(min=1)).square().sum(dim=1) @ sizes
    return within / between.clamp(min=1e-6) * (torch.count_nonzero(sizes) > 1)
