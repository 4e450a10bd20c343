"""Pictures of cubes, photographs and tracks."""

import os
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.image import imsave
from scipy import ndimage

from fastsc._arrays import Array
from fastsc.apps.result import Result
from fastsc.io.numbers import is_number, to_number
from fastsc.plot.drawing import NothingToDraw, axes, colours, legend, scatter, some_rows

_TINT = 0.45
_MOST_TRACKS = 2000


def _picture(result: Result) -> Array:
    """Return a photograph as RGB, or a cube in false colour from three of its bands."""
    pixels = result.data.scene
    bands = np.arange(3) if pixels.shape[2] == 3 else np.array([3, 2, 1]) * pixels.shape[2] // 5
    rgb = pixels[..., bands].astype(np.float32)
    shown = rgb[result.labels >= 0]
    if result.data.kind == "photo":
        low, high = 0, max(shown.max(), 255 * (rgb.max() > 1))
    else:
        low, high = np.percentile(shown, [2, 98], axis=0)
    return np.clip(np.nan_to_num((rgb - low) / np.where(high > low, high - low, 1)), 0, 1)


def _painted(result: Result) -> Array:
    """Return a cube's class map, or a photograph tinted by segment with the borders drawn."""
    if result.data.scene_shape is None:
        raise NothingToDraw("Only a cube or a photograph has a map.")
    paint = colours(result.labels).astype(np.float32)
    if result.data.kind != "photo":
        return paint
    tinted = (1 - _TINT) * _picture(result) + _TINT * paint
    width = max(2, max(result.labels.shape) // 250)
    tinted[ndimage.morphological_gradient(result.labels, width) > 0] = 1
    return tinted


def scene(result: Result, *, ax: Any = None) -> Any:
    """Draw the photograph itself, or a cube in false colour."""
    ax = axes(ax)
    ax.imshow(_picture(result))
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
    imsave(path, np.clip(_painted(result), 0, 1), format="png", pil_kwargs={"compress_level": 3})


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
    ax.add_collection(
        LineCollection(list(paths), colors=colours(labels), linewidths=0.6, alpha=0.6)
    )
    scatter(ax, paths[:, -1], labels)
    ax.set(xlabel="x", ylabel="y", aspect="equal")
    ax.invert_yaxis()
    legend(ax, labels)
    return ax
