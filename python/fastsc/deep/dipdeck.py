"""DipDECK: many small clusters, merged while the dip test cannot tell them apart."""

import itertools
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from fastsc._arrays import Array
from fastsc.blocks.centers import nearest_centers
from fastsc.blocks.neighbors import nearest_neighbors
from fastsc.deep import losses
from fastsc.deep.centers import CenterClustering, kmeans_centers, set_code_scale
from fastsc.deep.dip import unimodality
from fastsc.deep.hardware import to_numpy
from fastsc.deep.inputs import ScalingKind
from fastsc.deep.loop import Run, Terms
from fastsc.deep.pretrained import Epochs, finite_codes
from fastsc.pipeline.parameters import Count, NonNegative, PositiveFraction

_CODE_SPREAD = 4.0
_FEWEST_ROWS_PER_CLUSTER = 10


class DipDECK(CenterClustering):
    """Find the number of clusters, by merging those that together have a single mode.

    Each row is pulled towards every centre, in proportion to the dip test's p-value for that
    cluster and its own. After each epoch, the pairs whose p-value reaches `merge_threshold` are
    merged. `epochs` counts from the last merge. The other parameters are those of `Pretrained`.
    The paper's `code_size` of 5 merges classes that so small a network cannot keep apart.
    Pictures keep their light, unless `scaling` is "local".

    Parameters
    ----------
    max_clusters : int, default=35
        The clusters to start from: well above the number expected. At most a tenth of the rows.
    merge_threshold : float, default=0.9
        Lower it for fewer clusters.
    clustering_weight : float, default=0.2
        Raise it for fewer, tighter clusters.

    References
    ----------
    Leiber, Bauer, Schelling, Böhm and Plant, "Dip-based deep embedded clustering with
    k-estimation", KDD 2021.
    """

    max_clusters: Count = 35
    merge_threshold: PositiveFraction = 0.9
    clustering_weight: NonNegative = 0.2
    epochs: Epochs = 20

    _picture_scaling: ClassVar[ScalingKind] = "global"  # "local" fills the valleys between modes.

    def _start(self, run: Run) -> None:
        codes = set_code_scale(run, _CODE_SPREAD)
        k = min(self.max_clusters, max(2, len(codes) // _FEWEST_ROWS_PER_CLUSTER))
        run.state.update(_Clusters(codes, to_numpy(kmeans_centers(run, codes, k))).state(run))

    def _loss(self, run: Run, rows: Tensor) -> Terms:
        codes, error = self._autoencode(run, rows)
        centers = run.network.encode(run.X[run.state["medoids"]])
        pulls = run.state["pulls"][run.state["labels"][rows]]
        pull = (pulls * losses.squared_distances(codes, centers)).sum(dim=1).mean()
        if len(centers) > 1:  # Neither shrinking all codes nor sending one centre away may pay.
            a, b = torch.triu_indices(len(centers), len(centers), 1)
            gaps = (centers[a] - centers[b]).norm(dim=1)
            pull = pull * (1 + gaps.std(correction=0)) / gaps.mean().clamp(min=1e-6)
        return {"reconstruction": error, "clustering": self.clustering_weight * pull}

    def _end_epoch(self, run: Run) -> None:
        codes = finite_codes(run)
        clusters = _Clusters(codes, codes[to_numpy(run.state["medoids"])])
        while clusters.p_values.max() >= self.merge_threshold:
            clusters.merge(
                *map(int, np.unravel_index(clusters.p_values.argmax(), clusters.p_values.shape))
            )
            run.repeat()
        run.state.update(clusters.state(run))

    def _describe(self, run: Run, codes: Array) -> Array:
        run.state["centers"] = torch.tensor(codes[to_numpy(run.state["medoids"])])
        return super()._describe(run, codes)


class _Clusters:
    """The rows nearest each centre, the row nearest their mean, and the p-values of all pairs."""

    def __init__(self, codes: Array, centers: Array) -> None:
        self.codes = codes
        self.labels = np.unique(nearest_centers(codes, centers), return_inverse=True)[1]
        self.groups = [codes[self.labels == label] for label in range(self.labels.max() + 1)]
        self.medoids = self._nearest_rows([group.mean(axis=0) for group in self.groups])
        self.p_values = np.zeros((len(self.groups),) * 2)
        for a, b in itertools.combinations(range(len(self.groups)), 2):
            self._test(a, b)

    def merge(self, a: int, b: int) -> None:
        """Join cluster b to the lower-numbered a."""
        self.groups[a] = np.vstack([self.groups[a], self.groups.pop(b)])
        self.labels = np.where(self.labels == b, a, self.labels - (self.labels > b))
        self.medoids = np.delete(self.medoids, b)
        self.medoids[a] = self._nearest_rows([self.groups[a].mean(axis=0)])[0]
        self.p_values = np.delete(np.delete(self.p_values, b, axis=0), b, axis=1)
        for other in set(range(len(self.groups))) - {a}:
            self._test(a, other)

    def state(self, run: Run) -> dict[str, Any]:
        pulls = self.p_values + np.eye(len(self.groups))
        pulls = (pulls / pulls.sum(axis=1, keepdims=True)).astype(np.float32)
        arrays = {"labels": self.labels, "medoids": self.medoids, "pulls": pulls}
        return {name: torch.tensor(values, device=run.X.device) for name, values in arrays.items()}

    def _nearest_rows(self, points: list[Array]) -> Array:
        return nearest_neighbors(self.codes, 1, queries=np.array(points)).indices[:, 0]

    def _test(self, a: int, b: int) -> None:
        p_value = unimodality(self.groups[a], self.groups[b], *self.codes[self.medoids[[a, b]]])
        self.p_values[a, b] = self.p_values[b, a] = p_value
