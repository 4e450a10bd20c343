"""The autoencoder: as a module while it trains, and as plain data once it is fitted."""

import copy
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypeVar

import torch
from torch import Tensor, nn

from fastsc._arrays import Array
from fastsc.deep import layers
from fastsc.deep.hardware import to_numpy
from fastsc.deep.inputs import ImageShape, InputScaling
from fastsc.deep.resnet import resnet18

EncoderKind: TypeAlias = Literal["mlp", "conv", "maps", "volumes", "resnet18"]
Module = TypeVar("Module", bound=nn.Module)

_VALUES_IN_A_PASS = 2**19  # Rows are encoded in blocks whose activations stay in cache.


@dataclass(frozen=True)
class Architecture:
    """What it takes to build an autoencoder.

    The kind "custom" has an encoder of the user's, and "none" takes the rows as their codes.
    """

    kind: EncoderKind | Literal["custom", "none"]
    n_features: int
    image_shape: ImageShape | None
    hidden_sizes: tuple[int, ...]
    code_size: int
    """Of each view. The kinds "maps" and "volumes" ignore it."""
    kernel_sizes: tuple[int, ...] | None = None
    view_widths: tuple[int, ...] = ()
    """If any, each view has an MLP of its own, and the code is theirs side by side."""
    activation: str = "relu"
    batch_norm: bool = False
    decodes: bool = True

    def modules(self) -> tuple[nn.Module, nn.Module]:
        """Return a new encoder and decoder."""
        if self.kind == "none":
            return nn.Identity(), nn.Identity()
        encoder, decoder = self._dense() if self.kind in ("mlp", "custom") else self._convolutions()
        if self.kind == "resnet18":
            encoder = resnet18(self._input_shape()[0], self.code_size)
        elif self.batch_norm:
            encoder = layers.with_batch_norm(encoder)
        return encoder, decoder if self.decodes else nn.Identity()

    def present(self, rows: Tensor) -> Tensor:
        """Return rows in the shape that the encoder takes."""
        if self.kind in ("mlp", "none") or (self.kind == "custom" and not self.image_shape):
            return rows
        if not self.image_shape:
            return rows[:, None]
        images = layers.as_images(rows, self.image_shape)
        return images[:, None] if self.kind == "volumes" else images

    def _input_shape(self) -> tuple[int, ...]:
        return tuple(self.present(torch.empty(1, self.n_features, device="meta")).shape[1:])

    def _convolutions(self) -> tuple[nn.Module, nn.Module]:
        code_size = None if self.kind in ("maps", "volumes") else self.code_size
        shape = self._input_shape()
        return layers.conv_autoencoder(shape, self.hidden_sizes, code_size, self.kernel_sizes)

    def _dense(self) -> tuple[nn.Module, nn.Module]:
        activation = layers.ACTIVATIONS[self.activation]
        inputs = self.view_widths or (self.n_features,)
        widths = [(width, *self.hidden_sizes, self.code_size) for width in inputs]
        down = [layers.mlp(each, activation) for each in widths]
        up = [layers.mlp(each[::-1], activation) for each in widths]
        if not self.view_widths:
            return down[0], up[0]
        return layers.SideBySide(down, inputs), layers.SideBySide(up, [self.code_size] * len(up))


class Autoencoder(nn.Module):
    """Maps scaled rows to codes and back. Only the layers run in bfloat16; results are float32.

    A user's `encoder` or `decoder` is copied, and keeps its weights. The others are drawn from
    `generator`; without one they are left to be loaded. `heads` holds a model's further modules.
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
        self.heads = nn.ModuleDict()
        self.architecture = architecture
        self.in_bfloat16 = False
        self.register_buffer("code_gain", torch.ones(()))

    def encode(self, rows: Tensor) -> Tensor:
        """Return the rows' codes."""
        codes = self._run(self.encoder, self.architecture.present(rows)).flatten(1)
        return codes if self._skips_gain() else codes * self.code_gain

    def decode(self, codes: Tensor) -> Tensor:
        """Return the rows that the codes stand for."""
        given = codes if self._skips_gain() else codes / self.code_gain
        return layers.as_rows(self._run(self.decoder, given))

    @torch.no_grad()
    def embed(self, rows: Tensor) -> Tensor:
        """Return the codes of any number of rows, in evaluation mode and without gradients."""
        was_training = self.training
        self.eval()
        blocks = torch.split(rows, min(max(_VALUES_IN_A_PASS // rows.shape[1], 256), 2048))
        codes = torch.cat([self.encode(block) for block in blocks])
        self.train(was_training)
        return codes

    def precision(self, batch: Tensor) -> AbstractContextManager[Any]:
        """Return a context in which layers run in the precision of training."""
        if not self.in_bfloat16:
            return nullcontext()
        return torch.autocast(batch.device.type, torch.bfloat16)

    def _skips_gain(self) -> bool:
        """Passes over wide codes are much of a step. Elsewhere, looking would cost more."""
        return self.training and self.code_gain.is_cpu and bool(self.code_gain == 1)

    def _run(self, module: nn.Module, batch: Tensor) -> Tensor:
        with self.precision(batch):
            return module(batch).float()


@dataclass(frozen=True, eq=False, repr=False)
class FittedAutoencoder:
    """A trained autoencoder with its input scaling: a model's `autoencoder_`."""

    architecture: Architecture
    scaling: InputScaling
    weights: dict[str, Array]

    @classmethod
    def of(cls, network: Autoencoder, scaling: InputScaling) -> "FittedAutoencoder":
        """Copy a network's weights, without its heads."""
        weights = weights_of(network).items()
        own = {name: values for name, values in weights if not name.startswith("heads.")}
        return cls(network.architecture, scaling, own)

    def module(
        self, encoder: nn.Module | None = None, decoder: nn.Module | None = None
    ) -> Autoencoder:
        """Return a PyTorch module with a copy of the weights. Pass any custom parts again."""
        return with_weights(Autoencoder(self.architecture, None, encoder, decoder), self.weights)

    def __repr__(self) -> str:
        return f"FittedAutoencoder({self.architecture})"


def weights_of(module: nn.Module) -> dict[str, Array]:
    """Return a copy of a module's weights, as plain data."""
    return {name: to_numpy(values).copy() for name, values in module.state_dict().items()}


def with_weights(module: Module, weights: dict[str, Array]) -> Module:
    """Give a module a copy of what `weights_of` returned, and put it in evaluation mode."""
    module.load_state_dict({name: torch.tensor(x) for name, x in weights.items()}, assign=True)
    return module.eval()
