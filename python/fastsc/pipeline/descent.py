"""Running a method that lowers an objective block by block."""

import math
from collections.abc import Iterator

import numpy as np

from fastsc.pipeline.estimator import Estimator
from fastsc.pipeline.parameters import Count, Positive
from fastsc.pipeline.rounds import run_rounds


class Descending(Estimator):
    """Base of the methods that alternate between their unknowns.

    Parameters
    ----------
    tol : float, default=1e-3
        Stop once a round changes the objective by no more than this share.
    max_iter : int, default=100

    Attributes
    ----------
    objective_history_, residual_history_ : arrays
        The objective after each round, and its relative change from the second round on.
    """

    tol: Positive = 1e-3
    max_iter: Count = 100

    def _descend(self, rounds: Iterator[float]) -> None:
        """Draw objectives from `rounds`, which does a round for each, until they settle."""
        values: list[float] = []

        def changes() -> Iterator[tuple[None, float]]:
            last = math.inf
            for value in rounds:
                values.append(float(value))
                yield None, abs(last - value) / max(abs(value), 1e-12)
                last = value

        _, ending, history = run_rounds(changes(), type(self).__name__, self.tol, self.max_iter)
        self.objective_history_, self.residual_history_ = np.array(values), np.array(history[1:])
        self.n_iter_, self.residual_ = ending.iterations, ending.residual
        ending.warn_if_short(type(self).__name__)
