"""The tiled search against brute force."""

import numpy as np
import pytest
from fastsc.blocks import nearest_neighbors, neighbors_within
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

METRICS = ["dot", "abs_dot", "euclidean"]


def brute_force(X, queries, metric):
    """Return the value of every pair, and a score that is lower for nearer ones."""
    X, queries = X.astype(float), queries.astype(float)
    values = cdist(queries, X) if metric == "euclidean" else queries @ X.T
    return values, {"dot": -values, "abs_dot": -abs(values), "euclidean": values.copy()}[metric]


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("n", "d", "count"), [(1300, 37, 7), (90, 1, 89), (700, 200, 150)])
def test_neighbors_are_exact(isa, container, metric, n, d, count):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d)) * rng.lognormal(size=(n, 1))
    values, scores = brute_force(X, X, metric)
    np.fill_diagonal(scores, np.inf)
    expected = np.argsort(scores, axis=1, kind="stable")[:, :count]
    found = nearest_neighbors(container(X), count, metric=metric)
    assert_array_equal(found.indices, expected)
    assert_allclose(found.values, np.take_along_axis(values, expected, 1), atol=1e-9)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metric", METRICS)
def test_ties_go_to_the_lower_row(isa, container, metric):
    rng = np.random.default_rng(1)
    X, queries = (rng.integers(-1, 2, (n, 4)).astype(np.float32) for n in (3000, 50))
    expected = np.argsort(brute_force(X, queries, metric)[1], axis=1, kind="stable")[:, :60]
    found = nearest_neighbors(container(X), 60, metric=metric, queries=container(queries))
    assert_array_equal(found.indices, expected)


@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_tight_groups_far_from_the_origin_are_resolved(scale):
    rng = np.random.default_rng(2)
    X = 1e6 + 1e3 * rng.integers(2, size=(800, 1)) + 1e-3 * rng.normal(size=(800, 5))
    expected = np.argsort(cdist(X, X), axis=1)[:, 1:4]
    assert_array_equal(nearest_neighbors(X * scale, 3).indices, expected)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("metric", "bound"), [("dot", 2), ("abs_dot", 3), ("euclidean", 2)])
def test_radius_search_includes_its_border_and_zero_distances(isa, container, metric, bound):
    X = np.random.default_rng(3).integers(-2, 3, (900, 4)).astype(float)
    values, scores = brute_force(X, X, metric)
    inside = scores <= (bound if metric == "euclidean" else -bound)
    np.fill_diagonal(inside, False)
    found = neighbors_within(container(X), bound, metric=metric).tocoo()
    assert_array_equal(found.coords, np.nonzero(inside))
    assert_allclose(found.data, values[inside])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"n_neighbors": 5}, "neighbours"),
        ({"n_neighbors": 1, "metric": "cosine"}, "metric"),
        ({"n_neighbors": 1, "queries": np.ones((2, 3))}, "columns"),
        ({"n_neighbors": 1, "queries": np.full((2, 5), np.nan)}, "NaN"),
    ],
)
def test_bad_searches_are_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        nearest_neighbors(np.eye(5), **arguments)
