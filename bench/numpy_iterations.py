"""Textbook iterations in NumPy and float64, as peers. Each yields codes and a relative residual."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.linalg import norm

Prox = Callable[[Any, float], Any]
Steps = Iterator[tuple[Any, float]]


def soft(V: Any, t: Any) -> Any:
    return np.sign(V) * np.maximum(abs(V) - t, 0)


def hard(V: Any, t: float) -> Any:
    return V * (2 * t < V**2)


def firm(V: Any, t: float, concavity: float) -> Any:
    return np.sign(V) * np.minimum(abs(V), np.maximum(abs(V) - t, 0) / (1 - concavity))


def smoothed_lp(V: Any, t: float, p: float) -> Any:
    """Five fixed-point steps from V and, where the penalty is not convex, from 0 too."""
    X = np.array([V] if p == 1 else [V, 0 * V])
    for _ in range(5):
        X = V / (1 + t * p * (X**2 + 1e-6) ** (p / 2 - 1))
    if p == 1:
        return X[0]
    costs = t * (X**2 + 1e-6) ** (p / 2) + (X - V) ** 2 / 2
    return np.where(costs[0] < costs[1], *X)


def concave(s: Any, t: Any, f: Callable[[Any], Any], slope: Callable[[Any], Any]) -> Any:
    x = s
    for _ in range(30):
        x = np.maximum(s - t * slope(x + 1e-300), 0)
    return x * (t * f(x) + (x - s) ** 2 / 2 < s**2 / 2)


def hollow(V: Any) -> Any:
    np.fill_diagonal(V, 0)
    return V


def norms_shrunk(V: Any, t: float, axis: int) -> Any:
    return V * np.maximum(1 - t / np.maximum(norm(V, axis=axis, keepdims=True), 1e-300), 0)


def on_values(V: Any, shrink: Callable[[Any], Any]) -> Any:
    U, s, Vt = np.linalg.svd(V, full_matrices=False)
    return U * shrink(s) @ Vt


def svt(V: Any, t: float) -> Any:
    return on_values(V, lambda s: soft(s, t))


def admm(
    X: Any,
    loss: float | Prox,
    proxes: Sequence[Prox],
    mus: Sequence[float] = (1.0,),
    growth: float | None = None,
    *,
    affine: bool = False,
    reduced: bool = False,
    unit_codes: bool = False,
    max_mu: float = 1e10,
) -> Steps:
    """One copy for each penalty, and one of the errors unless `loss` is a squared error's weight.

    The dictionary is diagonalised once. Without `growth`, mu balances the residuals.
    """
    U, s, _ = np.linalg.svd(X, full_matrices=False)
    X = D = U * s if reduced else X
    D = np.diag(s) if reduced else D
    basis = None if reduced else U
    mu = np.broadcast_to(mus, len(proxes)).astype(float)
    J, Y = np.zeros((2, len(proxes), len(X), len(D)))
    E, multiplier, G = np.zeros(X.shape), np.zeros(X.shape), X @ D.T

    def solve(B: Any, weight: float) -> Any:
        if basis is None:
            return B / (weight * s**2 + mu.sum())
        return (B - B @ basis * (weight * s**2 / (weight * s**2 + mu.sum())) @ basis.T) / mu.sum()

    for iteration in count(1):
        weight = mu[0] if callable(loss) else loss
        pull = (mu[0] * (X - E) + multiplier) @ D.T if callable(loss) else loss * G
        C = solve(pull + np.tensordot(mu, J, 1) - Y.sum(axis=0), weight)
        if affine:
            direction = solve(np.ones(len(D)), weight)
            C += np.outer(1 - C.sum(axis=1), direction / direction.sum())
        if unit_codes:
            C /= norm(C, axis=1, keepdims=True)
        previous, primal = J[0].copy(), 0.0
        for j, prox in enumerate(proxes):
            J[j] = prox(C + Y[j] / mu[j], 1 / mu[j])
            Y[j] += mu[j] * (gap := C - J[j])
            primal = max(primal, norm(gap) / max(norm(J[j]), 1))
        if callable(loss):
            misfit = X - C @ D
            E = loss(misfit + multiplier / mu[0], 1 / mu[0])
            multiplier += mu[0] * (misfit := misfit - E)
            primal = max(primal, norm(misfit) / norm(X))
        yield J[0] @ U.T if reduced else J[0], primal
        if growth:
            mu = np.minimum(growth * mu, max_mu)
        elif iteration % 10 == 0:
            ratio = abs(C - J[0]).max() / (mu[0] * abs(J[0] - previous).max() + 1e-300)
            mu *= 2 if ratio > 10 else 0.5 if ratio < 0.1 else 1


def latent(X: Any, lam: float, shrink: Prox, growth: float) -> Steps:
    """LatLRR's inexact ALM from the authors' mu, in the row and column spaces."""
    U, s, Vt = np.linalg.svd(X, full_matrices=False)
    (Z, Y1), (P, Y2) = np.zeros((2, *U.shape)), np.zeros((2, *Vt.shape))
    (E, Y), mu = np.zeros((2, *X.shape)), 1e-6
    left, right = U * s, s[:, None] * Vt
    while True:
        J, S = shrink(Z + Y1 / mu, 1 / mu), shrink(P + Y2 / mu, 1 / mu)
        target = X - E + Y / mu
        Z = ((target - left @ P) @ right.T + J - Y1 / mu) / (1 + s**2)
        P = (left.T @ (target - (of_samples := Z @ right)) + S - Y2 / mu) / (1 + s[:, None] ** 2)
        misfit = X - of_samples - left @ P
        E = soft(misfit + Y / mu, lam / mu)
        gaps = misfit - E, Z - J, P - S
        for dual, gap in zip((Y, Y1, Y2), gaps, strict=True):
            dual += mu * gap
        mu *= growth
        yield J @ U.T, max(norm(a) / max(norm(b), 1) for a, b in zip(gaps, (X, J, S), strict=True))


def bdr(X: Any, k: int, lam: float, gamma: float) -> Steps:
    G = X @ X.T
    inverse = np.linalg.inv(G + lam * np.eye(len(X)))
    B = Q = np.zeros(G.shape)
    while True:
        fresh = (G + lam * B) @ inverse
        graph = hollow(np.maximum((fresh + fresh.T - gamma / lam * Q) / 2, 0))
        F = np.linalg.eigh(np.diag(graph.sum(axis=1)) - graph)[1][:, :k]
        Q = (F**2).sum(axis=1) + (F**2).sum(axis=1)[:, None] - 2 * F @ F.T
        yield fresh, abs(graph - B).max()
        B = graph


def k_subspaces(X: Any, k: int, dimension: int, rng: np.random.Generator) -> float:
    """One start from local PCA, to standing labels. Returns the objective."""
    groups = [np.argsort(-abs(X @ x))[: dimension + 3] for x in rng.choice(X, k, replace=False)]
    labels = None
    while True:
        bases = [np.linalg.svd(X[rows], full_matrices=False)[2][:dimension] for rows in groups]
        fits = np.array([((X @ basis.T) ** 2).sum(axis=1) for basis in bases])
        if np.array_equal(labels, labels := fits.argmax(axis=0)):
            return len(X) - fits.max(axis=0).sum()
        groups = [labels == j for j in range(k)]
