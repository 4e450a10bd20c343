"""Single-cell data: AnnData, Cell Ranger's folders and HDF5 files, and plain Matrix Market."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.io
from scipy import sparse

from fastsc._arrays import Array
from fastsc._optional import require
from fastsc.io.columns import find_column
from fastsc.io.containers import Variables
from fastsc.io.dataset import Dataset, as_classes, checked_csr
from fastsc.io.options import Options, ReadError, listing

MATRIX_FILES = ("*matrix.mtx", "*matrix.mtx.gz")
_GENE_TYPE = "Gene Expression"


def read_matrix_market(path: Path, options: Options) -> Dataset:
    """Read a matrix as stored, or as cells if Cell Ranger's lists lie beside it."""
    stored = scipy.io.mmread(path)
    prefix = path.name.rpartition("matrix.mtx")[0]

    def beside(*stems: str) -> Path | None:
        names = (f"{prefix}{stem}.tsv{ending}" for stem in stems for ending in ("", ".gz"))
        return next((path.with_name(name) for name in names if path.with_name(name).exists()), None)

    barcodes, genes = beside("barcodes"), beside("features", "genes")
    if "matrix.mtx" not in path.name or not (barcodes or genes):
        return Dataset(checked_csr(stored) if sparse.issparse(stored) else stored)
    if not (barcodes and genes):
        lacking = "features.tsv" if barcodes else "barcodes.tsv"
        raise ReadError(f"a 10x folder also needs {lacking}, which this one lacks.")
    cells, features = (
        pd.read_csv(file, sep="\t", header=None, dtype=str, keep_default_na=False).to_numpy()
        for file in (barcodes, genes)
    )
    names = features[:, min(1, features.shape[1] - 1)]
    data = _cells(stored, cells[:, 0], names, features[:, 2] if features.shape[1] > 2 else None)
    data.files = [path, barcodes, genes]
    return data


def cell_ranger_dataset(variables: Variables) -> Dataset:
    """Return the cells of an HDF5 file from Cell Ranger 3 or later."""
    parts = tuple(variables[f"matrix.{part}"] for part in ("data", "indices", "indptr"))
    return _cells(
        sparse.csc_array(parts, tuple(variables["matrix.shape"])),
        variables["matrix.barcodes"],
        variables["matrix.features.name"],
        variables["matrix.features.feature_type"],
    )


def _cells(genes_by_cells: Any, barcodes: Array, genes: Array, types: Array | None) -> Dataset:
    if genes_by_cells.shape != (len(genes), len(barcodes)):
        raise ReadError(
            f"its matrix has shape {genes_by_cells.shape}, "
            f"but it lists {len(genes)} genes and {len(barcodes)} barcodes."
        )
    X, notes = checked_csr(genes_by_cells.T), []
    if types is not None and 0 < (is_gene := types == _GENE_TYPE).sum() < len(types):
        X, genes = X[:, is_gene], genes[is_gene]
        notes.append(f"Left out, not genes: {listing(np.unique(types[~is_gene]))}.")
    return Dataset(X, "cells", barcodes, feature_names=genes, id_name="barcode", notes=notes)


def read_h5ad(path: Path, options: Options) -> Dataset:
    """Read an AnnData file."""
    anndata = require("anndata", "Reading an h5ad file")
    with warnings.catch_warnings():
        # AnnData tells how it updates old files in memory, which changes nothing here.
        warnings.filterwarnings("ignore", module="anndata")
        warnings.simplefilter("ignore", FutureWarning)
        warnings.simplefilter("ignore", PendingDeprecationWarning)
        return annotated_dataset(anndata.read_h5ad(path), options)


def annotated_dataset(annotated: Any, options: Options) -> Dataset:
    """Return the cells of an AnnData object. `key` names a layer, raw, or an entry of obsm."""
    sources = {"X": annotated, "raw": annotated.raw}
    matrices = {name: source.X for name, source in sources.items() if source is not None}
    matrices |= {name: layer for name, layer in annotated.layers.items() if name}
    matrices = {name: x for name, x in (dict(annotated.obsm) | matrices).items() if x is not None}
    key = listing(options.key) or "X"
    if key not in matrices:
        raise ReadError(f"it has no matrix {key!r}. Give one of {listing(matrices)} as `key=NAME`.")
    X = checked_csr(matrices[key]) if sparse.issparse(matrices[key]) else np.asarray(matrices[key])
    data = Dataset(X, ids=annotated.obs_names.to_numpy(), id_name="cell", annotated=annotated)
    data.notes.append(f"Data: {key}.")
    if key not in annotated.obsm:
        genes = (annotated.raw if key == "raw" else annotated).var_names
        data.kind, data.feature_names = "cells", genes.to_numpy()
    if options.truth is not None:
        column = annotated.obs.iloc[:, find_column(list(annotated.obs), options.truth)]
        data.truth = as_classes(column.to_numpy(object))
        data.notes.append(f"Known classes, for scoring only: {column.name}.")
    return data
