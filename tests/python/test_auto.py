"""The automatic default, on problems whose answers are known."""

import fastsc
import harness
import numpy as np
import pandas as pd
import pytest
import textbook
from fastsc import SubspaceClustering
from fastsc.auto.partitions import leakage, modularity, mutual_information, rand_indices
from fastsc.pipeline.flats import fit_flat, flat_distances
from numpy.testing import assert_allclose, assert_array_equal
from problems import base, blobs, same_partition
from scipy import linalg, sparse
from sklearn.cluster import DBSCAN
from sklearn.datasets import load_digits, make_blobs
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics import normalized_mutual_info_score, roc_auc_score


def fit(X, k=None, **parameters):
    return SubspaceClustering(k, random_state=0, **parameters).fit(X)


@pytest.fixture(scope="module")
def digits():
    X, y = load_digits(return_X_y=True)
    return X[:900], y[:900], fit(X[:700], 10)


@pytest.mark.parametrize("name", textbook.PROBLEMS)
def test_textbook_problems_are_solved_and_predicted(name):
    X, y = textbook.PROBLEMS[name](0)
    model = fit(X, y.max() + 1, missing="impute")
    inliers = y >= 0
    assert ari(y[inliers], model.labels_[inliers]) >= 0.98
    assert ari(y[inliers], model.predict(X[inliers])) >= 0.98
    assert model.confidence_.min() >= 0
    assert model.confidence_.max() <= 1 + 1e-6
    if not inliers.all():  # In the plane, some outliers land inside the blobs.
        assert roc_auc_score(~inliers, model.outlier_scores_) > (0.9 if X.shape[1] < 3 else 0.98)


@pytest.mark.parametrize("seed", [0, 3, 9, 18])
def test_the_number_of_subspaces_is_found(seed):
    X, y = textbook.random_union(seed)
    model = fit(X)
    scores = model.cluster_count_scores_
    assert model.n_clusters_ == y.max() + 1 == max(scores, key=scores.get)
    assert f"chose {y.max() + 1}, clear" in model.summary()


@pytest.mark.parametrize("seed", [219, 251])
def test_a_plane_is_not_counted_by_its_sectors_nor_close_flats_as_one(seed):
    X, y = textbook.random_union(seed)
    assert fit(X).n_clusters_ == y.max() + 1


def test_more_than_fifty_subspaces_are_counted():
    assert fit(textbook.subspaces(0, [15] * 60, 100, 3)[0]).n_clusters_ == 60


@pytest.mark.parametrize("name", ["three planes in R^3", "parallel lines", "rings", "one column"])
def test_shapes_are_counted_whole(name):
    X, y = textbook.PROBLEMS[name](1)
    assert fit(X).n_clusters_ == y.max() + 1


def test_blobs_that_touch_are_counted_beside_a_far_one():
    X, _ = make_blobs(500, centers=[[0, 0], [5, 0], [0, 5], [20, 20]], random_state=0)
    assert fit(X).n_clusters_ == 4


@pytest.mark.parametrize("shape", [(300, 1), (400, 2), (200, 50)])
@pytest.mark.parametrize("law", ["normal", "uniform"])
def test_a_featureless_cloud_is_called_so(law, shape):
    with pytest.warns(UserWarning, match="no clusters"):
        model = fit(getattr(np.random.default_rng(0), law)(size=shape))
    assert model.n_clusters_ == 1
    assert model.cluster_count_clarity_ == "no clusters"


def test_a_doubtful_count_is_called_so(digits):
    model = fit(digits[0][:400])
    assert 7 <= model.n_clusters_ <= 15
    assert "no number is clear" in model.summary()
    assert digits[2].cluster_count_scores_ is None


def test_one_cluster_and_one_for_each_row():
    X, _ = base(10)
    for rows in (X, X[:1], np.ones((5, 3))):
        assert not fit(rows, 1).labels_.any()
    model = fit(X, 30)
    assert sorted(model.labels_) == list(range(30))
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("k", [None, 2, 5])
@pytest.mark.parametrize("n", [6, 11, 25])
@pytest.mark.filterwarnings("ignore::UserWarning")  # Random rows hold no clusters.
def test_awkward_small_tables_get_an_answer(n, k):
    rng = np.random.default_rng(n)
    tables = [rng.normal(size=(n, d)) for d in (1, 3, 5, 80)]
    tables += [rng.integers(0, 2, (n, 70)), np.eye(n, 2 * n), np.outer(np.arange(n), [1, 2, 3, 4])]
    for X in tables:
        model = fit(X, k)
        assert k is None or model.n_clusters_ == k
        assert np.isfinite([model.outlier_scores_, model.confidence_]).all()
        assert set(model.predict(X)) <= set(model.labels_)


def test_digits_are_clustered_and_new_ones_placed(digits):
    X, y, model = digits
    assert fastsc.metrics.accuracy(y[:700], model.labels_) > 0.8
    assert fastsc.metrics.accuracy(y[700:], model.predict(X[700:])) > 0.8
    assert max(basis.shape[1] for basis in model.subspaces_) <= 30
    assert "Agreement of the best graphs" in model.summary()


def test_rows_in_the_wrong_cluster_have_less_confidence(digits):
    _, y, model = digits
    commonest = np.array([np.bincount(y[:700][model.labels_ == c]).argmax() for c in range(10)])
    assert roc_auc_score(commonest[model.labels_] == y[:700], model.confidence_) > 0.75


def test_scale_and_threads_change_nothing_in_a_contested_answer(digits, tmp_path):
    X, _, model = digits
    assert_array_equal(fit(X[:700] * 1e-9, 10, n_jobs=1).labels_, model.labels_)
    fastsc.save(model, tmp_path / "model")
    assert_array_equal(fastsc.load(tmp_path / "model").predict(X), model.predict(X))


def test_each_subspace_gets_its_own_dimension():
    X, y = textbook.subspaces(0, [80] * 3, 40, [2, 4, 7], noise=0.02, n_outliers=20)
    model = fit(X, 3)
    found = [model.subspaces_[model.labels_[y == c][0]].shape[1] for c in range(3)]
    assert found == [2, 4, 7]
    assert [basis.shape[1] for basis in fit(blobs()[0], 3).subspaces_] == [0, 0, 0]


@pytest.mark.parametrize("make", [SubspaceClustering, fastsc.EnSC])
def test_a_lone_outlier_cannot_hide_in_its_own_direction(make):
    X, _ = base(30)
    X[17] += np.random.default_rng(0).normal(0, 0.1, 30)
    model = make(3, random_state=0).fit(X)
    assert model.outlier_scores_.argmax() == 17
    assert [basis.shape[1] for basis in model.subspaces_] == [5, 5, 5]


def test_missing_entries_are_completed_from_the_subspace():
    whole, y = base(80)
    X = np.where(np.random.default_rng(0).random(whole.shape) < 0.3, np.nan, whole)
    with pytest.raises(ValueError, match='missing="impute"'):
        fit(X, 3)
    model = fit(pd.DataFrame(X[:200]), 3, missing="impute")
    known = ~np.isnan(X[:200])
    assert_array_equal(model.recovered_[known], X[:200][known])
    assert np.abs(model.recovered_ - whole[:200])[~known].mean() < 0.02 * whole.std()
    assert same_partition(np.r_[model.labels_, model.predict(X[200:])], y)
    assert "Missing entries" in model.summary()
    assert same_partition(fit(sparse.csr_array(X * 1e200), 3, missing="impute").labels_, y)


def test_an_empty_row_or_column_is_no_obstacle():
    X, y = base(40)
    X[0] = X[:, 3] = np.nan
    model = fit(X, 3, missing="impute")
    assert same_partition(model.labels_[1:], y[1:])
    assert np.isfinite(model.transform(X)).all()


def test_corrupted_entries_are_mended_but_markers_are_kept():
    clean, _ = textbook.five_in_100(0)
    X, _ = textbook.damaged(0, 0.1, 20)
    assert np.abs(fit(X, 5).recovered_ - clean).mean() < 0.15 * np.abs(X - clean).mean()
    y = np.arange(400) % 20
    for width in (1, 3):
        marked = np.random.default_rng(0).normal(size=(400, 20 * width))
        marked += 12 * np.eye(20).repeat(width, axis=1)[y]
        model = fit(marked, 20)
        assert model.recovered_ is None
        assert same_partition(model.labels_, y)


def test_sparse_topics_are_found_without_a_dense_copy(monkeypatch):
    X, y = harness.topics(600, 20_000, 4)
    dense = sparse.csr_array.toarray

    def small_only(matrix, *arguments, **options):
        assert matrix.shape[1] != 20_000 or matrix.shape[0] == 1
        return dense(matrix, *arguments, **options)

    monkeypatch.setattr(sparse.csr_array, "toarray", small_only)
    model = fit(X[:500], 4)
    assert ari(y, np.r_[model.labels_, model.predict(X[500:])]) > 0.9


@pytest.mark.parametrize("shape", [(40, 600), (400, 900), (400, 30)])
def test_sparse_flats_match_the_svd(shape):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(shape[0], 3)) @ rng.normal(size=(3, shape[1])) + rng.normal(size=shape[1])
    flat = fit_flat(sparse.csr_array(X), affine=True)
    truth = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)[2][:3].T
    assert_allclose(flat.basis.T @ flat.basis, np.eye(3), atol=1e-9)
    assert linalg.subspace_angles(flat.basis, truth).max() < 1e-6
    assert flat_distances(X, [flat]).max() < 1e-4


@pytest.mark.parametrize("k", [4, 100])
def test_measures_of_partitions_match_their_definitions(k):
    rng = np.random.default_rng(0)
    a, b = rng.integers(0, k, 15 * k), rng.integers(0, 3, 15 * k)
    assert_allclose(rand_indices([a, b])[0, 1], ari(a, b))
    assert_allclose(mutual_information([a, b])[0, 1], normalized_mutual_info_score(a, b), atol=1e-5)
    path = np.eye(4, k=1) + np.eye(4, k=-1)
    for W in (path, sparse.csr_array(path)):
        assert_allclose(leakage(W, np.array([0, 0, 1, 1])), 1 / 3)
        assert_allclose(modularity(W, np.array([0, 0, 1, 1])), 2 / 3 - 1 / 2)


def test_tune_finds_the_working_setting_of_any_clusterer():
    X, y = textbook.moons(0)
    given = DBSCAN()
    tuning = fastsc.tune(given, X, {"eps": [0.001, 0.05, 0.2, 2.0]}, random_state=0)
    assert tuning.params == {"eps": 0.2}
    assert same_partition(tuning.estimator.labels_, y)
    assert not hasattr(given, "labels_")
    X, y = base(40)
    tuning = fastsc.tune(fastsc.TSC(), X, {"n_clusters": [2, 3, 6]}, random_state=0)
    assert tuning.params == {"n_clusters": 3}
    with pytest.raises(ValueError, match="gama"):
        fastsc.tune(fastsc.EnSC(3), X, {"gama": [1]})
