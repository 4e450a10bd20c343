"""FourC and ORCLUS: clusters on tilted flats, and their equations."""

import harness
import numpy as np
import pandas as pd
import projected_oracles as oracles
import pytest
from fastsc import ORCLUS, FourC
from fastsc.datasets import make_correlation_clusters
from fastsc.projected.orclus import Moments
from numpy.testing import assert_allclose, assert_array_equal
from problems import blobs
from scipy.linalg import subspace_angles
from sklearn.metrics import adjusted_rand_score


@pytest.mark.parametrize(
    ("n", "d", "eps", "min_samples", "max_dimension", "delta", "kappa"),
    [
        (500, 2, 0.05, 6, 1, 0.3, 20),
        (900, 3, 0.3, 60, 2, 0.1, 50),
        (600, 5, 0.15, 8, 2, 0.05, 5),
        (400, 10, 0.2, 5, 1, 0.2, 1),
        (300, 30, 0.25, 5, 2, 0.1, 20),
    ],
)
def test_four_c_matches_brute_force(isa, n, d, eps, min_samples, max_dimension, delta, kappa):
    X = make_correlation_clusters(n, d, noise=0.005, random_state=d)[0]
    X[-20:] = X[:20]
    given = {"min_samples": min_samples, "max_dimension": max_dimension, "delta": delta}
    labels, dimensions = oracles.four_c(X, eps, kappa=kappa, **given)
    model = FourC(eps=eps, kappa=kappa, n_jobs=3, **given).fit(X)
    assert labels.min() < 0 < labels.max()
    assert_array_equal(model.local_dimensions_, dimensions)
    assert_array_equal(model.labels_, labels)


@pytest.mark.parametrize(
    ("name", "eps", "max_dimension", "kappa", "noise_and_sizes"),
    [
        ("hierarchical_3d2d1d", 0.3, 1, 20, [382, 218]),
        ("hierarchical_3d2d1d", 0.3, 1, 50, [402, 198]),
        ("correlation_overlap_3_5d", 3, 3, 20, [248, 200, 202]),
        ("correlation_overlap_3_5d", 3, 3, 50, [480, 170]),
    ],
)
def test_four_c_matches_elki(name, eps, max_dimension, kappa, noise_and_sizes):
    X, _ = harness.load(f"elki_{name}")
    model = FourC(eps=eps, min_samples=50, max_dimension=max_dimension, delta=0.5, kappa=kappa)
    noise, *sizes = np.bincount(model.fit_predict(X) + 1)
    assert [noise, *sorted(sizes)] == noise_and_sizes


def test_four_c_far_from_the_origin_with_a_constant_column():
    X = (make_correlation_clusters(random_state=0)[0] * 2**12).round()
    far = np.c_[X + 2.0**45, np.full(len(X), 1e300)]
    near, moved = (FourC(eps=400.5).fit(rows) for rows in (X, far))
    assert near.n_clusters_ >= 3
    assert_array_equal(moved.labels_, near.labels_)
    assert moved.clusters_[0].equations[-1] == "x5 = 1e+300"


def test_four_c_keeps_rows_exactly_eps_apart_and_copies():
    line = np.outer(np.arange(30), [3.0, 4.0])
    model = FourC(eps=5, min_samples=3).fit(np.r_[line, np.full((3, 2), -50.0)])
    assert model.labels_.tolist() == [0] * 30 + [1] * 3
    assert [c.equations for c in model.clusters_] == [["x0 = 0.75 x1"], ["x0 = -50", "x1 = -50"]]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("method", [FourC, ORCLUS])
def test_defaults_find_planted_flats_in_any_units(method, seed):
    shape = {} if method is FourC else {"dimensions": (2, 2, 2), "noise_share": 0}
    X, y, bases = make_correlation_clusters(random_state=seed, **shape)
    units = np.logspace(-6, 6, 5)
    model = method(random_state=0, **({} if method is FourC else {"n_clusters": 3}))
    model.fit((X + 1e4) * units)
    assert adjusted_rand_score(y, model.labels_) > 0.93
    assert model.n_clusters_ == 3
    for cluster in model.clusters_:
        truth = bases[int(np.median(y[cluster.members]))]
        assert cluster.dimension == truth.shape[1]
        assert subspace_angles(cluster.basis / units[:, None], truth).max() < 0.02


@pytest.mark.parametrize("model", [FourC(), ORCLUS(n_clusters=1, random_state=0)], ids=repr)
def test_equations_use_the_columns_names_and_hold(model):
    frame = pd.DataFrame(np.random.default_rng(0).uniform(size=(500, 2)), columns=["a", "b"])
    frame["c"] = 0.5 * frame["a"] - 1.2 * frame["b"] + 3
    (cluster,) = model.fit(frame).clusters_
    (equation,) = cluster.equations
    name, formula = equation.split(" = ")
    for column in frame:
        formula = formula.replace(f" {column}", f" * {column}").replace("- *", "-")
    assert_allclose(frame.eval(formula, engine="python"), frame[name], atol=1e-7)
    assert_allclose(frame @ cluster.coefficients.T - cluster.constants, 0, atol=1e-12)
    assert cluster.residual < 1e-12
    assert equation in model.summary()
    assert model.to_frame().loc[0, ["dimension", "equations"]].tolist() == [2, equation]


def test_the_residual_is_the_rms_distance_from_the_flat():
    X = make_correlation_clusters(dimensions=(2,), noise_share=0, random_state=0)[0] * 50
    (cluster,) = FourC(eps=10).fit(X).clusters_
    variances = np.linalg.eigvalsh(np.cov(X[cluster.members].T, bias=True))
    assert cluster.residual == pytest.approx(np.sqrt(variances[:3].sum()))


def test_four_c_joins_the_pieces_of_crossing_lines_in_repeated_rows():
    X, y, _ = make_correlation_clusters(600, 2, dimensions=(1, 1), random_state=1)
    assert FourC(eps=0.05).fit(X).n_clusters_ > 2
    model = FourC().fit(np.tile(X, (5, 1)))
    assert [c.dimension for c in model.clusters_] == [1, 1]
    assert adjusted_rand_score(np.tile(y, 5), model.labels_) > 0.95


def test_four_c_finds_nothing_in_noise():
    assert FourC().fit(np.random.default_rng(0).normal(size=(600, 4))).n_clusters_ == 0


def test_merge_costs_match_direct_pca():
    rng = np.random.default_rng(0)
    X, labels = rng.normal(size=(90, 4)) * [1, 2, 3, 4], rng.integers(4, size=90)
    costs = Moments.of(X, labels).merge_costs(0, np.arange(1, 4), n_weak=2)
    unions = [X[(labels == 0) | (labels == other)] for other in range(1, 4)]
    assert_allclose(costs, [np.linalg.eigvalsh(np.cov(U.T, bias=True))[:2].sum() for U in unions])


def test_orclus_predicts_new_rows_and_checks_its_dimension():
    X, y, _ = make_correlation_clusters(dimensions=(1, 1, 1), noise_share=0, random_state=0)
    model = ORCLUS(n_clusters=3, subspace_dim=1, random_state=0).fit(X[:600])
    assert adjusted_rand_score(y, np.r_[model.labels_, model.predict(X[600:])]) == 1
    with pytest.raises(ValueError, match="subspace_dim=5"):
        ORCLUS(subspace_dim=5).fit(X)


def test_orclus_finds_flats_among_many_columns():
    X, y, _ = make_correlation_clusters(300, 120, noise_share=0, random_state=0)
    model = ORCLUS(n_clusters=3, n_init=1, random_state=0).fit(X)
    assert adjusted_rand_score(y, model.labels_) == 1
    assert sorted(c.dimension for c in model.clusters_) == [1, 1, 2]


@pytest.mark.parametrize("model", [FourC(), ORCLUS(3, n_init=1, random_state=0)], ids=repr)
def test_far_more_columns_than_rows(model):
    X, y, _ = make_correlation_clusters(150, 1500, noise_share=0, random_state=0)
    assert adjusted_rand_score(y, model.fit_predict(X)) > 0.9


@pytest.mark.parametrize("seed", range(4))
def test_orclus_finds_blobs_that_scaling_has_made_into_lines(seed):
    X, y = blobs(150, 4)
    assert adjusted_rand_score(y, ORCLUS(3, random_state=seed).fit_predict(X)) > 0.9
