"""Models whose clusters are centres among the codes, and the simplest of them."""

import warnings
from collections.abc import Sequence
from dataclasses import field

import numpy as np
import torch
from torch import Tensor

from fastsc import SubspaceClustering
from fastsc._arrays import Array
from fastsc.auto.partitions import indicators
from fastsc.blocks.centers import kmeans, nearest_centers
from fastsc.deep.autoencoder import AutoencoderClustering
from fastsc.deep.hardware import to_numpy
from fastsc.deep.loop import Run, Stage
from fastsc.deep.pretrained import Epochs, finite_codes
from fastsc.pipeline.parameters import Count, Positive

N_STARTS = 20


def kmeans_centers(run: Run, codes: Array, n_clusters: int) -> Tensor:
    """Return the codes' k-means centres, on the run's device."""
    centers = kmeans(codes, n_clusters, n_init=N_STARTS, random_state=run.draw_seed()).centers
    return torch.tensor(centers, device=run.X.device)


def nearest_share(distances: Array, labels: Array, share: float) -> Array:
    """Mark that share of each cluster's rows which have the least distances."""
    near = np.zeros(len(labels), bool)
    for label in np.unique(labels):
        own = labels == label
        near[own] = distances[own] <= np.quantile(distances[own], share)
    return near


def first_clusters(run: Run, codes: Array, n_clusters: int) -> tuple[Array, Array]:
    """Return the labels that `SubspaceClustering` gives the codes, and each cluster's mean.

    Pretrained classes are seldom round, so this is a far better start than k-means.
    """
    model = SubspaceClustering(n_clusters, random_state=run.draw_seed(), verbose=False)
    with warnings.catch_warnings(action="ignore"):  # The end of training is judged, not its start.
        labels = (
            model.fit_predict(codes) if np.ptp(codes, axis=0).any() else np.zeros(len(codes), int)
        )
    members = indicators(labels, n_clusters)
    return labels, members.T @ codes / members.sum(axis=0).clip(min=1)[:, None]


def set_code_scale(run: Run, spread: float) -> Array:
    """Scale the codes to the root mean square distance `spread` from their mean, and return them.

    Reconstruction leaves their scale to chance, and clustering losses depend on it.
    """
    codes = finite_codes(run)
    gain = spread / (float(np.sqrt(codes.var(axis=0).sum())) or spread)
    run.network.code_gain *= gain
    return codes * gain


class CenterClustering(AutoencoderClustering):
    """Labels a code by the nearest of ``run.state["centers"]``.

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters_, code_size)
    """

    def _describe(self, run: Run, codes: Array) -> Array:
        centers = to_numpy(run.state["centers"])
        self.cluster_centers_ = centers[np.unique(nearest_centers(codes, centers))]
        return self._assign(codes)

    def _assign(self, codes: Array) -> Array:
        return nearest_centers(codes, self.cluster_centers_)


class AEKMeans(CenterClustering):
    """Train an autoencoder, and run k-means on its codes.

    It is the baseline of the deep models, and its `autoencoder_` can start any of them. The other
    parameters are those of `Pretrained`; there is no fine-tuning.

    Parameters
    ----------
    n_clusters : int, default=8

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> AEKMeans(3, pretrain_epochs=5, random_state=0).fit_transform(load_iris().data).shape
    (150, 10)
    """

    n_clusters: Count = field(default=8, kw_only=False)
    epochs: Epochs = field(default=0, init=False)
    learning_rate: Positive = field(default=1e-3, init=False)

    def _stages(self, run: Run) -> Sequence[Stage]:
        return super()._stages(run)[:1]

    def _describe(self, run: Run, codes: Array) -> Array:
        run.state["centers"] = kmeans_centers(run, codes, self.n_clusters)
        return super()._describe(run, codes)
