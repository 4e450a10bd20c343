"""What the projected methods share: column names, the table of clusters, and column scaling."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from fastsc._arrays import Array
from fastsc.pipeline.estimator import Estimator

if TYPE_CHECKING:
    import pandas as pd

_TERMS_SHOWN = 4


class ReadableEstimator(Estimator):
    """Base of the estimators that describe each cluster in terms of the columns."""

    _keeps_sparse: ClassVar[bool] = False
    _frame_columns: ClassVar[tuple[str, ...]]

    def to_frame(self) -> "pd.DataFrame":
        """Return a DataFrame with one row for each cluster: its size and its description."""
        import pandas as pd

        check_is_fitted(self)
        frame = pd.DataFrame(self._records(), columns=self._frame_columns)
        return frame.rename_axis("cluster")

    def _records(self) -> list[tuple[Any, ...]]:
        """The rows of `to_frame()`."""
        raise NotImplementedError

    def _column_names(self) -> list[str]:
        if hasattr(self, "feature_names_in_"):
            return [str(name) for name in self.feature_names_in_]
        return [f"x{j}" for j in range(self.n_features_in_)]


@dataclass(frozen=True, eq=False)
class Scaling:
    """The map ``(X - center) / scale``, which frees a method from the columns' units."""

    center: Array
    scale: Array

    @classmethod
    def of(cls, X: Array, spread: Literal["range", "std"] | None) -> Self:
        """Give each column a unit spread or, for None, divide them all by one number."""
        low, high = X.min(axis=0).astype(np.float64), X.max(axis=0).astype(np.float64)
        center = low / 2 + high / 2
        scale = 2 * np.minimum(high / 2 - low / 2, np.finfo(np.float64).max / 2)
        if spread is None:
            scale = np.full_like(scale, scale.max())
        scale[scale == 0] = 1
        if spread != "std":
            return cls(center, scale)
        unit = (X - center) / scale  # Squares of X itself might overflow.
        deviation = unit.std(axis=0)
        return cls(center + scale * unit.mean(axis=0), scale * np.where(deviation, deviation, 1))

    def apply(self, X: Array) -> Array:
        """Return the scaled rows, in float64."""
        scaled = X - self.center
        scaled /= self.scale
        return scaled


def drop_empty_clusters(labels: Array) -> tuple[Array, Array]:
    """Renumber labels without gaps, keeping -1. Also return the old numbers that are in use."""
    used = np.flatnonzero(np.bincount(labels[labels >= 0]))
    return np.where(labels < 0, -1, np.searchsorted(used, labels)).astype(np.int32), used


def format_sum(terms: list[tuple[float, str]]) -> str:
    """Write (factor, name) pairs as ``0.5 a - b + 3``. An empty name marks the constant."""
    text = ""
    for factor, name in terms:
        number = "" if name and abs(factor) == 1 else f"{abs(factor):.15g}"
        sign = (" - " if factor < 0 else " + ") if text else "-" * int(factor < 0)
        text += sign + f"{number} {name}".strip()
    return text or "0"


def format_direction(direction: Array, names: list[str]) -> str:
    """Write the largest weights of a unit vector."""
    order = np.argsort(-abs(direction), kind="stable")
    weights = [(float(f"{direction[j]:.2g}"), names[j]) for j in order if abs(direction[j]) > 5e-3]
    return format_sum(weights[:_TERMS_SHOWN]) + " + ..." * (len(weights) > _TERMS_SHOWN)
