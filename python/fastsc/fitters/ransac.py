"""Subspaces found one at a time by random sampling."""

import numpy as np

from fastsc._arrays import Array
from fastsc._runtime import track
from fastsc.blocks.products import gram
from fastsc.fitters.base import FlatFitter
from fastsc.fitters.bundle import Bundle
from fastsc.pipeline.flats import fit_flat
from fastsc.pipeline.parameters import Count, Positive

# Trials are drawn from and judged on a sample of this many rows for each cluster left.
_SAMPLE_PER_CLUSTER, _LEAST_SAMPLE, _LARGEST_SAMPLE = 40, 400, 2000
_BLOCK_ENTRIES = 2**21
# Distances under this are rounding; a rise by this factor ends a subspace's inliers.
_ROUNDING, _JUMP = 1e-5, 2.0


def _draw(G: Array, trials: int, dimension: int, share: int, rng: np.random.Generator) -> Array:
    """Draw each trial's rows: half from all rows, half from the `share` nearest to a random one."""
    nearest = np.argsort(-abs(G), axis=1)
    reach = np.where(np.arange(trials) % 2, len(G), min(len(G), max(share, dimension)))
    places = (rng.random((trials, dimension)) * (reach[:, None] - dimension + 1)).astype(int)
    places = np.sort(places, axis=1) + np.arange(dimension)  # Distinct.
    return nearest[rng.integers(len(G), size=(trials, 1)), places]


def _squared_distances(G: Array, spans: Array) -> Array:
    """From each of some unit rows, whose Gram matrix is G, to the span of each trial's rows."""
    own = G[spans[..., None], spans[:, None]] + _ROUNDING**2 * np.eye(spans.shape[1])
    scores = np.linalg.inv(np.linalg.cholesky(own)) @ G[spans]
    return np.maximum(1 - np.einsum("tji,tji->ti", scores, scores), 0)


class RANSACSC(FlatFitter):
    """RANSAC for subspaces through the origin: for clean rows among many outliers.

    For each cluster in turn it spans `n_trials` subspaces by random remaining rows, refits the best
    to its inliers, and removes those. Every row then goes to its nearest subspace. Half the trials
    draw from one neighbourhood, since rows drawn from many clusters at large seldom share one.

    Parameters
    ----------
    n_clusters : int, default=8
    subspace_dim : int or None, default=None
        The dimension of every flat. None is 5, or less if X has too few rows or columns for that.
    threshold : float or None, default=None
        The sine of the largest angle between an inlier and its subspace. None instead picks the
        subspace that is nearest to half an even share of the rows. Its inliers end where their
        distances jump, or else at that share.
    n_trials : int, default=1000
        Raise it with the number of clusters, their dimension and the share of outliers.
    random_state, n_jobs, verbose
        As in `fastsc.pipeline.Estimator`. Attributes are in `fastsc.pipeline.SubspaceEstimator`.

    References
    ----------
    Arias-Castro and Wang, "RANSAC algorithms for subspace recovery and subspace clustering", 2017.
    """

    threshold: Positive | None = None
    n_trials: Count = 1000

    def _fit_flats(
        self, X: Array, k: int, dimension: int, rng: np.random.Generator
    ) -> tuple[Bundle, Array]:
        remaining, bases = X, []
        for left in track(range(k, 0, -1), "RANSAC", k):
            span = self._best_span(remaining, left, dimension, rng)
            basis = fit_flat(span, affine=False, dimension=dimension).basis.T
            distances = np.sqrt(Bundle(basis[None], np.zeros(1)).project(remaining)[1][:, 0])
            order = np.argsort(distances)
            count = self._count_inliers(distances[order], left, dimension)
            inliers = remaining[order[: max(count, dimension)]]
            bases.append(fit_flat(inliers, affine=False, dimension=dimension).basis.T)
            remaining = remaining[order[max(0, min(count, len(order) - dimension)) :]]
        bundle = Bundle(np.array(bases), np.zeros((k, X.shape[1])))
        return bundle, bundle.project(X)[1].argmin(axis=1)

    def _best_span(self, X: Array, left: int, dimension: int, rng: np.random.Generator) -> Array:
        size = np.clip(_SAMPLE_PER_CLUSTER * left, _LEAST_SAMPLE, _LARGEST_SAMPLE)
        sample = X[rng.permutation(len(X))[: max(size, 4 * dimension)]]
        G = gram(sample)
        half_share = len(G) // (2 * left)
        spans = _draw(G, self.n_trials, dimension, half_share + dimension // 2, rng)
        witness = min(len(G) - 1, max(half_share, dimension))
        costs = []
        for block in np.array_split(
            spans, min(len(spans), 1 + spans.size * len(G) // _BLOCK_ENTRIES)
        ):
            squares = _squared_distances(G, block)
            if self.threshold is None:
                costs.append(np.partition(squares, witness, axis=1)[:, witness])
            else:
                costs.append(np.count_nonzero(squares > self.threshold**2, axis=1))
        return sample[spans[np.concatenate(costs).argmin()]]

    def _count_inliers(self, distances: Array, left: int, dimension: int) -> int:
        """Of rising distances."""
        if self.threshold is not None:
            return int(np.searchsorted(distances, self.threshold, "right"))
        share = max(1, len(distances) // left)
        first = max(share // 2, dimension + 1)
        floored = np.maximum(distances[first - 1 :], 10 * _ROUNDING)
        jumps = floored[1:] / floored[:-1]
        return first + int(jumps.argmax()) if jumps.max(initial=0) >= _JUMP else share
