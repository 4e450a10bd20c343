"""No call from Python can crash the core. Each argument in turn is replaced by hostile values."""

import faulthandler
import multiprocessing
import signal
import sys

import numpy as np
import psutil
import pytest
from fastsc import _core
from scipy import sparse

X = np.random.default_rng(0).normal(size=(24, 5))
G = X @ X.T
W = abs(G)
CODES = sparse.csr_array(np.eye(24, k=1) + np.eye(24, k=-2))
BINS = np.random.default_rng(0).integers(3, size=(24, 5), dtype=np.uint8)
SVD = 3, 0.0, 1e-6, 50, 0, False
START = np.eye(24, 3), np.eye(3, 5)
PENALTY = 0, 1.0, 0.1, 0, 1.0, np.ones((24, 24)), True, np.eye(24, dtype=bool)
NUCLEAR = 0, 1.0, 0.1, 3, 1.0, np.ones((1, 24)), False, np.zeros((0, 0), bool)
U, S, VT = np.linalg.svd(X, full_matrices=False)
DATA = U, S, np.zeros((0, 0)), U * S, np.zeros(24), False
SPLIT = U, S, VT, X, np.zeros(0), False
ERRORS = 0, 1.0, 0.1, 1, 1.0, np.zeros((0, 0)), False, np.zeros((0, 0), bool)
SCHEDULE = 1.0, 1.1, 1e6


def admm(data, copies, loss, weight, tol, relaxation, j, given, new_data, new_penalty):
    solver = _core.Admm_float64(data, list(copies), loss, weight, tol, relaxation)
    for _ in range(2):
        solver.update_code()
        solver.prox_input(j)
        solver.update_copy(j, given)
        solver.update_copy(1, None)
        solver.finish_step()
        solver.copy(j), solver.multiplier(j), solver.mu(j), solver.reweight(j, 1, 0.1)
        solver.set_data(new_data)
        solver.set_penalty(j, new_penalty)


def svd_of_operator(rows, cols, *rest):
    _core.truncated_svd_of_operator(rows, cols, X.__matmul__, X.T.__matmul__, *rest)


CALLS = {
    "assign_to_medoids": (X, X[:3], np.ones((3, 5), bool)),
    "clique": (X, 3, 0.1, False, 3, 1000),
    "column_gram": (X,),
    "cover_with_boxes": (BINS[:4, :2].ravel(), 2),
    "dbscan": (X, 1.0, 3),
    "dip_test": (X[:, 0],),
    "dip_triangles": (G,),
    "elastic_net_codes": (X, X, 20.0, 0.9, True, True, 1e-4, 100),
    "find_copies": (X, 1e-6, True),
    "four_c": (X, 2.0, 3, 2, 0.1, 50.0),
    "hard_threshold_codes": (X, CODES, 0.1, 0.1, 3),
    "keep_largest": (G, 3, 0.9),
    "kmeans": (X, 3, None, 2, 10, 1e-4, 0),
    "kmeans from": (X, 3, X[:3], 2, 10, 1e-4, 0),
    "leading_eigen": (G, 3),
    "local_lp_codes": (X, CODES, 20.0, 0.5, 2),
    "multiply": (X, True, X, False),
    "multiply_rows": (CODES, X),
    "nearest_neighbors": (X, X, 3, 0, True),
    "neighbors_within": (X, X, 1.0, 0, True),
    "normalize_rows": (X, 0),
    "omp_codes": (X, X, 3, 1e-6, True),
    "proclus": (X, 2, 2.0, 2, 0),
    "prox": (G, PENALTY, 0.5),
    "prox of singular values": (G, NUCLEAR, 0.5),
    "ridge_codes": (X, 0.1, True),
    "row_gram": (X,),
    "row_space": (X,),
    "rows_in_cells": (BINS, np.array([0, 2], np.int32), BINS[:2, :2].ravel()),
    "simplex_qp": (G, G, np.ones(24), np.full((24, 24), 1 / 24), False, 1e-6),
    "spectral_clustering": (W, 3, 2, 1e-4, 0),
    "spectral_embedding": (W, 3, 1e-4, 0),
    "subclu": (X, 0.5, 3, 3, 100, True),
    "symmetrize": (G,),
    "trace_lasso_codes": (X, 0.1, 1e-2, 3),
    "truncated_svd": (X, SVD, START),
    "truncated_svd_of_operator": (24, 5, SVD, START),
    "Admm_float64": (
        *(DATA, ((PENALTY, SCHEDULE), (NUCLEAR, SCHEDULE)), 1, 1.0, 1e-6, 1.0),
        *(0, G, DATA, PENALTY),
    ),
    "Admm_float64 with a split loss": (
        *(SPLIT, ((PENALTY, SCHEDULE), (ERRORS, SCHEDULE)), 3, 1.0, 1e-6, 1.0),
        *(0, G, SPLIT, PENALTY),
    ),
}
REFUSALS = ValueError, TypeError, IndexError, OverflowError, RuntimeError, MemoryError, TimeoutError
WRAPPERS = {"Admm_float64": admm, "truncated_svd_of_operator": svd_of_operator}


def hostile_arrays(A):
    yield from (A[:0], A[:1], A[:-1], np.concatenate([A, A]), np.zeros_like(A), np.ones_like(A))
    if A.ndim == 2:
        yield from map(np.ascontiguousarray, (A[:, :0], A[:, :1], A[:, :-1], A.T, np.c_[A, A]))
    if A.dtype.kind in "iu":
        yield from (~A, A + 100)
    if A.dtype.kind == "f":
        yield from (-A, A * 1e300, A * 1e-320, A * np.nan)
        yield from (np.where(A.mean() < A, wild, A) for wild in (np.nan, np.inf, -np.inf))


def hostile(value):
    if isinstance(value, tuple):
        for i, item in enumerate(value):
            yield from ((*value[:i], other, *value[i + 1 :]) for other in hostile(item))
    elif isinstance(value, bool):
        yield not value
    elif isinstance(value, int):
        yield from (-(2**63), -1, 0, 1, 2, 4, 25, 255, 2**31 - 1, 2**63 - 1)
    elif isinstance(value, float):
        yield from (-1.0, 0.0, 1e-320, 1e300, np.inf, np.nan)
    elif value is not None:
        for A in hostile_arrays(value.toarray() if sparse.issparse(value) else value):
            yield A
            if A.ndim == 2 and A.dtype.kind == "f":
                yield sparse.csr_array(A)


def interrupt(*_):
    raise TimeoutError


def attack(name):
    function = WRAPPERS.get(called := name.split()[0]) or getattr(_core, called)
    function(*CALLS[name])
    process = psutil.Process()  # A huge count must fail at once, however large the machine.
    process.rlimit(psutil.RLIMIT_AS, [process.memory_info().vms + 2**31] * 2)
    signal.signal(signal.SIGALRM, interrupt)
    faulthandler.enable(sys.__stderr__)
    for number, arguments in enumerate(hostile(CALLS[name])):
        print(name, number, flush=True)  # The last line tells which call it was.
        scope = _core.Scope(1, print)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.1)  # Some do ask for years of work.
            try:
                function(*arguments)
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
        except REFUSALS:
            pass
        scope.close()


def test_every_function_of_the_core_is_attacked():
    harmless = {"Admm_float32", "Scope", "force_isa", "thread_count", "usable_cores", "widest_isa"}
    public = {name for name in dir(_core) if not name.startswith("_")}
    assert public - harmless == {name.split()[0] for name in CALLS}


@pytest.mark.skipif(sys.platform != "linux", reason="forks, and uses interval timers")
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", CALLS)
def test_hostile_arguments_end_in_a_result_or_an_exception(name):
    child = multiprocessing.get_context("fork").Process(target=attack, args=[name])
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0
