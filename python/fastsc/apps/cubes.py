"""From a hyperspectral cube to a map of classes."""

from typing import Any

import numpy as np

import fastsc
from fastsc._arrays import Array, Csr
from fastsc.apps.fitting import as_dataset, estimator, fit
from fastsc.apps.result import Result
from fastsc.apps.superpixels import patch_means, superpixels, touching
from fastsc.io.dataset import Dataset
from fastsc.linalg import truncated_svd
from fastsc.pipeline.estimator import Estimator

_PIXELS_PER_PATCH = 12
_FEWEST_PATCHES, _MOST_PATCHES = 200, 10_000
_BLENDING_STEPS = 2
# The change of spectrum, as a share of the scene's spread, that weighs as much as a patch's width.
_ACROSS_PATCH = 0.3
_GUIDE_COMPONENTS = 3
_GUIDE_SAMPLE = 5000


def segment_cube(
    cube: Any,
    n_clusters: int | None = None,
    *,
    mask: Any = None,
    no_data: float | None = None,
    model: Estimator | None = None,
    **parameters: Any,
) -> Result:
    """Turn a cube of height x width x bands into a map of classes, the result's `labels`.

    Neighbouring pixels with like spectra are joined into patches, which are blended with like
    neighbours and clustered. A pixel is left out, with the label -1, where `mask` is 0, where it
    has a NaN, or where all its bands are `no_data`. `SketchSSCTV`, which has a spatial term of its
    own, gets the pixels themselves unless some are left out.
    """
    data = as_dataset(cube, "hyperspectral")
    valid = _valid_pixels(data, mask, data.no_data if no_data is None else no_data)
    chosen = estimator(model, n_clusters, parameters)
    if model and isinstance(chosen, fastsc.SketchSSCTV) and valid.all():
        return fit(data, chosen.set_params(image_shape=valid.shape), data.X, [])
    count = min(_MOST_PATCHES, max(valid.sum() // _PIXELS_PER_PATCH, _FEWEST_PATCHES))
    patches = superpixels(_guide(data, valid), valid, count, _ACROSS_PATCH)
    spectra = _blended(patch_means(data.X, patches), touching(patches))
    steps = [f"Joined {valid.sum():,} pixels into {len(spectra):,} patches of like spectra."]
    if not valid.all():
        steps.append(f"Left out, masked or without data: {np.count_nonzero(~valid):,} pixels.")
    return fit(data, chosen, spectra, steps, patches.ravel())


def _valid_pixels(data: Dataset, mask: Any, no_data: float | None) -> Array:
    lowest, highest = data.scene.min(axis=2), data.scene.max(axis=2)
    valid = np.isfinite(lowest) & np.isfinite(highest)
    if no_data is not None:
        valid &= (lowest != no_data) | (highest != no_data)
    if mask is not None:
        if np.shape(mask) != valid.shape:
            raise ValueError(f"The mask has shape {np.shape(mask)}, but the scene {valid.shape}.")
        valid &= np.nan_to_num(np.asarray(mask, float)) != 0
    if not valid.any():
        raise ValueError("Every pixel is masked, has a NaN or has no data.")
    return valid


def _guide(data: Dataset, valid: Array) -> Array:
    """Return the first principal components as an image, with a total variance of 1."""
    rows = np.flatnonzero(valid)
    sample = data.X[rows[:: 1 + len(rows) // _GUIDE_SAMPLE]].astype(np.float32)
    middle = sample.mean(axis=0)
    sample -= middle
    guide = np.zeros((data.n_rows, min(_GUIDE_COMPONENTS, *sample.shape)), np.float32)
    if sample.any():
        _, spreads, axes = truncated_svd(sample / (unit := np.abs(sample).max()), guide.shape[1])
        axes = axes * (np.sqrt(len(sample)) / np.linalg.norm(spreads) / unit)
        for block in np.array_split(rows, 1 + len(rows) // _GUIDE_SAMPLE):
            guide[block] = (data.X[block] - middle) @ axes.T
    return guide.reshape(*valid.shape, -1)


def _blended(spectra: Array, borders: Csr) -> Array:
    """Average each patch with those that touch it, as far as they are alike."""
    scaled = spectra / np.where((spread := spectra.std(axis=0)) > 0, spread, 1)
    near = borders.tocoo()
    squares = ((scaled[near.row] - scaled[near.col]) ** 2).sum(axis=1)
    if not squares.any():
        return spectra
    near.data = np.exp(-squares / np.median(squares[squares > 0]))
    for _ in range(_BLENDING_STEPS):
        spectra = (spectra + near @ spectra) / (1 + near.sum(axis=1))[:, None]
    return spectra
