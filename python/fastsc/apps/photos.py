"""Segments of a photograph."""

from typing import Any

import numpy as np

from fastsc._arrays import Array
from fastsc._optional import require
from fastsc.apps.fitting import as_dataset, estimator, fit
from fastsc.apps.result import Result
from fastsc.apps.superpixels import patch_means, superpixels
from fastsc.pipeline.estimator import Estimator

_WORKING_SIDE = 600
_N_PATCHES = 600
# In CIELAB units: the change of colour that weighs as much as the width of a patch, and as much as
# the width of the picture.
_ACROSS_PATCH, _ACROSS_PICTURE = 10, 40


def segment_photo(
    photo: Any, n_clusters: int | None = None, *, model: Estimator | None = None, **parameters: Any
) -> Result:
    """Cut a photograph into segments of like colour. The result's `labels` is their map.

    `photo` is a path, or an array of height x width in grey, RGB or RGBA, from 0 to 255 or to 1.
    Superpixels are clustered by colour and place, so a segment may have several parts.
    """
    data = as_dataset(photo, "photo")
    colours = _cielab(data.scene)
    height, width = colours.shape[:2]
    patches = superpixels(colours, np.ones((height, width), bool), _N_PATCHES, _ACROSS_PATCH)
    places = np.indices((height, width)).transpose(1, 2, 0) * (_ACROSS_PICTURE / max(height, width))
    rows = patch_means(np.dstack([colours, places]).reshape(height * width, -1), patches)
    y, x = (np.arange(n) * m // n for n, m in zip(data.scene.shape, patches.shape, strict=False))
    steps = [f"Joined the pixels into {len(rows):,} superpixels, described by colour and place."]
    return fit(
        data, estimator(model, n_clusters, parameters), rows, steps, patches[y][:, x].ravel()
    )


def _cielab(pixels: Array) -> Array:
    """Return the picture at the working size, in colours whose distances are as the eye's."""
    if pixels.shape[2] not in (1, 3, 4):
        raise ValueError(f"A photograph has 1, 3 or 4 channels, not {pixels.shape[2]}.")
    if not np.isfinite([pixels.min(), top := pixels.max()]).all():
        raise ValueError("The photograph has pixels that are NaN or infinite.")
    pillow = require("PIL.Image", "Segmenting a photograph")
    if pixels.dtype != np.uint8 or top <= 1:
        pixels = (pixels.clip(0) * (255 / (max(top, 255) if top > 1 else 1))).astype(np.uint8)
    image = pillow.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).convert("RGB")
    image.thumbnail((_WORKING_SIDE, _WORKING_SIDE))
    color = require("skimage.color", "Segmenting a photograph")
    return color.rgb2lab(np.asarray(image, np.float32) / 255)
