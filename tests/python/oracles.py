"""Independent answers for the self-expressive methods."""

import cvxpy as cp
import fastsc
import numpy as np
import pytest


def unit_rows(n=14, d=5, seed=0):
    X = np.random.default_rng(seed).normal(size=(n, d))
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def codes(model, X):
    """The model's dense codes of rows that are already prepared."""
    with fastsc.execution():
        C = model.represent(X)
    return C.toarray() if hasattr(C, "toarray") else C


def tight(name, **parameters):
    return getattr(fastsc, name)(2, tol=1e-7, max_iter=200_000, **parameters)


def check_optimal(found, objective, constraints=lambda C: [], rel=1e-4):
    """Compare the objective at `found` with cvxpy's minimum."""
    C = cp.Variable(found.shape)
    problem = cp.Problem(cp.Minimize(objective(C)), constraints(C))
    best = problem.solve("CLARABEL")
    C.value = found
    assert problem.objective.value == pytest.approx(best, rel=rel)
    assert all(np.max(constraint.violation()) < 1e-4 for constraint in problem.constraints)


def l1(M):
    return cp.sum(cp.abs(M))


def l21(M):
    return cp.sum(cp.norm(M, axis=1))


def hollow(C):
    return [cp.diag(C) == 0]


def noise_weight(X, alpha=20):
    return alpha / abs(X @ X.T - np.diag((X**2).sum(axis=1))).max(axis=1).min()


def outlier_weight(X, alpha=20):
    return alpha / abs(X).sum(axis=1).max()


def never_rises(values, slack=1e-9):
    return len(values) > 2 and values[-1] < values[0] and (np.diff(values) <= slack).all()


def grid_minimum(cost, top=1.0):
    grid = np.linspace(0, top, 200_001)
    return grid[cost(grid).argmin()]
