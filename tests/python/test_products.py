import fastsc
import numpy as np
import pytest
from fastsc.blocks import gram, matmul
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

SHAPES = [(1, 1, 1), (5, 0, 3), (33, 7, 65), (900, 130, 810), (20, 9001, 30), (301, 300, 299)]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("orders", ["CC", "CF", "FC", "FF"])
def test_dense_products_match_numpy(shape, orders):
    rng = np.random.default_rng(0)
    A = np.asarray(rng.normal(size=shape[:2]), order=orders[0])
    B = np.asarray(rng.normal(size=shape[1:]), order=orders[1])
    assert_allclose(matmul(A, B), A @ B, atol=1e-10)
    G = gram(A)
    assert_allclose(G, A @ A.T, atol=1e-9)
    assert_array_equal(G, G.T)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sparse_products_match_scipy(dtype, isa):
    rng = np.random.default_rng(0)
    S = sparse.csr_array(rng.normal(size=(150, 90)) * (rng.random((150, 90)) < 0.1), dtype=dtype)
    B = rng.normal(size=(90, 107)).astype(dtype)
    assert matmul(S, B).dtype == dtype
    assert_allclose(matmul(S, B), S @ B, atol=1e-4)
    assert_allclose(matmul(B.T, S.T), (S @ B).T, atol=1e-4)
    assert_allclose(gram(S), (S @ S.T).toarray(), atol=1e-4)


@pytest.mark.parametrize("shape", SHAPES[3:])
def test_threads_do_not_change_a_bit(shape):
    rng = np.random.default_rng(0)
    A, B = rng.normal(size=shape[:2]), rng.normal(size=shape[1:])
    with fastsc.execution(n_jobs=1):
        serial = matmul(A, B)
    with fastsc.execution(n_jobs=3):
        assert_array_equal(matmul(A, B), serial)


def test_a_corrupt_sparse_matrix_is_refused():
    S = sparse.csr_array(np.eye(3))
    S.indices[1] = 7
    with pytest.raises(ValueError, match="indices"):
        gram(S)
