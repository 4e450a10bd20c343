"""Pictures of a deep model: its reconstructions, samples, tree of clusters and losses."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from fastsc._arrays import Array, Rows, to_dense
from fastsc.apps.result import Result
from fastsc.plot.clusters import mosaic, stretched
from fastsc.plot.drawing import NothingToDraw, attribute, axes, colours, labels_of, model_of

_IMAGES_IN_A_ROW = 10
_MOST_LEAVES = 24


def _rows(fitted: Any, X: Rows) -> Rows:
    """Return the fitted rows, with each image flattened."""
    X = fitted.data.X if X is None and isinstance(fitted, Result) else X
    if X is None or getattr(model_of(fitted), "image_shape_", None) is None:
        raise NothingToDraw(
            "This plot needs a deep model that was fitted to images, and those as X."
        )
    X = X if hasattr(X, "tocsr") else np.asarray(X).reshape(len(X), -1)
    if X.shape[0] != len(labels := labels_of(fitted)):
        raise ValueError(f"X has {X.shape[0]} rows, but {len(labels)} were fitted.")
    return X


def _typical(codes: Array, is_member: Array) -> Array:
    """Return the members' row numbers, from the nearest to their mean code to the farthest."""
    own = codes[is_member]
    return np.flatnonzero(is_member)[np.square(own - own.mean(axis=0)).sum(axis=1).argsort()]


def _paste(ax: Any, image: Array, x: float, y: float, width: float) -> None:
    """Draw an image, with values from 0 to 1, about the point (x, y). The y axis points down."""
    across, down = width / 2, width / 2 * image.shape[0] / image.shape[1]
    image = image if image.shape[2:] == (3,) else np.atleast_3d(image).mean(axis=2)
    extent = (x - across, x + across, y + down, y - down)
    ax.imshow(image, cmap="gray", vmin=0, vmax=1, extent=extent, zorder=3, interpolation="nearest")


def reconstructions(fitted: Any, X: Rows = None, *, n_images: int = 20, ax: Any = None) -> Any:
    """Draw images of each cluster, from typical to unusual: as given, as scaled, and as rebuilt.

    Where the rebuilt image has lost what tells the classes apart, the code is too small.
    """
    model = model_of(fitted)
    if not attribute(fitted, "autoencoder_").architecture.decodes or not model._decodes_codes:
        raise NothingToDraw(f"{type(model).__name__} has no decoder for its codes.")
    X, labels = _rows(fitted, X), labels_of(fitted)
    clusters = np.unique(labels[labels >= 0])[:n_images]
    depths = np.linspace(0, 0.9, n_images // len(clusters))
    ranked = (_typical(model.embedding_, labels == label) for label in clusters)
    rows = np.array([order[(depths * len(order)).astype(int)] for order in ranked]).T.ravel()
    originals, scaling = to_dense(X[rows]).astype(float), model.autoencoder_.scaling
    # The light that scaling removed is not put back, or it would pass for something in the code.
    mean = scaling.mean / scaling.unit
    seen, rebuilt = scaling.apply(originals) + mean, model._decode(model.embedding_[rows]) + mean
    ax, height = axes(ax), model.image_shape_[0] / model.image_shape_[1]
    for place, row in enumerate(rows):
        line, x = divmod(place, _IMAGES_IN_A_ROW)
        y = line * (3 * height + 0.7)
        ax.text(x, y - height / 2, labels[row], ha="center", va="bottom", size=8)
        shades = (rebuilt[place] - seen[place].min()) / (np.ptp(seen[place]) or 1)
        images = stretched(originals[place]), stretched(seen[place]), shades.clip(0, 1)
        for step, name in enumerate(("original", "scaled", "rebuilt")):
            _paste(ax, images[step].reshape(model.image_shape_), x, y + step * height, 0.94)
            if x == 0:
                ax.text(-0.6, y + step * height, name, ha="right", va="center", size=8)
    ax.set(xlim=(-0.5, min(len(rows), _IMAGES_IN_A_ROW) - 0.5), ylim=(y + 2.5 * height, -height))
    ax.set_axis_off()
    return ax


def samples(fitted: Any, *, n_images: int = 10, ax: Any = None) -> Any:
    """Draw a row of new images for each cluster of a generative model."""
    model = model_of(fitted)
    draw, shape = attribute(fitted, "sample"), attribute(fitted, "image_shape_")
    clusters = range(min(model.n_clusters_, _MOST_LEAVES))
    return mosaic(ax, {c: draw(n_images, c, random_state=c) for c in clusters}, shape)


def tree(fitted: Any, X: Rows = None, *, ax: Any = None) -> Any:
    """Draw the tree of clusters, earlier splits higher, with each leaf's size.

    Given the fitted images as X, each node shows its most typical one.
    """
    whole, model = attribute(fitted, "tree_"), model_of(fitted)
    shown = type(whole)(whole.splits[: _MOST_LEAVES - 1])
    leaves, holds = shown.leaves, shown.holds
    members = np.c_[holds[:, leaves], np.zeros(len(holds), bool)][:, model.labels_at(len(leaves))]
    x, y = np.zeros(shown.n_nodes), np.full(shown.n_nodes, 0.7 * len(leaves))
    # Ordering leaves by their paths from the root keeps the branches from crossing.
    x[sorted(leaves, key=lambda leaf: np.flatnonzero(holds[:, leaf]).tolist())] = range(len(leaves))
    ax = axes(ax)
    for i, node in reversed(list(enumerate(shown.splits))):
        pair = [2 * i + 1, 2 * i + 2]
        x[node], y[node] = x[pair].mean(), min(0.7 * i, y[pair].min() - 1.2)
        ax.plot(np.repeat(x[pair], 2), y[[pair[0], node, node, pair[1]]], color="grey", linewidth=1)
    for leaf in leaves:
        colour = colours(np.bincount(labels_of(fitted)[members[leaf]]).argmax())
        ax.scatter(x[leaf], y[leaf] + 0.8, color=colour, marker="s", s=20)
        ax.text(
            x[leaf], y[leaf] + 1.1, members[leaf].sum(), ha="center", va="top", size=7, rotation=90
        )
    if model.image_shape_ and (X is not None or isinstance(fitted, Result)):
        X = _rows(fitted, X)
        for node, is_member in enumerate(members):
            image = to_dense(X[_typical(model.embedding_, is_member)[:1]])
            _paste(ax, stretched(image).reshape(model.image_shape_), x[node], y[node], 0.92)
    ax.set(xlim=(-0.6, len(leaves) - 0.4), ylim=(y.max() + 2, y.min() - 1))
    ax.set_axis_off()
    return ax


def losses(fitted: Any, *, ax: Any = None) -> Any:
    """Draw each loss term by epoch, one stage after another."""
    history = attribute(fitted, "history_")
    if not history:
        raise NothingToDraw("The model trained for no epochs.")
    ax, start = axes(ax), 0
    terms = list(dict.fromkeys(term for curves in history.values() for term in curves))
    drawn = {}
    for stage, curves in history.items():
        for term, values in curves.items():
            epochs = start + 1 + np.arange(len(values))
            (drawn[term],) = ax.plot(epochs, values, color=colours(terms.index(term)))
        ax.axvline(start + 0.5, color="grey", linestyle="--", linewidth=1)
        ax.text(start + 0.5, 1.01, stage, size="small", transform=ax.get_xaxis_transform())
        start += max(map(len, curves.values()))
    if all((values > 0).all() for curves in history.values() for values in curves.values()):
        ax.set_yscale("log")
    ax.legend(drawn.values(), drawn.keys(), frameon=False)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="epoch", ylabel="loss")
    return ax
