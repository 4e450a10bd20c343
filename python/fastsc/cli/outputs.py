"""The files that a command writes: checked before the work, and written atomically after it."""

import os
from collections.abc import Iterable
from pathlib import Path

import click
import numpy as np
import pandas as pd

from fastsc._files import replacing
from fastsc._optional import require
from fastsc.apps.result import Result
from fastsc.io.dataset import Dataset
from fastsc.io.writing import delimited, write_table

STDOUT = Path("-")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", "")
LABEL_SUFFIXES = (*TABLE_SUFFIXES, ".npy", ".h5ad", ".png")


def check_suffix(path: Path | None, suffixes: tuple[str, ...]) -> None:
    """Refuse a name that promises a format which is not written."""
    if path and path.suffix.lower() not in suffixes:
        raise ValueError(
            f"Cannot write {path}: end its name in {', '.join(filter(None, suffixes))}."
        )


def check_labels(paths: Iterable[Path], data: Dataset) -> None:
    """Refuse files of labels that could not be written for this data."""
    for path in paths:
        check_suffix(path, LABEL_SUFFIXES)
        if path.suffix.lower() == ".png":
            if data.scene_shape is None:
                raise ValueError(f"Cannot write {path}: only a cube or a photograph gives a map.")
            require("matplotlib", "Drawing a map")
        if path.suffix.lower() == ".h5ad":
            if isinstance(data.X, list):
                raise ValueError(f"Cannot write {path}: an h5ad file holds one view.")
            require("anndata", "Writing an h5ad file")


def check_places(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """Refuse to write over an input, twice to one place, or where nothing can be written."""

    def identity(path: Path) -> tuple[int, int]:
        return (status := path.stat()).st_dev, status.st_ino

    read = set(map(identity, inputs))
    taken = set()
    for path in filter(None, outputs):
        place = path.resolve()
        if place in taken:
            raise ValueError(f"{path} is given for two outputs.")
        taken.add(place)
        if path == STDOUT:
            continue
        if path.exists() and identity(path) in read:
            raise ValueError(f"{path} is an input, and will not be overwritten. Give another name.")
        if not place.parent.is_dir():
            raise ValueError(f"Cannot write {path}: there is no folder {path.parent}.")
        if not os.access(place.parent, os.W_OK):
            raise ValueError(f"Cannot write {path}: no permission to write in {path.parent}.")


def put_table(table: pd.DataFrame, path: Path) -> None:
    """Write a table to a file or to stdout."""
    if path == STDOUT:
        click.echo(delimited(table).encode(), nl=False)
    else:
        write_table(table, path)


def put_labels(result: Result, path: Path) -> None:
    """Write labels in the format that the name asks for."""
    suffix = path.suffix.lower()
    if suffix in TABLE_SUFFIXES:
        put_table(result.to_frame(), path)
        return
    with replacing(path) as temporary:
        if suffix == ".npy":
            with open(temporary, "wb") as file:
                np.save(file, result.labels)
        elif suffix == ".png":
            from fastsc.plot.scenes import save_map

            save_map(result, temporary)
        else:
            from fastsc.apps.cells import write_h5ad

            write_h5ad(result, temporary)
