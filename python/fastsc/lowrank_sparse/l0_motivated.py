"""LRSSC with penalties that come closer to the rank and to the count of non-zeros."""

from fastsc._arrays import Array, Rows
from fastsc.blocks.admm import Admm, AnyPenalty, Schedule
from fastsc.blocks.penalties import CustomPenalty, Penalty, squares
from fastsc.blocks.rows import normalize_rows
from fastsc.pipeline.parameters import Count, Fraction, NonNegative, Positive
from fastsc.pipeline.regularized import Regularized

_GROWTH, _MAX_MU, _FIRST_RANK_MU = 3, 1e6, 0.1


class _UnitCodes(Regularized):
    """Brbic and Kopriva's iteration: a plain squared error, and codes scaled to unit length."""

    max_iter: Count = 100

    _code_norm = "l2"

    def data_term(self, X: Rows) -> AnyPenalty:
        return squares()

    def solve(self, solver: Admm, X: Rows) -> None:
        for _ in solver.steps(self.max_iter, adjust=normalize_rows):
            pass


class GMCLRSSC(_UnitCodes):
    """LRSSC with generalised minimax concave penalties, which spare large values.

    Firm thresholding acts on C's singular values with the weight ``mu / (1 + alpha)``, and on its
    entries with ``mu alpha / (1 + alpha)``. The result is the low-rank copy. An iteration takes
    O(n^3); the coupling triples each time, so there are few.

    Parameters
    ----------
    n_clusters : int, default=8
    alpha : float, default=0.1
        Raise it for sparser codes. The authors use ``mu=20`` for digits, and ``alpha=1000, mu=3,
        concavity=1`` for faces, both with ``n_nonzero=None``.
    mu : float, default=1
        The penalties' total weight, and the first coupling of the sparse copy. Raise it for noise.
    concavity : float, default=0.6
        From 0, soft thresholding, to 1, hard.
    similarity, power, n_nonzero, mass, tol, max_iter, random_state, n_jobs, verbose
        As in `fastsc.pipeline.Regularized`, which also lists the attributes.

    References
    ----------
    Brbic and Kopriva, "l0-motivated low-rank sparse subspace clustering", IEEE Transactions on
    Cybernetics 2020.
    """

    alpha: NonNegative = 0.1
    mu: Positive = 1.0
    concavity: Fraction = 0.6
    n_nonzero: Count | None = 10

    def penalties(self, X: Rows) -> list[AnyPenalty]:
        weight = self.mu / (1 + self.alpha)
        return [
            Penalty("firm", "singular_values", weight, self.concavity),
            Penalty("firm", "entries", weight * self.alpha, self.concavity, zero_diagonal=True),
        ]

    def schedule(self, X: Rows) -> list[Schedule]:
        return [Schedule(first, _GROWTH, _MAX_MU) for first in (_FIRST_RANK_MU, self.mu)]


class S0L0LRSSC(_UnitCodes):
    """LRSSC with the rank and the count of non-zeros themselves, through their proximal average.

    Lowers ``|X - C @ X|^2 / 2 + rank_ratio rank(C) + (1 - rank_ratio) nnz(C)``. An iteration takes
    O(n^3); the coupling triples each time, so there are few.

    Parameters
    ----------
    n_clusters : int, default=8
    rank_ratio : float, default=0.5
        Raise it for denser codes. The defaults are the authors' for faces; for digits they use
        ``rank_ratio=0.3, mu=20``.
    mu : float, default=1
        The first coupling. Raise it to keep more entries.
    similarity, power, n_nonzero, mass, tol, max_iter, random_state, n_jobs, verbose
        As in `fastsc.pipeline.Regularized`, which also lists the attributes.

    References
    ----------
    Brbic and Kopriva, "l0-motivated low-rank sparse subspace clustering", IEEE Transactions on
    Cybernetics 2020.
    """

    rank_ratio: Fraction = 0.5
    mu: Positive = 1.0

    def penalties(self, X: Rows) -> list[AnyPenalty]:
        share = self.rank_ratio
        rank = Penalty("hard", "singular_values", share)
        count = Penalty("hard", "entries", 1 - share, zero_diagonal=True)

        def average(V: Array, step: float) -> Array:
            return share * rank.prox(V, step) + (1 - share) * count.prox(V, step)

        return [CustomPenalty(average)]

    def schedule(self, X: Rows) -> Schedule:
        return Schedule(self.mu, _GROWTH, _MAX_MU)
