"""Clusters that lie on lines, planes and higher flats, described by linear equations."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import linalg

from fastsc._arrays import Array
from fastsc.projected.readable import ReadableEstimator, Scaling, format_sum

_EQUATIONS_SHOWN = 12
_PRINT_ERROR = 0.25  # Printing may move an equation by this share of the rows' scatter about it.


@dataclass(frozen=True, eq=False, repr=False)
class FlatCluster:
    """Rows near a flat through `mean`, spanned by the orthonormal columns of `basis`.

    They meet ``coefficients @ x = constants``, which is in reduced row echelon form and is written
    out in `equations`. `residual` is their RMS distance from the flat. All is in the units of X.
    """

    members: Array
    mean: Array
    basis: Array
    residual: float
    solved_columns: Array
    slopes: Array
    equations: list[str]

    @property
    def size(self) -> int:
        """The number of its rows."""
        return len(self.members)

    @property
    def dimension(self) -> int:
        """1 for a line, 2 for a plane."""
        return self.basis.shape[1]

    @property
    def coefficients(self) -> Array:
        """One row for each equation, with a 1 in its column of `solved_columns`."""
        matrix = np.zeros((len(self.solved_columns), len(self.mean)))
        matrix[np.arange(len(matrix)), self.solved_columns] = 1
        matrix[:, np.setdiff1d(np.arange(len(self.mean)), self.solved_columns)] = -self.slopes
        return matrix

    @property
    def constants(self) -> Array:
        """The right side of each equation."""
        return self.coefficients @ self.mean

    def __repr__(self) -> str:
        return f"FlatCluster(dimension={self.dimension}, size={self.size})"


def _rounded(value: float, error: float) -> float:
    """Return a short decimal within `error` of `value`."""
    return round(float(value), -math.floor(math.log10(2 * error))) if error > 0 else float(value)


def _write_equation(
    name: str, mean: float, scatter: float, terms: list[tuple[float, str, float, float]]
) -> str:
    """Write ``name = ...`` from each free column's slope, name, mean and spread."""
    error = _PRINT_ERROR * scatter
    written = []
    for slope, free_name, free_mean, spread in terms:
        if factor := _rounded(slope, error / spread if spread else 0):
            written.append((factor, free_name))
            mean -= factor * free_mean  # The rounded slope's, or far data would miss the flat.
    if constant := _rounded(mean, error):
        written.append((constant, ""))
    return f"{name} = {format_sum(written)}"


def principal_axes(centered: Array) -> tuple[Array, Array]:
    """Return falling variances, and their directions in rows: min(n, d) of each."""
    tall = len(centered) > centered.shape[1]
    reduced = np.linalg.qr(centered, mode="r") if tall else centered
    _, singular_values, directions = np.linalg.svd(reduced, full_matrices=False)
    return singular_values**2 / len(centered), directions


def fit_flat(
    X: Array, members: Array, dimension: int, scaling: Scaling, names: list[str]
) -> FlatCluster:
    """Fit a flat to the rows `members`, by PCA in the scaled columns."""
    scale = scaling.scale
    centered = scaling.apply(X[members])
    middle = centered.mean(axis=0)
    centered -= middle
    mean = scaling.center + scale * middle
    dimension = min(dimension, len(members) - 1)
    strong = principal_axes(centered)[1][:dimension]

    # The free columns are those that locate a point on the flat best.
    pivots = linalg.qr(strong, mode="r", pivoting=True)[1] if dimension else np.arange(len(scale))
    free, solved = np.sort(pivots[:dimension]), np.sort(pivots[dimension:])
    slopes = np.linalg.solve(strong[:, free], strong[:, solved]).T
    scatter = (centered[:, solved] - centered[:, free] @ slopes.T).std(axis=0)
    scatter = np.maximum(scatter, 1e-9) * scale[solved]
    slopes = slopes * scale[solved, None] / scale[free]
    spreads = centered[:, free].std(axis=0) * scale[free]
    free_names = [names[j] for j in free]
    equations = [
        _write_equation(
            names[j], mean[j], error, list(zip(row, free_names, mean[free], spreads, strict=True))
        )
        for j, error, row in zip(solved, scatter, slopes, strict=True)
    ]

    relative = scale / scale.max()
    basis = np.linalg.qr((strong * relative).T)[0]
    centered *= relative
    centered -= centered @ basis @ basis.T
    residual = scale.max() * np.linalg.norm(centered) / math.sqrt(len(members))
    return FlatCluster(members, mean, basis, float(residual), solved, slopes, equations)


def group_rows(labels: Array) -> list[Array]:
    """Return the ascending rows of each cluster."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.cumsum(np.bincount(labels + 1))[:-1])[1:]


class FlatEstimator(ReadableEstimator):
    """Base of the methods whose `clusters_` is a list of `FlatCluster`."""

    _frame_columns: ClassVar[tuple[str, ...]] = ("size", "dimension", "residual", "equations")

    def _fit_flats(self, X: Array, dimensions: list[int], scaling: Scaling) -> None:
        names = self._column_names()
        self.n_clusters_ = len(dimensions)
        self.clusters_ = [
            fit_flat(X, members, dimension, scaling, names)
            for members, dimension in zip(group_rows(self.labels_), dimensions, strict=True)
        ]

    def _records(self) -> list[tuple[Any, ...]]:
        return [(c.size, c.dimension, c.residual, "; ".join(c.equations)) for c in self.clusters_]

    def _summary_lines(self) -> list[str]:
        lines = super()._summary_lines()
        for i, c in enumerate(self.clusters_):
            lines.append(
                f"Cluster {i}: {c.size} rows, dimension {c.dimension}, residual {c.residual:.2g}"
            )
            lines += [f"  {equation}" for equation in c.equations[:_EQUATIONS_SHOWN]]
            if len(c.equations) > _EQUATIONS_SHOWN:
                lines.append(f"  and {len(c.equations) - _EQUATIONS_SHOWN} more equations")
        return lines
