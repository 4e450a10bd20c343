"""What the methods with dense codes share: a choice of affinity, and the cleaned data."""

from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np
from scipy import sparse

from fastsc._arrays import Array, Rows, as_rows
from fastsc.blocks.affinity import cosine_affinity, keep_largest, symmetrize
from fastsc.blocks.neighbors import nearest_neighbors
from fastsc.blocks.products import matmul
from fastsc.blocks.rows import Norm, normalize_rows
from fastsc.linalg.angles import angular_factor, row_factor
from fastsc.linalg.factored import Factored
from fastsc.pipeline.parameters import Count, Positive, PositiveFraction
from fastsc.pipeline.prepare import Prepared
from fastsc.pipeline.self_expressive import SelfExpressive

Similarity: TypeAlias = Literal["magnitude", "cosine", "angular"]


class Coded(SelfExpressive):
    """A `SelfExpressive` method whose user picks the affinity, and which also cleans the data.

    Parameters
    ----------
    similarity : {"magnitude", "cosine", "angular"}
        How strongly the codes link two rows: by ``abs(C)``; by the cosine of their codes; or by
        the cosine of their rows in ``P sqrt(S)``, where ``C = Q S P.T``, as low-rank papers do.
    power : float, default=4
        The power of either cosine. Raise it to weaken the links between close subspaces.
    n_nonzero : int or None
        The links that each row keeps, strongest first; None keeps all. Raise it if the graph falls
        apart; lower it if clusters run together.
    mass : float, default=1
        The share of each row's total link strength that is kept.

    Attributes
    ----------
    recovered_ : array of shape (n, d)
        The part of X that the model explains, in X's units. Kept for dense X only, as is:
    error_ : array of shape (n, d)
        ``X - recovered_``: noise, corrupted entries or outlying rows.
    """

    similarity: Similarity = "magnitude"
    power: Positive = 4.0
    n_nonzero: Count | None = None
    mass: PositiveFraction = 1.0

    _code_norm: ClassVar[Norm | None] = None
    """What each row's links are divided by before they are made symmetric."""
    _denser_graph = "raise n_nonzero or mass"

    def affinity(self, C: Any) -> Rows:
        if self.similarity == "magnitude":
            links = C if sparse.issparse(C) else np.array(C)
        else:
            factor = angular_factor(C) if self.similarity == "angular" else row_factor(C)
            if self.n_nonzero is None:
                links = cosine_affinity(factor, self.power)
            else:
                count = min(self.n_nonzero, C.shape[0] - 1)
                nearest = nearest_neighbors(normalize_rows(factor), count, metric="abs_dot")
                links = nearest.graph(abs(nearest.values) ** self.power)
        if self.n_nonzero is not None or self.mass < 1:
            if not sparse.issparse(links):
                np.fill_diagonal(links, 0)  # A row's link to itself must not use up its share.
            links = keep_largest(links, self.n_nonzero, mass=self.mass)
        return symmetrize(links, self._code_norm)

    def recover(self, X: Rows, C: Any) -> Array | None:
        """Return the part of the prepared rows that the model explains, or None to keep none."""
        X = as_rows(X, C.dtype)
        return C @ X if isinstance(C, Factored) else matmul(C, X)

    def _square_arrays(self) -> float:
        return 3 if self.n_nonzero is None or self.similarity == "magnitude" else 0

    def _keep_codes(self, prepared: Prepared, C: Any) -> None:
        super()._keep_codes(prepared, C)
        if sparse.issparse(prepared.rows):
            return
        if (recovered := self.recover(prepared.rows, C)) is not None:
            self.recovered_ = prepared.restore(recovered)

    def _fit(self, X: Rows) -> None:
        super()._fit(X)
        if hasattr(self, "recovered_"):
            self.error_ = X - self.recovered_
