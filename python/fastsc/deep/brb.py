"""BRB: shake the encoder and cluster anew, so that early mistakes do not set."""

from typing import Literal

from torch import Tensor

from fastsc.deep import layers, losses
from fastsc.deep.dec import DEC, IDEC
from fastsc.deep.loop import Run, Terms
from fastsc.deep.pretrained import Epochs
from fastsc.pipeline.parameters import Count, Fraction


class BRB(IDEC):
    """DEC or IDEC with periodic resets, which let rows leave the clusters that they first joined.

    A reset moves the encoder's layers before the code part of the way to fresh random weights,
    reruns k-means, and forgets the centres' momentum. The last interval has none. The other
    parameters are those of `IDEC`.

    Parameters
    ----------
    n_clusters : int, default=8
    base : {"DEC", "IDEC"}, default="DEC"
    reset_interval : int, default=20
        Epochs between resets.
    reset_share : float, default=0.2
        How far the weights move. Raise it to forget more.
    pretraining : {"reconstruction", "contrast"}, default="reconstruction"
        "contrast" learns to match two augmentations of a row; rows that have none get noise.
        ``pretrain_epochs=0`` starts from random weights.

    References
    ----------
    Miklautz, Klein, Sidak, Leiber, Lang, Shkabrii, Tschiatschek and Plant, "Breaking the
    reclustering barrier in centroid-based deep clustering", ICLR 2025.
    """

    base: Literal["DEC", "IDEC"] = "DEC"
    reset_interval: Count = 20
    reset_share: Fraction = 0.2
    pretraining: Literal["reconstruction", "contrast"] = "reconstruction"
    epochs: Epochs = 100
    tol: Fraction = 0.0

    def _pretraining_loss(self, run: Run, rows: Tensor) -> Terms:
        if self.pretraining == "reconstruction":
            return super()._pretraining_loss(run, rows)
        first, second = self._twins(run, rows).chunk(2)
        return {"contrast": losses.contrast(first, second)}

    def _loss(self, run: Run, rows: Tensor) -> Terms:
        return (DEC if self.base == "DEC" else IDEC)._loss(self, run, rows)

    def _end_epoch(self, run: Run) -> None:
        if run.epoch % self.reset_interval or run.epoch + self.reset_interval > self.epochs:
            super()._end_epoch(run)
            return
        weighted = layers.weighted_layers(run.network.encoder)
        # A ResNet's normalised convolutions hardly notice, so its dense layer is shaken instead.
        shaken = weighted[-1:] if self.encoder == "resnet18" else weighted[:-1]
        layers.redraw(shaken, run.generator, self.reset_share)
        self._start(run)
        run.renew_optimizers()
