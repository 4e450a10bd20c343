"""Time the truncated SVD, thresholding and LRR beside their peers.

python bench/lowrank_peers.py [svd | svt | lrr ...]
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import fastsc
import harness
import numpy as np
from fastsc.blocks import normalize_rows
from scipy import linalg
from scipy.sparse.linalg import svds
from sklearn.utils.extmath import randomized_svd

HEADER = ("work", "fastsc", "peer", "peer's time", "gain", "agreement")
Row = tuple[str, float, str, float, str]


def svd() -> Iterator[Row]:
    X = harness.load("gtsrb4", None)[0]
    exact = np.sqrt(linalg.eigvalsh(X.T @ X)[::-1][:50])

    def error(values: Any) -> float:
        return abs(np.sort(values)[::-1] / exact - 1).max()

    peers: dict[str, Callable[[], Any]] = {
        f"{solver.upper()}, tol {tol:g}": partial(svds, X, 50, tol=tol, solver=solver, rng=0)
        for solver in ("propack", "arpack")
        for tol in (1e-1, 1e-2)
    }
    for passes in (4, 7):
        call = partial(randomized_svd, X, 50, n_oversamples=30, n_iter=passes, random_state=0)
        peers[f"randomized_svd, {passes} iterations"] = call
    results = {name: harness.timed(call, 2) for name, call in peers.items()}
    print({name: (round(t, 2), f"{error(found[1]):.0e}") for name, (t, found) in results.items()})
    seconds, name = min((t, name) for name, (t, found) in results.items() if error(found[1]) < 1e-4)
    ours, found = harness.timed(lambda: fastsc.linalg.truncated_svd(X, 50), 5)
    agreement = f"values to {error(found.s):.0e}"
    yield "top 50 triplets of gtsrb4, 4,500 x 3,072", ours, name, seconds, agreement


def svt() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    A = rng.normal(size=(2000, 50)) @ rng.normal(size=(50, 2000)) / 5 + rng.normal(
        size=(2000, 2000)
    )
    seconds, (U, s, Vt) = harness.timed(lambda: linalg.svd(A), 1)
    for tau in 100, s[200], s[1800]:
        rank = np.count_nonzero(s > tau)
        product, exact = harness.timed(lambda t=tau, r=rank: U[:, :r] * (s[:r] - t) @ Vt[:r], 1)
        ours, found = harness.timed(partial(fastsc.linalg.svt, A, tau), 2)
        agreement = f"to {linalg.norm(found - exact) / linalg.norm(exact):.0e}"
        work = f"threshold 2,000 x 2,000 to rank {rank:,}"
        yield work, ours, "LAPACK's SVD", seconds + product, agreement


def inexact_alm(X: Any, lam: float) -> Any:
    """LRR by Liu et al.'s iteration and constants, in the row space. Samples are columns."""
    Q = linalg.orth(X.T)
    A = X @ Q
    inverse = linalg.inv(A.T @ A + np.eye(A.shape[1]))
    Z, Y2 = np.zeros((2, A.shape[1], X.shape[1]))
    E, Y1 = np.zeros((2, *X.shape))
    mu = 1e-6
    while True:
        U, s, Vt = linalg.svd(Z + Y2 / mu, full_matrices=False)
        rank = np.count_nonzero(s > 1 / mu)
        J = U[:, :rank] * (s[:rank] - 1 / mu) @ Vt[:rank]
        Z = inverse @ (A.T @ (X - E + Y1 / mu) + J - Y2 / mu)
        misfit = X - A @ Z
        E = misfit + Y1 / mu
        E *= np.maximum(1 - lam / mu / np.maximum(linalg.norm(E, axis=0), 1e-300), 0)
        if max(abs(misfit - E).max(), abs(Z - J).max()) < 1e-8:
            return Q @ Z
        Y1 += mu * (misfit - E)
        Y2 += mu * (Z - J)
        mu = min(1.1 * mu, 1e10)


def lrr(name: str, title: str) -> Iterator[Row]:
    X = normalize_rows(harness.load(name, 2000)[0])

    def objective(C: Any) -> float:
        return linalg.svdvals(C).sum() + linalg.norm(X - C @ X, axis=1).sum()

    ours, C = harness.timed(lambda: fastsc.LRR(lam=1).represent(X), 2)
    seconds, Z = harness.timed(lambda: inexact_alm(X.T, 1), 1)
    gap = objective(np.array(C, np.float64)) / objective(Z.T) - 1
    yield title, ours, "inexact ALM", seconds, f"objective {gap:+.0e}"


def lrr_on_three_sets() -> Iterator[Row]:
    yield from lrr("orl_32x32", "ORL")
    yield from lrr("usps", "2,000 rows of USPS")
    yield from lrr("coil20", "COIL20")


TABLES = {
    "svd": ("linalg.md", svd),
    "svt": ("linalg.md", svt),
    "lrr": ("self-expression.md", lrr_on_three_sets),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or TABLES:
        page, measure = TABLES[name]
        rows = [
            (work, f"{ours:.2g} s", peer, f"{theirs:.3g} s", f"{theirs / ours:.1f}x", agreement)
            for work, ours, peer, theirs, agreement in measure()
        ]
        harness.publish(page, name, HEADER, rows)
