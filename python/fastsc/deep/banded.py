"""Convolutions that stay fast on a processor when they have only a few channels.

Processors' kernels vectorise over channels, and idle when there are one or three. Here a banded
matrix turns a few whole lines of the finer map into one line of the coarser one. That is several
times the arithmetic in a fraction of the time.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

_FEW_CHANNELS = 4
_WIDEST_IMAGE = 64
_LARGE_BATCH = 256  # Up to this, building the band costs much of what it saves.


def _pays(layer: nn.Conv2d | nn.ConvTranspose2d, images: Tensor, fine_width: int) -> bool:
    narrow = layer.weight.shape[1] <= _FEW_CHANNELS and fine_width <= _WIDEST_IMAGE
    return layer.training and narrow and images.is_cpu and len(images) > _LARGE_BATCH


def _reads(length: int, kernel: int) -> Tensor:
    """Return the places on a padded axis of the finer map that each coarse place reads."""
    return torch.arange(0, length, 2)[:, None] + torch.arange(kernel)


def _band(weight: Tensor, width: int) -> Tensor:
    """Return the matrix from (line, column, channel) of the finer map to (column, channel)."""
    kernel = weight.shape[3]
    picks = _reads(width, kernel)[:, :, None] == torch.arange(width) + kernel // 2
    return torch.einsum("cjf,oihj->cohfi", picks.to(weight.dtype), weight).flatten(2).flatten(0, 1)


def _as_lines(images: Tensor) -> Tensor:
    return images.permute(0, 2, 3, 1).flatten(2)


def _as_images(lines: Tensor, channels: int) -> Tensor:
    return lines.unflatten(2, (-1, channels)).permute(0, 3, 1, 2)


class Halving(nn.Conv2d):
    """A convolution with stride 2, an odd kernel, and padding of half the kernel."""

    def forward(self, input: Tensor) -> Tensor:
        """Return what `torch.nn.Conv2d` does."""
        (batch, _, height, width), kernel = input.shape, self.kernel_size[0]
        if not _pays(self, input, width) or self.bias is None:
            return super().forward(input)
        padded = functional.pad(_as_lines(input), (0, 0, kernel // 2, kernel // 2))
        reads = _reads(height, kernel)
        strips = padded.index_select(1, reads.flatten()).view(batch, len(reads), -1)
        weights = _band(self.weight, width), self.bias.repeat((width + 1) // 2)
        return _as_images(functional.linear(strips, *weights), self.out_channels)


class Doubling(nn.ConvTranspose2d):
    """The transpose of `Halving`."""

    def forward(self, input: Tensor, output_size: list[int] | None = None) -> Tensor:
        """Return what `torch.nn.ConvTranspose2d` does."""
        sizes = zip(input.shape[2:], self.output_padding, strict=True)
        (height, width), kernel = (2 * size - 1 + lost for size, lost in sizes), self.kernel_size[0]
        if not _pays(self, input, width) or self.bias is None:
            return super().forward(input, output_size)
        strips = _as_lines(input) @ _band(self.weight, width)
        reads = _reads(height, kernel).flatten()
        blank = self.bias.repeat(width).to(strips.dtype).expand(len(input), height + kernel - 1, -1)
        padded = blank.index_add(1, reads, strips.view(len(input), len(reads), -1))
        return _as_images(padded.narrow(1, kernel // 2, height), self.out_channels)
