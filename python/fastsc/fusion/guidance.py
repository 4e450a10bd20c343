"""Correcting a clustering with a few known labels."""

import numpy as np
from scipy import sparse

from fastsc._arrays import Array, Rows, as_rows
from fastsc.auto.partitions import matching_names
from fastsc.blocks.products import matmul

_STEPS, _DECAY = 200, 0.99
# What a cluster that the labels confirm counts for, in known rows.
_CLUSTER_VOTE = 0.5


def _match(labels: Array, known: Array, n_clusters: int) -> Array:
    """Renumber the clusters so that as many known rows as can be are in that of their class."""
    return matching_names(labels[known >= 0], known[known >= 0], n_clusters)[labels]


def _shares(labels: Array, n_clusters: int) -> Array:
    """Return indicator columns that each add up to 1, or are zero."""
    members = labels[:, None] == np.arange(n_clusters)
    return members / np.maximum(members.sum(axis=0), 1)


def guide(W: Rows, labels: Array, known: Array, n_clusters: int) -> Array:
    """Return labels in which class c is cluster c, and every known row keeps its class.

    The known rows are sources that spread over the affinity W, each class of equal strength, as in
    Poisson learning (Calder et al. 2020). The clusters in `labels` are weak sources too, and the
    only ones for a cluster that no known row names.
    """
    labels = _match(labels, known, n_clusters)
    counts = np.bincount(known[known >= 0], minlength=n_clusters)
    vote = _CLUSTER_VOTE * np.mean(labels[known >= 0] == known[known >= 0]) ** 2
    trust = np.where(counts > 0, vote / (vote + np.maximum(counts, 1)), 1)
    unknown = np.where((known < 0) | (known == labels), labels, -1)
    sources = (1 - trust) * _shares(known, n_clusters) + trust * _shares(unknown, n_clusters)
    sources -= sources.mean(axis=1, keepdims=True)

    inverse_degrees = 1 / np.maximum(W.sum(axis=1), 1e-20)
    walk = as_rows(sparse.diags_array(_DECAY * inverse_degrees) @ W, np.float32)
    sources = (sources * inverse_degrees[:, None]).astype(np.float32)
    scores = sources
    for _ in range(_STEPS):
        scores = matmul(walk, scores) + sources
    labels = np.where(known >= 0, known, scores.argmax(axis=1))
    for cluster in np.setdiff1d(np.arange(n_clusters), labels):  # It keeps its most likely row.
        spare = (known < 0) & (np.bincount(labels)[labels] > 1)
        if spare.any():
            labels[np.where(spare, scores[:, cluster], -np.inf).argmax()] = cluster
    return labels
