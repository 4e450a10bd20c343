"""Motion segmentation: the tracks of one rigid body span a subspace of at most four dimensions."""

from typing import Any

import numpy as np

from fastsc._arrays import Array
from fastsc.apps.fitting import as_dataset, estimator, fit
from fastsc.apps.result import Result
from fastsc.blocks.centers import kmeans
from fastsc.blocks.spectral import graph_spectrum
from fastsc.lowrank.bounded_rank import leading_space
from fastsc.lowrank.rsim import RSIM, shape_interaction
from fastsc.pipeline.estimator import Estimator
from fastsc.pipeline.parameters import Count

_MOST_MOTIONS, _MOST_COUNTED_TRACKS = 5, 1000


class VotingRSIM(RSIM):
    """RSIM in which the cuts of all ranks vote, each by the inverse square of its cost.

    Perspective adds dimensions to a motion, so higher ranks are worth trying. One of them may have
    a wrong cut that is cheapest by chance, and the others then outvote it.
    """

    max_dimension: Count = 5

    def _decide(self, cuts: list[tuple[float, Array]], k: int) -> Array:
        votes = np.hstack([np.eye(k)[labels] / cost for cost, labels in cuts])
        return kmeans(votes, k, random_state=self.random_state).labels


def count_motions(rows: Array) -> int:
    """Return the k whose eigengap is widest, on average over the ranks from k to 3k."""
    sample = rows[:: -(-len(rows) // _MOST_COUNTED_TRACKS)]
    U = leading_space(sample, 3 * _MOST_MOTIONS).U.astype(np.float32)
    most = min(_MOST_MOTIONS, U.shape[1], len(U) - 1)
    spectra = [
        1 - graph_spectrum(shape_interaction(U[:, :rank], RSIM.power), most + 1).values
        for rank in range(2, U.shape[1] + 1)
    ]

    def gap(k: int) -> float:
        return float(np.mean([x[k] / max(x[k - 1], 1e-4) for x in spectra[k - 2 : 3 * k - 1]]))

    return max(range(2, most + 1), key=gap, default=1)


def segment_motion(
    tracks: Any, n_clusters: int | None = None, *, model: Estimator | None = None, **parameters: Any
) -> Result:
    """Group tracked points by the rigid motion that they follow.

    `tracks` is points x frames x 2, or has a row x1, y1, x2, y2, ... for each point, in pixels or
    any other unit. Every point must be seen in every frame. RSIM does the work. Without
    `n_clusters` it finds two to five motions, and often joins two that are alike.
    """
    data = as_dataset(tracks, "motion")
    if data.X.shape[1] % 2:
        raise ValueError(f"Tracks need x and y for each frame, but have {data.X.shape[1]} columns.")
    points = np.asarray(data.X, float).reshape(data.n_rows, -1, 2)
    points = points - points.mean(axis=(0, 1))
    points /= np.sqrt((points**2).sum(axis=2).mean()) or 1
    rows = np.dstack([points, np.ones(points.shape[:2])]).reshape(data.n_rows, -1)
    steps = ["Centred and scaled the points, in homogeneous coordinates."]
    if model is None:
        model = VotingRSIM()
        if n_clusters is None:
            n_clusters = count_motions(rows)
            steps.append(f"Counted {n_clusters} motions. Give their number if you know it.")
    return fit(data, estimator(model, n_clusters, parameters), rows, steps)
