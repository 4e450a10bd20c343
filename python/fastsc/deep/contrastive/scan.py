"""SCAN and NNM: after contrastive pretraining, give neighbours the same cluster."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from fastsc._arrays import Array
from fastsc.blocks.neighbors import nearest_neighbors
from fastsc.blocks.rows import normalize_rows
from fastsc.deep import losses
from fastsc.deep.augment import Cutout, Noise
from fastsc.deep.centers import first_clusters
from fastsc.deep.contrastive.base import Contrastive
from fastsc.deep.hardware import to_numpy
from fastsc.deep.heads import point_at
from fastsc.deep.layers import as_images, as_rows
from fastsc.deep.loop import Objective, Run, Stage, Terms
from fastsc.deep.network import Architecture
from fastsc.deep.pretrained import Epochs, finite, finite_codes
from fastsc.pipeline.parameters import Count, Fraction, NonNegative

_FIRST_SHARPNESS = 8.0


class _NeighborMatching(Contrastive):
    """A linear head on unit codes, which starts at the codes' `first_clusters`."""

    n_neighbors: Count = 20
    balance_weight: NonNegative = 5.0

    def _heads(self, architecture: Architecture) -> dict[str, nn.Module]:
        clusters = nn.Linear(architecture.code_size, self.n_clusters)
        return super()._heads(architecture) | {"clusters": clusters}

    def _logits(self, heads: Any, codes: Tensor) -> Tensor:
        return heads.clusters(functional.normalize(codes))

    def _probabilities(self, heads: Any, codes: Tensor) -> Tensor:
        return self._logits(heads, codes).softmax(dim=1)

    def _start(self, run: Run) -> None:
        codes = finite_codes(run)
        points = self._features(run, codes)
        count = max(1, min(self.n_neighbors, len(points) // (2 * self.n_clusters)))
        neighbors = nearest_neighbors(points, count, metric="dot").indices
        labels = first_clusters(run, points, self.n_clusters)[0]
        run.state["neighbors"] = run.tensor(neighbors, torch.int64)
        members = functional.one_hot(run.tensor(labels, torch.int64), self.n_clusters).float()
        unit = functional.normalize(run.tensor(codes))
        centers = members.T @ unit / members.sum(dim=0).clamp(min=1)[:, None]
        spread = float(centers.var(dim=0, correction=0).sum())
        point_at(run.network.heads.clusters, centers, _FIRST_SHARPNESS / max(spread, 1e-3))

    def _pairs(self, run: Run, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the rows' codes, their probabilities, and those of one neighbour of each."""
        neighbors = run.state["neighbors"]
        partners = neighbors[rows, run.integers(neighbors.shape[1], len(rows))]
        codes = run.network.encode(self._variants(run, run.X[torch.cat([rows, partners])]))
        own, other = self._probabilities(run.network.heads, codes).chunk(2)
        return codes[: len(rows)], own, other

    def _balance(self, shares: Tensor) -> Terms:
        uneven = math.log(self.n_clusters) - losses.balance(shares)
        return {"balance": self.balance_weight * uneven}

    def _describe(self, run: Run, codes: Array) -> Array:
        self.neighbors_ = to_numpy(run.state["neighbors"])
        return super()._describe(run, codes)


def disagreement(own: Tensor, other: Tensor) -> Tensor:
    """Return the mean of minus the log of the chance that two rows draw the same cluster."""
    return -(own * other).sum(dim=1).clamp(min=1e-8).log().mean()


class SCAN(_NeighborMatching):
    """Semantic clustering by adopting nearest neighbours, in three stages.

    Contrastive pretraining gives each row its neighbours, once. A head then learns to put them in
    one cluster, while keeping the clusters even. Last, the rows that it is sure of label strongly
    augmented copies of themselves. The paper tries ten random heads; this one starts from the
    clusters that `SubspaceClustering` finds. The other parameters are those of `Contrastive`.

    Parameters
    ----------
    n_clusters : int, default=8
    n_neighbors : int, default=20
    balance_weight : float, default=5.0
        Lower it for clusters of unlike sizes.
    labeling_epochs : int, default=5
    confidence : float, default=0.99

    Attributes
    ----------
    neighbors_ : array of shape (n, n_neighbors)

    References
    ----------
    Van Gansbeke, Vandenhende, Georgoulis, Proesmans and Van Gool, "SCAN: learning to classify
    images without labels", ECCV 2020.
    """

    labeling_epochs: Epochs = 5
    confidence: Fraction = 0.99

    def _stages(self, run: Run) -> Sequence[Stage]:
        labeling = Objective(self._labeling_loss, self._parameters, self.learning_rate, decays=True)
        last = Stage(
            "self-labelling", self.labeling_epochs, [labeling], self._batch_size(len(run.X))
        )
        return [*super()._stages(run), last]

    def _loss(self, run: Run, rows: Tensor) -> Terms:
        _, own, other = self._pairs(run, rows)
        return {"neighbours": disagreement(own, other)} | self._balance(own)

    def _labeling_loss(self, run: Run, rows: Tensor) -> Terms:
        batch, heads = run.X[rows], run.network.heads
        with torch.no_grad():
            sureness, labels = self._probabilities(heads, run.network.embed(batch)).max(dim=1)
        changed = self._variants(run, batch)
        if self.image_shape_:
            changed = as_rows(Cutout()(as_images(changed, self.image_shape_), run.generator))
        else:
            changed = Noise()(changed, run.generator)
        logits = self._logits(heads, run.network.encode(changed))
        sure = (sureness > self.confidence).float()
        weights = sure / sure.new_zeros(self.n_clusters).index_add(0, labels, sure)[labels].clamp(1)
        errors = functional.cross_entropy(logits, labels, reduction="none")
        return {"labels": errors @ weights / weights.sum().clamp(min=1)}


class NNM(_NeighborMatching):
    """Nearest neighbour matching: SCAN's clustering stage, with two more partners for each row.

    One is its nearest row in the batch. The other is its nearest in all the data, found again after
    each epoch, with the probabilities that it had then. Each partner must agree in its row of
    probabilities, and the clusters in their columns. The parameters are those of `SCAN`, without
    self-labelling.

    Attributes
    ----------
    neighbors_ : array of shape (n, n_neighbors)

    References
    ----------
    Dang, Deng, Yang, Wei and Huang, "Nearest neighbor matching for deep clustering", CVPR 2021.
    """

    def _start(self, run: Run) -> None:
        super()._start(run)
        self._end_epoch(run)

    @torch.no_grad()
    def _end_epoch(self, run: Run) -> None:
        codes = run.network.embed(run.X)
        nearest = nearest_neighbors(normalize_rows(finite(codes)), 1, metric="dot").indices[:, 0]
        run.state["nearest"] = run.tensor(nearest, torch.int64)
        run.state["stored"] = self._probabilities(run.network.heads, codes)

    def _loss(self, run: Run, rows: Tensor) -> Terms:
        codes, own, mined = self._pairs(run, rows)
        partners = {
            "neighbours": mined,
            "in the batch": own[nearest_in_batch(codes)],
            "in all rows": run.state["stored"][run.state["nearest"][rows]],
        }
        clusters = torch.arange(self.n_clusters, device=rows.device)
        terms = self._balance(own)
        for name, other in partners.items():
            columns = functional.normalize(own, dim=0).T @ functional.normalize(other, dim=0)
            terms[name] = disagreement(own, other) + functional.cross_entropy(columns, clusters)
        return terms


@torch.no_grad()
def nearest_in_batch(codes: Tensor) -> Tensor:
    """Return the number of the other row that is nearest to each in angle."""
    unit = functional.normalize(codes)
    return (unit @ unit.T).fill_diagonal_(-torch.inf).argmax(dim=1)
