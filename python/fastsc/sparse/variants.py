"""Sparse self-expression with other penalties than the l1 norm."""

from fastsc._arrays import Array, Csr, Rows
from fastsc.blocks.admm import AnyPenalty, Schedule, quick_schedule
from fastsc.blocks.coders import elastic_net_codes
from fastsc.blocks.neighbors import nearest_neighbors
from fastsc.blocks.penalties import Penalty, l21
from fastsc.blocks.row_codes import hard_threshold_codes, local_lp_codes, trace_lasso_codes
from fastsc.linalg import truncated_svd
from fastsc.lowrank.bounded_rank import leading_space
from fastsc.pipeline.coded import Coded
from fastsc.pipeline.parameters import Count, NonNegative, Positive, PositiveFraction
from fastsc.pipeline.regularized import Regularized
from fastsc.pipeline.self_expressive import SelfExpressive
from fastsc.sparse.ssc import AboveOne, outlier_weight

# The gradient's Lipschitz constant is twice the top squared singular value; stay a tenth inside.
_STEP_MARGIN = 2.2
_CASS_RANK_PER_CLUSTER = 6


class L0SSC(SelfExpressive):
    """l0-SSC: lowers ``|X - C @ X|^2 + lam nnz(C)`` from the lasso's codes, by hard thresholding.

    The steps stay on the lasso's support, which is exact whenever ``1.1 lam s^2 > 1`` for the top
    singular value s of the unit rows. Time is O(n^2 d) and memory O(n d).

    Parameters
    ----------
    n_clusters : int, default=8
    lam : float, default=0.5
        Raise it for sparser codes.
    gamma : float, default=20
        The weight of the squared error in the first lasso. Raise it for clean data.
    n_steps : int, default=100
    random_state, n_jobs, verbose
        As in `fastsc.pipeline.Estimator`. Attributes are those of `fastsc.pipeline.SelfExpressive`.

    References
    ----------
    Yang, Feng, Jojic, Yang and Huang, "l0-sparse subspace clustering", ECCV 2016.
    """

    lam: NonNegative = 0.5
    gamma: AboveOne = 20.0
    n_steps: Count = 100

    _denser_graph = "raise gamma or lower lam"

    def represent(self, X: Rows) -> Csr:
        start, convergence = elastic_net_codes(X, self.gamma, 1.0, relative_gamma=False)
        self._report(convergence)
        rate = 1 / (_STEP_MARGIN * float(truncated_svd(X, 1).s[0]) ** 2)
        return hard_threshold_codes(X, start, self.lam, rate, self.n_steps)


class LCLpSSC(SelfExpressive):
    """Locality-constrained lp SSC: ``sum(|c| ** p) + lam |x - c @ X|^2 / 2`` on the nearest rows.

    Reconstructed from a description of Cheng et al. 2016: the objective and defaults are fastsc's.
    Time is O(n^2 d) and memory O(n d).

    Parameters
    ----------
    n_clusters : int, default=8
    lam : float, default=100
        Raise it for clean data or a graph that falls apart.
    p : float, default=0.5
        1 is the lasso. Lower it for sparser codes.
    n_neighbors : int, default=20
        The rows, nearest in angle, that a code may use.
    n_rounds : int, default=5
        Reweighted lassos for each row.
    random_state, n_jobs, verbose
        As in `fastsc.pipeline.Estimator`. Attributes are those of `fastsc.pipeline.SelfExpressive`.
    """

    lam: Positive = 100.0
    p: PositiveFraction = 0.5
    n_neighbors: Count = 20
    n_rounds: Count = 5

    _denser_graph = "raise lam, p or n_neighbors"

    def represent(self, X: Rows) -> Csr:
        nearest = nearest_neighbors(X, min(self.n_neighbors, X.shape[0] - 1), metric="abs_dot")
        return local_lp_codes(X, nearest.graph(), self.lam, self.p, self.n_rounds)


class SSCSLp(Regularized):
    """SSC with smoothed lp norms, ``sum((x^2 + epsilon^2) ** (p / 2))``, on codes and on errors.

    Reconstructed from a description of Dong et al. 2019: the objective and defaults are fastsc's.
    It runs ADMM on n x n arrays.

    Parameters
    ----------
    n_clusters : int, default=8
    alpha : float, default=20
        The errors' weight, as in `SSC`'s "outliers" form. Raise it for clean data.
    p, q : float, default=0.7 and 1
        The powers on the codes and on the errors. Lower one to make that part sparser.
    epsilon : float, default=1e-3
    similarity, power, n_nonzero, mass, tol, max_iter, random_state, n_jobs, verbose
        As in `fastsc.pipeline.Regularized`, which also lists the attributes.
    """

    alpha: AboveOne = 20.0
    p: PositiveFraction = 0.7
    q: PositiveFraction = 1.0
    epsilon: Positive = 1e-3

    _code_norm = "max"

    def data_term(self, X: Rows) -> AnyPenalty:
        return Penalty("slp", weight=outlier_weight(X, self.alpha), p=self.q, epsilon=self.epsilon)

    def penalties(self, X: Rows) -> list[AnyPenalty]:
        return [Penalty("slp", p=self.p, epsilon=self.epsilon, zero_diagonal=True)]


class L12L21SC(Regularized):
    """Codes that share few atoms: the sum of the norms of C's columns, plus ``lam |E|_21``.

    Reconstructed from a description of Dong et al. 2022: the objective and defaults are fastsc's.
    It runs ADMM on n x n arrays, with a zero diagonal.

    Parameters
    ----------
    n_clusters : int, default=8
    lam : float, default=1
        Raise it for clean data; lower it to use fewer rows as atoms.
    similarity, power, n_nonzero, mass, tol, max_iter, random_state, n_jobs, verbose
        As in `fastsc.pipeline.Regularized`, which also lists the attributes.
    """

    lam: Positive = 1.0

    def data_term(self, X: Rows) -> AnyPenalty:
        return l21(self.lam)

    def penalties(self, X: Rows) -> list[AnyPenalty]:
        return [Penalty("soft", "columns", zero_diagonal=True)]

    def schedule(self, X: Rows) -> Schedule:
        return quick_schedule(self.tol)


class CASS(Coded):
    """Correlation-adaptive segmentation: ``|x - c @ X|^2 / 2 + lam |diag(c) @ X|_*`` for each row.

    The trace lasso acts like the lasso on uncorrelated rows and like a ridge on correlated ones.
    Every iteration of every row takes O(n rank^2 + rank^3), so it is for small problems.

    Parameters
    ----------
    n_clusters : int, default=8
    lam : float, default=0.01
        Raise it for noisy data.
    rank : int or None, default=None
        The rows are first projected on this many singular vectors. None is six for each cluster.
    tol : float, default=1e-3
        A row ends when an iteration lowers its objective by less than this share.
    max_iter : int, default=1000
    similarity, power, n_nonzero, mass, random_state, n_jobs, verbose
        As in `fastsc.pipeline.Coded`, which also lists the attributes.

    References
    ----------
    Lu, Feng, Lin and Yan, "Correlation adaptive subspace segmentation by trace lasso", ICCV 2013.
    """

    lam: Positive = 0.01
    rank: Count | None = None
    tol: Positive = 1e-3
    max_iter: Count = 1000

    def represent(self, X: Rows) -> Array:
        U, s, _ = leading_space(X, self.rank or _CASS_RANK_PER_CLUSTER * self.n_clusters)
        C, convergence = trace_lasso_codes(U * s, self.lam, self.tol, self.max_iter)
        self._report(convergence)
        return C
