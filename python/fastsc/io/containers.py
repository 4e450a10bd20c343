"""Files that hold named arrays: NPY, NPZ, MATLAB and HDF5. None of these readers unpickles."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import scipy.io
from scipy import sparse

from fastsc._optional import require
from fastsc.io.options import ReadError

Variables: TypeAlias = dict[str, Any]
"""By name: arrays, sparse matrices, and lists of them for MATLAB's cell arrays."""

_CSR_PARTS = ("data", "indices", "indptr", "shape")
_HDF5_MATLAB_VERSION = 2


def read_npy(path: Path) -> Variables:
    """Map the file into memory, so that one larger than memory can be read in blocks."""
    return {path.stem: np.lib.format.open_memmap(path, mode="r")}


def read_npz(path: Path) -> Variables:
    """Read an archive of arrays, or a sparse matrix that SciPy saved."""
    variables = {}
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        if {"format", "data", "shape"} <= set(archive):
            return {path.stem: sparse.load_npz(path)}
        for name in archive:
            try:
                variables[name] = archive[name]
            except ValueError as error:
                if "allow_pickle" not in str(error):
                    raise
                raise ReadError(
                    f"{name!r} holds pickled Python objects, which could run code when loaded. "
                    "Save it as numbers, or as text with astype(str)."
                ) from error
    for prefix in [name.removesuffix("indptr") for name in variables if name.endswith("indptr")]:
        if all(prefix + part in variables for part in _CSR_PARTS):
            *parts, shape = (variables.pop(prefix + part) for part in _CSR_PARTS)
            variables[prefix.rstrip("_") or "X"] = sparse.csr_array(tuple(parts), tuple(shape))
    return variables


def read_matlab(path: Path) -> Variables:
    """Read a MATLAB file of any version. A field of a struct is named struct.field."""
    with path.open("rb") as file:
        if scipy.io.matlab.matfile_version(file)[0] == _HDF5_MATLAB_VERSION:
            return read_hdf5(path)
        stored = scipy.io.loadmat(file)
    return dict(item for name in stored if name[:2] != "__" for item in _flat(name, stored[name]))


def _flat(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _flat(f"{name}.{field}", value.flat[0][field])
    elif value.dtype == object:
        yield name, _cell_array(list(value.ravel(order="F")))
    else:
        yield name, value


def _cell_array(cells: list[Any]) -> Any:
    if all(getattr(cell, "shape", None) in ((), (1,), (1, 1)) for cell in cells):
        return np.array([cell.item() for cell in cells])
    return cells


def read_hdf5(path: Path) -> Variables:
    """Read an HDF5 file, which is also what MATLAB v7.3 writes, with the axes reversed."""
    h5py = require("h5py", "Reading HDF5 and MATLAB v7.3 files")

    def is_sparse(node: Any) -> bool:
        return "MATLAB_sparse" in node.attrs

    def value(node: Any) -> Any:
        if is_sparse(node):
            starts = node["jc"][()].astype(np.int64)
            entries, rows = (np.asarray(node.get(part, [])) for part in ("data", "ir"))
            shape = (int(node.attrs["MATLAB_sparse"]), len(starts) - 1)
            return sparse.csc_array((entries, rows.astype(np.int64), starts), shape)
        if h5py.check_string_dtype(node.dtype):
            return np.asarray(node.asstr()[()], str)
        stored = np.asarray(node[()])
        if h5py.check_ref_dtype(node.dtype):
            return _cell_array([value(node.file[reference]) for reference in stored.ravel()])
        if node.attrs.get("MATLAB_class") == b"char":
            return np.array(["".join(map(chr, row)) for row in stored.T])
        return stored.T if "MATLAB_class" in node.attrs else stored

    variables = {}

    def visit(name: str, node: Any) -> None:
        holds_values = isinstance(node, h5py.Dataset) or is_sparse(node)
        if holds_values and not name.startswith("#") and not is_sparse(node.parent):
            variables[name.replace("/", ".")] = value(node)

    with h5py.File(path, "r") as file:
        file.visititems(visit)
    return variables


READERS = {
    ".npy": read_npy,
    ".npz": read_npz,
    ".mat": read_matlab,
    ".h5": read_hdf5,
    ".hdf5": read_hdf5,
}
