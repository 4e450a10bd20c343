"""What lets the default estimator take any number of rows, from anywhere, at once or in batches."""

import copy
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from fastsc._arrays import Array, Rows, as_rows
from fastsc._runtime import draw_seed, execution, track
from fastsc.large.distributed import DaskSource
from fastsc.large.memory import Memory
from fastsc.large.placing import assess, flats_if_enough, is_flats_alone
from fastsc.large.recut import can_recut, recut
from fastsc.large.sampling import Pool, draw_pool, sample_size
from fastsc.large.sources import LocalSource, Source, open_rows
from fastsc.large.stream import Stream
from fastsc.pipeline.cluster_model import ClusterModel
from fastsc.pipeline.flats import flat_distances
from fastsc.pipeline.parameters import Count, check_parameters
from fastsc.pipeline.subspace import SubspaceEstimator
from fastsc.pipeline.workers import side_by_side

# Up to this many times the sample's size, searching all rows costs no more than the large route.
_DIRECT_FACTOR = 4 / 3
_STEP_ROWS = 1000  # A longer batch is learned in steps, so that drift within it is followed.
_PIECES, _LEAST_TO_SPLIT = 4, 2048
_PER_ROW = ("labels_", "outlier_scores_", "confidence_", "embedding_", "affinity_matrix_")


class AnySize(SubspaceEstimator):
    """Runs `SubspaceClustering`'s search on a sample, and extends it to all rows or a stream."""

    forget_after: Count | None = None

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Update the clusters with a batch of rows, or start as `fit` does. `y` is ignored.

        Clusters keep their ids and follow slow drift. A group of rows that stands apart from them
        all gets a new id, and a cluster is dropped after `forget_after` rows with none of its own.
        `cluster_ids_` lists the ids in use, in the order of `subspaces_` and of `transform`'s
        columns. `labels_`, `confidence_` and `outlier_scores_` describe the last batch.

        The model holds at most about 10,000 recent rows. A batch that fails leaves it as it was.
        """
        if not hasattr(self, "cluster_model_"):
            return self._run_fit(X)
        if not hasattr(self, "memory_"):
            raise ValueError(
                "partial_fit cannot go on from a fit to views, a graph or known labels."
            )
        check_parameters(self)
        draft, source = self._without_rows(), open_rows(X)
        steps = [X] if source is None else source.slices(_STEP_ROWS)
        draft.memory_ = self.memory_
        with execution(self.n_jobs, self.verbose):
            stream = Stream(draft)
            total = 1 if source is None else -(-source.shape[0] // _STEP_ROWS)
            parts = [stream.absorb(draft._read(rows)) for rows in track(steps, "Learning", total)]
        labels, draft.outlier_scores_, draft.confidence_ = np.concatenate(parts).T.copy()
        draft.labels_ = labels.astype(np.int32)
        self._become(draft)
        return self

    def predict(self, X: Any) -> Any:
        """Return the cluster of each new row; of a Dask array, as a lazy Dask array."""
        return self._map(AnySize._predict_rows, X)

    def transform(self, X: Any) -> Any:
        """Return each row's distance to each cluster's subspace; of a Dask array, lazily."""
        return self._map(AnySize._transform_rows, X)

    def _map(self, method: Callable[["AnySize", Any], Array], X: Any) -> Any:
        check_is_fitted(self)
        source = open_rows(X)
        with execution(self.n_jobs, self.verbose):
            if source is None:
                return method(self, X)
            if not isinstance(source, DaskSource):
                return source.map(partial(method, self), "Placing rows")
            like = method(self, np.ones((1, source.shape[1]), source.dtype))
            return source.map_lazily(partial(method, self._without_rows()), like)

    def _read(self, stored: Any) -> Rows:
        return self._validate(stored, reset=False)

    def _apply(self, function: Callable[[Rows], Array], stored: Any) -> Array:
        """Check and scale a block, and map it in pieces side by side, as NumPy has one thread."""
        rows = self._read(stored)
        # Sparse rows have models as wide as they are, which each piece would have to prepare.
        count = 1 if sparse.issparse(rows) or len(rows) < _LEAST_TO_SPLIT else _PIECES
        edges = np.linspace(0, rows.shape[0], count + 1).astype(int)
        pieces = [rows[start:end] for start, end in pairwise(edges)]
        return np.concatenate(
            side_by_side(lambda piece: function(self._scale(piece)), pieces, "Rows")
        )

    def _predict_rows(self, stored: Any) -> Array:
        labels = self._apply(self.cluster_model_.predict, stored)
        return self.cluster_ids_[labels] if hasattr(self, "cluster_ids_") else labels

    def _transform_rows(self, stored: Any) -> Array:
        return (
            self._apply(partial(flat_distances, flats=self.cluster_model_.flats), stored)
            * self.unit_
        )

    def _assess_rows(self, stored: Any) -> Array:
        return self._apply(partial(assess, self.cluster_model_), stored)

    def _run_fit(self, X: Any, **side_information: Any) -> Self:
        check_parameters(self)
        self._forget_fit()
        source, seed = open_rows(X), draw_seed(self.random_state)
        with execution(self.n_jobs, self.verbose):
            if source is None:
                fitted = self._fit_directly(X, self.n_clusters, seed)
                source = LocalSource(np.asarray(X))
            else:
                fitted = self._fit_copy(source, self.n_clusters, seed)
            kept = Memory.rows_to_keep(fitted.labels_)
            rows = fitted._read(source.take(kept))
        n, k = len(fitted.labels_), fitted.n_clusters_
        fitted.cluster_ids_ = np.arange(k, dtype=np.int32)
        fitted.memory_ = Memory(rows, fitted.labels_[kept], kept, n, k, seed, n)
        self._become(fitted)
        return self

    def _blank(self, n_clusters: int | None, seed: int) -> Self:
        """Return an unfitted copy that runs under the caller's threads and progress display."""
        settings = {"random_state": seed, "n_jobs": None, "verbose": None}
        return clone(self).set_params(n_clusters=n_clusters, **settings)

    def _fit_copy(self, source: Source, n_clusters: int | None, seed: int) -> Self:
        """Return a copy that is fitted to the source, by the route that suits its size."""
        n = source.shape[0]
        if n > _DIRECT_FACTOR * sample_size(n_clusters):
            return self._fit_large(source, n_clusters, seed)
        return self._fit_directly(source.take(np.arange(n)), n_clusters, seed)

    def _fit_directly(self, X: Any, n_clusters: int | None, seed: int) -> Self:
        return super(AnySize, self._blank(n_clusters, seed))._run_fit(X)

    def _fit_large(self, source: Source, n_clusters: int | None, seed: int) -> Self:
        reader = self._blank(n_clusters, seed)
        reader._validate(source.take(np.arange(1)), reset=True)
        rng = np.random.default_rng(seed)
        pool = draw_pool(source, reader._read, sample_size(n_clusters), rng)
        # With too few distinct rows, repeats let the fit say so instead of blaming n_samples.
        pool = pool._replace(sample=np.resize(pool.sample, max(len(pool.sample), n_clusters or 1)))
        fitted = self._fit_directly(pool.rows[pool.sample], n_clusters, seed)
        fitted.__dict__.update(reader._findings())
        fitted._learn_from_pool(pool, seed)
        fitted._spread_graph(source.shape[0])
        dtype = pool.rows.dtype
        del pool
        columns = source.map(fitted._without_rows()._assess_rows, "Placing rows")
        fitted.labels_ = columns[:, 0].astype(np.int32)
        fitted.outlier_scores_ = columns[:, 1].astype(dtype) * fitted.unit_
        fitted.confidence_ = columns[:, 2].copy()
        fitted.recovered_ = None
        return fitted

    def _learn_from_pool(self, pool: Pool, seed: int) -> None:
        """Improve a fit to the pool's sample with the rest of the pool."""
        model = self.cluster_model_
        self.sample_indices_ = pool.indices[pool.sample]
        if self.decisive_ or is_flats_alone(model):
            model = flats_if_enough(model, self._scale(pool.rows))
        elif can_recut(model):
            found = recut(model, self._scale(pool.rows), pool.sample, seed)
            self.embedding_, self.affinity_matrix_, model = found
            self.sample_indices_ = pool.indices
        self._use_model(model, np.arange(len(model.flats)))

    def _spread_graph(self, n: int) -> None:
        """Give the embedding and the affinity all `n` rows, empty outside the sample."""
        embedding, W = self.embedding_, sparse.coo_array(self.affinity_matrix_)
        self.embedding_ = np.zeros((n, embedding.shape[1]), embedding.dtype)
        self.embedding_[self.sample_indices_] = embedding
        places = self.sample_indices_[W.row], self.sample_indices_[W.col]
        self.affinity_matrix_ = as_rows(sparse.csr_array((W.data, places), shape=(n, n)))

    def _use_model(self, model: ClusterModel, ids: Array) -> None:
        self.cluster_model_, self.cluster_ids_ = model, ids.astype(np.int32)
        self.n_clusters_ = len(ids)
        self.subspaces_ = [flat.basis for flat in model.flats]
        self.subspace_offsets_ = np.array([flat.offset for flat in model.flats]) * self.unit_

    def _findings(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name.endswith("_")}

    def _become(self, other: Self) -> None:
        self._forget_fit()
        self.__dict__.update(other._findings())

    def _take_findings(self, other: Self) -> None:
        """Take what a search of the remembered rows found, but nothing about those rows."""
        self.__dict__.update(other._without_rows()._findings())

    def _without_rows(self) -> Self:
        """Return a shallow copy without what grows with the rows, small enough to send."""
        light = copy.copy(self)
        for name in (*_PER_ROW, "sample_indices_", "memory_"):
            light.__dict__.pop(name, None)
        light.recovered_ = None
        return light

    def _summary_lines(self) -> list[str]:
        lines = super()._summary_lines()
        if hasattr(self, "sample_indices_"):
            lines.append(
                f"Learned from {len(self.sample_indices_)} rows; their model placed the rest"
            )
        elif hasattr(self, "memory_") and self.memory_.seen > len(self.labels_):
            ids = ", ".join(map(str, self.cluster_ids_))
            lines.append(f"That is the last batch of {self.memory_.seen} rows; ids in use: {ids}")
        return lines
