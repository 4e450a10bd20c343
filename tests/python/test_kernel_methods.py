"""The kernel, multi-kernel and manifold families against their objectives."""

import cvxpy as cp
import fastsc
import numpy as np
import pytest
from fastsc import blocks
from fastsc._arrays import to_dense
from fastsc.blocks.kernels import center_kernel, unit_diagonal
from fastsc.sparse.ssc import noise_weight
from numpy.testing import assert_allclose, assert_array_equal
from problems import base, same_partition
from scipy import linalg
from sklearn.datasets import make_circles
from sklearn.metrics.pairwise import rbf_kernel
from view_problems import assert_descends, assert_optimal, small_rows, smoothness_cost

X = small_rows()
N = len(X)
K = rbf_kernel(X, gamma=1)
FEATURES = linalg.sqrtm(K).real
EXACT = {"tol": 1e-7, "max_iter": 50_000}

pytestmark = pytest.mark.filterwarnings("ignore:The affinity graph has")


def codes(model, rows=X, **side):
    return to_dense(model.fit(rows, **side).representation_matrix_)


def test_kssc_minimises_its_objective():
    C = codes(fastsc.KSSC(2, kernel="precomputed", **EXACT), K)
    lam = noise_weight(FEATURES, 20, affine=True)
    assert_optimal(
        C,
        lambda C: cp.sum(cp.abs(C)) + lam / 2 * cp.sum_squares(FEATURES - C @ FEATURES),
        lambda C: [cp.diag(C) == 0, cp.sum(C, axis=1) == 1],
    )


@pytest.mark.parametrize(
    ("name", "loss"),
    [("KLRR", lambda E: cp.sum_squares(E) / 2), ("RKLRR", lambda E: cp.sum(cp.norm(E, axis=1)))],
)
def test_low_rank_kernel_codes_minimise_their_objectives(name, loss):
    model = getattr(fastsc, name)(
        2, kernel="precomputed", lam=0.8, **EXACT if name != "KLRR" else {}
    )
    assert_optimal(codes(model, K), lambda C: cp.normNuc(C) + 0.8 * loss(FEATURES - C @ FEATURES))


@pytest.mark.parametrize(
    ("model", "special_case"),
    [
        (fastsc.KSSC(2, kernel="linear", **EXACT), fastsc.SSC(2, affine=True, **EXACT)),
        (fastsc.KSSC(2, kernel="linear", affine=False, **EXACT), fastsc.SSC(2, **EXACT)),
        (fastsc.RKLRR(2, kernel="linear", lam=1, **EXACT), fastsc.LRR(2, lam=1, **EXACT)),
        (fastsc.LRKSC(2, kernel_weight=1e12, **EXACT), fastsc.KSSC(2, **EXACT)),
        (fastsc.SchattenKSC(2, p=1), fastsc.LRKSC(2)),
        (fastsc.LAKRSC(2, weights="equal", misfit_scale=1e9), fastsc.SchattenKSC(2)),
        (fastsc.LLESSC(2, beta=0, tol=1e-7, max_iter=50_000), fastsc.SSC(2, **EXACT)),
        (fastsc.CMR(2, beta=0, tol=1e-7, max_iter=50_000), fastsc.SSC(2, **EXACT)),
        (fastsc.LLELRR(2, lam=1, beta=0, **EXACT), fastsc.LRR(2, lam=1, **EXACT)),
        (fastsc.LRLER(2, lam=1, beta=0, **EXACT), fastsc.LRR(2, lam=1, **EXACT)),
    ],
    ids=lambda model: type(model).__name__,
)
def test_reductions(model, special_case):
    assert_allclose(codes(model), codes(special_case), atol=2e-3)


@pytest.mark.parametrize("name", ["LRKSC", "SchattenKSC", "LAKRSC"])
def test_learning_the_kernel_lowers_its_rank_and_the_objective(name):
    lam, z = noise_weight(FEATURES, 20, affine=True), K.std()

    def objective(rounds):
        model = getattr(fastsc, name)(2, kernel="precomputed", kernel_weight=30, rank_weight=3)
        C = codes(model.set_params(n_rounds=rounds, **EXACT), K)
        (H,), R = model.learned_kernels_, np.eye(N) - C
        values = np.linalg.eigvalsh(H)[::-1]
        assert (values > 1e-9).sum() < N
        sizes = np.where(values > 1e-9, values, 0) ** (0.5 if name == "LRKSC" else 0.25)
        misfit = np.sum((K - H) ** 2) / 2
        if name == "LAKRSC":
            sizes *= 2 * np.arange(1, N + 1) / (N + 1)
            misfit = z**2 * np.sum(1 - np.exp(-((K - H) ** 2) / (2 * z**2)))
        return abs(C).sum() + lam / 2 * np.trace(R @ H @ R.T) + 3 * sizes.sum() + 30 * misfit

    assert_descends([objective(rounds) for rounds in (1, 2, 4)])


@pytest.mark.parametrize("name", ["KSSC", "KLRR", "RKLRR", "LAKRSC", "SSMKC", "OKMSC", "EKGCSC"])
def test_precomputed_and_callable_kernels_agree(name):
    rows, y = make_circles(160, noise=0.03, factor=0.3, random_state=0)
    rows *= 100

    def kernel(A, B):
        return rbf_kernel(A, B, gamma=1e-3)

    called = getattr(fastsc, name)(2, kernel=kernel, random_state=0).fit(rows[:120])
    given = getattr(fastsc, name)(2, kernel="precomputed", random_state=0)
    given.fit(kernel(rows[:120], rows[:120]))
    assert same_partition(np.r_[called.labels_, called.predict(rows[120:])], y)
    assert same_partition(np.r_[given.labels_, given.predict(kernel(rows[120:], rows[:120]))], y)


@pytest.mark.parametrize("name", ["KLRR", "LLMKL", "MLRSSC"])
def test_bad_kernels_are_named(name):
    model = getattr(fastsc, name)(2, kernel="precomputed")
    for bad, cause in [(X, "must be square"), (np.triu(K), "symmetric"), (1 - K, "not distances")]:
        with pytest.raises(ValueError, match=cause):
            model.fit(bad)
    with pytest.raises(ValueError, match="kernel function must be square"):
        model.set_params(kernel=lambda A, B: A).fit(X)
    with pytest.raises(ValueError, match="kernel must be"):
        model.set_params(kernel="gauss").fit(X)


@pytest.mark.filterwarnings("ignore:.* stopped after 20 iterations")
@pytest.mark.parametrize("name", ["SSMKC", "NKSSMKC", "LLMKL", "OKMSC"])
def test_multi_kernel_methods_descend(name):
    rows, _ = base(15)
    model = getattr(fastsc, name)(3, tol=1e-9, max_iter=20).fit([rows[:, :9], rows[:, 9:]])
    assert_descends(model.objective_history_)
    if name != "OKMSC":
        assert model.kernel_weights_.shape == (24,)
        assert model.kernel_weights_.min() >= 0
        assert model.kernel_weights_.sum() == pytest.approx(1)


def test_a_list_of_kernels_may_be_named_or_precomputed():
    named = fastsc.SSMKC(2, kernel=["linear", rbf_kernel]).fit(X)
    given = fastsc.SSMKC(2, kernel="precomputed").fit([X @ X.T, rbf_kernel(X)])
    assert_allclose(named.kernel_weights_, given.kernel_weights_, atol=1e-6)
    assert_array_equal(given.predict([X @ X.T, rbf_kernel(X)]), given.labels_)


def on_simplex(C):
    return [C >= 0, cp.diag(C) == 0, cp.sum(C, axis=1) == 1]


def test_ssmkc_with_one_kernel_is_optimal():
    model = fastsc.SSMKC(2, kernel="precomputed", tol=1e-10, max_iter=2000).fit(K)
    C, E, centred = cp.Variable((N, N)), cp.Variable((N, N)), unit_diagonal(center_kernel(K))
    cost = (
        cp.sum_squares(centred - C @ centred - E) + cp.sum(cp.norm(E, axis=1)) + cp.sum_squares(C)
    )
    best = cp.Problem(cp.Minimize(cost), on_simplex(C)).solve(solver=cp.CLARABEL)
    assert model.objective_history_[-1] == pytest.approx(best, rel=1e-4)


def test_nkssmkc_with_one_kernel_is_a_truncated_ridge():
    cosines = unit_diagonal(center_kernel(K))
    members = np.argsort(np.argsort(-cosines), axis=1) <= 9
    local = cosines * (members.T @ members.astype(float))
    local = local / local.diagonal() + (local / local.diagonal()).T
    U, s, _ = np.linalg.svd(local)
    expected = U[:, :4] * s[:4] ** 2 / (s[:4] ** 2 + 0.01 * np.sum(s**2)) @ U[:, :4].T
    model = fastsc.NKSSMKC(2, kernel="precomputed", neighbor_share=9 / N, rank=4, alpha=0.01)
    assert_allclose(codes(model, K), expected, atol=1e-4)


def test_llmkl_with_a_fixed_kernel_is_optimal():
    distances = 2 - 2 * K
    model = fastsc.LLMKL(2, kernel="precomputed", kernel_weight=1e9, locality=0.5, beta=1)
    assert_optimal(
        codes(model, K),
        lambda C: (
            (cp.sum_squares(FEATURES - C @ FEATURES) + cp.sum_squares(C)) / 2
            + 0.5 * cp.sum(cp.multiply(distances / distances.mean(), C))
        ),
        on_simplex,
    )


def test_okmsc_without_its_rank_term_is_optimal():
    model = fastsc.OKMSC(2, kernel="precomputed", alpha=1, beta=2, gamma=0, tol=1e-10, max_iter=999)
    C, S = cp.Variable((N, N)), cp.Variable((N, N))
    cost = cp.sum_squares(FEATURES - C @ FEATURES) + cp.sum_squares(C) + 2 * cp.sum_squares(C - S)
    best = cp.Problem(cp.Minimize(cost), on_simplex(S)).solve(solver=cp.CLARABEL)
    assert_allclose(codes(model, K), S.value, atol=1e-3)
    assert model.objective_history_[-1] == pytest.approx(best, rel=1e-5)


@pytest.mark.parametrize("lam", [0.05, 10])
def test_smce_solves_each_rows_problem(lam):
    C = codes(fastsc.SMCE(2, lam=lam, n_neighbors=8))
    for i in range(6):
        near = np.argsort(np.linalg.norm(X - X[i], axis=1))[1:9]
        t, c = np.linalg.norm(X[near] - X[i], axis=1), cp.Variable(8)
        cost = (
            lam * t / t.sum() @ cp.abs(c) + cp.sum_squares(c @ ((X[near] - X[i]) / t[:, None])) / 2
        )
        cp.Problem(cp.Minimize(cost), [cp.sum(c) == 1]).solve(solver=cp.CLARABEL)
        assert_allclose(C[i, near], c.value / t / np.sum(c.value / t), atol=1e-3)


def test_smr_solves_its_sylvester_equation():
    L, G = blocks.laplacian(blocks.neighbor_graph(X, 3)).toarray() / 18 + 0.01 * np.eye(N), X @ X.T
    assert_allclose(codes(fastsc.SMR(2)), linalg.solve_sylvester(L, 20 * G, 20 * G), atol=1e-8)


def test_laplrr_minimises_its_objective():
    L = blocks.laplacian(blocks.neighbor_graph(X))
    assert_optimal(
        codes(fastsc.LapLRR(2, lam=10, beta=1, **EXACT)),
        lambda C: cp.normNuc(C) + 5 * cp.sum_squares(X - C @ X) + smoothness_cost(L, C),
        lambda C: [C >= 0],
    )


def test_lle_methods_minimise_their_objectives():
    L, lam = blocks.lle_laplacian(X), noise_weight(X, 20)
    assert_optimal(
        codes(fastsc.LLESSC(2, **EXACT)),
        lambda C: cp.sum(cp.abs(C)) + lam / 2 * cp.sum_squares(X - C @ X) + smoothness_cost(L, C),
        lambda C: [cp.diag(C) == 0],
    )
    assert_optimal(
        codes(fastsc.LLELRR(2, lam=1, **EXACT)),
        lambda C: cp.normNuc(C) + cp.sum(cp.norm(X - C @ X, axis=1)) + smoothness_cost(L, C),
    )


def test_lrler_descends_and_is_optimal_for_its_embedding():
    def cost(C, Z):
        embedding = cp.sum_squares(Z - C @ Z) / 2 + smoothness_cost(blocks.lle_laplacian(X), Z)
        return cp.normNuc(C) + cp.sum(cp.norm(X - C @ X, axis=1)) + embedding

    models = [fastsc.LRLER(2, lam=1, n_rounds=rounds, **EXACT).fit(X) for rounds in (1, 2, 5)]
    states = [(model.representation_matrix_, model.local_embedding_) for model in models]
    assert_descends([cost(*state).value for state in states])
    assert_optimal(states[-1][0], lambda C: cost(C, states[-1][1]))


def test_cmr_minimises_its_objective_under_known_labels():
    known = np.r_[0, 0, 1, 1, 0, np.full(N - 5, -1)]
    both = np.outer(known >= 0, known >= 0)
    apart, together = both & (known[:, None] != known), both & (known[:, None] == known)
    L = blocks.laplacian(np.where(both, together, blocks.neighbor_graph(X).toarray()))
    model, lam = fastsc.CMR(2, **EXACT), noise_weight(X, 20)
    assert_optimal(
        codes(model, partial_labels=known),
        lambda C: cp.sum(cp.abs(C)) + lam / 2 * cp.sum_squares(X - C @ X) + smoothness_cost(L, C),
        lambda C: [cp.diag(C) == 0, cp.multiply(apart, C) == 0],
    )
    W = to_dense(model.affinity_matrix_)
    assert W[0, 1] == W.max()
    assert W[0, 2] == 0
