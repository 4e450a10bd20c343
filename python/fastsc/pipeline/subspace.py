"""The pipeline around any method that partitions rows into subspaces."""

import warnings
from dataclasses import field
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from fastsc._arrays import Array, Rows
from fastsc._runtime import execution
from fastsc.blocks.rows import normalize_rows
from fastsc.pipeline.cluster_model import ClusterModel
from fastsc.pipeline.estimator import Estimator
from fastsc.pipeline.flats import flat_distances
from fastsc.pipeline.parameters import Count
from fastsc.pipeline.prepare import Prepared, prepare_directions, prepare_points, row_maxima


class SubspaceEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Prepares the rows, has `_cluster` label them, and models each cluster.

    A linear model sees only directions: rows are scaled to unit length, rows that repeat up to sign
    and scale are merged and share a label, and all-zero rows get the label -1. An affine model sees
    points: only exact repeats are merged.

    Parameters
    ----------
    n_clusters : int, default=8

    Attributes
    ----------
    labels_ : array of shape (n,)
    n_clusters_ : int
        Fewer than `n_clusters` only if there are fewer distinct rows, or a cluster came out empty.
    subspaces_ : list of arrays of shape (d, dimension)
        An orthonormal basis for each cluster, with the dimension read from its singular values.
    subspace_offsets_ : array of shape (n_clusters_, d)
        A point of each subspace: zero under a linear model.
    outlier_scores_ : array of shape (n,)
        Each row's distance to its cluster's subspace, as in `transform`. Higher is more outlying.
    """

    n_clusters: Count = field(default=8, kw_only=False)

    def predict(self, X: Any) -> Array:
        """Return the cluster of each new row."""
        with execution(self.n_jobs, self.verbose):
            rows = self._scale(self._validate(X, reset=False))
            labels = self.cluster_model_.predict(rows)
        if not self.cluster_model_.affine:
            labels[row_maxima(rows) == 0] = -1
        return labels

    def transform(self, X: Any) -> Array:
        """Return each row's distance to each cluster's subspace.

        Under a linear model that is the sine of the angle; under an affine one, it is in X's units.
        """
        with execution(self.n_jobs, self.verbose):
            rows = self._scale(self._validate(X, reset=False))
            return flat_distances(rows, self.cluster_model_.flats) * self.unit_

    def _is_affine(self) -> bool:
        """Whether rows are points, not directions. By default, the `affine` parameter if any."""
        return bool(getattr(self, "affine", False))

    def _prepare(self, X: Rows) -> Prepared:
        return prepare_points(X) if self._is_affine() else prepare_directions(X)

    def _cluster(self, prepared: Prepared, n_clusters: int) -> Array:
        """Label `prepared.rows`. Rows labelled -1 are then placed by the model of the others."""
        raise NotImplementedError

    def _model_clusters(self, rows: Rows, labels: Array) -> ClusterModel:
        """Model the clusters. A method that fits flats itself returns those."""
        return ClusterModel.fit(rows, labels, affine=self._is_affine())

    def _fit(self, X: Rows) -> None:
        prepared = self._prepare(X)
        labels = self._cluster(prepared, feasible := self._feasible_clusters(prepared))
        placed = labels >= 0
        labels[placed] = np.unique(labels[placed], return_inverse=True)[1]
        model = self._model_clusters(prepared.rows, labels)
        if not placed.all():
            labels[~placed] = model.predict(prepared.rows[~placed])
        self._describe(prepared, labels, model)
        self._warn_if_fewer(prepared.rows, feasible)

    def _describe(self, prepared: Prepared, labels: Array, model: ClusterModel) -> None:
        """Set the fitted attributes from the prepared rows' labels and their model."""
        distances = model.own_distances(prepared.rows, labels) * prepared.unit

        self.labels_ = prepared.spread(labels.astype(np.int32), fill=-1)
        self.outlier_scores_ = prepared.spread(distances, fill=distances.max())
        self.cluster_model_ = model
        self.unit_ = prepared.unit
        self.n_clusters_ = len(model.flats)
        self.subspaces_ = [flat.basis for flat in model.flats]
        self.subspace_offsets_ = np.array([flat.offset for flat in model.flats]) * prepared.unit

    def _feasible_clusters(self, prepared: Prepared) -> int:
        n, (distinct, d) = len(prepared.source), prepared.rows.shape
        self._require_rows(prepared.source, self.n_clusters)
        found = f"X has only {distinct} distinct row{'s' * (distinct != 1)}"
        if not self._is_affine():
            found += ", up to sign and scale and leaving out zero rows"
        if distinct < 2:
            raise ValueError(f"{found} (n_samples={n}, n_features={d}); at least 2 are needed.")
        if distinct < self.n_clusters:
            message = f"{found}, so there are {distinct} clusters instead of {self.n_clusters}."
            warnings.warn(message, ConvergenceWarning, stacklevel=5)
        return min(distinct, self.n_clusters)

    def _scale(self, X: Rows) -> Rows:
        """Scale new rows as the fitted ones were."""
        return X / self.unit_ if self.cluster_model_.affine else normalize_rows(X)

    def _summary_lines(self) -> list[str]:
        dimensions = ", ".join(str(basis.shape[1]) for basis in self.subspaces_)
        return [*super()._summary_lines(), f"Subspace dimensions: {dimensions}"]

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
