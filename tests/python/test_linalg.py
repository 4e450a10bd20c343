import fastsc
import numpy as np
import pytest
from fastsc.linalg import Factored, polar, row_space, svt, symmetric_eigen, truncated_svd
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator
from sklearn.exceptions import ConvergenceWarning

SIDE = 400
RANKS = np.arange(SIDE)
SPECTRA = {
    "power law": 1 / (1 + RANKS),
    "nearly flat": 2 - RANKS / SIDE,
    "steep": 0.6**RANKS,
    "one huge": np.r_[1e4, 1 / (1 + RANKS[1:])],
    "rank 5": 1.0 * (RANKS < 5),
    "repeated": np.where(RANKS < 21, 1, 0.5 / (1 + RANKS / 30)),
    "identity": np.ones(SIDE),
    "zero": np.zeros(SIDE),
}
FORMS = {
    "tall": lambda A: A,
    "wide": lambda A: A.T.copy(),
    "column-major": np.asfortranarray,
    "sparse": sparse.coo_array,
    "operator": aslinearoperator,
    "wide operator": lambda A: aslinearoperator(A.T),
}
LEFT, RIGHT = (
    np.linalg.qr(np.random.default_rng(n).normal(size=(n, SIDE)))[0] for n in (450, SIDE)
)


def with_spectrum(name):
    return LEFT * SPECTRA[name] @ RIGHT.T


def lapack_svt(A, tau):
    U, s, Vt = np.linalg.svd(A, full_matrices=False)
    return U * np.maximum(s - tau, 0) @ Vt


def check_triplets(A, svd, values, tol=1e-3):
    U, s, Vt = svd
    floor = 2e-7 * values[0]
    assert_allclose(s, values[: len(s)], rtol=tol / 10, atol=floor)
    assert (np.diff(s) <= 0).all()
    assert_allclose(U.T @ U, np.eye(len(s)), atol=1e-8)
    assert_allclose(Vt @ Vt.T, np.eye(len(s)), atol=1e-8)
    residual = np.linalg.norm(A @ Vt.T - U * s, axis=0) + np.linalg.norm(A.T @ U - Vt.T * s, axis=0)
    assert (residual[s > 1e3 * floor] <= 2 * tol * s[s > 1e3 * floor] + floor).all()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", SPECTRA)
def test_leading_triplets(name, form):
    A = FORMS[form](with_spectrum(name))
    check_triplets(A, truncated_svd(A, 24), SPECTRA[name])


@pytest.mark.parametrize("form", ["tall", "wide", "operator"])
@pytest.mark.parametrize("k", [1, 150, SIDE])
def test_any_rank_to_a_tight_tolerance(k, form):
    A = FORMS[form](with_spectrum("power law"))
    check_triplets(A, truncated_svd(A, k, tol=1e-9), SPECTRA["power law"], 1e-9)


@pytest.mark.parametrize("form", ["tall", "wide", "sparse", "operator"])
@pytest.mark.parametrize("name", SPECTRA)
def test_thresholding_finds_the_rank(name, form):
    A, values = FORMS[form](with_spectrum(name)), SPECTRA[name]
    for tau in 0.999 * values[9], 0.7 * values[0], 1.1 * values[0], 0:
        expected = LEFT * np.maximum(values - tau, 0) @ RIGHT.T
        expected = expected.T if form == "wide" else expected
        assert np.linalg.norm(svt(A, tau) - expected) <= 2e-6 * values[0]


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (7, 1), (2, 2), (17, 33)])
def test_tiny_matrices(shape):
    A = np.random.default_rng(0).integers(1, 9, shape)
    for form in A, A.tolist(), sparse.csr_array(A), aslinearoperator(A):
        check_triplets(A, truncated_svd(form, min(shape)), np.linalg.svd(A, compute_uv=False))
        assert_allclose(svt(form, 3), lapack_svt(A, 3), atol=1e-10)


@pytest.mark.parametrize(
    ("dtype", "scale"), [("f4", 1), ("f4", 1e-25), ("f4", 1e25), ("f8", 1e-200), ("f8", 1e200)]
)
def test_any_scale_and_float32(dtype, scale):
    A = (with_spectrum("power law") * scale).astype(dtype)
    s = truncated_svd(A, 5).s
    shrunk = svt(A, 0.3 * scale)
    assert s.dtype == shrunk.dtype == dtype
    assert_allclose(s / scale, SPECTRA["power law"][:5], rtol=1e-5)
    assert_allclose(shrunk / scale, lapack_svt(with_spectrum("power law"), 0.3), atol=1e-6)


def test_a_warm_start_saves_passes_and_still_finds_new_directions():
    A = with_spectrum("nearly flat")
    with pytest.warns(ConvergenceWarning, match="2 iterations"):
        truncated_svd(aslinearoperator(A), 5, max_iter=2)
    start = truncated_svd(A, 5)
    truncated_svd(aslinearoperator(A + 1e-6), 5, max_iter=2, start=start)

    B = with_spectrum("power law")
    start = svt(B, 0.3, factored=True)
    B += 0.5 * np.outer(LEFT[:, 99], RIGHT[:, 99])
    assert_allclose(svt(aslinearoperator(B), 0.3, start=start), lapack_svt(B, 0.3), atol=1e-7)


def test_threads_do_not_change_a_bit():
    A = np.random.default_rng(0).normal(size=(1300, 700)) / (1 + np.arange(700))
    with fastsc.execution(n_jobs=1):
        serial = truncated_svd(A, 8)
    with fastsc.execution(n_jobs=3):
        assert_array_equal(truncated_svd(A, 8).U, serial.U)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n", [1, 2, 3, 17, 49, 50, 131, 401])
def test_eigenpairs_match_lapack(n, dtype, isa):
    B = np.random.default_rng(n).normal(size=(n, n))
    for A in B + B.T, 1e-30 * B[:, :2] @ B[:, :2].T, np.diag(B[0]), np.ones((n, n)), 0 * B:
        values, vectors = symmetric_eigen(A.astype(dtype))
        noise = 200 * np.finfo(dtype).eps
        assert_allclose(values, np.linalg.eigvalsh(A)[::-1], atol=noise * abs(values).max())
        assert_allclose(A @ vectors, vectors * values, atol=noise * abs(values).max())
        assert_allclose(vectors.T @ vectors, np.eye(n), atol=noise)
    assert symmetric_eigen(B + B.T, 1)[1].shape == (n, 1)


@pytest.mark.parametrize("tol", [1e-3, 1e-8])
def test_each_instruction_set(tol, isa):
    A = np.random.default_rng(0).normal(size=(731, 701)) / (1 + np.arange(701)) ** 2
    check_triplets(
        A, truncated_svd(A, 3, tol=tol), np.sqrt(np.linalg.eigvalsh(A.T @ A)[:-4:-1]), tol
    )


def test_row_space_polar_and_factors():
    A = with_spectrum("rank 5")
    space = row_space(A)
    assert len(space.s) == 5
    assert_allclose(space.toarray(), A, atol=1e-12)
    assert_allclose(polar(with_spectrum("nearly flat")), LEFT @ RIGHT.T, atol=1e-10)
    F = Factored(space.U * space.s, space.Vt)
    for product, expected in [
        (F @ RIGHT, A @ RIGHT),
        (LEFT.T @ F, LEFT.T @ A),
        (F @ RIGHT[0], A @ RIGHT[0]),
        (F.T @ F, A.T @ A),
        (truncated_svd(F, 5).toarray(), A),
    ]:
        assert_allclose(product, expected, atol=1e-10)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: truncated_svd(np.eye(3), 4), "more than the 3"),
        (lambda: truncated_svd(np.eye(3), 0), "k must be"),
        (lambda: truncated_svd(np.ones(3), 1), "2-D"),
        (lambda: truncated_svd(np.eye(3) * 1j, 1), "Complex"),
        (lambda: truncated_svd([[1, np.nan], [0, 1]], 1), "NaN"),
        (lambda: truncated_svd(np.eye(3), 1, start=truncated_svd(np.eye(4), 1)), "warm start"),
        (lambda: svt(sparse.csr_array([[1, np.inf]]), 1), "infinity"),
        (lambda: svt(np.eye(3), -1), "tau must be"),
    ],
)
def test_bad_input_is_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
