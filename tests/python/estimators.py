"""Every estimator, set up to fit in a moment, with a problem that it can solve."""

import fastsc
from fastsc.pipeline import SelfExpressive, SubspaceEstimator
from problems import base, blobs, brief

ESTIMATORS = fastsc.all_estimators()
SUBSPACE = [name for name, cls in ESTIMATORS.items() if issubclass(cls, SubspaceEstimator)]
SELF_EXPRESSIVE = [name for name, cls in ESTIMATORS.items() if issubclass(cls, SelfExpressive)]
OTHERS = [name for name in ESTIMATORS if name not in SUBSPACE]
DEEP = [name for name, cls in ESTIMATORS.items() if cls.__module__.startswith("fastsc.deep")]

# Methods that follow neighbours, and so need subspaces sampled this many times more densely.
DENSER = {"LSC": 10, "SketchSSCTV": 10, "EGCSC": 3, "EKGCSC": 6, "LapLRR": 2, "NKSSMKC": 6}


def make(name, n_clusters=3, **parameters):
    model = brief(ESTIMATORS[name](random_state=0, **parameters))
    if isinstance(model.get_params().get("n_clusters", ()), int | None):
        model.set_params(n_clusters=n_clusters)
    return model


def easy_problem(name):
    return base(30 * DENSER.get(name, 1)) if name in SUBSPACE else blobs(150, 4)
