"""DeepECT: a tree of centres that grows while the codes are trained."""

from dataclasses import field

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fastsc._arrays import Array
from fastsc.blocks.centers import nearest_centers
from fastsc.deep import losses
from fastsc.deep.autoencoder import AutoencoderClustering
from fastsc.deep.centers import kmeans_centers, set_code_scale
from fastsc.deep.hardware import to_numpy
from fastsc.deep.loop import Run, Terms
from fastsc.deep.pretrained import Epochs, finite_codes
from fastsc.deep.tree import ClusterTree, Hierarchical
from fastsc.pipeline.parameters import Count, NonNegative

_CODE_SPREAD = 2.0
_LEAST_WEIGHT = 0.1  # Rows per batch, below which a leaf is pruned.
_GROWING_SHARE = 0.75  # Of the epochs. The rest let the last leaves settle.
_BATCH_SIZE = 256  # Smaller batches would miss living leaves often enough to prune them.


class DeepECT(Hierarchical, AutoencoderClustering):
    """Deep embedded cluster tree: a hierarchy of clusters, to be cut at any number afterwards.

    A row belongs to its nearest leaf. The loss is the reconstruction error, each leaf's distance
    from the mean of its rows, and each row's distance from the nodes above it, along the line to
    their siblings. At even intervals the leaf of largest squared error is split by 2-means. The
    other parameters are those of `Pretrained`.

    Parameters
    ----------
    n_clusters : int, default=8
        Where the tree is cut for `labels_` and `predict`.
    max_leaves : int, default=20
        The tree grows to this many leaves, or to `n_clusters` if that is more.
    clustering_weight : float, default=1.0
        Raise it for wider gaps between siblings, and lower it for better reconstructions.

    Attributes
    ----------
    tree_ : ClusterTree
    leaf_labels_ : array of shape (n,)
    leaf_centers_ : array of shape (leaves, code_size)

    References
    ----------
    Mautz, Plant and Böhm, "DeepECT: the deep embedded cluster tree", Data Science and
    Engineering, 2020.
    """

    n_clusters: Count = field(default=8, kw_only=False)
    max_leaves: Count = 20
    clustering_weight: NonNegative = 1.0
    epochs: Epochs = 48

    def _tuning_batch_size(self, n_rows: int) -> int:
        return self.batch_size or _BATCH_SIZE

    def _start(self, run: Run) -> None:
        codes = set_code_scale(run, _CODE_SPREAD)
        root = torch.tensor(codes.mean(axis=0, keepdims=True), device=run.X.device)
        _plant(run, ClusterTree(), root, root.new_ones(1))
        _grow(run, codes, 2)

    def _loss(self, run: Run, rows: Tensor) -> Terms:
        codes, error = self._autoencode(run, rows)
        tree = ClusterTree(run.state["splits"])
        leaves, siblings = (
            torch.tensor(x, device=rows.device) for x in (tree.leaves, tree.siblings)
        )
        holds = torch.tensor(tree.holds).to(codes)
        centers = run.state["centers"][leaves]
        with torch.no_grad():
            nearest = losses.squared_distances(codes, centers).argmin(dim=1)
            members = holds[:, leaves[nearest]]
            counts = members.sum(dim=1)
            weights = run.state["weights"].lerp_(counts, 0.5).clamp(min=1e-6)
            means = members[leaves] @ codes / counts[leaves, None].clamp(min=1)
            # A node is the weighted mean of its children, so the shares on a path multiply.
            path = (weights / (weights + weights[siblings])).log()[1:] @ holds[1:]
            nodes = (path[leaves] - path[:, None]).clamp(max=0).exp() * holds[:, leaves] @ centers
            axes = functional.normalize(nodes - nodes[siblings])
        gaps = (centers - means).norm(dim=1) * (counts[leaves] > 0)
        along = (axes @ codes.T - (axes * nodes).sum(dim=1, keepdim=True)).abs() * members
        compression = along[1:].sum() / (len(codes) * max(tree.n_nodes - 1, 1))
        return {
            "reconstruction": error,
            "centres": gaps.mean(),
            "compression": self.clustering_weight * compression,
        }

    def _end_epoch(self, run: Run) -> None:
        _prune(run, to_numpy(run.state["weights"]) < _LEAST_WEIGHT)
        grown = min(1, run.epoch / (_GROWING_SHARE * self.epochs))
        due = 2 + int(grown * (max(self.max_leaves, self.n_clusters) - 2))
        if due > len(run.state["splits"]) + 1:
            _grow(run, finite_codes(run), due)
        run.renew_optimizers()

    def _describe(self, run: Run, codes: Array) -> Array:
        _grow(run, codes, self.n_clusters)
        _prune(run, ~np.isin(np.arange(len(run.state["weights"])), _leaf_nodes(run, codes)))
        self.tree_ = ClusterTree(run.state["splits"])
        self.leaf_centers_ = to_numpy(run.state["centers"])[self.tree_.leaves]
        self.leaf_labels_ = nearest_centers(codes, self.leaf_centers_)
        self.leaf_clusters_ = self.tree_.cut(min(self.n_clusters, len(self.leaf_centers_)))
        return self._assign(codes)

    def _assign(self, codes: Array) -> Array:
        return self.leaf_clusters_[nearest_centers(codes, self.leaf_centers_)]


def _plant(run: Run, tree: ClusterTree, centers: Tensor, weights: Tensor) -> None:
    """Store a tree, with a centre and a weight for each node. Only the leaves' centres are used."""
    run.state.update(splits=tree.splits, centers=nn.Parameter(centers.detach()), weights=weights)


def _leaf_nodes(run: Run, codes: Array) -> Array:
    leaves = ClusterTree(run.state["splits"]).leaves
    return leaves[nearest_centers(codes, to_numpy(run.state["centers"])[leaves])]


def _grow(run: Run, codes: Array, n_leaves: int) -> None:
    """Split the leaf of largest squared error until there are `n_leaves`, or none can be split."""
    for _ in range(n_leaves - len(run.state["splits"]) - 1):
        nodes = _leaf_nodes(run, codes)
        groups = {node: codes[nodes == node] for node in np.unique(nodes)}
        errors = {node: (own - own[0]).var(axis=0).sum() * len(own) for node, own in groups.items()}
        worst = max(errors, key=errors.__getitem__)
        if errors[worst] == 0:
            return
        centers = torch.cat([run.state["centers"], kmeans_centers(run, groups[worst], 2)])
        weights = torch.cat([run.state["weights"], centers.new_ones(2)])
        _plant(run, ClusterTree(run.state["splits"]).split(worst), centers, weights)


def _prune(run: Run, is_dead: Array) -> None:
    """Remove the leaves among the nodes marked dead."""
    while (tree := ClusterTree(run.state["splits"])).splits and is_dead[tree.leaves].any():
        tree, old = tree.prune(tree.leaves[is_dead[tree.leaves].argmax()])
        is_dead = is_dead[old]
        _plant(run, tree, run.state["centers"][old], run.state["weights"][old])
