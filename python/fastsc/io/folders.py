"""Folders of images or texts, whose subfolders name the known classes, and 10x folders."""

from pathlib import Path

import numpy as np

from fastsc.io.cells import MATRIX_FILES, read_matrix_market
from fastsc.io.dataset import Dataset
from fastsc.io.options import Options, ReadError, listing
from fastsc.io.pictures import IMAGE_SUFFIXES, read_images
from fastsc.io.texts import count_terms

_TEXT_SUFFIXES = (".txt", ".md", ".rst", ".text", "")


def read_folder(folder: Path, options: Options) -> Dataset:
    """Read a 10x folder, or else whichever of images and texts the folder has more of."""
    if matrices := [path for pattern in MATRIX_FILES for path in folder.glob(pattern)]:
        if len(matrices) > 1:
            raise ReadError(f"it holds several matrices. Give one of {listing(sorted(matrices))}.")
        data = read_matrix_market(matrices[0], options)
        data.files.append(matrices[0])
        return data
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    names = sorted(name for name in found if not any(part[0] == "." for part in name.parts))
    images = [name for name in names if name.suffix.lower() in IMAGE_SUFFIXES]
    texts = [name for name in names if name.suffix.lower() in _TEXT_SUFFIXES]
    chosen = {"images": images, "documents": texts}.get(
        str(options.kind), max(images, texts, key=len)
    )
    if not chosen:
        raise ReadError("the folder holds no images, no text files and no 10x matrix.")
    files = [folder / name for name in chosen]
    if chosen is images:
        data = read_images(files, options.image_size)
    else:
        data = count_terms([_text(file, options.encoding) for file in files])
    data.ids, data.id_name = np.array([name.as_posix() for name in chosen], object), "file"
    data.files = files
    classes = [name.parent.as_posix() if name.parent.name else None for name in chosen]
    if 1 < len(set(classes)) < len(classes):
        data.truth = np.array(classes, object)
        data.notes.append("Known classes, for scoring only: the subfolders.")
    if others := sorted(set(names) - set(chosen)):
        data.notes.append(f"Left out, not {data.kind}: {listing(others)}.")
    return data


def _text(file: Path, encoding: str) -> str:
    try:
        return file.read_text(encoding=encoding)
    except UnicodeError as error:
        error.add_note(file.name)
        raise
