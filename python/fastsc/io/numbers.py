"""Numbers as people type them: decimal commas, grouped thousands, signs and units."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from fastsc.io.options import ReadError

_MISSING = {"", "-", "--", ".", "?", "na", "n/a", "#n/a", "nan", "<na>", "none", "null"}
_SIGNED = re.compile(r"\((?P<bracketed>.+)\)|(?P<trailing>.+)-")
_DECORATION = str.maketrans({"\N{MINUS SIGN}": "-", "$": None, "€": None, "£": None})


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}})+"
    digits = rf"(?:{grouped}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[-+]?(?:(?:{digits})(?:e[-+]?\d+)?|inf|infinity)")


_THOUSANDS = {".": ", '", ",": ". '"}
_PATTERNS = {mark: _number_pattern(mark, others) for mark, others in _THOUSANDS.items()}
_TO_PYTHON = {mark: str.maketrans(mark, ".", others) for mark, others in _THOUSANDS.items()}


def to_number(cell: Any, decimal: str = ".") -> float | None:
    """Return a cell's value: NaN if it is marked as missing, None if it is not a number."""
    if isinstance(cell, int | float):
        return float(cell)
    text = unicodedata.normalize("NFKC", str(cell)).translate(_DECORATION).strip().lower()
    if text in _MISSING:
        return math.nan
    factor = 1.0
    if negative := _SIGNED.fullmatch(text):
        text, factor = negative["bracketed"] or negative["trailing"], -1.0
    if text.endswith("%"):
        text, factor = text[:-1].rstrip(), factor / 100
    if not _PATTERNS[decimal].fullmatch(text):
        return None
    return factor * float(text.translate(_TO_PYTHON[decimal]))


def is_number(cell: Any) -> bool:
    """Return whether a cell holds a number, under either decimal mark."""
    value = to_number(cell)
    return to_number(cell, ",") is not None if value is None else not math.isnan(value)


def is_text(cell: Any) -> bool:
    """Return whether a cell holds neither a number nor a mark for a missing one."""
    return to_number(cell) is None and to_number(cell, ",") is None


def find_decimal(cells: Iterable[Any], points_are_usual: bool) -> str:
    """Return the decimal mark that the cells use, or refuse if they leave it open."""
    votes = {".": 0, ",": 0}
    open_cell = None
    for cell in cells:
        if not isinstance(cell, str) or ("." not in cell and "," not in cell):
            continue
        marks = [mark for mark in votes if to_number(cell, mark) is not None]
        if len(marks) == 1:
            votes[marks[0]] += 1
        elif marks and is_number(cell) and ("," in cell or not points_are_usual):
            open_cell = cell
    if open_cell is not None and not any(votes.values()):
        raise ReadError(
            f"the mark in {open_cell!r} may set off decimals or thousands. "
            "Name the decimal mark: `decimal=.` or `decimal=,`"
        )
    return "," if votes[","] > votes["."] else "."
