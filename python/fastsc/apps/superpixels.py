"""Small patches of like pixels, which stand for their pixels in a fit."""

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from fastsc._arrays import Array
from fastsc._optional import require

_ENTRIES_PER_BLOCK = 2**22


def superpixels(guide: Array, valid: Array, count: int, step: float) -> Array:
    """Return a map of about `count` connected patches of the valid pixels, and -1 elsewhere.

    `guide` is height x width x channels. A difference of `step` in it weighs as much as the width
    of a patch: the lower, the closer the patches follow edges.
    """
    segmentation = require("skimage.segmentation", "Segmenting a scene")
    # SLIC's own mask option spends far longer on placing its seeds than on the patches.
    patches = segmentation.slic(
        guide,
        n_segments=int(count / valid.mean()),
        compactness=step / (np.ptp(guide) or 1),  # SLIC scales the guide to the range 0 to 1.
        max_num_iter=5,
        convert2lab=False,
        min_size_factor=0.25,
    )
    return require("skimage.measure", "Segmenting a scene").label(patches * valid) - 1


def patch_means(pixels: Array, patches: Array) -> Array:
    """Return the mean row of each patch. Rows of the patch -1 are not looked at."""
    patches = patches.ravel()
    sizes = np.bincount(patches[patches >= 0])
    sums = np.zeros((len(sizes), pixels.shape[1]))
    for block in gen_batches(len(patches), max(1, _ENTRIES_PER_BLOCK // pixels.shape[1])):
        rows = np.flatnonzero(patches[block] >= 0)
        entries = np.ones(len(rows)), (patches[block][rows], np.arange(len(rows)))
        sums += sparse.csr_array(entries, (len(sizes), len(rows))) @ pixels[block][rows]
    return sums / sizes[:, None]


def touching(patches: Array) -> sparse.csr_array:
    """Return the symmetric matrix with a 1 for each two patches that share a border."""
    ends = np.hstack(
        [[grid[:-1].ravel(), grid[1:].ravel()] for grid in (patches, patches.T)],
    )
    ends = ends[:, (ends[0] != ends[1]) & (ends >= 0).all(axis=0)]
    borders = sparse.csr_array((np.ones(ends.shape[1]), ends), (patches.max() + 1,) * 2)
    return (borders + borders.T).sign()
