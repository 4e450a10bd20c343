"""Mixtures of probabilistic principal component analysers."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from fastsc._arrays import Array
from fastsc._runtime import execution
from fastsc.blocks.centers import kmeans
from fastsc.fitters.bundle import Bundle
from fastsc.fitters.ksubspaces import Alternation, Partition
from fastsc.pipeline.rounds import report, run_rounds

# The least noise variance, as a share of the data's mean variance in a column.
_NOISE_FLOOR = 1e-6


class Mixture(NamedTuple):
    """Gaussians with `variances` along the axes of their flats, and `noise` across them."""

    bundle: Bundle
    weights: Array
    variances: Array
    noise: Array

    def log_densities(self, scores: Array, squares: Array) -> Array:
        """Return each component's log density times its weight, from `bundle.project`."""
        _, dimension, d = self.bundle.bases.shape
        volumes = np.log(self.variances).sum(axis=1) + (d - dimension) * np.log(self.noise)
        distances = (scores**2 / self.variances).sum(axis=2) + squares / self.noise
        return np.log(self.weights) - (distances + volumes + d * np.log(2 * np.pi)) / 2


def _fit_variances(
    bundle: Bundle, scores: Array, squares: Array, shares: Array, floor: float
) -> tuple[Mixture, Array]:
    """The M step within given flats. It turns their axes, so it returns the new scores too."""
    _, dimension, d = bundle.bases.shape
    sizes = np.maximum(shares.sum(axis=0), np.finfo(float).eps)
    stacked = scores.transpose(1, 0, 2)
    scatter = (stacked * shares.T[..., None]).transpose(0, 2, 1) @ stacked / sizes[:, None, None]
    variances, axes = np.linalg.eigh(scatter)
    variances, axes = variances[:, ::-1], axes[..., ::-1]
    noise = np.maximum((shares * squares).sum(axis=0) / sizes / (d - dimension), floor)
    turned = Bundle(axes.transpose(0, 2, 1) @ bundle.bases, bundle.offsets)
    mixture = Mixture(turned, sizes / sizes.sum(), np.maximum(variances, noise[:, None]), noise)
    return mixture, (stacked @ axes).transpose(1, 0, 2)


class MPPCA(Alternation):
    """A mixture of Gaussians, each with `subspace_dim` principal axes and even noise across them.

    Unlike `KSubspaces`, it models how far a cluster extends and how noisy it is, and it gives
    probabilities. Rows keep their lengths and flats may miss the origin. EM starts from
    `KSubspaces` and from k-means, and the likelier result is kept. An iteration takes
    O(n d k subspace_dim).

    Parameters
    ----------
    tol : float, default=1e-3
        EM ends when the mean log-likelihood of a row rises by less. Other parameters are those of
        `KSubspaces`, without `affine`.

    Attributes
    ----------
    log_likelihood_ : float
        The mean over the distinct rows, in X's units.

    References
    ----------
    Tipping and Bishop, "Mixtures of probabilistic principal component analysers", Neural
    Computation 1999.
    """

    def predict(self, X: Any) -> Array:
        """Return the most probable cluster of each new row."""
        return self.responsibilities(X).argmax(axis=1).astype(np.int32)

    def responsibilities(self, X: Any) -> Array:
        """Return the probability of each cluster for each new row."""
        with execution(self.n_jobs, self.verbose):
            rows = self._validate(X, reset=False).astype(np.float64) / self.unit_ - self.origin_
            return softmax(self.mixture_.log_densities(*self.mixture_.bundle.project(rows)), axis=1)

    def _is_affine(self) -> bool:
        return True

    def _fit(self, X: Array) -> None:
        super()._fit(X)
        self.log_likelihood_ -= X.shape[1] * float(np.log(self.unit_))

    def _refine(self, X: Array, start: Partition, rng: np.random.Generator) -> tuple[Bundle, Array]:
        # Flats cannot tell apart clusters that lie along one of them, and centres can.
        k = len(start.bundle.bases)
        starts = start.labels, kmeans(X, k, n_init=1, random_state=rng).labels
        runs = (
            run_rounds(self._em(X, start.bundle, labels), "EM", self.tol, self.max_iter)
            for labels in starts
        )
        state, convergence, history = max(runs, key=lambda run: run[0][2])
        mixture, labels, self.log_likelihood_ = state
        report(self, convergence, history)
        used = np.unique(labels)
        self.mixture_ = Mixture(mixture.bundle.take(used), *(part[used] for part in mixture[1:]))
        return mixture.bundle, labels

    def _em(
        self, X: Array, bundle: Bundle, labels: Array
    ) -> Iterator[tuple[tuple[Mixture, Array, float], float]]:
        floor = _NOISE_FLOOR * float(np.vdot(X, X)) / X.size
        shares, scores = np.eye(len(bundle.bases))[labels], bundle.project(X)[0]
        likelihood = None
        while True:
            bundle = bundle.refit(X, scores, shares, affine=True)
            scores, squares = bundle.project(X)
            mixture, scores = _fit_variances(bundle, scores, squares, shares, floor)
            bundle, densities = mixture.bundle, mixture.log_densities(scores, squares)
            totals = logsumexp(densities, axis=1, keepdims=True)
            shares, previous, likelihood = np.exp(densities - totals), likelihood, totals.mean()
            gain = 1.0 if previous is None else likelihood - previous
            yield (mixture, densities.argmax(axis=1), float(likelihood)), gain
