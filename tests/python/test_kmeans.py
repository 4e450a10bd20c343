"""k-means against scikit-learn's, and on inputs that trouble it."""

import numpy as np
import pytest
from fastsc import execution
from fastsc.blocks import kmeans, nearest_centers
from numpy.testing import assert_allclose, assert_array_equal
from problems import blobs, same_partition
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans, kmeans_plusplus
from sklearn.datasets import make_blobs


@pytest.mark.parametrize(("n", "d", "k"), [(33, 1, 2), (500, 7, 7), (3001, 40, 13), (40, 300, 1)])
@pytest.mark.parametrize("tol", [0, 1e-2])
def test_equal_starts_give_scikit_learns_result(isa, n, d, k, tol):
    X = np.random.default_rng(n).normal(size=(n, d))
    expected = KMeans(k, init=X[:k], n_init=1, tol=tol).fit(X)
    found = kmeans(X, k, init=X[:k], tol=tol)
    assert_array_equal(found.labels, expected.labels_)
    assert_allclose(found.centers, expected.cluster_centers_, atol=1e-12)
    assert found.inertia == pytest.approx(expected.inertia_)
    assert found.convergence.converged


def test_starts_are_as_good_as_scikit_learns():
    X, _ = make_blobs(1500, 4, centers=25, cluster_std=0.5, random_state=0)
    ours = [kmeans(X, 25, n_init=1, max_iter=0, random_state=s).inertia for s in range(40)]
    starts = [kmeans_plusplus(X, 25, random_state=s)[0] for s in range(40)]
    theirs = [cdist(X, start, "sqeuclidean").min(axis=1).sum() for start in starts]
    assert np.mean(ours) == pytest.approx(np.mean(theirs), rel=0.1)


@pytest.mark.parametrize("n_init", [1, 3])
def test_threads_change_nothing(n_init):
    X = np.random.default_rng(0).normal(size=(6000, 24)).astype(np.float32)
    results = []
    for n_jobs in (1, 3):
        with execution(n_jobs):
            results.append(kmeans(X, 9, n_init=n_init, max_iter=8, random_state=1))
    assert_array_equal(results[0].centers, results[1].centers)
    assert results[0].inertia == results[1].inertia
    assert not results[0].convergence.converged


@pytest.mark.parametrize(
    ("dtype", "scale", "shift"),
    [
        (np.float64, 1e-300, 0),
        (np.float64, 1e300, 0),
        (np.float64, 1, 1e13),
        (np.float32, 1e-35, 0),
        (np.float32, 1e35, 0),
        (np.float32, 1, 1e5),
    ],
)
def test_scale_and_origin_do_not_matter(isa, dtype, scale, shift):
    X, y = blobs()
    X = (X * scale + shift).astype(dtype)
    found = kmeans(X, 3, random_state=0)
    assert same_partition(found.labels, y)
    assert found.centers.dtype == dtype
    assert_array_equal(nearest_centers(X, found.centers), found.labels)


def test_an_emptied_cluster_takes_the_farthest_row():
    found = kmeans([[0.0], [1.0], [2.0], [9.0]], 2, init=np.array([[1.0], [100.0]]))
    assert found.labels.tolist() == [0, 0, 0, 1]
    assert found.centers.ravel().tolist() == [1, 9]


@pytest.mark.parametrize("distinct", [1, 4])
def test_copies_stay_together_when_clusters_outnumber_them(distinct):
    X = np.tile(np.random.default_rng(0).normal(size=(distinct, 5)), (70, 1))
    found = kmeans(X, 6, random_state=0)
    assert same_partition(found.labels, np.arange(len(X)) % distinct)
    assert found.inertia == 0
    assert found.convergence.iterations == 1


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="NaN"):
        kmeans([[0.0], [np.nan], [1.0]], 2)
    with pytest.raises(ValueError, match="n_clusters"):
        kmeans([[0.0], [1.0]], 3)
    with pytest.raises(ValueError, match="init must have shape"):
        kmeans([[0.0], [1.0]], 2, init=np.zeros((2, 2)))
