"""Models whose heads turn a code into a probability for each cluster, or each leaf of a tree."""

from dataclasses import field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fastsc._arrays import Array
from fastsc.deep.autoencoder import AutoencoderClustering
from fastsc.deep.hardware import to_numpy, torch_threads
from fastsc.deep.loop import Run
from fastsc.deep.tree import ClusterTree, Hierarchical
from fastsc.pipeline.parameters import Count

_ROWS_IN_A_PASS = 4096
_RIDGE = 0.1


class HeadClustering(AutoencoderClustering):
    """Labels a code by the largest of `_probabilities`. Outputs that won no row are dropped.

    Attributes
    ----------
    confidence_ : array of shape (n,)
    outputs_ : array of shape (n_clusters_,)
        The network's output for each cluster.
    """

    n_clusters: Count = field(default=8, kw_only=False)

    def predict_proba(self, X: Any) -> Array:
        """Return each row's probability for each cluster."""
        return self._shares(np.asarray(self.transform(X)))

    def _probabilities(self, heads: Any, codes: Tensor) -> Tensor:
        raise NotImplementedError

    def _outputs(self, codes: Array) -> Array:
        heads = self._fitted_heads().double()  # So that a row's answer is the same in any batch.
        with torch_threads(), torch.no_grad():
            blocks = torch.tensor(codes, dtype=torch.float64).split(_ROWS_IN_A_PASS)
            return to_numpy(torch.cat([self._probabilities(heads, block) for block in blocks]))

    def _shares(self, codes: Array) -> Array:
        shares = self._outputs(codes)[:, self.outputs_] + np.finfo(float).tiny
        return shares / shares.sum(axis=1, keepdims=True)

    def _choose_outputs(self, used: Array) -> Array:
        return used

    def _describe(self, run: Run, codes: Array) -> Array:
        self.outputs_ = self._choose_outputs(np.unique(self._outputs(codes).argmax(axis=1)))
        shares = self._shares(codes)
        self.confidence_ = shares.max(axis=1)
        return shares.argmax(axis=1).astype(np.int32)

    def _assign(self, codes: Array) -> Array:
        return self._shares(codes).argmax(axis=1).astype(np.int32)


class RoutedClustering(Hierarchical, HeadClustering):
    """Sends each row down ``run.state["splits"]`` softly. The leaves that win rows are clusters.

    Attributes
    ----------
    tree_ : ClusterTree
    leaf_labels_ : array of shape (n,)
    """

    def _turns(self, heads: Any, codes: Tensor) -> Tensor:
        """Return the chance, at each split of `routes_`, of going to its first child."""
        raise NotImplementedError

    def _probabilities(self, heads: Any, codes: Tensor) -> Tensor:
        return reach(self.routes_, self._turns(heads, codes))[:, self.routes_.leaves]

    def _choose_outputs(self, used: Array) -> Array:
        tree, nodes = self.routes_, np.arange(self.routes_.n_nodes)
        for dead in np.delete(self.routes_.leaves, used):
            tree, old = tree.prune(int(np.flatnonzero(nodes == dead)[0]))
            nodes = nodes[old]
        self.tree_ = tree
        return np.searchsorted(self.routes_.leaves, nodes[tree.leaves])

    def _describe(self, run: Run, codes: Array) -> Array:
        self.routes_ = ClusterTree(tuple(run.state["splits"]))
        self.leaf_labels_ = super()._describe(run, codes)
        return self.leaf_labels_


def reach(tree: ClusterTree, turns: Tensor) -> Tensor:
    """Return each row's chance of reaching each node, given those of each split's first child."""
    chances = [turns.new_ones(len(turns))]
    for split, node in enumerate(tree.splits):
        first = chances[node] * turns[:, split]
        chances += [first, chances[node] - first]
    return torch.stack(chances, dim=1)


@torch.no_grad()
def point_at(layer: Any, centers: Tensor, sharpness: float) -> None:
    """Set a dense layer's logits to ``-sharpness |z - centre|^2 / 2``, up to a constant."""
    layer.weight.copy_(sharpness * centers)
    layer.bias.copy_(-sharpness / 2 * centers.square().sum(dim=1))


@torch.no_grad()
def regress(layer: Any, inputs: Tensor, logits: Tensor, outputs: Any = slice(None)) -> None:
    """Set those outputs of a dense layer to the ridge regression of `logits` on `inputs`."""
    X, Y = inputs.cpu().double(), logits.cpu().double()
    mean = X.mean(dim=0)
    scatter = (X - mean).T @ (X - mean)
    ridge = (_RIDGE * scatter.diagonal().mean() + 1e-12) * torch.eye(len(scatter))
    weights = torch.linalg.solve(scatter + ridge, (X - mean).T @ Y)
    layer.weight[outputs] = weights.T.to(layer.weight)
    layer.bias[outputs] = (Y.mean(dim=0) - mean @ weights).to(layer.bias)
