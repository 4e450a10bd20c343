"""CoHiClust: a soft binary tree down which two augmentations of a row take the same path."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fastsc._arrays import Array
from fastsc.blocks.rows import normalize_rows
from fastsc.deep.centers import first_clusters
from fastsc.deep.contrastive.base import Contrastive
from fastsc.deep.hardware import to_numpy
from fastsc.deep.heads import RoutedClustering, reach, regress
from fastsc.deep.loop import Run, Terms
from fastsc.deep.network import Architecture
from fastsc.deep.pretrained import Epochs, finite_codes
from fastsc.deep.tree import ClusterTree
from fastsc.linalg import truncated_svd
from fastsc.pipeline.parameters import Positive

_FIRST_LOGIT = 3.0
_WHOLE_SHARE = 0.5  # Of the epochs, before the first leaf is pruned.
_PRUNED_SHARE = 0.85  # And by when the last one is.


class CoHiClust(RoutedClustering, Contrastive):
    """Contrastive hierarchical clustering: twins share their paths, and other rows do not.

    The tree starts full, with the first power of two of leaves that reaches `n_clusters`, and its
    routers start by halving a flat clustering of the codes. In the second half of training
    the least used leaves are pruned, one by one. The parameters are those of `Contrastive`.

    References
    ----------
    Znaleźniak, Rola, Kaszuba, Tabor and Śmieja, "Contrastive hierarchical clustering", ECML PKDD
    2023.
    """

    epochs: Epochs = 30
    learning_rate: Positive = 3e-3

    @property
    def _depth(self) -> int:
        return max(1, int(self.n_clusters - 1).bit_length())

    def _heads(self, architecture: Architecture) -> dict[str, nn.Module]:
        size, n_splits = architecture.code_size, 2**self._depth - 1
        routers = nn.Linear(size, n_splits)
        routers.register_buffer("alive", torch.ones(2 * n_splits + 1))
        return super()._heads(architecture) | {"routers": routers}

    def _turns(self, heads: Any, codes: Tensor) -> Tensor:
        first, second = heads.routers.alive[1::2], heads.routers.alive[2::2]
        return torch.where(
            first * second > 0, heads.routers(functional.normalize(codes)).sigmoid(), first
        )

    def _start(self, run: Run) -> None:
        run.state["splits"] = list(range(2**self._depth - 1))
        codes = finite_codes(run)
        labels = first_clusters(run, self._features(run, codes), self.n_clusters)[0]
        points = normalize_rows(codes)
        arrived = [np.arange(len(codes))]
        for node in run.state["splits"]:
            rows = arrived[node]
            is_first = _halve(points[rows], labels[rows])
            arrived += [rows[is_first], rows[~is_first]]
            if len(rows):
                logits = run.tensor(_FIRST_LOGIT * (2 * is_first[:, None] - 1))
                regress(run.network.heads.routers, run.tensor(points[rows]), logits, [node])

    def _loss(self, run: Run, rows: Tensor) -> Terms:
        twins, tree = self._twins(run, rows), ClusterTree(tuple(run.state["splits"]))
        turns = self._turns(run.network.heads, twins)
        chances = reach(tree, turns)
        first, second = (chances[:, 1:] + 1e-8).sqrt().chunk(2)
        # The mean over all other pairs, without their matrix.
        alike, n = (first * second).sum(), len(rows)
        others = (first.sum(dim=0) @ second.sum(dim=0) - alike) / max(n * (n - 1), 1)
        arriving = chances[:, : turns.shape[1]] + 1e-8
        shares = ((arriving * turns).sum(dim=0) / arriving.sum(dim=0)).clamp(1e-4, 1 - 1e-4)
        levels = torch.arange(1, len(shares) + 1, device=rows.device).log2().floor()
        alive = run.network.heads.routers.alive
        uneven = -(4 * shares * (1 - shares)).log() / 2 * alive[1::2] * alive[2::2]
        return self._contrast(run, twins) | {
            "paths": self._depth + others - alike / n,
            "balance": 2.0**-self._depth * (uneven @ 0.5**levels),
        }

    def _end_epoch(self, run: Run) -> None:
        done = (run.epoch / self.epochs - _WHOLE_SHARE) / (_PRUNED_SHARE - _WHOLE_SHARE)
        extra = 2**self._depth - self.n_clusters
        self._prune_to(run, self.n_clusters + int(extra * (1 - np.clip(done, 0, 1))))

    @torch.no_grad()
    def _prune_to(self, run: Run, n_leaves: int) -> None:
        heads, tree = run.network.heads, ClusterTree(tuple(run.state["splits"]))
        alive, leaves = heads.routers.alive, tree.leaves
        if alive[leaves].sum() <= n_leaves:
            return
        codes = run.network.embed(run.X)
        while len(living := leaves[to_numpy(alive[leaves]) > 0]) > n_leaves:
            least = int(reach(tree, self._turns(heads, codes))[:, living].sum(dim=0).argmin())
            alive.copy_(run.tensor(tree.holds[:, np.delete(living, least)].any(axis=1)))

    def _describe(self, run: Run, codes: Array) -> Array:
        self._prune_to(run, self.n_clusters)
        self.head_weights_["routers.alive"] = to_numpy(run.network.heads.routers.alive).copy()
        return super()._describe(run, codes)


def _halve(points: Array, labels: Array) -> Array:
    """Mark half of the clusters, along their main axis; of a single cluster, half of its rows."""
    if len(points) < 2:
        return np.ones(len(points), bool)
    used, groups = np.unique(labels, return_inverse=True)
    if len(used) > 1:
        points = np.array([points[groups == group].mean(axis=0) for group in range(len(used))])
    places = truncated_svd(points - points.mean(axis=0), 1).U[:, 0]
    is_first = places.argsort().argsort() < len(places) / 2
    return is_first[groups] if len(used) > 1 else is_first
