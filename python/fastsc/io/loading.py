"""`load`: from a path to the reader of its format."""

import dataclasses
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from fastsc.io import cells, containers, folders, pictures, tables, variables
from fastsc.io.dataset import Dataset
from fastsc.io.options import Options, ReadError
from fastsc.pipeline.parameters import check_value


class _Format(NamedTuple):
    read: Callable[[Path, Options], Dataset]
    options: tuple[str, ...]
    """What it can be told. `load` sees to `kind`, and to `transpose` unless that is listed."""


_COLUMNS = ("truth", "id", "text", "drop", "keep", "skip_row", "decimal")
_DELIMITED = _Format(tables.read_delimited, (*_COLUMNS, "header", "separator", "encoding"))
_SPREADSHEET = _Format(tables.read_spreadsheet, (*_COLUMNS, "header", "sheet"))
_ENVI = _Format(pictures.read_envi, ())
_FOLDER = _Format(folders.read_folder, ("encoding", "image_size"))
_FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".ascii", ""), _DELIMITED),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), _SPREADSHEET),
    **dict.fromkeys((".parquet", ".pq"), _Format(tables.read_parquet, _COLUMNS)),
    **dict.fromkeys(
        containers.READERS, _Format(variables.read_variables, ("key", "truth", "transpose"))
    ),
    **dict.fromkeys(pictures.IMAGE_SUFFIXES, _Format(pictures.read_photo, ())),
    ".mtx": _Format(cells.read_matrix_market, ()),
    ".h5ad": _Format(cells.read_h5ad, ("key", "truth")),
    ".hdr": _ENVI,
}


def load(path: str | os.PathLike[str], **options: Any) -> Dataset:
    """Read a file or a folder as samples in rows. Printing the result says how it was read.

    Reads CSV and TSV (also gzipped), Excel, Parquet, NPY, NPZ, MATLAB, HDF5, Matrix Market, 10x
    folders, h5ad, ENVI, a photograph, and a folder of images or texts. No file runs code. The
    options are seldom needed: where a file can be read in two ways, the error names the one to
    give. Columns are given by name or by number, and rows and columns count from 1.

    Parameters
    ----------
    kind : {"table", "images", "documents", "cells", "genes", "motion", "hyperspectral", "photo"}
        What the rows are, where the file does not tell.
    transpose : bool
        Take the columns as the samples.
    truth : str
        The column or variable of known classes, or a file that holds them alone.
    id, text : str
        The column that names the rows; the column of texts to cluster.
    drop, keep : str or list of str
        Columns to leave out; columns to use as features though they look like ids or classes.
    header : int
        The row of column names, or 0 for none.
    skip_row : int or list of int
        Rows to leave out.
    separator, decimal, encoding : str
        Of delimited text. The first two are found if not given; the encoding is UTF-8.
    sheet : str
        The sheet of a workbook.
    key : str or list of str
        The variable that holds the data, or several for views. In h5ad, a layer, "raw" or an
        entry of obsm.
    image_size : int, default=48
        The images of a folder are shrunk until their longer side has this many pixels.

    Raises
    ------
    ReadError
        A ValueError, if the file is damaged or ambiguous.
    ImportError
        If the format's reader is not installed. The message names it.
    """
    path = Path(path).expanduser()
    settings = _settings(options)
    path.stat()
    with reading(path):
        form = _format_of(path)
        truth_file = Path(settings.truth or "")
        truth_is_file = bool(truth_file.suffix) and truth_file.is_file()
        if truth_is_file:
            settings = dataclasses.replace(settings, truth=None)
        for name, default in vars(Options()).items():
            if getattr(settings, name) != default and name not in (
                "kind",
                "transpose",
                *form.options,
            ):
                raise ReadError(f"`{name}` does not apply to this kind of file.")
        data = form.read(path, settings)
        wants_genes = settings.kind == "genes" and data.kind == "cells"
        if wants_genes or (settings.transpose and "transpose" not in form.options):
            data = data.transposed()
        _settle_kind(data, settings)
        if data.kind == "images" and data.image_shape is None:
            pictures.take_as_squares(data, by_columns=path.suffix.lower() == ".mat")
        if truth_is_file:
            _add_truth(data, truth_file)
    data.files.insert(0, path)
    return data


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a format's library raises on a damaged file into a ReadError that names it."""
    try:
        yield
    except ReadError as error:
        raise ReadError(f"{path}: {error}") from error.__cause__
    except UnicodeError as error:
        which = getattr(error, "__notes__", ["it"])[0]
        raise ReadError(
            f"{path}: {which} is not {getattr(error, 'encoding', 'such')} text. Name its encoding, "
            "such as `encoding=cp1252` (Windows) or `encoding=utf-16` (Excel's Unicode text)."
        ) from error
    except (ImportError, MemoryError, PermissionError, Warning):
        raise
    except Exception as error:
        reason = " ".join(str(error).split()) or type(error).__name__
        raise ReadError(f"{path}: cannot be read: {reason}") from error


def _settings(options: dict[str, Any]) -> Options:
    given = {name: value for name, value in options.items() if value is not None}
    for name in given.keys() & {"drop", "keep", "key", "skip_row"}:
        given[name] = (given[name],) if isinstance(given[name], str | int) else tuple(given[name])
    for name in given.keys() & {"truth", "id", "text"}:
        given[name] = str(given[name])
    settings = Options(**given)
    for name in ("kind", "decimal", "header", "image_size"):
        check_value(name, getattr(settings, name), Options.__annotations__[name])
    return settings


def _format_of(path: Path) -> _Format:
    if path.is_dir():
        return _FOLDER
    if not path.is_file():
        raise ReadError("a pipe cannot be read twice, as finding its layout needs. Save it first.")
    if not path.stat().st_size:
        raise ReadError("it is empty.")
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if (suffix in ("", ".dat") or suffix not in _FORMATS) and pictures.envi_header(path):
        return _ENVI
    if suffix not in _FORMATS:
        known = " ".join(filter(None, _FORMATS))
        raise ReadError(f"{suffix} files cannot be read. These can: {known}")
    return _FORMATS[suffix]


def _settle_kind(data: Dataset, settings: Options) -> None:
    data.kind = settings.kind or data.kind
    if data.kind in ("hyperspectral", "photo") and data.scene_shape is None:
        raise ReadError(f"`kind={data.kind}` needs an array of height x width x bands.")
    if isinstance(data.X, list) and data.kind != "table":
        raise ReadError(f"`kind={data.kind}` needs one matrix, and there are several views.")
    if 0 in data.views[0].shape:
        raise ReadError("it holds no data.")
    if any(view.dtype.kind == "c" for view in data.views):
        raise ReadError("it holds complex numbers.")


def _add_truth(data: Dataset, file: Path) -> None:
    values = variables.load_array(file)
    if values.dtype.kind == "U" and values.shape == (data.n_rows + 1,):
        values = values[1:]  # A heading.
    data.truth = variables.classes_for(data, values)
    if data.truth is None:
        raise ReadError(f"it has {data.n_rows} samples, but {file} has shape {values.shape}.")
    data.notes.append(f"Known classes, for scoring only: {file.name}.")
    data.files.append(file)
