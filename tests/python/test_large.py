"""The default on many rows: in memory, sparse, and on disk."""

import tracemalloc

import fastsc
import h5py
import harness
import numpy as np
import pandas as pd
import pytest
from fastsc import SubspaceClustering
from fastsc.blocks import blockwise
from fastsc.datasets import make_subspaces
from fastsc.large import sampling
from fastsc.metrics import accuracy
from numpy.testing import assert_allclose, assert_array_equal
from problems import blobs, same_partition
from scipy import linalg, sparse
from sklearn.datasets import load_digits, make_circles
from sklearn.metrics import adjusted_rand_score


@pytest.fixture(autouse=True)
def _small_route(monkeypatch):
    """Let a few thousand rows reach every stage."""
    monkeypatch.setattr(sampling, "_SAMPLE_ROWS", 400)
    monkeypatch.setattr(sampling, "_SUSPECTS", 300)
    monkeypatch.setattr(blockwise, "_BLOCK_ENTRIES", 2**16)


def subspaces(n=6000, k=3, **options):
    return make_subspaces(n, 30, n_clusters=k, noise=0.05, random_state=0, **options)


def fit(X, k=3, **parameters):
    return SubspaceClustering(k, random_state=0, **parameters).fit(X)


def test_every_attribute_covers_every_row(tmp_path):
    X, y = subspaces()
    X[17] = np.random.default_rng(0).normal(size=30) / 30**0.5
    model = fit(X, None)
    assert same_partition(np.delete(model.labels_, 17), np.delete(y, 17))
    assert model.outlier_scores_.argmax() == 17
    assert model.confidence_[17] < 0.6 < np.quantile(model.confidence_, 0.01) <= 1
    assert_array_equal(model.predict(X), model.labels_)
    assert_allclose(model.transform(X).min(axis=1), model.outlier_scores_, rtol=1e-5)
    for label, basis in enumerate(model.subspaces_):
        truth = linalg.svd(X[model.labels_ == label], full_matrices=False)[2][:5].T
        assert linalg.subspace_angles(basis, truth).max() < 0.01
    W = model.affinity_matrix_.tocoo()
    assert W.shape == (6000, 6000)
    assert np.average(y[W.row] == y[W.col], weights=W.data) > 0.95
    assert_array_equal(np.flatnonzero(model.embedding_.any(axis=1)), model.sample_indices_)
    fastsc.save(model, tmp_path / "model")
    assert_array_equal(fastsc.load(tmp_path / "model").predict(X), model.labels_)


def test_containers_and_threads_keep_the_labels(tmp_path):
    X, _ = subspaces()
    expected = fit(X, n_jobs=1).labels_
    frame = pd.DataFrame(X, index=np.arange(6000)[::-1]).add_prefix("x")
    with h5py.File(tmp_path / "rows.h5", "w") as file:
        for given in (frame, X.tolist(), sparse.coo_array(X), file.create_dataset("X", data=X)):
            model = fit(given, n_jobs=3)
            assert same_partition(model.labels_, expected)
            assert_array_equal(model.predict(given), model.labels_)
            assert hasattr(model, "feature_names_in_") == (given is frame)


def test_a_memory_map_is_never_copied(tmp_path):
    X, y = subspaces(150_000)
    np.save(tmp_path / "rows.npy", (1000 * X).astype(np.int16))
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    tracemalloc.start()
    model = fit(mapped)
    labels = model.predict(mapped)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert same_partition(labels, y)
    assert peak < X.nbytes / 2


@pytest.mark.parametrize("k", [4, None])
@pytest.mark.parametrize("rare", [40, 300])
def test_a_rare_subspace_survives(rare, k):
    X, y = subspaces([15_000] * 3 + [rare], 4)
    labels = fit(X, k).labels_
    assert adjusted_rand_score(y, labels) > 0.999
    assert same_partition(y == 3, labels == labels[y == 3][0])


def test_a_rare_blob_survives():
    X, y = blobs(40_000)
    X[:50, 7], y[:50] = X[:50, 7] + 25, 3
    X[:50, :3] = np.random.default_rng(0).normal(size=(50, 3))
    assert same_partition(fit(X, 4).labels_, y)


@pytest.mark.parametrize("d", [1, 2, 4])
def test_the_tails_of_blobs_are_no_clusters(d):
    rng = np.random.default_rng(d)
    y = rng.integers(3, size=70_000)
    assert same_partition(fit(rng.normal(size=(70_000, d)) + 14 * y[:, None]).labels_, y)


def test_rings_stay_whole():
    X, y = make_circles(10_000, noise=0.03, factor=0.4, random_state=0)
    X[0] = 0, 0.7  # Between the rings.
    model = fit(X, 2)
    assert same_partition(model.labels_[1:], y[1:])
    assert model.outlier_scores_.argmax() == 0


def test_missing_entries():
    X, y = subspaces()
    X[np.random.default_rng(0).random(X.shape) < 0.2] = np.nan
    assert adjusted_rand_score(y, fit(X, missing="impute").labels_) > 0.99


def test_rows_that_are_mostly_repeats():
    X, y = subspaces(150)
    copies = np.r_[np.arange(150), np.zeros(20_000, int)]
    assert same_partition(fit(X[copies]).labels_, y[copies])
    with pytest.warns(UserWarning, match="4 distinct rows"):
        assert same_partition(fit(X[np.arange(2000) % 4], 6).labels_, np.arange(2000) % 4)


def test_the_larger_graph_is_as_good_as_a_search_of_all_rows():
    X, y = load_digits(return_X_y=True)
    model = fit(X, 10)
    assert len(model.sample_indices_) == len(X)
    assert accuracy(y, model.labels_) > 0.85


def test_sparse_topics():
    X, y = harness.topics(6000, 5000, 4)
    assert adjusted_rand_score(y, fit(X, 4).labels_) > 0.95


@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_one_bad_entry_is_found(value, cause):
    X, _ = subspaces(20_000)
    X[12_345, 3] = value
    model = SubspaceClustering(3, random_state=0)
    with pytest.raises(ValueError, match=cause):
        model.fit(X)
    assert not hasattr(model, "n_features_in_")
