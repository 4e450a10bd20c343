"""Robust shape interaction."""

from typing import NamedTuple

import numpy as np

from fastsc._arrays import Array
from fastsc._runtime import draw_seed, require_memory
from fastsc.blocks.centers import kmeans
from fastsc.blocks.postprocess import raise_to
from fastsc.blocks.products import gram, matmul
from fastsc.blocks.rows import normalize_rows
from fastsc.blocks.spectral import graph_spectrum
from fastsc.linalg import truncated_svd
from fastsc.lowrank.bounded_rank import leading_space
from fastsc.pipeline.parameters import Count, NonNegative, Positive
from fastsc.pipeline.prepare import Prepared
from fastsc.pipeline.subspace import SubspaceEstimator
from fastsc.pipeline.workers import side_by_side

_MAX_RANKS = 16
_SQUARE_ARRAYS = 5
_LEAST_GAP = 1e-7


class _Candidate(NamedTuple):
    cost: float
    rank: int
    labels: Array
    embedding: Array


def shape_interaction(U: Array, power: float) -> Array:
    """Return the real part, where positive, of the rows' cosines to that power."""
    cosines = gram(normalize_rows(U))
    signs = np.where(cosines < 0, np.float32(max(np.cos(np.pi * power), 0)), np.float32(1))
    W = raise_to(np.abs(cosines, out=cosines), power)
    W *= signs
    return W


class RSIM(SubspaceEstimator):
    """Robust shape interaction: the best method here for tracked points of moving objects.

    For each rank q, the affinity is the real part of ``cosine ** power`` between the rows of the q
    leading singular vectors of X, whose rows keep their lengths. The cut with the least weight
    between clusters, relative to its eigengap, wins. Time is O(n^2) for each rank.

    Parameters
    ----------
    n_clusters : int, default=8
    max_dimension : int, default=4
        Up to 16 ranks are tried, from `n_clusters` to this many times it. 4 fits rigid motion.
        For noiseless data of up to twice that rank, the rank of X is tried too.
    power : float, default=3.7
        Raise it to weaken the links between close subspaces.
    offset : float, default=0.5
        Added to the affinity's diagonal, and twice to the degrees, so that stray rows do not
        take a cluster.
    random_state, n_jobs, verbose
        As in `fastsc.pipeline.Estimator`.

    Attributes
    ----------
    rank_ : int
    affinity_matrix_, embedding_ : array
        As in `fastsc.pipeline.SelfExpressive`. Others are in `fastsc.pipeline.SubspaceEstimator`.

    References
    ----------
    Ji, Salzmann and Li, "Shape interaction matrix revisited and robustified", ICCV 2015.
    """

    max_dimension: Count = 4
    power: Positive = 3.7
    offset: NonNegative = 0.5

    def _cluster(self, prepared: Prepared, n_clusters: int) -> Array:
        n = len(prepared.source)
        require_memory(n_bytes := _SQUARE_ARRAYS * 4 * n * n, f"RSIM on {n} rows")
        X, highest = prepared.with_lengths(), self.max_dimension * n_clusters
        # A few more vectors show whether the rank of clean data lies just beyond the range.
        U = leading_space(X, 2 * highest + 1).U.astype(np.float32)
        found = U.shape[1]
        spread = np.linspace(min(n_clusters, found), min(highest, found), _MAX_RANKS)
        ranks = {*spread.round().astype(int).tolist()}
        if found <= 2 * highest and found < min(X.shape):
            ranks.add(found)
        seed = draw_seed(self.random_state)

        def attempt(rank: int) -> _Candidate:
            return self._candidate(U[:, :rank], n_clusters, seed)

        candidates = side_by_side(attempt, sorted(ranks), "Ranks", n_bytes)
        best = min(candidates, key=lambda candidate: candidate.cost)
        self.rank_ = best.rank
        W = shape_interaction(U[:, : best.rank], self.power)
        self.affinity_matrix_ = prepared.spread_affinity(W)
        self.embedding_ = prepared.spread(best.embedding)
        return self._decide([(each.cost, each.labels) for each in candidates], n_clusters)

    def _decide(self, cuts: list[tuple[float, Array]], k: int) -> Array:
        """Return the labels, given each rank's cost and cut."""
        return min(cuts, key=lambda cut: cut[0])[1]

    def _candidate(self, U: Array, k: int, seed: int) -> _Candidate:
        W = shape_interaction(U, self.power)
        values = np.append(graph_spectrum(W, min(k + 1, len(W))).values, 0)
        scale = (W.sum(axis=1) + 2 * self.offset) ** -0.5
        damped = W * scale
        damped *= scale[:, None]
        damped.flat[:: len(W) + 1] += self.offset * scale**2
        embedding = truncated_svd(damped, k).U
        labels = kmeans(normalize_rows(embedding), k, random_state=seed).labels
        members = np.eye(k, dtype=W.dtype)[labels]
        between = float((matmul(W, members) * (1 - members)).sum())
        gap = max(values[k - 1] - values[k], _LEAST_GAP)
        return _Candidate((between + _LEAST_GAP) / gap, U.shape[1], labels, embedding)
