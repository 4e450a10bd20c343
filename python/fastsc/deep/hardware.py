"""Where and how a network runs: device, precision, threads, and the way to and from NumPy."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, TypeAlias

import torch
from torch import Tensor

from fastsc import _core
from fastsc._arrays import Array

Precision: TypeAlias = Literal["auto", "float32", "bfloat16"]

_FEWEST_WEIGHTS_FOR_BFLOAT16 = 100_000  # Below this, the casts cost more than the products save.


def choose_device(name: str) -> torch.device:
    """Return the device of that name; for "auto", CUDA, else MPS, else the processor."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    usable = [kind for kind, is_there in present.items() if is_there]
    if name == "auto":
        return torch.device(usable[0])
    if name.partition(":")[0] not in usable:
        raise ValueError(f"device={name!r} is not available; there is {' and '.join(usable)}.")
    return torch.device(name)


def wants_bfloat16(precision: Precision, device: torch.device, n_weights: int) -> bool:
    """Whether to train in bfloat16. "auto" does so where the hardware multiplies it natively."""
    if precision != "auto":
        return precision == "bfloat16"
    if n_weights < _FEWEST_WEIGHTS_FOR_BFLOAT16:
        return False
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@contextmanager
def torch_threads() -> Iterator[None]:
    """Give PyTorch the threads of the enclosing `execution()`, and then its own back."""
    before = torch.get_num_threads()
    torch.set_num_threads(_core.thread_count())
    try:
        yield
    finally:
        torch.set_num_threads(before)


def to_numpy(tensor: Tensor) -> Array:
    """Return a tensor's values. The array may share its memory."""
    return tensor.numpy(force=True)
