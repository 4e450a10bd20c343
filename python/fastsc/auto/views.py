"""Views: the ways of measuring likeness between rows that the search tries.

A view is a transform of the values followed by a weighting of their principal components.
Whitening the leading components makes cosines behave like least-squares self-expression, which
suits subspaces; leaving them alone suits manifolds and blobs.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastsc._arrays import Array, Rows
from fastsc.auto.components import Components
from fastsc.auto.transforms import Transform, Values
from fastsc.blocks import matmul, normalize_rows
from fastsc.blocks.neighbors import Metric, Neighbors


class Lens(NamedTuple):
    """Takes rows into a view: as points about `centre`, or as directions if there is none."""

    transform: Transform
    axes: Array
    weights: Array
    """One for each of the leading axes that are used."""
    centre: Array | None = None

    def __call__(self, X: Rows) -> Array:
        axes = self.axes[:, : len(self.weights)] * self.weights
        if self.centre is not None:
            return matmul(X - self.centre, axes)
        return normalize_rows(matmul(self.transform(X.astype(axes.dtype)), axes))


class View(NamedTuple):
    """Rows whose nearest neighbours under `metric` are likely to share their cluster."""

    name: str
    rows: Array
    metric: Metric
    lens: Lens


def point_view(name: str, basis: Components, weights: Array, centre: Array) -> View:
    """Return the view of distances between weighted components of centred rows."""
    lens = Lens(Values(), basis.axes, weights, centre)
    return View(name, basis.scores[:, : len(weights)] * weights, "euclidean", lens)


def _weightings(basis: Components, k: int, of_counts: bool) -> Iterator[tuple[str, Array]]:
    energies = basis.energies
    if of_counts:  # Beyond the topics, whitening would only raise the noise of rare words.
        for rank in (k + 2, 2 * k + 2, max(50, 3 * k)):
            yield "plain", np.ones_like(energies[:rank])
        return
    yield "half-whitened", energies[: max(50, 3 * k)] ** -0.25
    yield "whitened", energies[: max(30, 2 * k)] ** -0.5
    knee = min(100, len(basis.scores) // 3, 3 * len(energies) // 4)
    yield "ridge", (energies + energies[knee]) ** -0.5


def direction_views(
    transform: Transform, basis: Components, k: int, of_counts: bool
) -> Iterator[View]:
    """Yield the views of angles between rows in which to look for about `k` clusters."""
    # A linear subspace holds -x with x. Elsewhere, opposite rows are as unlike as can be.
    metric: Metric = "abs_dot" if isinstance(transform, Values) else "dot"
    for weighting, weights in _weightings(basis, k, of_counts):
        name = f"{type(transform).__name__.lower()}, {len(weights)} {weighting} components"
        rows = normalize_rows(basis.scores[:, : len(weights)] * weights)
        yield View(name, rows, metric, Lens(transform, basis.axes, weights))


def neighbor_weights(found: Neighbors, count: int, metric: Metric) -> Neighbors:
    """Weigh the first `count` neighbours by how much nearer they are than the next, summing to 1.

    Such weights need no bandwidth, and follow the local density.
    """
    values = found.values[:, : count + 1]
    values = (
        -(values**2) if metric == "euclidean" else abs(values) if metric == "abs_dot" else values
    )
    weights = (values[:, :count] - values[:, count, None]).astype(np.float32) + np.float32(1e-30)
    weights /= weights.sum(axis=1, keepdims=True)
    weights += np.float32(1e-6)  # Ties must not drop edges, which reciprocity counts.
    return Neighbors(found.indices[:, :count], weights)
