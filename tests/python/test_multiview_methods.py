"""The multi-view, anchor and graph families against their objectives."""

from itertools import combinations

import cvxpy as cp
import fastsc
import numpy as np
import pytest
import textbook_views
import view_data
from fastsc import blocks
from fastsc._arrays import to_dense
from fastsc.metrics import accuracy
from fastsc.multiview.factorization import deep_semi_nmf
from numpy.testing import assert_allclose
from problems import base, blobs, same_partition
from scipy import linalg, sparse
from sklearn.cluster import KMeans
from view_problems import (
    assert_descends,
    assert_optimal,
    complementary_views,
    planted_graph,
    small_rows,
    smoothness_cost,
    texts,
)

VIEWS = [small_rows(14, d, seed) for seed, d in enumerate((6, 5, 20))]
X = VIEWS[0]
N = len(X)
EXACT = {"tol": 1e-7, "max_iter": 50_000}
WITH_CODES = ["MLRSSC", "RLKMSC", "MVLRSC", "TSVDMSC", "HNLR", "HMRMSC", "DLRSE", "OKMSC"]
WITH_CENTRES = ["MCNMF", "LMVSC", "ESPMVSC"]

pytestmark = pytest.mark.filterwarnings("ignore:The affinity graph has")


def low_rank_sparse_cost(C, views):
    fit = sum(cp.sum_squares(view - C @ view) for view in views) / len(views)
    return 0.6 * cp.normNuc(C) + 0.4 * cp.sum(cp.abs(C)) + 2 * fit


@pytest.mark.parametrize("name", WITH_CODES)
def test_subspaces_in_views_of_any_storage_and_scale(name, tmp_path):
    rows, y = base(50)
    other = rows @ np.random.default_rng(0).standard_normal((30, 20))
    model = getattr(fastsc, name)(3, random_state=0)
    model.fit([rows[:120] * 1e-100, sparse.csr_array(other[:120] * 1e100)])
    fastsc.save(model, tmp_path / "model")
    new = fastsc.load(tmp_path / "model").predict([rows[120:] * 1e-100, other[120:] * 1e100])
    assert same_partition(np.r_[model.labels_, new], y)
    with pytest.raises(ValueError, match=r"views with \[30, 20\] features"):
        model.predict(np.c_[rows, other])


@pytest.mark.parametrize("name", WITH_CENTRES)
def test_blobs_and_texts(name):
    views, y = complementary_views()
    if name == "ESPMVSC":  # Its orthonormal anchors cannot coincide in a view.
        views = [view + 9 * np.eye(8)[4 + y] for view in views]
    model = getattr(fastsc, name)(4, random_state=0)
    assert same_partition(model.fit_predict([views[0] * 1e150, *views[1:]]), y)
    assert accuracy(y, model.fit_predict([texts(y), texts(y, seed=1)])) > 0.95


@pytest.mark.filterwarnings("ignore:.*filled only")
@pytest.mark.parametrize("name", WITH_CENTRES)
def test_more_clusters_than_blobs_stay_finite(name):
    rows = np.repeat(np.eye(2), 20, axis=0) + 1e-6 * np.random.default_rng(0).random((40, 2))
    model = getattr(fastsc, name)(8, random_state=0).fit([rows, rows @ [[0, 1], [-1, 0]]])
    assert np.isfinite(model.embedding_).all()
    assert model.n_clusters_ == len(set(model.labels_))
    assert not set(model.labels_[:20]) & set(model.labels_[20:])


@pytest.mark.parametrize("name", [*WITH_CODES, *WITH_CENTRES, "SSMKC"])
def test_bad_views_are_named_and_a_blank_one_is_harmless(name):
    model = getattr(fastsc, name)(2)
    with pytest.raises(ValueError, match=r"\[14, 13\] rows"):
        model.fit([X, X[1:]])
    with pytest.raises(ValueError, match="needs whole views; SubspaceClustering"):
        model.fit([X, np.r_[X[1:], np.full((1, 6), np.nan)]])
    assert set(model.fit_predict([X, np.zeros((N, 3))])) == {0, 1}


@pytest.mark.parametrize("agreement", ["pairwise", "centroid"])
def test_mlrssc_minimises_its_objective(agreement):
    def cost(stack):
        codes = [stack[N * v : N * (v + 1)] for v in range(3)]
        pairs = (
            combinations(codes, 2)
            if agreement == "pairwise"
            else [(C, sum(codes) / 3) for C in codes]
        )
        own = sum(low_rank_sparse_cost(C, [view]) for C, view in zip(codes, VIEWS, strict=True))
        return own + 0.7 * sum(cp.sum_squares(a - b) for a, b in pairs)

    model = fastsc.MLRSSC(2, lam=4, rank_ratio=0.6, coupling=0.7, agreement=agreement, **EXACT)
    diagonals = np.tile(np.eye(N), (3, 1))
    found = np.vstack(model.fit(VIEWS).view_representations_)
    assert_optimal(found, cost, lambda stack: [cp.multiply(diagonals, stack) == 0])


def test_mvlrsc_minimises_its_objective():
    L = sum(blocks.laplacian(blocks.neighbor_graph(view)) for view in VIEWS) / 3
    assert_optimal(
        fastsc.MVLRSC(2, lam=4, rank_ratio=0.6, beta=1, **EXACT).fit(VIEWS).representation_matrix_,
        lambda C: low_rank_sparse_cost(C, VIEWS) + smoothness_cost(L, C),
        lambda C: [cp.diag(C) == 0],
    )


def test_rlkmsc_is_lakrsc_on_each_view_until_coupled():
    apart = fastsc.RLKMSC(2, coupling=0, **EXACT).fit(VIEWS).view_representations_
    for C, view in zip(apart, VIEWS, strict=True):
        alone = fastsc.LAKRSC(2, weights="equal", **EXACT).fit(view).representation_matrix_
        assert_allclose(C, alone, atol=1e-3)
    tied = fastsc.RLKMSC(2, coupling=30).fit(VIEWS).view_representations_
    assert np.var(tied, axis=0).sum() < 0.05 * np.var(apart, axis=0).sum()


@pytest.mark.filterwarnings("ignore:.* stopped after")
def test_the_textbook_iterations_give_the_same_codes():
    found = fastsc.TSVDMSC(2, lam=0.5, tol=1e-12, max_iter=20).fit(VIEWS).view_representations_
    assert_allclose(found, textbook_views.tsvdmsc(VIEWS, 0.5, 1e-12, 20)[0], atol=1e-6)
    assert abs(np.array(found)).max() > 0.05
    found = fastsc.MLRSSC(2, **EXACT).fit(VIEWS).view_representations_
    assert_allclose(found, textbook_views.mlrssc(VIEWS, 10, 0.9, 0.3, 1e-6, 5000)[0], atol=1e-3)


def test_hnlr_is_tsvdmsc_in_the_limit_and_smoother_with_beta():
    # 1 - exp(-s / e) tends to s / e, and a schedule that doubles is blind to a power of 2.
    soft = fastsc.TSVDMSC(2, lam=0.5).fit(VIEWS).representation_matrix_
    plain = fastsc.HNLR(2, lam=0.5 / 64, epsilon=64, beta=0).fit(VIEWS).representation_matrix_
    assert np.linalg.norm(plain - soft) < 0.1 * np.linalg.norm(soft)
    L = blocks.hypergraph_laplacian(X)
    rough, smooth = (fastsc.HNLR(2, lam=0.5, beta=beta).fit(VIEWS) for beta in (0, 1))
    costs = [smoothness_cost(L, model.view_representations_[0]).value for model in (rough, smooth)]
    assert costs[1] < costs[0] / 2


@pytest.mark.filterwarnings("ignore:.* stopped after")
def test_hmrmsc_follows_its_iteration_and_ends_feasible():
    J, C = np.zeros((2, 3, N, N))
    E, Y = ([np.zeros_like(view) for view in VIEWS] for _ in range(2))
    for mu in (1, 2, 4):
        for v, view in enumerate(VIEWS):
            L = blocks.hypergraph_laplacian(abs(C[v]) + abs(C[v].T), 2).toarray() * (mu > 1)
            right = (mu * (view - E[v]) + Y[v]) @ view.T + 1.6 * J[v]
            C[v] = linalg.solve_sylvester(4 * L, mu * view @ view.T + 1.6 * np.eye(N), right)
        J = blocks.tensor_prox(C, blocks.nuclear(np.array([1, 10, 100]) * 2 / 1.6))
        inputs = np.hstack([view - C[v] @ view + Y[v] / mu for v, view in enumerate(VIEWS)])
        E = np.hsplit(blocks.l21(1 / mu).prox(inputs), [6, 11])
        Y = [Y[v] + mu * (view - C[v] @ view - E[v]) for v, view in enumerate(VIEWS)]
    found = fastsc.HMRMSC(2, tol=1e-9, max_iter=3).fit(VIEWS).view_representations_
    assert_allclose(found, np.array(J) * (1 - np.eye(N)), atol=1e-7)
    assert fastsc.HMRMSC(2, tol=1e-7).fit(VIEWS).residual_ <= 1e-7


@pytest.mark.filterwarnings("ignore:.*filled only")
@pytest.mark.parametrize("name", ["MCNMF", "ESPMVSC"])
def test_factorisations_descend(name):
    views, _ = complementary_views(60)
    model = getattr(fastsc, name)(4, tol=1e-5, max_iter=5000, random_state=0)
    assert_descends(model.fit([*views, views[0][:, :2]]).objective_history_)
    assert model.embedding_.min() >= 0


def test_lmvsc_codes_are_optimal():
    model = fastsc.LMVSC(2, n_anchors=5, alpha=0.3, random_state=0).fit(VIEWS)
    for view, anchors, Z in zip(VIEWS, model.anchors_, model.view_representations_, strict=True):
        assert_optimal(
            Z,
            lambda Z, X=view, D=anchors: (
                cp.sum_squares(X - Z @ D) + 0.3 * X.var(axis=0).sum() * cp.sum_squares(Z)
            ),
            lambda Z: [Z >= 0, cp.sum(Z, axis=1) == 1],
        )


def test_dlrse_gives_a_noise_view_the_least_weight():
    rows, y = base(30)
    noise = np.random.default_rng(0).standard_normal((90, 30))
    model = fastsc.DLRSE(3).fit([rows[:, :20], noise, rows[:, 10:]])
    assert model.view_weights_[1] < model.view_weights_[[0, 2]].min() / 2
    assert same_partition(model.labels_, y)
    for H in deep_semi_nmf(rows, (20, 16)):
        assert H.min() >= 0
        assert_allclose(H @ np.linalg.lstsq(H, rows)[0], rows, atol=1e-4)


def test_egcsc_is_ridge_regression_on_filtered_rows():
    def codes(model, **side):
        return to_dense(model.fit(X, **side).representation_matrix_)

    ridge = codes(fastsc.LSR(2, lam=0.3, zero_diagonal=False))
    assert_allclose(codes(fastsc.EGCSC(2, lam=0.3), adjacency=np.eye(N)), ridge, atol=1e-8)
    expected = textbook_views.egcsc_codes(X, 0.3, 5)
    assert_allclose(codes(fastsc.EGCSC(2, lam=0.3, n_neighbors=5)), expected, atol=1e-8)
    linear = fastsc.EKGCSC(2, lam=0.3, n_neighbors=5, kernel="linear")
    assert_allclose(codes(linear), expected, atol=1e-8)


def test_agcsc_meets_its_constraints_and_tightens_clusters():
    def scatter(rows):
        return sum(rows[y == c].var(axis=0).sum() for c in range(3)) / rows.var(axis=0).sum()

    rows, y = blobs(60)
    model = fastsc.AGCSC(3, tol=1e-7).fit(rows)
    C, F, rows = model.representation_matrix_, model.features_, blocks.normalize_rows(rows)
    assert C.min() == 0 == C.diagonal().max()
    assert_allclose(C, C.T)
    assert_allclose(C.sum(axis=1), 1, atol=1e-5)
    assert_allclose(4 * F + 0.01 * C @ (C @ F - rows), 2 * (C @ rows + rows), atol=1e-5)
    assert scatter(F) < 0.8 * scatter(rows)


@pytest.mark.parametrize("name", ["DLGAMC", "EGCSC"])
def test_a_graph_lifts_weak_rows_past_kmeans(name):
    y = np.arange(400) % 4
    rows, A = texts(y, share=0.15), planted_graph(y, degree=20, inside=0.95)
    found = getattr(fastsc, name)(4, random_state=0).fit(rows, adjacency=A).labels_
    assert (
        accuracy(y, found)
        > accuracy(y, KMeans(4, random_state=0).fit_predict(rows.toarray())) + 0.1
    )


def test_dlgamc_mixes_its_layers_linearly():
    A = blocks.normalized_adjacency(blocks.neighbor_graph(X, 3)).toarray()
    layers = np.array([A @ X, A @ A @ X])
    weights = np.exp((layers * X).sum(axis=2) / np.linalg.norm(layers, axis=2))[..., None]
    found = fastsc.DLGAMC(2, n_layers=2, n_neighbors=3).fit(2 * X).embedding_
    assert_allclose(found, 2 * (weights * layers).sum(axis=0) / weights.sum(axis=0))


def test_egcsc_on_salinas():
    rows, y = view_data.salinas_patches()
    assert accuracy(y, fastsc.EGCSC(6, random_state=0).fit_predict(rows)) > 0.99
