"""The default estimator on several views, on a graph, and with known labels."""

import fastsc
import numpy as np
import pandas as pd
import pytest
import view_data
from fastsc import SubspaceClustering
from fastsc.metrics import accuracy
from numpy.testing import assert_allclose, assert_array_equal
from problems import base, blobs, same_partition
from scipy import sparse
from sklearn.datasets import make_circles
from view_problems import complementary_views, planted_graph, texts


def fit(X, k=4, **side):
    return SubspaceClustering(k, random_state=0).fit(X, **side)


def noise(n, d=20, seed=5):
    return np.random.default_rng(seed).standard_normal((n, d))


def test_views_tell_apart_what_none_does_alone():
    views, y = complementary_views()
    assert all(accuracy(y, fit(view).labels_) < 0.9 for view in views)
    model = fit([views[0] * 1e150, pd.DataFrame(views[1]), sparse.coo_array(views[2] * 1e-150)])
    assert same_partition(model.labels_, y)
    assert_allclose(model.view_weights_, 1 / 3, atol=0.1)
    assert "View weights" in model.summary()


def test_words_beside_numbers_and_their_number_of_topics():
    views, y = complementary_views()
    words = [texts(y), texts(y, seed=1).toarray()]
    assert accuracy(y, fit([views[0], *words]).labels_) > 0.97
    assert accuracy(y, fit(words, None).labels_) > 0.97


@pytest.mark.parametrize("useless", [noise(240), noise(240, 1) * 1e6, np.ones((240, 3))])
def test_a_useless_view_gets_no_weight(useless):
    views, y = complementary_views()
    model = fit([*views, useless])
    assert model.view_weights_[-1] == 0
    assert_array_equal(model.labels_, fit(views).labels_)
    assert_array_equal(fit([useless, texts(y)]).view_weights_, [0, 1])


@pytest.mark.parametrize(
    ("X", "y"), [base(), blobs(180), make_circles(300, noise=0.04, factor=0.4, random_state=0)]
)
def test_one_good_view_beside_noise_is_clustered_as_if_alone(X, y):
    model = fit([noise(len(y)), X], y.max() + 1)
    assert_array_equal(model.view_weights_, [0, 1])
    assert same_partition(model.labels_, y)


def test_views_that_are_unions_of_subspaces():
    X, y = base()
    assert same_partition(fit([X[:, :12], X[:, 12:]], 3).labels_, y)


def test_absent_rows_are_clustered_and_predicted(tmp_path):
    _, y = complementary_views()
    views = view_data.with_missing_rows([noise(240, 8, v) + 8 * np.eye(8)[y] for v in range(3)])
    before = [view.copy() for view in views]
    model = fit([view[:200] for view in views])
    fastsc.save(model, tmp_path / "model")
    new = fastsc.load(tmp_path / "model").predict([view[200:] for view in views])
    assert same_partition(np.r_[model.labels_, new], y)
    assert_array_equal(views, before)
    lone = [view[200:201] * (1 if v == 0 else np.nan) for v, view in enumerate(before)]
    assert model.transform(lone).shape == (1, 4)
    with pytest.raises(ValueError, match=r"views with \[8, 8, 8\] features"):
        model.predict(before[:2])


@pytest.mark.parametrize(("n", "k"), [(2, 2), (5, 1), (9, 9), (12, 3)])
def test_very_few_rows(n, k):
    y = np.arange(n) % 3
    for X in (noise(n), texts(y)):
        side = {"adjacency": np.eye(n, k=1), "partial_labels": [0] + [-1] * (n - 1)}
        for model in (fit([X, noise(n, 2)], k), fit(X, k, **side)):
            assert len(set(model.labels_)) == model.n_clusters_ == k
    with pytest.raises(ValueError, match="fewer than n_clusters"):
        fit([X, X], n + 1)


def test_bad_views_are_named():
    (first, second, _), _ = complementary_views()
    with pytest.raises(ValueError, match=r"\[240, 239\] rows"):
        fit([first, second[1:]])
    with pytest.raises(ValueError, match="View 1 is not a matrix"):
        fit([first, second[:, 0]])
    with pytest.raises(ValueError, match="different orders"):
        fit([pd.DataFrame(first), pd.DataFrame(second).iloc[::-1]])
    with pytest.raises(ValueError, match="Every row of view 1 is NaN"):
        fit([first, second * np.nan])
    second[7, 0] = np.nan
    for given in (second, sparse.csr_array(second)):
        with pytest.raises(ValueError, match=r"View 1 has NaN in some entries.*row 7"):
            fit([first, given])
    first[7] = second[7] = np.nan
    with pytest.raises(ValueError, match=r"NaN in every view.*row 7"):
        fit([first, second])


@pytest.mark.parametrize("words", [False, True])
def test_a_graph_counts_as_far_as_it_helps(words):
    y = np.arange(400) % 4
    weak = texts(y, share=0.08) if words else noise(400, 10) + 1.5 * np.eye(10)[y]
    strong = texts(y) if words else noise(400, 10) + 8 * np.eye(10)[y]
    model = fit(weak, adjacency=planted_graph(y))
    assert accuracy(y, fit(weak).labels_) < 0.8 < 0.95 < accuracy(y, model.labels_)
    assert model.graph_weight_ >= 0.5
    assert "Graph weight" in model.summary()
    assert model.predict(weak).shape == (400,)

    misled = fit(strong, adjacency=planted_graph(np.zeros(400)))
    assert misled.graph_weight_ == 0
    assert accuracy(y, misled.labels_) > 0.97

    with pytest.warns(UserWarning, match="order of the rows"):
        misaligned = fit(strong, adjacency=planted_graph(np.arange(400) // 100))
    assert accuracy(y, misaligned.labels_) > 0.97


@pytest.mark.parametrize("X", [noise(400), np.ones((400, 1))])
def test_a_graph_stands_in_for_useless_rows(X):
    y = np.arange(400) % 4
    model = fit(X, adjacency=sparse.triu(planted_graph(y)).toarray())
    assert model.graph_weight_ == 1
    assert accuracy(y, model.labels_) > 0.95


def test_nodes_without_rows_are_placed_by_their_links():
    y = np.arange(400) % 4
    X = noise(400, 10) + 8 * np.eye(10)[y] + 100
    X[:40] = np.nan
    assert accuracy(y, fit(X, adjacency=planted_graph(y)).labels_) > 0.98


def test_many_rows_in_views_with_known_labels():
    views, y = complementary_views(7000)
    model = fit(views, partial_labels=np.where(np.arange(7000) < 20, y, -1))
    assert np.mean(model.labels_ == y) > 0.999
    assert np.mean(model.predict([view[:500] for view in views]) == y[:500]) > 0.99


def test_bad_graphs_are_named():
    X, _ = blobs(30)
    with pytest.raises(ValueError, match=r"30 rows of X; got shape \(29, 29\)"):
        fit(X, adjacency=np.eye(29))
    with pytest.raises(ValueError, match="negative"):
        fit(X, adjacency=-np.ones((30, 30)))
    assert fit(X, 3, adjacency=np.eye(30)).graph_weight_ == 0


def test_known_labels_choose_between_two_ways_to_group():
    rng = np.random.default_rng(0)
    corner = rng.permutation(240) % 4
    X = rng.normal(size=(240, 2)) + np.c_[30 * (corner % 2), 12 * (corner // 2)]
    for y in (corner % 2, corner // 2):
        model = fit(X, 2, partial_labels=np.where(np.arange(240) < 24, y, -1))
        assert_array_equal(model.labels_, y)
        assert_array_equal(model.predict(X + 0.01), y)


@pytest.mark.parametrize("k", [3, None])
def test_named_classes_and_a_class_that_nobody_named(k):
    X, y = blobs(150)
    names = np.array(["cat", "ant", None])[y]
    model = fit(X, k, partial_labels=[*names[:12], *[np.nan, None, ""] * 46])
    assert model.cluster_names_ == ["ant", "cat", None]
    assert_array_equal(np.array(model.cluster_names_)[model.labels_], names)
    assert_array_equal(fit(X, k, partial_labels=np.where(y == 2, 2, -1)).labels_ == 2, y == 2)


def test_bad_partial_labels_are_named():
    X, y = blobs(30)
    with pytest.raises(ValueError, match="3 classes, more than n_clusters=2"):
        fit(X, 2, partial_labels=y)
    with pytest.raises(ValueError, match="each of the 30 rows"):
        fit(X, 3, partial_labels=y[1:])
    assert same_partition(fit(X, 3, partial_labels=[-1] * 30).labels_, y)


def test_real_views_and_graph():
    views, y = view_data.load_views("bbc")
    assert accuracy(y, fit(view_data.with_noise_view(views), 5).labels_) > 0.92
    X, A, y = view_data.load_graph("cora")
    assert accuracy(y, fit(X, 7, adjacency=A).labels_) > 0.72
