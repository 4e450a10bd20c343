"""HybridSC: a network only where a linear subspace fails, and an explanation either way."""

import itertools
from dataclasses import field
from typing import Any, ClassVar, Literal

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from fastsc._arrays import Array, Rows, to_dense
from fastsc._runtime import draw_seed, execution
from fastsc.blocks.density import dip_test
from fastsc.deep.autoencoder import AutoencoderClustering
from fastsc.deep.dip import unimodality
from fastsc.deep.enrc import ACeDeC
from fastsc.deep.estimator import validate_images
from fastsc.deep.explanation import (
    Explanation,
    LinearSpace,
    explain_codes,
    explain_linear,
    feature_names,
)
from fastsc.pipeline.estimator import Estimator
from fastsc.pipeline.parameters import Count, Fraction
from fastsc.projected.flats import group_rows, principal_axes
from fastsc.projected.readable import drop_empty_clusters
from fastsc.projected.subkmeans import SubKMeans

_LEVELS = ("Found in a linear subspace:", "Found among a network's codes:")


class HybridSC(Estimator):
    """Cluster linearly, hand what stays tangled to a network, and explain every cluster.

    Sub-K-Means runs first, on 100 principal components if X is wider. A cluster is resolved if the
    dip test finds one mode along its main axis, and two on the line to every other cluster. If at
    least two are not, a deep model clusters their rows again. The method is fastsc's own.

    Parameters
    ----------
    n_clusters : int, default=8
    deep : deep estimator or None, default=None
        A model of the autoencoder family, with its settings; None is `ACeDeC`. A copy is fitted.
    mode : {"auto", "deep"}, default="auto"
        "deep" gives all rows to the network.
    significance : float, default=0.01
        The level of the dip tests.
    image_shape : (height, width[, channels]) or None, default=None

    Attributes
    ----------
    labels_ : array of shape (n,)
    level_ : array of shape (n_clusters_,)
        0 for a linear cluster, 1 for the network's.
    deep_ : deep estimator or None
    rotation_ : dict
        For each level in use, the directions that separate its clusters, in its own space.
    local_subspaces_, rules_, feature_importance_
        One entry for each cluster, as in `Explanation`. Rules tell a cluster from the other rows
        that its level saw.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(300, 10, centers=3, random_state=0)
    >>> HybridSC(3, random_state=0).fit(X).level_.tolist()
    [0, 0, 0]
    """

    n_clusters: Count = field(default=8, kw_only=False)
    deep: AutoencoderClustering | None = None
    mode: Literal["auto", "deep"] = "auto"
    significance: Fraction = 0.01
    image_shape: tuple[int, ...] | None = None

    _keeps_sparse: ClassVar[bool] = False

    @staticmethod
    def explain(model: Estimator, X: Any) -> Explanation:
        """Explain any fitted model's clusters of the rows X that it was fitted to.

        A model of the autoencoder family is explained among its codes, any other among the columns.
        """
        check_is_fitted(model)
        with execution(model.n_jobs):
            rows, labels = to_dense(model._validate(X, reset=False)), model.labels_
            if len(rows) != len(labels):
                raise ValueError(f"X has {len(rows)} rows, but {len(labels)} were fitted.")
            if labels.max() < 0:
                raise ValueError("The model found no clusters to explain.")
            names, labels = feature_names(model, rows), drop_empty_clusters(labels)[0]
            if isinstance(model, AutoencoderClustering):
                return explain_codes(model, rows, labels, names)
            return explain_linear(LinearSpace.of(rows), rows, labels, names)

    def predict(self, X: Any) -> Array:
        """Return each row's linear cluster if that is resolved, and else the network's."""
        with execution(self.n_jobs, self.verbose):
            rows = self._validate(X, reset=False)
            labels = self._linear_labels(rows)
            if (tangled := labels < 0).any():
                labels[tangled] = len(self.resolved_) + self.deep_.predict(rows[tangled])
            return labels

    def _validate(self, X: Any, *, reset: bool) -> Rows:
        return validate_images(self, super()._validate, X, reset=reset)

    def _fit(self, X: Array) -> None:
        seed, names = draw_seed(self.random_state), feature_names(self, X)
        self.resolved_: Array = np.empty(0, int)
        self.explanations_: dict[int, Explanation] = {}
        self.deep_: Any = None
        n_tangled = self.n_clusters
        if self.mode == "auto":
            self.space_ = LinearSpace.of(X)
            points = self.space_.project(X)
            self.linear_ = SubKMeans(n_clusters=self.n_clusters, random_state=seed).fit(points)
            self.resolved_ = self._resolved(points, self.linear_.labels_)
            n_tangled = self.linear_.n_clusters_ - len(self.resolved_)
            if len(self.resolved_):
                self.explanations_[0] = explain_linear(self.space_, X, self.linear_.labels_, names)
        self.labels_ = self._linear_labels(X)
        if n_tangled:
            (tangled,) = np.nonzero(self.labels_ < 0)
            rows = X[tangled]
            self.deep_ = self._deep_model(n_tangled, seed).fit(rows)
            found = self.deep_.labels_
            self.labels_[tangled] = np.where(found < 0, -1, len(self.resolved_) + found)
            self.explanations_[1] = explain_codes(self.deep_, rows, found, names)
            for flat in self.explanations_[1].local_subspaces:
                flat.members[:] = tangled[flat.members]
        self._gather()

    def _resolved(self, points: Array, labels: Array) -> Array:
        """Return the linear clusters to keep. One alone cannot be regrouped, so it is kept too."""
        points = points / (np.abs(points).max() or 1)
        groups = [points[rows] for rows in group_rows(labels)]
        centers = [group.mean(axis=0) for group in groups]
        is_resolved = np.ones(len(groups), bool)
        for label, (group, center) in enumerate(zip(groups, centers, strict=True)):
            main_axis = principal_axes(group - center)[1][0]
            is_resolved[label] = dip_test(group @ main_axis).p_value > self.significance
        for a, b in itertools.combinations(range(len(groups)), 2):
            if unimodality(groups[a], groups[b], centers[a], centers[b]) > self.significance:
                is_resolved[[a, b]] = False
        return np.flatnonzero(is_resolved | (np.count_nonzero(~is_resolved) < 2))

    def _linear_labels(self, X: Array) -> Array:
        """Number the resolved clusters from 0, and give the other rows -1."""
        if not len(self.resolved_):
            return np.full(len(X), -1, np.int32)
        numbers = np.full(self.linear_.n_clusters_, -1, np.int32)
        numbers[self.resolved_] = np.arange(len(self.resolved_))
        return numbers[self.linear_.predict(self.space_.project(X))]

    def _deep_model(self, n_clusters: int, seed: int) -> AutoencoderClustering:
        model = ACeDeC() if self.deep is None else clone(self.deep)
        own = model.get_params(deep=False)
        inherited = {
            "random_state": seed,
            "image_shape": self.image_shape_,
            "verbose": self.verbose,
        }
        model.set_params(**{name: value for name, value in inherited.items() if own[name] is None})
        return model.set_params(n_clusters=n_clusters) if "n_clusters" in own else model

    def _level_clusters(self, level: int) -> list[int]:
        """The clusters of a level's explanation that are in `labels_`."""
        return list(range(self.deep_.n_clusters_)) if level else self.resolved_.tolist()

    def _gather(self) -> None:
        found = self.explanations_
        places = [(level, i) for level in found for i in self._level_clusters(level)]
        self.n_clusters_ = len(places)
        self.level_ = np.array([level for level, _ in places])
        self.rotation_ = {level: each.rotation for level, each in found.items()}
        self.local_subspaces_ = [found[level].local_subspaces[i] for level, i in places]
        self.rules_ = [found[level].rules[i] for level, i in places]
        self.feature_importance_ = np.array(
            [found[level].feature_importance[i] for level, i in places]
        )

    def _summary_lines(self) -> list[str]:
        lines = super()._summary_lines()
        for level, each in self.explanations_.items():
            numbers = np.flatnonzero(self.level_ == level).tolist()
            lines += [
                _LEVELS[level],
                *(f"  {x}" for x in each.lines(self._level_clusters(level), numbers)),
            ]
        return lines
