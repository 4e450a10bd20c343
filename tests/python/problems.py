"""Small problems with known answers."""

import fastsc
import numpy as np
from fastsc.datasets import make_subspaces
from sklearn.metrics import adjusted_rand_score


def base(per_cluster=60, seed=0):
    """Three noiseless 5-dimensional subspaces of R^30, as shuffled unit rows."""
    return make_subspaces(3 * per_cluster, 30, n_clusters=3, subspace_dim=5, random_state=seed)


def blobs(n=600, d=20, seed=0):
    """Three unit Gaussians whose centres are 10 apart."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(n) % 3
    return rng.normal(size=(n, d)) + 10 / np.sqrt(2) * np.eye(3, d)[y], y


def same_partition(a, b):
    return adjusted_rand_score(a, b) == 1


def brief(model):
    """Shrink a deep model and its training, for checks that fit it many times."""
    known = model.get_params(deep=False)
    if "deep" in known:
        return model.set_params(deep=brief(fastsc.deep.ACeDeC()))
    if "device" in known:
        short = {name: 1 for name in known if name.endswith("epochs")}
        short |= {"hidden_sizes": (16,), "batch_size": 64, "n_init": 1}
        model.set_params(**{name: short[name] for name in short.keys() & known.keys()})
    return model
