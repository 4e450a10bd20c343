"""Each generative model does what sets it apart, draws its clusters, and cleans rows."""

from types import SimpleNamespace

import fastsc
import numpy as np
import pytest
import torch
from deep_problems import bars, blob, nest, small
from fastsc.deep import losses
from fastsc.deep.generative.vade import MixturePrior
from fastsc.deep.heads import reach
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from problems import same_partition
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KNeighborsClassifier

X, Y = blob()
IMAGES, SHAPES = bars()


@pytest.mark.parametrize("name", ["VaDE", "TreeVAE", "MultiVAE", "ClusterGAN", "HCMGAN"])
def test_samples_lie_nearest_their_own_cluster(name):
    rows = 1e3 * X + 5e4
    model = small(name).fit(rows)
    judge = KNeighborsClassifier().fit(rows, model.labels_)
    for cluster in range(4):
        assert np.mean(judge.predict(model.sample(50, cluster, random_state=0)) == cluster) > 0.8
    assert_array_equal(model.sample(5, random_state=1), model.sample(5, random_state=1))
    assert len(set(judge.predict(model.sample(60, random_state=0)))) == 4
    with pytest.raises(ValueError, match="from 0 to 3"):
        model.sample(1, 4)


def test_samples_of_images_are_drawn_as_a_grid():
    model = small("VaDE", 3).fit(IMAGES)
    assert model.sample(2).shape == (2, 12, 12)
    ax = fastsc.plot.samples(model, n_images=4, ax=Figure().add_subplot())
    assert ax.images[0].get_array().shape == (3 * 13, 5 * 13, 3)
    with pytest.raises(ValueError, match="no light of its own"):
        small("VaDE", 3, scaling="local").fit(IMAGES)


def test_the_gaussian_divergence_is_pytorchs():
    mean, log_variance, other_mean, other_log_variance = torch.linspace(-1, 2, 12).view(4, 3)
    pair = [
        torch.distributions.Normal(center, (logs / 2).exp())
        for center, logs in [(mean, log_variance), (other_mean, other_log_variance)]
    ]
    found = losses.gaussian_divergence(mean, log_variance, other_mean, other_log_variance)
    assert_allclose(found, torch.distributions.kl_divergence(*pair).sum(), rtol=1e-6)


def test_vades_posterior_is_that_of_scikit_learns_mixture():
    points = blob(distance=4)[0][:, :3]
    oracle = GaussianMixture(4, covariance_type="diag", random_state=0).fit(points)
    prior = MixturePrior(4, 3).double().requires_grad_(False)
    prior.logits[:], prior.means[:] = (
        torch.tensor(oracle.weights_).log(),
        torch.tensor(oracle.means_),
    )
    prior.log_variances[:] = torch.tensor(oracle.covariances_).log()
    assert_allclose(prior(torch.tensor(points)).exp(), oracle.predict_proba(points), atol=1e-9)


@pytest.mark.parametrize("name", ["VaDE", "TreeVAE", "MultiVAE"])
def test_missing_and_wild_entries_are_cleaned(name):
    rows = IMAGES.reshape(len(IMAGES), -1)
    model = small(name, 3, pretrain_epochs=30, augmentation=None).fit(rows)
    chances, damaged = np.random.default_rng(0).random(rows.shape), rows.copy()
    damaged[chances < 0.3], damaged[chances > 0.95] = np.nan, 2
    hit = damaged != rows
    errors = [np.square(guess - rows)[hit].mean() for guess in (model.clean(damaged), rows.mean(0))]
    assert errors[0] < 0.3 * errors[1]


@pytest.mark.parametrize("name", ["TreeVAE", "HCMGAN"])
def test_trees_nest_and_children_share_their_parents_weight(name):
    rows, y = nest()
    model = small(name).fit(rows)
    assert same_partition(model.labels_at(2), y // 2)
    assert same_partition(model.labels_at(4), y)
    with torch.no_grad():
        turns = model._turns(model._fitted_heads(), torch.tensor(model.embedding_))
    weights = reach(model.routes_, turns)
    assert_allclose(
        weights[:, 1::2] + weights[:, 2::2], weights[:, model.routes_.splits], atol=1e-6
    )
    assert_allclose(model._outputs(model.embedding_).sum(axis=1), 1)


def test_treevae_trains_only_the_new_subtree_at_a_split():
    roots = {}

    def note(run):
        roots[run.stage.name] = run.network.heads.routers[0].posterior.weight.detach().clone()

    history = small("TreeVAE", callbacks=[SimpleNamespace(on_epoch=note)]).fit(X).history_
    assert torch.equal(roots["split 1"], roots["split 3"])
    assert not torch.equal(roots["split 3"], roots["fine-tuning"])
    bound = sum(history["fine-tuning"].values())
    assert bound[-1] < bound[0]


def test_hcmgans_classifier_keeps_the_generators_apart():
    def gap(weight):
        model = small("HCMGAN", 2, separation_weight=weight, epochs=30, refinements=0)
        model.fit(np.random.default_rng(0).normal(size=(200, 2)))
        first, second = (model.predict(model.sample(500, c, random_state=0)) for c in (0, 1))
        return np.mean(first == 0) + np.mean(second == 1)

    assert gap(3) > gap(0) + 0.05


def test_multivae_swaps_the_class_in_both_views_and_a_style_in_one():
    views = [IMAGES.reshape(len(IMAGES), -1), 1 - IMAGES[::-1].reshape(len(IMAGES), -1)[::-1] ** 2]
    model = small("MultiVAE", 3, pretrain_epochs=25, epochs=20).fit(views)
    assert same_partition(model.labels_, SHAPES)
    judges = [KNeighborsClassifier().fit(view, model.labels_) for view in views]
    for cluster in range(3):
        for judge, drawn in zip(judges, model.sample(30, cluster, random_state=0), strict=True):
            assert np.mean(judge.predict(drawn) == cluster) > 0.9
    restyled = model.embedding_ + np.r_[np.ones(10), np.zeros(10)].astype(np.float32)
    changes = abs(model._decode(restyled) - model._decode(model.embedding_))
    assert changes[:, :144].max() > 0 == changes[:, 144:].max()

    filled = model.clean([views[0], np.full_like(views[1], np.nan)])[1]
    assert np.square(filled - views[1]).mean() < 0.3 * views[1].var(axis=0).mean()


@pytest.mark.filterwarnings("ignore:.*collapsed")
def test_clustergan_recovers_the_cluster_of_its_fakes_only_if_trained_to():
    def recovered(weight):
        model = small("ClusterGAN", recovery_weight=weight).fit(X)
        clusters, network = torch.arange(400) % 4, model._module().cpu()
        latent = model._latent(9, clusters, torch.Generator())
        return (network.embed(network.decode(latent))[:, -4:].argmax(dim=1) == clusters).double()

    assert recovered(10).mean() > 0.9 > 0.6 > recovered(0).mean()
