"""Methods that write their own iteration."""

from collections.abc import Iterator
from typing import Any

from fastsc._arrays import Rows
from fastsc.pipeline.coded import Coded
from fastsc.pipeline.parameters import Count, Positive
from fastsc.pipeline.rounds import run_rounds


class Alternating(Coded):
    """Base of the methods that alternate whole-matrix steps. A subclass writes `rounds`.

    Parameters
    ----------
    tol : float, default=1e-3
        The residual at which the rounds stop.
    max_iter : int, default=1000
    """

    tol: Positive = 1e-3
    max_iter: Count = 1000

    def rounds(self, X: Rows) -> Iterator[tuple[Any, float]]:
        """Yield the codes and a residual after each round, without end."""
        raise NotImplementedError

    def represent(self, X: Rows) -> Any:
        stage = type(self).__name__
        C, convergence, history = run_rounds(self.rounds(X), stage, self.tol, self.max_iter)
        self._report(convergence, history)
        return C
