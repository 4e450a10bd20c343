"""What every application returns."""

import functools
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from fastsc._arrays import Array, Rows
from fastsc.apps.markers import Contrast, contrast, marker_table
from fastsc.io.dataset import Dataset
from fastsc.io.options import listing
from fastsc.io.writing import label_table
from fastsc.metrics import accuracy, kappa
from fastsc.pipeline.estimator import Estimator

_PER_ROW = {"confidence": "confidence_", "outlier_score": "outlier_scores_"}
_MARKERS_IN_SUMMARY = 6
_CLUSTERS_IN_SUMMARY = 30


@dataclass(eq=False, repr=False)
class Result:
    """A clustering of a data set. Print it for a summary; `fastsc.plot.report` draws it.

    Attributes
    ----------
    data : Dataset
        What was clustered.
    model : Estimator
        The fitted estimator.
    row_labels : array of shape (n_rows,)
        Each row's cluster, from 0, or -1 for none.
    fitted_rows : array of shape (n_rows,) or None
        For each row, the one that stood for it in the fit, or -1. None if the labels are predicted.
    steps : list of str
        What the application did around the fit.
    values : array, sparse array or None
        The data on the scale on which to compare features, where that is not their own.
    typicality : array of shape (n_rows,) or None
        Higher for rows more typical of their cluster, where the data's own values would not tell.
    """

    data: Dataset
    model: Estimator
    row_labels: Array
    fitted_rows: Array | None = None
    steps: list[str] = field(default_factory=list)
    values: Rows = None
    typicality: Array | None = None

    @property
    def labels(self) -> Array:
        """The labels; of a scene, as a map of height x width."""
        return self.row_labels.reshape(self.data.scene_shape or -1)

    @functools.cached_property
    def sizes(self) -> Array:
        """The number of rows in each cluster."""
        return np.bincount(self.row_labels[self.row_labels >= 0])

    @property
    def n_clusters(self) -> int:
        """The number of clusters that have rows."""
        return int(np.count_nonzero(self.sizes))

    def typical(self, label: int, n: int) -> Array:
        """Return the numbers of a cluster's `n` most typical rows, by what the model gives."""
        members = np.flatnonzero(self.row_labels == label)
        usual = self.per_row().get("outlier_score", np.zeros(self.data.n_rows))
        oddness = usual if self.typicality is None else -self.typicality
        return members[np.argsort(oddness[members], kind="stable")[:n]]

    def per_row(self) -> dict[str, Array]:
        """Return each row's confidence and outlier score, as far as the model gives them."""
        rows = None if self.data.scene_shape else self.fitted_rows  # Pixels borrow their labels.
        found = {name: getattr(self.model, source, None) for name, source in _PER_ROW.items()}
        return {
            name: np.where(rows >= 0, values[rows], np.nan)
            for name, values in found.items()
            if rows is not None and values is not None
        }

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each input row, with its id, `label`, confidence and outlier score."""
        columns = {"label": self.row_labels}
        if (rows := self.fitted_rows) is not None:
            for number, labels in enumerate(
                np.transpose(getattr(self.model, "labelings_", []))[1:], 2
            ):
                columns[f"label_{number}"] = np.where(rows >= 0, labels[rows], -1)
        return label_table(self.data, columns | self.per_row())

    def scored_rows(self) -> tuple[Array, Array]:
        """Return the known classes and the labels of the rows that have both."""
        if self.data.truth is None:
            return np.empty(0), np.empty(0)
        known = pd.notna(self.data.truth)
        if self.data.scene_shape:
            known &= self.row_labels >= 0
        return np.array(self.data.truth[known].tolist()), self.row_labels[known]

    def scores(self) -> dict[str, float]:
        """Return accuracy, NMI and ARI against the known classes; without those, nothing."""
        truth, labels = self.scored_rows()
        if not len(truth):
            return {}
        truth = pd.factorize(truth)[0]
        measures = {
            "accuracy": accuracy,
            "NMI": normalized_mutual_info_score,
            "ARI": adjusted_rand_score,
        }
        measures |= {"kappa": kappa} if self.data.scene_shape else {}
        return {name: float(measure(truth, labels)) for name, measure in measures.items()}

    @functools.cached_property
    def contrast(self) -> Contrast:
        """Each cluster's mean of each feature, against that of the other rows."""
        views = self.data.views if self.values is None else [self.values]
        parts = zip(*(contrast(view, self.row_labels) for view in views), strict=True)
        return Contrast(*map(np.hstack, parts))

    @property
    def feature_names(self) -> Array:
        """The features' names, or else their numbers from 1."""
        if self.data.feature_names is not None:
            return np.asarray(self.data.feature_names)
        views = self.data.views
        prefixes = [f"view {i}, " for i in range(1, len(views) + 1)] if len(views) > 1 else [""]
        pairs = zip(prefixes, views, strict=True)
        return np.array([f"{p}column {j + 1}" for p, view in pairs for j in range(view.shape[1])])

    def markers(self, n: int = 10) -> pd.DataFrame:
        """Return the `n` features that most set each cluster apart: top terms, marker genes.

        `inside` and `outside` are means over the cluster and over the other rows, and `effect` is
        their difference in pooled standard deviations. Of terms and genes, only raised ones count.
        """
        found = self.contrast
        strength: Any = {"documents": found.inside - found.outside, "cells": found.effect}
        strength = strength.get(self.data.kind, np.abs(found.effect))
        return marker_table(found, self.feature_names, strength, n)

    def summary(self) -> str:
        """Describe what was done and found, in a few lines."""
        if self.fitted_rows is None:
            lines = [f"Predicted by {type(self.model).__name__}. Sizes: {listing(self.sizes)}"]
        else:
            lines = [self.model.summary()]
        if self.data.scene_shape:
            lines.append(f"Pixels in each cluster: {', '.join(map(str, self.sizes))}")
        if self.data.kind in ("documents", "cells") and self.data.feature_names is not None:
            groups = list(self.markers(_MARKERS_IN_SUMMARY).groupby("cluster").feature)
            lines += [
                f"Cluster {k}: {listing(names)}" for k, names in groups[:_CLUSTERS_IN_SUMMARY]
            ]
        if scores := self.scores():
            figures = ", ".join(f"{name} {score:.3f}" for name, score in scores.items())
            lines.append(f"Against the known classes: {figures}")
        return "\n".join([*self.steps, *lines])

    def __repr__(self) -> str:
        return self.summary()
