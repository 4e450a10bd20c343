import cvxpy as cp
import fastsc
import numpy as np
import oracles
import pytest
from fastsc.blocks import Admm, CustomPenalty, Schedule, l1, l21, nuclear, smoothness, squares
from fastsc.linalg import Factored
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

N = 12
RING = 2 * np.eye(N) - np.roll(np.eye(N), 1, 0) - np.roll(np.eye(N), -1, 0)
LOSSES = {
    "squares": (squares(9), lambda E: 9 * cp.sum_squares(E) / 2),
    "l21": (l21(1.2), lambda E: 1.2 * cp.sum(cp.norm(E, axis=1))),
    "l1": (l1(0.7), lambda E: 0.7 * cp.sum(cp.abs(E))),
    "weighted l21": (
        l21(np.arange(1, N + 1) / 5),
        lambda E: np.arange(1, N + 1) / 5 @ cp.norm(E, axis=1),
    ),
}


def samples(n=N, d=5, seed=0):
    return oracles.unit_rows(n, d, seed)


def check_optimal(solver, *problem):
    oracles.check_optimal(np.asarray(solver.solve(50_000).solution()), *problem)
    assert solver.convergence.converged


@pytest.mark.parametrize("affine", [False, True])
@pytest.mark.parametrize("d", [5, 20])
@pytest.mark.parametrize("name", LOSSES)
def test_sparse_codes_are_optimal(name, d, affine):
    X, (loss, value) = samples(d=d), LOSSES[name]
    check_optimal(
        Admm(X, loss, [l1(0.3, zero_diagonal=True)], affine=affine, tol=1e-6),
        lambda C: value(X - C @ X) + 0.3 * cp.sum(cp.abs(C)),
        lambda C: [cp.diag(C) == 0] + [cp.sum(C, axis=1) == 1] * affine,
    )


@pytest.mark.parametrize("own_dictionary", [False, True])
@pytest.mark.parametrize("name", LOSSES)
def test_the_row_space_reduction_is_exact(name, own_dictionary):
    X, (loss, value) = samples(), LOSSES[name]
    D = samples(4, seed=1) if own_dictionary else X
    penalties = [nuclear(), smoothness(sparse.csr_array(RING), 0.2)]
    solver = Admm(X, loss, penalties, dictionary=D if own_dictionary else None, tol=1e-7)
    root = np.eye(N) - np.roll(np.eye(N), 1, 0)
    check_optimal(
        solver, lambda C: value(X - C @ D) + cp.normNuc(C) + 0.1 * cp.sum_squares(root @ C)
    )
    assert isinstance(solver.solution(), Factored)
    assert solver.code.shape == (N, min(D.shape))


def test_exact_self_expression(isa):
    X = samples()
    check_optimal(
        Admm(X, None, [l1(zero_diagonal=True), nuclear()], tol=1e-7),
        lambda C: cp.sum(cp.abs(C)) + cp.normNuc(C),
        lambda C: [cp.diag(C) == 0, C @ X == X],
    )


@pytest.mark.parametrize("affine", [False, True])
def test_sparse_rows_and_new_data_give_the_same_code(affine):
    X = samples()

    def solver(data, **options):
        return Admm(data, squares(9), [l1(zero_diagonal=True)], affine=affine, tol=1e-8, **options)

    moved = solver(samples(seed=1)).solve(5)
    moved.set_data(X)
    for other in solver(sparse.csr_array(X)), moved:
        assert_allclose(other.solve(9999).solution(), solver(X).solve(9999).solution(), atol=1e-5)


def test_steps_follow_the_textbook_with_a_schedule_for_each_copy():
    X = samples()
    shrink = CustomPenalty(lambda V, step: V / (1 + step))
    schedules = [Schedule(0.5, 2, 3), Schedule(4, 1.1), Schedule(2, 1.5)]
    solver = Admm(X, l1(0.2), [l1(0.1), shrink], schedule=schedules, tol=1e-12)
    J, Y = [np.zeros((N, N)), np.zeros((N, N)), 0 * X], [0, 0, 0]
    for iteration in solver.steps(5):
        mu = [min(m * growth ** (iteration - 1), cap) for m, growth, cap in schedules]
        right = (mu[2] * (X - J[2]) + Y[2]) @ X.T + mu[0] * J[0] - Y[0] + mu[1] * J[1] - Y[1]
        C = right @ np.linalg.inv(mu[2] * X @ X.T + (mu[0] + mu[1]) * np.eye(N))
        for j, (value, term) in enumerate([(C, l1(0.1)), (C, shrink), (X - C @ X, l1(0.2))]):
            J[j] = term.prox(value + Y[j] / mu[j], 1 / mu[j])
            Y[j] = Y[j] + mu[j] * (value - J[j])
            assert_allclose(solver.copies[j], J[j], atol=1e-10)
            assert_allclose(solver.multipliers[j], Y[j], atol=1e-10)
    assert solver.convergence[::2] == (5, False)


def test_a_given_copy_and_a_new_penalty_replace_the_first_one():
    first, second, third = (Admm(samples(), squares(9), [l1(w)]) for w in (0.5, 7, 7))
    third.set_penalty(0, l1(0.5))
    for _ in first.steps(8):
        second.update_code()
        second.update_copies({0: l1(0.5).prox(second.prox_input(0), 1 / second.mu(0))})
        third.step()
    assert_array_equal(second.solution(), first.solution())
    assert_array_equal(third.solution(), first.solution())


@pytest.mark.parametrize("name", ["squares", "l21", "l1"])
def test_tiles_threads_and_float32_agree(name):
    def solve(n_jobs, tol):
        with fastsc.execution(n_jobs):
            penalties = [l1(0.1, zero_diagonal=True), nuclear()]
            solver = Admm(
                samples(150, 9), LOSSES[name][0], penalties, schedule=Schedule(9, 1), tol=tol
            )
            return solver.solve(6).solution()

    assert_array_equal(solve(1, 1e-4), solve(3, 1e-4))
    assert_allclose(solve(1, 1e-4), solve(1, 1e-9), atol=1e-4)


def test_identical_rows_share_an_affine_code_evenly():
    solver = Admm(np.ones((4, 3)), squares(), [l1(zero_diagonal=True)], affine=True).solve()
    assert_allclose(solver.solution(), (1 - np.eye(4)) / 3, atol=1e-2)


def test_a_problem_too_large_is_refused_at_once():
    with pytest.raises(MemoryError, match=r"GiB.*EnSC"):
        Admm(np.ones((2_000_000, 1)), squares(), [l1()])
