"""Sorting a table's columns into features, ids, known classes and text."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fastsc._arrays import Array
from fastsc.io.dataset import Dataset, as_classes, distinct
from fastsc.io.numbers import to_number
from fastsc.io.options import Options, ReadError, listing
from fastsc.io.texts import count_terms

_ID_NAME = re.compile(
    r"(.* )?(id|uid|uuid)|id .*|#|unnamed 0|index|idx|no|nr|name|barcode|file ?(name)?"
    r"|(row|sample|subject|patient|participant|customer|user|case|record|cell|gene|node)"
    r"( ?(id|no|nr|number|name|code)s?)?"
)
_TRUTH_NAME = re.compile(
    r"(.* )?(label|class|truth)|labels|y|y true|gnd|gt|target|cluster|group|category|species"
    r"|cell ?type|type|diagnosis|outcome|digit"
)
_SUMMARY_ROW = re.compile(r"(grand )?totals?|sum|mean|average")
_MOST_CLASSES_UNNAMED = 50


def _words(name: Any) -> str:
    """Return a name in lower-case words: SampleID, sample_id and Sample.Id are all alike."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return " ".join(re.findall(r"[^\W_]+|#", spaced.lower()))


def names_a_role(name: Any) -> bool:
    """Return whether a heading is a usual one for ids or for known classes."""
    words = _words(name)
    return bool(_ID_NAME.fullmatch(words) or _TRUTH_NAME.fullmatch(words))


def find_column(names: Sequence[str], wanted: str | int) -> int:
    """Return the position of a column given by name, in any letter case, or by number from 1."""
    wanted = str(wanted).strip()
    for spelling in (str, str.casefold):
        spelled = [spelling(name) for name in names]
        if spelling(wanted) in spelled:
            return spelled.index(spelling(wanted))
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    raise ReadError(f"there is no column {wanted!r}. The columns are: {listing(names)}.")


def complete_names(names: Sequence[str] | None, width: int) -> list[str]:
    """Return a name for each of `width` columns, from its number where it has no heading."""
    padded = [*(names or []), *[""] * width][:width]
    return distinct(name or f"column {number}" for number, name in enumerate(padded, 1))


class _Table:
    """The cells of a table, their values as numbers, and the columns that have no role yet."""

    def __init__(self, cells: pd.DataFrame, names: Sequence[str] | None, decimal: str) -> None:
        self.cells = cells
        self.has_header = names is not None
        self.headings = [*(names or []), *[""] * cells.shape[1]]
        self.names = complete_names(names, cells.shape[1])
        self.notes: list[str] = []
        self.values = np.full(cells.shape, np.nan)
        self.is_word = np.zeros(cells.shape, bool)
        typed = np.array([dtype.kind in "biuf" for dtype in cells.dtypes], bool)
        self.values[:, typed] = cells.loc[:, typed].to_numpy(float, na_value=np.nan)
        for column in np.flatnonzero(~typed):
            codes, kinds = pd.factorize(cells.iloc[:, column])
            # The last entry serves code -1, an empty cell.
            numbers = [*(to_number(kind, decimal) for kind in kinds), np.nan]
            self.values[:, column] = np.array(numbers, float)[codes]
            self.is_word[:, column] = np.array([number is None for number in numbers])[codes]
        self.free = np.ones(cells.shape[1], bool)

    def keep_rows(self, kept: Array) -> None:
        if not kept.all():
            self.cells = self.cells[kept]
            self.values, self.is_word = self.values[kept], self.is_word[kept]

    def text(self, column: int) -> Array:
        cells = self.cells.iloc[:, column]
        cells = cells.convert_dtypes() if cells.dtype.kind == "f" else cells
        return np.array(["" if pd.isna(cell) else str(cell).strip() for cell in cells], object)

    def take(self, wanted: str | None) -> int | None:
        if wanted is None:
            return None
        column = find_column(self.names, wanted)
        self.free[column] = False
        return column

    def leave_out(self, columns: Array, reason: str) -> None:
        if names := [self.names[column] for column in np.flatnonzero(columns & self.free)]:
            self.notes.append(f"Left out, {reason}: {listing(names)}.")
        self.free &= ~columns


def split_columns(
    cells: pd.DataFrame, names: Sequence[str] | None, options: Options, decimal: str = "."
) -> Dataset:
    """Return a table as a data set. The index of `cells` holds the row numbers for messages."""
    table = _Table(cells, names, decimal)
    _remove_rows_without_data(table, options)
    for name in options.drop:
        table.take(name)
    if dropped := [table.names[column] for column in np.flatnonzero(~table.free)]:
        table.notes.append(f"Left out, as asked: {listing(dropped)}.")
    kept = [column for name in options.keep if (column := table.take(name)) is not None]
    ids, truth, text = (table.take(name) for name in (options.id, options.truth, options.text))

    n_words, n_numbers = table.is_word.sum(axis=0), (~np.isnan(table.values)).sum(axis=0)
    empty, wordy = n_words + n_numbers == 0, n_words > n_numbers
    _refuse_stray_cells(table, n_words + n_numbers)
    table.free &= ~(empty & np.array([not name for name in table.headings[: len(empty)]]))
    table.leave_out(empty, "empty")
    whole: Any = ~(table.values > np.floor(table.values)).any(axis=0)
    ids = _choose_ids(table, ids, wordy, whole)
    truth = _choose_truth(table, truth, wordy, whole)
    if text is None:
        table.leave_out(wordy, "not numbers")
        _warn_of_suspects(table, whole)
        table.free[kept] = True
        data = _features(table)
    else:
        table.leave_out(table.free, "since the texts are clustered")
        data = count_terms(table.text(text).tolist())
    if ids is not None:
        data.ids, data.id_name = table.text(ids), table.headings[ids] or "id"
    if truth is not None:
        numeric = not table.is_word[:, truth].any()
        classes = table.values[:, truth] if numeric else [x or None for x in table.text(truth)]
        data.truth = as_classes(classes)
    data.notes[:0] = table.notes
    return data


def _remove_rows_without_data(table: _Table, options: Options) -> None:
    table.keep_rows(~table.cells.index.isin(options.skip_row))
    if options.skip_row:
        table.notes.append(f"Skipped as asked: row {listing(options.skip_row)}.")
    blank: Any = ~table.is_word.any(axis=1) & np.isnan(table.values).all(axis=1)
    # A row of NA marks is a sample without measurements; only a row with nothing in it is layout.
    suspects = table.cells[blank].to_numpy(object)
    blank[blank] = [all(pd.isna(x) or not str(x).strip() for x in row) for row in suspects]
    inside = blank & (np.cumsum(~blank[::-1])[::-1] > 0) & (np.cumsum(~blank) > 0)
    if inside.any():
        table.notes.append(f"Skipped, empty: row {listing(table.cells.index[inside])}.")
    table.keep_rows(~blank)
    while len(table.cells) > 2 and _ends_in_summary(table):
        table.notes.append(f"Skipped, a summary of the others: row {table.cells.index[-1]}.")
        table.keep_rows(np.arange(len(table.cells)) < len(table.cells) - 1)
    if not len(table.cells):
        raise ReadError("it has a header but no rows of data.")


def _ends_in_summary(table: _Table) -> bool:
    words = table.cells.iloc[-1].to_numpy(object)[table.is_word[-1]]
    if len(words) == 1 and _SUMMARY_ROW.fullmatch(_words(words[0])):
        return not (table.cells.iloc[:-1].to_numpy(object)[table.is_word[:-1]] == words[0]).any()
    with np.errstate(invalid="ignore"):
        last, sums = table.values[-1], np.nansum(table.values[:-1], axis=0)
    given = np.isfinite(last) & (last != 0)
    enough = len(table.cells) > 5 and given.sum() > 1 and np.abs(last[given]).max() > 1
    return bool(enough and np.allclose(last[given], sums[given], rtol=1e-6, atol=0))


def _refuse_stray_cells(table: _Table, n_filled: Array) -> None:
    """A few cells right of the last column mean that their rows have slipped."""
    last = np.flatnonzero(n_filled)[-1] if n_filled.any() else 0
    if table.free[last] and not table.headings[last] and 0 < 2 * n_filled[last] < len(table.cells):
        row = table.cells.index[table.text(last) != ""][0]
        raise ReadError(
            f"row {row} has more cells than the other rows. "
            f"Mend it, or give `skip_row={row}` or `drop={last + 1}`."
        )


def _choose_ids(table: _Table, ids: int | None, wordy: Array, whole: Array) -> int | None:
    """Return the column of ids, and leave out any others that identify rows."""
    values, n_rows = table.values, len(table.values)
    named = np.array([bool(_ID_NAME.fullmatch(_words(name))) for name in table.names])
    named[0] |= table.has_header and not table.headings[0]
    counts_rows = np.zeros_like(named)
    counts_rows[whole] = (np.diff(values[:, whole], axis=0) == 1).all(axis=0) & (n_rows >= 5)
    found = table.free & ((named & (wordy | whole)) | counts_rows)
    # Among counts, a gene may be called NO or ID. Only the first column's name is trusted there.
    if whole[table.free & ~wordy].all() and table.free.sum() > 100:
        found[1:] &= (wordy | counts_rows)[1:]
    if ids is None:
        candidates = [*np.flatnonzero(found), *np.flatnonzero(table.free & wordy)]
        unique = (column for column in candidates if len(set(table.text(column))) == n_rows)
        ids = next(unique, candidates[0] if found.any() else None)
    if ids is not None:
        table.free[ids] = False
        table.notes.append(f"Ids: {table.names[ids]}.")
    table.leave_out(found & ~wordy, "ids (`keep=COLUMN` makes one a feature)")
    return ids


def _choose_truth(table: _Table, truth: int | None, wordy: Array, whole: Array) -> int | None:
    """Return the column of known classes, and leave out any others that are named like one."""
    words = [_words(name) for name in table.names]
    named = np.array([bool(_TRUTH_NAME.fullmatch(name)) for name in words])
    if "x" in words and "y" in words:
        named[words.index("y")] = False
    if not table.has_header and (wordy & table.free).sum() == 1:
        named |= wordy
    found = named & table.free & (wordy | whole)
    for column in np.flatnonzero(found).tolist():
        found[column] = len(set(table.text(column))) < len(table.cells)
    if truth is None and found.any():
        truth = int(np.flatnonzero(found)[0])
    if truth is not None:
        table.free[truth] = False
        table.notes.append(f"Known classes, for scoring only: {table.names[truth]}.")
    table.leave_out(found & ~wordy, "classes (`keep=COLUMN` makes one a feature)")
    return truth


def _warn_of_suspects(table: _Table, whole: Array) -> None:
    """Point at a first or last feature that looks like ids or classes but is not named so."""
    features = np.flatnonzero(table.free)
    if len(features) < 3 or len(table.values) < 10:
        return
    for column in features[[0, -1]][whole[features[[0, -1]]]]:
        values = table.values[:, column]
        kinds = np.unique(values)
        alone = whole[features].sum() <= 2 and not whole[features[1:-1]].any()
        few = 1 < len(kinds) <= min(_MOST_CLASSES_UNNAMED, len(values) / 3)
        sorted_up = bool((np.diff(values) >= 0).all())
        if few and (alone or sorted_up):
            looks, option = "classes", "truth"
        elif len(kinds) == len(values) and (alone or sorted_up):
            looks, option = "ids", "id"
        else:
            continue
        warnings.warn(
            f"{table.names[column]!r} is used as a feature, but looks like {looks}. "
            f"Settle it with `{option}={column + 1}` or `keep={column + 1}`.",
            stacklevel=2,
        )


def _features(table: _Table) -> Dataset:
    features = np.flatnonzero(table.free)
    if not len(features):
        raise ReadError(
            f"none of its columns ({listing(table.names)}) holds measurements. "
            "To cluster a column of texts, give `text=COLUMN`."
        )
    X = table.values if table.free.all() else np.ascontiguousarray(table.values[:, features])
    unusable = table.is_word[:, features] | np.isinf(X)
    missing = np.isnan(X)

    def place(cells: Array) -> tuple[int, int, int]:
        row, feature = np.unravel_index(cells.argmax(), cells.shape)
        return int(row), table.cells.index[row], features[feature]

    if unusable.any():
        row, number, column = place(unusable)
        raise ReadError(
            f"row {number}, column {table.names[column]!r} holds "
            f"{str(table.cells.iat[row, column])[:40]!r}, which is not a finite number. "
            f"Mend it, or give `skip_row={number}` or `drop={column + 1}`."
        )
    data = Dataset(X, feature_names=np.array(table.names, object)[features])
    data.notes.append(f"Features: {listing(data.feature_names)}.")  # type: ignore[arg-type]
    if missing.any():
        _, number, column = place(missing)
        data.notes.append(
            f"Missing values: {missing.sum():,}, the first in row {number}, "
            f"column {table.names[column]!r}."
        )
    return data
