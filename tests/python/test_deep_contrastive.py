"""Each contrastive model does what sets it apart, and does not without its own idea."""

from types import SimpleNamespace

import numpy as np
import torch
from deep_problems import around, bars, blob, lifted, nest, small
from fastsc.deep.contrastive.cc import column_loss
from fastsc.deep.contrastive.discdc import scatter_ratio
from fastsc.deep.contrastive.scan import nearest_in_batch
from fastsc.deep.heads import reach
from fastsc.deep.tree import ClusterTree
from numpy.testing import assert_allclose, assert_array_equal
from problems import same_partition
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics import calinski_harabasz_score

OVERLAPPING, CLASSES = blob(distance=4)


def test_cc_wants_balanced_sure_twins_and_fills_every_cluster():
    even = torch.eye(3).repeat(4, 1)
    skewed = torch.eye(3)[[0] * 10 + [1, 2]]
    others = [(even, even.roll(1, 0)), (skewed, skewed), (even / 2 + 1 / 6,) * 2]
    assert all(column_loss(even, even) < column_loss(*pair) for pair in others)
    images, y = bars()
    model = small("CC", 3, hidden_sizes=(8, 16), epochs=15).fit(images)
    assert ari(y, model.labels_) > 0.9
    assert not hasattr(model, "reconstruct")
    assert_array_equal(model.predict_proba(images).argmax(axis=1), model.labels_)


def test_scan_makes_neighbours_agree_and_then_grows_surer():
    def agreement(model):
        shares = model.predict_proba(OVERLAPPING)
        return np.log(np.einsum("ik,ijk->ij", shares, shares[model.neighbors_])).mean()

    settings = {"confidence": 0.9, "learning_rate": 1e-2, "n_neighbors": 40}
    start, matched, labelled = (
        small("SCAN", epochs=first, labeling_epochs=second, **settings).fit(OVERLAPPING)
        for first, second in [(0, 0), (20, 0), (20, 20)]
    )
    assert agreement(matched) > agreement(start) + 0.02
    assert labelled.confidence_.mean() > matched.confidence_.mean()
    assert (start.neighbors_ != np.arange(len(CLASSES))[:, None]).all()


def test_scan_keeps_its_clusters_even():
    X = lifted(around([[0, 0]] * 3 + [[4, 0]], 240)[0], 10)
    on, off = (
        np.bincount(small("SCAN", 2, balance_weight=w, epochs=30, labeling_epochs=0).fit_predict(X))
        for w in (20, 0)
    )
    assert on.min() > off.min() + 8


def test_nnm_finds_its_partners_anew():
    seen = []
    watch = SimpleNamespace(on_epoch=lambda run: seen.append(run.state.get("nearest")))
    small("NNM", callbacks=[watch]).fit(OVERLAPPING)
    assert not torch.equal(seen[-8], seen[-1])
    assert (seen[-1].cpu() != torch.arange(len(CLASSES))).all()
    assert nearest_in_batch(torch.tensor([[1.0, 0], [0, 1], [9, 1]])).tolist() == [2, 2, 0]


def test_the_chances_of_a_trees_leaves_add_up():
    chances = reach(ClusterTree((0, 2)), torch.tensor([[0.2, 0.75]]))
    assert_allclose(chances, [[1, 0.2, 0.8, 0.6, 0.2]], rtol=1e-6)


def test_cohiclust_nests_and_is_pruned_to_k_leaves():
    X, y = nest()
    model = small("CoHiClust", epochs=30).fit(X)
    assert same_partition(model.labels_at(2), y // 2)
    assert same_partition(model.labels_at(4), y)
    three = small("CoHiClust", 3, epochs=30).fit(X)
    assert len(three.tree_.leaves) == three.n_clusters_ == 3
    assert np.count_nonzero(three._outputs(three.embedding_).sum(axis=0)) == 3


def test_discdc_lowers_the_scatter_ratio():
    members = torch.eye(4).double()[CLASSES]
    oracle = (len(CLASSES) - 4) / 3 / calinski_harabasz_score(OVERLAPPING, CLASSES)
    assert_allclose(scatter_ratio(torch.tensor(OVERLAPPING), members), oracle)
    on, off = (
        calinski_harabasz_score(model.embedding_ @ model.projection_, model.labels_)
        for model in (
            small("DiscDC", clustering_weight=w, epochs=20).fit(OVERLAPPING) for w in (3, 0)
        )
    )
    assert on > 1.3 * off
