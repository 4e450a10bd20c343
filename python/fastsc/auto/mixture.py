"""A mixture of flat Gaussians over a background of outliers, fitted by EM.

Each cluster is probabilistic PCA with a dimension of its own: 0 is a round blob, and the largest is
a free covariance. So one model covers blobs, and linear and affine subspaces.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastsc._arrays import Array

_MIN_VARIANCE = 1e-7  # Relative to the data's; keeps exact subspaces finite.
_TOLERANCE = 1e-3  # Of the log-likelihood per row.
_ITERATIONS = 20
_ITERATIONS_WHILE_PRUNING = 8
_MIN_BACKGROUND = 0.01  # At zero, EM could never call a row an outlier again.
_DIMENSION_PENALTY = 0.75  # BIC's is 1, which drops weak directions of small clusters.


class Gaussians(NamedTuple):
    """One Gaussian per cluster. Beyond its dimension, a cluster's variances are equal."""

    sizes: Array
    means: Array
    axes: Array
    variances: Array
    dimensions: Array

    @property
    def log_peaks(self) -> Array:
        """The log of each cluster's density at its mean, counted in rows."""
        return np.log(self.sizes) - 0.5 * np.log(2 * np.pi * self.variances).sum(axis=1)


def squared_deviations(rows: Array, gaussians: Gaussians) -> Array:
    """Return the squared Mahalanobis distance of each cluster to each row."""
    whitening = gaussians.axes / np.sqrt(gaussians.variances)[:, None, :]
    white = rows @ whitening
    white -= gaussians.means[:, None, :] @ whitening
    return np.einsum("knd,knd->kn", white, white)


@dataclass(frozen=True)
class Mixture:
    """Fitted Gaussians, and each row's membership of each, the background last."""

    gaussians: Gaussians
    log_densities: Array
    memberships: Array
    log_likelihood: float

    @property
    def n_clusters(self) -> int:
        return len(self.gaussians.sizes)

    @property
    def labels(self) -> Array:
        """The likeliest cluster of each row, outliers included."""
        return self.log_densities[:-1].argmax(axis=0)

    @property
    def inliers(self) -> Array:
        return self.memberships[-1] < 0.5

    @property
    def evidence(self) -> float:
        """The log-likelihood less BIC's penalty: higher is better."""
        n_columns = self.gaussians.means.shape[1]
        parameters = _axis_parameters(self.gaussians.dimensions, n_columns) + n_columns + 2
        return self.log_likelihood - 0.5 * np.log(len(self.labels)) * parameters.sum()


def _axis_parameters(dimensions: Array, n_columns: int) -> Array:
    return dimensions * n_columns - dimensions * (dimensions - 1) / 2


def _flatten(variances: Array, sizes: Array) -> tuple[Array, Array]:
    """Choose each cluster's dimension, and level its variances beyond that."""
    n_columns = variances.shape[1]
    dimension, size = np.arange(n_columns), sizes[:, None]
    noise = np.cumsum(variances[:, ::-1], axis=1)[:, ::-1] / (n_columns - dimension)
    noise *= np.maximum(size, 1) / np.maximum(size - dimension - 1, 0.5)  # Degrees of freedom.
    logs = np.log(variances)
    cost = size * (np.cumsum(logs, axis=1) - logs + (n_columns - dimension) * np.log(noise))
    cost += _DIMENSION_PENALTY * _axis_parameters(dimension, n_columns) * np.log(size + 2)
    chosen = np.where(dimension > size / 2, np.inf, cost).argmin(axis=1)[:, None]
    level = np.take_along_axis(noise, chosen, axis=1)
    return np.where(dimension < chosen, variances, level), chosen[:, 0]


def _softmax(log_densities: Array) -> tuple[Array, float]:
    """Return the memberships and the log-likelihood."""
    top = log_densities.max(axis=0)
    densities = np.exp(np.maximum(log_densities - top, -60))  # Denormals are slow.
    total = densities.sum(axis=0)
    return densities / total, float((top + np.log(total)).sum())


class MixtureFitter:
    """Fits mixtures to one set of rows, given as centred components of mean square 1."""

    def __init__(self, rows: Array) -> None:
        self.rows = rows
        # Outliers fill the bounding box in few dimensions, and a ball in many.
        variances = self.rows.var(axis=0)
        ball = -0.5 * (self.rows**2 / variances + np.log(2 * np.pi * variances)).sum(axis=1)
        box = -np.log(np.ptp(self.rows, axis=0)).sum()
        self._background = np.logaddexp(ball, box) - np.log(2)

    def refine(self, labels: Array, iterations: int = _ITERATIONS) -> Mixture:
        """Run EM from a partition."""
        return self._run(_indicators(labels), iterations, free=False)

    def prune(self, labels: Array) -> Iterator[Mixture]:
        """Run EM from a partition, then again and again without the cluster least needed.

        Starting with too many clusters escapes most of EM's local optima. Free covariances let
        clusters that still mix several subspaces drift towards one of them.
        """
        mixture = self._run(_indicators(labels), _ITERATIONS, free=True)
        yield mixture
        while mixture.n_clusters > 1:
            loss = -np.log(np.maximum(1 - mixture.memberships[:-1], 1e-4)).sum(axis=1)
            others = np.delete(mixture.log_densities[:-1], loss.argmin(), axis=0)
            memberships = _softmax(others)[0] * (1 - mixture.memberships[-1])
            mixture = self._run(memberships, _ITERATIONS_WHILE_PRUNING, free=True)
            yield mixture

    def settle(self, mixture: Mixture, iterations: int = _ITERATIONS) -> Mixture:
        """Run EM on from a mixture, choosing each cluster's dimension."""
        return self._run(mixture.memberships[:-1], iterations, free=False)

    def _run(self, memberships: Array, iterations: int, free: bool) -> Mixture:
        n_rows, previous = len(self.rows), -np.inf
        for _ in range(iterations):
            gaussians = self._maximise(memberships, free)
            log_densities = self._log_densities(gaussians)
            with_background, log_likelihood = _softmax(log_densities)
            memberships = with_background[:-1]
            if abs(log_likelihood - previous) < _TOLERANCE * n_rows:
                break
            previous = log_likelihood
        return Mixture(gaussians, log_densities, with_background, log_likelihood)

    def _maximise(self, memberships: Array, free: bool) -> Gaussians:
        rows, n_columns = self.rows, self.rows.shape[1]
        sizes = memberships.sum(axis=1) + 1e-9
        weights = memberships / sizes[:, None]
        means = weights @ rows
        moments = (weights[:, None, :] * rows.T) @ rows
        variances, axes = np.linalg.eigh(moments - means[:, :, None] * means[:, None, :])
        variances = np.maximum(variances[:, ::-1], 0) + _MIN_VARIANCE
        if free:
            # A cluster of few rows must not collapse onto them.
            shrinkage = (0.1 * n_columns / np.maximum(sizes, 0.1)) ** 2
            variances += (shrinkage * variances.mean(axis=1))[:, None]
            dimensions = np.full(len(sizes), n_columns - 1)
        else:
            variances, dimensions = _flatten(variances, sizes)
        return Gaussians(sizes, means, axes[:, :, ::-1], variances, dimensions)

    def _log_densities(self, gaussians: Gaussians) -> Array:
        shares = gaussians.sizes / len(self.rows)
        levels = gaussians.log_peaks - np.log(len(self.rows))
        clusters = levels[:, None] - 0.5 * squared_deviations(self.rows, gaussians)
        background = self._background + np.log(max(1 - shares.sum(), _MIN_BACKGROUND))
        return np.vstack([clusters, background])


def _indicators(labels: Array) -> Array:
    return (np.unique(labels)[:, None] == labels).astype(np.float64)
