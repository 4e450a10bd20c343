import cvxpy as cp
import numpy as np
import pytest
from fastsc.blocks import Penalty, l1, nuclear, simplex, smoothness
from numpy.testing import assert_allclose

P, EPSILON = 0.6, 0.05


def minimax_concave(x, t):
    return np.where(x < t / P, x - P * x**2 / (2 * t), t / (2 * P))


FUNCTIONS = {
    "soft": lambda x, t: x,
    "ridge": lambda x, t: x**2 / 2,
    "hard": lambda x, t: x != 0,
    "firm": minimax_concave,
    "lp": lambda x, t: x**P,
    "logp": lambda x, t: np.log1p(x**P),
    "laplace": lambda x, t: 1 - np.exp(-x / EPSILON),
    "slp": lambda x, t: (x**2 + EPSILON**2) ** (P / 2),
    "logdet": lambda x, t: np.log1p(x**2),
}


def scalar(shape, over="entries", weight=1.0, **masks):
    return Penalty(shape, over, weight, p=P, epsilon=EPSILON, **masks)


@pytest.mark.parametrize("t", [0.01, 0.7, 9.0])
@pytest.mark.parametrize("shape", FUNCTIONS)
def test_no_point_of_a_fine_grid_is_cheaper(shape, t, isa):
    v = np.linspace(-12, 12, 203) ** 3 / 144
    x = scalar(shape).prox(v[None], t)[0]
    grid = np.linspace(0, 1, 2001)[:, None] * v

    def cost(x):
        return t * FUNCTIONS[shape](abs(x), t) + (x - v) ** 2 / 2

    assert (cost(x) <= cost(grid).min(axis=0) + 1e-12).all()


def test_nonneg_and_the_hard_end_of_firm():
    v = np.array([[-3.0, 0.5, 3.0] * 7])
    assert_allclose(Penalty("nonneg").prox(v), np.maximum(v - 1, 0))
    assert_allclose(Penalty("firm", p=1).prox(v), v * (abs(v) > 1))


@pytest.mark.parametrize("shape", ["lp", "logp", "laplace", "slp", "logdet"])
def test_the_table_for_large_float32_matrices_matches_the_exact_operator(shape):
    rng = np.random.default_rng(0)
    V = (rng.normal(size=(150, 150)) * 10 ** rng.uniform(-6, 3, (150, 150))).astype(np.float32)
    error = scalar(shape).prox(V, 0.3) - scalar(shape).prox(V.astype(float), 0.3)
    assert (abs(error) <= 5e-5 * abs(V)).all()


@pytest.mark.parametrize("shape", FUNCTIONS)
@pytest.mark.parametrize("size", [(9, 6), (6, 9)])
def test_lifts_shrink_norms_and_singular_values(shape, size):
    V = np.random.default_rng(0).normal(size=size)
    for over, axis in [("rows", 1), ("columns", 0)]:
        norms = np.linalg.norm(V, axis=axis)
        weights = np.linspace(0.5, 3, len(norms))
        factors = np.expand_dims(scalar(shape).shrink(norms, weights) / norms, axis)
        assert_allclose(scalar(shape, over, weights).prox(V), V * factors, atol=1e-12)
    U, s, Vt = np.linalg.svd(V, full_matrices=False)
    weights = np.linspace(1, 2, 6)
    expected = U * scalar(shape).shrink(s, weights) @ Vt
    assert_allclose(scalar(shape, "singular_values", weights).prox(V), expected, atol=1e-9)


def test_masks_the_simplex_and_smoothness_match_cvxpy():
    rng = np.random.default_rng(0)
    V, weights, forbidden = rng.normal(size=(7, 7)), rng.random((7, 7)), rng.random((7, 7)) < 0.2
    masks = {"zero_diagonal": True, "forbidden": forbidden}
    X, B = cp.Variable((7, 7)), rng.normal(size=(4, 7))
    zeros = [cp.diag(X) == 0, X[forbidden] == 0]
    for penalty, value, constraints in [
        (l1(weights, **masks), cp.sum(cp.multiply(weights, cp.abs(X))), zeros),
        (Penalty("soft", "columns", **masks), cp.sum(cp.norm(X, axis=0)), zeros),
        (simplex(**masks), 0, [*zeros, X >= 0, cp.sum(X, axis=1) == 1]),
        (smoothness(B.T @ B, 3), 3 * cp.sum_squares(B @ X) / 2, []),
    ]:
        objective = cp.Minimize(0.8 * value + cp.sum_squares(X - V) / 2)
        cp.Problem(objective, constraints).solve("CLARABEL")
        assert_allclose(penalty.prox(V, 0.8), X.value, atol=2e-4)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: l1(-1.0), "negative"),
        (lambda: Penalty("cubic"), "shape must be"),
        (lambda: nuclear(np.array([2.0, 1.0])), "must not fall"),
        (lambda: l1(np.ones((2, 3))).prox(np.eye(3)), "one weight for each"),
        (lambda: l1(forbidden=np.ones((2, 3), bool)).prox(np.eye(3)), "mask"),
        (lambda: simplex(zero_diagonal=True).prox(np.eye(1)), "not forbidden"),
    ],
)
def test_bad_penalties_are_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
