"""SSSC, LSC, S5C, KFSC and SketchSSCTV against their definitions."""

import tracemalloc

import cvxpy as cp
import fastsc
import numpy as np
import pytest
from fastsc.blocks import blockwise, normalize_rows
from fastsc.datasets import make_subspaces
from fastsc.scalable.kfsc import Factorization
from fastsc.sparse.ssc import least_coherence
from numpy.testing import assert_allclose, assert_array_equal
from problems import base, same_partition
from scipy import linalg, sparse
from sklearn.metrics import adjusted_rand_score


def noisy(n=300, noise=0.5):
    return make_subspaces(n, 20, n_clusters=3, subspace_dim=4, noise=noise, random_state=1)


def test_blocks_of_rows_give_the_whole_answer(monkeypatch):
    monkeypatch.setattr(blockwise, "_BLOCK_ENTRIES", 100)
    X = np.random.default_rng(0).normal(size=(101, 7))
    for given in (X, sparse.csr_array(X)):
        assert_allclose(blockwise.map_rows(lambda rows: rows @ X[:3].T, given), X @ X[:3].T)


def test_sssc_on_every_row_is_ssc():
    X, _ = noisy()
    expected = fastsc.SSC(3, random_state=0).fit_predict(X)
    assert same_partition(fastsc.SSSC(3, random_state=0).fit_predict(X), expected)


@pytest.mark.parametrize("n_landmarks", [15, 90])
def test_sssc_places_the_rest_by_scaled_residuals(n_landmarks):
    X = normalize_rows(noisy(noise=0.8)[0])
    model = fastsc.SSSC(3, n_landmarks=n_landmarks, random_state=0).fit(X)
    chosen = model.landmark_indices_
    D, rest = X[chosen], np.delete(X, chosen, axis=0)
    C = np.linalg.solve(D @ D.T + 1e-6 * np.eye(len(D)), D @ rest.T).T
    ratios = [
        linalg.norm(rest - C[:, own] @ D[own], axis=1) / linalg.norm(C[:, own], axis=1)
        for own in model.labels_[chosen] == np.arange(3)[:, None]
    ]
    assert_array_equal(np.delete(model.labels_, chosen), np.argmin(ratios, axis=0))


def test_lsc_embeds_by_the_dense_affinitys_eigenvectors():
    X = normalize_rows(noisy()[0])
    model = fastsc.LSC(3, n_landmarks=40, random_state=0).fit(X)
    distances = linalg.norm(X[:, None] - model.landmarks_, axis=2)
    nearest = np.sort(distances, axis=1)[:, :5]
    Z = np.exp(-(distances**2) / (2 * nearest.mean() ** 2)) * (distances <= nearest[:, -1:])
    Z /= Z.sum(axis=1, keepdims=True)
    assert_allclose(model.representation_matrix_.toarray(), Z, atol=1e-9)
    W = Z / Z.sum(axis=0) @ Z.T
    assert linalg.subspace_angles(model.embedding_, linalg.eigh(W)[1][:, -3:]).max() < 1e-3


def test_s5c_on_the_full_dictionary_is_ssc():
    X = normalize_rows(noisy(90)[0])
    ssc = fastsc.SSC(3, alpha=16 * least_coherence(X), tol=1e-8).fit(X)
    s5c = fastsc.S5C(3, n_landmarks=90, tol=1e-8).fit(X)
    assert abs(s5c.representation_matrix_ - ssc.representation_matrix_).max() < 1e-6


def test_s5c_codes_are_optimal_on_its_dictionary():
    X = normalize_rows(noisy()[0])
    model = fastsc.S5C(3, tol=1e-7, random_state=0).fit(X)
    chosen, C = model.landmark_indices_, model.representation_matrix_.toarray()
    assert len(set(chosen)) == 60
    assert not np.delete(C, chosen, axis=1).any()
    assert not C.diagonal().any()
    pulls = (X - C @ X) @ X.T
    np.fill_diagonal(pulls, 0)
    assert abs(pulls[:, chosen]).max() < model.lam + 1e-6
    assert_allclose(pulls[C != 0], model.lam * np.sign(C[C != 0]), atol=1e-6)


def test_kfsc_descends_without_momentum():
    X, atoms = normalize_rows(noisy()[0]), normalize_rows(noisy(12)[0]).reshape(3, 4, 20)
    state = Factorization(X, atoms, 0.3, momentum=0)
    state.run(60, 0)
    assert (np.diff(state.objectives[1:]) <= 1e-9).all()
    residual = X - np.einsum("kin,kid->nd", state.codes, state.atoms)
    expected = (residual**2).sum() / 2 + 0.3 * linalg.norm(state.codes, axis=1).sum()
    assert state.objectives[-1] == pytest.approx(expected)
    assert linalg.norm(state.atoms, axis=2).max() <= 1 + 1e-9


def test_kfsc_lowers_a_weight_that_kills_the_codes():
    X, y = base()
    model = fastsc.KFSC(3, lam=8, random_state=0).fit(X)
    assert model.lam_ <= 2
    assert same_partition(model.labels_, y)


@pytest.mark.parametrize("shape", [None, (4, 5)])
def test_sketch_codes_match_cvxpy(shape):
    X = normalize_rows(noisy(20)[0])
    X[7] = -X[3]
    parameters = {"n_components": 8, "lam": 0.02, "tv": 0.03, "n_neighbors": 5}
    model = fastsc.SketchSSCTV(2, image_shape=shape, tol=1e-7, max_iter=20_000, random_state=0)
    model.set_params(**parameters).fit(X)
    C, grid = cp.Variable((20, 8)), np.arange(20).reshape(4, 5)
    cost = cp.sum_squares(X - C @ model.dictionary_) / 2 + 0.02 * cp.sum(cp.abs(C))
    for axis in (0, 1) if shape else ():
        cost += 0.03 * cp.sum(cp.abs(C - C[np.roll(grid, 1, axis).ravel()]))
    best = cp.Problem(cp.Minimize(cost)).solve()
    C.value = model.representation_matrix_
    assert cost.value == pytest.approx(best, rel=1e-4)


def test_total_variation_cleans_a_noisy_map():
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(3), 300)
    X = rng.uniform(0.5, 1, (3, 20))[y] + rng.normal(0, 0.35, (900, 20))
    model = fastsc.SketchSSCTV(3, n_components=20, tv=0.1, random_state=0)
    assert adjusted_rand_score(y, model.fit_predict(X)) < 0.6
    assert adjusted_rand_score(y, model.set_params(image_shape=(30, 30)).fit_predict(X)) > 0.9


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (fastsc.SketchSSCTV(3, image_shape=(10, 10)), "number of rows, 180"),
        (fastsc.SketchSSCTV(3, image_shape=(-18, -10)), "side of image_shape"),
        (fastsc.SSSC(3, n_landmarks=2), "at least n_clusters=3"),
        (fastsc.S5C(3, lam=1), "Lower lam"),
    ],
)
def test_impossible_parameters_are_named(model, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(base()[0])


@pytest.mark.parametrize("name", ["SSSC", "LSC", "S5C", "KFSC"])
def test_many_rows_take_little_memory(name):
    X, y = make_subspaces(30_000, 30, n_clusters=3, noise=0.05, random_state=0)
    model = getattr(fastsc, name)(3, random_state=0)
    tracemalloc.start()
    labels = model.fit_predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert adjusted_rand_score(y, labels) > 0.99
    assert peak < 20 * X.nbytes
