"""Choosing any estimator's parameters without labels."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.metrics import normalized_mutual_info_score
from sklearn.model_selection import ParameterGrid

from fastsc._arrays import Array
from fastsc._runtime import Seed, draw_seed, execution, track
from fastsc.auto.estimator import SubspaceClustering
from fastsc.auto.partitions import modularity

Grid = Mapping[str, Sequence[Any]]


class Trial(NamedTuple):
    """One setting of the parameters, and its score: at most 2, and higher is better."""

    params: dict[str, Any]
    score: float


class Tuning(NamedTuple):
    """The best estimator, already fitted, and all the trials, best first."""

    estimator: Any
    trials: list[Trial]

    @property
    def params(self) -> dict[str, Any]:
        """The best setting."""
        return self.trials[0].params


def _score(labels: Array, reference: SubspaceClustering) -> float:
    placed = labels >= 0
    if placed.sum() < 2:
        return 0.0
    own = np.unique(labels, return_inverse=True)[1]
    agreement = normalized_mutual_info_score(own[placed], reference.labels_[placed])
    return float(placed.mean() * (modularity(reference.affinity_matrix_, own) + agreement))


def tune(
    estimator: Any,
    X: Any,
    grid: Grid | Sequence[Grid],
    *,
    random_state: Seed = None,
    n_jobs: int | None = None,
    verbose: bool | None = None,
) -> Tuning:
    """Fit a clusterer at each point of a grid, and keep the best, without labels.

    The judge is the merged graph that `SubspaceClustering` chooses for X. A clustering scores its
    modularity on that graph plus its normalised mutual information with that graph's clusters,
    times the share of rows that it places.

    Parameters
    ----------
    estimator : estimator with `fit_predict`
        From fastsc or scikit-learn. It is cloned, not changed.
    X : array, sparse matrix or DataFrame
    grid : dict of lists, or a list of them
        As for scikit-learn's `ParameterGrid`.
    random_state : int, RandomState, Generator or None
        Seeds the judge, and the estimator unless it has a seed of its own.
    n_jobs, verbose : as for the estimators

    Examples
    --------
    >>> import fastsc
    >>> X, y = fastsc.datasets.make_subspaces(noise=0.1, random_state=0)
    >>> tuning = tune(fastsc.TSC(3), X, {"n_neighbors": [1, 10]}, random_state=0)
    >>> tuning.params, fastsc.metrics.accuracy(y, tuning.estimator.labels_)
    ({'n_neighbors': 10}, 1.0)
    """
    seed, given = draw_seed(random_state), estimator.get_params()
    seeded = {"random_state": seed % 2**32} if given.get("random_state", 0) is None else {}
    settings = list(ParameterGrid(grid))
    if not settings:
        raise ValueError("grid is empty: give a dict from parameter names to lists of values.")
    # Built first, so that a misspelt name fails before any work.
    models = [clone(estimator).set_params(**seeded | params) for params in settings]
    counts = {model.get_params().get("n_clusters") for model in models}
    k = counts.pop() if len(counts) == 1 else None
    trials: list[Trial] = []
    with execution(n_jobs, verbose):
        judge = SubspaceClustering(
            k if isinstance(k, int | np.integer) else None, random_state=seed
        )
        judge.fit(X)
        for params in track(settings, "Tuning", len(settings)):
            model = models.pop(0)  # Only the best fit is kept in memory.
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                score = _score(np.asarray(model.fit_predict(X)), judge)
            if all(score > trial.score for trial in trials):
                best, its_warnings = model, caught
            trials.append(Trial(params, score))
    for warning in its_warnings:
        warnings.warn(warning.message, stacklevel=2)
    return Tuning(best, sorted(trials, key=lambda trial: -trial.score))
