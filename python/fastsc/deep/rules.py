"""A cluster as a box on a few axes, grown from its densest cell of a grid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastsc._arrays import Array

_N_BINS = 10
_MOST_AXES = 3
_LEAST_GAIN = 0.005  # In F1: what a further axis must add to earn its place in the rule.


@dataclass(frozen=True, eq=False)
class Rule:
    """The rows with ``low <= coordinate < high`` on each of the `axes`.

    `precision` is the share of those that are in the cluster, and `recall` the share of the cluster
    that they are. A side at the end of the data is open: its bound is infinite.
    """

    axes: Array
    low: Array
    high: Array
    precision: float
    recall: float

    def holds(self, coordinates: Array) -> Array:
        """Return whether each row of rotated coordinates meets the rule."""
        own = coordinates[:, self.axes]
        return np.asarray(((self.low <= own) & (own < self.high)).all(axis=1))

    def __str__(self) -> str:
        conditions = [
            f"{f'{low:.4g} <= ' * int(low > -np.inf)}u{axis}{f' < {high:.4g}' * int(high < np.inf)}"
            for axis, low, high in zip(self.axes, self.low, self.high, strict=True)
            if np.isfinite([low, high]).any()
        ]
        quality = f"precision {self.precision:.2f}, recall {self.recall:.2f}"
        return f"{' and '.join(conditions) or 'any row'} ({quality})"


def find_rules(coordinates: Array, labels: Array) -> list[Rule]:
    """Return each cluster's rule. Axes are added one at a time, while they raise its F1 score."""
    edges = np.linspace(coordinates.min(axis=0), coordinates.max(axis=0), _N_BINS + 1).T
    edges[:, 0], edges[:, -1] = -np.inf, np.inf
    bins = (coordinates[:, :, None] >= edges[:, 1:-1]).sum(axis=2)
    rules = []
    for label in range(labels.max() + 1):
        is_member = labels == label
        score, axes, box = -1.0, list[int](), np.empty((0, 2), int)
        for _ in range(min(_MOST_AXES, len(edges))):
            options = [[*axes, axis] for axis in range(len(edges)) if axis not in axes]
            grown = [_grow_box(bins[:, option], is_member) for option in options]
            best = int(np.argmax([f1 for f1, _ in grown]))
            if grown[best][0] < score + _LEAST_GAIN:
                break
            axes, (score, box) = options[best], grown[best]
        inside = ((box[:, 0] <= bins[:, axes]) & (bins[:, axes] < box[:, 1])).all(axis=1)
        low, high = edges[axes, box[:, 0]], edges[axes, box[:, 1]]
        quality = float(is_member[inside].mean()), float(inside[is_member].mean())
        rules.append(Rule(np.array(axes, int), low, high, *quality))
    return rules


def _grow_box(bins: Array, is_member: Array) -> tuple[float, Array]:
    """Return the F1 score and the bins, first and one past the last, of a greedily grown box."""
    shape = (_N_BINS,) * bins.shape[1]
    cells = np.ravel_multi_index(tuple(bins.T), shape)
    rows, members = (
        np.bincount(each, minlength=_N_BINS ** len(shape)).reshape(shape)
        for each in (cells, cells[is_member])
    )
    size = members.sum()

    def f1(box: Sequence[tuple[int, int]]) -> float:
        inside = tuple(slice(*side) for side in box)
        return float(2 * members[inside].sum() / (rows[inside].sum() + size))

    box = [(int(i), int(i) + 1) for i in np.unravel_index(members.argmax(), shape)]
    while True:
        wider = [
            [*box[:axis], side, *box[axis + 1 :]]
            for axis, (low, high) in enumerate(box)
            for side in [
                *((x, high) for x in range(low)),
                *((low, x + 1) for x in range(high, _N_BINS)),
            ]
        ]
        if f1(best := max([box, *wider], key=f1)) == f1(box):
            return f1(box), np.array(box)
        box = best
