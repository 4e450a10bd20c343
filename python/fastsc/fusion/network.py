"""Smoothing the rows over a graph, as far as the graph deserves."""

import warnings

import numpy as np
from scipy import sparse
from scipy.special import rel_entr

from fastsc._arrays import Array, Csr, as_rows
from fastsc.blocks.centers import kmeans
from fastsc.blocks.products import matmul
from fastsc.blocks.rows import normalize_rows
from fastsc.linalg import truncated_svd

_STEPS = 8
_WEIGHTS = (0.0, 0.5, 0.8, 0.9, 0.97)
_MAX_RANK = 100
# Linked rows are alike from this many standard deviations above chance.
_SIGNIFICANT = 5
# Even a random graph can be cut somewhere, so a graph must beat its shuffled twin by this factor.
_BEYOND_SHUFFLED = 1.25
_BEYOND_CLOUD = 1.4  # The same for rows, against a Gaussian cloud of their shape.


def _walks(A: Csr, X: Array, present: Array | bool = True) -> list[Array]:
    """Return the `present` rows' means over lazy random walks of 1 to `_STEPS` steps.

    A hub says little about any one of its neighbours, so rows count less as their degree rises.
    A node that has reached none keeps its row.
    """
    looped = A + sparse.eye_array(A.shape[0])
    degrees = looped.sum(axis=1)
    step = as_rows(sparse.diags_array(1 / degrees) @ looped, X.dtype)
    layer = (np.c_[X, np.ones(len(X))] * (present / np.sqrt(degrees))[:, None]).astype(X.dtype)
    means = []
    for _ in range(_STEPS):
        layer = matmul(step, layer)
        totals = layer[:, -1:]
        means.append(np.divide(layer[:, :-1], totals, out=X.copy(), where=totals > 0))
    return means


def fill_from_links(A: Csr, X: Array, present: Array) -> Array:
    """Return X with each absent row replaced by the mean of the nodes around it."""
    if present.all():
        return X
    one_step, two_steps, *_ = _walks(A, X, present)
    return np.where(present[:, None], X, (one_step + two_steps) / 2)


def smooth(A: Csr, X: Array, weight: float) -> Array:
    """Return each row mixed with its surroundings in the graph, which get the share `weight`."""
    return X if weight == 0 else (1 - weight) * X + weight / _STEPS * sum(_walks(A, X))


def graph_rows(A: Csr, seed: int) -> Array:
    """Return unit rows that place the nodes by the graph alone: random rows, much smoothed."""
    rows = np.random.default_rng(seed).standard_normal((A.shape[0], _MAX_RANK), np.float32)
    rows = _walks(A, rows)[-1]
    return normalize_rows(rows - np.average(rows, axis=0, weights=A.sum(axis=1)).astype(rows.dtype))


def _row_evidence(X: Array, labels: Array) -> float:
    """Return the log-likelihood that centred rows gain when each cluster has its own mean."""
    members = np.eye(labels.max() + 1, dtype=X.dtype)[labels]
    sums = matmul(members.T, X)
    explained = np.sum(sums**2 / np.maximum(members.sum(axis=0), 1)[:, None]) / np.vdot(X, X)
    return float(-X.size / 2 * np.log(max(1 - explained, 1e-6)))


def _link_evidence(A: Csr, labels: Array) -> float:
    """Return the log-likelihood that the links gain when they may prefer their own cluster."""
    links = A.tocoo()
    inside = links.data[labels[links.row] == labels[links.col]].sum() / links.data.sum()
    chance = np.sum((np.bincount(labels, A.sum(axis=1)) / links.data.sum()) ** 2)
    if inside <= chance:
        return 0.0
    return float(A.nnz / 2 * (rel_entr(inside, chance) + rel_entr(max(1 - inside, 0), 1 - chance)))


def _links_join_like_rows(A: Csr, X: Array) -> bool:
    links = sparse.triu(A)
    products = np.vdot(X, matmul(as_rows(A, X.dtype), X)) / 2
    covariance = matmul(X.T, X) / len(X)
    return bool(products > _SIGNIFICANT * np.linalg.norm(links.data) * np.linalg.norm(covariance))


def _shuffled(A: Csr, seed: int) -> Csr:
    """Return a random graph with about the same degrees."""
    links = sparse.triu(A, format="coo")
    ends = np.random.default_rng(seed).permutation(np.r_[links.row, links.col]).reshape(2, -1)
    half = sparse.csr_array((links.data, tuple(ends)), shape=A.shape)
    return as_rows(half + half.T)


def weigh_graph(A: Csr, X: Array, n_clusters: int, seed: int) -> float:
    """Return the graph's share, from 0 (the rows alone) to 1 (the graph alone).

    Each share gives a quick partition, and the one under which rows and links together are most
    likely wins. If linked rows are no more alike than others, the rows decide, unless
    only the graph has clusters.
    """
    if A.nnz == 0:
        return 0.0
    X = (X - X.mean(axis=0)).astype(np.float32)
    if not X.any():
        return 1.0
    if min(X.shape) > _MAX_RANK:
        U, s, _ = truncated_svd(X, _MAX_RANK, tol=0.05, random_state=seed)
        X = U * s

    def partition(rows: Array) -> Array:
        return kmeans(normalize_rows(rows), n_clusters, n_init=4, random_state=seed).labels

    if not _links_join_like_rows(A, X):
        own, twin = (
            _link_evidence(graph, partition(graph_rows(graph, seed)))
            for graph in (A, _shuffled(A, seed))
        )
        if own <= _BEYOND_SHUFFLED * twin:
            return 0.0
        cloud = np.random.default_rng(seed).standard_normal(X.shape, np.float32)
        cloud *= truncated_svd(X, X.shape[1]).s if len(X) >= X.shape[1] else X.std(axis=0)
        own, twin = (_row_evidence(rows, partition(rows)) for rows in (X, cloud))
        if own <= _BEYOND_CLOUD * twin:
            return 1.0
        warnings.warn(
            "The rows and the graph each have clusters, but linked rows are no more alike than "
            "others, so the graph is ignored. Check that its nodes are in the order of the rows.",
            stacklevel=5,
        )
        return 0.0
    around = sum(_walks(A, X)) / _STEPS
    partitions = (partition((1 - weight) * X + weight * around) for weight in _WEIGHTS)
    evidence = [_row_evidence(X, labels) + _link_evidence(A, labels) for labels in partitions]
    return _WEIGHTS[np.argmax(evidence)]
