"""A step's ridge self-expression, with its gradient written out.

Codes are wide, and autograd would allocate and fill a dozen arrays of their size for this.
"""

from typing import Any

import torch
from torch import Tensor

from fastsc.deep import losses


def express(Z: Tensor, factor: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return Z's directions U, the share of them that C U misses, and C Z for the decoder.

    C is ``factor @ factor.T``. The last result is Z less what C misses of each row.
    """
    return _Express.apply(Z, factor)  # type: ignore[no-untyped-call]


def _halves(factor: Tensor, U: Tensor) -> tuple[Tensor, Tensor]:
    """Return two new matrices whose product is C U, in the cheaper of the two ways."""
    if 2 * factor.shape[1] > len(factor) and U.shape[1] > len(factor):
        return factor @ factor.T, U.clone()
    return factor, factor.T @ U


class _Express(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, Z: Tensor, factor: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        U, lengths = losses.centred_unit(Z)
        errors = torch.addmm(U, *_halves(factor, U), beta=-1)
        context.set_materialize_grads(False)
        context.save_for_backward(U, lengths, errors, factor)
        missed = torch.linalg.vector_norm(errors, dim=1).square().mean()
        return U, missed, torch.addcmul(Z, lengths, errors)

    @staticmethod
    def backward(context: Any, *slopes: Tensor | None) -> tuple[Tensor, None]:
        U, lengths, errors, factor = context.saved_tensors
        of_directions, of_missed, of_codes = slopes
        slope = errors.mul_(0 if of_missed is None else 2 * of_missed / len(U))
        if of_codes is not None:
            slope.addcmul_(of_codes, lengths)
        slope.addmm_(*_halves(factor, slope), beta=-1)
        if of_directions is not None:
            slope += of_directions
        slope = losses.through_centred_unit(slope, U, lengths, out=slope)
        return slope if of_codes is None else slope.add_(of_codes), None
