"""DSCNet guided by its own present clusters: through an adversary, or through a classifier."""

from collections.abc import Sequence
from typing import Any, ClassVar, cast

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor, nn
from torch.nn import functional

from fastsc._arrays import Array
from fastsc.auto.partitions import indicators
from fastsc.deep import losses
from fastsc.deep.expressive.base import ExpressiveNetwork, Step
from fastsc.deep.expressive.coefficients import TrainedCoefficients
from fastsc.deep.expressive.subspaces import cluster_bases
from fastsc.deep.hardware import to_numpy
from fastsc.deep.loop import Objective, Run, Stage, Terms
from fastsc.deep.network import Architecture
from fastsc.deep.pretrained import Epochs
from fastsc.pipeline.parameters import Count, Fraction, NonNegative

_STEPS_BETWEEN_LABELS = 10
_MARGIN, _BASIS_PENALTY, _BASIS_RATE = 0.1, 0.01, 1e-3
_ROWS_IN_A_FAKE = 3
_HEAD_SHARPNESS = 10.0


class DASC(ExpressiveNetwork):
    """DSCNet, then a game: mixtures of a cluster's codes must lie in its subspace as its rows do.

    The discriminator is one basis for each cluster. It tells real codes from random convex
    combinations by their residuals, which it can where a cluster mixes two subspaces. The other
    parameters are those of `ExpressiveNetwork`.

    Parameters
    ----------
    n_clusters : int, default=8
    rank : int, default=10
        Of each basis; at most half the code's size.
    adversarial_epochs : int, default=30
    adversarial_weight : float, default=1.0

    Attributes
    ----------
    bases_ : array of shape (n_clusters, code_size, rank)
        For the centred `embedding_`.

    References
    ----------
    Zhou, Hou and Feng, "Deep adversarial subspace clustering", CVPR 2018.
    """

    rank: Count = 10
    adversarial_epochs: Epochs = 30
    adversarial_weight: NonNegative = 1.0

    def _stages(self, run: Run) -> Sequence[Stage]:
        players = [
            Objective(self._discriminator_loss, lambda run: run.state["bases"], _BASIS_RATE),
            Objective(self._loss, self._parameters, self.learning_rate),
        ]
        hooks: dict[str, Any] = {"on_start": self._start_game, "on_epoch": self._end_round}
        return [*super()._stages(run), Stage("game", self.adversarial_epochs, players, **hooks)]

    def _start_game(self, run: Run) -> None:
        labels = self._present_labels(run)
        bases = cluster_bases(self._present_codes(run), labels, self.n_clusters, self.rank)
        run.state["bases"] = [nn.Parameter(run.tensor(bases))]
        run.state["labels"] = run.tensor(labels, torch.int64)

    def _end_round(self, run: Run) -> None:
        if run.epoch % _STEPS_BETWEEN_LABELS == 0:
            self._renew(run, U := self._present_codes(run))
            labels = self._present_labels(run)
            run.state["labels"] = run.tensor(self._bases_of(run, U, labels)[labels], torch.int64)

    def _bases_of(self, run: Run, U: Array, labels: Array) -> Array:
        """Return, for each cluster, the basis that it is matched with."""
        costs = np.zeros((self.n_clusters,) * 2)
        np.add.at(costs, labels, to_numpy(losses.residuals(run.tensor(U), self._bases(run))))
        return linear_sum_assignment(costs)[1]

    def _bases(self, run: Run) -> Tensor:
        return torch.linalg.qr(run.state["bases"][0]).Q

    def _own_residuals(self, run: Run, U: Tensor) -> Tensor:
        return losses.residuals(U, self._bases(run)).gather(1, run.state["labels"][:, None])

    def _discriminator_loss(self, run: Run, rows: Tensor) -> Terms:
        U, bases = run.tensor(self._present_codes(run)), run.state["bases"][0]
        fake = self._own_residuals(run, fakes(run, U, run.state["labels"]))
        columns = bases.transpose(0, 1).flatten(1)
        overlap = columns.T @ columns - torch.eye(columns.shape[1], device=U.device)
        game = self._own_residuals(run, U).mean() + (_MARGIN - fake).relu().mean()
        return {"discriminator": game + _BASIS_PENALTY * overlap.square().sum() / len(overlap)}

    def _terms(self, run: Run, step: Step) -> Terms:
        if "bases" not in run.state:
            return {}
        made = fakes(run, step.directions, run.state["labels"])
        return {"fakes": self.adversarial_weight * self._own_residuals(run, made).mean()}

    def _describe(self, run: Run, codes: Array) -> Array:
        self._renew(run, U := self._present_codes(run))
        labels = super()._describe(run, codes)
        self.bases_ = to_numpy(self._bases(run))[self._bases_of(run, U, labels)]
        return labels


def fakes(run: Run, U: Tensor, labels: Tensor) -> Tensor:
    """Return, for each row, a random convex combination of its cluster's codes, at unit length."""
    sizes, order = labels.bincount(), labels.argsort(stable=True)
    starts = sizes.cumsum(dim=0) - sizes
    places = (run.uniform(len(U), _ROWS_IN_A_FAKE) * sizes[labels, None]).long()
    partners = order[starts[labels, None] + places.minimum(sizes[labels, None] - 1)]
    weights = run.uniform(*partners.shape)
    return functional.normalize(
        functional.embedding_bag(partners, U, mode="sum", per_sample_weights=weights)
    )


class PSSC(TrainedCoefficients):
    """DSCNet that keeps C's neighbours alike when rebuilt, and learns from its own sure labels.

    A softmax head on the codes trains on its labels above `confidence`, cuts the links between
    sure rows that it parts, and is kept balanced. It starts from the first cut of C. The other
    parameters are those of `ExpressiveNetwork`.

    Parameters
    ----------
    n_clusters : int, default=8
    confidence : float, default=0.8
    locality_weight, label_weight : float, default=0.1

    References
    ----------
    Lv, Kang, Lu and Xu, "Pseudo-supervised deep subspace clustering", IEEE TIP 2021.
    """

    confidence: Fraction = 0.8
    locality_weight: NonNegative = 0.1
    label_weight: NonNegative = 0.1

    _square_arrays: ClassVar[int] = 14

    def _heads(self, architecture: Architecture) -> dict[str, nn.Module]:
        return {"classifier": nn.Linear(architecture.code_size, self.n_clusters, bias=False)}

    def _start(self, run: Run) -> None:
        super()._start(run)
        members = run.tensor(indicators(self._present_labels(run), self.n_clusters))
        centers = functional.normalize(members.T @ run.tensor(self._present_codes(run)))
        run.network.heads.classifier.weight.data.copy_(_HEAD_SHARPNESS * centers)

    def _terms(self, run: Run, step: Step) -> Terms:
        C, X = self._dense(run), run.X
        W = (C.abs() + C.abs().T) / 2 + torch.eye(len(C), device=C.device)
        scale = W.sum(dim=1, keepdim=True).rsqrt()
        rough = X - scale * (W @ (scale * X))
        logits = run.network.heads.classifier(step.directions)
        return {
            "coefficients": self._ridge(run, C),
            "locality": self.locality_weight * 2 * (rough * cast(Tensor, step.rebuilt)).mean(),
            "labels": self.label_weight * pseudo_supervision(logits, C, self.confidence),
            "balance": self.label_weight * logits.softmax(dim=1).mean(dim=0).square().sum(),
        }


def pseudo_supervision(logits: Tensor, C: Tensor, confidence: float) -> Tensor:
    """Return the cross-entropy of the sure rows' own labels, plus |C| between those that differ."""
    sureness, labels = logits.detach().softmax(dim=1).max(dim=1)
    sure = (sureness > confidence).to(logits)
    own = functional.cross_entropy(logits, labels, reduction="none") @ sure / len(logits)
    return own + losses.crossing(sure[:, None] * C * sure, labels)
