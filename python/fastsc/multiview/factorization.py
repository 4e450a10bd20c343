"""Multi-view methods that factorise each view."""

from collections.abc import Iterator

import numpy as np

from fastsc._arrays import Array, Rows, to_dense
from fastsc.blocks.admm import Admm
from fastsc.blocks.centers import kmeans
from fastsc.blocks.laplacians import neighbor_graph
from fastsc.blocks.penalties import l21, nuclear
from fastsc.blocks.products import gram, matmul
from fastsc.blocks.rows import normalize_rows
from fastsc.multiview.base import MultiView, MultiViewPartition, first_labels, sample_space
from fastsc.pipeline.descent import Descending
from fastsc.pipeline.parameters import Count, NonNegative, Positive, check_value
from fastsc.pipeline.prepare import squared_lengths
from fastsc.pipeline.rounds import run_rounds

_TINY = 1e-30
_SWEEPS = 30


def _non_negative(X: Rows) -> Rows:
    """Shift each column that has negative entries so that its least is zero."""
    least = np.minimum(to_dense(X.min(axis=0)).ravel(), 0)
    return (to_dense(X) - least if least.any() else X).astype(np.float64)


class MCNMF(Descending, MultiViewPartition):
    """Multi-view non-negative factorisation, smooth on each view's graph, with a consensus.

    Minimises ``|X - H @ P|^2 + |P|^2 + alpha trace(H.T @ L @ H) + beta |H - M|^2``, summed over the
    views, with H and P non-negative and of rank `n_clusters`; k-means on M gives the labels. A
    column with negative entries is shifted to start at zero. A round takes O(n d) time, after an
    O(n^2 d) neighbour search. Reconstructed from a description of Khan et al. 2022: the objective
    and defaults are ours.

    Parameters
    ----------
    n_clusters : int, default=8
    alpha : float, default=1
        Raise it to give neighbours more similar factors.
    beta : float, default=1
        Raise it to make the views agree more.
    n_neighbors : int, default=5
    tol, max_iter
        As in `fastsc.pipeline.Descending`.

    Attributes
    ----------
    embedding_ : array of shape (n, n_clusters)
        M.
    components_ : list of arrays of shape (n_clusters, d)
        Each view's P.
    """

    alpha: NonNegative = 1.0
    beta: NonNegative = 1.0
    n_neighbors: Count = 5
    max_iter: Count = 1000

    def _label(self, views: list[Rows]) -> Array:
        self._descend(self._rounds(views))
        rows = normalize_rows(self.embedding_)
        return kmeans(rows, self.n_clusters, random_state=self.random_state).labels

    def _rounds(self, views: list[Rows]) -> Iterator[float]:
        graphs = [self.alpha * neighbor_graph(X, self.n_neighbors) for X in views]
        degrees = [A.sum(axis=1)[:, None] for A in graphs]
        M = np.eye(self.n_clusters)[first_labels(views, self.n_clusters, self.random_state)] + 0.2
        views = [_non_negative(X) for X in views]
        energy = sum(squared_lengths(X).sum() for X in views)
        factors = [M.copy() for _ in views]
        self.components_ = [matmul(M.T, X) / M.sum(axis=0)[:, None] for X in views]
        while True:
            value = energy
            for X, A, D, H, P in zip(
                views, graphs, degrees, factors, self.components_, strict=True
            ):
                P *= matmul(H.T, X) / (gram(H.T) @ P + P + _TINY)
                products, overlaps = matmul(X, P.T), gram(P)
                H *= (products + A @ H + self.beta * M) / (
                    H @ overlaps + (D + self.beta) * H + _TINY
                )
                value += np.vdot(H, H @ overlaps - 2 * products + D * H - A @ H) + np.vdot(P, P)
            self.embedding_ = M = np.mean(factors, axis=0)
            yield value + self.beta * np.sum((np.array(factors) - M) ** 2)


def deep_semi_nmf(X: Rows, widths: tuple[int, ...]) -> list[Array]:
    """Return a non-negative H for each layer, with ``X ~ H[l] @ W[l] @ ... @ W[0]``."""
    U, s, _ = sample_space(X).leading(2 * max(widths))
    target = U * s
    # A shift of the principal scores is non-negative, and spans them with one more column.
    layers = [np.c_[target[:, : width - 1], np.zeros(len(U))] for width in widths]
    layers = [H - H.min(axis=0) + 1 / np.sqrt(len(U)) for H in layers]
    for _ in range(_SWEEPS):
        atoms = np.eye(len(s))
        for H in layers:
            fitted = np.linalg.pinv(gram(H.T), hermitian=True) @ matmul(H.T, target)
            atoms = fitted @ np.linalg.pinv(atoms, 1e-8) @ atoms
            products, overlaps = matmul(target, atoms.T), gram(atoms)
            gain = np.maximum(products, 0) + matmul(H, np.maximum(-overlaps, 0))
            loss = np.maximum(-products, 0) + matmul(H, np.maximum(overlaps, 0))
            H *= np.sqrt((gain + _TINY) / (loss + _TINY))
    return layers


def _median_weights(products: Array, spreads: Array) -> Iterator[tuple[Array, float]]:
    """Weiszfeld's iteration, from the Gram matrix of the views' mean codes and their spreads."""
    weights = np.full(len(spreads), 1 / len(spreads))
    while True:
        squares = products.diagonal() - 2 * products @ weights + weights @ products @ weights
        pulls = np.maximum(squares + spreads, _TINY) ** -0.5
        weights, last = pulls / pulls.sum(), weights
        yield weights, abs(weights - last).max()


class DLRSE(MultiView):
    """Deep low-rank subspace ensemble: `LRR` on each layer of each view's deep semi-NMF.

    The consensus C minimises the sum over views of ``sqrt(sum over layers of |C - C_layer|^2)``,
    so a view that disagrees with the rest counts less. It has no network and needs no torch. Time
    is O(n^2 d). Reconstructed from a description of Xue et al. 2019: the details are ours.

    Parameters
    ----------
    n_clusters : int, default=8
    widths : tuple of int, default=(100, 50)
        The layers' sizes, each cut to what the view's rank can fill.
    lam : float, default=1
        LRR's weight. Raise it for clean data; lower it for noisy data.
    similarity, power, n_nonzero, mass, tol, max_iter, random_state, n_jobs, verbose
        As in `fastsc.pipeline.Regularized`.

    Attributes
    ----------
    view_weights_ : array of shape (n_views,)
        Each view's share of the consensus.
    """

    widths: tuple[int, ...] = (100, 50)
    lam: Positive = 1.0
    tol: Positive = 1e-3
    max_iter: Count = 1000

    def represent_views(self, views: list[Rows]) -> Array:
        for width in self.widths or [None]:
            check_value("Each of DLRSE's widths", width, Count)
        means, spreads = zip(*map(self._layer_codes, views), strict=True)
        flat = np.array(means).reshape(len(views), -1)
        rounds = _median_weights(gram(flat).astype(np.float64), np.array(spreads))
        self.view_weights_, ending, history = run_rounds(rounds, "DLRSE", self.tol, self.max_iter)
        self._report(ending, history)
        return (self.view_weights_.astype(flat.dtype) @ flat).reshape(means[0].shape)

    def _layer_codes(self, X: Rows) -> tuple[Array, float]:
        """Return the mean of the layers' codes, and their mean squared distance from it."""
        codes = []
        for H in deep_semi_nmf(X, tuple(self.widths)):
            solver = Admm(normalize_rows(H), l21(self.lam), [nuclear()], tol=self.tol)
            solver.solve(self.max_iter).convergence.warn_if_short("A layer's LRR")
            codes.append(to_dense(solver.solution()))
        return np.mean(codes, axis=0), float(np.var(codes, axis=0).sum())
