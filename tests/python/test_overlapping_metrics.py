"""Scores of overlapping subspace clusterings against set arithmetic, and the generators."""

import itertools
from collections import Counter

import numpy as np
import pytest
from fastsc.datasets import make_axis_parallel_clusters, make_correlation_clusters
from fastsc.metrics import e4sc, overlapping_f1, rnia, subspace_clustering_error
from scipy.stats import hmean

SCORES = subspace_clustering_error, rnia, overlapping_f1, e4sc


def random_clustering(rng, count):
    return [(rng.choice(15, rng.integers(1, 12)), rng.choice(5, 3)) for _ in range(count)]


def best_f1(first, second):
    return np.mean([max(2 * len(a & b) / (len(a) + len(b)) for b in second) for a in first])


@pytest.mark.parametrize("seed", range(10))
def test_scores_match_their_definitions(seed):
    rng = np.random.default_rng(seed)
    truth, found = random_clustering(rng, 3), random_clustering(rng, 5)
    first, second = ([set(itertools.product(*c)) for c in side] for side in (truth, found))
    ours, theirs = (Counter(itertools.chain(*side)) for side in (first, second))
    union = (ours | theirs).total()
    matchings = itertools.permutations(second, 3)
    matched = max(sum(map(len, map(set.intersection, first, other))) for other in matchings)
    expected = [
        1 - matched / union,
        1 - (ours & theirs).total() / union,
        best_f1([set(c[0]) for c in truth], [set(c[0]) for c in found]),
        hmean([best_f1(first, second), best_f1(second, first)]),
    ]
    assert [score(truth, found) for score in SCORES] == pytest.approx(expected)


def test_the_best_and_worst_scores_and_masks():
    masks = [(np.arange(6) < 4, np.array([False, True]))]
    assert [score(masks, [(range(4), {1})]) for score in SCORES] == [0, 0, 1, 1]
    assert [score(masks, []) for score in SCORES] == [1, 1, 0, 0]
    with pytest.raises(ValueError, match="members must be indices"):
        rnia(masks, [([0.5], [0])])


def test_generators_plant_what_they_return():
    X, y, axes = make_axis_parallel_clusters(n_clusters=2, dimensions=(2, 4), random_state=0)
    assert np.bincount(y + 1).tolist() == [100, 450, 450]
    for label, columns in enumerate(axes):
        assert np.flatnonzero(np.ptp(X[y == label], axis=0) <= 0.08).tolist() == columns.tolist()
    X, y, bases = make_correlation_clusters(noise=0, random_state=0)
    for label, basis in enumerate(bases):
        centered = X[y == label] - X[y == label].mean(axis=0)
        assert np.linalg.matrix_rank(centered, tol=1e-9) == basis.shape[1]
        assert np.allclose(centered @ basis @ basis.T, centered)
    with pytest.raises(ValueError, match="dimensions"):
        make_correlation_clusters(dimensions=(9,))
