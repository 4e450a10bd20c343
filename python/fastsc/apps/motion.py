"""Motion segmentation: the tracks of one rigid body span a subspace of at most four dimensions."""

from typing import Any

import numpy as np

from fastsc._arrays import Array
from fastsc.apps.fitting import as_dataset, estimator, fit
from fastsc.apps.result import Result
from fastsc.blocks.centers import kmeans
from fastsc.lowrank.rsim import RSIM
from fastsc.pipeline.estimator import Estimator
from fastsc.pipeline.parameters import Count


class VotingRSIM(RSIM):
    """RSIM in which the cuts of all ranks vote, each by the inverse square of its cost.

    Perspective adds dimensions to a motion, so higher ranks are worth trying. One of them may have
    a wrong cut that is cheapest by chance, and the others then outvote it.
    """

    max_dimension: Count = 5

    def _decide(self, cuts: list[tuple[float, Array]], k: int) -> Array:
        votes = np.hstack([np.eye(k)[labels] / cost for cost, labels in cuts])
        return kmeans(votes, k, random_state=self.random_state).labels


def segment_motion(
    tracks: Any, n_clusters: int | None = None, *, model: Estimator | None = None, **parameters: Any
) -> Result:
    """Group tracked points by the rigid motion that they follow.

    `tracks` is points x frames x 2, or has a row x1, y1, x2, y2, ... for each point, in pixels or
    any other unit. Every point must be seen in every frame. RSIM does the work where
    `n_clusters` is given, and `SubspaceClustering` where it must be chosen.
    """
    data = as_dataset(tracks, "motion")
    if data.X.shape[1] % 2:
        raise ValueError(f"Tracks need x and y for each frame, but have {data.X.shape[1]} columns.")
    points = np.asarray(data.X, float).reshape(data.n_rows, -1, 2)
    points = points - points.mean(axis=(0, 1))
    points /= np.sqrt((points**2).sum(axis=2).mean()) or 1
    rows = np.dstack([points, np.ones(points.shape[:2])]).reshape(data.n_rows, -1)
    steps = ["Centred and scaled the points, in homogeneous coordinates."]
    if model is None and n_clusters is not None:
        model = VotingRSIM()
    return fit(data, estimator(model, n_clusters, parameters), rows, steps)
