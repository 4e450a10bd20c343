"""Finding the samples and their known classes among a file's named arrays."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from fastsc._arrays import Array, Rows, to_dense
from fastsc.io.cells import cell_ranger_dataset
from fastsc.io.containers import READERS, Variables
from fastsc.io.dataset import Dataset, as_classes, checked_csr
from fastsc.io.options import Options, ReadError, listing
from fastsc.io.pictures import IMAGE_SUFFIXES, read_envi, read_pixels, scene_dataset

_DATA_NAMES = ("x", "fea", "data", "features", "cube")
_TRUTH_NAMES = ("y", "gnd", "gt", "labels", "label", "truth", "truelabel", "target", "class", "s")
_VIEW_NAME = re.compile(r"(x|view)_?\d+")


def read_variables(path: Path, options: Options) -> Dataset:
    """Read an NPY, NPZ, MATLAB or HDF5 file."""
    variables = READERS[path.suffix.lower()](path)
    if "matrix.barcodes" in variables:
        return cell_ranger_dataset(variables)
    if _holds_tracks(variables) and not options.key:
        return _tracks(variables)
    truth_name = options.truth or _truth_name(variables, options)
    truth = None if truth_name is None else _get(variables, truth_name)
    truth = to_dense(truth[0] if isinstance(truth, list) else truth) if truth_name else None
    names = list(options.key) or _data_names(variables, truth_name)
    chosen = [_get(variables, name) for name in names]
    arrays = [array for x in chosen for array in (x if isinstance(x, list) else [x])]
    if not all(_is_numeric(array) and array.ndim for array in arrays):
        raise ReadError(f"{listing(names)} does not hold real numbers.")

    notes = [f"Data: {_described(variables, names)}."]
    if len(arrays) == 1 and arrays[0].ndim > 2:
        data = stack_dataset(arrays[0], truth, options)
    else:
        data = _from_matrices(arrays, truth, options, notes)
    if truth is not None:
        _attach_truth(data, truth, str(truth_name), options, notes)
    if "image_shape" in variables and np.prod(variables["image_shape"]) == data.views[0].shape[1]:
        data.kind, data.image_shape = "images", tuple(map(int, variables["image_shape"].ravel()))
    if getattr(variables.get("edges"), "shape", ())[1:] == (2,):
        data.edges = variables["edges"]
    data.notes[:0] = notes
    return data


def load_array(source: str | Path, beside: str | Path | None = None) -> Array:
    """Read one array, such as a mask or a map of classes.

    `source` is a file that holds nothing else (NPY, NPZ, MATLAB, ENVI, an image, or text with a
    value on each line), or the name of a variable in the file `beside`.
    """
    path = Path(source)
    suffix = path.suffix.lower()
    if not path.is_file():
        if beside is None or Path(beside).suffix.lower() not in READERS:
            raise ReadError(f"There is no file {str(source)!r}.")
        variables = READERS[Path(beside).suffix.lower()](Path(beside))
        return to_dense(_get(variables, str(source)))
    if suffix in IMAGE_SUFFIXES:
        return read_pixels(path)
    if suffix == ".hdr":
        return read_envi(path, Options()).scene.squeeze()
    if suffix not in READERS:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        return np.array([line.strip() for line in lines if line.strip()])
    variables = READERS[suffix](path)
    if len(variables) != 1:
        raise ReadError(f"{path} must hold one array, not {_described(variables, variables)}.")
    return to_dense(variables.popitem()[1])


def _is_numeric(value: Any) -> bool:
    if isinstance(value, list):
        return all(map(_is_numeric, value))
    return hasattr(value, "dtype") and value.dtype.kind in "biuf"


def _is_matrix(value: Any) -> bool:
    if isinstance(value, list):
        return all(map(_is_matrix, value))
    return _is_numeric(value) and sum(size > 1 for size in value.shape) > 1


def _described(variables: Variables, names: Any) -> str:
    def shape(value: Any) -> str:
        if isinstance(value, list):
            return listing(map(shape, value))
        return " x ".join(map(str, np.shape(value))) or "one value"

    return listing(f"{name} ({shape(variables[name])})" for name in names) or "nothing"


def _get(variables: Variables, name: str) -> Any:
    if name not in variables:
        raise ReadError(f"there is no {name!r} in it, only {_described(variables, variables)}.")
    return variables[name]


def _short(name: str) -> str:
    return name.rpartition(".")[2].lower()


def _truth_name(variables: Variables, options: Options) -> str | None:
    has_scene = any(getattr(value, "ndim", 0) == 3 for value in variables.values())

    def could_be_classes(value: Any) -> bool:
        value = value[0] if isinstance(value, list) else value
        if not _is_matrix(value):
            return np.size(value) > 1
        return not sparse.issparse(value) and has_scene and value.ndim == 2

    names = [name for name in variables if name not in options.key and len(variables) > 1]
    usual = (name for wanted in _TRUTH_NAMES for name in names if _short(name) == wanted)
    return next((name for name in usual if could_be_classes(variables[name])), None)


def _data_names(variables: Variables, truth_name: str | None) -> list[str]:
    others = [name for name in variables if name != truth_name]
    matrices = [name for name in others if _is_matrix(variables[name])]
    usual = [name for name in matrices if _short(name) in _DATA_NAMES]
    views = [name for name in matrices if _VIEW_NAME.fullmatch(_short(name))]
    if len(usual) == 1 or len(matrices) == 1:
        return usual or matrices
    # Equally wide matrices may as well be separate sets of samples, so they are not guessed at.
    if not usual and len({np.shape(variables[name]) for name in views}) > 1:
        return views
    if len(others) == 1:
        return others
    raise ReadError(
        f"it holds {_described(variables, matrices or variables)}. "
        "Choose the data with `key=NAME`; several keys are taken as views."
    )


def _holds_tracks(variables: Variables) -> bool:
    """The Hopkins layout: x is 3 x points x frames, and s holds the motions."""
    shape: Any = getattr(variables.get("x"), "shape", ())
    return len(shape) == 3 and shape[0] == 3 and bool((variables["x"][2] == 1).all())


def _tracks(variables: Variables) -> Dataset:
    x = variables["x"]
    data = Dataset(x[:2].transpose(1, 2, 0).reshape(x.shape[1], -1), "motion")
    data.notes.append(f"Data: x, points tracked over {x.shape[2]} frames.")
    if "s" in variables:
        _attach_truth(data, variables["s"], "s", Options(), data.notes)
    return data


def _from_matrices(
    arrays: list[Any], truth: Array | None, options: Options, notes: list[str]
) -> Dataset:
    views: list[Rows] = [array.reshape(-1, 1) if array.ndim == 1 else array for array in arrays]
    if any(view.ndim != 2 for view in views):
        raise ReadError("each view must be a matrix.")
    heights, widths = ({view.shape[axis] for view in views} for axis in (0, 1))
    if options.transpose:
        reason = "as asked"
    elif truth is not None and heights != {truth.size} == widths:
        reason = "since there is a known class for each column"
    elif len(heights) > 1 == len(widths) and truth is not None:
        reason = "since the views agree in that direction only"
    else:
        reason = ""
    if reason:
        views, heights = [view.T for view in views], widths
        notes.append(f"The columns are the samples, {reason}.")
    if len(heights) > 1:
        raise ReadError(
            f"its views have {listing(sorted(heights))} rows. Choose one with `key=NAME`, "
            "or give `transpose` if their columns are the samples."
        )
    views = [checked_csr(view) if sparse.issparse(view) else view for view in views]
    return Dataset(views if len(views) > 1 else views[0])


def stack_dataset(stack: Array, truth: Array | None, options: Options) -> Dataset:
    """Read an array of three or more axes as images, tracks or one scene."""
    kind, shape = options.kind, stack.shape
    is_map = truth is not None and truth.shape == shape[:2]
    if stack.ndim == 3 and (kind in ("hyperspectral", "photo") or (kind is None and is_map)):
        if options.transpose:
            stack = np.moveaxis(stack, 0, -1)
        return scene_dataset(stack, kind or "hyperspectral")
    n_known = -1 if truth is None else truth.size
    if options.transpose or shape[0] != n_known == shape[-1]:
        stack = np.moveaxis(stack, -1, 0)
    elif kind is None and stack.ndim == 3 and n_known != shape[0] and shape[1] != shape[2]:
        raise ReadError(
            f"an array of {' x '.join(map(str, shape))} may be height x width x bands "
            "(`kind=hyperspectral`), images along the first axis (`kind=images`; with `transpose`, "
            "along the last), or points x frames x 2 (`kind=motion`)."
        )
    rows = stack.reshape(len(stack), -1)
    if kind == "motion":
        if stack.shape[2:] != (2,):
            raise ReadError(f"tracks must be points x frames x 2, not {stack.shape}.")
        return Dataset(rows, "motion")
    image_shape = tuple(size for size in stack.shape[1:] if size > 1)
    if len(image_shape) == 3 and image_shape[0] == 3 != image_shape[2]:
        rows = np.moveaxis(stack.reshape(-1, *image_shape), 1, -1).reshape(len(stack), -1)
        image_shape = (*image_shape[1:], 3)
    is_picture = len(image_shape) == 2 or image_shape[2:] == (3,)
    return Dataset(rows, "images", image_shape=image_shape) if is_picture else Dataset(rows)


def classes_for(data: Dataset, truth: Array) -> Array | None:
    """Return an array as one class for each row of the data, or None if it does not fit them."""
    if data.scene_shape and truth.shape == data.scene_shape:
        return as_classes(np.where(truth == 0, np.nan, truth))  # 0 marks unlabelled pixels.
    fits = truth.size == data.n_rows == max(truth.shape, default=0)
    return as_classes(truth) if fits else None


def _attach_truth(
    data: Dataset, truth: Array, name: str, options: Options, notes: list[str]
) -> None:
    data.truth = classes_for(data, truth)
    if data.truth is not None:
        notes.append(f"Known classes, for scoring only: {name}.")
    elif options.truth:
        raise ReadError(f"{name!r} has shape {truth.shape}, but there are {data.n_rows} samples.")
    else:
        notes.append(f"Left out, since it does not give a class for each sample: {name}.")
