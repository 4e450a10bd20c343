"""The catalogue's facts: each file here defines FAMILY, one table of docs/catalogue.md."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import fastsc
import harness
import numpy as np
from scipy.sparse import issparse
from sklearn.cluster import KMeans

Loader = Callable[[], tuple[Any, ...]]


def rows(name: str, cap: int | None = 3000, classes: int | None = None) -> Loader:
    """Return a loader of at most `cap` shuffled rows of a data set's first `classes` classes."""

    def load() -> tuple[Any, Any]:
        X, y = harness.load(name, None)
        kept = np.flatnonzero(np.isin(y, np.unique(y)[:classes]))[:cap]
        return X[kept], y[kept]

    return load


def kmeans_baseline(X: Any) -> tuple[Any, Any]:
    """Return scikit-learn's k-means and its input: the rows, with any views side by side."""
    if isinstance(X, list):
        X = np.hstack([view.toarray() if issparse(view) else view for view in X])
    return KMeans(n_init=10), X.reshape(len(X), -1) if X.ndim > 2 else X


def accuracy(model: Any, y: Any) -> float:
    return fastsc.metrics.accuracy(y, model.labels_)


@dataclass(frozen=True)
class Method:
    """A row of the catalogue. `name` is the estimator's, and `cost` its time in n."""

    name: str
    paper: str
    provenance: Literal["code", "known", "reconstructed"]
    cost: str
    sets: Sequence[str] = ()
    """The columns that it is measured on, if not all."""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """Only what a method cannot run without."""


@dataclass(frozen=True)
class Family:
    """A table of the catalogue. `sets` maps each heading to a loader of X, y and any graph."""

    title: str
    sets: Mapping[str, Loader]
    methods: Sequence[Method]
    score: Callable[[Any, Any], float] = accuracy
    baseline: Callable[[Any], tuple[Any, Any]] = kmeans_baseline
    seeds: int = 1
    """With several, a cell holds their mean and standard deviation."""


PICTURES = {
    "Yale B, 10 subjects": rows("yaleb_32x32", classes=10),
    "ORL": rows("orl_32x32"),
    "COIL20": rows("coil20"),
}
