"""Time the iterative methods at their defaults beside textbook iterations in NumPy.

    python bench/iterations.py [METHOD ...]

With names it only prints; without, it also writes the table of docs/self-expression.md.
"""

import sys
import time
from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple

import fastsc
import harness
import numpy as np
import numpy_iterations as book
from families import rows
from fastsc.blocks import normalize_rows
from fastsc.sparse.ssc import noise_weight, outlier_weight
from numpy.linalg import norm

K, TOL, MAX_ITER = 5, 1e-3, 1000
X = normalize_rows(rows("yaleb_32x32", classes=K)()[0])
LAM, AFFINE_LAM, LE = noise_weight(X, 20), noise_weight(X, 20, True), outlier_weight(X, 20)
# Fixed couplings that serve the peer far better than balancing its residuals from mu = 1.
SSC_MU, LRSR_MU = 20, 5
ENTRY_LAM = 2 / np.sqrt(X.shape[1])


class Case(NamedTuple):
    """On a convex problem, the peer runs until its `objective` is as low as fastsc's."""

    model: Any
    steps: book.Steps
    objective: Callable[[Any], float] | None = None
    is_convex: bool = True


def sparse(V: Any, t: Any) -> Any:
    return book.hollow(book.soft(V, t))


def reweighted() -> book.Prox:
    last = 0

    def prox(V: Any, t: float) -> Any:
        nonlocal last
        last = sparse(V, t * 0.1 / (abs(last) + 0.1))
        return last

    return prox


def by_rows(V: Any, t: float) -> Any:
    return book.norms_shrunk(V, t, 1)


def nonconvex_lrr(name: str, log: bool, weights: Any = 1) -> Case:
    f = (lambda x: np.log1p(x**0.5)) if log else np.sqrt

    def prox(V: Any, t: float) -> Any:
        return book.on_values(
            V, lambda s: book.concave(s, t * weights, f, lambda x: 0.5 / (x**0.5 + log * x))
        )

    def objective(C: Any) -> float:
        values = np.linalg.svd(C, compute_uv=False)
        return (weights * f(values * (values > TOL))).sum() + l21(X - C @ X)

    steps = book.admm(X, by_rows, [prox], [0.1], 1.1, reduced=True)
    return Case(getattr(fastsc, name)(K), steps, objective, is_convex=False)


def frobenius_passes(V: Any, t: float) -> Any:
    def shrink(s: Any) -> Any:
        for _ in range(3):
            s = s / (1 + t / 3 * (s + 1e-16) ** -1.05)
        return s

    return book.on_values(V, shrink)


def l0_average(V: Any, t: float) -> Any:
    return (book.on_values(V, lambda s: book.hard(s, t / 2)) + book.hollow(book.hard(V, t / 2))) / 2


def l1(M: Any) -> float:
    return abs(M).sum()


def l21(M: Any) -> float:
    return norm(M, axis=1).sum()


CASES = {
    "SSC, affine": Case(
        fastsc.SSC(K, affine=True),
        book.admm(X, AFFINE_LAM, [sparse], [SSC_MU], 1, affine=True),
        lambda C: l1(C) + AFFINE_LAM * norm((np.eye(len(X)) - C) @ (X - X.mean(axis=0))) ** 2 / 2,
    ),
    "SSC, outliers": Case(
        fastsc.SSC(K, form="outliers"),
        book.admm(X, lambda V, t: book.soft(V, LE * t), [sparse], [SSC_MU], 1),
        lambda C: l1(C) + LE * l1(X - C @ X),
    ),
    "RSSC": Case(fastsc.RSSC(K), book.admm(X, LAM, [reweighted()], [20], 1.03, max_mu=100)),
    "SSCSLp": Case(
        fastsc.SSCSLp(K),
        book.admm(
            X,
            lambda V, t: book.smoothed_lp(V, LE * t, 1),
            [lambda V, t: book.hollow(book.smoothed_lp(V, t, 0.7))],
            [0.1],
            1.1,
        ),
        lambda C: ((C**2 + 1e-6) ** 0.35).sum() + LE * np.hypot(X - C @ X, 1e-3).sum(),
        is_convex=False,
    ),
    "L12L21SC": Case(
        fastsc.L12L21SC(K),
        book.admm(X, by_rows, [lambda V, t: book.norms_shrunk(book.hollow(V), t, 0)]),
        lambda C: l21(C.T) + l21(X - C @ X),
    ),
    "BDR": Case(fastsc.BDR(K), book.bdr(X, K, 50, 1)),
    "LatLRR": Case(fastsc.LatLRR(K), book.latent(X, ENTRY_LAM, book.svt, 1.1)),
    "IRFLLRR": Case(fastsc.IRFLLRR(K), book.latent(X, ENTRY_LAM, frobenius_passes, 1.12)),
    "SchattenLRR": nonconvex_lrr("SchattenLRR", False),
    "SLog": nonconvex_lrr("SLog", True),
    "WSLog": nonconvex_lrr("WSLog", True, 2 * np.arange(1, len(X) + 1) / (len(X) + 1)),
    "LRSSC": Case(
        fastsc.LRSSC(K),
        book.admm(
            X, LAM, [lambda V, t: sparse(V, t / 2), lambda V, t: book.svt(V, t / 2)], [15, 1.5], 1
        ),
        lambda C: (l1(C) + norm(C, "nuc") + LAM * norm(X - C @ X) ** 2) / 2,
    ),
    "LRSR": Case(
        fastsc.LRSR(K),
        book.admm(X, by_rows, [lambda V, t: book.soft(V, t / 10), book.svt], [LRSR_MU], 1),
        lambda C: l1(C) / 10 + norm(C, "nuc") + l21(X - C @ X),
    ),
    "GMCLRSSC": Case(
        fastsc.GMCLRSSC(K),
        book.admm(
            X,
            1.0,
            [
                lambda V, t: book.on_values(V, lambda s: book.firm(s, t / 1.1, 0.6)),
                lambda V, t: book.hollow(book.firm(V, t / 11, 0.6)),
            ],
            [0.1, 1],
            3,
            unit_codes=True,
        ),
    ),
    "S0L0LRSSC": Case(
        fastsc.S0L0LRSSC(K), book.admm(X, 1.0, [l0_average], [1], 3, unit_codes=True)
    ),
}


def row(name: str, ours: float, theirs: float, counts: str, agreement: str) -> list[str]:
    line = [name, f"{ours:.2g} s", f"{theirs:.2g} s", f"{theirs / ours:.1f}x", counts, agreement]
    print(*line, flush=True)
    return line


def race(name: str) -> list[str]:
    model, steps, objective, is_convex = CASES[name]
    with fastsc.execution():
        ours, C = harness.timed(lambda: np.array(model.represent(X), np.float64), 2)
    goal = objective(C) if objective else 0
    theirs, start, done = 0.0, time.perf_counter(), 0
    for found, residual in islice(steps, MAX_ITER):
        theirs, done = theirs + time.perf_counter() - start, done + 1
        if residual <= TOL and not (
            objective and is_convex and objective(found) > goal * (1 + TOL)
        ):
            break
        start = time.perf_counter()
    if objective:
        agreement = f"objective {goal / objective(found) - 1:+.0e}"
    else:
        agreement = f"codes to {norm(C - found) / norm(found):.0e}"
    return row(name, ours, theirs, f"{model.n_iter_}, {done}", agreement)


def race_k_subspaces() -> list[str]:
    rng = np.random.default_rng(0)
    ours, model = harness.timed(lambda: fastsc.KSubspaces(K, random_state=0).fit(X), 2)
    theirs, best = harness.timed(lambda: min(book.k_subspaces(X, K, 5, rng) for _ in range(10)), 1)
    gap = (model.transform(X).min(axis=1) ** 2).sum() / best - 1
    return row("KSubspaces", ours, theirs, "10 starts each", f"objective {gap:+.0e}")


if __name__ == "__main__":
    names = sys.argv[1:] or [*CASES, "KSubspaces"]
    table = [race_k_subspaces() if name == "KSubspaces" else race(name) for name in names]
    if not sys.argv[1:]:
        header = "method", "fastsc", "NumPy", "gain", "iterations of each", "agreement"
        harness.publish("self-expression.md", "iterations", header, table)
