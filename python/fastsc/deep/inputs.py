"""From users' images and tables to the rows that a network sees, and back."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from scipy.ndimage import gaussian_filter1d

from fastsc._arrays import Array
from fastsc.pipeline.parameters import Count, check_value

ScalingKind: TypeAlias = Literal["global", "columns", "rows", "local", "unit"]
ImageShape: TypeAlias = tuple[int, ...]

_MOST_CHANNELS = 4
_LOCAL_SHARE = 0.08  # Of an image's side: the reach of "local". Coarser shading counts as light.
_FEWEST_PIXELS_BLURRED = 2.0
_VALUES_IN_A_BLOCK = 2**18
_LEAST_CONTRAST = 0.05  # As a share of the mean contrast. Nearly blank images are not blown up.


def flatten_images(X: Any) -> tuple[Any, ImageShape | None]:
    """Return a stack of images as rows, with one image's shape. Anything else passes through."""
    if getattr(X, "ndim", 2) <= 2:
        return X, None
    X = np.asarray(X)
    if X.ndim > 4:
        raise ValueError(f"Images must be (n, height, width[, channels]), got shape {X.shape}.")
    if X.ndim == 4 and X.shape[1] <= _MOST_CHANNELS < min(X.shape[2:]):
        raise ValueError(
            f"X has shape {X.shape}, with the channels first. Images must be "
            "(n, height, width, channels): pass X.transpose(0, 2, 3, 1)."
        )
    rows = X.reshape(len(X), math.prod(X.shape[1:]))
    return rows.astype(np.float32) if X.dtype.itemsize <= 2 else rows, X.shape[1:]


def is_picture(shape: ImageShape | None) -> bool:
    """Whether images of this shape are grey or in colour, and not patches of spectra."""
    return shape is not None and math.prod(shape[2:]) <= _MOST_CHANNELS


def check_image_shape(shape: Any, n_features: int) -> ImageShape:
    """Return `shape` as a tuple, if it is that of images with `n_features` values."""
    for size in shape:
        check_value("Each size in image_shape", size, Count)
    if len(shape) not in (2, 3) or math.prod(shape) != n_features:
        raise ValueError(
            f"image_shape={shape} must be (height, width[, channels]), with a product equal to "
            f"the {n_features} values in a row."
        )
    return tuple(map(int, shape))


@dataclass(frozen=True, eq=False)
class InputScaling:
    """Centres the columns and brings their mean variance to 1, whatever the units of X.

    "global" divides all columns by one number, and "columns" each by its own deviation. "rows"
    first removes each row's mean and deviation: an image's brightness and contrast. "local" removes
    them around each pixel, so that a shadow or a bright background counts for little. "unit" only
    gives the rows one length, and does not centre them.
    """

    kind: ScalingKind
    image_shape: ImageShape | None
    peak: float | Array
    """Divided out first, so that no square overflows."""
    least_contrast: float = 0.0
    mean: float | Array = 0.0
    unit: float | Array = 1.0

    @classmethod
    def learn(
        cls, X: Array, kind: ScalingKind, image_shape: ImageShape | None
    ) -> tuple[Self, Array]:
        """Return the scaling of the rows X, and the scaled rows."""
        if kind == "local" and image_shape is None:
            raise ValueError('scaling="local" takes images: give image_shape.')
        peaks = np.maximum(X.max(axis=0), -X.min(axis=0))
        peak = np.where(peaks, peaks, 1) if kind == "columns" else float(peaks.max()) or 1.0
        scaling = cls(kind, image_shape, peak)
        if kind in ("rows", "local"):
            contrast = float((X / peak).std(axis=1).mean()) or 1.0
            scaling = replace(scaling, least_contrast=_LEAST_CONTRAST * contrast)
        rows = scaling._leveled(X)
        if kind == "unit":
            return scaling, rows.astype(np.float32, copy=False)
        mean = rows.mean(axis=0, dtype=np.float64).astype(X.dtype)
        rows -= mean
        variances = np.einsum("ij,ij->j", rows, rows, dtype=np.float64) / len(X)
        unit = np.sqrt(variances if kind == "columns" else variances.mean())
        unit = np.where(unit, unit, 1).astype(X.dtype)
        rows /= unit
        return replace(scaling, mean=mean, unit=unit), rows.astype(np.float32, copy=False)

    def apply(self, X: Array) -> Array:
        """Return the scaled rows, in float32."""
        rows = self._leveled(X)
        rows -= self.mean
        rows /= self.unit
        return rows.astype(np.float32, copy=False)

    def undo(self, scaled: Array, like: Array) -> Array:
        """Return scaled rows in the units of X, with the brightness and contrast of `like`."""
        brightness, contrast = self._light(like / self.peak)
        leveled = scaled.astype(like.dtype) * self.unit + self.mean
        return (leveled * contrast + brightness) * self.peak

    def _leveled(self, X: Array) -> Array:
        rows = X / self.peak
        if self.kind in ("rows", "local", "unit"):
            for block in np.array_split(rows, rows.size // _VALUES_IN_A_BLOCK + 1):
                brightness, contrast = self._light(block)
                block -= brightness
                block /= contrast
        return rows

    def _light(self, rows: Array) -> tuple[float | Array, float | Array]:
        """Return the brightness and the contrast that are to be removed."""
        if self.kind == "unit":
            sizes = np.sqrt(np.square(rows).mean(axis=1, keepdims=True))
            return 0.0, np.where(sizes, sizes, 1)
        if self.kind == "rows":
            contrast = np.maximum(rows.std(axis=1, keepdims=True), self.least_contrast)
            return rows.mean(axis=1, keepdims=True), contrast
        if self.kind != "local" or self.image_shape is None:
            return 0.0, 1.0
        height, width, depth = (*self.image_shape, 1)[:3]
        planes = rows.reshape(-1, height, width, depth).transpose(0, 3, 1, 2).copy()
        down, across = (_blur_matrix(size).astype(rows.dtype) for size in (height, width))
        brightness = down @ planes @ across.T
        contrast = np.sqrt(down @ np.square(planes - brightness).mean(axis=1) @ across.T)
        # Flat regions keep the image's mean contrast as theirs, or their noise would be blown up.
        floor = np.maximum(contrast.mean(axis=(1, 2), keepdims=True), self.least_contrast)
        contrast = np.maximum(contrast, floor).repeat(depth, axis=2)
        return brightness.transpose(0, 2, 3, 1).reshape(rows.shape), contrast.reshape(rows.shape)


def _blur_matrix(size: int) -> Array:
    return gaussian_filter1d(np.eye(size), max(_FEWEST_PIXELS_BLURRED, _LOCAL_SHARE * size), axis=0)
