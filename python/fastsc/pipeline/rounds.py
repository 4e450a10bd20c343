"""The loop of a method that alternates whole-matrix steps."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from fastsc._runtime import Convergence, track

State = TypeVar("State")


def run_rounds(
    rounds: Iterator[tuple[State, float]], stage: str, tol: float, max_iter: int
) -> tuple[State, Convergence, list[float]]:
    """Draw (state, residual) pairs until a residual is within `tol`, at most `max_iter` times.

    Returns the last state, how the loop ended, and every residual.
    """
    history = []
    for state, residual in track(islice(rounds, max_iter), stage, max_iter):  # noqa: B007
        history.append(float(residual))
        if residual <= tol:
            break
    return state, Convergence(len(history), history[-1], history[-1] <= tol), history


def report(model: Any, convergence: Convergence, history: Sequence[float] = ()) -> None:
    """Record on an estimator how its solver ended, and warn if it stopped short."""
    model.n_iter_, model.residual_ = max(1, convergence.iterations), convergence.residual
    if history:
        model.residual_history_ = np.array(history)
    convergence.warn_if_short(type(model).__name__)
