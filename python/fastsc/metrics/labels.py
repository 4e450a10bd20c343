"""Agreement between true classes and cluster labels. Scores are shares, not percentages."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from sklearn import metrics

from fastsc._arrays import Array


def _contingency(y: ArrayLike, labels: ArrayLike) -> Array:
    shapes = np.shape(y), np.shape(labels)
    if shapes[0] != shapes[1] or len(shapes[0]) != 1 or shapes[0] == (0,):
        raise ValueError(
            f"Expected two non-empty 1-D labelings of one length, got shapes {shapes}."
        )
    return metrics.cluster.contingency_matrix(y, labels)


def accuracy(y: ArrayLike, labels: ArrayLike) -> float:
    """Return the share of rows that agree under the best one-to-one matching of the labels.

    This is the literature's ACC, or overall accuracy. The label -1 counts as one more cluster.

    >>> accuracy(["a", "a", "b", "b"], [1, 1, 1, 0])
    0.75
    """
    table = _contingency(y, labels)
    return float(table[linear_sum_assignment(table, maximize=True)].sum() / table.sum())


def clustering_error(y: ArrayLike, labels: ArrayLike) -> float:
    """Return one minus `accuracy`."""
    return 1 - accuracy(y, labels)


def kappa(y: ArrayLike, labels: ArrayLike) -> float:
    """Return Cohen's kappa, after matching the labels as `accuracy` does."""
    table = _contingency(y, labels)
    classes, clusters = linear_sum_assignment(table, maximize=True)
    shares = table / table.sum()
    chance = shares.sum(axis=1)[classes] @ shares.sum(axis=0)[clusters]
    return (
        1.0 if table.size == 1 else float((shares[classes, clusters].sum() - chance) / (1 - chance))
    )


def purity(y: ArrayLike, labels: ArrayLike) -> float:
    """Return the share of rows that belong to the commonest class of their cluster."""
    table = _contingency(y, labels)
    return float(table.max(axis=0).sum() / table.sum())


def normalized_mutual_information(
    y: ArrayLike, labels: ArrayLike, mean: Literal["arithmetic", "geometric", "max"] = "arithmetic"
) -> float:
    """Return scikit-learn's NMI: the mutual information over that `mean` of the two entropies."""
    return float(metrics.normalized_mutual_info_score(y, labels, average_method=mean))


def adjusted_rand_index(y: ArrayLike, labels: ArrayLike) -> float:
    """Return scikit-learn's ARI: 1 for equal partitions, and about 0 by chance."""
    return float(metrics.adjusted_rand_score(y, labels))


class PairScores(NamedTuple):
    """How well "in one cluster" predicts "in one class", over all pairs of rows."""

    precision: float
    recall: float
    f_score: float


def pair_scores(y: ArrayLike, labels: ArrayLike) -> PairScores:
    """Return pairwise precision, recall and F. Each is 1 where it has no pairs to judge."""
    (_, wrong), (missed, right) = metrics.pair_confusion_matrix(y, labels).tolist()
    mistakes = wrong, missed, (wrong + missed) / 2
    return PairScores(*(right / (right + m) if right + m else 1.0 for m in mistakes))
