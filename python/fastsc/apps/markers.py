"""The features that set each cluster apart from the other rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import gen_batches

from fastsc._arrays import Array, Rows, to_dense

_ENTRIES_PER_BLOCK = 2**22
# Added to each spread, as a share of the feature's overall one, so that a feature which is constant
# within the groups gets a large but finite effect.
_SPREAD_FLOOR = 0.1


class Contrast(NamedTuple):
    """Arrays of clusters x features."""

    inside: Array
    outside: Array
    effect: Array
    """The difference of the two means, in pooled standard deviations (Cohen's d)."""


def contrast(X: Rows, labels: Array) -> Contrast:
    """Compare each cluster's mean with that of the other clustered rows, skipping NaN."""
    k, width = labels.max() + 1, X.shape[1]
    counts, sums, squares = np.zeros((3, k, width))
    # Sums of squares about a point of the data keep their digits when it lies far from the origin.
    origin = 0.0 if sparse.issparse(X) else np.nan_to_num(X[np.argmax(labels >= 0)].astype(float))
    step = X.shape[0] if sparse.issparse(X) else max(1, _ENTRIES_PER_BLOCK // width)
    for rows in gen_batches(X.shape[0], step):
        members = np.flatnonzero(labels[rows] >= 0)
        block = X[rows][members].astype(float)
        entries = (np.ones(len(members)), (labels[rows][members], np.arange(len(members))))
        indicator = sparse.csr_array(entries, (k, len(members)))
        counts += indicator.sum(axis=1)[:, None]
        if not sparse.issparse(X):
            block -= origin
            counts -= indicator @ (missing := np.isnan(block))
            block[missing] = 0
        sums += to_dense(indicator @ block)
        squares += to_dense(indicator @ block**2)

    def moments(n: Array, total: Array, square: Array) -> tuple[Array, Array]:
        mean = total / np.maximum(n, 1)
        return mean, np.maximum(square / np.maximum(n, 1) - mean**2, 0)

    parts = counts, sums, squares
    inside, inner = moments(*parts)
    outside, outer = moments(*(part.sum(axis=0) - part for part in parts))
    overall = moments(*(part.sum(axis=0) for part in parts))[1]
    spread = np.sqrt((inner + outer) / 2 + _SPREAD_FLOOR**2 * overall)
    usable = (spread > 0) & (counts > 0) & (counts < counts.sum(axis=0))
    effect = np.divide(inside - outside, spread, out=np.zeros_like(spread), where=usable)
    return Contrast(inside + origin, outside + origin, effect)


def marker_table(found: Contrast, names: Array, strength: Array, n: int) -> pd.DataFrame:
    """List for each cluster its `n` features of greatest positive `strength`."""
    features = np.argsort(-strength, axis=1, kind="stable")[:, :n]
    clusters, ranks = np.nonzero(np.take_along_axis(strength, features, axis=1) > 0)
    at = clusters, features[clusters, ranks]
    columns = {"cluster": clusters, "feature": names[at[1]], "effect": found.effect[at]}
    return pd.DataFrame(columns | {"inside": found.inside[at], "outside": found.outside[at]})
