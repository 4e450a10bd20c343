"""Each self-expressive or graph network does what sets it apart, and does not without it."""

import tracemalloc
from types import SimpleNamespace

import fastsc
import numpy as np
import pytest
import torch
from deep_problems import around, bars, blob, communities, lifted, small, subspaces, two_views
from fastsc.deep import losses
from fastsc.deep.expressive.guided import fakes, pseudo_supervision
from fastsc.deep.expressive.shaped import density
from fastsc.deep.graph.attention import euler_transform
from fastsc.deep.loop import Run
from numpy.testing import assert_allclose, assert_array_equal
from problems import same_partition
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.neighbors import kneighbors_graph

SUB, SUB_CLASSES = subspaces()
VIEWS, VIEW_CLASSES = two_views()
NODES, LINKS, COMMUNITIES = communities()
LONG = {"epochs": 40, "learning_rate": 3e-3}


def on_and_off(name, X, weight, value, k=3, **parameters):
    return (small(name, k, **{weight: w}, **LONG | parameters).fit(X) for w in (value, 0))


def last_run(model, X, **side_information):
    runs = []
    model.set_params(callbacks=[SimpleNamespace(on_start=runs.append)]).fit(X, **side_information)
    return runs[-1]


def dense(C):
    return C.toarray() if sparse.issparse(C) else C


def directions(model):
    return losses.directions(torch.tensor(model.embedding_)).numpy()


def share_within(model, y):
    C = abs(dense(model.representation_matrix_)) * (1 - np.eye(len(y)))
    return C[y[:, None] == y].sum() / C.sum()


def last(model, term):
    return model.history_["fine-tuning"][term][-1]


def test_dscnet_holds_the_ridge_solution_of_its_codes():
    model = small("DSCNet", 3, lam=0.5).fit(SUB)
    K = directions(model) @ directions(model).T
    expected = linalg.solve(K + 0.5 * np.eye(len(K)), K)
    assert_allclose(model.representation_matrix_, expected, atol=1e-3)
    assert ari(SUB_CLASSES, model.labels_) > 0.9
    assert same_partition(model.without_network(SUB), SUB_CLASSES)
    assert not hasattr(model, "predict")


def test_dscnet_makes_its_codes_self_expressive():
    on, off = on_and_off("DSCNet", SUB, "expression_weight", 10, penalty="l1")
    assert share_within(on, SUB_CLASSES) > 0.8

    def unexplained(model):
        return np.square(directions(model) - model.representation_matrix_ @ directions(model)).sum()

    assert unexplained(on) < 0.9 * unexplained(off)


@pytest.mark.parametrize("postprocess", ["largest", "subspace"])
def test_each_postprocessing_parts_images_whose_copies_share_a_label(postprocess):
    images, y = bars(60)
    model = small("DSCNet", 3, hidden_sizes=(4,), postprocess=postprocess, subspace_dim=1)
    assert same_partition(model.fit_predict(np.tile(images, (5, 1, 1))), np.tile(y, 5))
    assert model.affinity_matrix_.shape == model.representation_matrix_.shape == (300, 300)


def test_without_postprocessing_the_graph_is_that_of_c():
    model = small("DSCNet", 3, postprocess=None, penalty="l1").fit(SUB)
    C = abs(dense(model.representation_matrix_))
    assert_allclose(dense(model.affinity_matrix_), C + C.T, atol=1e-6)


@pytest.mark.parametrize("name", ["DSCNet", "EDSSC", "DLRSC", "PSSC", "KSCN", "MiniBatchDSC"])
def test_two_clusters_on_opposite_sides_of_the_mean_are_parted(name):
    points, y = around([[-6, 0, 0], [6, 0, 0]], 160)
    assert same_partition(small(name, 2).fit_predict(lifted(points, 20)), y)


def test_a_preset_builds_the_papers_network():
    model = fastsc.deep.DSCNet.preset("yale_b", 2, pretrain_epochs=1, epochs=1, subspace_dim=1)
    model.fit(bars(30, size=16)[0])
    assert model.autoencoder_.weights["encoder.0.0.weight"].shape == (10, 1, 5, 5)
    assert model.embedding_.shape == (30, 30 * 2 * 2)
    assert fastsc.deep.DSCNet.preset("yale_b", 38).epochs == 1000


@pytest.mark.parametrize("name", ["DSCNet", "MESCNet", "MvDSCN", "SGCMC"])
def test_a_dense_c_that_cannot_fit_is_refused_before_training(name):
    with pytest.raises(MemoryError, match=r"GiB.*MiniBatchDSC"):
        small(name).fit(np.arange(2e6).reshape(-1, 2))


def test_odsc_adds_a_branch_wider_than_the_image():
    images, _ = bars(60)
    run = last_run(model := small("ODSC", 3, hidden_sizes=(4,)), images)
    assert run.network.heads.wide(run.X.view(-1, 1, 12, 12)).shape[2:] == (48, 48)
    assert not np.allclose(run.network.embed(run.X).cpu(), model.embedding_, atol=0.01)


def test_lrdsc_keeps_neighbours_close_and_convolves_patches_in_three_dimensions():
    links = kneighbors_graph(SUB, 5).tocoo()
    gaps = [
        np.square(directions(model)[links.row] - directions(model)[links.col]).sum()
        for model in on_and_off("LRDSC", SUB, "graph_weight", 5)
    ]
    assert gaps[0] < 0.8 * gaps[1]
    X, y = blob(80)
    patches = X[:, None, None, :12] + np.random.default_rng(0).normal(0, 0.1, (80, 3, 3, 12))
    model = small("LRDSC", hidden_sizes=(4,)).fit(patches)
    assert model.autoencoder_.weights["encoder.0.0.weight"].shape == (4, 1, 3, 3, 3)
    assert ari(y, model.labels_) > 0.8


def test_dpsc_keeps_the_density():
    points, y = around(8 * np.eye(3), 240)
    X = lifted(8 * np.eye(3)[y] + (points - 8 * np.eye(3)[y]) * (0.3 + y[:, None]), 20)
    wanted = density(torch.tensor(X))
    on, off = (
        np.corrcoef(wanted, density(torch.tensor(model.embedding_)))[0, 1]
        for model in on_and_off("DPSC", X, "density_weight", 300, pretrain_epochs=2)
    )
    assert 1 - on < 0.5 * (1 - off)


def test_edssc_has_sparser_codes_and_coefficients_than_dscnet():
    sparser = small("EDSSC", 3, sparsity_weight=0.3, **LONG).fit(SUB)
    plain = small("DSCNet", 3, **LONG).fit(SUB)
    for matrix in (directions, lambda model: dense(model.representation_matrix_)):
        assert np.mean(abs(matrix(sparser)) < 2e-3) > 1.5 * np.mean(abs(matrix(plain)) < 2e-3)


def test_mescnet_spreads_its_weights_and_decodes_without_c():
    X, _ = blob()
    model = small("MESCNet")
    run = last_run(model, X)
    error = model._loss(run, None)["reconstruction"]
    assert torch.autograd.grad(error, run.state["C"], allow_unused=True) == (None,)

    def links_in_effect(model):
        C = abs(dense(model.representation_matrix_))
        return np.median(C.sum(axis=1) ** 2 / np.square(C).sum(axis=1))

    on, off = on_and_off("MESCNet", SUB, "entropy_weight", 0.3)
    assert links_in_effect(on) > 1.2 * links_in_effect(off)
    assert links_in_effect(model) > 3 * links_in_effect(small("DSCNet", penalty="l1").fit(X))


def test_s3ce_has_no_decoder_and_learns_to_match_augmentations():
    def gap_ratio(epochs):
        model = small("S3CE", 3, pretrain_epochs=epochs, epochs=0, hidden_sizes=(8,))
        run = last_run(model, bars(90)[0])
        assert not list(run.network.decoder.parameters())
        codes = run.network.embed(model._variants(run, run.X.repeat(2, 1)))
        first, second = losses.directions(codes).chunk(2)
        return (first - second).norm() / (first - second.roll(1, 0)).norm()

    assert gap_ratio(25) < 0.8 * min(gap_ratio(0), 1)


def test_dlrsc_trains_a_thin_factor():
    run = last_run(model := small("DLRSC", 3, rank=14, epochs=60), SUB)
    assert [tuple(each.shape) for each in run.state["C"]] == [(len(SUB), 14)]
    assert np.linalg.matrix_rank(model.representation_matrix_, 1e-4) <= 14
    assert last(model, "self-expression") < model.history_["fine-tuning"]["self-expression"][0] / 2


def test_dasc_tells_mixed_clusters_by_their_fakes_and_flattens_its_own():
    run, U = Run(None, torch.tensor(SUB), torch.Generator()), torch.tensor(SUB, dtype=torch.float32)
    basis = torch.linalg.svd(U[SUB_CLASSES == 0]).Vh[None, :4].mT
    pure, mixed = (
        losses.residuals(fakes(run, U, torch.tensor(labels))[SUB_CLASSES == 0], basis).mean()
        for labels in (SUB_CLASSES, SUB_CLASSES // 2)
    )
    assert pure < 1e-5 < 0.1 < mixed

    def residual(model):
        each = losses.residuals(torch.tensor(directions(model)), torch.tensor(model.bases_))
        return each[range(len(SUB)), model.labels_].mean()

    on, off = on_and_off("DASC", SUB, "adversarial_weight", 10, rank=4, adversarial_epochs=30)
    assert residual(on) < 0.8 * residual(off)


def test_pssc_learns_from_sure_rows_only():
    logits = torch.tensor([[3.0, 0], [0, 3], [0.3, 0]], requires_grad=True)
    C = torch.ones(3, 3, requires_grad=True)
    pseudo_supervision(logits, C, 0.8).backward()
    assert logits.grad.any(dim=1).tolist() == [True, True, False]
    assert C.grad.nonzero().tolist() == [[0, 1], [1, 0]]
    on, off = on_and_off("PSSC", SUB, "label_weight", 1, confidence=0.5)
    assert share_within(on, on.labels_) > share_within(off, off.labels_) + 0.05


@pytest.mark.parametrize("prior", ["l1", "l2"])
def test_structae_keeps_the_c_of_the_raw_rows(prior):
    on, off = on_and_off("StructAE", SUB, "expression_weight", 30, prior=prior, code_size=12)
    C = on.representation_matrix_
    assert_array_equal(C.toarray(), off.representation_matrix_.toarray())
    errors = [np.square(directions(model) - C @ directions(model)).sum() for model in (on, off)]
    assert errors[0] < 0.9 * errors[1]


def test_kscn_parts_subspaces_that_k_means_cannot():
    model = small("KSCN", 3, rank=4, hidden_sizes=(64,)).fit(SUB[:200])
    assert ari(SUB_CLASSES, model.predict(SUB)) > 0.9
    assert ari(SUB_CLASSES, small("AEKMeans", 3).fit_predict(SUB)) < 0.3


def test_acccn_ends_with_k_components():
    X, y = blob(distance=6)
    assert connected_components(small("ACCCN", epochs=0).fit(X).affinity_matrix_)[0] < 4
    count, labels = connected_components(
        (model := small("ACCCN", epochs=30).fit(X)).affinity_matrix_
    )
    assert count == 4
    assert same_partition(labels, model.labels_)
    assert ari(y, labels) > 0.85


def test_senet_learns_coefficients_that_hold_for_unseen_rows():
    model = small("SENet", 3, epochs=30).fit(SUB[:180])
    links = model._links(model.transform(SUB[180:]), model.embedding_).toarray()
    assert links[SUB_CLASSES[180:, None] == SUB_CLASSES[:180]].sum() > 0.95 * links.sum()
    assert same_partition(model.predict(SUB), SUB_CLASSES)
    curve = model.history_["fine-tuning"]["self-expression"]
    assert curve[-1] < 0.5 * curve[0]


def test_minibatchdsc_is_linear_in_memory_and_predicts():
    X, y = blob(6000, distance=7)
    model = small("MiniBatchDSC", n_landmarks=60, pretrain_epochs=3, epochs=1, batch_size=256)
    tracemalloc.start()
    model.fit(X[:5000])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000**2
    assert ari(y[5000:], model.predict(X[5000:])) > ari(y[:5000], model.labels_) - 0.05 > 0.85


def test_minibatchdsc_follows_a_drift_under_the_same_numbers(tmp_path):
    X, y = blob(1200)
    model = small("MiniBatchDSC", n_landmarks=40).partial_fit(X[:300])
    names = model.labels_[[np.flatnonzero(y == c)[0] for c in range(4)]]
    fastsc.save(model, tmp_path / "model")
    model = fastsc.load(tmp_path / "model")
    for start in range(300, 1200, 150):
        batch = slice(start, start + 150)
        assert np.mean(model.partial_fit(X[batch] + start / 6000).labels_ == names[y[batch]]) > 0.97
    assert (model.n_seen_, len(model.kept_rows_), model.random_state) == (1200, 200, 0)
    with pytest.raises(ValueError, match="features"):
        model.partial_fit(X[:5, 1:])
    assert model.n_seen_ == 1200


@pytest.mark.parametrize("name", ["DMVSSC", "EDMVAEDE", "AMVDSN", "TALMSC", "MvDSCN", "MultiVAE"])
def test_two_views_beat_either_one(name):
    def score(X):
        return ari(VIEW_CLASSES, small(name, code_size=4, pretrain_epochs=25).fit_predict(X))

    assert score([VIEWS[0] * 1e6, sparse.csr_array(VIEWS[1])]) > 0.9 > 0.6 > score(VIEWS[0])


def test_canonical_correlation_is_the_cosine_of_the_principal_angles():
    A, B = np.random.default_rng(0).normal(size=(2, 50, 3))
    angles = linalg.subspace_angles(A - A.mean(axis=0), B - B.mean(axis=0))
    found = losses.canonical_correlation(torch.tensor(A), torch.tensor(B), ridge=0)
    assert_allclose(found, np.cos(angles).mean(), rtol=1e-6)


def test_dmvssc_makes_the_views_correlate():
    on, off = (
        losses.canonical_correlation(*torch.tensor(model.embedding_).chunk(2, dim=1))
        for model in on_and_off("DMVSSC", VIEWS, "correlation_weight", 3, k=4, code_size=4)
    )
    assert on > off + 0.1


@pytest.mark.filterwarnings("ignore:.*collapsed")
def test_edmvaede_is_less_harmed_by_outliers_than_squared_errors_are():
    X, _ = blob(300)
    X[:15] = 25 * np.random.default_rng(0).normal(size=(15, 50))

    def error(delta):
        model = small("EDMVAEDE", delta=delta, code_size=3, pretrain_epochs=30, epochs=0).fit(X)
        return np.square(model.reconstruct(X) - X)[15:].mean()

    assert error(0.01) < 0.5 * error(1e3)


def test_amvdsn_weighs_the_views_row_by_row():
    weights = small("AMVDSN").fit(VIEWS).view_weights_
    assert_allclose(weights.sum(axis=1), 1, rtol=1e-5)
    assert weights.shape == (240, 2)
    assert weights[:, 0].std() > 0.01


def test_talmsc_mixes_its_tokens_and_has_a_low_rank():
    run = last_run(model := small("TALMSC", rank=6, code_size=8), VIEWS)
    assert np.linalg.matrix_rank(model.representation_matrix_, 1e-4) <= 6
    tokens = run.network.embed(run.X).unflatten(1, (2, -1))
    changed = torch.stack([tokens[:, 0], tokens[:, 1].roll(1, 0)], dim=1)
    before, after = (run.network.heads.transformer(x)[:, 0] for x in (tokens, changed))
    assert (before - after).abs().mean() > 0.01


def test_mvdscn_keeps_the_views_own_coefficients_apart():
    X, _ = blob(160)

    def dependence(model):
        centred = (torch.tensor(C - C.mean(axis=0)) for C in model.view_coefs_)
        return losses.dependence(*(C @ C.T for C in centred))

    on, off = on_and_off("MvDSCN", [X[:, :25], X[:, 25:]], "diversity_weight", 1, k=4, code_size=8)
    assert dependence(on) < 0.7 * dependence(off)


@pytest.mark.filterwarnings("ignore:.*collapsed")
@pytest.mark.parametrize("name", ["SDCN", "AGCN", "SGCMC", "MSGA", "DLRGCSC"])
def test_the_true_graph_beats_a_shuffled_one_and_none(name):
    order = np.random.default_rng(1).permutation(len(NODES))
    true, *others = (
        ari(COMMUNITIES, small(name, 3, **LONG).fit_predict(NODES, adjacency=A))
        for A in (LINKS, LINKS[order][:, order], 0 * LINKS)
    )
    assert true > max(*others, ari(COMMUNITIES, small("IDEC", 3).fit_predict(NODES))) + 0.15


def test_a_bad_graph_and_another_fits_checkpoint_are_refused(tmp_path):
    model = small("SDCN", 3, checkpoint_dir=tmp_path, **LONG).fit(NODES, adjacency=LINKS)
    with pytest.raises(ValueError, match="differs in adjacency"):
        model.fit(NODES, adjacency=LINKS[::-1, ::-1])
    with pytest.raises(ValueError, match="square matrix"):
        model.fit(NODES, adjacency=LINKS[1:])


def test_agcn_weighs_the_layers_node_by_node():
    weights = small("AGCN", 3, **LONG).fit(NODES, adjacency=LINKS).attention_
    assert_allclose(np.linalg.norm(weights, axis=1), 1, rtol=1e-5)
    assert weights.std(axis=0).min() > 0.01


def test_sgcmc_bounds_outliers_and_cuts_links_between_its_clusters():
    assert_allclose(euler_transform(torch.tensor([[1e30, -3, 5]])).square().sum(), 1.5, rtol=1e-6)
    on, off = (
        small("SGCMC", 3, label_weight=w, epochs=30).fit(NODES, adjacency=LINKS) for w in (1, 0)
    )
    assert share_within(on, on.labels_) > share_within(off, off.labels_) + 0.1


def test_msga_trains_a_c_at_every_layer():
    model = small("MSGA", 3, hidden_sizes=(16, 8))
    run = last_run(model, NODES, adjacency=LINKS)
    assert [bool(C.grad.any()) for C in run.state["C"]] == [True, True]
    assert model.layer_weights_.sum() == pytest.approx(1)
    assert model.layer_weights_[0] != 0.5


def test_dlrgcsc_encodes_a_patch_and_its_middle_spectrum():
    X, y = blob(80)
    patches = X[:, None, None, :12] + np.random.default_rng(0).normal(0, 0.1, (80, 3, 3, 12))
    model = small("DLRGCSC", hidden_sizes=(4,), rank=6, epochs=40).fit(patches)
    assert model.embedding_.shape == (80, 4 * 2 * 2 + 16)
    assert np.linalg.matrix_rank(model.representation_matrix_, 1e-4) <= 6
    assert ari(y, model.labels_) > 0.8
