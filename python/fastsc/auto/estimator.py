"""The one call that needs no tuning."""

import warnings
from dataclasses import field, replace
from typing import Literal

import numpy as np
from sklearn.utils import Tags

from fastsc._arrays import Array, Rows
from fastsc._runtime import draw_seed
from fastsc.auto.damage import Damage, mend_new_rows
from fastsc.auto.explanation import explain
from fastsc.auto.merging import stability
from fastsc.auto.placement import model_clusters
from fastsc.auto.search import search
from fastsc.auto.verdict import Verdict
from fastsc.fusion.estimator import Fusing
from fastsc.large.estimator import AnySize
from fastsc.pipeline.parameters import Count
from fastsc.pipeline.prepare import Prepared


class SubspaceClustering(AnySize, Fusing):
    """Cluster any rows, with nothing to tune. Start here.

    It builds a few dozen cheap neighbour graphs, judges them without labels, and merges the best.
    Where a mixture of blobs and flats passes a test of fit, the mixture decides instead. Outlier
    rows, wild entries, heavy tails and columns in unlike units need no option. `summary()` says
    what was chosen and why.

    Parameters
    ----------
    n_clusters : int or None, default=None
        None chooses the number from the data: 1, with a warning, if they show no clusters.
    missing : {"error", "impute"}, default="error"
        "impute" takes NaN as a missing entry, and completes it from the row's own subspace.
    forget_after : int or None, default=None
        For `partial_fit`: drop a cluster once this many rows have come with none of its own.

    Attributes
    ----------
    labels_ : array of shape (n,)
        Every row gets a cluster, outliers too. Identical rows share one.
    n_clusters_ : int
    confidence_ : array of shape (n,)
        From 0 to 1: how surely each row belongs to its cluster.
    outlier_scores_ : array of shape (n,)
        Higher is more outlying. Compare them within one fit only.
    subspaces_, subspace_offsets_ : list of arrays of shape (d, dimension), array (n_clusters_, d)
        Each cluster's affine subspace. A round blob has dimension 0.
    cluster_count_scores_ : dict or None
        The evidence for each number of clusters tried, higher better. None if it was given.
    cluster_count_clarity_ : {"clear", "unclear", "no clusters"} or None
    stability_ : float
        The mean adjusted Rand index between two of the graphs that were merged.
    embedding_ : array of shape (n, m)
    affinity_matrix_ : array or sparse matrix of shape (n, n)
    sample_indices_ : array
        Only above 4,000 rows, where the fit learns from these and their model places the rest.
        `embedding_` and `affinity_matrix_` are empty elsewhere, and `recovered_` is None. X may
        then be a memory map or a Dask array, which is read a block at a time.
    recovered_ : array of shape (n, d) or None
        X with its missing or corrupted entries completed. None if it had none.

    Examples
    --------
    >>> import fastsc
    >>> X, y = fastsc.datasets.make_subspaces(n_clusters=4, noise=0.05, random_state=0)
    >>> model = SubspaceClustering(random_state=0).fit(X)
    >>> model.n_clusters_, [basis.shape[1] for basis in model.subspaces_]
    (4, [5, 5, 5, 5])
    >>> fastsc.metrics.accuracy(y, model.labels_)
    1.0
    """

    n_clusters: Count | None = field(default=None, kw_only=False)  # type: ignore[assignment]
    missing: Literal["error", "impute"] = "error"

    def _is_affine(self) -> bool:
        return True

    def _fit(self, X: Rows) -> None:
        seed = draw_seed(self.random_state)
        damage = Damage.find(X, seed)
        if damage is None:
            return self._adopt(*self._examine(X, seed))
        prepared, verdict = self._examine(damage.mended, seed)
        damage.refine(prepared.spread(verdict.labels))
        return self._adopt(*self._examine(damage.mended, seed), damage)

    def _examine(self, X: Rows, seed: int) -> tuple[Prepared, Verdict]:
        prepared = self._prepare(X)
        k = self.n_clusters if self.n_clusters in (None, 1) else self._feasible_clusters(prepared)
        return prepared, search(prepared.rows, k, seed)

    def _adopt(self, prepared: Prepared, verdict: Verdict, damage: Damage | None = None) -> None:
        """Set every fitted attribute from a verdict on the prepared rows."""
        verdict = replace(verdict, labels=np.unique(verdict.labels, return_inverse=True)[1])
        model, strangeness = model_clusters(prepared.rows, verdict)
        self._describe(prepared, verdict.labels, model)
        if strangeness is not None:
            self.outlier_scores_ = prepared.spread(strangeness)
        self.confidence_ = prepared.spread(verdict.confidence())
        self.embedding_ = prepared.spread(verdict.embedding)
        self.affinity_matrix_ = prepared.spread_affinity(verdict.affinity)
        self.cluster_count_scores_ = verdict.count.scores if verdict.count else None
        self.cluster_count_clarity_ = verdict.count.clarity if verdict.count else None
        self.stability_ = stability(verdict.voters)
        self.decisive_ = verdict.decisive or verdict.mixture is not None
        self.recovered_ = damage.mended if damage else None
        self.entry_limits_ = damage.limits if damage else None
        self.reason_ = verdict.reason
        self.explanation_ = explain(verdict, self.stability_, damage)
        if self.cluster_count_clarity_ == "no clusters":
            message = "The rows show no clusters, so all are in one. Set n_clusters to split them."
            warnings.warn(message, stacklevel=2)

    def _check_finite(self, values: Array) -> None:
        super()._check_finite(values[~np.isnan(values)] if self.missing == "impute" else values)

    def _scale(self, X: Rows) -> Rows:
        mended = mend_new_rows(X, self.entry_limits_, self.cluster_model_.flats, self.unit_)
        return super()._scale(mended)

    def _summary_lines(self) -> list[str]:
        return [*super()._summary_lines(), *self.explanation_]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "impute"
        return tags
