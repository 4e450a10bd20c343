"""SubKMeans and NrKMeans: k-means with the directions that matter."""

import harness
import numpy as np
import pandas as pd
import pytest
from fastsc import ORCLUS, PROCLUS, NrKMeans, SubKMeans
from numpy.testing import assert_allclose, assert_array_equal
from problems import blobs, same_partition
from scipy.stats import ortho_group
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale


def scatter(X):
    return len(X) * np.cov(X.T, bias=True)


def two_groupings(seed, n=600):
    """Three clusters in one plane and two on a line, with four columns of noise, all rotated."""
    rng = np.random.default_rng(seed)
    truth = np.c_[rng.integers(3, size=n), rng.integers(2, size=n)]
    X = rng.normal(size=(n, 7))
    X[:, :3] += np.c_[12 * np.eye(3, 2)[truth[:, 0]], 12 * truth[:, 1]]
    return X @ ortho_group.rvs(7, random_state=seed), truth


def test_subkmeans_matches_clustpy_on_wine():
    model = SubKMeans(n_clusters=3, n_init=30, random_state=0).fit(scale(load_wine().data))
    assert model.n_components_ == 2
    assert model.inertia_ == pytest.approx(1277.9285, abs=1e-4)
    assert sorted(model.to_frame()["size"]) == [51, 62, 65]


def test_the_rotation_diagonalises_the_papers_matrix():
    X, _ = blobs()
    model = SubKMeans(n_clusters=4, tol=0, random_state=0).fit(X)
    difference = sum(scatter(X[model.labels_ == c]) for c in range(4)) - scatter(X)
    V, m = model.rotation_, model.n_components_
    assert_allclose(V.T @ V, np.eye(20), atol=1e-12)
    assert_allclose(V.T @ difference @ V, np.diag(np.r_[-model.eigenvalues_, [0] * 17]), atol=1e-8)
    assert_allclose(model.transform(X), (X - X.mean(axis=0)) @ V[:, :m], atol=1e-10)
    clustered = (X - model.cluster_centers_[model.labels_]) @ V[:, :m]
    noise = (X - X.mean(axis=0)) @ V[:, m:]
    assert model.inertia_ == pytest.approx((clustered**2).sum() + (noise**2).sum())


@pytest.mark.parametrize("convert", [lambda X: X * 1e-200, lambda X: X * 1e200, lambda X: X + 1e12])
@pytest.mark.parametrize("method", [SubKMeans, NrKMeans])
def test_scale_and_origin_do_not_matter(method, convert):
    X, y = blobs(150, 4)
    frame = pd.DataFrame(convert(X), columns=[*"abcd"]).assign(e=0.0)
    model = method(n_clusters=3, random_state=0).fit(frame)
    assert same_partition(model.labels_, y)
    assert_array_equal(model.predict(frame), model.labels_)
    assert "nan" not in model.summary()
    assert list(model.to_frame().columns[-5:]) == [*"abcde"]


@pytest.mark.parametrize("method", [SubKMeans, NrKMeans, PROCLUS, ORCLUS])
def test_too_few_distinct_rows_are_reported(method):
    X = np.tile(blobs()[0][:4], (10, 1))
    with pytest.warns(ConvergenceWarning, match="distinct rows"):
        model = method(n_clusters=6, random_state=0).fit(X)
    assert same_partition(model.labels_, np.arange(40) % 4)


def test_one_cluster_has_no_direction():
    X, _ = blobs(30)
    model = SubKMeans(n_clusters=1).fit(X)
    assert model.transform(X).shape == (30, 0)
    assert not model.predict(X).any()


@pytest.mark.parametrize("seed", range(4))
def test_nrkmeans_finds_independent_groupings(seed):
    X, truth = two_groupings(seed)
    model = NrKMeans(n_clusters=(3, 2), random_state=0).fit(X)
    assert all(map(same_partition, model.labelings_.T, truth.T))
    assert model.dimensions_ == (2, 1)
    assert_array_equal(model.predict_labelings(X), model.labelings_)
    V = model.rotation_
    assert_allclose(V.T @ V, np.eye(7), atol=1e-10)
    centers = [*map(lambda C, labels: C[labels], model.cluster_centers_, model.labelings_.T)]
    parts = zip([*centers, X.mean(axis=0)], np.split(V, [2, 3], axis=1), strict=True)
    assert model.inertia_ == pytest.approx(sum((((X - C) @ U) ** 2).sum() for C, U in parts))


def test_nrkmeans_finds_both_poses_of_the_stick_figures():
    X, y = harness.load("stickfigures")
    first, second = NrKMeans(random_state=0).fit(X).labelings_.T
    if not same_partition(first, y[:, 0]):
        first, second = second, first
    assert same_partition(first, y[:, 0])
    assert same_partition(second, y[:, 1])


@pytest.mark.parametrize("n_clusters", [(), (3, 0), (2, 2.5), (2, 200)])
def test_nrkmeans_names_bad_counts(n_clusters):
    with pytest.raises(ValueError, match="n_clusters"):
        NrKMeans(n_clusters=n_clusters).fit(blobs(30)[0])
