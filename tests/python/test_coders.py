"""The coders against their optimality conditions, closed forms, scikit-learn and cvxpy."""

import cvxpy
import fastsc
import harness
import numpy as np
import pytest
from fastsc.blocks import elastic_net_codes, normalize_rows, omp_codes, ridge_codes
from fastsc.datasets import make_subspaces
from numpy.testing import assert_allclose, assert_array_equal
from problems import base, same_partition
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge, orthogonal_mp


def noisy_rows(n=500, d=40):
    return normalize_rows(make_subspaces(n, d, noise=0.3, random_state=0)[0])


def off_diagonal(M):
    return M * (1 - np.eye(len(M)))


def kkt_violation(X, C, weights, l1_ratio):
    X, C = X.astype(float), C.toarray().astype(float)
    pull = off_diagonal(weights * (X - C @ X) @ X.T) - (1 - l1_ratio) * C
    return np.where(C != 0, abs(pull - l1_ratio * np.sign(C)), abs(pull) - l1_ratio).max()


def relative_weights(X, gamma, l1_ratio):
    return gamma * l1_ratio / abs(off_diagonal(X @ X.T)).max(axis=1, keepdims=True)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("gamma", "l1_ratio"), [(2, 1), (50, 0.9), (200, 1), (20, 0.02)])
def test_elastic_net_codes_are_optimal(isa, container, dtype, gamma, l1_ratio):
    X = noisy_rows(200, 25).astype(dtype)
    C, convergence = elastic_net_codes(container(X), gamma, l1_ratio)
    assert convergence.converged
    assert C.dtype == dtype
    assert not C.diagonal().any()
    assert kkt_violation(X, C, relative_weights(X, gamma, l1_ratio), l1_ratio) < 1e-3 * l1_ratio


@pytest.mark.parametrize("seed", range(4))
def test_the_lasso_copes_with_dependent_and_nearly_equal_atoms(seed):
    rng = np.random.default_rng(seed)
    X = np.tile(base(20, seed)[0], (3, 1))
    X = normalize_rows(X + rng.choice([0, 1e-9, 1e-4], (len(X), 1)) * rng.normal(size=X.shape))
    C, convergence = elastic_net_codes(X, 500, 1, relative_gamma=False)
    assert convergence.converged
    assert kkt_violation(X, C, 500, 1) < 1e-3


def test_other_targets_reach_the_objective_of_cvxpy():
    X = noisy_rows(40, 10)
    atoms, targets = 3 * X[5:], X[:5]
    C = cvxpy.Variable((5, 35))
    penalty = 0.7 * cvxpy.sum(cvxpy.abs(C)) + 0.15 * cvxpy.sum_squares(C)
    cvxpy.Problem(cvxpy.Minimize(penalty + 10 * cvxpy.sum_squares(targets - C @ atoms))).solve(
        solver="CLARABEL"
    )
    found = elastic_net_codes(atoms, 20, 0.7, relative_gamma=False, targets=targets, tol=1e-8)
    assert_allclose(found.coefficients.toarray(), C.value, atol=1e-4)


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_ensc_follows_its_documented_formula_at_every_mix(l1_ratio):
    X, y = base()
    model = fastsc.EnSC(3, gamma=50, l1_ratio=l1_ratio, random_state=0).fit(X)
    weights = relative_weights(X, 50, l1_ratio) if l1_ratio else 50
    assert (
        kkt_violation(X, sparse.csr_array(model.representation_matrix_), weights, l1_ratio) < 1e-3
    )
    assert same_partition(model.labels_, y)


def test_ssc_solves_the_lasso_at_the_papers_weight():
    X = noisy_rows(150)
    C = fastsc.SSC(3, alpha=1.5).fit(X).representation_matrix_
    assert kkt_violation(X, C, relative_weights(X, 1.5, 1).max(), 1) < 1e-3
    assert np.diff(C.indptr).min() > 0


def test_a_solver_that_stops_short_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        fastsc.EnSC(3, max_iter=3).fit(noisy_rows(100))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_omp_matches_scikit_learn(isa, container):
    X = noisy_rows(300)
    C = omp_codes(container(X), 8).toarray()
    for i in range(0, len(X), 13):
        expected = orthogonal_mp(np.delete(X, i, 0).T, X[i], n_nonzero_coefs=8)
        assert_allclose(C[i], np.insert(expected, i, 0), atol=1e-9)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_omp_stops_once_the_residual_vanishes(dtype):
    X = base()[0].astype(dtype)
    C = fastsc.SSCOMP(3, n_nonzero=500).fit(X).representation_matrix_
    assert np.diff(C.indptr).max() <= 15
    assert_allclose(C @ X, X, atol=1e-5)


@pytest.mark.parametrize("shape", [(30, 8), (12, 50)])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_ridge_matches_a_regression_for_each_row(shape, container):
    X = np.random.default_rng(0).normal(size=shape)
    ridge = Ridge(0.3, fit_intercept=False)
    expected = [np.insert(ridge.fit(np.delete(X, i, 0).T, x).coef_, i, 0) for i, x in enumerate(X)]
    assert_allclose(ridge_codes(container(X), 0.3), expected, atol=1e-9)
    with_own = ridge_codes(container(X), 0.3, zero_diagonal=False)
    assert_allclose(with_own, ridge.fit(X.T, X.T).coef_, atol=1e-9)


def test_tsc_links_each_row_to_the_nearest_in_angle():
    X = noisy_rows(120)
    cosines = abs(off_diagonal(X @ X.T))
    nearest = cosines >= np.sort(cosines, axis=1)[:, [-6]]
    C = fastsc.TSC(3, n_neighbors=6).fit(X).representation_matrix_
    assert_allclose(C.toarray(), nearest * np.exp(-2 * np.arccos(cosines)), atol=1e-9)


def test_codes_do_not_depend_on_the_threads():
    X = noisy_rows().astype(np.float32)
    with fastsc.execution(1):
        serial = elastic_net_codes(X).coefficients
    with fastsc.execution(3):
        assert_array_equal(elastic_net_codes(X).coefficients.toarray(), serial.toarray())


def test_ensc_clusters_real_faces():
    X, y = harness.load("orl_32x32")
    assert fastsc.metrics.accuracy(y, fastsc.EnSC(40, random_state=0).fit_predict(X)) > 0.7


@pytest.mark.parametrize(("dtype", "l1_ratio"), [(np.float64, 0.9), (np.float32, 1.0)])
def test_dense_codes_of_wide_rows_are_optimal(dtype, l1_ratio):
    X = normalize_rows(np.random.default_rng(0).normal(size=(150, 2000)).astype(dtype))
    X[7] = 0
    C, convergence = elastic_net_codes(X, 50, l1_ratio)
    largest = abs(off_diagonal(X @ X.T)).max(axis=1, keepdims=True).clip(1e-9)
    assert convergence.converged
    assert convergence.iterations < C.nnz / len(X)  # An active set takes a step for each atom.
    assert kkt_violation(X, C, 50 * l1_ratio / largest, l1_ratio) < 5e-3
    assert not C.diagonal().any()
