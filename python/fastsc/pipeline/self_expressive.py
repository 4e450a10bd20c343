"""The middle of the pipeline: codes, their affinity, and its spectral cut."""

from typing import Any, ClassVar

import numpy as np

from fastsc._arrays import Array, Rows
from fastsc._runtime import require_memory
from fastsc.blocks.affinity import symmetrize
from fastsc.blocks.spectral import cut_graph
from fastsc.linalg.factored import Factored
from fastsc.pipeline.prepare import Prepared
from fastsc.pipeline.rounds import report
from fastsc.pipeline.subspace import SubspaceEstimator


class SelfExpressive(SubspaceEstimator):
    """Base of the methods that write each row as a combination of the others, ``X ~ C @ X``.

    A subclass declares its parameters and writes `represent`. It gets the rest: validation,
    preparation, the spectral cut, `predict`, `transform`, `summary` and saving.

    Attributes
    ----------
    representation_matrix_ : array, sparse matrix or fastsc.linalg.Factored of shape (n, n)
        The solver's C, for the prepared rows (see `SubspaceEstimator`), before any pruning.
    affinity_matrix_ : array or sparse matrix of shape (n, n)
    embedding_ : array of shape (n, n_clusters)
        The top eigenvectors of the normalised affinity.
    n_iter_, residual_ : int, float
        Where the solver ended, for iterative methods.
    residual_history_ : array of shape (n_iter_,)
        The residual after each iteration, for methods that iterate on all rows at once.

    Examples
    --------
    >>> import fastsc
    >>> class Lasso(fastsc.pipeline.SelfExpressive):
    ...     gamma: float = 30.0
    ...
    ...     def represent(self, X):
    ...         return fastsc.blocks.elastic_net_codes(X, self.gamma, 1.0).coefficients
    >>> X, y = fastsc.datasets.make_subspaces(n_clusters=3, random_state=0)
    >>> fastsc.metrics.accuracy(y, Lasso(3).fit_predict(X))
    1.0
    """

    _denser_graph: ClassVar[str] = "choose parameters that give denser codes"
    """What to tell the user when the graph falls apart."""

    def represent(self, X: Rows) -> Any:
        """Return the codes C of the prepared rows."""
        raise NotImplementedError

    def affinity(self, C: Any) -> Rows:
        """Return a symmetric, non-negative matrix from the codes: ``abs(C) + abs(C).T``."""
        return symmetrize(C.toarray() if isinstance(C, Factored) else C)

    def _square_arrays(self) -> float:
        """How many n x n arrays the fit holds at its peak. It is refused if they cannot fit."""
        return 0

    _report = report

    def _keep_codes(self, prepared: Prepared, C: Any) -> None:
        self.representation_matrix_ = prepared.spread_codes(C)

    def _cluster(self, prepared: Prepared, n_clusters: int) -> Array:
        if arrays := self._square_arrays():
            n = len(prepared.source)
            n_bytes = arrays * n * n * prepared.rows.dtype.itemsize
            require_memory(n_bytes, f"{type(self).__name__} on {n} rows")
        C = self.represent(prepared.rows)
        W = self.affinity(C)
        cut = cut_graph(W, n_clusters, random_state=self.random_state)
        cut.warn_if_unsound(self._denser_graph)
        self._keep_codes(prepared, C)
        self.affinity_matrix_ = prepared.spread_affinity(W)
        self.embedding_ = prepared.spread(cut.embedding)
        placed = cut.embedding.any(axis=1)
        if len(np.unique(cut.labels[placed])) < n_clusters:
            return cut.labels
        return np.where(placed, cut.labels, -1)
