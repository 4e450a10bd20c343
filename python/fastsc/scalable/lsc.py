"""Landmark-based spectral clustering."""

import numpy as np
from scipy import sparse

from fastsc._arrays import Array, Csr, Rows, as_rows, to_dense
from fastsc._runtime import draw_seed, require_memory
from fastsc.blocks.blockwise import draw_rows
from fastsc.blocks.centers import kmeans
from fastsc.blocks.neighbors import nearest_neighbors
from fastsc.blocks.products import matmul
from fastsc.blocks.rows import normalize_rows
from fastsc.blocks.spectral import graph_spectrum
from fastsc.pipeline.parameters import Count
from fastsc.pipeline.prepare import Prepared
from fastsc.pipeline.subspace import SubspaceEstimator
from fastsc.scalable.landmarks import require_landmarks

# Landmarks need only cover the data, so k-means gets this many rows for each, and these rounds.
_ROWS_PER_LANDMARK, _ROUNDS = 40, 5
_ROWS_PER_START = 20_000  # The last k-means picks its start on this many rows.


def _centers(X: Rows, count: int, rng: np.random.Generator) -> Array:
    chosen = draw_rows(X.shape[0], _ROWS_PER_LANDMARK * count, rng)
    size = len(chosen) * X.shape[1] * X.dtype.itemsize
    require_memory(size, f"LSC's k-means on {X.shape[1]} columns", "S5C or KFSC")
    sample = to_dense(X[chosen])
    start = sample[draw_rows(len(sample), count, rng)]
    return kmeans(sample, count, init=start, max_iter=_ROUNDS).centers


def _landmark_weights(X: Rows, landmarks: Array, count: int) -> Csr:
    """Return each row's Gaussian weights on its nearest landmarks, adding up to 1."""
    found = nearest_neighbors(landmarks, count, queries=X)
    squares = found.values**2
    width = 2 * found.values.mean(dtype=np.float64) ** 2 or 1.0
    weights = np.exp((squares[:, :1] - squares) / float(width))
    return found.graph(weights / weights.sum(axis=1, keepdims=True), len(landmarks))


class LSC(SubspaceEstimator):
    """Landmark-based spectral clustering: a neighbour graph that passes through a few landmarks.

    Z holds each unit row's Gaussian weights on its nearest k-means landmarks. The affinity is
    ``Z @ diag(1 / Z.sum(axis=0)) @ Z.T``; its eigenvectors come from a problem of the landmarks'
    size. Time and memory are linear in n. It follows neighbours, so it suits curved clusters, and
    does not part subspaces that cross.

    Parameters
    ----------
    n_clusters : int, default=8
    n_landmarks : int, default=500
        At most half the rows are used. Raise it for finer borders, or many clusters.
    n_neighbors : int, default=5
        Landmarks for each row. Raise it if clusters break up; lower it if they merge.
    random_state, n_jobs, verbose
        As in `fastsc.pipeline.Estimator`.

    Attributes
    ----------
    landmarks_ : array of shape (m, d)
    representation_matrix_ : sparse matrix of shape (n, m)
        Z.
    embedding_ : array of shape (n, n_clusters)
        The others are those of `fastsc.pipeline.SubspaceEstimator`.

    References
    ----------
    Cai and Chen, "Large scale spectral clustering via landmark-based sparse representation", IEEE
    Transactions on Cybernetics 2014.

    Examples
    --------
    >>> import fastsc
    >>> X, y = fastsc.datasets.make_subspaces(3000, n_clusters=3, random_state=0)
    >>> fastsc.metrics.accuracy(y, fastsc.LSC(3, random_state=0).fit_predict(X))
    1.0
    """

    n_landmarks: Count = 500
    n_neighbors: Count = 5

    def _cluster(self, prepared: Prepared, n_clusters: int) -> Array:
        X, seed = prepared.rows, draw_seed(self.random_state)
        rng = np.random.default_rng(seed)
        require_landmarks(self.n_landmarks, n_clusters)
        count = max(n_clusters, min(self.n_landmarks, X.shape[0] // 2))
        self.landmarks_ = _centers(X, count, rng)
        Z = _landmark_weights(X, self.landmarks_, min(self.n_neighbors, count))

        # Z'Z is an affinity of the landmarks whose degrees are Z's column sums. So normalised, it
        # is H'H for H = Z / sqrt(sums), and H turns its eigenvectors into those of H H'.
        scale = sparse.diags_array(1 / np.sqrt(np.maximum(Z.sum(axis=0), 1e-30)))
        links = Z.T @ Z
        vectors = graph_spectrum(links + links.T, n_clusters, tol=1e-6, random_state=seed).vectors
        embedding = normalize_rows(matmul(Z, scale @ vectors).T).T
        points = normalize_rows(embedding)
        sample = points[draw_rows(len(points), _ROWS_PER_START, rng)]
        start = kmeans(sample, n_clusters, n_init=20, random_state=seed).centers

        self.representation_matrix_ = as_rows(Z[prepared.source] * (prepared.source >= 0)[:, None])
        self.embedding_ = prepared.spread(embedding)
        return kmeans(points, n_clusters, init=start).labels
