"""Kernels, Laplacians, the simplex solver and tensor thresholding, against direct formulas."""

import cvxpy as cp
import numpy as np
import pytest
from fastsc import blocks
from fastsc.blocks.kernels import refine_kernel
from fastsc.blocks.sylvester import solve_smooth
from numpy.testing import assert_allclose
from scipy import linalg, sparse
from scipy.spatial.distance import pdist, squareform
from sklearn.manifold._locally_linear import barycenter_kneighbors_graph
from sklearn.metrics import pairwise
from sklearn.neighbors import kneighbors_graph

RNG = np.random.default_rng(0)
X = RNG.standard_normal((25, 6))


def test_kernels_match_scikit_learn():
    gamma = 0.5 / (0.7**2 * np.median(pdist(X) ** 2))
    for rows in (X + 1e6, sparse.csr_array(X)):
        K = blocks.kernel_matrix(rows, bandwidth=0.7)
        assert_allclose(K, pairwise.rbf_kernel(X, gamma=gamma), atol=1e-8)
    K = blocks.kernel_matrix(X, "poly", degree=3, coef0=2)
    assert_allclose(K, pairwise.polynomial_kernel(X, degree=3, gamma=1, coef0=2))


def test_the_bank():
    distances = squareform(pdist(X, "sqeuclidean"))
    expected = [(X @ X.T + a) ** b for a, b in [(0, 1), (0, 2), (0, 4), (1, 2), (1, 4)]]
    expected += [
        np.exp(-distances / t / distances.max()) for t in (0.01, 0.05, 0.1, 1, 10, 50, 100)
    ]
    for K, plain in zip(blocks.kernel_bank(X), expected, strict=True):
        assert_allclose(
            K, plain / np.sqrt(np.outer(plain.diagonal(), plain.diagonal())), atol=1e-12
        )


def test_a_refined_kernel_is_the_optimum():
    K, C = X[:8] @ X[:8].T + np.eye(8), RNG.standard_normal((8, 8)) / 4
    H, R = cp.Variable((8, 8), PSD=True), np.eye(8) - C
    cost = cp.sum_squares(H - K) / 2 + 0.8 * cp.trace(R @ H @ R.T) / 2 + 0.7 * cp.trace(H)
    cp.Problem(cp.Minimize(cost)).solve(solver=cp.CLARABEL)
    B = refine_kernel(K, C, 0.8, blocks.l1(0.7))
    assert_allclose(B @ B.T, H.value, atol=1e-3)


@pytest.mark.parametrize("rows", [X, sparse.csr_array(X)])
def test_graphs_and_laplacians(rows):
    links = kneighbors_graph(X, 4).toarray()
    union = blocks.neighbor_graph(rows, 4)
    assert_allclose(union.toarray(), np.maximum(links, links.T))
    assert_allclose(blocks.neighbor_graph(rows, 4, mutual=True).toarray(), links * links.T)
    assert_allclose(blocks.laplacian(union).toarray(), sparse.csgraph.laplacian(union.toarray()))
    misfit = np.eye(25) - barycenter_kneighbors_graph(X, 4).toarray()
    assert_allclose(blocks.lle_laplacian(rows, 4).toarray(), misfit.T @ misfit, atol=1e-10)
    incidence = (links + np.eye(25)).T
    expected = np.diag(incidence.sum(axis=1)) - incidence @ incidence.T / 5
    assert_allclose(blocks.hypergraph_laplacian(rows, 4).toarray(), expected, atol=1e-12)


def test_smooth_codes_solve_the_sylvester_equation():
    L, R = blocks.laplacian(blocks.neighbor_graph(X)), RNG.standard_normal((25, 25))
    U, s, _ = np.linalg.svd(X, full_matrices=False)
    expected = linalg.solve_sylvester(L.toarray(), X @ X.T + 0.3 * np.eye(25), R)
    assert_allclose(solve_smooth(L, U, s**2, 0.3, R), expected, atol=1e-9)


@pytest.mark.parametrize("seed", range(40))
def test_simplex_solutions_meet_the_optimality_conditions(seed):
    rng = np.random.default_rng(seed)
    m = rng.choice([2, 7, 60])
    atoms = rng.standard_normal((m, rng.choice([1, 3, 80]))) + rng.choice([0, 10])
    atoms[-1] = atoms[0]
    scale = 10.0 ** rng.integers(-8, 8)
    H = scale * (atoms @ atoms.T + rng.choice([0, 5]) * np.eye(m))
    B = scale * (atoms @ atoms.T + rng.standard_normal((m, m)))
    cold = blocks.simplex_qp(H, B, zero_diagonal=True)
    warm = blocks.simplex_qp([H] * m, B, zero_diagonal=True, start=rng.random((m, m)))
    for C in (cold, warm):
        assert C.min() == 0 == C.diagonal().max()
        assert_allclose(C.sum(axis=1), 1)
        gradients = C @ H - B
        least = (gradients + np.diag(np.full(m, np.inf))).min(axis=1)
        assert_allclose((C * gradients).sum(axis=1), least, atol=1e-8 * abs(B).max())


def test_simplex_rejects_what_it_cannot_solve():
    with pytest.raises(ValueError, match="square"):
        blocks.simplex_qp(np.eye(3), np.ones((2, 4)))
    with pytest.raises(ValueError, match="finite"):
        blocks.simplex_qp(np.eye(2), [[np.nan, 0]])
    with pytest.raises(ValueError, match="may use"):
        blocks.simplex_qp([[1]], [[1]], zero_diagonal=True)


@pytest.mark.parametrize("n", [6, 7])
@pytest.mark.parametrize("weight", [2.0, np.array([1.0, 2.0, 8.0])])
def test_tensor_thresholding_is_that_of_each_fourier_slice(n, weight):
    T = RNG.standard_normal((3, 5, n))
    U, s, Vt = np.linalg.svd(np.fft.fft(T).transpose(2, 0, 1), full_matrices=False)
    slices = U * np.maximum(s - 1.5 * weight, 0)[:, None] @ Vt
    expected = np.fft.ifft(slices.transpose(1, 2, 0)).real
    assert_allclose(blocks.tensor_prox(T, blocks.nuclear(weight), 1.5), expected, atol=1e-9)


def test_tensor_thresholding_is_that_of_the_block_circulant_matrix():
    def circulant(T):
        return np.block([[T[..., (i - j) % 6] for j in range(6)] for i in range(6)])

    T = RNG.standard_normal((3, 5, 6))
    U, s, Vt = np.linalg.svd(circulant(T), full_matrices=False)
    shrunk = blocks.tensor_prox(T, blocks.nuclear(4))
    assert_allclose(circulant(np.array(shrunk)), U * np.maximum(s - 4, 0) @ Vt, atol=1e-9)


def test_subspace_affinity_follows_its_definition():
    C = X[:, :3] @ X[:, :3].T + 0.05 * RNG.standard_normal((25, 25))
    kept = blocks.keep_largest(C, mass=0.8).toarray()
    U, s, _ = np.linalg.svd(kept + kept.T)
    expected = pairwise.cosine_similarity(U[:, :3] * np.sqrt(s[:3])).clip(0) ** 5 - np.eye(25)
    assert_allclose(blocks.subspace_affinity(C, 3, mass=0.8, power=5), expected, atol=1e-2)
