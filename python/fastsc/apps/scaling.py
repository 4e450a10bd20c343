"""The usual scales for words, transcripts and views. Each acts on one row at a time."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from fastsc._arrays import Array, Rows, as_rows
from fastsc.pipeline.views import join_views

_TRANSCRIPTS_PER_CELL = 1e4
_LARGEST_LOGARITHM = 50


def _entries(X: Rows) -> Rows:
    return X.data if sparse.issparse(X) else X


def are_counts(X: Rows) -> bool:
    """Return whether X holds whole numbers, none of them negative."""
    entries = _entries(X)
    return bool(entries.min(initial=0) >= 0 and (entries == np.floor(entries)).all())


def log_expression(X: Rows) -> Rows | None:
    """Return counts or TPM as log(1 + count per 10,000), or None if X is already scaled."""
    entries = _entries(X)
    is_linear = entries.min(initial=0) >= 0 and entries.max(initial=0) > _LARGEST_LOGARITHM
    if not (is_linear or are_counts(X)):
        return None
    scaled = normalize(as_rows(X, np.float32), "l1")
    np.log1p(_entries(scaled) * _TRANSCRIPTS_PER_CELL, out=_entries(scaled))
    return scaled


def side_by_side(views: list[Rows], units: list[float]) -> Rows:
    """Return views as one matrix, each in its own unit."""
    if not isinstance(views, list) or len(views) != len(units):
        raise ValueError(f"The model was fitted to {len(units)} views, and needs as many.")
    return join_views([as_rows(view) / unit for view, unit in zip(views, units, strict=True)])


def inverse_document_frequency(counts: Rows) -> Array:
    """Return each term's weight: the rarer the higher, and 0 if only one document has it."""
    n_documents = np.asarray((counts > 0).sum(axis=0)).ravel()
    return np.log((1 + counts.shape[0]) / (1 + n_documents)) * (n_documents > 1) + (n_documents > 1)


def weighted_terms(counts: Rows, idf: Array) -> Rows:
    """Return ``(1 + log(count)) * idf``, in sparse rows of unit length."""
    weights = sparse.csr_array(counts, dtype=np.float32, copy=True)
    weights.eliminate_zeros()
    weights.data = ((1 + np.log(weights.data)) * idf[weights.indices]).astype(np.float32)
    weights.eliminate_zeros()
    return normalize(weights)
