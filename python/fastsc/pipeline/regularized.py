"""Methods that are a loss and some penalties."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from fastsc._arrays import Rows
from fastsc.blocks.admm import Admm, AnyPenalty, Schedule
from fastsc.blocks.penalties import Penalty, l1, l21, squares
from fastsc.pipeline.coded import Coded
from fastsc.pipeline.parameters import Count, Positive

Loss: TypeAlias = Literal["l21", "l1", "fro"]

_DENSE_ROOT_OVER_L1 = 1.25  # For Gaussian entries.


def named_loss(name: Loss, weight: float) -> Penalty:
    """Return the loss that an estimator's `loss` parameter names."""
    return {"l21": l21, "l1": l1, "fro": squares}[name](weight)


def entry_weight(X: Rows) -> float:
    """Return a default weight for an l1 error, under which a row left unexplained costs about 2.

    Dense unit rows have l1 norms near ``sqrt(d)``. Those of sparse rows are far smaller.
    """
    return 2 / min(X.shape[1] ** 0.5, _DENSE_ROOT_OVER_L1 * float(abs(X).sum(axis=1).max()))


class Regularized(Coded):
    """Base of the methods that minimise ``data_term(X - C @ X) + sum of penalties(C)`` by ADMM.

    A subclass declares its parameters and writes `data_term` and `penalties`. If it declares
    ``affine: bool``, that makes each row of C add up to 1. A variant of the iteration overrides
    `schedule`, `solver` or `solve`. Affinity and attributes are those of `Coded`.

    Parameters
    ----------
    tol : float, default=1e-3
        On the solver's relative residuals. Under 1e-4 it works in double precision.
    max_iter : int, default=1000

    Examples
    --------
    >>> import fastsc
    >>> from fastsc.blocks import l1, l21, nuclear
    >>> class RobustSparseLowRank(fastsc.pipeline.Regularized):
    ...     lam: float = 5.0
    ...
    ...     def data_term(self, X):
    ...         return l21(self.lam)
    ...
    ...     def penalties(self, X):
    ...         return [l1(0.1, zero_diagonal=True), nuclear()]
    >>> X, y = fastsc.datasets.make_subspaces(n_clusters=3, random_state=0)
    >>> fastsc.metrics.accuracy(y, RobustSparseLowRank(3).fit_predict(X))
    1.0
    """

    tol: Positive = 1e-3
    max_iter: Count = 1000

    def data_term(self, X: Rows) -> AnyPenalty | None:
        """Return the loss on ``X - C @ X``, for the prepared rows. None demands an exact fit."""
        raise NotImplementedError

    def penalties(self, X: Rows) -> Sequence[AnyPenalty]:
        """Return the penalties on C. The result meets the masks and sparsity of the first."""
        raise NotImplementedError

    def schedule(self, X: Rows) -> Schedule | Sequence[Schedule] | None:
        """Return how ADMM's coupling moves. None lets the penalties' convexity decide."""
        return None

    def solver(self, X: Rows, **options: Any) -> Admm:
        """Return the solver at its start. `options` go to `fastsc.blocks.Admm`."""
        options = {"affine": self._is_affine(), "schedule": self.schedule(X), **options}
        return Admm(X, self.data_term(X), self.penalties(X), tol=self.tol, **options)

    def solve(self, solver: Admm, X: Rows) -> None:
        """Run the solver to its end."""
        solver.solve(self.max_iter)

    def represent(self, X: Rows) -> Any:
        solver = self.solver(X)
        self.solve(solver, X)
        self._report(solver.convergence, solver.residuals)
        return solver.solution()
