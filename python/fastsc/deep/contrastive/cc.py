"""Contrastive clustering of a batch's rows and of its columns of assignments."""

import math
from dataclasses import field
from typing import Any

from torch import Tensor, nn

from fastsc.deep import layers, losses
from fastsc.deep.contrastive.base import Contrastive
from fastsc.deep.loop import Run, Terms
from fastsc.deep.network import Architecture
from fastsc.deep.pretrained import Epochs
from fastsc.pipeline.parameters import Count, Positive


class CC(Contrastive):
    """Contrastive clustering: one head matches rows, and another matches clusters, in one stage.

    A cluster is the column of its probabilities over the batch, and must find its twin among the
    columns of the other augmentation. The parameters are those of `Contrastive`.

    References
    ----------
    Li, Hu, Liu, Peng, Zhou and Peng, "Contrastive clustering", AAAI 2021.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> images = load_digits(n_class=2).images
    >>> CC(2, epochs=5, random_state=0).fit(images).predict_proba(images).shape
    (360, 2)
    """

    epochs: Epochs = 50
    learning_rate: Positive = 3e-3
    pretrain_epochs: Epochs = field(default=0, init=False)
    pretrain_learning_rate: Positive = field(default=1e-3, init=False)
    patience: Count | None = field(default=None, init=False)

    def _heads(self, architecture: Architecture) -> dict[str, nn.Module]:
        size = architecture.code_size
        clusters = layers.with_batch_norm(layers.mlp((size, 2 * size, self.n_clusters)))
        return super()._heads(architecture) | {"clusters": clusters}

    def _probabilities(self, heads: Any, codes: Tensor) -> Tensor:
        return heads.clusters(codes).softmax(dim=1)

    def _loss(self, run: Run, rows: Tensor) -> Terms:
        twins = self._twins(run, rows)
        first, second = self._probabilities(run.network.heads, twins).chunk(2)
        return self._contrast(run, twins) | {"clusters": column_loss(first, second)}


def column_loss(first: Tensor, second: Tensor) -> Tensor:
    """Return the contrast between two assignments' columns, plus how far each is from even."""
    uneven = 2 * math.log(first.shape[1]) - losses.balance(first) - losses.balance(second)
    return losses.contrast(first.T, second.T, 1.0) + uneven
