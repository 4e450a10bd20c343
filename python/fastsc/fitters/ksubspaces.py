"""k-means for subspaces, with squared and with plain distances."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastsc._arrays import Array
from fastsc._runtime import track
from fastsc.fitters.base import FlatFitter
from fastsc.fitters.bundle import Bundle, orthonormal
from fastsc.pipeline.parameters import Count, NonNegative, Positive
from fastsc.pipeline.rounds import report, run_rounds

# Starts are drawn from this many local flats for each cluster, judged on a sample of the rows.
_POOL_PER_CLUSTER, _LEAST_POOL, _SAMPLE_PER_FLAT = 8, 48, 8
_TRIALS_PER_SEED = 4
# Squared distances under this share of the rows' squared length are rounding.
_ROUNDING = 1e-13
_BATCHES_PER_PASS, _ROWS_PER_FLAT = 32, 8


class Partition(NamedTuple):
    """Flats, and the squared distance from each row to each."""

    bundle: Bundle
    squares: Array

    @property
    def labels(self) -> Array:
        return self.squares.argmin(axis=1)


def _spread_out(squares: Array, k: int, rng: np.random.Generator) -> list[int]:
    """Pick k local flats as greedy k-means++ picks centres. Flat i was fitted around row i."""
    pool = squares.shape[1]
    chosen = [int(rng.integers(pool))]
    nearest = squares[:, chosen[0]]
    for _ in range(k - 1):
        odds = nearest[:pool] + np.finfo(float).tiny
        odds[chosen] = 0
        trials = rng.choice(pool, _TRIALS_PER_SEED, p=odds / odds.sum())
        outcomes = np.minimum(squares[:, trials], nearest[:, None])
        best = outcomes.sum(axis=0).argmin()
        chosen.append(int(trials[best]))
        nearest = outcomes[:, best]
    return chosen


class Alternation(FlatFitter):
    """The best of several runs of K-subspaces, which a subclass may then refine."""

    n_init: Count = 10
    tol: NonNegative = 1e-3
    max_iter: Count = 300

    def _fit_flats(
        self, X: Array, k: int, dimension: int, rng: np.random.Generator
    ) -> tuple[Bundle, Array]:
        size = min(len(X), max(_LEAST_POOL, _POOL_PER_CLUSTER * k))
        sample = rng.permutation(len(X))[: _SAMPLE_PER_FLAT * size]
        pool = Bundle.around(X, sample[:size], dimension, len(X) // k, self._is_affine())
        squares = pool.project(X[sample])[1]
        starts = (pool.take(_spread_out(squares, k, rng)) for _ in range(self.n_init))
        runs = (
            run_rounds(self._rounds(X, start), "KSubspaces", self.tol, self.max_iter)
            for start in track(starts, "Starts", self.n_init)
        )
        best, convergence, history = min(runs, key=lambda run: self._objective(run[0]))
        report(self, convergence, history)
        return self._refine(X, best, rng)

    def _objective(self, partition: Partition) -> float:
        return float(partition.squares.min(axis=1).sum())

    def _refine(self, X: Array, start: Partition, rng: np.random.Generator) -> tuple[Bundle, Array]:
        """Go on from the best start; what the methods built on this one add."""
        return start.bundle, start.labels

    def _rounds(self, X: Array, bundle: Bundle) -> Iterator[tuple[Partition, float]]:
        (k, dimension, _), affine = bundle.bases.shape, self._is_affine()
        floor = _ROUNDING * np.vdot(X, X)
        scores, squares = bundle.project(X)
        while True:
            labels, misfits = squares.argmin(axis=1), squares.min(axis=1)
            bundle = bundle.refit(X, scores, np.eye(k)[labels], affine)
            if (empty := np.setdiff1d(np.arange(k), labels)).size:
                fresh = Bundle.around(X, np.argsort(-misfits)[: len(empty)], dimension, 1, affine)
                bundle.bases[empty], bundle.offsets[empty] = fresh.bases, fresh.offsets
            scores, squares = bundle.project(X)
            gain = misfits.sum() - squares.min(axis=1).sum()
            yield Partition(bundle, squares), gain / misfits.sum() if gain > floor else 0


class KSubspaces(Alternation):
    """K-subspaces: k-means with flats for centres. For many rows near flats of known dimension.

    Minimises the sum of squared distances to the nearest flat, by alternating the assignment with
    a step of each cluster's PCA. Starts are local flats at spread-out rows, and an emptied cluster
    restarts at the worst-fitted row. An iteration takes O(n d k subspace_dim).

    Parameters
    ----------
    n_clusters : int, default=8
    subspace_dim : int or None, default=None
        The dimension of every flat. None is 5, or less if X has too few rows or columns for that.
    affine : bool, default=False
        Whether flats may miss the origin.
    n_init : int, default=10
        Starts; the best is kept. Raise it if seeds disagree.
    tol : float, default=1e-3
        A start ends when an iteration lowers its objective by less than this share.
    max_iter : int, default=300
    random_state, n_jobs, verbose
        As in `fastsc.pipeline.Estimator`.

    Attributes
    ----------
    n_iter_, residual_, residual_history_
        Of the best start. Others are those of `fastsc.pipeline.SubspaceEstimator`.

    References
    ----------
    Bradley and Mangasarian, "k-plane clustering", Journal of Global Optimization 2000.

    Examples
    --------
    >>> import fastsc
    >>> X, y = fastsc.datasets.make_subspaces(n_clusters=3, subspace_dim=4, random_state=0)
    >>> fastsc.metrics.accuracy(y, fastsc.KSubspaces(3, subspace_dim=4).fit_predict(X))
    1.0
    """

    affine: bool = False


def distance_gradient(bundle: Bundle, X: Array) -> Array:
    """Return the gradient, in the bases, of the rows' summed distances to their nearest flat."""
    scores, squares = bundle.project(X)
    nearest = np.eye(len(bundle.bases))[squares.argmin(axis=1)]
    weights = nearest * (squares > _ROUNDING) / np.sqrt(np.maximum(squares, _ROUNDING))
    pulled = bundle.pulled(X, scores, weights)
    return pulled @ bundle.bases.transpose(0, 2, 1) @ bundle.bases - pulled


class MKF(Alternation):
    """Median K-flats: `KSubspaces` with plain distances, so that outlying rows pull less.

    It starts from `KSubspaces` and takes stochastic gradient steps on small batches of rows, each
    shorter than the last. The flats pass through the origin.

    Parameters
    ----------
    learning_rate : float, default=0.01
        The first step for each row. Raise it if the start is far off.
    n_passes : int, default=30
        Passes over the rows. Other parameters are those of `KSubspaces`, without `affine`.

    References
    ----------
    Zhang, Szlam and Lerman, "Median K-flats for hybrid linear modeling with many outliers", ICCV
    Workshops 2009.
    """

    learning_rate: Positive = 0.01
    n_passes: Count = 30

    def _objective(self, partition: Partition) -> float:
        return float(np.sqrt(partition.squares.min(axis=1)).sum())

    def _refine(self, X: Array, start: Partition, rng: np.random.Generator) -> tuple[Bundle, Array]:
        best, bundle, k = start, start.bundle, len(start.bundle.bases)
        batches = int(np.clip(len(X) // (_ROWS_PER_FLAT * k), 1, _BATCHES_PER_PASS))
        # A larger batch must not mean a longer step.
        rate = self.learning_rate * min(1, _ROWS_PER_FLAT * k * batches / len(X))
        for done in track(range(self.n_passes), "MKF", self.n_passes):
            for batch in np.array_split(rng.permutation(len(X)), batches):
                step = rate * (1 - done / self.n_passes) ** 2 * distance_gradient(bundle, X[batch])
                bundle = Bundle(orthonormal(bundle.bases - step), bundle.offsets)
            best = min(best, Partition(bundle, bundle.project(X)[1]), key=self._objective)
        return best.bundle, best.labels
