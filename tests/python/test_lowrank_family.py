from itertools import islice

import cvxpy as cp
import fastsc
import numpy as np
import pytest
from fastsc.blocks.components import ComponentPull
from fastsc.linalg import Factored
from fastsc.linalg.angles import angular_factor, row_factor
from fastsc.lowrank.closed_form import polynomial_threshold
from numpy.testing import assert_allclose
from oracles import (
    check_optimal,
    codes,
    grid_minimum,
    hollow,
    l1,
    l21,
    never_rises,
    noise_weight,
    outlier_weight,
    tight,
    unit_rows,
)
from problems import base, same_partition
from scipy.sparse.csgraph import connected_components, laplacian

X = unit_rows()
U, S, _ = np.linalg.svd(X, full_matrices=False)
LOSSES = {"l21": l21, "l1": l1, "fro": lambda E: cp.sum_squares(E) / 2}


def rounds(model, X, count):
    with fastsc.execution():
        return [np.array(C) for C, _ in islice(model.rounds(X), count)]


@pytest.mark.parametrize("loss", LOSSES)
def test_lrr_is_optimal(loss):
    found = codes(tight("LRR", lam=0.6, loss=loss), X)
    check_optimal(found, lambda C: cp.normNuc(C) + 0.6 * LOSSES[loss](X - C @ X))


def test_lrr_of_clean_data_is_the_shape_interaction_matrix():
    assert_allclose(codes(tight("LRR", lam=1e3), X), U @ U.T, atol=1e-5)


@pytest.mark.parametrize("name", ["LRR", "LatLRR", "SSC"])
def test_gross_errors_are_returned_in_the_units_of_the_input(name):
    clean, y = base(60)
    clean = clean * np.random.default_rng(0).uniform(50, 200, (180, 1))
    clean = np.vstack([clean, -3 * clean[:2], np.zeros(30)])
    errors = np.zeros_like(clean)
    errors[[10, 20, 30], [3, 7, 11]] = 40
    options = {
        "LRR": {"loss": "l1", "similarity": "cosine"},
        "LatLRR": {"lam": 0.3},
        "SSC": {"form": "outliers", "alpha": 10},
    }
    model = getattr(fastsc, name)(3, max_iter=9999, random_state=0, **options[name]).fit(
        clean + errors
    )
    assert same_partition(model.labels_[:180], y)
    assert_allclose(model.recovered_ + model.error_, clean + errors, atol=1e-9)
    assert_allclose(model.error_, errors, atol=4)


@pytest.mark.parametrize("seed", range(3))
def test_angular_and_cosine_factors_of_any_codes(seed):
    rng = np.random.default_rng(seed)
    C = Factored(rng.normal(size=(9, 4)), rng.normal(size=(4, 9)))
    _, s, Vt = np.linalg.svd(np.array(C))
    for given in C, np.array(C):
        assert_allclose(angular_factor(given) @ angular_factor(given).T, Vt.T * s @ Vt, atol=1e-8)
        assert_allclose(row_factor(given) @ row_factor(given).T, np.array(C @ C.T), atol=1e-8)


@pytest.mark.parametrize("similarity", ["magnitude", "cosine", "angular"])
def test_pruning_keeps_the_strongest_links_of_the_full_affinity(similarity):
    model = fastsc.LRSC(2, similarity=similarity, n_nonzero=None)
    full = model.fit(X).affinity_matrix_ * (1 - np.eye(14))
    kept = full * (full >= np.sort(full, axis=1)[:, [-4]]) / 2
    pruned = model.set_params(n_nonzero=4).fit(X).affinity_matrix_
    assert_allclose(pruned.toarray(), kept + kept.T, atol=1e-9)


def test_lrr_forms_no_square_array_unless_asked_and_then_refuses_at_once():
    many = unit_rows(400_000, 3)
    with pytest.raises(MemoryError, match=r"GiB.*EnSC"):
        fastsc.LRR(2, n_nonzero=None).fit(many)
    assert isinstance(fastsc.LRR(2).fit(X).representation_matrix_, Factored)


@pytest.mark.parametrize(
    "name", ["BDR", "LRSSC", "LRSR", "SSCLRSP", "LSS", "GMCLRSSC", "RSSC", "RSIM", "CASS", "LSR"]
)
def test_square_methods_refuse_too_many_rows(name):
    with pytest.raises(MemoryError, match=r"GiB.*EnSC"):
        getattr(fastsc, name)(2).fit(unit_rows(200_000, 3))


@pytest.mark.parametrize("name", ["LRR", "BDR", "LatLRR", "CASS"])
def test_stopping_short_is_reported(name):
    with pytest.warns(UserWarning, match=f"{name} stopped after 2 iterations"):
        model = getattr(fastsc, name)(2, max_iter=2).fit(X)
    assert model.n_iter_ == 2
    assert model.residual_ > model.tol


@pytest.mark.parametrize("zero_diagonal", [False, True])
def test_lsr_is_ridge_regression(zero_diagonal):
    found = codes(fastsc.LSR(lam=0.3, zero_diagonal=zero_diagonal), X)
    objective = lambda C: cp.sum_squares(X - C @ X) + 0.3 * cp.sum_squares(C)  # noqa: E731
    check_optimal(found, objective, lambda C: hollow(C) * zero_diagonal)


@pytest.mark.parametrize("n", [20, 150])
def test_bdr_descends(n):
    X, options = unit_rows(n, 12), {"lam": 2, "gamma": 0.5, "tol": 1e-9}
    pairs = zip(
        *(rounds(fastsc.BDR(2, codes=name, **options), X, 15) for name in "CB"), strict=True
    )
    objectives = [
        ((X - C @ X) ** 2).sum() / 2
        + ((C - B) ** 2).sum()
        + 0.5 * np.linalg.eigvalsh(laplacian(B))[:2].sum()
        for C, B in pairs
    ]
    assert never_rises(objectives)


def test_tracked_eigenvectors_reach_the_exact_ones():
    A, B = (abs(unit_rows(120, 4, seed) @ unit_rows(120, 4, seed).T) ** 20 for seed in (0, 1))
    pull = ComponentPull(3)
    pull.update(A)
    for _ in range(150):
        distances = pull.update(B)
    values, vectors = np.linalg.eigh(laplacian(B))
    assert pull.energy == pytest.approx(values[:3].sum())
    assert_allclose(
        distances, ((vectors[:, None, :3] - vectors[:, :3]) ** 2).sum(axis=2), atol=1e-6
    )


def test_lrsc_is_optimal():
    check_optimal(
        codes(fastsc.LRSC(tau=0.5), X), lambda C: cp.normNuc(C) + cp.sum_squares(X - C @ X) / 4
    )


@pytest.mark.parametrize(("alpha", "tau"), [(5, 10), (0.3, 20), (40, 2)])
def test_polynomial_thresholding_against_a_grid(alpha, tau):
    def cost(s):
        return lambda x: (
            alpha * (s - x) ** 2 / 2
            + np.where(tau * x**2 <= 1, tau * x**2 / 2, 1 - 1 / (2 * tau * x**2 + 1e-300))
        )

    values = np.linspace(0.01, 4, 23)
    expected = [grid_minimum(cost(s), 4) for s in values]
    assert_allclose(polynomial_threshold(values, alpha, tau), expected, atol=1e-4)


def test_lrsc_with_gross_errors_returns_them():
    clean, y = base(60)
    X = clean.copy()
    X[[10, 20, 30], [3, 7, 11]] += 0.4
    model = fastsc.LRSC(3, tau=10, alpha=1, gamma=0.02, random_state=0).fit(X)
    assert same_partition(model.labels_, y)
    assert_allclose(model.error_, X - clean, atol=0.2)


def test_latlrr_of_clean_data_reaches_the_rank():
    model = fastsc.LatLRR(lam=1e3, tol=1e-8)
    C, P = codes(model, X), np.array(model.feature_map_)
    assert_allclose(C @ X + X @ P, X, atol=1e-6)
    assert np.linalg.norm(C, "nuc") + np.linalg.norm(P, "nuc") == pytest.approx(5, rel=1e-3)


def test_irfllrr_at_a_power_of_two_scales_and_ends_feasible():
    model = fastsc.IRFLLRR(p=2, c=0.11, lam=1e3, tol=1e-7)
    assert_allclose(model.shrink(X, 0.5, (8, 2)), X / (1 + 0.11 * 4 * 0.5) ** 3, atol=1e-12)
    assert_allclose(codes(model, X) @ X + X @ model.feature_map_, X, atol=1e-5)


@pytest.mark.parametrize("loss", ["l21", "l1"])
def test_scla_descends(loss):
    # Each round's C, with the A and E that it leads to, found here by plain linear algebra.
    objectives, E = [], 0 * X
    for C in rounds(fastsc.SCLA(alpha=0.4, beta=3, gamma=1, loss=loss), X, 8):
        misfit = np.eye(14) - C
        A = np.linalg.solve(3 * np.eye(14) + misfit.T @ misfit, 3 * (X - E))
        sizes = abs(X - A) if loss == "l1" else np.linalg.norm(X - A, axis=1, keepdims=True)
        E = (X - A) * np.maximum(1 - 0.4 / 6 / sizes, 0)
        fit = 3 * ((X - A - E) ** 2).sum() + ((misfit @ A) ** 2).sum()
        objectives.append(
            np.linalg.slogdet(np.eye(14) + C @ C.T)[1] + 0.4 * LOSSES[loss](E).value + fit
        )
    assert never_rises(objectives)


@pytest.mark.parametrize(
    ("name", "f"), [("SchattenLRR", np.sqrt), ("SLog", lambda x: np.log1p(np.sqrt(x)))]
)
def test_nonconvex_penalties_with_squares_shrink_each_direction(name, f):
    values = [grid_minimum(lambda x, s=s: f(x) + 2 * s**2 * (1 - x) ** 2) for s in S]
    assert_allclose(codes(tight(name, lam=4, loss="fro"), X), U * values @ U.T, atol=2e-3)


def test_wslog_weighs_each_direction_and_without_a_slope_is_slog():
    assert_allclose(codes(tight("WSLog", slope=0), X), codes(tight("SLog"), X), atol=1e-9)
    values = [
        grid_minimum(
            lambda x, i=i: (i + 1) / 3 * np.log1p(np.sqrt(x)) + 2 * S[i] ** 2 * (1 - x) ** 2
        )
        for i in range(5)
    ]
    assert_allclose(codes(tight("WSLog", lam=4, loss="fro"), X), U * values @ U.T, atol=2e-3)


@pytest.mark.parametrize(
    ("name", "options"),
    [("SchattenLRR", {"p": 1}), ("MTFLRR", {"rank": 5}), ("LRSR", {"sparsity": 0})],
)
def test_special_cases_are_lrr(name, options):
    found = codes(tight(name, lam=0.6, **options), X)
    check_optimal(found, lambda C: cp.normNuc(C) + 0.6 * l21(X - C @ X))


def test_mtflrr_keeps_to_its_rank():
    assert np.linalg.matrix_rank(codes(tight("MTFLRR", rank=3, lam=5), X), tol=1e-6) == 3


def test_alrr_is_optimal_within_the_leading_directions():
    found, lead = codes(tight("ALRR", rank=3, lam=0.8), X), U[:, :3]
    assert_allclose(lead @ lead.T @ found @ lead @ lead.T, found, atol=1e-6)
    check_optimal(
        lead.T @ found @ lead, lambda Z: cp.normNuc(Z) + 0.8 * l21(X - lead @ Z @ lead.T @ X)
    )
    assert_allclose(
        codes(tight("ALRR", lam=0.5, loss="fro"), X), codes(fastsc.LRSC(tau=0.5), X), atol=1e-5
    )


def test_rsim_is_block_diagonal_at_the_rank_of_independent_subspaces():
    X, y = base(30)
    model = fastsc.RSIM(3, random_state=0).fit(X * np.arange(1, 91)[:, None])
    assert model.rank_ == 15
    assert model.affinity_matrix_[y[:, None] != y].max() < 1e-12
    assert same_partition(model.labels_, y)


@pytest.mark.parametrize("ratio", [0, 0.4])
def test_lrssc_is_optimal(ratio):
    check_optimal(
        codes(tight("LRSSC", rank_ratio=ratio), X),
        lambda C: (
            ratio * cp.normNuc(C)
            + (1 - ratio) * l1(C)
            + noise_weight(X) * cp.sum_squares(X - C @ X) / 2
        ),
        hollow,
    )


def test_lrsr_is_optimal():
    check_optimal(codes(tight("LRSR"), X), lambda C: cp.normNuc(C) + 0.1 * l1(C) + l21(X - C @ X))


def test_both_stages_of_ssclrsp_are_optimal():
    model = fastsc.SSCLRSP(lam=0.5, alpha=4, tol=1e-6, max_iter=200_000)
    found, Z = codes(model, X), np.array(model.low_rank_codes_)
    check_optimal(Z, lambda C: cp.normNuc(C) + 0.5 * l1(X - C @ X))
    Z /= np.linalg.norm(Z, axis=1, keepdims=True)
    weight = 4 / abs(Z).sum(axis=1).max()
    check_optimal(found, lambda C: l1(C) + weight * l1(Z - C @ Z), hollow, rel=1e-3)


def test_lss_ends_on_the_simplex_with_a_component_for_each_cluster():
    X, y = base(30)
    X += 0.01 * np.random.default_rng(0).normal(size=X.shape)
    model = fastsc.LSS(3, random_state=0).fit(X)
    C = model.representation_matrix_
    assert C.min() == C.diagonal().max() == 0
    assert_allclose(C.sum(axis=1), 1, atol=1e-5)
    assert same_partition(connected_components(C, directed=False)[1], y)
    assert same_partition(model.labels_, y)


def test_gmclrssc_without_concavity_has_the_penalties_of_lrssc():
    model = fastsc.GMCLRSSC(alpha=1.5, mu=0.2, concavity=0, tol=1e-7)
    found = model.solver(X, schedule=None).solve(99_999).solution()
    check_optimal(
        found, lambda C: 0.4 * cp.normNuc(C) + 0.6 * l1(C) + 2.5 * cp.sum_squares(X - C @ X), hollow
    )


@pytest.mark.parametrize("ratio", [0, 0.3])
def test_s0l0lrssc_follows_a_transcription(ratio):
    G, J, Y, mu = X @ X.T, np.zeros((14, 14)), 0, 20
    for _ in range(5):
        C = (G + mu * J - Y) @ np.linalg.inv(G + mu * np.eye(14))
        C /= np.linalg.norm(C, axis=1, keepdims=True)
        T = C + Y / mu
        P, s, Qt = np.linalg.svd(T)
        few = T * (2 * (1 - ratio) / mu < T**2) * (1 - np.eye(14))
        J = ratio * (P * s * (s**2 > 2 * ratio / mu)) @ Qt + (1 - ratio) * few
        Y, mu = Y + mu * (C - J), 3 * mu
    with pytest.warns(UserWarning, match="after 5 iterations"):
        found = codes(fastsc.S0L0LRSSC(rank_ratio=ratio, mu=20, tol=1e-12, max_iter=5), X)
    assert_allclose(found, J, atol=1e-7)
    assert found.diagonal().any() == (ratio > 0)


@pytest.mark.parametrize(
    ("name", "options", "objective"),
    [
        ("LRR", {}, lambda X, C: cp.normNuc(C) + l21(X - C @ X)),
        ("LRSR", {}, lambda X, C: cp.normNuc(C) + 0.1 * l1(C) + l21(X - C @ X)),
        ("L12L21SC", {}, lambda X, C: l21(C.T) + l21(X - C @ X)),
        (
            "LRSSC",
            {},
            lambda X, C: cp.normNuc(C) + l1(C) + noise_weight(X) * cp.sum_squares(X - C @ X),
        ),
        ("SSC", {"form": "outliers"}, lambda X, C: l1(C) + outlier_weight(X) * l1(X - C @ X)),
    ],
)
def test_the_default_tolerance_ends_near_the_optimum(name, options, objective):
    X = unit_rows(20, 30)
    found = codes(getattr(fastsc, name)(**options), X).astype(float)
    constraints = hollow if name in ("L12L21SC", "LRSSC", "SSC") else lambda C: []
    check_optimal(found, lambda C: objective(X, C), constraints, rel=5e-3)


@pytest.mark.parametrize(
    "model",
    [fastsc.LRR(3, loss="l1"), fastsc.LatLRR(3), fastsc.IRFLLRR(3), fastsc.SSCLRSP(3)],
    ids=repr,
)
def test_columns_of_zeros_do_not_turn_the_rows_into_errors(model):
    X, y = fastsc.datasets.make_subspaces(90, random_state=0)
    model.set_params(random_state=0).fit(np.pad(X, ((0, 0), (0, 10_000))))
    assert fastsc.metrics.accuracy(y, model.labels_) == 1
    assert np.linalg.norm(model.error_) < 0.05 * np.linalg.norm(X)
