"""Choosing any estimator's parameters without labels."""

import math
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

_BUDGETS = (1 / 9, 1 / 3)
_SURVIVING_SHARE, _FEWEST_SURVIVORS = 1 / 3, 2


class Trial(NamedTuple):
    """One setting of the parameters, and its score: at most 2, and higher is better."""

    params: dict[str, Any]
    score: float
    budget: float = 1.0
    """The share of its epochs after which a deep model got this score, and was dropped."""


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
    stop_early: bool = True,
    **side_information: Any,
) -> Tuning:
    """Fit a clusterer at each point of a grid, and keep the best, without labels.

    The judge is the merged graph that `SubspaceClustering` chooses for X. A clustering scores its
    modularity on that graph plus its normalised mutual information with that graph's clusters,
    times the share of rows that it places.

    Parameters
    ----------
    estimator : estimator with `fit_predict`
        From fastsc or scikit-learn. It is cloned, not changed.
    X : array, sparse matrix, DataFrame, stack of images or list of views
    grid : dict of lists, or a list of them
        As for scikit-learn's `ParameterGrid`.
    random_state : int, RandomState, Generator or None
        Seeds the judge, and the estimator unless it has a seed of its own.
    n_jobs, verbose : as for the estimators
    stop_early : bool, default=True
        Deep models first train for a ninth of their epochs. The best third go on to a third of
        them, and the best third of those, but at least two, train in full. A setting that diverges
        scores minus infinity.
    **side_information
        For the estimator's `fit` and the judge's, such as `adjacency`.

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
    trials: dict[int, Trial] = {}
    with execution(n_jobs, verbose):
        judge = SubspaceClustering(
            k if isinstance(k, int | np.integer) else None, random_state=seed
        )
        judge.fit(X.reshape(len(X), -1) if getattr(X, "ndim", 2) > 2 else X, **side_information)
        running, best = list(range(len(models))), None
        for budget in (*(_BUDGETS if stop_early and _epochs(estimator) else ()), 1.0):
            if budget < 1 and len(running) <= _FEWEST_SURVIVORS:
                continue
            for number in track(running, "Tuning", len(running)):
                model = clone(models[number])  # Only the best fit is kept in memory.
                if budget < 1:
                    short = {name: math.ceil(budget * n) for name, n in _epochs(model).items()}
                    model.set_params(**short)
                score, caught = _try(model, X, side_information, judge)
                trials[number] = Trial(settings[number], score, budget)
                if budget == 1 and (best is None or score > best[0]):
                    best = score, model, caught
            running.sort(key=lambda number: -trials[number].score)
            del running[max(_FEWEST_SURVIVORS, math.ceil(_SURVIVING_SHARE * len(running))) :]
    if best is None or best[0] == -math.inf:
        raise FloatingPointError("Training diverged at every setting. Lower the learning rate.")
    for warning in best[2]:
        warnings.warn(warning.message, stacklevel=2)
    return Tuning(best[1], sorted(trials.values(), key=lambda x: (-x.budget, -x.score)))


def _epochs(model: Any) -> dict[str, int]:
    return {name: n for name, n in model.get_params().items() if name.endswith("epochs")}


def _try(
    model: Any, X: Any, side_information: dict[str, Any], judge: SubspaceClustering
) -> tuple[float, list[warnings.WarningMessage]]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            labels = model.fit_predict(X, **side_information)
        except FloatingPointError:
            return -math.inf, caught
    return _score(np.asarray(labels), judge), caught
