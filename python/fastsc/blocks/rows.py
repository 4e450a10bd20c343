"""Preparing rows: unit length, and repeats."""

from typing import Literal

from fastsc import _core
from fastsc._arrays import Array, Rows, as_rows
from fastsc._runtime import block
from fastsc.pipeline.parameters import option_index

Norm = Literal["l2", "max"]


@block
def normalize_rows(X: Rows, norm: Norm = "l2") -> Rows:
    """Return X with each row divided by its norm, at any scale. Zero rows stay zero."""
    return _core.normalize_rows(as_rows(X), option_index("norm", norm, Norm))


@block
def find_copies(
    X: Rows, tolerance: float = 0.0, *, up_to_sign: bool = False
) -> tuple[Array, Array]:
    """Return for each row the first row within `tolerance` of it, and the sign that joins them."""
    return _core.find_copies(as_rows(X), tolerance, up_to_sign)
