"""What a reader can be told, and how it refuses. The command line imports this at start-up."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal[
    "table", "images", "documents", "cells", "genes", "motion", "hyperspectral", "photo"
]

_MOST_LISTED = 8


class ReadError(ValueError):
    """A file cannot be read, or can be read in two ways.

    The message writes an option as `name=value`, which the command line shows as --name value.
    """


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keyword arguments of `load`, which documents them."""

    kind: Kind | None = None
    transpose: bool = False
    truth: str | None = None
    id: str | None = None
    text: str | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    header: int | None = None
    skip_row: Sequence[int] = ()
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None
    key: Sequence[str] = ()
    image_size: int = 48


def listing(items: Iterable[object]) -> str:
    """Join the first few items for a message, and count the rest."""
    words = [str(item) for item in items]
    more = f" and {len(words) - _MOST_LISTED} more" if len(words) > _MOST_LISTED else ""
    return ", ".join(words[:_MOST_LISTED]) + more
