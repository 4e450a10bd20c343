"""Sparse subspace clustering."""

from typing import Annotated

from fastsc._arrays import Rows
from fastsc.blocks.affinity import keep_largest, symmetrize
from fastsc.blocks.coders import elastic_net_codes
from fastsc.blocks.neighbors import nearest_neighbors
from fastsc.pipeline.parameters import Count, NonNegative, PositiveFraction, Range
from fastsc.pipeline.self_expressive import SelfExpressive


def least_coherence(X: Rows) -> float:
    """Return the least, over rows, of a row's largest |product| with another.

    Rows orthogonal to all others have no code at any weight, so they do not count.
    """
    products = abs(nearest_neighbors(X, 1, metric="abs_dot").values)
    related = products[products > 1e-6 * products.max()]
    return float(related.min()) if related.size else 1.0


class SSC(SelfExpressive):
    """Sparse subspace clustering: each row as a lasso combination of the others.

    Minimises ``|C|_1 + lam |X - C @ X|^2 / 2`` with a zero diagonal, where ``lam = alpha / m`` and
    m is the least over rows of ``max_j |X[i] . X[j]|``. Time is O(n^2 d) and memory O(n d).

    Parameters
    ----------
    n_clusters : int, default=8
    alpha : float, default=20
        Above 1. Raise it for clean data or a graph that falls apart; lower it for noisy data.
    mass : float, default=1
        The share of each code's l1 norm that enters the affinity. Lower it to drop weak links.
    tol : float, default=1e-4
    max_iter : int, default=10000
    random_state, n_jobs, verbose
        As in `fastsc.pipeline.Estimator`. Attributes are those of `fastsc.pipeline.SelfExpressive`.

    References
    ----------
    Elhamifar and Vidal, "Sparse subspace clustering: algorithm, theory, and applications", TPAMI
    2013.
    """

    alpha: Annotated[float, Range(1, include_low=False)] = 20.0
    mass: PositiveFraction = 1.0
    tol: NonNegative = 1e-4
    max_iter: Count = 10_000

    _denser_graph = "raise alpha or mass"

    def represent(self, X: Rows) -> Rows:
        lam = self.alpha / least_coherence(X)
        C, convergence = elastic_net_codes(
            X, lam, 1.0, relative_gamma=False, tol=self.tol, max_iter=self.max_iter
        )
        self._report(convergence)
        return C

    def affinity(self, C: Rows) -> Rows:
        return symmetrize(keep_largest(C, mass=self.mass), "max")
