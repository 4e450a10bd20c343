"""Candidates: a view's neighbour graph, its spectrum, and its cut into k clusters."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from fastsc._arrays import Array, Rows
from fastsc.auto.partitions import balance, leakage
from fastsc.auto.views import View, neighbor_weights
from fastsc.blocks import graph_spectrum, kmeans, nearest_neighbors, normalize_rows, symmetrize
from fastsc.blocks.neighbors import Metric

_SPARE_VECTORS = 16
_FADE = 0.7  # How fast an eigenvector's weight falls with its eigenvalue.
_CLEAR_RATIO = 3  # Beyond this ratio across the k-th gap, the spare eigenvectors fade out.
_TOLERANCE = 1e-3
_TINY_EIGENVALUE = 1e-5


@dataclass(frozen=True)
class Graph:
    """An affinity with the bottom of its normalised Laplacian's spectrum."""

    name: str
    affinity: Rows
    eigenvalues: Array
    vectors: Array
    n_neighbors: int = 0
    view: View | None = None

    @property
    def reciprocity(self) -> float:
        """The share of neighbours that return the choice. Hubs and noise lower it."""
        return 2 - self.affinity.nnz / (self.n_neighbors * len(self.vectors))

    def gap(self, k: int) -> float:
        """Return the ratio of the (k+1)-th eigenvalue to the k-th."""
        return float(self.eigenvalues[k] / self.eigenvalues[k - 1])


@dataclass(frozen=True)
class Candidate:
    """A graph cut into clusters."""

    graph: Graph
    embedding: Array
    labels: Array
    leakage: float
    balance: float


def vectors_for(k: int, n_rows: int) -> int:
    """Return how many eigenvectors a cut into `k` clusters uses."""
    return min(k + min(k, _SPARE_VECTORS), n_rows)


def analyse(name: str, affinity: Rows, n_vectors: int, seed: int, n_neighbors: int = 0) -> Graph:
    """Return the affinity as a Graph."""
    vectors, values, _ = graph_spectrum(affinity, n_vectors, tol=_TOLERANCE, random_state=seed)
    eigenvalues = np.maximum(1 - values, _TINY_EIGENVALUE)
    return Graph(name, affinity, eigenvalues, vectors.astype(np.float32, copy=False), n_neighbors)


def neighbor_graphs(
    rows: Array, metric: Metric, counts: Iterable[int], n_vectors: int, seed: int
) -> Iterator[Graph]:
    """Yield the rows' graph for each count of neighbours."""
    counts = sorted({max(1, min(count, len(rows) - 2)) for count in counts})
    found = nearest_neighbors(rows, counts[-1] + 1, metric=metric)
    for count in counts:
        affinity = symmetrize(neighbor_weights(found, count, metric).graph())
        yield analyse(f"{count} neighbours", affinity, min(n_vectors, len(rows)), seed, count)


def view_graphs(view: View, counts: Iterable[int], n_vectors: int, seed: int) -> Iterator[Graph]:
    """Yield the view's graph for each count of neighbours."""
    for graph in neighbor_graphs(view.rows, view.metric, counts, n_vectors, seed):
        yield replace(graph, name=f"{view.name}, {graph.name}", view=view)


def cut(graph: Graph, k: int, seed: int, n_init: int = 3, spare: bool = True) -> Candidate:
    """Cut a graph by k-means on more than `k` eigenvectors, fading with their eigenvalues.

    Where the spectrum has no gap, the k-th eigenvector means no more than the next, and a hard stop
    there splits long clusters while it merges close ones.
    """
    count = vectors_for(k, len(graph.vectors)) if spare else k
    weights = np.exp(-_FADE * graph.eigenvalues[:count] / graph.eigenvalues[k])
    weights[k:] *= min(1, _CLEAR_RATIO / graph.gap(k))
    embedding = normalize_rows(graph.vectors[:, :count] * weights.astype(np.float32))
    labels = kmeans(embedding, k, n_init=n_init, max_iter=30, random_state=seed).labels
    return Candidate(graph, embedding, labels, leakage(graph.affinity, labels), balance(labels, k))
