"""Pictures of what the clusters are: their bases, typical members, markers and classes."""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

from fastsc._arrays import Array, Rows, to_dense
from fastsc.apps.result import Result
from fastsc.plot.drawing import NothingToDraw, attribute, axes, model_of, name_ticks, some_rows

_MOST_CLUSTERS = 60
_MOST_FEATURES = 40
_MOST_ANNOTATED = 16
_CANDIDATES_PER_CLUSTER = 500
_CLUSTERS_PER_COLUMN = 14
_IMAGES_ACROSS = 12


def stretched(image: Array) -> Array:
    """Return an image with its values spread from 0 to 1."""
    image = np.nan_to_num(image.astype(float))
    return (image - image.min()) / (np.ptp(image) or 1)


def mosaic(ax: Any, groups: dict[int, Array], image_shape: tuple[int, ...]) -> Any:
    """Draw a numbered strip of images for each cluster, in several columns if there are many."""
    ax = axes(ax)
    height, width = image_shape[:2]
    n_columns = -(-len(groups) // _CLUSTERS_PER_COLUMN)
    n_rows = -(-len(groups) // n_columns)
    gap = max(1, width // 12)
    longest = min(max(map(len, groups.values())), max(3, _IMAGES_ACROSS // n_columns))
    down, across = height + gap, width + gap
    canvas = np.ones((n_rows * down, n_columns * (longest + 1) * across, 3))
    for place, (label, rows) in enumerate(groups.items()):
        top, left = place % n_rows * down, place // n_rows * (longest + 1) * across
        ax.text(left + 0.8 * width, top + height / 2, label, ha="right", va="center", size=8)
        for position, row in enumerate(rows[:longest], 1):
            start = left + position * across
            tile = stretched(row).reshape(height, width, -1)
            canvas[top : top + height, start : start + width] = tile
    ax.imshow(canvas, interpolation="nearest")
    ax.set_axis_off()
    return ax


def typical_images(
    fitted: Any,
    X: Rows = None,
    image_shape: tuple[int, ...] | None = None,
    *,
    n_images: int = 8,
    ax: Any = None,
) -> Any:
    """Draw the images of each cluster that are most like its mean.

    An estimator needs X and `image_shape` beside it; a result has them.
    """
    if isinstance(fitted, Result):
        X, image_shape, labels = fitted.data.X, fitted.data.image_shape, fitted.row_labels
    else:
        labels = attribute(fitted, "labels_")
    if X is None or image_shape is None or labels.max() < 0:
        raise NothingToDraw("Typical images need clusters, the rows X, and their image_shape.")
    X = X if hasattr(X, "tocsr") else np.asarray(X)
    groups = {}
    for label in np.unique(labels[labels >= 0])[:_MOST_CLUSTERS]:
        if getattr(fitted, "typicality", None) is not None:
            groups[label] = X[fitted.typical(label, n_images)]
            continue
        members = np.flatnonzero(labels == label)
        rows = to_dense(X[members[some_rows(len(members), _CANDIDATES_PER_CLUSTER)]]).astype(float)
        centred = rows - rows.mean(axis=1, keepdims=True)
        centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), np.finfo(float).tiny)
        groups[label] = rows[np.argsort(-centred @ centred.mean(axis=0))[:n_images]]
    return mosaic(ax, groups, image_shape)


def basis(
    fitted: Any, image_shape: tuple[int, ...] | None = None, *, n_vectors: int = 6, ax: Any = None
) -> Any:
    """Draw the first vectors of each cluster's basis as images, or else the features' shares in it.

    A feature's share is the squared length of its axis when projected on the subspace.
    """
    bases = [columns.T for columns in attribute(fitted, "subspaces_")[:_MOST_CLUSTERS]]
    if not any(map(len, bases)):
        raise NothingToDraw("Each cluster is a single point, which has no basis.")
    if getattr(model_of(fitted), "fusion_", None) is not None:
        raise NothingToDraw("The bases of fused views or graphs are not in the data's features.")
    if isinstance(fitted, Result):
        image_shape = fitted.data.image_shape
        if image_shape and bases[0].shape[1] != np.prod(image_shape):
            raise NothingToDraw("The bases are in a network's features, and not in pixels.")
    if image_shape:
        return mosaic(ax, dict(enumerate(vectors[:n_vectors] for vectors in bases)), image_shape)
    shares = np.array([(vectors**2).sum(axis=0) for vectors in bases])
    shown = np.sort(np.argsort(-shares.max(axis=0))[:_MOST_FEATURES])
    names = getattr(model_of(fitted), "feature_names_in_", np.arange(1, shares.shape[1] + 1))
    ax = axes(ax)
    image = ax.imshow(shares[:, shown], cmap="Blues", vmin=0, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="share of the feature's axis in the subspace")
    name_ticks(ax.xaxis, names[shown], rotation=90)
    name_ticks(ax.yaxis, [f"{label} ({len(vectors)})" for label, vectors in enumerate(bases)])
    ax.set(xlabel="feature", ylabel="cluster (dimension)")
    return ax


def markers(result: Result, *, ax: Any = None) -> Any:
    """Draw how far each cluster stands out in the features that mark the clusters."""
    each = max(1, _MOST_FEATURES // max(1, result.n_clusters))
    names = result.markers(min(each, 8)).feature.unique()[:_MOST_FEATURES]
    if not len(names):
        raise NothingToDraw("No feature sets a cluster apart.")
    position = {name: column for column, name in enumerate(result.feature_names)}
    effects = result.contrast.effect[:_MOST_CLUSTERS, [position[name] for name in names]]
    limit = np.percentile(np.abs(effects), 98)
    ax = axes(ax)
    image = ax.imshow(effects, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="standard deviations above the other rows")
    name_ticks(ax.xaxis, names, rotation=90)
    name_ticks(ax.yaxis, range(len(effects)))
    ax.set(ylabel="cluster")
    return ax


def confusion(fitted: Any, truth: Any = None, *, ax: Any = None) -> Any:
    """Draw the rows shared by each known class and each cluster, best matches on the diagonal.

    `fitted` may also be an array of labels. A result has its `truth` with it.
    """
    if isinstance(fitted, Result) and truth is None:
        truth, labels = fitted.scored_rows()
    elif isinstance(fitted, Result):
        labels = fitted.row_labels
    else:
        labels = attribute(fitted, "labels_") if hasattr(fitted, "fit") else np.asarray(fitted)
    if truth is None or not len(truth):
        raise NothingToDraw("A confusion matrix needs known classes.")
    truth = np.ravel(truth)
    if len(truth) != len(labels):
        raise ValueError(f"There are {len(labels)} labels, but {len(truth)} known classes.")
    classes, clusters = np.unique(truth), np.unique(labels)
    if max(len(classes), len(clusters)) > 5 * _MOST_CLUSTERS:
        raise NothingToDraw("There are too many classes or clusters to draw.")
    table = contingency_matrix(truth, labels)
    matched = linear_sum_assignment(-table)
    rows, columns = (
        np.r_[first, np.setdiff1d(np.arange(size), first)]
        for first, size in zip(matched, table.shape, strict=True)
    )
    table = table[np.ix_(rows, columns)]
    shares = table / table.sum(axis=1, keepdims=True)
    ax = axes(ax)
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="share of the class")
    for row, column in np.argwhere(table) if max(table.shape) <= _MOST_ANNOTATED else ():
        ink = "white" if shares[row, column] > 0.55 else "black"
        ax.text(column, row, table[row, column], ha="center", va="center", size=8, color=ink)
    names = [label if label >= 0 else "none" for label in clusters[columns]]
    name_ticks(ax.xaxis, names, rotation=90 * (len(names) > 20))
    name_ticks(ax.yaxis, classes[rows])
    ax.set(xlabel="cluster", ylabel="known class")
    return ax
