"""The linear map between pretrained codes and the space in which a prior is stated."""

import numpy as np
import torch
from torch import Tensor, nn

from fastsc._arrays import Array

_LEAST_VARIANCE = 0.01  # Codes come scaled to a mean variance of 1.


class Whitening(nn.Module):
    """Reconstruction leaves the codes' axes to chance, and a diagonal Gaussian depends on them."""

    mean: Tensor
    axes: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("axes", torch.zeros(size, size))

    def learn(self, codes: Array, centers: Array) -> None:
        """Fit the map that gives the codes a mean of zero, and unit covariance about `centers`."""
        gaps = codes - centers
        variances, axes = np.linalg.eigh(gaps.T @ gaps / len(codes))
        self.mean.copy_(torch.tensor(codes.mean(axis=0)))
        self.axes.copy_(torch.tensor(axes / np.sqrt(variances.clip(min=_LEAST_VARIANCE))))

    def forward(self, codes: Tensor) -> Tensor:
        """Return the whitened codes."""
        return (codes - self.mean) @ self.axes

    def undo(self, Z: Tensor) -> Tensor:
        """Return the codes that whiten to Z."""
        return Z @ (self.axes / self.axes.square().sum(dim=0)).T + self.mean
