"""MLRSSC, TSVDMSC and EGCSC in plain NumPy and SciPy, for unit rows: peers and test oracles.

They take the savings that need no insight: systems are factorised once, and only half of a
symmetric spectrum is decomposed.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh, svds
from sklearn.cluster import KMeans
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize

norm = np.linalg.norm


def _svt(A: Any, tau: float) -> Any:
    U, s, Vt = np.linalg.svd(A, full_matrices=False)
    return (U * np.maximum(s - tau, 0)[..., None, :]) @ Vt


def cut(W: Any, k: int) -> Any:
    """Normalised spectral clustering of a dense affinity."""
    scale = 1 / np.sqrt(W.sum(axis=1))
    vectors = eigsh(W * scale[:, None] * scale, k, which="LA", tol=1e-6, v0=scale**-2, ncv=40)[1]
    return KMeans(k, n_init=20, random_state=0).fit_predict(normalize(vectors))


def mlrssc(
    views: list[Any], lam: float, share: float, coupling: float, tol: float, max_iter: int
) -> tuple[Any, int]:
    """The pairwise form, by ADMM with three copies and one balanced mu."""
    grams = [lam * (X @ X.T) for X in views]
    grams = [G.toarray() if sparse.issparse(G) else G for G in grams]
    n, count, mu = len(grams[0]), len(views), 1.0
    J, Y = np.zeros((2, 3, count, n, n))
    inverses = np.linalg.inv(np.array(grams) + 3 * mu * np.eye(n))
    for iteration in range(1, max_iter + 1):
        C = (grams + (mu * J - Y).sum(axis=0)) @ inverses
        T, last = C + Y / mu, J
        sparse_copy = np.sign(T[0]) * np.maximum(abs(T[0]) - (1 - share) / mu, 0) * (1 - np.eye(n))
        mean = T[2].mean(axis=0)
        agreed = mean + (T[2] - mean) / (1 + 2 * coupling * count / mu)
        J = np.array([sparse_copy, _svt(T[1], share / mu), agreed])
        Y += mu * (C - J)
        primal, dual = norm(C - J) / max(norm(J), 1), mu * norm(J - last) / norm(Y)
        if max(primal, dual) <= tol:
            break
        if iteration % 3 == 0 and max(primal / dual, dual / primal) > 3:
            mu *= 2 if primal > dual else 0.5
            inverses = np.linalg.inv(np.array(grams) + 3 * mu * np.eye(n))
    return J[0], iteration


def tsvdmsc(views: list[Any], lam: float, tol: float, max_iter: int) -> tuple[Any, int]:
    """Inexact ALM, with mu doubling from 1e-4."""
    views = [X.toarray() if sparse.issparse(X) else X for X in views]
    n, mu = len(views[0]), 1e-4
    inverses = [np.linalg.inv(X @ X.T + np.eye(n)) for X in views]
    E, Y = ([np.zeros_like(X) for X in views] for _ in range(2))
    C, J, W = np.zeros((3, len(views), n, n))
    for iteration in range(1, max_iter + 1):  # noqa: B007
        for v, X in enumerate(views):
            C[v] = ((X - E[v] + Y[v] / mu) @ X.T + J[v] - W[v] / mu) @ inverses[v]
        misfits = [X - C[v] @ X for v, X in enumerate(views)]
        inputs = [R + y / mu for R, y in zip(misfits, Y, strict=True)]
        kept = np.maximum(1 - lam / mu / np.sqrt(sum((T**2).sum(axis=1) for T in inputs)), 0)
        E = [T * kept[:, None] for T in inputs]
        slices = _svt(np.fft.rfft(C + W / mu).transpose(2, 1, 0), 1 / mu)
        J = np.fft.irfft(slices.transpose(2, 1, 0), n)
        W += mu * (C - J)
        gaps = [R - e for R, e in zip(misfits, E, strict=True)]
        Y = [y + mu * gap for y, gap in zip(Y, gaps, strict=True)]
        mu *= 2
        residuals = [norm(gap) / norm(X) for gap, X in zip(gaps, views, strict=True)]
        if max(*residuals, norm(C - J) / max(norm(J), 1)) <= tol:
            break
    return J, iteration


def egcsc_codes(X: Any, lam: float, n_neighbors: int) -> Any:
    """The paper's closed form, ``K A (A K A + lam I)^-1``."""
    links = kneighbors_graph(X, n_neighbors, include_self=True)
    A = links.multiply(links.T)
    scale = sparse.diags_array(np.ravel(A.sum(axis=1)) ** -0.5)
    filtered = scale @ A @ scale @ X
    return X @ np.linalg.solve(filtered @ filtered.T + lam * np.eye(len(X)), filtered).T


def egcsc(X: Any, k: int) -> Any:
    """The paper's whole method, at its settings for Salinas-A."""
    C = egcsc_codes(normalize(X), 10, 30)
    falling = -np.sort(-abs(C))
    sums = falling.cumsum(axis=1)
    last = np.argmax(sums > 0.8 * sums[:, -1:], axis=1, keepdims=True)
    C[abs(C) < np.take_along_axis(falling, last, axis=1)] = 0
    U, s, _ = svds(C + C.T, 8 * k + 1, v0=np.ones(len(C)))
    rows = normalize(U * np.sqrt(s))
    W = np.maximum(rows @ rows.T, 0) ** 18
    np.fill_diagonal(W, 0)
    return cut(W, k)
