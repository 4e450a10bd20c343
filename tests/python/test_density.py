"""DBSCAN and the dip test."""

import numpy as np
import projected_oracles
import pytest
from fastsc import execution
from fastsc.blocks import dbscan, dip_test
from numpy.testing import assert_array_equal
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_blobs


def assert_matches_scikit_learn(X, eps, min_samples):
    expected = DBSCAN(eps, min_samples=min_samples, algorithm="kd_tree").fit(X)
    with execution(3):
        found = dbscan(X, eps, min_samples)
    assert_array_equal(found.labels, expected.labels_)
    assert_array_equal(np.flatnonzero(found.is_core), expected.core_sample_indices_)


@pytest.mark.parametrize(
    ("n", "d", "eps", "min_samples"),
    [
        (1, 2, 1, 1),
        (700, 1, 0.05, 6),
        (2500, 2, 0.3, 8),
        (900, 2, 3, 150),
        (900, 5, 1.2, 4),
        (300, 40, 7.2, 3),
        (17_000, 3, 0.25, 5),
    ],
)
def test_dbscan_matches_scikit_learn(isa, n, d, eps, min_samples):
    assert_matches_scikit_learn(make_blobs(n, d, centers=6, random_state=d)[0], eps, min_samples)


@pytest.mark.parametrize("shift", [0, 2**45])
def test_dbscan_with_ties_and_copies_far_from_the_origin(isa, shift):
    X = np.random.default_rng(0).integers(0, 40, (1200, 2)) + float(shift)
    assert_matches_scikit_learn(X, 1, 5)


@pytest.mark.parametrize("scale", [2.0**-900, 2.0**900])
def test_dbscan_at_any_scale(scale):
    X = np.random.default_rng(0).normal(size=(300, 2))
    assert_array_equal(dbscan(X * scale, 0.2 * scale).labels, dbscan(X, 0.2).labels)


@pytest.mark.parametrize("seed", range(12))
def test_the_dip_solves_its_linear_program(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=18) + seed % 3 * 3 * rng.integers(3, size=18)
    if seed % 2:
        values = values.round()
    assert dip_test(values).dip == pytest.approx(projected_oracles.dip(values), abs=1e-8)


def test_the_dip_test_tells_one_mode_from_two():
    rng = np.random.default_rng(0)
    values = rng.normal(size=2000)
    one, two = dip_test(values), dip_test(values + 5 * (rng.random(2000) < 0.3))
    assert one.p_value > 0.5
    assert two.p_value < 1e-4
    assert -2 < two.modal_interval[0] < 0 < two.modal_interval[1] < 2
    rejected = [dip_test(rng.uniform(size=200)).p_value < 0.1 for _ in range(1000)]
    assert np.mean(rejected) == pytest.approx(0.1, abs=0.04)


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="eps"):
        dbscan([[0.0]], 0)
    with pytest.raises(ValueError, match="NaN"):
        dbscan([[0.0], [np.nan]], 1)
    with pytest.raises(ValueError, match="finite"):
        dip_test([1, np.nan])
    with pytest.raises(ValueError, match="1-D"):
        dip_test([[1, 2]])
