"""One ADMM solver for ``min loss(X - C @ D) + sum of penalties on C``."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from fastsc import _core
from fastsc._arrays import Array, Rows, to_dense
from fastsc._runtime import Convergence, block, require_memory, track
from fastsc.blocks.penalties import CustomPenalty, Penalty
from fastsc.blocks.products import matmul
from fastsc.linalg import Factored, Svd, row_space

AnyPenalty: TypeAlias = Penalty | CustomPenalty

_SQUARES, _ROW_NORMS, _EXACT, _SPLIT = range(4)  # The core's Loss.
_LEAST_FLOAT32_TOL = 1e-4
_CONVEX_RELAXATION = 1.7
# Arrays the size of C beside each copy's two: C, a proximal step's input, its workspace and result.
_WORK_ARRAYS = 6


class Schedule(NamedTuple):
    """How the coupling `mu` between C and one of its copies moves.

    With ``growth=None`` it balances the primal and dual residuals, and both must meet `tol`: the
    result is then optimal, if the problem is convex. Otherwise it is multiplied by `growth` each
    iteration, up to `max_mu`, and only the primal residual counts: the result is feasible.
    """

    mu: float = 1.0
    growth: float | None = None
    max_mu: float = 1e10


# Where the dual residual falls slowly, this ends about 1e-3 above the least objective in a half to
# a fifth of the iterations.
_QUICK = Schedule(5, 1.05)


def working_dtype(tol: float) -> np.dtype[Any]:
    """Return the narrowest float that reaches a relative residual of `tol`."""
    return np.dtype(np.float32 if tol >= _LEAST_FLOAT32_TOL else np.float64)


def quick_schedule(tol: float) -> Schedule:
    """For convex problems with a long tail: a slowly growing coupling, unless `tol` is tight."""
    return _QUICK if working_dtype(tol) == np.float32 else Schedule()


def _loss_kind(loss: AnyPenalty | None) -> int:
    if loss is None:
        return _EXACT
    if isinstance(loss, Penalty) and loss.is_uniform:
        kinds = {("ridge", "entries"): _SQUARES, ("soft", "rows"): _ROW_NORMS}
        return kinds.get((loss.shape, loss.over), _SPLIT)
    return _SPLIT


class Admm:
    """The state of ``min loss(X - C @ D) + sum_j penalties[j](C)``, with a copy of C per penalty.

    When every penalty is spectral it works on Z in ``C = Z @ basis.T``, which is exact and never
    forms an n x n array. `code`, `copies`, `multipliers` and custom penalties then hold or see Z.

    Parameters
    ----------
    X : array, sparse matrix or Svd
        The samples, in rows of about unit length; or their `row_space`, to reuse it. For a
        kernel method, the features that factor the kernel.
    loss : Penalty, CustomPenalty or None
        On ``E = X - C @ D``. None demands E = 0. `squares` and `l21` are minimised exactly in
        each step. Any other gets a copy of E, which comes last in `copies`; if it is spectral or
        on rows and D is X, that copy is in the coordinates of X's row space.
    penalties : sequence of Penalty or CustomPenalty
    dictionary : array, Svd or None, default=None
        D. None is X itself.
    affine : bool, default=False
        Each row of C adds up to 1.
    schedule : Schedule, one for each copy, or None, default=None
        None balances the residuals of a convex problem, and is ``Schedule(0.1, 1.1)`` otherwise.
        With nothing but l1 terms, it is `quick_schedule`.
    tol : float, default=1e-3
        On the relative residuals. From 1e-4 up the iteration runs in float32.
    relaxation : float or None, default=None
        In (0, 2). None is 1.7 for balanced schedules and for that last one, else 1.

    Attributes
    ----------
    code : ndarray
        C as the loss left it. Like `copies` and `multipliers`, a view that may be written.
    copies, multipliers : list of ndarray
        A copy meets its own penalty's masks and sparsity exactly.
    residuals : list of float
        The residual after each step.

    Examples
    --------
    >>> from fastsc.blocks import l1, squares
    >>> X = np.array([[1.0, 0], [1, 0], [0, 1], [0, 1]])
    >>> Admm(X, squares(10), [l1(zero_diagonal=True)]).solve().solution()[0].round(2)
    array([0. , 0.9, 0. , 0. ], dtype=float32)
    """

    @block
    def __init__(
        self,
        X: Rows | Svd,
        loss: AnyPenalty | None,
        penalties: Sequence[AnyPenalty],
        *,
        dictionary: Rows | Svd | None = None,
        affine: bool = False,
        schedule: Schedule | Sequence[Schedule] | None = None,
        tol: float = 1e-3,
        relaxation: float | None = None,
    ) -> None:
        self._kind, self._affine = _loss_kind(loss), affine
        self._terms = [*penalties, loss] if loss and self._kind == _SPLIT else list(penalties)
        self._reduced = not affine and all(penalty.is_spectral for penalty in penalties)
        self.dtype = working_dtype(tol)
        # A loss that rotating the features leaves unchanged needs only the row space's coordinates.
        blind = loss is None or loss.is_spectral or getattr(loss, "over", None) == "rows"
        self._sees_features = self._kind == _SPLIT and not (blind and dictionary is None)
        self._check_memory(X, X if dictionary is None else dictionary)

        if schedule is None:
            schedule = self._default_schedule(tol)
        schedules = [schedule] * len(self._terms) if isinstance(schedule, Schedule) else schedule
        if relaxation is None:
            grows = schedule is not _QUICK and any(each.growth for each in schedules)
            relaxation = 1 if grows else _CONVEX_RELAXATION
        copies = [
            (self._fields(term), (mu, growth or 0, max_mu))
            for term, (mu, growth, max_mu) in zip(self._terms, schedules, strict=True)
        ]
        weight = loss.weight if isinstance(loss, Penalty) and self._kind != _SPLIT else 1.0
        self._solver = getattr(_core, f"Admm_{self.dtype}")(
            self._data_term(X, dictionary), copies, self._kind, weight, tol, relaxation
        )
        self.residuals: list[float] = []
        self.code: Array = self._solver.code()
        self.copies: list[Array] = [self._solver.copy(j) for j in range(len(copies))]
        self.multipliers: list[Array] = [self._solver.multiplier(j) for j in range(len(copies))]

    @property
    def convergence(self) -> Convergence:
        return Convergence(*self._solver.convergence())

    @block
    def solve(self, max_iter: int = 1000) -> Self:
        """Step until the residual is under `tol`, or `max_iter` more times."""
        for _ in self.steps(max_iter):
            pass
        return self

    def steps(
        self, max_iter: int = 1000, adjust: Callable[[Array], Array] | None = None
    ) -> Iterator[int]:
        """As `solve`, but yield the iteration count after each step.

        `adjust` maps `code` to what the penalties then see in its place.
        """
        for _ in track(range(max_iter), "ADMM", max_iter):
            self.update_code()
            if adjust is not None:
                self.code[:] = adjust(self.code)
            self.update_copies()
            yield self.convergence.iterations
            if self.convergence.converged:
                return

    @block
    def step(self) -> None:
        """Do one iteration: `update_code`, then `update_copies`."""
        self.update_code()
        self.update_copies()

    @block
    def update_code(self) -> None:
        """Minimise the loss over C, held near its copies."""
        self._solver.update_code()

    @block
    def update_copies(self, given: Mapping[int, Array] | None = None) -> None:
        """Apply each penalty to its copy, then move the multipliers and `mu`.

        ``given[j]`` stands in for penalty j's proximal operator at ``prox_input(j)`` with step
        ``1 / mu(j)``. That is how one operator couples several solvers.
        """
        for j, term in enumerate(self._terms):
            value = None if given is None else given.get(j)
            if value is None and isinstance(term, CustomPenalty):
                value = term.prox(self.prox_input(j), 1 / self.mu(j))
            self._solver.update_copy(j, None if value is None else np.asarray(value, self.dtype))
        self._solver.finish_step()
        self.residuals.append(self.convergence.residual)

    def prox_input(self, j: int) -> Array:
        """Return what copy j's proximal operator is applied to next."""
        return self._solver.prox_input(j)

    def mu(self, j: int) -> float:
        """Return the coupling of copy j."""
        return self._solver.mu(j)

    def set_penalty(self, j: int, penalty: AnyPenalty) -> None:
        """Go on with another penalty on copy j, such as a reweighted one."""
        self._terms[j] = penalty
        self._solver.set_penalty(j, self._fields(penalty))

    def reweight(self, j: int, weight: float, offset: float) -> None:
        """From now on, weigh each entry of copy j by ``weight / (|its last value| + offset)``."""
        self._solver.reweight(j, weight, offset)

    @block
    def set_data(self, X: Rows | Svd, dictionary: Rows | Svd | None = None) -> None:
        """Go on with other samples or another dictionary."""
        self._solver.set_data(self._data_term(X, dictionary))

    def solution(self, j: int = 0) -> Array | Factored:
        """Return copy j as C, in factors if it was found in the row space."""
        value = self.copies[j].copy()
        return Factored(value, self._basis.T) if self._reduced else value

    def _default_schedule(self, tol: float) -> Schedule:
        if not all(term.is_convex for term in self._terms):
            return Schedule(0.1, 1.1)
        is_linear = self._kind == _SPLIT and all(
            isinstance(term, Penalty) and (term.shape, term.over) == ("soft", "entries")
            for term in self._terms
        )
        return quick_schedule(tol) if is_linear else Schedule()

    def _fields(self, term: AnyPenalty) -> tuple[Any, ...]:
        return (term if isinstance(term, Penalty) else Penalty()).fields(self.dtype)

    def _check_memory(self, X: Rows | Svd, D: Rows | Svd) -> None:
        n, d = (len(X.U), X.Vt.shape[1]) if isinstance(X, Svd) else X.shape
        m, rank = D.U.shape if isinstance(D, Svd) else (D.shape[0], min(D.shape))
        entries = n * (rank if self._reduced else m) * (2 * len(self._terms) + _WORK_ARRAYS)
        entries += _WORK_ARRAYS * n * d if self._kind == _SPLIT else 0
        require_memory(entries * self.dtype.itemsize, f"ADMM on {n} rows")

    def _data_term(self, X: Rows | Svd, D: Rows | Svd | None) -> tuple[Any, ...]:
        """Return the samples and the dictionary's SVD as the core takes them."""
        if self._affine:
            # Weights that add up to 1 do not see a shift, and a centred D leaves their sum free.
            mean = to_dense(X if D is None else D).mean(axis=0, dtype=np.float64)
            X, D = to_dense(X) - mean, None if D is None else to_dense(D) - mean
        atoms = X if D is None else D
        basis, values, directions = atoms if isinstance(atoms, Svd) else row_space(atoms)
        if len(values) == 0:  # The dictionary is zero: any one direction, too weak to matter.
            basis, directions = np.zeros((len(basis), 1)), np.zeros((1, directions.shape[1]))
            values = np.ones(1)
        nothing, outside = np.empty((0, 0)), np.empty(0)
        if self._sees_features:
            samples = to_dense(X)
        elif D is None:
            samples, directions = basis * values, nothing
        else:
            X = np.asarray(to_dense(X), np.float64)
            samples, directions = matmul(X, directions.T), nothing
            outside = np.sqrt(np.maximum((X**2).sum(axis=1) - (samples**2).sum(axis=1), 0))
        self._basis = basis.astype(self.dtype)
        parts = nothing if self._reduced else self._basis, values, directions, samples, outside
        return (*(np.asarray(part, self.dtype) for part in parts), self._affine)
