"""Tell moving bodies apart by the tracks of their points.

    python examples/motion.py [cars1_truth.mat]

Without a Hopkins 155 file, it films three tumbling bodies. Writes motion.html.
"""

import sys

import fastsc
import numpy as np
from scipy.spatial.transform import Rotation


def film(n_bodies: int = 3, n_points: int = 100, n_frames: int = 25) -> fastsc.io.Dataset:
    """Return the noisy tracks of rigid bodies that turn and drift across one another."""
    rng = np.random.default_rng(0)
    times = np.linspace(0, 1, n_frames)[:, None]
    bodies = []
    for _ in range(n_bodies):
        turns = Rotation.from_rotvec(times * rng.normal(0, 0.4, 3)).as_matrix()
        drift = rng.normal(300, 60, 2) + times * rng.normal(0, 60, 2)
        points = rng.normal(0, 40, (n_points, 3))
        bodies.append(np.einsum("fij,pj->pfi", turns[:, :2], points) + drift)
    tracks = np.concatenate(bodies).reshape(n_bodies * n_points, -1)
    tracks += rng.normal(0, 0.2, tracks.shape)
    return fastsc.io.Dataset(tracks, truth=np.repeat(np.arange(n_bodies), n_points))


tracks = fastsc.io.load(sys.argv[1]) if sys.argv[1:] else film()
result = fastsc.apps.segment_motion(tracks, len(set(tracks.truth)), random_state=0)
print(result)
fastsc.plot.report(result, "motion.html")
