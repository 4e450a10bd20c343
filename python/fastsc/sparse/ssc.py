"""Sparse subspace clustering."""

from typing import Annotated, Any, Literal

import numpy as np

from fastsc._arrays import Array, Rows, to_dense
from fastsc.blocks.admm import AnyPenalty
from fastsc.blocks.coders import elastic_net_codes
from fastsc.blocks.neighbors import nearest_neighbors
from fastsc.blocks.penalties import huber, l1, squares
from fastsc.pipeline.parameters import Range
from fastsc.pipeline.regularized import Regularized

AboveOne = Annotated[float, Range(1, include_low=False)]

# The lasso's steps change one entry each, so it gets this many for each of `max_iter`.
LASSO_STEPS = 10


def least_coherence(X: Rows) -> float:
    """Return the least, over rows, of a row's largest |product| with another.

    Rows orthogonal to all others have no code at any weight, so they do not count.
    """
    products = abs(nearest_neighbors(X, 1, metric="abs_dot").values)
    related = products[products > 1e-6 * products.max()]
    return float(related.min()) if related.size else 1.0


def noise_weight(X: Rows, alpha: float, affine: bool = False) -> float:
    """Return `alpha` times the weight of the squared error at which the last code leaves zero."""
    scale = least_coherence(X)
    if affine:  # Far from the origin, the products show the offset and not the spread.
        scale = min(scale, float(to_dense(X).var(axis=0, dtype=np.float64).sum()))
    return alpha / scale


def outlier_weight(X: Rows, alpha: float, affine: bool = False) -> float:
    """Return `alpha` times the weight of the l1 error under which all codes are zero."""
    size = float(abs(X).sum(axis=1).max())
    if affine:
        size = min(size, float(abs(to_dense(X) - X.mean(axis=0)).sum(axis=1).max()))
    return alpha / size


class SSC(Regularized):
    """Sparse subspace clustering: each row as a sparse combination of the others.

    Minimises ``|C|_1`` plus a data term on ``E = X - C @ X``, with a zero diagonal. The linear
    "noise" form takes O(n^2 d) time and O(n d) memory, and keeps no `recovered_` or `error_`. The
    affine, "outliers" and "exact" forms run ADMM on n x n arrays.

    Parameters
    ----------
    n_clusters : int, default=8
    alpha : float, default=20
        Above 1. Raise it for clean data or a graph that falls apart; lower it for noisy data.
    affine : bool, default=False
        Each code adds up to 1. Use it for flats that miss the origin, such as tracked points.
    form : {"noise", "outliers", "both", "exact"}, default="noise"
        "noise" is ``lam |E|^2 / 2``, where ``lam = alpha / m`` and m is the least over rows of
        ``max_j |X[i] . X[j]|`` (if affine, at most the total variance). "outliers" is
        ``alpha |E|_1 / max_i |X[i]|_1``, for shadows and corrupted entries. "both" splits E into
        a part of each kind. "exact" demands E = 0.
    similarity, power, n_nonzero, mass, tol, max_iter, random_state, n_jobs, verbose
        As in `fastsc.pipeline.Regularized`, which also lists the attributes.

    References
    ----------
    Elhamifar and Vidal, "Sparse subspace clustering: algorithm, theory, and applications", TPAMI
    2013.
    """

    alpha: AboveOne = 20.0
    affine: bool = False
    form: Literal["noise", "outliers", "both", "exact"] = "noise"

    _code_norm = "max"
    _denser_graph = "raise alpha or mass"

    def data_term(self, X: Rows) -> AnyPenalty | None:
        weights = X, self.alpha, self.affine
        match self.form:
            case "noise":
                return squares(noise_weight(*weights))
            case "outliers":
                return l1(outlier_weight(*weights))
            case "both":
                return huber(noise_weight(*weights), outlier_weight(*weights))
        return None

    def penalties(self, X: Rows) -> list[AnyPenalty]:
        return [l1(zero_diagonal=True)]

    def represent(self, X: Rows) -> Rows:
        if not self._is_lasso():
            return super().represent(X)
        C, convergence = elastic_net_codes(
            X,
            noise_weight(X, self.alpha),
            1.0,
            relative_gamma=False,
            tol=self.tol,
            max_iter=LASSO_STEPS * self.max_iter,
        )
        self._report(convergence)
        return C

    def recover(self, X: Rows, C: Any) -> Array | None:
        return None if self._is_lasso() else super().recover(X, C)

    def _is_lasso(self) -> bool:
        """Whether each row's problem goes to the sparse coder instead of ADMM."""
        return self.form == "noise" and not self.affine

    def _square_arrays(self) -> float:
        return 0 if self._is_lasso() and self.similarity == "magnitude" else 5
