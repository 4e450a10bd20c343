"""Pictures of clusters that have a shape in the data's own columns: boxes and flats."""

from typing import Any

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.patches import Rectangle
from mpl_toolkits.mplot3d.art3d import Poly3DCollection

from fastsc._arrays import Array, Rows, to_dense
from fastsc.apps.result import Result
from fastsc.plot.drawing import (
    NothingToDraw,
    attribute,
    axes,
    colours,
    labels_of,
    legend,
    model_of,
    plain,
    scatter,
    some_rows,
)

_MOST_POINTS = 5000
_MOST_FLATS = 20
_FILL = 0.15


def _rows(fitted: Any, X: Rows) -> tuple[Array, Array, list[str]]:
    """Return a sample of the rows, their labels, and the columns' names."""
    if X is None and not isinstance(fitted, Result):
        raise ValueError("Give the fitted rows X beside the estimator.")
    X, labels = fitted.data.X if X is None else X, labels_of(fitted)
    if np.shape(X) != (len(labels), model_of(fitted).n_features_in_):
        raise NothingToDraw("These are not the rows that were fitted.")
    rows = some_rows(len(labels), _MOST_POINTS)
    points = to_dense(X.tocsr()[rows]) if hasattr(X, "tocsr") else np.asarray(X)[rows]
    numbered = [f"column {j + 1}" for j in range(points.shape[1])]
    names = getattr(model_of(fitted), "feature_names_in_", numbered)
    return points, labels[rows], [plain(name) for name in names]


def _clusters_with(fitted: Any, shape: str) -> list[Any]:
    found = attribute(fitted, "clusters_")
    clusters = [found[label] for label in range(labels_of(fitted).max() + 1)]
    if not clusters or not hasattr(type(clusters[0]), shape):
        raise NothingToDraw("This model has no clusters of that shape.")
    return clusters


def boxes(
    fitted: Any, X: Rows = None, columns: tuple[int, int] | None = None, *, ax: Any = None
) -> Any:
    """Draw the boxes of CLIQUE's main clusters over the rows, on two columns.

    `columns` count from 0, and are by default the two that bound the most rows. A cluster that is
    bounded on only one of them is a band, and one that is bounded on neither has no box.
    """
    clusters = _clusters_with(fitted, "boxes")
    points, labels, names = _rows(fitted, X)
    if points.shape[1] < 2:
        raise NothingToDraw("Boxes need two columns.")
    together = np.zeros((points.shape[1],) * 2)
    for cluster in clusters:
        together[np.ix_(cluster.dimensions, cluster.dimensions)] += cluster.size
    first = together.diagonal().argmax()
    partners = together[first] + 1e-3 * together.diagonal()
    partners[first] = -1
    shown = np.array(columns or np.sort([first, partners.argmax()]))
    ax = axes(ax)
    scatter(ax, points[:, shown], labels)
    whole = attribute(fitted, "edges_")[:, [0, -1]]
    for label, cluster in enumerate(clusters):
        if not np.isin(shown, cluster.dimensions).any():
            continue
        bounds = np.repeat(whole[None], len(cluster.boxes), axis=0)
        bounds[:, cluster.dimensions] = cluster.boxes
        ink = tuple(colours(label))
        for (left, right), (low, high) in np.unique(bounds[:, shown], axis=0):
            size = right - left, high - low
            ax.add_patch(Rectangle((left, low), *size, fc=to_rgba(ink, _FILL), ec=ink))
    ax.set(xlabel=names[shown[0]], ylabel=names[shown[1]])
    legend(ax, labels)
    return ax


def flats(fitted: Any, X: Rows = None, *, ax: Any = None) -> Any:
    """Draw the lines and planes of 4C or ORCLUS through their rows.

    Two or three columns are drawn as they are, and more by their first three principal components.
    Flats of more dimensions show only their rows. Given axes keep their place in the figure.
    """
    clusters = _clusters_with(fitted, "coefficients")
    points, labels, names = _rows(fitted, X)
    if points.shape[1] < 2:
        raise NothingToDraw("Flats need two columns.")
    view = np.eye(points.shape[1], min(3, points.shape[1]))
    if points.shape[1] > 3:
        view = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[2][:3].T
        names = ["component 1", "component 2", "component 3"]
    ax = axes(ax)
    if view.shape[1] == 3 and ax.name != "3d":
        figure, place = ax.figure, ax.get_subplotspec()
        ax.remove()
        ax = figure.add_subplot(place, projection="3d")
        ax.set_box_aspect(None, zoom=0.88)  # Or the last axis's name is cut off.
    scatter(ax, points @ view, labels)
    for label, cluster in enumerate(clusters[:_MOST_FLATS]):
        own = points[labels == label]
        if len(own) < 2 or not 0 < cluster.dimension < view.shape[1]:
            continue
        along = (own - cluster.mean) @ cluster.basis
        turn = np.linalg.eigh(along.T @ along)[1]
        low, high = (along @ turn).min(axis=0), (along @ turn).max(axis=0)
        corners = (
            [low, high] if len(low) == 1 else [low, [low[0], high[1]], high, [high[0], low[1]]]
        )
        outline = (cluster.mean + np.array(corners) @ (cluster.basis @ turn).T) @ view
        ink = tuple(colours(label))
        if cluster.dimension == 1:
            ax.plot(*outline.T, color=0.7 * np.array(ink), linewidth=1.5)
        else:
            ax.add_collection3d(Poly3DCollection([outline], fc=to_rgba(ink, _FILL), ec=ink))
    ax.set(**dict(zip(("xlabel", "ylabel", "zlabel"), names, strict=False)))
    legend(ax, labels)
    return ax
