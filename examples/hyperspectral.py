"""Turn a hyperspectral cube into a map of classes.

    python examples/hyperspectral.py [scene.hdr K]

Without a file, it simulates fields of four crops in uneven light. Writes hyperspectral.html.
"""

import sys

import fastsc
import numpy as np
from scipy import ndimage


def fields(side: int = 90, n_bands: int = 100, n_crops: int = 4) -> np.ndarray:
    """Return a cube of 16 fields, with a corner that the sensor missed."""
    rng = np.random.default_rng(0)
    pixels = np.indices((side, side)).transpose(1, 2, 0)[:, :, None]
    field = np.linalg.norm(pixels - rng.uniform(0, side, (16, 2)), axis=3).argmin(axis=2)
    spectra = 1 + ndimage.gaussian_filter1d(rng.normal(size=(n_crops, n_bands)), 6)
    light = 1 + ndimage.gaussian_filter(rng.normal(size=(side, side)), 3)
    cube = light[..., None] * spectra[field % n_crops] + rng.normal(0, 0.2, (side, side, n_bands))
    cube[:12, :20] = -9999
    return cube


cube, k = (sys.argv[1], int(sys.argv[2])) if sys.argv[1:] else (fields(), 4)
result = fastsc.apps.segment_cube(cube, k, no_data=-9999, random_state=0)
print(result)
fastsc.plot.report(result, "hyperspectral.html")
