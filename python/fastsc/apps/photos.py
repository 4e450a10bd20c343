"""Segments of a photograph."""

from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist

from fastsc._arrays import Array, Csr
from fastsc._optional import require
from fastsc.apps.fitting import as_dataset, estimator, fit
from fastsc.apps.result import Result
from fastsc.apps.superpixels import patch_means, superpixels, touching
from fastsc.blocks.spectral import cut_graph, graph_spectrum
from fastsc.pipeline.estimator import Estimator
from fastsc.pipeline.parameters import Count

_WORKING_SIDE = 600
_N_PATCHES = 600
# The change of colour, in CIELAB units, that weighs as much as the width of a patch.
_ACROSS_PATCH = 10
# Lightness counts for less than hue, since shading changes it within one object.
_CHANNEL_WEIGHTS = np.array([0.6, 1, 1], np.float32)
# An edge's weight is a quarter at this share of the typical step in colour between neighbours.
_BANDWIDTH = 0.6
_MOST_SEGMENTS = 10


class RegionCut(Estimator):
    """Cut a graph that joins touching regions, as strongly as their colours are alike.

    The graphs of `SubspaceClustering` adapt to the local spread, and so would cut up a smooth sky.
    """

    n_clusters: Count | None = None

    def fit(self, X: Any, y: Any = None, *, adjacency: Csr | None = None) -> Self:
        """Cluster regions, given their colours and which of them touch."""
        return self._run_fit(X, adjacency=adjacency)

    def _fit(self, X: Array, adjacency: Any = None) -> None:
        if len(X) < (self.n_clusters or 1):
            raise ValueError(f"The picture has only {len(X)} superpixels to make segments of.")
        borders, squares = adjacency.toarray(), cdist(X, X, "sqeuclidean")
        scale = _BANDWIDTH**2 * np.sum(squares * borders) / max(1, borders.sum())
        # All distant regions together count as one neighbour, which joins the parts of an object.
        W = (borders + 1 / len(X)) / (1 + squares / (scale or 1)) ** 2
        self.n_clusters_ = self.n_clusters or (self._widest_gap(W) if scale else 1)
        cut = cut_graph(W, self.n_clusters_, random_state=self.random_state)
        self.labels_, self.embedding_, self.affinity_matrix_ = cut.labels, cut.embedding, W

    def _widest_gap(self, W: Array) -> int:
        values = graph_spectrum(W, min(_MOST_SEGMENTS + 1, len(W))).values
        scores = dict(enumerate((-np.diff(values[1:])).tolist(), 2))
        self.cluster_count_scores_ = scores
        return max(scores, key=scores.__getitem__, default=2)


def segment_photo(
    photo: Any, n_clusters: int | None = None, *, model: Estimator | None = None, **parameters: Any
) -> Result:
    """Cut a photograph into segments of like colour. The result's `labels` is their map.

    `photo` is a path, or an array of height x width in grey, RGB or RGBA, from 0 to 255 or to 1.
    The graph of its superpixels is cut where colour changes. A `model` gets their colours alone.
    """
    data = as_dataset(photo, "photo")
    colours = _cielab(data.scene) * _CHANNEL_WEIGHTS
    patches = superpixels(colours, np.ones(colours.shape[:2], bool), _N_PATCHES, _ACROSS_PATCH)
    rows = patch_means(colours.reshape(-1, 3), patches)
    y, x = (np.arange(n) * m // n for n, m in zip(data.scene.shape, patches.shape, strict=False))
    steps = [f"Joined the pixels into {len(rows):,} superpixels."]
    borders = {} if model else {"adjacency": touching(patches)}
    chosen = estimator(model or RegionCut(), n_clusters, parameters)
    return fit(data, chosen, rows, steps, patches.astype(np.int32)[y][:, x].ravel(), **borders)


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
