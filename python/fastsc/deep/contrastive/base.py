"""What the contrastive models share: no decoder, and a loss that matches two augmentations."""

from collections.abc import Mapping
from dataclasses import field
from typing import Any, ClassVar

from torch import Tensor, nn

from fastsc._arrays import Array
from fastsc.blocks.rows import normalize_rows
from fastsc.deep import layers, losses
from fastsc.deep.augment import ColorJitter, Compose, Grey, Warp
from fastsc.deep.hardware import to_numpy
from fastsc.deep.heads import HeadClustering
from fastsc.deep.loop import Run, Terms
from fastsc.deep.network import Architecture, EncoderKind
from fastsc.deep.pretrained import Epochs
from fastsc.pipeline.parameters import Count, Positive

_PROJECTED = 64
# Twins that share their colours find each other by those alone.
_IN_COLOUR = Compose((Warp(), ColorJitter(), Grey()))


class Contrastive(HeadClustering):
    """Learns codes by which each augmented row finds its twin in the batch.

    Images get three small convolutions, and other rows an MLP, with batch normalisation. Colour
    images also have their colours changed, and rows that have no augmentation get noise. The other
    parameters are those of `Pretrained`.

    Parameters
    ----------
    n_clusters : int, default=8
    temperature : float
        Lower it to push near rows apart harder.
    """

    temperature: Positive = 0.5
    code_size: Count | None = 64
    decoder: nn.Module | None = field(default=None, init=False)
    pretrain_epochs: Epochs = 25
    epochs: Epochs = 10
    pretrain_learning_rate: Positive = 3e-3
    patience: Count | None = None

    _image_encoder: ClassVar[EncoderKind] = "conv"
    _decays: ClassVar[bool] = True
    _design: ClassVar[Mapping[str, Any]] = {"decodes": False, "batch_norm": True}

    def _usual_sizes(self, kind: str) -> tuple[int, ...]:
        return (16, 32, 64) if kind == "conv" else super()._usual_sizes(kind)

    def _heads(self, architecture: Architecture) -> dict[str, nn.Module]:
        size = architecture.code_size
        return {"projector": layers.with_batch_norm(layers.mlp((size, 2 * size, _PROJECTED)))}

    def _contrast(self, run: Run, twins: Tensor) -> Terms:
        first, second = run.network.heads.projector(twins).chunk(2)
        return {"contrast": losses.contrast(first, second, self.temperature)}

    def _pretraining_loss(self, run: Run, rows: Tensor) -> Terms:
        return self._contrast(run, self._twins(run, rows))

    def _augmentation(self) -> Any:
        in_colour = self.image_shape_ and self.image_shape_[2:] == (3,)
        return _IN_COLOUR if self.augmentation == "auto" and in_colour else super()._augmentation()

    def _features(self, run: Run, codes: Array) -> Array:
        """Return the unit rows among which to look for neighbours and first clusters."""
        return normalize_rows(to_numpy(run.X) if self.backbone else codes)
