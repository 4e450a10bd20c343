"""Models that place new rows, whose codes keep a given C or lie on k subspaces."""

from collections.abc import Mapping
from dataclasses import field, replace
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor

from fastsc._arrays import Array
from fastsc.blocks.affinity import keep_largest, symmetrize
from fastsc.blocks.coders import elastic_net_codes, ridge_codes
from fastsc.blocks.neighbors import nearest_neighbors
from fastsc.blocks.rows import normalize_rows
from fastsc.blocks.spectral import cut_graph
from fastsc.deep import losses
from fastsc.deep.autoencoder import AutoencoderClustering
from fastsc.deep.centers import CenterClustering, kmeans_centers, nearest_share, set_code_scale
from fastsc.deep.graph_layers import propagate, sparse_tensors
from fastsc.deep.hardware import to_numpy
from fastsc.deep.loop import Run, Stage, Terms
from fastsc.deep.pretrained import Epochs, finite_codes
from fastsc.pipeline.parameters import Count, NonNegative

_PRIOR_GAMMA, _PRIOR_RIDGE, _PRIOR_LINKS = 5.0, 3.0, 10
_WEIGHT_DECAY = 1e-3
_TRIMMED = 0.1
_FIRST_ROWS, _FIRST_NEIGHBORS = 5000, 10


class StructAE(CenterClustering):
    """An autoencoder whose codes keep the self-expression of the raw rows; then k-means.

    C is solved once, on X, and never changes. The layers use tanh, and an epoch of fine-tuning is
    one step on all rows. The other parameters are those of `Pretrained`.

    Parameters
    ----------
    n_clusters : int, default=8
    prior : {"l1", "l2"}, default="l1"
        Lasso codes, or the ten largest entries of ridge codes, which take O(n^2) memory.
    expression_weight : float, default=1.0

    Attributes
    ----------
    representation_matrix_ : sparse matrix of shape (n, n)

    References
    ----------
    Peng, Feng, Xiao, Yau, Zhou and Yang, "Structured autoencoders for subspace clustering", IEEE
    TIP 2018.
    """

    n_clusters: Count = field(default=8, kw_only=False)
    prior: Literal["l1", "l2"] = "l1"
    expression_weight: NonNegative = 1.0
    epochs: Epochs = 150

    _design: ClassVar[Mapping[str, Any]] = {"activation": "tanh"}

    def _derive(self, run: Run, **side_information: Any) -> None:
        rows = normalize_rows(to_numpy(run.X))
        if self.prior == "l1":
            C = elastic_net_codes(rows, _PRIOR_GAMMA, 1.0, tol=1e-3).coefficients
        else:
            C = keep_largest(ridge_codes(rows, _PRIOR_RIDGE), _PRIOR_LINKS)
            lengths = np.linalg.norm(C @ rows, axis=1).clip(min=1e-6)
            C = (C / lengths[:, None]).tocsr()  # The few links left must rebuild a whole row.
        self.representation_matrix_ = C
        run.fixed["graph"] = sparse_tensors(C, run.X.device)

    def _fine_tuning(self, run: Run) -> Stage:
        stage = super()._fine_tuning(run)
        decayed = replace(stage.objectives[0], adam_options={"weight_decay": _WEIGHT_DECAY})
        return replace(stage, objectives=[decayed], batch_size=None)

    def _loss(self, run: Run, rows: Tensor) -> Terms:
        codes, error = self._autoencode(run, rows)
        U = losses.directions(codes)
        unexplained = losses.unexplained(U, propagate(U, *run.fixed["graph"]))
        return {"reconstruction": error, "self-expression": self.expression_weight * unexplained}

    def _describe(self, run: Run, codes: Array) -> Array:
        run.state["centers"] = kmeans_centers(run, codes, self.n_clusters)
        return super()._describe(run, codes)


class KSCN(AutoencoderClustering):
    """Deep k-subspaces: pull each code to the nearest of k subspaces, in mini-batches.

    Each subspace passes through its cluster's mean. They start from a cut of the graph of nearest
    directions, and are fitted again after each epoch without each cluster's worst tenth. The other
    parameters are those of `Pretrained`.

    Parameters
    ----------
    n_clusters : int, default=8
    rank : int, default=5
        Of each subspace; at most half the code's size.
    clustering_weight : float, default=0.1

    Attributes
    ----------
    bases_ : array of shape (n_clusters_, code_size, rank)
    offsets_ : array of shape (n_clusters_, code_size)

    References
    ----------
    Zhang, Ji, Harandi, Hartley and Reid, "Scalable deep k-subspace clustering", ACCV 2018.
    """

    n_clusters: Count = field(default=8, kw_only=False)
    rank: Count = 5
    clustering_weight: NonNegative = 0.1
    code_size: Count | None = 30

    def _start(self, run: Run) -> None:
        codes = set_code_scale(run, 1.0)
        sample = codes[to_numpy(run.some_rows(_FIRST_ROWS))]
        count = int(np.clip(len(sample) // (2 * self.n_clusters), 1, _FIRST_NEIGHBORS))
        found = nearest_neighbors(normalize_rows(sample - sample.mean(axis=0)), count, metric="dot")
        W = symmetrize(found.graph(np.ones(found.indices.shape)))
        self._refit(run, sample, cut_graph(W, self.n_clusters, random_state=run.draw_seed()).labels)

    def _refit(self, run: Run, codes: Array, labels: Array) -> None:
        used, labels = np.unique(labels, return_inverse=True)
        offsets = np.array([codes[labels == label].mean(axis=0) for label in range(len(used))])
        bases = cluster_bases(codes - offsets[labels], labels, len(used), self.rank)
        run.state["flats"] = [run.tensor(offsets), run.tensor(bases)]

    def _loss(self, run: Run, rows: Tensor) -> Terms:
        codes, error = self._autoencode(run, rows)
        nearest = _flat_distances(codes, *run.state["flats"]).amin(dim=1)
        return {"reconstruction": error, "clustering": self.clustering_weight * nearest.mean()}

    def _end_epoch(self, run: Run) -> None:
        codes = finite_codes(run)
        nearest = _flat_distances(run.tensor(codes), *run.state["flats"]).min(dim=1)
        residuals, labels = map(to_numpy, nearest)
        kept = nearest_share(residuals, labels, 1 - _TRIMMED)
        self._refit(run, codes[kept], labels[kept])

    def _describe(self, run: Run, codes: Array) -> Array:
        self.offsets_, self.bases_ = map(to_numpy, run.state["flats"])
        used = np.unique(self._assign(codes))
        self.offsets_, self.bases_ = self.offsets_[used], self.bases_[used]
        return self._assign(codes)

    def _assign(self, codes: Array) -> Array:
        given = (torch.tensor(x, dtype=torch.float64) for x in (codes, self.offsets_, self.bases_))
        return to_numpy(_flat_distances(*given).argmin(dim=1)).astype(np.int32)


def _flat_distances(Z: Tensor, offsets: Tensor, bases: Tensor) -> Tensor:
    pairs = zip(offsets, bases, strict=True)
    return torch.cat([losses.residuals(Z - offset, basis[None]) for offset, basis in pairs], dim=1)


def cluster_bases(codes: Array, labels: Array, n_clusters: int, rank: int) -> Array:
    """Return each cluster's leading directions, as an array of (n_clusters, d, rank)."""
    rank = max(1, min(rank, codes.shape[1] // 2))
    bases = np.empty((n_clusters, codes.shape[1], rank), codes.dtype)
    for label in range(n_clusters):
        own = codes[labels == label]
        padded = np.pad(own, ((0, max(0, rank - len(own))), (0, 0)))
        bases[label] = np.linalg.svd(padded, full_matrices=False)[2][:rank].T
    return bases
