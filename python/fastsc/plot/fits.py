"""Pictures of how a fit went: its embedding, graph, choice of k, and convergence."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.preprocessing import normalize

from fastsc._arrays import Array, Rows, to_dense
from fastsc.blocks.spectral import graph_spectrum
from fastsc.plot.drawing import (
    NothingToDraw,
    attribute,
    axes,
    colours,
    labels_of,
    model_of,
    name_ticks,
    scatter,
    some_rows,
    write_on,
)

_MOST_POINTS = 1000
_MAP_DIMENSIONS = 50
_MAP_STEPS = 400
_FEWEST_FOR_MAP = 30
_AFFINITY_CELLS = 300
_FURTHER_COUNTS = 8


def embedding(fitted: Any, X: Rows = None, *, ax: Any = None) -> Any:
    """Draw the rows in a plane, coloured by cluster: from `embedding_`, or from X if that is given.

    Up to three columns are drawn by their principal components. More are mapped by t-SNE, for 1,000
    of the rows; there, only which points are near one another has a meaning.
    """
    labels = labels_of(fitted)
    points = attribute(fitted, "embedding_") if X is None else X
    if points.shape[0] != len(labels):
        raise ValueError(f"X has {points.shape[0]} rows, but {len(labels)} were fitted.")
    rows = _searched_rows(fitted) if X is None else np.arange(len(labels))
    needs_map = points.shape[1] > 3 and len(rows) >= _FEWEST_FOR_MAP
    rows = rows[some_rows(len(rows), _MOST_POINTS if needs_map else 20 * _MOST_POINTS)]
    points = points[rows] if sparse.issparse(points) else np.asarray(points)[rows]
    points, labels = np.nan_to_num(to_dense(points).astype(float)), labels[rows]
    if not np.ptp(points, axis=0).any():
        raise NothingToDraw("All rows are at one place.")
    ax = axes(ax)
    if needs_map:
        points = _map(normalize(points) if X is None else points)
        ax.set(xticks=[], yticks=[], xlabel="t-SNE 1", ylabel="t-SNE 2")
    elif points.shape[1] > 2:
        points = PCA(2, random_state=0).fit_transform(points)
        ax.set(xlabel="component 1", ylabel="component 2")
    elif points.shape[1] == 1:
        points = np.column_stack([points, labels])
        ax.set(xlabel="coordinate 1", ylabel="cluster")
    else:
        ax.set(xlabel="coordinate 1", ylabel="coordinate 2")
    scatter(ax, points, labels)
    for label in np.unique(labels[labels >= 0]):
        own = points[labels == label]
        x, y = own[np.abs(own - np.median(own, axis=0)).sum(axis=1).argmin()]
        write_on(ax, x, y, label)
    return ax


def _searched_rows(fitted: Any) -> Array:
    """Return the rows that the embedding and the graph cover: of a large input, only a sample."""
    sample = getattr(model_of(fitted), "sample_indices_", None)
    return np.arange(len(labels_of(fitted))) if sample is None else sample


def _map(points: Array) -> Array:
    points = PCA(min(_MAP_DIMENSIONS, *points.shape), random_state=0).fit_transform(points)
    # Rows of a clean cluster coincide in the embedding. A little noise gives the cluster an extent.
    points += np.random.default_rng(0).normal(0, 1e-3 * points.std(), points.shape)
    perplexity = min(30, len(points) / 4)
    return TSNE(
        perplexity=perplexity, max_iter=_MAP_STEPS, angle=0.8, random_state=0
    ).fit_transform(points)


def _square_affinity(fitted: Any) -> Rows:
    W = attribute(fitted, "affinity_matrix_")
    n, rows = len(labels_of(fitted)), _searched_rows(fitted)
    if not (sparse.issparse(W) or isinstance(W, np.ndarray)) or W.shape != (n, n):
        raise NothingToDraw("The affinity is not a matrix between the rows.")
    return W if len(rows) == n else W[rows][:, rows]


def affinity(fitted: Any, *, ax: Any = None) -> Any:
    """Draw the affinity matrix with its rows sorted by cluster. Clean clusters are blocks."""
    W, labels = _square_affinity(fitted), labels_of(fitted)[_searched_rows(fitted)]
    n = len(labels)
    order = np.argsort(np.where(labels < 0, n, labels), kind="stable")
    n_cells = min(n, _AFFINITY_CELLS)
    pooling = sparse.csr_array((np.ones(n, W.dtype), (np.arange(n) * n_cells // n, order)))
    pooling = normalize(pooling, "l1")
    cells = to_dense(pooling @ (W @ pooling.T))
    top = np.percentile(cells[cells > 0], 90) if cells.max() > 0 else 1
    ax = axes(ax)
    image = ax.imshow(cells, cmap="Greys", vmin=0, vmax=top, extent=(0, n, n, 0))
    ax.figure.colorbar(image, ax=ax, label="affinity", extend="max")
    present, sizes = np.unique(labels[labels >= 0], return_counts=True)
    starts = np.cumsum(sizes) - sizes
    edges = colours(present)
    ax.bar(starts, sizes, sizes, starts, align="edge", fill=False, edgecolor=edges, linewidth=1)
    for axis in (ax.xaxis, ax.yaxis):
        step = -(-len(present) // 20) or 1
        name_ticks(axis, present[::step], (starts + sizes / 2)[::step])
    ax.set(xlim=(0, n), ylim=(n, 0), xlabel="rows, by cluster")
    return ax


def convergence(fitted: Any, *, ax: Any = None) -> Any:
    """Draw an iterative solver's residual at each iteration, with its tolerance."""
    residuals = np.asarray(attribute(fitted, "residual_history_"))
    if len(residuals) < 2 or not (residuals > 0).any():
        raise NothingToDraw("The solver needed only one step.")
    ax = axes(ax)
    ax.semilogy(np.arange(1, len(residuals) + 1), residuals)
    if tol := getattr(model_of(fitted), "tol", None):
        ax.axhline(tol, color="grey", linestyle="--", label="tol")
        ax.legend(frameon=False)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="iteration", ylabel="residual")
    return ax


def cluster_count(fitted: Any, *, ax: Any = None) -> Any:
    """Draw the evidence for the number of clusters.

    A model that chose the number shows the score of each one that it tried. Any other shows the
    lowest eigenvalues of its graph's Laplacian, where k clean clusters leave a step after the k-th.
    """
    chosen = attribute(fitted, "n_clusters_")
    if scores := getattr(model_of(fitted), "cluster_count_scores_", None):
        counts, values = np.array(sorted(scores.items())).T
        names = {"xlabel": "number of clusters", "ylabel": "score"}
    else:
        W = _square_affinity(fitted)
        counts = np.arange(1, min(chosen + max(_FURTHER_COUNTS, chosen // 2), W.shape[0]) + 1)
        values = 1 - graph_spectrum(W, len(counts), tol=1e-3).values
        names = {"xlabel": "rank", "ylabel": "eigenvalue of the Laplacian"}
    ax = axes(ax)
    ax.plot(counts, values, marker="o", markersize=4, linewidth=1)
    ax.axvline(chosen, color="grey", linestyle="--", linewidth=1, label=f"{chosen} clusters")
    ax.legend(frameon=False)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(**names)
    return ax
