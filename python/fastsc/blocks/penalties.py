"""Penalties and losses, each with its proximal operator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from fastsc import _core
from fastsc._arrays import Array, Rows, as_rows, to_dense
from fastsc._runtime import block
from fastsc.blocks.products import matmul
from fastsc.linalg import symmetric_eigen
from fastsc.pipeline.parameters import Fraction, Positive, PositiveFraction, check_value

# Both in the order of the core's enumerations.
Shape: TypeAlias = Literal[
    "soft", "nonneg", "ridge", "hard", "firm", "lp", "logp", "laplace", "slp", "logdet"
]
Lift: TypeAlias = Literal["entries", "rows", "columns", "singular_values", "simplex"]
Weight: TypeAlias = float | Array


@dataclass(frozen=True, eq=False)
class Penalty:
    """The sum of ``weight * f(part)`` over the parts of a matrix.

    Parameters
    ----------
    shape : str
        The function f of a magnitude x: "soft" x; "nonneg" x, with negative entries barred;
        "ridge" x^2 / 2; "hard" 1 unless x = 0; "firm" the minimax concave penalty, from soft at
        p = 0 to a hard threshold at p = 1; "lp" x^p; "logp" log(1 + x^p); "laplace"
        1 - exp(-x / epsilon); "slp" (x^2 + epsilon^2)^(p / 2); "logdet" log(1 + x^2).
    over : {"entries", "rows", "columns", "singular_values", "simplex"}
        The parts. Rows and columns count by their Euclidean norms. "simplex" is a constraint
        instead: each row is non-negative and adds up to 1.
    weight : float or array
        One number, or one for each part. Those of singular values must not fall.
    p, epsilon : float
        The shape's parameters.
    zero_diagonal : bool
        Holds the diagonal at zero, so that no row codes itself.
    forbidden : boolean array or None
        True where an entry is held at zero.

    Examples
    --------
    >>> Penalty("soft", "rows", 1.0).prox(np.array([[3.0, 4.0], [0.3, 0.4]]))
    array([[2.4, 3.2],
           [0. , 0. ]])
    """

    shape: Shape = "soft"
    over: Lift = "entries"
    weight: Weight = 1.0
    p: float = 1.0
    epsilon: float = 1.0
    zero_diagonal: bool = False
    forbidden: Array | None = None

    def __post_init__(self) -> None:
        check_value("A penalty's shape", self.shape, Shape)
        check_value("A penalty's over", self.over, Lift)
        check_value("p", self.p, Fraction if self.shape == "firm" else PositiveFraction)
        check_value("epsilon", self.epsilon, Positive)
        if not np.min(self.weight, initial=0) >= 0:
            raise ValueError("A penalty's weight must not be negative or NaN.")
        if self.over == "singular_values" and (np.diff(np.ravel(self.weight)) < 0).any():
            raise ValueError("The weights of singular values must not fall.")

    @property
    def is_spectral(self) -> bool:
        """Whether it depends on the singular values alone, and grows with them."""
        plain_squares = self.shape == "ridge" and self.over == "entries" and self.is_uniform
        return plain_squares or self.over == "singular_values"

    @property
    def is_uniform(self) -> bool:
        """Whether all parts are treated alike."""
        return np.ndim(self.weight) == 0 and not self.zero_diagonal and self.forbidden is None

    @property
    def is_convex(self) -> bool:
        if self.over == "singular_values" and np.ptp(self.weight) > 0:
            return False
        linear = {"firm": 0, "lp": 1, "slp": 1}.get(self.shape) == self.p
        return linear or self.over == "simplex" or self.shape in ("soft", "nonneg", "ridge")

    @block
    def prox(self, V: Array, step: float = 1.0) -> Array:
        """Return ``argmin step * penalty(X) + |X - V|^2 / 2``."""
        V = as_rows(V)
        return _core.prox(V, self.fields(V.dtype), step)

    def shrink(self, values: Array, step: float | Array = 1.0) -> Array:
        """Apply the scalar operator to a vector. `step` may differ for each value."""
        weight = np.broadcast_to(self.weight * step, (1, len(values)))
        return Penalty(self.shape, "entries", weight, self.p, self.epsilon).prox(values[None])[0]

    def fields(self, dtype: Any) -> tuple[Any, ...]:
        """Return the penalty as the core takes it."""
        scalar = np.ndim(self.weight) == 0
        return (
            get_args(Shape).index(self.shape),
            self.p,
            self.epsilon,
            get_args(Lift).index(self.over),
            float(self.weight) if scalar else 1.0,
            np.empty((0, 0), dtype) if scalar else np.atleast_2d(np.asarray(self.weight, dtype)),
            bool(self.zero_diagonal),
            np.empty((0, 0), bool) if self.forbidden is None else np.asarray(self.forbidden, bool),
        )


@dataclass(frozen=True, eq=False)
class CustomPenalty:
    """A penalty given by ``prox(V, step) = argmin step * penalty(X) + |X - V|^2 / 2``.

    `is_spectral` promises that dropping the part of C outside the span of the data never raises
    the penalty and that rotating its rows leaves it unchanged, which allows the row-space
    reduction.
    """

    prox: Callable[[Array, float], Array]
    is_convex: bool = False
    is_spectral: bool = False


def l1(weight: Weight = 1.0, **masks: Any) -> Penalty:
    """The sum of the entries' magnitudes: sparse codes, or errors in a few entries."""
    return Penalty("soft", "entries", weight, **masks)


def l21(weight: Weight = 1.0) -> Penalty:
    """The sum of the rows' norms: errors in a few samples."""
    return Penalty("soft", "rows", weight)


def nuclear(weight: Weight = 1.0) -> Penalty:
    """The sum of the singular values: low rank."""
    return Penalty("soft", "singular_values", weight)


def squares(weight: Weight = 1.0, **masks: Any) -> Penalty:
    """Half the sum of the squared entries: small, dense noise."""
    return Penalty("ridge", "entries", weight, **masks)


def huber(weight: float, slope: float) -> CustomPenalty:
    """`squares(weight)` on small entries and `l1(slope)` on large: noise beside gross errors."""

    def prox(V: Array, step: float) -> Array:
        return V - np.clip(V * (step * weight / (1 + step * weight)), -step * slope, step * slope)

    return CustomPenalty(prox, is_convex=True)


def simplex(**masks: Any) -> Penalty:
    """The constraint that each row is non-negative and adds up to 1."""
    return Penalty(over="simplex", **masks)


def smoothness(laplacian: Rows, weight: float = 1.0) -> CustomPenalty:
    """``weight * trace(C.T @ laplacian @ C) / 2``: rows that are neighbours get similar codes."""
    values, vectors = symmetric_eigen(to_dense(laplacian))
    bases = {np.dtype(dtype): vectors.astype(dtype) for dtype in (np.float32, np.float64)}

    def prox(V: Array, step: float) -> Array:
        basis = bases[V.dtype]
        coordinates = matmul(basis.T, V)
        coordinates /= 1 + step * weight * np.maximum(values, 0)[:, None]
        return matmul(basis, coordinates)

    return CustomPenalty(prox, is_convex=True, is_spectral=True)
