"""Each deep model does what sets it apart, and does not without its own idea."""

import copy
from types import SimpleNamespace

import fastsc
import numpy as np
import pytest
import torch
from deep_problems import around, bars, blob, lifted, nest, rings, small
from fastsc.deep import HybridSC
from numpy.testing import assert_allclose, assert_array_equal
from problems import blobs, same_partition
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics import normalized_mutual_info_score as nmi

OVERLAPPING, CLASSES = blob(distance=5)


@pytest.fixture(scope="module")
def baseline():
    return small("AEKMeans", pretrain_epochs=40).fit(OVERLAPPING)


def tuned(name, baseline, **parameters):
    return small(name, pretrained=baseline.autoencoder_, **parameters).fit(OVERLAPPING)


def error(model):
    return np.square(model.reconstruct(OVERLAPPING) - OVERLAPPING).mean()


def test_aekmeans_is_k_means_on_codes_that_describe_the_rows(baseline):
    oracle = KMeans(4, n_init=20, random_state=0).fit_predict(baseline.transform(OVERLAPPING))
    assert ari(oracle, baseline.labels_) > 0.97
    assert error(baseline) < 0.1 * error(small("AEKMeans", pretrain_epochs=0).fit(OVERLAPPING))


def test_dec_sharpens_and_leaves_the_decoder_while_idec_keeps_it_true(baseline):
    before = tuned("DEC", baseline, epochs=0)
    dec = tuned("DEC", baseline, epochs=30, tol=0)
    idec = tuned("IDEC", baseline, epochs=30, tol=0, clustering_weight=0.1)
    off = tuned("IDEC", baseline, epochs=30, tol=0, clustering_weight=0)
    assert dec.confidence_.mean() > before.confidence_.mean() + 0.1
    assert idec.confidence_.mean() > off.confidence_.mean() + 0.03
    assert error(idec) < 0.5 * error(dec)
    for name, weights in baseline.autoencoder_.weights.items():
        assert np.array_equal(dec.autoencoder_.weights[name], weights) == name.startswith("decoder")
    assert_allclose(dec.predict_proba(OVERLAPPING).sum(axis=1), 1)
    assert_array_equal(dec.predict_proba(OVERLAPPING).argmax(axis=1), dec.labels_)


def test_deepect_cuts_give_both_truths_and_nest():
    X, y = nest()
    model = small("DeepECT", max_leaves=7, epochs=20).fit(X)
    assert same_partition(model.labels_at(2), y // 2)
    assert same_partition(model.labels_at(4), y)
    assert_array_equal(model.labels_at(4), model.labels_)
    for k in range(1, 7):
        assert len(set(zip(model.labels_at(k), model.labels_at(k + 1), strict=True))) == k + 1
    with pytest.raises(ValueError, match="7 leaves"):
        model.labels_at(8)


def test_deepect_compresses_siblings_and_prunes_dead_leaves(baseline):
    def width_over_gap(model):
        along = model.embedding_ @ np.subtract(*model.leaf_centers_)
        first, second = (along[model.labels_ == label] for label in range(2))
        return (first.std() + second.std()) / abs(first.mean() - second.mean())

    on, off = (
        tuned("DeepECT", baseline, n_clusters=2, max_leaves=2, epochs=70, clustering_weight=weight)
        for weight in (1, 0)
    )
    assert width_over_gap(on) < 0.8 * width_over_gap(off)

    def strand_a_leaf(run):
        if run.epoch == 6:
            run.state["centers"].data[-1] += 1e3

    model = tuned(
        "DeepECT", baseline, epochs=12, callbacks=[SimpleNamespace(on_epoch=strand_a_leaf)]
    )
    assert abs(model.leaf_centers_).max() < 100
    assert len(model.leaf_centers_) > 15


def test_dipencoder_deepens_the_dip_between_clusters(baseline):
    def joint_dip(model):
        pairs = zip(model.axes_, *np.triu_indices(4, 1), strict=True)
        both = (model.embedding_[np.isin(model.labels_, pair)] @ axis for axis, *pair in pairs)
        return np.mean([fastsc.blocks.dip_test(values).dip for values in both])

    on, off = (
        tuned("DipEncoder", baseline, epochs=50, batch_size=None, clustering_weight=weight)
        for weight in (1, 0)
    )
    assert joint_dip(on) > 1.3 * joint_dip(off)
    assert ari(CLASSES, on.labels_) > 0.85


def test_dipdeck_merges_twelve_clusters_into_the_four_blobs():
    X, y = blob()
    assert same_partition(fastsc.deep.DipDECK(random_state=0, n_jobs=1).fit_predict(X), y)
    assert small("DipDECK", max_clusters=12, merge_threshold=1).fit(X).n_clusters_ > 4


def test_shade_separates_rings_where_dec_fails():
    X, y = rings()
    model = small("SHADE", pretrain_epochs=0, epochs=60, learning_rate=5e-3).fit(X)
    assert ari(y, model.labels_) > 0.95
    assert ari(y, small("DEC", 2).fit_predict(X)) < 0.2

    def gap_over_width(codes):
        first, second = codes[y == 0], codes[y == 1]
        return np.linalg.norm(first.mean(axis=0) - second.mean(axis=0)) / second.std(axis=0).max()

    off = fastsc.deep.SHADE(**model.get_params() | {"clustering_weight": 0}).fit(X)
    assert gap_over_width(model.embedding_) > 3 * gap_over_width(off.embedding_)


def test_brb_resets_the_early_layers_the_centres_and_their_moments(baseline):
    stepped, resets = {}, {}

    def after_step(run):
        stepped.update(
            weights=copy.deepcopy(run.network.state_dict()), centers=run.state["centers"]
        )

    def after_epoch(run):
        if run.state["centers"] is not stepped["centers"]:
            now = dict(run.network.named_parameters())
            moved = {
                x for x, values in now.items() if not torch.equal(values, stepped["weights"][x])
            }
            known = run.optimizers[0].state
            resets[run.epoch] = moved, run.state["centers"] in known, now["encoder.0.bias"] in known

    watch = SimpleNamespace(on_step=after_step, on_epoch=after_epoch)
    model = tuned("BRB", baseline, epochs=10, reset_interval=3, callbacks=[watch])
    assert resets == dict.fromkeys((3, 6), ({"encoder.0.weight", "encoder.0.bias"}, False, True))
    assert ari(CLASSES, model.labels_) > 0.85


def test_brb_can_pretrain_by_contrast():
    images, y = bars()
    model = small("BRB", 3, pretraining="contrast", base="IDEC").fit(images)
    assert list(model.history_["pretraining"]) == ["contrast"]
    assert "reconstruction" in model.history_["fine-tuning"]
    assert same_partition(model.labels_, y)


def within_share(model, s):
    """The share of the variance in a clustering's own directions that is inside its clusters."""
    own = (model.embedding_ @ model.rotation_)[:, model.subspace_dims_[s]]
    labels = model.labelings_[:, s]
    means = np.array([own[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
    return np.square(own - means[labels]).sum() / np.square(own - own.mean(axis=0)).sum()


def test_enrc_finds_two_independent_factors():
    points, both = around([[*a, b] for a in ((0, 0), (10, 0), (5, 9)) for b in (0, 10)], 360)
    X = lifted(points, 30)
    model, off = (
        small("ENRC", (3, 2), pretrain_epochs=20, epochs=50, clustering_weight=weight).fit(X)
        for weight in (1, 0)
    )
    first, second = model.predict_labelings(X).T
    assert min(nmi(both // 2, first), nmi(both % 2, second)) > 0.95
    assert nmi(first, second) < 0.1
    assert_allclose(model.rotation_.T @ model.rotation_, np.eye(20), atol=0.3)
    shares = [within_share(each, 0) + within_share(each, 1) for each in (model, off)]
    assert shares[0] < 0.85 * shares[1]


def test_acedec_keeps_the_nuisance_out_of_the_clustered_directions():
    points, y = around(16 / np.sqrt(2) * np.eye(4), 400)
    nuisance = np.random.default_rng(2).uniform(-7, 7, len(y))
    X = lifted(np.c_[points, nuisance], 50)
    model = small("ACeDeC", pretrain_epochs=20, epochs=30, code_size=5).fit(X)
    assert same_partition(model.labels_, y)
    clustered, shared = (
        (model.embedding_ @ model.rotation_)[:, dims] for dims in model.subspace_dims_
    )

    def score(codes, target):
        return LogisticRegression(C=100, max_iter=500).fit(codes, target).score(codes, target)

    assert score(clustered, y) > 0.99
    assert score(shared, y) < 0.45
    assert score(shared, nuisance > 0) > 0.9


def test_hybrid_builds_no_network_for_blobs():
    X, y = blob()
    model = HybridSC(4, random_state=0).fit(X)
    assert model.deep_ is None
    assert not model.level_.any()
    assert same_partition(model.labels_, y)
    assert "Rule: " in model.summary()
    for label, (rule, flat) in enumerate(zip(model.rules_, model.local_subspaces_, strict=True)):
        inside, members = rule.holds(X @ model.rotation_[0]), model.labels_ == label
        assert (rule.precision, rule.recall) == (members[inside].mean(), inside[members].mean())
        assert min(rule.precision, rule.recall) > 0.95
        assert flat.dimension == 4


def test_hybrid_gives_the_network_only_what_is_tangled(tmp_path):
    circles, y = rings()
    far = np.random.default_rng(0).normal(30, 0.3, (100, 20))
    X, y = np.vstack([far, circles]), np.r_[np.full(100, 2), y]
    deep = small("SHADE", pretrain_epochs=0, epochs=60, learning_rate=5e-3)
    model = HybridSC(3, deep=deep, random_state=0).fit(X)
    assert model.level_.tolist() == [0, 1, 1]
    assert len(model.deep_.labels_) == len(circles)
    assert ari(y, model.labels_) > 0.95 > ari(y, model.linear_.labels_)
    assert_array_equal(model.local_subspaces_[2].members, np.flatnonzero(model.labels_ == 2))
    fastsc.save(model, tmp_path / "model")
    assert ari(y, fastsc.load(tmp_path / "model").predict(X)) > 0.95


def test_hybrid_explains_a_network_by_the_informative_features():
    points, y = around(10 / np.sqrt(2) * np.eye(5), 500)
    X = np.c_[np.random.default_rng(3).normal(size=(500, 45)), points]
    model = HybridSC(5, deep=small("ACeDeC", pretrain_epochs=20), mode="deep").fit(X)
    assert ari(y, model.labels_) > 0.95
    for shares in model.feature_importance_:
        assert set(np.argsort(shares)[-5:]) == set(range(45, 50))
    coordinates = model.deep_.transform(X) @ model.rotation_[1]
    met = np.array([rule.holds(coordinates) for rule in model.rules_]).T
    assert (met == np.eye(5, dtype=bool)[model.labels_]).all(axis=1).mean() >= 0.9
    assert_allclose(HybridSC.explain(model.deep_, X).feature_importance, model.feature_importance_)


def test_any_model_can_be_explained_and_wide_rows_are_reduced():
    X, y = blobs(300, 150)
    assert same_partition(HybridSC(3, random_state=0).fit_predict(X), y)
    explanation = HybridSC.explain(fastsc.SubKMeans(n_clusters=3, random_state=0).fit(X), X)
    assert set(np.argsort(explanation.feature_importance[0])[-3:]) == {0, 1, 2}
    assert "pc0" in str(explanation)


def test_plots_show_reconstructions_the_tree_and_the_losses():
    from matplotlib.figure import Figure

    def draw(plot, *arguments):
        return plot(*arguments, ax=Figure().add_subplot())

    images, _ = bars()
    model = small("DeepECT", 3, max_leaves=4).fit(images)
    pictures = draw(fastsc.plot.reconstructions, model, images).images
    assert len(pictures) == 3 * 18
    assert np.corrcoef([picture.get_array().ravel() for picture in pictures[1:3]])[0, 1] > 0.7
    assert len(draw(fastsc.plot.tree, model, images).images) == 7
    assert not draw(fastsc.plot.tree, model).images
    names = {text.get_text() for text in draw(fastsc.plot.losses, model).get_legend().get_texts()}
    assert names == {"reconstruction", "centres", "compression"}
    with pytest.raises(ValueError, match="fitted to images"):
        draw(fastsc.plot.reconstructions, small("AEKMeans").fit(OVERLAPPING), OVERLAPPING)


def test_acedec_does_not_slice_one_direction_into_clusters():
    X, y = load_digits(return_X_y=True)
    model = fastsc.deep.ACeDeC(10, pretrain_epochs=20, random_state=0, n_jobs=1).fit(X)
    spreads = np.linalg.svd(model.embedding_ - model.embedding_.mean(axis=0), compute_uv=False)
    assert spreads[0] < 2 * spreads[1]
    assert ari(y, model.labels_) > 0.55
