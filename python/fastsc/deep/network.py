"""The autoencoder: as a module while it trains, and as plain data once it is fitted."""

import copy
import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

import torch
from torch import Tensor, nn

from fastsc._arrays import Array
from fastsc.deep import layers
from fastsc.deep.hardware import to_numpy
from fastsc.deep.inputs import ImageShape, InputScaling
from fastsc.deep.resnet import resnet18

EncoderKind: TypeAlias = Literal["mlp", "conv", "resnet18"]

_VALUES_IN_A_PASS = 2**19  # Rows are encoded in blocks whose activations stay in cache.


@dataclass(frozen=True)
class Architecture:
    """What it takes to build an autoencoder. The kind "custom" has an encoder of the user's."""

    kind: EncoderKind | Literal["custom"]
    n_features: int
    image_shape: ImageShape | None
    hidden_sizes: tuple[int, ...]
    code_size: int

    def modules(self) -> tuple[nn.Module, nn.Module]:
        """Return a new encoder and decoder."""
        if self.kind in ("mlp", "custom"):
            widths = (self.n_features, *self.hidden_sizes, self.code_size)
            return layers.mlp(widths), layers.mlp(widths[::-1])
        shape: tuple[int, ...] = (1, self.n_features)
        if self.image_shape:
            shape = (math.prod(self.image_shape[2:]), *self.image_shape[:2])
        encoder, decoder = layers.conv_autoencoder(shape, self.hidden_sizes, self.code_size)
        return resnet18(shape[0], self.code_size) if self.kind == "resnet18" else encoder, decoder

    def present(self, rows: Tensor) -> Tensor:
        """Return rows in the shape that the encoder takes."""
        if self.image_shape and self.kind != "mlp":
            return layers.as_images(rows, self.image_shape)
        return rows[:, None] if self.kind == "conv" else rows


class Autoencoder(nn.Module):
    """Maps scaled rows to codes and back. Only the layers run in bfloat16; results are float32.

    A user's `encoder` or `decoder` is copied, and keeps its weights. The others are drawn from
    `generator`; without one they are left to be loaded.
    """

    code_gain: Tensor
    """Multiplies the encoder's output, and divides the decoder's input."""

    def __init__(
        self,
        architecture: Architecture,
        generator: torch.Generator | None = None,
        encoder: nn.Module | None = None,
        decoder: nn.Module | None = None,
    ) -> None:
        super().__init__()
        with torch.device("meta" if generator is None else "cpu"):
            own = architecture.modules()
        if generator is not None:
            layers.redraw(layers.weighted_layers(nn.Sequential(*own)), generator)
        self.encoder = own[0] if encoder is None else copy.deepcopy(encoder)
        self.decoder = own[1] if decoder is None else copy.deepcopy(decoder)
        self.architecture = architecture
        self.in_bfloat16 = False
        self.register_buffer("code_gain", torch.ones(()))

    def encode(self, rows: Tensor) -> Tensor:
        """Return the rows' codes."""
        return self._run(self.encoder, self.architecture.present(rows)).flatten(1) * self.code_gain

    def decode(self, codes: Tensor) -> Tensor:
        """Return the rows that the codes stand for."""
        return layers.as_rows(self._run(self.decoder, codes / self.code_gain))

    @torch.no_grad()
    def embed(self, rows: Tensor) -> Tensor:
        """Return the codes of any number of rows, in evaluation mode and without gradients."""
        was_training = self.training
        self.eval()
        blocks = torch.split(rows, min(max(_VALUES_IN_A_PASS // rows.shape[1], 256), 2048))
        codes = torch.cat([self.encode(block) for block in blocks])
        self.train(was_training)
        return codes

    def _run(self, module: nn.Module, batch: Tensor) -> Tensor:
        if not self.in_bfloat16:
            return module(batch)
        with torch.autocast(batch.device.type, torch.bfloat16):
            return module(batch).float()


@dataclass(frozen=True, eq=False, repr=False)
class FittedAutoencoder:
    """A trained autoencoder with its input scaling: a model's `autoencoder_`."""

    architecture: Architecture
    scaling: InputScaling
    weights: dict[str, Array]

    @classmethod
    def of(cls, network: Autoencoder, scaling: InputScaling) -> "FittedAutoencoder":
        """Copy a network's weights."""
        weights = {name: to_numpy(values).copy() for name, values in network.state_dict().items()}
        return cls(network.architecture, scaling, weights)

    def module(
        self, encoder: nn.Module | None = None, decoder: nn.Module | None = None
    ) -> Autoencoder:
        """Return a PyTorch module with a copy of the weights. Pass any custom parts again."""
        network = Autoencoder(self.architecture, None, encoder, decoder)
        weights = {name: torch.tensor(values) for name, values in self.weights.items()}
        network.load_state_dict(weights, assign=True)
        return network.eval()

    def __repr__(self) -> str:
        return f"FittedAutoencoder({self.architecture})"
