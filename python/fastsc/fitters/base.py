"""What the direct fitters share."""

import numpy as np

from fastsc._arrays import Array, Rows
from fastsc._runtime import draw_seed
from fastsc.fitters.bundle import Bundle
from fastsc.pipeline.cluster_model import ClusterModel
from fastsc.pipeline.parameters import Count
from fastsc.pipeline.prepare import Prepared
from fastsc.pipeline.subspace import SubspaceEstimator

_DEFAULT_DIMENSION = 5


class FlatFitter(SubspaceEstimator):
    """Base of the methods that fit the flats themselves, and give each row to the best one.

    Parameters
    ----------
    subspace_dim : int or None, default=None
        The dimension of every flat. None is 5, or less if X has too few rows or columns for that.
    """

    subspace_dim: Count | None = None

    _keeps_sparse = False

    def _fit_flats(
        self, X: Array, k: int, dimension: int, rng: np.random.Generator
    ) -> tuple[Bundle, Array]:
        """Return the flats and each row's label. Under an affine model, X is centred."""
        raise NotImplementedError

    def _cluster(self, prepared: Prepared, n_clusters: int) -> Array:
        affine, (n, d) = self._is_affine(), prepared.rows.shape
        dimension = self.subspace_dim or min(
            _DEFAULT_DIMENSION, d - 1, max(not affine, n // (2 * n_clusters))
        )
        if dimension >= min(d, n + 1):
            raise ValueError(
                f"subspace_dim={dimension} must be under n_features={d}, and at most the {n} "
                "distinct rows."
            )
        X = prepared.rows.astype(np.float64)
        self.origin_ = origin = X.mean(axis=0) * affine
        X -= origin
        rng = np.random.default_rng(draw_seed(self.random_state))
        bundle, labels = self._fit_flats(X, n_clusters, int(dimension), rng)
        self.cluster_model_ = ClusterModel(bundle.take(np.unique(labels)).flats(origin), affine)
        return labels

    def _model_clusters(self, rows: Rows, labels: Array) -> ClusterModel:
        return self.cluster_model_
