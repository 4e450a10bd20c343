"""Sketched sparse subspace clustering with total variation."""

import numpy as np
from scipy import fft, sparse

from fastsc import _core
from fastsc._arrays import Array, Rows, as_rows
from fastsc._runtime import Convergence, draw_seed, require_memory, track
from fastsc.blocks.affinity import code_neighbor_affinity
from fastsc.blocks.products import gram, matmul
from fastsc.blocks.spectral import cut_graph
from fastsc.linalg import symmetric_eigen
from fastsc.pipeline.parameters import Count, NonNegative, Positive, check_value
from fastsc.pipeline.prepare import Prepared
from fastsc.pipeline.subspace import SubspaceEstimator

_RELAXATION = 1.7
_CHECK_EVERY, _IMBALANCE = 10, 3
_LEAST_FLOAT32_TOL = 1e-4
_CODE_ARRAYS = 16
_MAX_NEIGHBORS, _NEIGHBOR_SHARE = 30, 0.2


def _lift(C: Array, shape: tuple[int, int] | None) -> Array:
    """Return C and, on a grid, its periodic differences down and across, stacked."""
    if shape is None:
        return C[None].copy()
    image = C.reshape(*shape, -1)
    parts = [image, *(np.roll(image, -1, axis) - image for axis in (0, 1))]
    return np.stack(parts).reshape(3, *C.shape)


def _lift_transposed(parts: Array, shape: tuple[int, int] | None) -> Array:
    if shape is None:
        return parts[0]
    total, down, across = parts.reshape(3, *shape, -1)
    return (total + np.roll(down, 1, 0) - down + np.roll(across, 1, 1) - across).reshape(
        parts[0].shape
    )


def smooth_codes(
    X: Rows,
    D: Array,
    weights: tuple[float, float],
    shape: tuple[int, int] | None,
    tol: float,
    max_iter: int,
) -> tuple[Array, Convergence]:
    """Minimise ``|X - C D|^2 / 2 + weights[0] |C|_1 + weights[1] |differences of C|_1`` by ADMM.

    The general driver cannot serve: it copies only C itself, and not C's differences.
    """
    dtype = np.float32 if tol >= _LEAST_FLOAT32_TOL else np.float64
    energies, axes = symmetric_eigen(gram(D.astype(np.float64)))
    energies, axes = np.maximum(energies, 0).astype(dtype), axes.astype(dtype)
    pulls = matmul(matmul(X, D.T).astype(dtype), axes)
    # lift' lift is diagonal under the Fourier transform, as D D' is on its axes.
    grid = shape or (1, 1)
    down, across = np.sin(np.pi * fft.fftfreq(grid[0])), np.sin(np.pi * fft.rfftfreq(grid[1]))
    stiffness = (1 + 4 * np.add.outer(down**2, across**2)).astype(dtype)[:, :, None]

    def solve(right: Array, mu: float) -> Array:
        if shape is None:
            return right / (energies + mu)
        threads = _core.thread_count()
        spectrum = fft.rfft2(right.reshape(*shape, -1), axes=(0, 1), workers=threads)
        spectrum *= 1 / (energies + mu * stiffness)
        return fft.irfft2(spectrum, shape, axes=(0, 1), workers=threads).reshape(right.shape)

    copies = _lift(np.zeros_like(pulls), shape)
    duals = np.zeros_like(copies)  # The multipliers, divided by mu.
    limits: Array = np.array([weights[0], weights[1], weights[1]], dtype)[: len(copies), None, None]
    mu, residual, done = float(np.sqrt(energies.mean() * limits.max())), np.inf, 0
    for done in track(range(1, max_iter + 1), "ADMM", max_iter):
        right = pulls + mu * matmul(_lift_transposed(copies - duals, shape), axes)
        lifted = _lift(matmul(solve(right, mu), axes.T), shape)
        before, copies = copies, _RELAXATION * lifted
        copies += (1 - _RELAXATION) * before
        copies += duals
        np.clip(copies, -limits / mu, limits / mu, out=duals)
        copies -= duals
        if done % _CHECK_EVERY and done < max_iter:
            continue
        primal = np.linalg.norm(lifted - copies) / (np.linalg.norm(lifted) or 1)
        dual = np.linalg.norm(copies - before) / (np.linalg.norm(duals) or 1)
        if (residual := float(max(primal, dual))) <= tol:
            break
        if residual > _IMBALANCE * min(primal, dual):
            factor = 2.0 if primal > dual else 0.5
            mu, duals = mu * factor, duals / factor
    return copies[0].copy(), Convergence(done, residual, residual <= tol)


class SketchSSCTV(SubspaceEstimator):
    """Sketched SSC with total variation: for the pixels of an image, whose neighbours are alike.

    The dictionary ``D = R @ X`` holds random signed sums of the unit rows. The codes minimise
    ``|X - C @ D|^2 / 2 + lam |C|_1 + tv |differences of C between adjacent pixels|_1``, with the
    image wrapped round at its edges, and their neighbour graph is cut. Memory is linear in n, and
    so is the time but for the neighbour search.

    This is reconstructed from the paper's description: the objective and defaults are ours, and no
    published figure is promised.

    Parameters
    ----------
    n_clusters : int, default=8
    image_shape : (height, width) or None, default=None
        The grid of the rows, in row-major order. None drops the total variation.
    n_components : int, default=70
        Rows of the dictionary. Keep it above the rank of the clusters together.
    lam : float, default=1e-3
        Raise it for sparser codes.
    tv : float, default=1e-2
        Raise it for smoother maps.
    n_neighbors : int or None, default=None
        Links for each code. None is 30, or a fifth of the mean cluster size if that is less.
    tol : float, default=1e-2
    max_iter : int, default=1000
    random_state, n_jobs, verbose
        As in `fastsc.pipeline.Estimator`.

    Attributes
    ----------
    dictionary_ : array of shape (n_components, d)
    representation_matrix_ : array of shape (n, n_components)
    affinity_matrix_, embedding_, n_iter_, residual_
        As in `fastsc.pipeline.SelfExpressive`, whose other attributes it has too.

    References
    ----------
    Huang, Zhang, Du and Pizurica, "Sketch-based subspace clustering of hyperspectral images",
    Remote Sensing 2020.

    Examples
    --------
    >>> import fastsc
    >>> X, y = fastsc.datasets.make_subspaces(600, n_clusters=3, shuffle=False, random_state=0)
    >>> model = fastsc.SketchSSCTV(3, image_shape=(30, 20), random_state=0)
    >>> fastsc.metrics.accuracy(y, model.fit_predict(X))
    1.0
    """

    image_shape: tuple[int, int] | None = None
    n_components: Count = 70
    lam: Positive = 1e-3
    tv: NonNegative = 1e-2
    n_neighbors: Count | None = None
    tol: NonNegative = 1e-2
    max_iter: Count = 1000

    def _cluster(self, prepared: Prepared, n_clusters: int) -> Array:
        n, seed = len(prepared.source), draw_seed(self.random_state)
        shape = self._grid(n)
        require_memory(4 * _CODE_ARRAYS * n * self.n_components, f"SketchSSCTV on {n} rows", "LSC")
        X = prepared.rows
        signs = np.random.default_rng(seed).choice([-1, 1], (X.shape[0], self.n_components))
        self.dictionary_ = matmul(signs.T.astype(X.dtype), X) / self.n_components**0.5
        if not prepared.is_whole:  # The grid needs every pixel in its place, repeats included.
            X = as_rows(
                sparse.diags_array(prepared.sign * (prepared.source >= 0), dtype=X.dtype)
                @ X[prepared.source]
            )
        weights = self.lam, self.tv
        C, convergence = smooth_codes(X, self.dictionary_, weights, shape, self.tol, self.max_iter)
        convergence.warn_if_short(type(self).__name__)
        self.n_iter_, self.residual_ = convergence.iterations, convergence.residual

        share = int(_NEIGHBOR_SHARE * len(prepared.kept) / n_clusters)
        count = self.n_neighbors or max(1, min(share, _MAX_NEIGHBORS))
        W = code_neighbor_affinity(C[prepared.kept], count)
        cut = cut_graph(W, n_clusters, random_state=seed)
        cut.warn_if_unsound("raise n_neighbors")
        self.representation_matrix_ = C
        self.affinity_matrix_ = prepared.spread_affinity(W)
        self.embedding_ = prepared.spread(cut.embedding)
        return cut.labels

    def _grid(self, n: int) -> tuple[int, int] | None:
        if self.image_shape is None:
            return None
        for side in self.image_shape:
            check_value("Each side of image_shape", side, Count)
        if len(self.image_shape) != 2 or np.prod(self.image_shape) != n:
            raise ValueError(
                f"image_shape={self.image_shape} must be a height and a width whose product is the "
                f"number of rows, {n}."
            )
        return (self.image_shape[0], self.image_shape[1]) if self.tv else None
