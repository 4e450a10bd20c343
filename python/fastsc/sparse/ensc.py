"""Elastic-net subspace clustering."""

from fastsc._arrays import Csr, Rows
from fastsc._runtime import Convergence
from fastsc.blocks.affinity import keep_largest, symmetrize
from fastsc.blocks.coders import elastic_net_codes, ridge_codes
from fastsc.pipeline.parameters import Count, Fraction, NonNegative, Positive
from fastsc.pipeline.self_expressive import SelfExpressive


class EnSC(SelfExpressive):
    """Elastic-net subspace clustering: sparse codes that still keep each subspace connected.

    The first choice among the classic methods. Each unit row x gets the code c on the other rows
    that minimises ``l1_ratio |c|_1 + (1 - l1_ratio) |c|^2 / 2 + weight |x - c @ X|^2 / 2``, with
    ``weight = gamma * l1_ratio / max_j |x . X[j]|``. Time is O(n^2 d) and memory O(n d).

    At ``l1_ratio=0`` that weight vanishes, so ``weight = gamma``: dense ridge codes, n x n.

    Parameters
    ----------
    n_clusters : int, default=8
    gamma : float, default=50
        Above 1. Raise it for clean data or a graph that falls apart; lower it for noisy data.
    l1_ratio : float, default=0.9
        Raise it for sparser codes with fewer wrong links; lower it for better connected clusters.
    n_nonzero : int, default=50
        Entries of each code that enter the affinity. Raise it with the subspaces' dimension.
    tol : float, default=1e-4
        The violation of the optimality conditions allowed, relative to `l1_ratio`.
    max_iter : int, default=10000
        Solver steps for each row.
    random_state, n_jobs, verbose
        As in `fastsc.pipeline.Estimator`. Attributes are those of `fastsc.pipeline.SelfExpressive`.

    References
    ----------
    You, Li, Robinson and Vidal, "Oracle based active set algorithm for scalable elastic net
    subspace clustering", CVPR 2016.

    Examples
    --------
    >>> import fastsc
    >>> X, y = fastsc.datasets.make_subspaces(n_clusters=3, random_state=0)
    >>> fastsc.metrics.accuracy(y, fastsc.EnSC(3).fit_predict(X))
    1.0
    """

    gamma: Positive = 50.0
    l1_ratio: Fraction = 0.9
    n_nonzero: Count = 50
    tol: NonNegative = 1e-4
    max_iter: Count = 10_000

    _denser_graph = "raise gamma or lower l1_ratio"

    def represent(self, X: Rows) -> Rows:
        if self.l1_ratio == 0:
            self._report(Convergence(1, 0.0, True))
            return ridge_codes(X, 1 / self.gamma)
        if self.gamma <= 1:
            raise ValueError(f"gamma must be above 1, or every code is zero; got {self.gamma}.")
        C, convergence = elastic_net_codes(
            X, self.gamma, self.l1_ratio, tol=self.tol, max_iter=self.max_iter
        )
        self._report(convergence)
        return C

    def affinity(self, C: Rows) -> Csr:
        return symmetrize(keep_largest(C, self.n_nonzero), "l2")
