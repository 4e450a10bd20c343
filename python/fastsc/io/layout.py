"""Where a table starts in a sheet of cells, and which row names its columns."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastsc.io.columns import names_a_role
from fastsc.io.numbers import is_number, is_text, to_number
from fastsc.io.options import ReadError, listing

Head: TypeAlias = dict[int, list[Any]]
"""The first rows that are not empty, by row number from 1."""

HEAD_ROWS = 60
"""Enough to get past the longest usual preamble."""
HEAD_COLUMNS = 200
"""Wide tables are judged on this many columns, to keep the cell-by-cell look quick."""


class Layout(NamedTuple):
    """The column names if there are any, the number of the first data row, and what was skipped."""

    names: list[str] | None
    first_row: int
    notes: list[str]


def trimmed(cells: list[Any]) -> list[Any]:
    """Return a row without the empty cells at its end."""
    end = len(cells)
    while end and not str(cells[end - 1]).strip():
        end -= 1
    return cells[:end]


def is_comment(cells: list[Any]) -> bool:
    """Return whether a row starts with # and is not a sample whose id does."""
    first = str(cells[0]).strip() if cells else ""
    if not first.startswith("#"):
        return first.startswith("```")  # The fence around a table copied from Markdown.
    return first.strip("#") == "" or first[1] in "# " or not any(map(is_number, cells[1:]))


def find_layout(head: Head, header: int | None) -> Layout:
    """Find the header and the first data row. `header` is a row number, or 0 for none."""
    rows = {number: cells for number, cells in head.items() if not is_comment(cells)}
    if not rows:
        raise ReadError("it holds no data.")
    if header is None:
        header, first_row = _guess_header(head, rows)
    elif header and header not in head:
        raise ReadError(f"row {header}, given as the header, is empty.")
    else:
        first_row = header + 1
    notes = [f"Row {header} names the columns." if header else "No header: every row is data."]
    if skipped := [number for number in head if number < first_row and number != header]:
        notes.append(f"Skipped above the data: row {listing(skipped)}.")
    return Layout(_names(head[header], rows) if header else None, first_row, notes)


def _names(cells: list[Any], rows: Head) -> list[str]:
    names = [_name(cell) for cell in cells]
    last = list(rows.values())[-1]
    if names[0] == "#" and len(names) == len(last) + 1:
        return names[1:]
    names[0] = names[0].removeprefix("# ")
    # R writes no heading over the row names.
    return ["", *names] if len(names) == len(last) - 1 and _has_row_names(rows) else names


def _name(cell: Any) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def _has_row_names(rows: Head) -> bool:
    body = _later_half(rows)
    first = [str(cells[0]) for cells in body]
    regular = len({len(cells) for cells in body}) == 1
    return (
        regular and len(set(first)) == len(first) and all(is_text(x) or x.isdigit() for x in first)
    )


def _later_half(rows: Head) -> list[list[Any]]:
    return list(rows.values())[len(rows) // 2 :]


def _guess_header(head: Head, rows: Head) -> tuple[int, int]:
    """Return the numbers of the header row (0 for none) and of the first data row."""
    body = _later_half(rows)
    width = sorted(map(len, body))[len(body) // 2]

    def cell(cells: list[Any], column: int) -> Any:
        return cells[column] if column < len(cells) else ""

    numeric = [
        column
        for column in range(min(width, HEAD_COLUMNS))
        if 2 * sum(is_number(cell(cells, column)) for cells in body) >= len(body)
    ]
    if not numeric:
        header = next(number for number, cells in rows.items() if len(cells) >= width)
        return header, header + 1

    def count(cells: list[Any], test: Any) -> int:
        return sum(test(cell(cells, column)) for column in numeric)

    first = next(
        (number for number, cells in rows.items() if 2 * count(cells, is_number) > len(numeric)),
        max(rows),
    )
    above = {number: cells for number, cells in rows.items() if number < first}
    if not above and first - 1 in head and len(head[first - 1]) in (width, width + 1):
        above = {first - 1: head[first - 1]}  # NumPy writes its header as a comment.
    # A title, group names and units fill fewer columns than the names do, or repeat themselves.
    variety = {
        number: len({_name(x) for x in cells} - {""})
        for number, cells in above.items()
        if count(cells, is_text)
    }
    header = max(variety, key=lambda number: (variety[number], -number), default=0)
    if not header or 2 * variety[header] <= width - (width == 2):
        if _numbers_are_names(rows, first, numeric):
            return first, first + 1
        header = 0

    def is_sample(cells: list[Any]) -> bool:
        """Whether a row with few numbers is data with gaps, and not a title or units."""
        if all(not _name(x).strip("-") for x in cells):
            return False
        if header:
            return not count(cells, is_text) or count(cells, is_number) > count(cells, is_text)
        return len(cells) >= width or (is_number(cells[0]) and not count(cells, is_text))

    samples = (number for number in rows if header < number < first and is_sample(rows[number]))
    return header, next(samples, first)


def _numbers_are_names(rows: Head, first: int, numeric: list[int]) -> bool:
    """Return whether a first row of numbers is a header: wavelengths, years, or 0, 1, 2."""
    cells = rows[first]
    below = [others for number, others in rows.items() if number > first]
    if not below:
        return False
    if any(names_a_role(cell) and all(cell not in row for row in below) for cell in cells[:3]):
        return True

    def values(row: list[Any]) -> Any:
        found = [to_number(x) if to_number(x) is not None else to_number(x, ",") for x in row]
        return np.array([found[c] for c in numeric[1:] if c < len(found)], dtype=float)

    def is_axis(row: list[Any]) -> bool:
        if len(row) > 1 and all(_name(x) == str(place) for place, x in enumerate(row)):
            return True
        steps = np.diff(values(row[:HEAD_COLUMNS]))
        ordered = len(steps) > 0 and bool((steps > 0).all() or (steps < 0).all())
        return ordered and (
            len(steps) >= 7 or set(steps) == {1} or len(steps) > 1 == len(set(steps))
        )

    axis = is_axis(cells) and 4 * sum(map(is_axis, below)) <= len(below)
    corner = _name(cells[0])
    stray_word = numeric[0] == 0 and is_text(corner)  # A heading, or a spoilt first value.
    if (corner == "" and (axis or _has_row_names(rows))) or (stray_word and axis):
        return True
    if not (axis or stray_word):
        return False
    own, others = values(cells), np.concatenate([values(row[:HEAD_COLUMNS]) for row in below])
    if axis and (len(own) >= 6 or (others % 1 > 0).any() or not np.isin(own, others).any()):
        return True
    raise ReadError(
        f"row {first} ({listing(cells)}) may be column names or data. "
        f"Give `header={first}` for names, or `header=0` for data."
    )
