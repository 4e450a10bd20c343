"""Writing results as delimited text."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fastsc._arrays import Array
from fastsc._files import replacing
from fastsc.io.dataset import Dataset
from fastsc.io.numbers import is_number

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def label_table(data: Dataset, columns: dict[str, Array]) -> pd.DataFrame:
    """Return the columns, after whatever tells the rows apart: ids, pixel positions or a count."""
    if data.scene_shape:
        places = dict(zip(("y", "x"), np.indices(data.scene_shape).reshape(2, -1), strict=True))
    elif data.ids is None:
        places = {"row": np.arange(1, data.n_rows + 1)}
    else:
        places = {"id" if data.id_name in columns else data.id_name: data.ids}
    return pd.DataFrame(places | columns)


def _as_text(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    risky = isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{cell}" if risky and not is_number(cell) else cell


def delimited(table: pd.DataFrame, separator: str = ",") -> str:
    """Return a table as CSV in which all text stays text."""
    safe = table.apply(
        lambda column: column if column.dtype.kind in "biuf" else column.map(_as_text)
    )
    safe = safe.rename(columns=_as_text)
    return safe.to_csv(sep=separator, index=False, float_format="%.6g", lineterminator="\n")


def write_table(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a table atomically as CSV, or as TSV if the name ends in .tsv."""
    text = delimited(table, "\t" if Path(path).suffix.lower() == ".tsv" else ",")
    with replacing(path) as temporary:
        Path(temporary).write_text(text, encoding="utf-8")
