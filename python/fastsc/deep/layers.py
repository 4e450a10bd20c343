"""Encoders and decoders for rows and images."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from fastsc.deep.banded import Doubling, Halving

_CONVOLUTIONS = {1: nn.Conv1d, 2: Halving, 3: nn.Conv3d}
_TRANSPOSED: dict[int, Any] = {1: nn.ConvTranspose1d, 2: Doubling, 3: nn.ConvTranspose3d}
_WEIGHTED = (nn.Linear, nn.modules.conv._ConvNd)


def _relu() -> nn.Module:
    return nn.ReLU(inplace=True)


ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "relu": _relu,
    "leaky": lambda: nn.LeakyReLU(0.2),
    "tanh": nn.Tanh,
}


def _joined(layers: Sequence[nn.Module], activation: Callable[[], nn.Module]) -> nn.Sequential:
    return nn.Sequential(*[part for layer in layers for part in (layer, activation())][:-1])


def mlp(widths: Sequence[int], activation: Callable[[], nn.Module] = _relu) -> nn.Sequential:
    """Return dense layers from the first width to the last, which is linear."""
    return _joined([nn.Linear(*pair) for pair in itertools.pairwise(widths)], activation)


def conv_pair(
    shape: Sequence[int], channels: Sequence[int], kernels: Sequence[int] | None = None
) -> tuple[nn.Sequential, nn.Sequential, tuple[int, ...]]:
    """Return stride-2 convolutions, their mirror image, and the shape of the maps between them.

    `shape` is the input's channels and its 1, 2 or 3 sizes. Kernels are odd, by default 3.
    """
    down: list[nn.Module] = []
    up: list[nn.Module] = []
    depth, *sizes = shape
    for width, kernel in zip(channels, kernels or [3] * len(channels), strict=True):
        lost = tuple(1 - size % 2 for size in sizes)  # Halving forgets whether a size was even.
        down += [_CONVOLUTIONS[len(sizes)](depth, width, kernel, 2, kernel // 2), nn.ReLU()]
        up.insert(0, _TRANSPOSED[len(sizes)](width, depth, kernel, 2, kernel // 2, lost))
        depth, sizes = width, [(size + 1) // 2 for size in sizes]
    # The maps may be views, which autograd would copy for a rectifier that worked in place.
    return nn.Sequential(*down), _joined(up, nn.ReLU), (depth, *sizes)


class _Maps(nn.Unflatten):
    """Lays 2-D maps out with their channels last, where transposed convolutions are far faster."""

    def forward(self, codes: Tensor) -> Tensor:
        maps = super().forward(codes)
        return maps.contiguous(memory_format=torch.channels_last) if maps.ndim == 4 else maps


class _AsCode(nn.Module):
    def forward(self, maps: Tensor) -> Tensor:
        return as_rows(maps)


class _FromCode(nn.Unflatten):
    """Undoes `_AsCode`. With the channels last, neither has to copy the maps."""

    def forward(self, codes: Tensor) -> Tensor:
        _, *sizes = self.unflattened_size
        return as_images(codes, sizes) if len(sizes) == 2 else super().forward(codes)


def conv_autoencoder(
    shape: Sequence[int],
    channels: Sequence[int],
    code_size: int | None,
    kernels: Sequence[int] | None = None,
) -> tuple[nn.Sequential, nn.Sequential]:
    """Return `conv_pair` with a dense layer to the code, and one from it.

    Without a `code_size`, the last maps are the code.
    """
    down, up, maps = conv_pair(shape, channels, kernels)
    if code_size is None:
        return nn.Sequential(down, _AsCode()), nn.Sequential(_FromCode(1, maps), up)
    width = math.prod(maps)
    return (
        nn.Sequential(down, nn.Flatten(), nn.Linear(width, code_size)),
        nn.Sequential(nn.Linear(code_size, width), _relu(), _Maps(1, maps), up),
    )


def with_batch_norm(module: nn.Module) -> nn.Module:
    """Return nested `Sequential`s with the output of each hidden layer normalised."""
    if not isinstance(module, nn.Sequential):
        return module
    parts: list[nn.Module] = []
    for part, following in itertools.zip_longest(module, list(module)[1:]):
        parts.append(with_batch_norm(part))
        if isinstance(following, nn.ReLU):
            norm = nn.BatchNorm2d if isinstance(part, nn.Conv2d) else nn.BatchNorm1d
            parts.append(norm(len(part.get_parameter("weight"))))
    return nn.Sequential(*parts)


def zeroed(module: nn.Module) -> nn.Module:
    """Make a module's output zero to begin with, for use as a correction to something else."""
    for values in weighted_layers(module)[-1].parameters():
        nn.init.zeros_(values)
    return module


class SideBySide(nn.Module):
    """Gives each of `parts` its own `widths` of the columns, and joins their outputs."""

    def __init__(self, parts: Sequence[nn.Module], widths: Sequence[int]) -> None:
        super().__init__()
        self.parts, self.widths = nn.ModuleList(parts), list(widths)

    def forward(self, rows: Tensor) -> Tensor:
        """Return the joined outputs."""
        pairs = zip(self.parts, rows.split(self.widths, dim=1), strict=True)
        return torch.cat([part(columns) for part, columns in pairs], dim=1)


def weighted_layers(module: nn.Module) -> list[nn.Module]:
    """Return a module's dense and convolutional layers, in the order in which it defines them."""
    return [layer for layer in module.modules() if isinstance(layer, _WEIGHTED)]


@torch.no_grad()
def redraw(layers: Sequence[nn.Module], generator: torch.Generator, share: float = 1.0) -> None:
    """Move the layers' weights the `share` of the way to new ones, drawn as PyTorch draws them."""
    for layer in layers:
        bound = layer.get_parameter("weight")[0].numel() ** -0.5
        for values in layer.parameters(recurse=False):
            fresh = torch.empty(values.shape).uniform_(-bound, bound, generator=generator)
            values.lerp_(fresh.to(values), share)


def as_images(rows: Tensor, image_shape: Sequence[int]) -> Tensor:
    """View rows of pixels as (batch, channels, height, width)."""
    return rows.reshape(len(rows), *image_shape[:2], -1).permute(0, 3, 1, 2)


def as_rows(batch: Tensor) -> Tensor:
    """Undo `as_images`, also for volumes of one channel. Any other shape is flattened."""
    batch = batch.squeeze(1) if batch.ndim == 5 else batch
    return (batch.permute(0, 2, 3, 1) if batch.ndim == 4 else batch).flatten(1)
