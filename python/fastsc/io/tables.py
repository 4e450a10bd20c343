"""Delimited text, spreadsheets and Parquet."""

import csv
import gzip
import itertools
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd

from fastsc._optional import require
from fastsc.io.columns import complete_names, find_column, names_a_role, split_columns
from fastsc.io.dataset import Dataset
from fastsc.io.layout import HEAD_COLUMNS, HEAD_ROWS, Head, find_layout, is_comment, trimmed
from fastsc.io.numbers import find_decimal, is_number, is_text
from fastsc.io.options import Options, ReadError, listing

_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_SEPARATOR_WORDS = {"tab": "\t", "\\t": "\t", "space": " "}
_LONGEST_CELL = 2**31 - 1


class Cells(NamedTuple):
    """A table's body, indexed by row number, with its headings and how it was read."""

    body: pd.DataFrame
    names: list[str] | None
    decimal: str
    notes: list[str]

    def to_dataset(self, options: Options) -> Dataset:
        """Sort the columns into their roles."""
        data = split_columns(self.body, self.names, options, self.decimal)
        data.notes[:0] = self.notes
        return data


def open_text(path: Path, encoding: str) -> IO[str]:
    """Open a text file, which may be gzipped."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, "rt", encoding=encoding)


def split_lines(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Yield the cells of each row. A space stands for any run of blanks."""
    csv.field_size_limit(_LONGEST_CELL)  # A cell may hold a whole document.
    if separator == " ":
        lines = (" ".join(line.split()) for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")


def find_separator(lines: list[str], has_texts: bool = False) -> str:
    """Return the separator under which the rows are equally long and hold numbers."""
    merits, numeric = {}, {}
    for separator in _SEPARATORS:
        rows = [cells for cells in split_lines(lines, separator) if not is_comment(cells)]
        rows = rows[len(rows) // 2 :] or [[]]
        width, count = Counter(map(len, rows)).most_common(1)[0]
        if width > 1 and not (has_texts and separator == " "):
            numeric[separator] = np.mean([is_number(x) for row in rows for x in row[:HEAD_COLUMNS]])
            merits[separator] = round(count / len(rows), 1) + 0.5 * (numeric[separator] > 0)
    if " " in merits:
        merits[" "] -= 0.3  # Spaces also occur inside texts, and commas inside numbers.
    best = max(merits, key=merits.__getitem__, default=",")
    decimal_commas = best == "," and merits.get(" ", 0) > 1 and numeric[" "] > numeric[","]
    return " " if decimal_commas else best


def _head(rows: Iterable[list[Any]], options: Options) -> Head:
    numbered = ((number, trimmed(cells)) for number, cells in enumerate(rows, 1))
    head: Head = {}
    remaining = HEAD_ROWS
    for number, cells in numbered:
        if cells and number not in options.skip_row:
            head[number] = cells
            remaining -= number > (options.header or 0) and not is_comment(cells)
        if not remaining:
            break
    return head


def _sample(head: Head, first_row: int) -> list[list[Any]]:
    return [
        cells for number, cells in head.items() if number >= first_row and not is_comment(cells)
    ]


def _decimal(rows: list[list[Any]], options: Options, separator: str) -> str:
    cells = (cell for row in rows for cell in row[:HEAD_COLUMNS])
    return options.decimal or find_decimal(cells, points_are_usual=separator != ";")


def choose_separator(path: Path, options: Options) -> str:
    """Return the separator that the options give, or else the one that the file uses."""
    if options.separator is not None:
        separator = _SEPARATOR_WORDS.get(options.separator, options.separator)
        if len(separator) != 1:
            raise ReadError(f"`separator` takes one character, tab or space, not {separator!r}.")
        return separator
    with open_text(path, options.encoding) as file:
        filled = (line for line in file if line.strip(" \t\n,;") and not line.startswith("# "))
        lines = list(itertools.islice(filled, HEAD_ROWS))
    if not lines:
        raise ReadError("it holds no data.")
    return find_separator(lines, options.text is not None)


def read_delimited(path: Path, options: Options) -> Dataset:
    """Read CSV and its kin. The first rows settle the layout, and pandas parses the rest."""
    separator = choose_separator(path, options)
    with open_text(path, options.encoding) as file:
        head = _head(split_lines(file, separator), options)
    names, first_row, notes = find_layout(head, options.header)
    sample = _sample(head, first_row)
    if not sample:
        raise ReadError("it has a header but no rows of data.")
    decimal = _decimal(sample, options, separator)
    width = max(len(names or []), *map(len, sample))
    ends_in_words = separator == " " and is_text(sample[-1][-1])

    skipped = {*range(1, first_row), *options.skip_row}
    n_columns = width
    if ends_in_words or any(map(is_comment, head.values())):
        with open_text(path, options.encoding) as file:
            for number, cells in enumerate(split_lines(file, separator), 1):
                if number >= first_row and is_comment(cells):
                    skipped.add(number)
                elif number not in skipped:
                    n_columns = max(n_columns, len(cells))
        if comments := sorted(skipped - {*range(1, first_row), *options.skip_row}):
            notes.append(f"Skipped, comments: row {listing(comments)}.")

    body = _parse(path, options, separator, decimal, skipped, n_columns, names)
    if ends_in_words:
        body = _join_last_words(body, len(names) if names else min(map(len, sample)))
    how = f"Separated by {_SEPARATORS.get(separator, repr(separator))}"
    notes.insert(0, f"{how}, with decimal commas." if decimal == "," else f"{how}.")
    return Cells(body, names, decimal, notes).to_dataset(options)


def _parse(
    path: Path,
    options: Options,
    separator: str,
    decimal: str,
    skipped: set[int],
    width: int,
    names: list[str] | None,
) -> pd.DataFrame:
    with open_text(path, options.encoding) as file:
        rows = enumerate(split_lines(file, separator), 1)
        first = list(itertools.islice((row for n, row in rows if n not in skipped), HEAD_ROWS))
    width = max(width, *map(len, first))  # With the empty cells that end some rows.
    headings = complete_names(names, width)
    # Ids stay as typed: 007 is not 7.
    as_typed = {column for column, name in enumerate(headings) if names_a_role(name)}
    if not all(decimal in cells[0] and is_number(cells[0]) for cells in first if cells):
        as_typed.add(0)
    as_typed |= {find_column(headings, name) for name in (options.id, options.text) if name}
    with open_text(path, options.encoding) as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # Mixed columns are read later.
        body = pd.read_csv(
            file,
            sep=r"\s+" if separator == " " else separator,
            header=None,
            names=range(width),
            index_col=False,
            skiprows={number - 1 for number in skipped},
            skip_blank_lines=False,
            skipinitialspace=True,
            decimal="." if decimal == separator else decimal,
            dtype=dict.fromkeys(as_typed, object),
            keep_default_na=False,
            na_values=[""],
            low_memory=width
            <= HEAD_COLUMNS,  # Its chunks of a wide table are too short to be fast.
        )
    numbers = pd.RangeIndex(1, len(body) + len(skipped) + 1).difference(sorted(skipped))
    return body.set_axis(numbers[: len(body)])


def _join_last_words(body: pd.DataFrame, width: int) -> pd.DataFrame:
    """Where spaces separate the cells, a last column of several words is still one column."""
    words = body.iloc[:, width - 1 :].to_numpy(object)
    joined = [" ".join(str(word) for word in row if not pd.isna(word)) for row in words]
    return pd.concat([body.iloc[:, : width - 1], pd.Series(joined, body.index)], axis=1)


def read_spreadsheet(path: Path, options: Options) -> Dataset:
    """Read a sheet of an Excel or OpenDocument workbook. Formulas give their stored values."""
    calamine = require("python_calamine", "Reading a spreadsheet")
    with calamine.CalamineWorkbook.from_path(path) as workbook:
        sheets = {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False)
            for name in workbook.sheet_names
        }
    filled = [name for name, sheet in sheets.items() if sheet.height]
    if not filled:
        raise ReadError("it holds no data.")
    if options.sheet is None:
        chosen = [name for name in filled if len(filled) == 1 or _has_numbers(sheets[name])]
    else:
        chosen = [name for name in filled if name.casefold() == options.sheet.casefold()]
    if len(chosen) != 1:
        raise ReadError(f"its sheets are {listing(filled)}. Choose one with `sheet=NAME`.")
    rows = sheets[chosen[0]].to_python(skip_empty_area=False)
    margin = sheets[chosen[0]].start[1]
    rows = [cells[margin:] for cells in rows]
    head = _head(rows, options)
    names, first_row, notes = find_layout(head, options.header)
    decimal = _decimal(_sample(head, first_row), options, ",")
    body = pd.DataFrame(rows[first_row - 1 :], index=range(first_row, len(rows) + 1), dtype=object)
    body = body.mask(body == "").infer_objects()
    return Cells(body, names, decimal, [f"Sheet {chosen[0]!r}.", *notes]).to_dataset(options)


def _has_numbers(sheet: Any) -> bool:
    """Tell a sheet of data from one of remarks."""
    return sum(any(map(is_number, cells)) for cells in sheet.to_python(nrows=HEAD_ROWS)) > 1


def read_parquet(path: Path, options: Options) -> Dataset:
    """Read a Parquet file. A column of equally long lists, such as embeddings, is spread out."""
    parquet = require("pyarrow.parquet", "Reading Parquet")
    return frame_dataset(parquet.read_table(path).to_pandas(), options)


def frame_dataset(frame: pd.DataFrame, options: Options) -> Dataset:
    """Sort the columns of a DataFrame into their roles. Its index, if it has one, gives the ids."""
    if not isinstance(frame.index, pd.RangeIndex):
        frame = frame.reset_index(allow_duplicates=True)
    body = pd.concat([_spread(column) for _, column in frame.items()], axis=1)
    body = body.set_axis(pd.RangeIndex(1, len(frame) + 1))
    return split_columns(
        body, [str(name) for name in body.columns], options, options.decimal or "."
    )


def _spread(column: pd.Series) -> Any:
    if column.dtype != object or all(map(pd.api.types.is_scalar, column)):
        return column
    numeric = all(getattr(cell, "dtype", column.dtype).kind in "biuf" for cell in column)
    if numeric and len({cell.shape for cell in column}) == 1:
        return pd.DataFrame(np.stack(column)).add_prefix(f"{column.name} ")
    return column.astype(str)
