"""Pictures of cubes, photographs and tracks."""

import os
from typing import Any

import numpy as np
from PIL import Image

from fastsc._arrays import Array
from fastsc.apps.result import Result
from fastsc.io.numbers import is_number, to_number
from fastsc.plot.drawing import NothingToDraw, axes, colours, legend, scatter, some_rows

_MOST_TRACKS = 2000


def _picture(result: Result, bands: list[int]) -> Array:
    """Return some bands of the scene, scaled from 0 to 1 for display."""
    shown = result.data.scene[..., bands].astype(np.float32)
    if result.data.kind == "photo":
        shown /= max(top, 255) if (top := shown.max()) > 1 else 1
    else:
        low, high = np.percentile(shown[result.labels >= 0], [2, 98], axis=0)
        shown = np.nan_to_num((shown - low) / np.where(high > low, high - low, 1))
    return shown.clip(0, 1, out=shown)


def _painted(result: Result) -> Array:
    """Return a cube's class map, or a photograph tinted by segment with the borders drawn."""
    if result.data.scene_shape is None:
        raise NothingToDraw("Only a cube or a photograph has a map.")
    labels, is_photo = result.labels, result.data.kind == "photo"
    palette = colours([*range(labels.max() + 1), -1]) * (127 if is_photo else 255)
    paint = palette.astype(np.uint8).take(labels, axis=0)
    if is_photo:
        grey = _picture(result, bands=[1 % result.data.X.shape[1]])[..., 0]
        grey = np.multiply(grey, 127, out=grey).astype(np.uint8)
        for channel in range(3):  # Broadcasting over an axis of three is several times slower.
            paint[..., channel] += grey
        width = 1 + max(labels.shape) // 500
        paint[np.nonzero(labels[width:] != labels[:-width])] = 255
        paint[np.nonzero(labels[:, width:] != labels[:, :-width])] = 255
    return paint


def scene(result: Result, *, ax: Any = None) -> Any:
    """Draw the photograph itself, or a cube in false colour."""
    ax = axes(ax)
    n_bands = result.data.scene.shape[2]
    bands = [0, 1, 2] if n_bands in (3, 4) else [fifth * n_bands // 5 for fifth in (3, 2, 1)]
    ax.imshow(_picture(result, bands))
    ax.set_axis_off()
    return ax


def overlay(result: Result, *, ax: Any = None) -> Any:
    """Draw a photograph's segments over it, or a cube's class map."""
    painted = _painted(result)
    ax = axes(ax)
    ax.imshow(painted, interpolation="antialiased" if result.data.kind == "photo" else "nearest")
    ax.set_axis_off()
    legend(ax, result.row_labels)
    return ax


def save_map(result: Result, path: str | os.PathLike[str]) -> None:
    """Write what `overlay` draws as a PNG with the scene's own size."""
    Image.fromarray(_painted(result)).save(path, "PNG", compress_level=1)


def spectra(result: Result, *, ax: Any = None) -> Any:
    """Draw the mean of each cluster along the bands, or along any ordered features."""
    ax = axes(ax)
    names = result.feature_names
    numbered = all(map(is_number, names))
    x = [to_number(name) for name in names] if numbered else np.arange(1, len(names) + 1)
    for label in np.flatnonzero(result.sizes):
        ax.plot(x, result.contrast.inside[label], color=colours(label), linewidth=1.2)
    ax.set(xlabel="wavelength" if numbered else "band", ylabel="mean value")
    legend(ax, np.flatnonzero(result.sizes))
    return ax


def tracks(result: Result, *, ax: Any = None) -> Any:
    """Draw each point's track, with a dot where it ends, in the colour of its motion."""
    ax = axes(ax)
    rows = some_rows(result.data.n_rows, _MOST_TRACKS)
    paths, labels = result.data.X[rows].reshape(len(rows), -1, 2), result.row_labels[rows]
    for label in np.unique(labels):
        ax.plot(*paths[labels == label].T, color=colours(label), linewidth=0.6, alpha=0.6)
    scatter(ax, paths[:, -1], labels)
    ax.set(xlabel="x", ylabel="y", aspect="equal")
    ax.invert_yaxis()
    legend(ax, labels)
    return ax
