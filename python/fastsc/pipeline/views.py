"""Input that is a list of views: several matrices over the same samples."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from fastsc._arrays import Array, Rows, as_rows, float_dtype, is_view_list
from fastsc.pipeline.estimator import Estimator
from fastsc.pipeline.prepare import Prepared, row_maxima, squared_lengths

# Word counts fill less than the first share of their matrix, or the second of a wide vocabulary's.
_SPARSE, _SPARSE_IF_WIDE, _WIDE = 0.1, 0.25, 2000


def _check_view(view: Any, name: str) -> tuple[Rows, Array]:
    """Return a view as float rows, and which of them are present: not all NaN."""
    try:
        rows = check_array(
            view, accept_sparse="csr", dtype=[np.float64, np.float32], ensure_all_finite=False
        )
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} is not a matrix of numbers: {error}") from error
    rows = as_rows(rows)
    if sparse.issparse(rows):
        values, sizes = rows.data, np.diff(rows.indptr)
        gaps = np.diff(np.r_[0, np.cumsum(np.isnan(values))][rows.indptr])
    else:
        values, sizes = rows, rows.shape[1]
        gaps = np.isnan(rows).sum(axis=1)
    if infinite := np.isinf(values).sum():
        raise ValueError(f"{name} contains infinity, in {infinite} of its entries.")
    if len(partial := np.flatnonzero((gaps > 0) & (gaps < sizes))):
        raise ValueError(
            f"{name} has NaN in some entries of {len(partial)} rows, the first being row "
            f"{partial[0]}. Fill them in, or make the whole row NaN to mark it absent."
        )
    return rows, gaps == 0


def check_views(X: Sequence[Any], widths: Sequence[int] | None = None) -> tuple[list[Rows], Array]:
    """Return the views as float rows, and a rows-by-views mask of the rows that are present.

    `widths` holds them to the columns of an earlier fit.
    """
    checked = [_check_view(view, f"View {v}" if len(X) > 1 else "X") for v, view in enumerate(X)]
    views = [rows for rows, _ in checked]
    counts, found = zip(*(view.shape for view in views), strict=True)
    if len(set(counts)) > 1:
        raise ValueError(
            f"Each view needs a row for every sample, but the views have {list(counts)} rows. "
            "Give a sample that a view lacks a row of NaN there."
        )
    indexes = [view.index for view in X if hasattr(view, "columns") and hasattr(view, "index")]
    for index in indexes[1:]:
        if not index.equals(indexes[0]) and index.isin(indexes[0]).all():
            raise ValueError(
                "The views' DataFrames list the same rows in different orders. Align them, as "
                "with second.reindex(first.index)."
            )
    if widths is not None:
        check_widths(found, widths)
    return views, np.column_stack([present for _, present in checked])


def check_widths(found: Sequence[int], fitted: Sequence[int]) -> None:
    """Raise a ValueError if new views do not have the fitted views' columns."""
    if list(found) != list(fitted):
        raise ValueError(
            f"The model was fitted on a list of views with {list(fitted)} features, "
            f"but X has {list(found)}."
        )


def join_views(views: Sequence[Rows]) -> Rows:
    """Return the views side by side, sparse if any of them is."""
    if any(map(sparse.issparse, views)):
        joined = sparse.hstack([sparse.csr_array(view) for view in views], format="csr")
        return as_rows(joined, float_dtype(*views))
    return views[0] if len(views) == 1 else np.hstack(views)


def typical_length(X: Rows) -> float:
    """Return the root mean square length of the rows, at any scale; 1 if all are zero."""
    largest = float(row_maxima(X).max()) or 1.0
    return largest * (float(np.sqrt(squared_lengths(X / largest).mean(dtype=np.float64))) or 1.0)


def is_mostly_zero(X: Rows) -> bool:
    """Whether X holds counts of rare things, such as words, however it is stored."""
    filled = X.count_nonzero() if sparse.issparse(X) else np.count_nonzero(X)
    n, d = X.shape
    return bool(filled < (_SPARSE_IF_WIDE if d >= _WIDE else _SPARSE) * n * d)


def keep_every_row(rows: Rows, unit: float = 1.0) -> Prepared:
    """Prepare the nodes of a graph, which stay apart even where their rows are equal or zero."""
    nodes = np.arange(rows.shape[0])
    return Prepared(rows, nodes, nodes, np.ones(len(nodes)), unit)


class ViewsInput(Estimator):
    """Lets X be a list of views. They are scaled alike and joined; `_split` parts them again.

    Attributes
    ----------
    view_widths_, view_units_ : lists
        Each view's number of columns, and what it was divided by.
    """

    def _validate(self, X: Any, *, reset: bool) -> Rows:
        if not is_view_list(X) or len(X) == 1:
            rows = super()._validate(X[0] if is_view_list(X) else X, reset=reset)
            if reset:
                self.view_widths_, self.view_units_ = [rows.shape[1]], [1.0]
            check_widths([rows.shape[1]], self.view_widths_)
            return rows
        if not reset:
            check_is_fitted(self)
        views, present = check_views(X, None if reset else self.view_widths_)
        if not present.all():
            raise ValueError(
                f"{np.count_nonzero(~present.all(axis=1))} rows are NaN in some view. "
                f"{type(self).__name__} needs whole views; SubspaceClustering does not."
            )
        if reset:
            self.view_widths_ = [view.shape[1] for view in views]
            self.view_units_ = [typical_length(view) for view in views]
            self.n_features_in_ = sum(self.view_widths_)
        return join_views([view / unit for view, unit in zip(views, self.view_units_, strict=True)])

    def _split(self, X: Rows) -> list[Rows]:
        ends = np.cumsum(self.view_widths_)
        starts = ends - self.view_widths_
        return [as_rows(X[:, start:end]) for start, end in zip(starts, ends, strict=True)]
