"""Small problems with several views, words or a graph, and checks of the methods for them."""

import cvxpy as cp
import numpy as np
import pytest
from fastsc.datasets import make_subspaces
from scipy import sparse


def complementary_views(n=240, seed=0):
    """Three views of four blobs. In each view, one pair of the blobs coincides."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(n) % 4
    merged = [np.where(y == view + 1, 0, y) for view in range(3)]
    return [rng.normal(size=(n, 8)) + 9 * np.eye(8)[labels] for labels in merged], y


def texts(y, share=0.4, seed=0):
    """Counts of 30 words a text, out of 600. That share comes from its topic's 50 words."""
    rng = np.random.default_rng(seed)
    words = rng.integers(600, size=(len(y), 30))
    words = np.where(rng.random(words.shape) < share, words % 50 + 50 * y[:, None], words)
    rows = np.repeat(np.arange(len(y)), 30)
    return sparse.csr_array((np.ones(words.size), (rows, words.ravel())), shape=(len(y), 600))


def planted_graph(y, degree=12, inside=0.85, seed=0):
    """A stochastic block model in which about that share of the links stay in their class."""
    same = y[:, None] == y
    odds = np.where(same, inside / same.mean(), (1 - inside) / max(1 - same.mean(), 1e-9))
    upper = np.triu(np.random.default_rng(seed).random(same.shape) < odds * degree / len(y), 1)
    return sparse.csr_array((upper + upper.T).astype(float))


def small_rows(n=18, d=7, seed=0):
    """Unit rows near two planes: few enough for a general convex solver."""
    X, _ = make_subspaces(n, d, n_clusters=2, subspace_dim=2, noise=0.2, random_state=seed)
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def smoothness_cost(L, C):
    """trace(C' L C) / 2, for cvxpy."""
    values, vectors = np.linalg.eigh(L.toarray() if sparse.issparse(L) else L)
    return cp.sum_squares((vectors * np.sqrt(values.clip(0))).T @ C) / 2


def assert_optimal(found, cost, constraints=lambda C: []):
    """Assert that `found` is feasible, and costs what cvxpy's optimum does."""
    C = cp.Variable(found.shape)
    best = cp.Problem(cp.Minimize(cost(C)), constraints(C)).solve(solver=cp.SCS, eps=1e-6)
    C.value = found
    assert all(np.max(each.violation()) < 1e-5 for each in constraints(C))
    assert cost(C).value == pytest.approx(best, rel=1e-4)


def assert_descends(values):
    assert np.all(np.diff(values) <= 1e-7 * abs(values[0]))
    assert values[-1] < values[0]
