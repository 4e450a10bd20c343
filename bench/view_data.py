"""The real data sets with several views or a graph, and the damage that the benchmarks do them."""

from typing import Any

import harness
import numpy as np
from scipy import sparse

MULTI_VIEW = ("3sources", "bbc", "uci_digits", "reuters_1200")
GRAPHS = ("cora", "wiki")


def load_views(name: str, cap: int | None = None) -> tuple[list[Any], Any]:
    """Return at most `cap` shuffled rows of each view, and their labels."""
    with np.load(harness.data_file(f"{name}.npz")) as file:
        keys = sorted({key.split("_")[0] for key in file if key.startswith("X")})
        views, y = [harness.stored_matrix(file, key) for key in keys], file["y"]
    rows = np.random.default_rng(0).permutation(len(y))[:cap]
    return [view[rows] for view in views], y[rows]


def load_graph(name: str) -> tuple[Any, Any, Any]:
    """Return the shuffled nodes' rows, adjacency and labels."""
    with np.load(harness.data_file(f"{name}.npz")) as file:
        X, edges, y = harness.stored_matrix(file), file["edges"].astype(np.int32), file["y"]
    A = sparse.csr_array((np.ones(len(edges)), tuple(edges.T)), shape=(len(y), len(y)))
    rows = np.random.default_rng(0).permutation(len(y))
    return X[rows], (A + A.T)[rows][:, rows], y[rows]


def with_noise_view(views: list[Any], seed: int = 0) -> list[Any]:
    """Add a view of 100 columns of Gaussian noise."""
    return [*views, np.random.default_rng(seed).standard_normal((views[0].shape[0], 100))]


def with_missing_rows(views: list[Any], share: float = 0.3, seed: int = 0) -> list[Any]:
    """Make that share of each view's rows NaN, at random, but leave each row in some view."""
    rng = np.random.default_rng(seed)
    n = views[0].shape[0]
    absent = np.zeros((len(views), n), bool)
    for mask in absent:
        spare = np.flatnonzero(absent.sum(axis=0) < len(views) - 1)
        mask[rng.choice(spare, round(share * n), replace=False)] = True
    dense = (view.toarray() if sparse.issparse(view) else view for view in views)
    return [np.where(mask[:, None], np.nan, X) for mask, X in zip(absent, dense, strict=True)]


def salinas_patches() -> tuple[Any, Any]:
    """Return EGCSC's protocol, shuffled: 9 x 9 patches of 4 components at the labelled pixels."""
    with np.load(harness.data_file("salinas_a.npz")) as file:
        cube, truth = file["cube"].astype(np.float64), file["gt"]
    pixels = cube.reshape(-1, cube.shape[2])
    pixels = pixels - pixels.mean(axis=0)
    scores = pixels @ np.linalg.eigh(pixels.T @ pixels)[1][:, :-5:-1]
    # The signs matter once rows are scaled. These are scikit-learn's before 1.5, as in the paper.
    scores *= np.sign(scores[abs(scores).argmax(axis=0), range(4)])
    scores = (scores - scores.min(axis=0)) / np.ptp(scores, axis=0)
    image = np.pad(scores.reshape(*truth.shape, 4), ((4, 4), (4, 4), (0, 0)), "reflect")
    patches = np.lib.stride_tricks.sliding_window_view(image, (9, 9), axis=(0, 1))[truth > 0]
    rows = np.random.default_rng(0).permutation(len(patches))
    return patches.reshape(len(patches), -1)[rows], truth[truth > 0][rows]
