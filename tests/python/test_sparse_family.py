import cvxpy as cp
import fastsc
import numpy as np
import pytest
from fastsc.blocks import elastic_net_codes
from numpy.testing import assert_allclose
from oracles import (
    check_optimal,
    codes,
    hollow,
    l1,
    l21,
    never_rises,
    noise_weight,
    outlier_weight,
    tight,
    unit_rows,
)
from problems import same_partition
from scipy import sparse

X = unit_rows()
LAM, LE = noise_weight(X), outlier_weight(X, 3)


@pytest.mark.parametrize("offset", [0, 1e4])
def test_affine_ssc_separates_skew_lines_wherever_they_lie(offset):
    t, y = np.random.default_rng(0).uniform(-1, 1, (200, 1)), np.arange(200) % 2
    X = np.where(y[:, None], [1, 2, 3] + t * [1, 0, 0.2], [0, 1, 4] + t * [0, 1, 0.1]) + offset
    model = fastsc.SSC(2, affine=True, random_state=0).fit(X)
    assert same_partition(model.labels_, y)
    assert model.representation_matrix_.sum(axis=1) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("affine", [False, True])
@pytest.mark.parametrize("form", ["noise", "outliers", "both", "exact"])
def test_each_form_of_ssc_is_optimal(form, affine):
    X = unit_rows(7)
    X = np.vstack([X, -unit_rows(7) + 0.3 * unit_rows(7, seed=1)])
    X -= X.mean(axis=0)  # So that the affine weights are the paper's too.
    lam, le = noise_weight(X, 3), outlier_weight(X, 3)
    cost = {
        "noise": lambda E: lam * cp.sum_squares(E) / 2,
        "outliers": lambda E: le * l1(E),
        "both": lambda E: lam * cp.sum(cp.huber(E, le / lam)) / 2,
        "exact": lambda E: 0,
    }[form]
    check_optimal(
        codes(tight("SSC", alpha=3, form=form, affine=affine), X),
        lambda C: l1(C) + cost(X - C @ X),
        lambda C: hollow(C) + [cp.sum(C, axis=1) == 1] * affine + [C @ X == X] * (form == "exact"),
    )


def test_every_row_gets_a_code_just_above_an_alpha_of_one():
    assert codes(tight("SSC", alpha=1.01), X).any(axis=1).all()
    below = elastic_net_codes(X, noise_weight(X, 0.99), 1.0, relative_gamma=False).coefficients
    assert not below.toarray().any(axis=1).all()


def test_l0ssc_follows_the_full_iteration_and_descends():
    X = unit_rows(40, 8)
    G, C = X @ X.T, elastic_net_codes(X, 20, 1.0, relative_gamma=False).coefficients.toarray()
    rate, objectives = 1 / (2.2 * np.linalg.norm(X, 2) ** 2), []
    for _ in range(30):
        objectives.append(((X - C @ X) ** 2).sum() + 0.5 * np.count_nonzero(C))
        C = C - 2 * rate * (C @ G - G)
        C *= (2 * 0.5 * rate < C**2) & ~np.eye(40, dtype=bool)
    assert_allclose(codes(fastsc.L0SSC(n_steps=30), X), C, atol=1e-5)
    assert never_rises(objectives)


def test_rssc_with_flat_weights_is_ssc_and_otherwise_is_sparser():
    flat = codes(tight("RSSC", e1=1e8, e2=1e8), X)
    check_optimal(flat, lambda C: l1(C) + LAM * cp.sum_squares(X - C @ X) / 2, hollow, rel=1e-3)
    assert np.count_nonzero(codes(tight("RSSC"), X)) < np.count_nonzero(flat)


def test_rssc_ends_at_the_lasso_of_its_own_weights():
    found = codes(tight("RSSC", e1=0.2, e2=0.3), X)
    weights = 0.3 / (abs(found) + 0.2)
    check_optimal(
        found,
        lambda C: l1(cp.multiply(weights, C)) + LAM * cp.sum_squares(X - C @ X) / 2,
        hollow,
        rel=1e-3,
    )


@pytest.mark.parametrize("structure", ["hard", "soft"])
def test_s3c_starts_as_ssc_and_then_weighs_by_the_last_cut(structure):
    first = tight("SSC", random_state=0).fit(X)
    options = {"structure": structure, "gamma": 0.5, "random_state": 0}
    assert_allclose(codes(tight("S3C", n_rounds=1, **options), X), codes(first, X), atol=1e-4)
    theta = first.labels_[:, None] != first.labels_
    if structure == "soft":
        rows = first.embedding_ / np.linalg.norm(first.embedding_, axis=1, keepdims=True)
        theta = ((rows[:, None] - rows) ** 2).sum(axis=2) / 2
    weights = 1 / 1.2 + 1.2 * 0.5 * theta
    check_optimal(
        codes(tight("S3C", n_rounds=2, **options), X),
        lambda C: l1(cp.multiply(weights, C)) + LAM * cp.sum_squares(X - C @ X) / 2,
        hollow,
    )


def test_sscslp_with_powers_of_one_is_outlier_ssc():
    model = fastsc.SSCSLp(alpha=3, p=1, q=1, epsilon=1e-7, tol=1e-6, max_iter=50_000)
    check_optimal(codes(model, X), lambda C: l1(C) + LE * l1(X - C @ X), hollow, rel=1e-3)


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_lclpssc_is_a_reweighted_lasso_on_the_nearest_rows(container):
    everyone = codes(fastsc.LCLpSSC(lam=LAM, p=1), container(X))
    check_optimal(everyone, lambda C: l1(C) + LAM * cp.sum_squares(X - C @ X) / 2, hollow)

    first, second = (
        codes(fastsc.LCLpSSC(lam=30, p=0.5, n_neighbors=6, n_rounds=rounds), container(X))
        for rounds in (1, 2)
    )
    far = np.argsort(np.argsort(-abs(X @ X.T), axis=1), axis=1) > 6
    weights = 0.5 * (abs(first) + 1e-3) ** -0.5
    check_optimal(
        second,
        lambda C: l1(cp.multiply(weights, C)) + 15 * cp.sum_squares(X - C @ X),
        lambda C: [*hollow(C), C[far] == 0],
    )


def test_l12l21sc_is_optimal():
    found = codes(tight("L12L21SC", lam=1.5), X)
    check_optimal(found, lambda C: l21(C.T) + 1.5 * l21(X - C @ X), hollow)


def test_cass_is_optimal():
    found = codes(fastsc.CASS(lam=0.1, tol=1e-9), X)
    for i in (0, 5):
        check_optimal(
            found[i],
            lambda c, i=i: cp.sum_squares(X[i] - c @ X) / 2 + 0.1 * cp.normNuc(cp.diag(c) @ X),
            lambda c, i=i: [c[i] == 0],
        )


def test_cass_on_orthonormal_atoms_is_soft_thresholding():
    x = np.array([0.8, -0.5, 0.05, np.sqrt(0.1075)])
    found = codes(fastsc.CASS(lam=0.1, tol=1e-10), np.vstack([x, np.eye(4)]))
    assert_allclose(found[0, 1:], np.sign(x) * np.maximum(abs(x) - 0.1, 0), atol=1e-4)
