"""The two kinds of multi-view estimator: with codes, and without."""

from dataclasses import field
from typing import Any

import numpy as np

from fastsc._arrays import Array, Rows
from fastsc._runtime import Seed
from fastsc.blocks.centers import kmeans
from fastsc.blocks.kernels import kernel_space
from fastsc.blocks.products import gram
from fastsc.blocks.rows import normalize_rows
from fastsc.linalg import Svd, row_space, truncated_svd
from fastsc.pipeline.coded import Coded
from fastsc.pipeline.parameters import Count
from fastsc.pipeline.prepare import Prepared
from fastsc.pipeline.views import ViewsInput, is_mostly_zero, join_views, typical_length


def first_labels(views: list[Rows], n_clusters: int, random_state: Seed) -> Array:
    """Return k-means on the views side by side; of wide views, on their leading components."""
    X = join_views(views)
    if min(X.shape) > 4 * (rank := 2 * n_clusters):
        U, s, _ = truncated_svd(X, rank, tol=1e-2, random_state=random_state)
        X = normalize_rows(U * s) if is_mostly_zero(X) else U * s
    return kmeans(X, n_clusters, random_state=random_state).labels


def sample_space(X: Rows) -> Svd:
    """Return `row_space` up to a rotation of the features, which is cheaper for wide views."""
    wide = X.shape[1] > X.shape[0]
    return kernel_space(gram(X.astype(np.float64))) if wide else row_space(X)


class MultiView(ViewsInput, Coded):
    """Base of the self-expressive methods that take a list of views. One matrix is one view.

    A subclass writes `represent_views`. Under a linear model each view's rows have unit length.
    `predict`, `transform` and `subspaces_` work on the scaled views side by side.

    Attributes
    ----------
    representation_matrix_ : array of shape (n, n)
        The code that the views share, or the mean of their codes.
    view_representations_ : list of arrays of shape (n, n)
        Each view's code, if they have their own.
    """

    def represent_views(self, views: list[Rows]) -> Any:
        """Return one code for all the views, or a list with a code for each."""
        raise NotImplementedError

    def represent(self, X: Rows) -> Any:
        views = self._split(X)
        codes = self.represent_views(views if self._is_affine() else [*map(normalize_rows, views)])
        if not isinstance(codes, list):
            return codes
        self.view_representations_ = codes
        return sum(codes) / len(codes)

    def recover(self, X: Rows, C: Any) -> Array | None:
        return None

    def _keep_codes(self, prepared: Prepared, C: Any) -> None:
        super()._keep_codes(prepared, C)
        if hasattr(self, "view_representations_"):
            self.view_representations_ = [*map(prepared.spread_codes, self.view_representations_)]

    def _square_arrays(self) -> float:
        return 12 * len(self.view_widths_)


class MultiViewPartition(ViewsInput):
    """Base of the multi-view methods that reach labels without an n x n code.

    A subclass writes `_label`. It sees each view scaled to a mean squared row length of 1; in a
    view that is mostly zero, such as word counts, every row has unit length.

    Parameters
    ----------
    n_clusters : int, default=8

    Attributes
    ----------
    labels_ : array of shape (n,)
    n_clusters_ : int
        Fewer than `n_clusters` only if a cluster came out empty.
    embedding_ : array with n rows
    """

    n_clusters: Count = field(default=8, kw_only=False)

    def _label(self, views: list[Rows]) -> Array:
        raise NotImplementedError

    def _fit(self, X: Rows) -> None:
        self._require_distinct_rows(X, self.n_clusters)
        views = [
            normalize_rows(view) if is_mostly_zero(view) else view / typical_length(view)
            for view in self._split(X)
        ]
        self.labels_ = np.unique(self._label(views), return_inverse=True)[1].astype(np.int32)
        self.n_clusters_ = int(self.labels_.max()) + 1
        self._warn_if_fewer(X, self.n_clusters)
