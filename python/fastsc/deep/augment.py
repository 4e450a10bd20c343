"""Random changes to a batch, drawn for each sample.

An augmentation takes a batch and a `torch.Generator`. Images are (batch, channels, height, width).
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import torch
from torch import Tensor
from torch.nn import functional

__all__ = ["Blur", "ColorJitter", "Compose", "Cutout", "Grey", "Noise", "Warp"]

Augmentation: TypeAlias = Callable[[Tensor, torch.Generator], Tensor]

_LUMA = (0.299, 0.587, 0.114)


def _uniform(batch: Tensor, generator: torch.Generator, low: float, high: float) -> Tensor:
    """Return one number for each sample."""
    return torch.empty(len(batch)).uniform_(low, high, generator=generator).to(batch.device)


def _sometimes(changed: Tensor, batch: Tensor, generator: torch.Generator, chance: float) -> Tensor:
    chosen = _uniform(batch, generator, 0, 1) < chance
    return torch.where(chosen.view(-1, *[1] * (batch.ndim - 1)), changed, batch)


def _luma(images: Tensor) -> Tensor:
    if images.shape[1] != len(_LUMA):
        return images.mean(dim=1, keepdim=True)
    return torch.einsum("bchw,c->bhw", images, images.new_tensor(_LUMA))[:, None]


@dataclass(frozen=True)
class Warp:
    """Crop, flip, turn and shift images, in one resampling. Edges are continued outwards.

    `area` bounds the share of the image that is shown, and `shift` is a share of its size.
    """

    area: tuple[float, float] = (0.8, 1.2)
    degrees: float = 12.0
    shift: float = 0.075
    flip: bool = False

    def __call__(self, images: Tensor, generator: torch.Generator) -> Tensor:
        n, _, height, width = images.shape
        zoom = _uniform(images, generator, *self.area).sqrt()
        angle = _uniform(images, generator, -1, 1) * math.radians(self.degrees)
        reach = (1 - zoom).clamp(min=2 * self.shift)  # A crop may lie anywhere in the image.
        x, y = (_uniform(images, generator, -1, 1) * reach for _ in range(2))
        side = _uniform(images, generator, -1, 1).sign() if self.flip else 1.0
        cos, sin, aspect = zoom * angle.cos(), zoom * angle.sin(), width / height
        maps = torch.stack([side * cos, side * sin * aspect, -sin / aspect, cos, x, y], dim=1)
        # One product for the whole grid: `affine_grid` takes longer than the resampling itself.
        ys, xs = (
            (torch.arange(size, device=x.device) + 0.5) * 2 / size - 1 for size in (height, width)
        )
        points = torch.cartesian_prod(ys, xs, xs.new_ones(1))[:, [1, 0, 2]]
        grid = maps.view(n, 3, 2).mT.reshape(2 * n, 3) @ points.T
        grid = grid.view(n, 2, height, width).permute(0, 2, 3, 1)
        return functional.grid_sample(images, grid, padding_mode="border", align_corners=False)


@dataclass(frozen=True)
class ColorJitter:
    """Change brightness, contrast and saturation by up to `strength`, and hue by `hue` turns."""

    strength: float = 0.4
    hue: float = 0.1
    chance: float = 0.8

    def __call__(self, images: Tensor, generator: torch.Generator) -> Tensor:
        def draw(reach: float) -> Tensor:
            return _uniform(images, generator, -reach, reach).view(-1, 1, 1, 1)

        changed = images * (1 + draw(self.strength))
        changed = changed.lerp(changed.mean(dim=(1, 2, 3), keepdim=True), draw(self.strength))
        if images.shape[1] == len(_LUMA):
            changed = changed.lerp(_luma(changed), draw(self.strength))
            # Hue is the angle about the grey axis.
            angle, grey = draw(2 * math.pi * self.hue), changed.mean(dim=1, keepdim=True)
            across = (changed.roll(1, 1) - changed.roll(-1, 1)) / math.sqrt(3)
            changed = grey + (changed - grey) * angle.cos() + across * angle.sin()
        return _sometimes(changed, images, generator, self.chance)


@dataclass(frozen=True)
class Grey:
    """Remove the colour from some images."""

    chance: float = 0.2

    def __call__(self, images: Tensor, generator: torch.Generator) -> Tensor:
        return _sometimes(_luma(images), images, generator, self.chance)


@dataclass(frozen=True)
class Blur:
    """Mix each image with up to the share `strength` of its 3 x 3 mean."""

    strength: float = 1.0

    def __call__(self, images: Tensor, generator: torch.Generator) -> Tensor:
        smooth = functional.avg_pool2d(images, 3, 1, 1, count_include_pad=False)
        return images.lerp(smooth, _uniform(images, generator, 0, self.strength).view(-1, 1, 1, 1))


@dataclass(frozen=True)
class Cutout:
    """Fill a box, `size` of each side, with the image's mean."""

    size: float = 0.4

    def __call__(self, images: Tensor, generator: torch.Generator) -> Tensor:
        def band(length: int) -> Tensor:
            places = (torch.arange(length, device=images.device) + 0.5) / length
            return (places - _uniform(images, generator, 0, 1)[:, None]).abs() < self.size / 2

        box = band(images.shape[2])[:, None, :, None] & band(images.shape[3])[:, None, None, :]
        return torch.where(box, images.mean(dim=(2, 3), keepdim=True), images)


@dataclass(frozen=True)
class Noise:
    """For any rows: add Gaussian noise, and set the share `masked` of the values to zero."""

    deviation: float = 0.2
    masked: float = 0.1

    def __call__(self, batch: Tensor, generator: torch.Generator) -> Tensor:
        noise = torch.randn(batch.shape, generator=generator).to(batch.device)
        kept = torch.rand(batch.shape, generator=generator).to(batch.device) >= self.masked
        return batch.add(noise, alpha=self.deviation) * kept


@dataclass(frozen=True)
class Compose:
    """Apply the `steps` in turn: all of them or, for each sample, a random `count` of them."""

    steps: Sequence[Augmentation]
    count: int | None = None

    def __call__(self, batch: Tensor, generator: torch.Generator) -> Tensor:
        if self.count is None:
            for step in self.steps:
                batch = step(batch, generator)
            return batch
        ranks = torch.rand(len(self.steps), len(batch), generator=generator).argsort(dim=0)
        batch = batch.clone()
        for step, chosen in zip(self.steps, (ranks < self.count).to(batch.device), strict=True):
            if chosen.any():
                batch[chosen] = step(batch[chosen], generator)
        return batch


PHOTO = Compose((Warp(area=(0.2, 1), degrees=0, shift=0, flip=True), ColorJitter(), Grey()))
"""For photographs whose class survives a flip, a crop and a change of colour."""

_OPERATIONS = (
    Warp(area=(1, 1), degrees=30, shift=0),
    Warp(area=(1, 1), degrees=0, shift=0.25),
    Warp(area=(0.5, 1), degrees=0, shift=0),
    ColorJitter(0.8, chance=1),
    Grey(chance=1),
    Blur(),
)
STRONG = Compose((Compose(_OPERATIONS, count=4), Cutout()))
"""Four random operations and a cutout. It never flips."""
