"""Thresholding-based subspace clustering."""

import math

import numpy as np

from fastsc._arrays import Csr, Rows
from fastsc.blocks.neighbors import nearest_neighbors
from fastsc.pipeline.parameters import Count
from fastsc.pipeline.self_expressive import SelfExpressive

# The paper's rule grows with n, and would make the graph's memory quadratic.
_MAX_DEFAULT_NEIGHBORS = 100


class TSC(SelfExpressive):
    """Thresholding-based subspace clustering: link each row to the rows nearest in angle.

    The fastest method here, for densely sampled subspaces. A link at angle t, ignoring signs, has
    the weight ``exp(-2 t)``. Time is O(n^2 d) and memory O(n (d + n_neighbors)).

    Parameters
    ----------
    n_clusters : int, default=8
    n_neighbors : int or None, default=None
        Raise it if the graph falls apart; lower it where subspaces lie close. None is
        ``n / (20 n_clusters)``, kept between ``log(n)`` and 100.
    random_state, n_jobs, verbose
        As in `fastsc.pipeline.Estimator`. Attributes are those of `fastsc.pipeline.SelfExpressive`.

    References
    ----------
    Heckel and Bölcskei, "Robust subspace clustering via thresholding", IEEE Transactions on
    Information Theory 2015.
    """

    n_neighbors: Count | None = None

    _denser_graph = "raise n_neighbors"

    def represent(self, X: Rows) -> Csr:
        n = X.shape[0]
        # A neighbour graph needs about log(n) links a row to stay connected.
        usual = max(3, math.log(n), min(n / (20 * self.n_clusters), _MAX_DEFAULT_NEIGHBORS))
        count = min(self.n_neighbors or math.ceil(usual), n - 1)
        found = nearest_neighbors(X, count, metric="abs_dot")
        cosines = np.minimum(np.abs(found.values), 1)
        # Orthogonal rows tie, and linking to the first of them would invent a hub.
        return found.graph(np.exp(-2 * np.arccos(cosines)) * (cosines > 0))
