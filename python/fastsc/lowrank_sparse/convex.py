"""Convex mixtures of the nuclear and l1 norms."""

from typing import Any

from fastsc._arrays import Array, Rows, to_dense
from fastsc.blocks.admm import Admm, AnyPenalty, Schedule, quick_schedule
from fastsc.blocks.penalties import l1, l21, nuclear, squares
from fastsc.blocks.rows import normalize_rows
from fastsc.pipeline.coded import Similarity
from fastsc.pipeline.parameters import Count, Fraction, NonNegative, Positive
from fastsc.pipeline.regularized import Regularized, entry_weight
from fastsc.sparse.ssc import AboveOne, noise_weight, outlier_weight


class LRSSC(Regularized):
    """Low-rank sparse subspace clustering: SSC's clean links with LRR's connected clusters.

    Minimises ``rank_ratio |C|_* + (1 - rank_ratio) |C|_1 + lam |X - C @ X|^2 / 2`` with a zero
    diagonal. An iteration takes O(n^3).

    Parameters
    ----------
    n_clusters : int, default=8
    alpha : float, default=20
        Sets lam as in `SSC`. Raise it for clean data.
    rank_ratio : float, default=0.5
        0 is `SSC`. Raise it for denser codes.
    similarity, power, n_nonzero, mass, tol, max_iter, random_state, n_jobs, verbose
        As in `fastsc.pipeline.Regularized`, which also lists the attributes.

    References
    ----------
    Wang, Xu and Leng, "Provable subspace clustering: when LRR meets SSC", NeurIPS 2013.
    """

    alpha: AboveOne = 20.0
    rank_ratio: Fraction = 0.5
    similarity: Similarity = "angular"
    n_nonzero: Count | None = 10

    def data_term(self, X: Rows) -> AnyPenalty:
        return squares(noise_weight(X, self.alpha))

    def penalties(self, X: Rows) -> list[AnyPenalty]:
        return [l1(1 - self.rank_ratio, zero_diagonal=True), nuclear(self.rank_ratio)]

    def schedule(self, X: Rows) -> Schedule:
        return quick_schedule(self.tol)

    def _square_arrays(self) -> float:
        return 6


class LRSR(Regularized):
    """Low-rank and sparse representation: ``|C|_* + sparsity |C|_1 + lam |X - C @ X|_21``.

    Reconstructed from a description of Wang et al. 2016: the objective and defaults are fastsc's.
    An iteration takes O(n^3).

    Parameters
    ----------
    n_clusters : int, default=8
    lam : float, default=1
        Raise it for clean data; lower it to move more of X into `error_`.
    sparsity : float, default=0.1
        0 is `LRR`. Raise it for sparser codes.
    similarity, power, n_nonzero, mass, tol, max_iter, random_state, n_jobs, verbose
        As in `fastsc.pipeline.Regularized`, which also lists the attributes.
    """

    lam: Positive = 1.0
    sparsity: NonNegative = 0.1
    similarity: Similarity = "angular"
    n_nonzero: Count | None = 10

    def data_term(self, X: Rows) -> AnyPenalty:
        return l21(self.lam)

    def penalties(self, X: Rows) -> list[AnyPenalty]:
        return [l1(self.sparsity), nuclear()]

    def schedule(self, X: Rows) -> Schedule:
        return quick_schedule(self.tol)

    def _square_arrays(self) -> float:
        return 6


class SSCLRSP(Regularized):
    """Low-rank structure propagation: outlier `SSC` of the codes that `LRR` finds with the l1 loss.

    Reconstructed from a description of Sui et al. 2019: the two stages are solved in turn, and the
    defaults are fastsc's. The second runs ADMM on n x n arrays.

    Parameters
    ----------
    n_clusters : int, default=8
    lam : float or None, default=None
        The errors' weight in the first stage; None is as in `LRR`. Raise it for clean data.
    alpha : float, default=20
        The weight of the errors in the second, as in `SSC`.
    similarity, power, n_nonzero, mass, tol, max_iter, random_state, n_jobs, verbose
        As in `fastsc.pipeline.Regularized`, which also lists the other attributes.

    Attributes
    ----------
    low_rank_codes_ : fastsc.linalg.Factored
        The first stage's codes of the distinct rows. They also give `recovered_`.
    """

    lam: Positive | None = None
    alpha: AboveOne = 20.0

    _code_norm = "max"

    def data_term(self, X: Rows) -> AnyPenalty:
        return l1(outlier_weight(X, self.alpha))

    def penalties(self, X: Rows) -> list[AnyPenalty]:
        return [l1(zero_diagonal=True)]

    def represent(self, X: Rows) -> Any:
        first = Admm(X, l1(self.lam or entry_weight(X)), [nuclear()], tol=self.tol).solve(
            self.max_iter
        )
        first.convergence.warn_if_short("SSCLRSP's first stage")
        self.low_rank_codes_ = first.solution()
        if not (codes := to_dense(self.low_rank_codes_)).any():
            raise ValueError("SSCLRSP's first stage took all of X for errors. Raise lam.")
        return super().represent(normalize_rows(codes))

    def recover(self, X: Rows, C: Any) -> Array | None:
        return super().recover(X, self.low_rank_codes_)

    def _square_arrays(self) -> float:
        return 16
