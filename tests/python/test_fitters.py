import fastsc
import numpy as np
import pytest
from fastsc.fitters.bundle import Bundle, orthonormal
from fastsc.fitters.ksubspaces import distance_gradient
from numpy.testing import assert_allclose
from oracles import unit_rows
from problems import base, same_partition
from scipy.linalg import subspace_angles
from scipy.stats import multivariate_normal
from sklearn.decomposition import PCA

RNG = np.random.default_rng(0)
STRETCHED = RNG.normal(size=(300, 6)) * [9, 5, 1, 1, 0.8, 0.5] + 3


def noisy_base(noise):
    X, y = base()
    return X + noise * np.random.default_rng(1).normal(size=X.shape), y


@pytest.mark.parametrize("affine", [False, True])
def test_one_subspace_is_pca(affine):
    model = fastsc.KSubspaces(1, subspace_dim=2, affine=affine, tol=1e-12).fit(STRETCHED)
    rows = (
        STRETCHED - STRETCHED.mean(axis=0)
        if affine
        else STRETCHED / np.linalg.norm(STRETCHED, axis=1)[:, None]
    )
    assert subspace_angles(model.subspaces_[0], np.linalg.svd(rows)[2][:2].T).max() < 1e-5
    assert_allclose(model.subspace_offsets_[0], STRETCHED.mean(axis=0) * affine, atol=1e-9)


@pytest.mark.parametrize("name", ["KSubspaces", "MPPCA"])
def test_each_iteration_improves_the_fit(name):
    def fit(max_iter):
        model = getattr(fastsc, name)(
            4, subspace_dim=2, n_init=1, tol=0, max_iter=max_iter, random_state=0
        )
        with pytest.warns(UserWarning, match="stopped after"):
            return model.fit(X)

    X, _ = noisy_base(0.2)
    gains = fit(12).residual_history_
    assert len(gains) == 12
    assert (gains > 0).all()
    if name == "KSubspaces":
        before, after = ((fit(count).transform(X).min(axis=1) ** 2).sum() for count in (3, 4))
        assert 1 - after / before == pytest.approx(gains[3])


def test_an_emptied_cluster_is_restarted():
    X, _ = base(30)
    lost = Bundle(np.repeat(np.eye(5, 30)[None], 3, axis=0), np.zeros((3, 30)))
    steps = fastsc.KSubspaces()._rounds(X, lost)
    partition = [next(steps) for _ in range(20)][-1][0]
    assert len(set(partition.labels)) == 3


def test_the_gradient_of_mkf_by_finite_differences():
    X, bases = unit_rows(40, 6), orthonormal(RNG.normal(size=(3, 2, 6)))
    change = RNG.normal(size=bases.shape)

    def cost(bases):
        misfits = [X - X @ np.linalg.pinv(basis) @ basis for basis in bases]
        return np.linalg.norm(misfits, axis=2).min(axis=0).sum()

    slope = (cost(bases + 1e-6 * change) - cost(bases - 1e-6 * change)) / 2e-6
    assert np.vdot(distance_gradient(Bundle(bases, np.zeros((3, 6))), X), change) == pytest.approx(
        slope, rel=1e-5
    )


def test_outliers_bend_median_flats_less():
    X, y = base()
    given = np.vstack([X, unit_rows(90, 30)])
    misfits = {}
    for name in ("KSubspaces", "MKF"):
        model = getattr(fastsc, name)(3, random_state=0).fit(given)
        assert same_partition(model.labels_[:180], y)
        misfits[name] = model.transform(X).min(axis=1).mean()
    assert misfits["MKF"] < misfits["KSubspaces"] / 10


def test_one_component_is_probabilistic_pca():
    model = fastsc.MPPCA(1, subspace_dim=2, tol=1e-12).fit(STRETCHED)
    covariance = PCA(2).fit(STRETCHED).get_covariance() * 299 / 300
    expected = multivariate_normal(STRETCHED.mean(axis=0), covariance).logpdf(STRETCHED).mean()
    assert model.log_likelihood_ == pytest.approx(expected)


def test_mppca_tells_apart_clusters_on_one_line():
    y = np.arange(200) % 2
    X = RNG.normal(size=(200, 3)) * [1, 0.05, 0.3] * np.where(
        y[:, None], 1, [1, 6, 1 / 6]
    ) + np.outer(y, [12, 0, 0])
    model = fastsc.MPPCA(2, subspace_dim=1, random_state=0).fit(X)
    assert same_partition(model.labels_, y)
    assert_allclose(model.responsibilities(X), np.eye(2)[model.labels_], atol=1e-3)


@pytest.mark.parametrize("threshold", [None, 0.05])
def test_ransac_recovers_uneven_subspaces_exactly_among_outliers(threshold):
    X, y = base(80)
    kept = (y == 0) | (np.arange(240) < 130)
    X, y = X[kept], y[kept]
    model = fastsc.RANSACSC(3, threshold=threshold, random_state=0).fit(
        np.vstack([X, unit_rows(20, 30)])
    )
    assert same_partition(model.labels_[:-20], y)
    assert model.transform(X).min(axis=1).max() < 1e-6


def test_a_flat_must_be_thinner_than_the_space():
    with pytest.raises(ValueError, match="subspace_dim=6 must be under n_features=6"):
        fastsc.KSubspaces(2, subspace_dim=6).fit(STRETCHED)
