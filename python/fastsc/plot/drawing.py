"""What the plots share: axes, one colour for each cluster, and safe text."""

from typing import Any

import matplotlib as mpl
import numpy as np

from fastsc._arrays import Array
from fastsc.apps.result import Result

_NO_CLUSTER = (0.75, 0.75, 0.75)
_LONGEST_LABEL = 24
_MOST_TICKS = 40
_MOST_IN_LEGEND = 20
_GOLDEN_RATIO = (5**0.5 - 1) / 2


class NothingToDraw(ValueError):
    """The model or the data lack what a plot shows."""


def axes(ax: Any) -> Any:
    """Return `ax`, or the axes of a new figure."""
    if ax is None:
        from matplotlib import pyplot  # Only here: the report must not choose a window system.

        ax = pyplot.figure(layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def model_of(fitted: Any) -> Any:
    """Return a result's estimator, or the estimator itself."""
    return fitted.model if isinstance(fitted, Result) else fitted


def attribute(fitted: Any, name: str) -> Any:
    """Return a fitted attribute, or refuse to draw."""
    model = model_of(fitted)
    if (value := getattr(model, name, None)) is None:
        raise NothingToDraw(f"This {type(model).__name__} has no {name} to draw. Is it fitted?")
    return value


def labels_of(fitted: Any) -> Array:
    """Return the labels of the fitted rows."""
    return attribute(fitted, "labels_")


def colours(labels: Any) -> Array:
    """Return an RGB colour for each label: the same in every plot, and grey for -1."""
    labels = np.asarray(labels)
    paired = np.array(mpl.colormaps["tab20"](np.arange(20)))[:, :3]
    chosen = np.delete(np.vstack([paired[::2], paired[1::2]]), [7, 17], axis=0)  # Not the greys.
    further = np.arange(max(0, labels.max(initial=0) + 1 - len(chosen))) * _GOLDEN_RATIO % 1
    return np.vstack([chosen, mpl.colormaps["turbo"](further)[:, :3], _NO_CLUSTER])[labels]


def plain(text: Any) -> str:
    """Return users' text as a short label, in which dollar signs do not start a formula."""
    label = "".join(letter if letter.isprintable() else " " for letter in str(text))
    label = label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 1] + "…"
    return label.replace("$", r"\$")


def name_ticks(axis: Any, names: Any, positions: Any = None, **style: Any) -> None:
    """Label an axis with names, leaving some out where there are many."""
    step = -(-len(names) // _MOST_TICKS) or 1
    positions = np.arange(len(names)) if positions is None else positions
    size = "small" if len(names) <= 20 else "x-small"
    axis.set_ticks(positions[::step], [plain(name) for name in names[::step]], size=size, **style)


def write_on(ax: Any, x: float, y: float, text: Any) -> None:
    """Write a cluster's number beside a point, so that it can be read on any ground."""
    from matplotlib.patheffects import withStroke  # Slow to load, and a saved map needs no text.

    outline = [withStroke(linewidth=2.5, foreground="white")]
    style = {"size": 9, "weight": "bold", "path_effects": outline}
    ax.annotate(str(text), (x, y), (4, 4), textcoords="offset points", **style)


def legend(ax: Any, labels: Any) -> None:
    """Put the clusters' colours beside the axes, if they are few enough to tell apart."""
    present = np.unique(labels)
    if len(present) <= _MOST_IN_LEGEND:
        marks = [mpl.patches.Patch(color=tuple(colour)) for colour in colours(present)]
        names = [str(label) if label >= 0 else "none" for label in present]
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
        ax.legend(marks, names, title="cluster", frameon=False, fontsize="small", **place)


def some_rows(n_rows: int, most: int) -> Array:
    """Return the numbers of all rows, or of a fixed random choice of `most`, in random order."""
    return np.random.default_rng(0).choice(n_rows, min(n_rows, most), replace=False)


def scatter(ax: Any, points: Array, labels: Array) -> None:
    """Draw points in the colours of their clusters, smaller where there are many."""
    size = np.clip(8000 / len(points), 3, 25)
    ax.scatter(*points.T, c=colours(labels), s=size, linewidths=0, alpha=0.9)
