"""What every fastsc estimator shares: parameters, validation, threads and progress."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fastsc._arrays import Array, Rows, as_rows, is_view_list, to_dense
from fastsc._runtime import Seed, execution, require_memory
from fastsc.blocks.rows import find_copies
from fastsc.pipeline.parameters import check_parameters


def _count_distinct(X: Rows) -> int:
    return len(np.unique(find_copies(X)[0]))


@dataclass_transform(kw_only_default=True, eq_default=False)
class _Declarative:
    """Turns the annotated attributes of each subclass into its constructor's parameters."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        dataclass(cls, repr=False, eq=False, kw_only=True)


class Estimator(_Declarative, ClusterMixin, BaseEstimator):
    """Base of all estimators. A subclass declares its parameters and writes `_fit`.

    Parameters are annotated class attributes, such as ``lam: Positive = 1.0``. They are inherited,
    and `fit` checks their values against the annotations.

    Parameters
    ----------
    random_state : int, RandomState, Generator or None, default=None
        One integer gives the same labels on any number of threads.
    n_jobs : int or None, default=None
        Threads. None and -1 use every usable core.
    verbose : bool or None, default=None
        True always shows progress on stderr, False never, None for long fits in a terminal.
    """

    random_state: Seed = None
    n_jobs: int | None = None
    verbose: bool | int | None = None

    _keeps_sparse: ClassVar[bool] = True
    """Whether `_fit` takes CSR input. If not, sparse input is made dense for it."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the rows of X, an array, sparse matrix or DataFrame. `y` is ignored."""
        return self._run_fit(X)

    def summary(self) -> str:
        """Describe the fitted clustering in a few lines of text."""
        check_is_fitted(self)
        return "\n".join(self._summary_lines())

    def _run_fit(self, X: Any, **side_information: Any) -> Self:
        """Check, then run `_fit`. A `fit` with further arguments hands them on through this."""
        check_parameters(self)
        self._forget_fit()
        try:
            with execution(self.n_jobs, self.verbose):
                self._fit(self._validate(X, reset=True), **side_information)
        except BaseException:
            self._forget_fit()  # Half a fit must not pass for a whole one.
            raise
        return self

    def _fit(self, X: Rows) -> None:
        """Set `labels_` and the other fitted attributes. X is checked and must not be written."""
        raise NotImplementedError

    def _forget_fit(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def _validate(self, X: Any, *, reset: bool) -> Rows:
        """Return X as float rows for the core. `reset=False` holds it to the fitted columns."""
        if not reset:
            check_is_fitted(self)
        if is_view_list(X):
            raise ValueError(
                f"X is a list of {len(X)} matrices, but {type(self).__name__} takes one. For "
                "several views of the same rows, use SubspaceClustering or a multi-view method."
            )
        if sparse.issparse(X):
            X = as_rows(X) if X.dtype.kind != "c" else X
        X = validate_data(
            self,
            X,
            reset=reset,
            accept_sparse="csr",
            dtype=[np.float64, np.float32],
            ensure_all_finite=False,
        )
        self._check_finite(X.data if sparse.issparse(X) else X)
        if sparse.issparse(X) and not self._keeps_sparse:
            work = f"{type(self).__name__}, which makes sparse input dense,"
            require_memory(X.shape[0] * X.shape[1] * X.dtype.itemsize, work)
            X = to_dense(X)
        return as_rows(X)

    def _check_finite(self, values: Array) -> None:
        if values.size == 0 or np.isfinite([values.min(), values.max()]).all():
            return
        if infinite := np.isinf(values).sum():
            raise ValueError(f"X contains infinity, in {infinite} of its entries.")
        raise ValueError(
            f"X contains NaN, in {np.isnan(values).sum()} of its entries. Remove them, or let "
            'SubspaceClustering(missing="impute") fill them in.'
        )

    def _require_rows(self, X: Rows, n_clusters: int) -> None:
        if n_clusters > X.shape[0]:
            raise ValueError(f"n_samples={X.shape[0]} is fewer than n_clusters={n_clusters}.")

    def _require_distinct_rows(self, X: Rows, n_clusters: int) -> None:
        """For methods in which copies differ by rounding, which must not be what fills clusters."""
        if (distinct := _count_distinct(X)) < (least := max(2, n_clusters)):
            raise ValueError(
                f"X has only {distinct} distinct rows (n_samples={X.shape[0]}, "
                f"n_features={X.shape[1]}), and {type(self).__name__} needs {least}: at least "
                "2, and one for each cluster."
            )

    def _warn_if_fewer(self, X: Rows, asked: int) -> None:
        if self.n_clusters_ < asked:
            warnings.warn(
                f"{type(self).__name__} filled only {self.n_clusters_} of n_clusters={asked}. "
                f"X has {_count_distinct(X)} distinct rows.",
                ConvergenceWarning,
                stacklevel=5,
            )

    def _summary_lines(self) -> list[str]:
        """The lines of `summary()`. Subclasses add theirs."""
        labels = self.labels_
        sizes = np.bincount(labels[labels >= 0])
        lines = [
            f"{type(self).__name__}: {np.count_nonzero(sizes)} clusters in {len(labels)} rows",
            f"Sizes: {', '.join(map(str, sizes))}",
        ]
        if unassigned := np.count_nonzero(labels < 0):
            lines.append(f"In no cluster (label -1): {unassigned} rows")
        return lines

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
