"""Measures of partitions that need no true labels."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.special import entr

from fastsc._arrays import Array, Rows
from fastsc.blocks import gram

_MOST_IN_DENSE_TABLES = 40  # With more clusters, nearly all counts are zero.


def indicators(labels: Array, k: int | None = None) -> Array:
    """Return the rows-by-clusters matrix of zeros and ones."""
    return np.eye(labels.max() + 1 if k is None else k, dtype=np.float32)[labels]


def matching_names(labels: Array, reference: Array, k: int) -> Array:
    """Return a new number for each of `k` clusters, so that most rows agree with `reference`."""
    shared = np.zeros((k, k))
    np.add.at(shared, (labels, reference), 1)
    return linear_sum_assignment(shared, maximize=True)[1]


def balance(labels: Array, k: int) -> float:
    """Return the entropy of the cluster sizes: 1 if all `k` are equal, 0 if one holds every row."""
    return float(entr(np.bincount(labels) / len(labels)).sum() / np.log(k))


def links(affinity: Rows, labels: Array) -> tuple[Array, Array]:
    """Return each row's weight to its own cluster, and its whole weight."""
    if not sparse.issparse(affinity):
        return (affinity * (labels[:, None] == labels)).sum(axis=1), affinity.sum(axis=1)
    W = affinity.tocsr()
    rows = np.repeat(np.arange(len(labels)), np.diff(W.indptr))
    inside = W.data * (labels[rows] == labels[W.indices])
    return np.bincount(rows, inside, len(labels)), np.bincount(rows, W.data, len(labels))


def modularity(affinity: Rows, labels: Array) -> float:
    """Return the share of the weight that stays within clusters, less what chance would keep."""
    inside, whole = links(affinity, labels)
    return float(
        inside.sum() / whole.sum() - ((np.bincount(labels, whole) / whole.sum()) ** 2).sum()
    )


def leakage(affinity: Rows, labels: Array) -> float:
    """Return the normalised cut: the mean share of a cluster's weight that goes to others."""
    inside, whole = (np.bincount(labels, weights) for weights in links(affinity, labels))
    return max(0.0, float(1 - np.mean(inside[whole > 0] / whole[whole > 0])))


def _summed_tables(partitions: Sequence[Array], term: Callable[[Array], Array]) -> Array:
    """For each pair of partitions, add up `term` of the counts of rows that two clusters share."""
    k, count = max(labels.max() for labels in partitions) + 1, len(partitions)
    if k <= _MOST_IN_DENSE_TABLES:
        stacked = np.hstack([indicators(labels, k) for labels in partitions])
        return term(gram(stacked.T)).reshape(count, k, count, k).sum(axis=(1, 3))
    columns = (np.transpose(partitions) + k * np.arange(count)).ravel()
    rows = np.arange(len(columns)) // count
    members = sparse.csr_array((np.ones(len(columns), np.float32), (rows, columns)))
    shared = (members.T @ members).tocoo()
    pairs = shared.row // k * count + shared.col // k
    return np.bincount(pairs, term(shared.data), count**2).reshape(count, count)


def mutual_information(partitions: Sequence[Array]) -> Array:
    """Return the normalised mutual information of every pair of partitions."""
    joint = _summed_tables(partitions, lambda counts: entr(counts / len(partitions[0])))
    separate = np.add.outer(joint.diagonal(), joint.diagonal())
    return 2 * (separate - joint) / np.maximum(separate, 1e-12)


def rand_indices(partitions: Sequence[Array]) -> Array:
    """Return the adjusted Rand index of every pair of partitions."""
    n_rows = len(partitions[0])
    together = _summed_tables(partitions, lambda counts: counts.astype(np.float64) * (counts - 1))
    own = together.diagonal()
    chance = np.outer(own, own) / (n_rows * (n_rows - 1))
    return (together - chance) / np.maximum(np.add.outer(own, own) / 2 - chance, 1e-12)
