"""Single cells by their expression, and genes by the cells that express them."""

import os
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from fastsc._arrays import Array, Rows, as_rows, to_dense
from fastsc._optional import require
from fastsc.apps import stored
from fastsc.apps.fitting import as_dataset, estimator, fit
from fastsc.apps.result import Result
from fastsc.apps.scaling import log_expression
from fastsc.pipeline.estimator import Estimator

_KEY = "fastsc"
_N_GENES = 2000


def cluster_cells(
    cells: Any, n_clusters: int | None = None, *, model: Estimator | None = None, **parameters: Any
) -> Result:
    """Group cells into types. The result's `markers()` are each cluster's marker genes.

    `cells` is an AnnData object, an h5ad file, a 10x folder, or a matrix of cells x genes. Counts
    are scaled to 10,000 a cell and logged, and the 2,000 most variable genes are used. An AnnData
    object gets the labels as ``obs["fastsc"]`` and the markers as ``uns["fastsc_markers"]``; its
    matrices stay as they are.
    """
    data = as_dataset(cells, "cells")
    expression, steps = _expression(data.X)
    genes = _variable_genes(expression, steps)
    result = fit(data, estimator(model, n_clusters, parameters), expression[:, genes], steps)
    result.values = expression
    stored.remember(result.model, data, columns=genes)
    if data.annotated is not None:
        _annotate(data.annotated, result)
    return result


def cluster_genes(
    genes: Any, n_clusters: int | None = None, *, model: Estimator | None = None, **parameters: Any
) -> Result:
    """Group genes that rise and fall together.

    `genes` is an AnnData object or file, which gets the labels as ``var["fastsc"]``, or a matrix of
    genes x cells. Genes outside the 2,000 most variable get the label -1.
    """
    data = as_dataset(genes, "genes")
    expression, steps = _expression(data.X.T)
    chosen = _variable_genes(expression, steps)
    profiles = to_dense(expression[:, chosen]).T.astype(np.float32)
    profiles -= profiles.mean(axis=1, keepdims=True)
    profiles /= profiles.std(axis=1, keepdims=True)
    steps.append("Standardised each gene across the cells.")
    fitted_rows = np.full(data.n_rows, -1)
    fitted_rows[chosen] = np.arange(len(chosen))
    result = fit(data, estimator(model, n_clusters, parameters), profiles, steps, fitted_rows)
    result.values = sparse.csr_array(expression.T) if sparse.issparse(expression) else expression.T
    if data.annotated is not None:
        _annotate(data.annotated, result)
    return result


def _expression(X: Rows) -> tuple[Rows, list[str]]:
    if (scaled := log_expression(X)) is None:
        return as_rows(X), ["Took the values as they are, since they are not counts."]
    return scaled, ["Scaled each cell to 10,000 counts and took log(1 + count)."]


def _variable_genes(expression: Rows, steps: list[str]) -> Array:
    if sparse.issparse(expression):
        variances = mean_variance_axis(expression, axis=0)[1]
    else:
        variances = np.nanvar(expression, axis=0)
    genes = np.argsort(-variances, kind="stable")[: min(_N_GENES, np.count_nonzero(variances))]
    if not len(genes):
        raise ValueError("No gene varies between the cells.")
    if len(genes) < len(variances):
        steps.append(f"Used the {len(genes):,} most variable of {len(variances):,} genes.")
    return np.sort(genes)


def _annotate(annotated: Any, result: Result) -> None:
    names = pd.Index([str(label) for label in range(len(result.sizes))], dtype=object)
    labels = pd.Categorical.from_codes(result.row_labels, names)
    if result.data.kind == "genes":
        by_gene = pd.Series(labels, result.data.ids)  # Those of `raw` may be more than var lists.
        same = annotated.var_names.equals(by_gene.index)
        annotated.var[_KEY] = labels if same else by_gene.reindex(annotated.var_names).array
    else:
        annotated.obs[_KEY] = labels
        annotated.uns[f"{_KEY}_markers"] = result.markers()


def write_h5ad(result: Result, path: str | os.PathLike[str]) -> None:
    """Write the data with their labels: all of an h5ad input, or a new AnnData of any other."""
    anndata = require("anndata", "Writing an h5ad file")
    data = result.data
    annotated = data.annotated
    if annotated is None:
        ids = np.arange(1, data.n_rows + 1) if data.ids is None else data.ids
        rows, columns = (pd.DataFrame(index=x.astype(str)) for x in (ids, result.feature_names))
        X = data.X
        if data.kind == "genes":
            X, rows, columns = X.T, columns, rows
        annotated = anndata.AnnData(X, rows, columns)
    _annotate(annotated, result)
    with anndata.settings.override(allow_write_nullable_strings=True):
        annotated.write_h5ad(path)
