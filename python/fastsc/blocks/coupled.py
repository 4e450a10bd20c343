"""Several ADMM solvers, one for each view, that some penalties tie together."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, TypeAlias

import numpy as np

from fastsc._arrays import Array
from fastsc._runtime import Convergence, block, track
from fastsc.blocks.admm import Admm
from fastsc.blocks.penalties import CustomPenalty
from fastsc.pipeline.workers import side_by_side

_ENTRIES_WORTH_A_THREAD = 20_000

JointProx: TypeAlias = Callable[[list[Array], list[float]], Any]
"""Takes each solver's input and mu, may write the inputs, and returns each solver's copy."""

JOINT = CustomPenalty(lambda V, step: V, is_convex=True)
"""Holds a solver's place for a copy that `Coupled` updates."""


def agreement(weight: float) -> JointProx:
    """``weight * sum_v |C_v - mean(C)|^2``: the views should agree."""

    def prox(inputs: list[Array], mus: list[float]) -> list[Array]:
        kept = [mu / (mu + 2 * weight) for mu in mus]
        mean = np.zeros_like(inputs[0])
        for V, share in zip(inputs, kept, strict=True):
            V *= share
            mean += V
        for V, share in zip(inputs, kept, strict=True):
            V += (1 - share) / sum(kept) * mean
        return inputs

    return prox


def joint_row_norms(weight: float) -> JointProx:
    """`l21` of the matrices side by side. The solvers must share one schedule."""

    def prox(inputs: list[Array], mus: list[float]) -> list[Array]:
        norms = np.sqrt(sum(np.einsum("ij,ij->i", V, V) for V in inputs))
        threshold = weight / mus[0]
        kept = 1 - threshold / np.maximum(norms, threshold)
        return [V * kept[:, None] for V in inputs]

    return prox


class Coupled:
    """Steps solvers together. Copy j of all of them is updated by ``joint[j]``, if there is one.

    `threaded` gives each solver threads of its own, which pays where each takes an SVD.
    """

    def __init__(
        self, solvers: Sequence[Admm], joint: Mapping[int, JointProx], *, threaded: bool = False
    ) -> None:
        self.solvers, self._joint = solvers, joint
        self._threaded = threaded and solvers[0].code.size >= _ENTRIES_WORTH_A_THREAD

    @property
    def convergence(self) -> Convergence:
        """That of the solver with the largest residual."""
        return max((solver.convergence for solver in self.solvers), key=lambda end: end.residual)

    @property
    def residuals(self) -> list[float]:
        return np.max([solver.residuals for solver in self.solvers], axis=0).tolist()

    @block
    def solve(self, max_iter: int = 1000) -> Self:
        """Step until every solver has converged, or `max_iter` more times."""
        for _ in track(range(max_iter), "ADMM", max_iter):
            self._step()
            if self.convergence.converged:
                break
        return self

    def _step(self) -> None:
        inputs = zip(*self._each(self._update_code, self.solvers), strict=True)
        copies = {
            j: prox(list(values), [solver.mu(j) for solver in self.solvers])
            for (j, prox), values in zip(self._joint.items(), inputs, strict=True)
        }

        def update_copies(view: int) -> None:
            self.solvers[view].update_copies({j: values[view] for j, values in copies.items()})

        self._each(update_copies, range(len(self.solvers)))

    def _update_code(self, solver: Admm) -> list[Array]:
        solver.update_code()
        return [solver.prox_input(j) for j in self._joint]

    def _each(self, work: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        return side_by_side(work, items, "Views") if self._threaded else list(map(work, items))
