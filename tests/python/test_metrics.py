from itertools import combinations, permutations

import numpy as np
import pytest
from fastsc import metrics
from scipy import sparse
from scipy.sparse.csgraph import laplacian
from sklearn.metrics import cohen_kappa_score


@pytest.mark.parametrize("seed", range(5))
def test_label_scores_match_their_definitions(seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=60)
    labels = np.where(rng.random(60) < 0.7, (y + 1) % 3, rng.integers(4, size=60))
    renamed = (np.array(order)[labels] for order in permutations(range(4)))
    matched = max(renamed, key=lambda each: np.sum(each == y))
    assert metrics.accuracy(y, labels) == pytest.approx(np.mean(matched == y))
    assert metrics.clustering_error(y, labels) == pytest.approx(np.mean(matched != y))
    assert metrics.kappa(y, labels) == pytest.approx(cohen_kappa_score(y, matched))
    commonest = [np.bincount(y[labels == label]).max() for label in set(labels)]
    assert metrics.purity(y, labels) == pytest.approx(sum(commonest) / 60)

    truth, found = (
        {(i, j) for i, j in combinations(range(60), 2) if z[i] == z[j]} for z in (y, labels)
    )
    both = len(truth & found)
    expected = both / len(found), both / len(truth), 2 * both / (len(found) + len(truth))
    assert metrics.pair_scores(y, labels) == pytest.approx(expected)


def test_nmi_offers_each_mean():
    y, labels = [0, 0, 1, 1], [0, 1, 2, 3]  # 1 bit shared, of 1 and 2.
    for mean, expected in [("arithmetic", 2 / 3), ("geometric", 2**-0.5), ("max", 0.5)]:
        assert metrics.normalized_mutual_information(y, labels, mean) == pytest.approx(expected)


def test_degenerate_labelings():
    assert metrics.kappa([1, 1], [0, 0]) == metrics.adjusted_rand_index([1, 1], [0, 0]) == 1
    assert metrics.pair_scores([0, 1], [0, 1]) == (1, 1, 1)
    with pytest.raises(ValueError, match="one length"):
        metrics.accuracy([0, 1], [0])


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_subspace_preserving_scores(container):
    C = container(np.array([[0, -2, 1e-9, 0], [3, 0, -1, 0], [0, 0, 0, 0], [0, 0, 1, 0]]))
    y = ["a", "a", "b", "b"]
    assert metrics.subspace_preserving_rate(C, y) == pytest.approx((1 + 0.75 + 0 + 1) / 4)
    assert metrics.subspace_preserving_error(C, y) == pytest.approx(1.25 / 4)
    assert metrics.subspace_preserving_percentage(C, y) == 0.5


def test_connectivity_is_each_classes_second_eigenvalue():
    rng = np.random.default_rng(0)
    W, y = np.triu(rng.random((160, 160)) ** 9, 1), np.arange(160) % 2
    W += W.T
    each = [np.linalg.eigvalsh(laplacian(W[c::2, c::2], normed=True))[1] for c in range(2)]
    assert metrics.connectivity(W, y) == pytest.approx(min(each), abs=1e-5)
    assert metrics.connectivity(W, y, "mean") == pytest.approx(np.mean(each), abs=1e-5)
    W[0] = W[:, 0] = 0
    assert metrics.connectivity(W, y) == 0
