"""LRR with penalties that shrink large singular values less than the nuclear norm does."""

from typing import Any

import numpy as np

from fastsc._arrays import Rows
from fastsc.blocks.admm import Admm, AnyPenalty
from fastsc.blocks.penalties import Penalty
from fastsc.linalg import row_space
from fastsc.lowrank.lrr import LRR
from fastsc.pipeline.parameters import NonNegative, PositiveFraction


class SchattenLRR(LRR):
    """LRR with ``sum(sigma ** p)`` over C's singular values in place of their sum.

    Parameters
    ----------
    p : float, default=0.5
        1 is LRR. Lower it to come closer to the rank. Other parameters are those of `LRR`.

    References
    ----------
    Zhang, Xu, Sun and Baciu, "Schatten-q regularizer constrained low rank subspace clustering
    model", Neurocomputing 2016. The solver is ADMM, not their linearised one.
    """

    p: PositiveFraction = 0.5

    def penalties(self, X: Rows) -> list[AnyPenalty]:
        return [Penalty("lp", "singular_values", p=self.p)]


class SLog(LRR):
    """LRR with ``sum(log(1 + sigma ** p))`` over C's singular values in place of their sum.

    Reconstructed from a description of Shen et al. 2022: the objective and defaults are fastsc's.

    Parameters
    ----------
    p : float, default=0.5
        Lower it to come closer to the rank. Other parameters are those of `LRR`.
    """

    p: PositiveFraction = 0.5

    def penalties(self, X: Rows) -> list[AnyPenalty]:
        return [Penalty("logp", "singular_values", p=self.p)]


class WSLog(SLog):
    """`SLog` with weights that rise along the falling singular values, sparing the leading ones.

    Reconstructed from a description of Shen et al. 2022: the objective and defaults are fastsc's.

    Parameters
    ----------
    slope : float, default=1
        Of r values, number i has a weight in proportion to ``i ** slope``; the weights' mean is 1.
        0 is `SLog`, whose other parameters it has.
    """

    slope: NonNegative = 1.0

    def solver(self, X: Rows, **options: Any) -> Admm:
        return super().solver(row_space(X), **options)  # The weights need its rank.

    def penalties(self, X: Rows) -> list[AnyPenalty]:
        weights = (np.arange(1, len(X.s) + 1) / len(X.s)) ** self.slope
        return [Penalty("logp", "singular_values", weights / weights.mean(), self.p)]
