"""Slow, direct versions of the projected methods, written from their definitions."""

import itertools

import numpy as np
from scipy.optimize import linprog
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN


def subspaces(d):
    return (axes for q in range(1, d + 1) for axes in itertools.combinations(range(d), q))


def as_set(clusters):
    return {(tuple(c.dimensions.tolist()), tuple(c.members.tolist())) for c in clusters}


def clique(X, n_intervals, threshold):
    """Return the (axes, rows) of every cluster, from a count of every cell in every subspace."""
    bins = np.minimum((X - X.min(axis=0)) * n_intervals // np.ptp(X, axis=0), n_intervals - 1)
    found = set()
    for axes in subspaces(X.shape[1]):
        cells, cell_of, counts = np.unique(bins[:, axes], False, True, True, axis=0)
        dense = np.flatnonzero(counts / len(X) >= threshold)
        if len(dense):
            count, parts = connected_components(cdist(cells[dense], cells[dense], "cityblock") == 1)
            for part in range(count):
                found.add((axes, tuple(np.flatnonzero(np.isin(cell_of, dense[parts == part])))))
    return found


def subclu(X, eps, min_samples):
    """Return the (axes, rows) of scikit-learn's DBSCAN clusters in every subspace."""
    found = set()
    for axes in subspaces(X.shape[1]):
        labels = DBSCAN(eps, min_samples=min_samples).fit_predict(X[:, axes])
        found |= {(axes, tuple(np.flatnonzero(labels == c))) for c in range(labels.max() + 1)}
    return found


def four_c(X, eps, min_samples, max_dimension, delta, kappa):
    """Return labels and local dimensions."""
    squares = cdist(X, X, "sqeuclidean")
    distances, dimensions = np.empty_like(squares), np.zeros(len(X), int)
    for p, row in enumerate(X):
        near = X[squares[p] <= eps**2] - row
        values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(near.T, bias=True)))
        strong = vectors[:, (values >= delta * values.max()) & (values > 0)]
        dimensions[p] = strong.shape[1]
        distances[p] = kappa * squares[p] - (kappa - 1) * (((X - row) @ strong) ** 2).sum(axis=1)
    linked = np.maximum(distances, distances.T) <= eps**2
    cores = np.flatnonzero((dimensions <= max_dimension) & (linked.sum(axis=1) >= min_samples))
    count, parts = connected_components(linked[np.ix_(cores, cores)])
    labels = np.full(len(X), -1)
    for part in reversed(range(count)):
        labels[linked[cores[parts == part]].any(axis=0)] = part
    return labels, dimensions


def dip(values):
    """Return the least gap to a unimodal CDF, by one linear program for each place of the mode.

    The CDF is convex up to the mode, may jump there, and is concave after it.
    """
    x, counts = np.unique(values, return_counts=True)
    steps = np.r_[0, np.cumsum(counts)] / len(values)
    m = len(x)
    gaps = []
    for mode in range(m):
        # The unknowns: the CDF at x[: mode + 1] from the left, at x[mode:], and the gap.
        heights = np.eye(m + 1, m + 2)
        gap = np.eye(m + 2)[-1]
        before, after = heights[:-1].copy(), heights[1:].copy()
        before[mode + 1 :], after[:mode] = heights[mode + 2 :], heights[:mode]
        rising = np.diff(heights[: mode + 1], axis=0) / np.diff(x[: mode + 1])[:, None]
        falling = np.diff(heights[mode + 1 :], axis=0) / np.diff(x[mode:])[:, None]
        shape = np.vstack(
            [-np.diff(heights, axis=0), -np.diff(rising, axis=0), np.diff(falling, axis=0)]
        )
        sides, targets = np.vstack([before, after]), np.r_[steps[:-1], steps[1:]]
        A = np.vstack([shape, sides - gap, -sides - gap])
        b = np.r_[np.zeros(len(shape)), targets, -targets]
        gaps.append(linprog(gap, A, b, bounds=(0, 1)).fun)
    return min(gaps)
