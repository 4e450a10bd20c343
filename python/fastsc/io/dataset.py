"""What every reader returns."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fastsc._arrays import Array, Rows
from fastsc.io.options import Kind, ReadError

_NOUNS: dict[Kind, tuple[str, str]] = {
    "table": ("rows", "features"),
    "images": ("images", "pixel values"),
    "documents": ("documents", "terms"),
    "cells": ("cells", "genes"),
    "genes": ("genes", "cells"),
    "motion": ("point tracks", "coordinates"),
    "hyperspectral": ("pixels", "bands"),
    "photo": ("pixels", "colour channels"),
}


@dataclass(eq=False, repr=False)
class Dataset:
    """Samples in rows, with what the file said about them.

    Attributes
    ----------
    X : array, CSR array, or a list of them for several views
        The features alone. A missing value is NaN.
    kind : str
        What the rows are, which picks the application on the command line.
    ids, truth, feature_names : array or None
        A name and a known class for each row, and a name for each column. An unknown class is None.
    id_name : str
        The heading of the ids.
    image_shape : tuple or None
        Where each row is an image, its shape.
    scene_shape : tuple or None
        Where each row is a pixel, the scene's height and width.
    no_data : float or None
        The value that marks the pixels without a measurement.
    edges : array of shape (m, 2) or None
        Pairs of row numbers, where the file holds a graph.
    sources : list or None
        Each row's image file or text, for a pretrained model to read.
    annotated : AnnData or None
        All of an h5ad file.
    notes : list of str
        What was left out, and each choice that the reader made.
    files : list of Path
        The files that were read.
    """

    X: Rows
    kind: Kind = "table"
    ids: Array | None = None
    truth: Array | None = None
    feature_names: Array | None = None
    id_name: str = "id"
    image_shape: tuple[int, ...] | None = None
    scene_shape: tuple[int, ...] | None = None
    no_data: float | None = None
    edges: Array | None = None
    sources: list[Any] | None = None
    annotated: Any = None
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)

    @property
    def views(self) -> list[Rows]:
        """X as a list, also where there is one view."""
        return self.X if isinstance(self.X, list) else [self.X]

    @property
    def n_rows(self) -> int:
        """The number of samples."""
        return self.views[0].shape[0]

    @property
    def noun(self) -> str:
        """What to call the rows."""
        return _NOUNS[self.kind][0]

    @property
    def scene(self) -> Array:
        """The pixels as an array of height x width x bands."""
        if self.scene_shape is None:
            raise ValueError("These rows are not the pixels of a scene.")
        return self.X.reshape(*self.scene_shape, -1)

    def named(self) -> Rows:
        """Return X, as a DataFrame where it is dense and its columns have names."""
        if self.feature_names is None or not isinstance(self.X, np.ndarray):
            return self.X
        return pd.DataFrame(self.X, columns=distinct(self.feature_names), copy=False)

    def transposed(self) -> "Dataset":
        """Return the data with rows and columns exchanged."""
        if isinstance(self.X, list) or self.image_shape or self.scene_shape:
            raise ReadError("`transpose` applies to a single matrix, not to images or views.")
        notes = [*self.notes, "Transposed: the rows and columns above have changed places."]
        return replace(
            self,
            X=sparse.csr_array(self.X.T) if sparse.issparse(self.X) else self.X.T,
            kind="genes" if self.kind == "cells" else "table",
            ids=self.feature_names,
            id_name="gene" if self.kind == "cells" else "id",
            feature_names=self.ids,
            truth=None,
            edges=None,
            sources=None,
            notes=notes,
        )

    def summary(self) -> str:
        """Say what was read, in a few lines."""
        widths = " + ".join(f"{view.shape[1]:,}" for view in self.views)
        line = f"Read {self.n_rows:,} {self.noun} with {widths} {_NOUNS[self.kind][1]}"
        if self.truth is not None:
            line += f", in {pd.Series(self.truth).nunique():,} known classes"
        return "\n  ".join([f"{line}.", *self.notes])

    def __repr__(self) -> str:
        return self.summary()


def distinct(names: Any) -> list[str]:
    """Return the names as text, with a count after the second and later uses of each."""
    uses: dict[str, int] = {}
    result = []
    for name in map(str, names):
        uses[name] = uses.get(name, 0) + 1
        result.append(name if uses[name] == 1 else f"{name} ({uses[name]})")
    return result


def as_classes(values: Any) -> Array:
    """Return known classes as a flat array: whole numbers as integers, unknown ones as None."""
    classes = pd.Series(np.asarray(values).ravel().tolist()).convert_dtypes()
    if classes.isna().any():
        return classes.astype(object).where(classes.notna(), None).to_numpy()
    return classes.to_numpy()


def checked_csr(matrix: Any) -> sparse.csr_array:
    """Return a file's sparse matrix as CSR. SciPy trusts indices, and a damaged file's are wild."""
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return sparse.csr_array(matrix)
