"""Affinities and the spectral step, against NumPy and LAPACK."""

import fastsc
import numpy as np
import pytest
from fastsc import blocks
from numpy.testing import assert_allclose, assert_array_equal
from problems import blobs, same_partition
from scipy import linalg, sparse

CONTAINERS = [sparse.csr_array.toarray, sparse.csr_array]


def cliques(*sizes):
    W = sparse.block_diag([1 - np.eye(size) for size in sizes], format="csr")
    return sparse.csr_array(W), np.repeat(range(len(sizes)), sizes)


def ring(n):
    W = sparse.eye_array(n, k=1) + sparse.eye_array(n, k=1 - n)
    return sparse.csr_array(W + W.T)


def normalized(W):
    scale = sparse.diags_array(W.sum(axis=1) ** -0.5)
    return scale @ W @ scale


def random_codes():
    rng = np.random.default_rng(0)
    return sparse.csr_array(rng.normal(size=(150, 150)) * (rng.random((150, 150)) < 0.3))


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(("count", "mass"), [(5, 1), (None, 0.7), (20, 0.7), (500, 1)])
def test_keep_largest(container, count, mass):
    C = random_codes()
    expected = np.zeros(C.shape)
    for row, out in zip(C.toarray(), expected, strict=True):
        order = np.argsort(-abs(row))
        needed = np.searchsorted(np.cumsum(abs(row[order])), mass * abs(row).sum()) + 1
        out[order[:needed][:count]] = row[order[:needed][:count]]
    assert_array_equal(blocks.keep_largest(container(C), count, mass=mass).toarray(), expected)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(("norm", "order"), [("l2", 2), ("max", np.inf)])
def test_symmetrize(container, norm, order):
    C = random_codes()
    half = abs(C.toarray()) / np.linalg.norm(C.toarray(), order, axis=1, keepdims=True)
    W = blocks.symmetrize(container(C), norm)
    assert_allclose(sparse.csr_array(W).toarray(), half + half.T)


@pytest.mark.parametrize("power", [1, 3, 4])
def test_cosine_affinity(power):
    C = random_codes().toarray()
    unit = C / np.linalg.norm(C, axis=1, keepdims=True)
    assert_allclose(blocks.cosine_affinity(C, power), abs(unit @ unit.T) ** power, atol=1e-12)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("tol", [1e-4, 1e-7])
@pytest.mark.parametrize("k", [4, 30])
def test_eigenpairs_match_lapack(isa, container, tol, k):
    found = blocks.nearest_neighbors(blobs(500, 4)[0] / [3, 3, 3, 1], 8)
    W = blocks.symmetrize(found.graph(np.exp(-found.values)))
    vectors, values, convergence = blocks.graph_spectrum(container(W), k, tol=tol)
    A = normalized(W)
    assert convergence.converged
    assert_allclose(values, linalg.eigvalsh(A.toarray())[::-1][:k], atol=tol)
    assert_allclose(vectors.T @ vectors, np.eye(k), atol=tol)
    assert np.linalg.norm(A @ vectors - vectors * values, axis=0).max() < 1.5 * tol


@pytest.mark.parametrize("n", [20, 2000])
def test_a_ring_has_its_pairs_of_equal_eigenvalues(n):
    vectors = fastsc.spectral_embedding(ring(n), 5)
    laplacian = np.diag(vectors.T @ (vectors - normalized(ring(n)) @ vectors))
    assert_allclose(vectors.T @ vectors, np.eye(5), atol=1e-5)
    expected = 1 - np.cos(2 * np.pi * np.array([0, 1, 1, 2, 2]) / n)
    assert_allclose(laplacian, expected, rtol=1e-2, atol=1e-7)


@pytest.mark.parametrize("link", [0, 1e-6])
def test_twenty_cliques_give_twenty_equal_eigenvalues(link):
    W, y = cliques(*[150] * 20)
    cut = blocks.cut_graph(W + link * ring(3000), 20)
    assert_allclose(cut.eigenvalues, 1, atol=1e-5)
    assert same_partition(cut.labels, y)


def test_more_components_than_clusters_warn_and_stay_whole():
    W, y = cliques(*[20] * 10)
    with pytest.warns(UserWarning, match="10 connected components.*Raise n_clusters"):
        runs = [fastsc.spectral_clustering(W, 3, random_state=1) for _ in range(10)]
    assert len(set(runs[0])) == 3
    assert len(set(zip(y, runs[0], strict=True))) == 10
    assert (np.array(runs) == runs[0]).all()
    assert same_partition(fastsc.spectral_clustering(W, 10), y)


def test_an_identity_affinity_is_cut_the_same_way_each_time():
    runs = np.array([blocks.cut_graph(np.eye(40), 3, random_state=1).labels for _ in range(10)])
    assert (runs == runs[0]).all()


@pytest.mark.parametrize("container", CONTAINERS)
def test_lone_nodes_take_no_cluster(container):
    W, y = cliques(1, 30, 1, 30)
    assert np.isfinite(fastsc.spectral_embedding(container(W), 2)).all()
    labels = fastsc.spectral_clustering(container(W), 2)
    assert same_partition(labels[y % 2 == 1], y[y % 2 == 1])


@pytest.mark.parametrize(
    ("W", "k", "cause"),
    [
        ([[0, -1], [-1, 0]], 2, "negative weights"),
        ([[0, np.nan], [np.nan, 0]], 2, "NaN"),
        ([[0, 1], [0, 0]], 2, "not symmetric"),
        (np.ones((2, 3)), 2, "square"),
        (np.ones((2, 2)), 3, "number of nodes"),
    ],
)
def test_bad_affinities_are_named(W, k, cause):
    with pytest.raises(ValueError, match=cause):
        fastsc.spectral_clustering(W, k)


def test_a_corrupt_sparse_matrix_is_refused():
    W = ring(5)
    W.indices[3] = 77
    with pytest.raises(ValueError, match="ind"):
        fastsc.spectral_clustering(W, 2)
