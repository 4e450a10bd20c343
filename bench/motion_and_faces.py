"""The papers' two protocols, for docs/self-expression.md: Hopkins 155 and Extended Yale B.

python bench/motion_and_faces.py [hopkins | yale | subsets]
"""

import sys
from typing import Any

import fastsc
import harness
import numpy as np
from sklearn.base import clone

PAGE = "self-expression.md"
DRAWS = 5


def error(model: Any, X: Any, y: Any) -> float:
    model = clone(model).set_params(n_clusters=len(np.unique(y)), random_state=0)
    return 100 * fastsc.metrics.clustering_error(y, model.fit_predict(X))


def call(model: Any) -> str:
    return f"`{' '.join(repr(model).split())}`"


def homogeneous(X: Any) -> Any:
    """Turn the columns x1, y1, x2, y2, ... into x1, y1, 1, x2, y2, 1, ..."""
    return np.insert(X, np.arange(2, X.shape[1] + 1, 2), 1, axis=1)


def hopkins() -> None:
    sequences = list(harness.hopkins().values())
    motions = np.array([len(np.unique(y)) for _, y in sequences])
    table = []
    for model in (
        fastsc.RSIM(),
        fastsc.LSR(lam=6e-5, similarity="cosine", power=3, n_nonzero=None),
        fastsc.LRR(lam=20, n_nonzero=None),
        fastsc.SSC(affine=True, alpha=800, mass=0.7),
        fastsc.SSC(affine=True, alpha=60, mass=0.8),
    ):
        rows = np.asarray if getattr(model, "affine", False) else homogeneous
        errors = np.array([error(model, rows(X), y) for X, y in sequences])
        means = errors[motions == 2].mean(), errors[motions == 3].mean(), errors.mean()
        table.append([call(model), *(f"{value:.2f}" for value in (*means, np.median(errors)))])
    harness.publish(PAGE, "hopkins", ("method", "2 motions", "3 motions", "all", "median"), table)


def yale() -> None:
    X, y = harness.load("yaleb_32x32")
    models = fastsc.LSR(), fastsc.LSR(lam=0.01, n_nonzero=6), fastsc.LRSC(), fastsc.LRR()
    table = [[call(model), f"{100 - error(model, X, y):.1f}"] for model in models]
    harness.publish(PAGE, "yale", ("method", "accuracy %"), table)


def subsets() -> None:
    X, y = harness.load("yaleb_32x32")
    rng, sizes = np.random.default_rng(0), (2, 5, 10)
    draws = [
        [np.isin(y, rng.choice(np.unique(y), size, replace=False)) for _ in range(DRAWS)]
        for size in sizes
    ]
    table = [
        [
            call(model),
            *(f"{np.mean([error(model, X[s], y[s]) for s in each]):.1f}" for each in draws),
        ]
        for model in (fastsc.SSC(), fastsc.SSC(form="outliers"), fastsc.LRR())
    ]
    harness.publish(PAGE, "subsets", ("method", *(f"{size} subjects" for size in sizes)), table)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (hopkins, yale, subsets)}
    for name in sys.argv[1:] or jobs:
        jobs[name]()
