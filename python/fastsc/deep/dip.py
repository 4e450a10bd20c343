"""The dip test in training: a differentiable dip, and whether two clusters are one."""

import numpy as np
import torch
from torch import Tensor

from fastsc import _core
from fastsc._arrays import Array
from fastsc.blocks.density import dip_test
from fastsc.deep.hardware import to_numpy

_MOST_IMBALANCE = 2  # A much larger cluster hides a small one's mode from the test.
_FEWEST_RETESTED = 50


def dips(values: Tensor, included: Tensor) -> Tensor:
    """Return the dip of the `included` values in each row, with its gradient.

    The dip is linear in ``(x2 - x1) / (x3 - x1)`` for three of the values, which the core finds.
    """
    given = to_numpy(values.where(included, torch.nan)).astype(np.float64)
    dip, slope, corners = (torch.tensor(part) for part in _core.dip_triangles(given))
    x1, x2, x3 = values.gather(1, corners.to(values.device, torch.int64)).unbind(dim=1)
    ratio = (x2 - x1) / (x3 - x1).where(x3 != x1, 1)
    return dip.to(values) + slope.to(values) * (ratio - ratio.detach())


def unimodality(first: Array, second: Array, first_center: Array, second_center: Array) -> float:
    """Return the dip test's p-value for two clusters together, on the line between their centres.

    If one is over twice as large, its rows nearest the other are tested too, and the lower value
    counts.
    """
    if len(first) > len(second):
        return unimodality(second, first, second_center, first_center)
    axis = second_center - first_center
    small, large = first @ axis, second @ axis
    p_value = dip_test(np.concatenate([small, large])).p_value
    count = max(_MOST_IMBALANCE * len(small), _FEWEST_RETESTED - len(small))
    if count < len(large):
        nearest = np.argpartition(np.square(second - first_center).sum(axis=1), count)[:count]
        p_value = min(p_value, dip_test(np.concatenate([small, large[nearest]])).p_value)
    return p_value
