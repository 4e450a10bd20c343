"""Small problems with several views, words or a graph."""

import numpy as np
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
