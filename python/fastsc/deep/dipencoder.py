"""DipEncoder: clusters that are one mode each, and two modes with any other."""

from dataclasses import field

import numpy as np
import torch
from torch import Tensor, nn

from fastsc._arrays import Array
from fastsc.blocks.centers import nearest_centers
from fastsc.blocks.density import dip_test
from fastsc.deep.autoencoder import AutoencoderClustering
from fastsc.deep.centers import kmeans_centers, set_code_scale
from fastsc.deep.dip import dips
from fastsc.deep.hardware import to_numpy
from fastsc.deep.loop import Run, Terms
from fastsc.deep.pretrained import finite_codes
from fastsc.pipeline.parameters import Count, NonNegative

_CODE_SPREAD = 4.0
_BATCH_ROWS_PER_CLUSTER = 25
_FEWEST_IN_BATCH = 10
_MOST_IMBALANCE = 3
_LARGEST_DIP = 0.25


class DipEncoder(AutoencoderClustering):
    """Separate each pair of clusters along an axis of its own, with no assumption on their shape.

    On each axis the loss lowers the dip of either cluster and raises the dip of both together. A
    row joins the cluster that wins most pairs. Time grows with the square of `n_clusters`. The
    other parameters are those of `Pretrained`.

    Parameters
    ----------
    n_clusters : int, default=8
    clustering_weight : float, default=1.0
        Raise it for wider gaps, and lower it for better reconstructions.

    Attributes
    ----------
    axes_ : array of shape (pairs, code_size)
        For the pairs a < b, in the order of `numpy.triu_indices`.
    thresholds_ : array of shape (pairs,)
        A code whose product with the axis is above this votes for b.

    References
    ----------
    Leiber, Bauer, Neumayr, Plant and Böhm, "The DipEncoder: enforcing multimodality in
    autoencoders", KDD 2022.
    """

    n_clusters: Count = field(default=8, kw_only=False)
    clustering_weight: NonNegative = 1.0

    def _tuning_batch_size(self, n_rows: int) -> int:
        return self.batch_size or _BATCH_ROWS_PER_CLUSTER * self.n_clusters

    def _start(self, run: Run) -> None:
        codes = set_code_scale(run, _CODE_SPREAD)
        centers = kmeans_centers(run, codes, self.n_clusters)
        a, b = np.triu_indices(self.n_clusters, 1)
        labels = torch.tensor(nearest_centers(codes, to_numpy(centers)), device=centers.device)
        run.state.update(axes=nn.Parameter(centers[b] - centers[a]), labels=labels)

    def _loss(self, run: Run, rows: Tensor) -> Terms:
        codes, error = self._autoencode(run, rows)
        pairs = torch.triu_indices(self.n_clusters, self.n_clusters, 1).to(rows.device)
        sides = run.state["labels"][rows] == pairs[..., None]
        smaller = sides.sum(dim=2).amin(dim=0)
        usable = smaller >= _FEWEST_IN_BATCH
        sides &= sides.cumsum(dim=2) <= _MOST_IMBALANCE * smaller[:, None]  # The order is random.
        first, second = sides[:, usable]
        positions = run.state["axes"][usable] @ codes.T
        dip = dips(positions.repeat(3, 1), torch.cat([first, second, first | second])).view(3, -1)
        weight = dip.detach() / _LARGEST_DIP  # Pairs that are far from their aim count most.
        modality = (weight[:2] * dip[:2]).sum() / 2 - ((1 - weight[2]) * dip[2]).sum()
        return {
            "reconstruction": _LARGEST_DIP * error,  # An untrained network's error is 1.
            "modality": self.clustering_weight * modality / max(len(positions), 1),
        }

    def _end_epoch(self, run: Run) -> None:
        codes = finite_codes(run)
        labels = _vote(codes, *self._boundaries(run, codes), self.n_clusters)
        run.state["labels"] = torch.tensor(labels, device=run.X.device)

    def _boundaries(self, run: Run, codes: Array) -> tuple[Array, Array]:
        """Return the axes, pointing from a to b, and the middles between the modal intervals."""
        axes, labels = to_numpy(run.state["axes"]), to_numpy(run.state["labels"])
        groups = [codes[labels == label] for label in range(self.n_clusters)]
        signs, thresholds = np.ones(len(axes), np.float32), np.empty(len(axes))
        for pair, (a, b) in enumerate(zip(*np.triu_indices(self.n_clusters, 1), strict=True)):
            if not (len(groups[a]) and len(groups[b])):
                thresholds[pair] = np.inf if len(groups[a]) else -np.inf
                continue
            low, high = (dip_test(groups[c] @ axes[pair]).modal_interval for c in (a, b))
            if sum(low) > sum(high):
                signs[pair], low, high = -1, high, low
            thresholds[pair] = signs[pair] * (low[1] + high[0]) / 2
        return axes * signs[:, None], thresholds

    def _describe(self, run: Run, codes: Array) -> Array:
        axes, thresholds = self._boundaries(run, codes)
        k = self.n_clusters
        # Without an empty cluster the votes change, and another may come out empty.
        while len(used := np.unique(labels := _vote(codes, axes, thresholds, k))) < k:
            kept = np.isin(np.triu_indices(k, 1), used).all(axis=0)
            axes, thresholds, k = axes[kept], thresholds[kept], len(used)
        self.axes_, self.thresholds_ = axes, thresholds
        return labels

    def _assign(self, codes: Array) -> Array:
        return _vote(codes, self.axes_, self.thresholds_, self.n_clusters_)


def _vote(codes: Array, axes: Array, thresholds: Array, n_clusters: int) -> Array:
    votes = np.zeros((n_clusters, len(codes)), np.int32)
    first = np.triu_indices(n_clusters, 1)[0]
    for a in range(n_clusters - 1):
        loses = axes[first == a] @ codes.T > thresholds[first == a, None]
        votes[a] += (~loses).sum(axis=0)
        votes[a + 1 :] += loses
    return votes.argmax(axis=0).astype(np.int32)
