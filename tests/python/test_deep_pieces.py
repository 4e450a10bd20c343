"""The losses, augmentations, layers and trees that deep models share, against oracles."""

import itertools

import fastsc
import numpy as np
import pytest
import torch
from fastsc.deep import augment, graph_layers, layers, losses
from fastsc.deep.dip import dips
from fastsc.deep.expressive.ridge_step import express
from fastsc.deep.reachability import Connectivity, reachability_linkage, stable_clusters
from fastsc.deep.resnet import resnet18
from fastsc.deep.tree import ClusterTree
from numpy.testing import assert_allclose
from scipy import ndimage, special, stats
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, squareform

A, B = np.random.default_rng(0).normal(size=(2, 6, 3))
Z, OTHER = torch.tensor(A), torch.tensor(B)


def seeded():
    return torch.Generator().manual_seed(0)


def test_soft_assignment_its_target_and_their_divergence():
    kernel = 1 / (1 + cdist(A, B[:2], "sqeuclidean"))
    q = kernel / kernel.sum(axis=1, keepdims=True)
    weights = q**2 / q.sum(axis=0)
    found = losses.soft_assignment(Z.clone().requires_grad_(), OTHER[:2])
    target = losses.sharpened(found)
    assert_allclose(found.detach(), q)
    assert not target.requires_grad
    assert_allclose(
        losses.divergence(target, found).item(), stats.entropy(weights, q, axis=1).mean()
    )
    assert_allclose(losses.balance(found).item(), stats.entropy(q.mean(axis=0)))
    assert losses.balance(torch.eye(3)[:1]) == 0


def test_distances_reconstruction_and_contrast():
    assert_allclose(losses.pairwise_squared_distances(Z + 1e6), cdist(A, A) ** 2, atol=1e-8)
    assert_allclose(losses.reconstruction(Z, OTHER), np.square(A - B).mean())
    scores = (1 - cdist(np.r_[A, B], np.r_[A, B], "cosine")) / 0.3
    each = [
        special.logsumexp(np.delete(row, i)) - row[(i + 6) % 12] for i, row in enumerate(scores)
    ]
    assert_allclose(losses.contrast(Z, OTHER, 0.3), np.mean(each))


def test_graph_losses():
    W = np.abs(B @ B.T)
    edges = torch.cartesian_prod(torch.arange(6), torch.arange(6)).T
    laplacian = np.diag(W.sum(axis=1)) - W
    assert_allclose(
        losses.smoothness(Z, edges, torch.tensor(W.ravel())), np.trace(A.T @ laplacian @ A)
    )
    assert_allclose(losses.edge_likelihood(Z, edges), -np.log(special.expit(A @ A.T)).sum())
    unexplained = losses.self_expression(Z, torch.tensor(W) @ Z)
    assert_allclose(unexplained, (np.linalg.norm(A - W @ A) / np.linalg.norm(A)) ** 2)


def test_dips_match_the_core_and_their_gradient_finite_differences():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(12, 25)) + np.arange(12)[:, None] * rng.integers(2, size=25)
    included = rng.random(values.shape) < 0.8
    given, mask = torch.tensor(values, requires_grad=True), torch.tensor(included)
    expected = [
        fastsc.blocks.dip_test(row[own]).dip for row, own in zip(values, included, strict=True)
    ]
    assert_allclose(dips(given, mask).detach(), expected)
    assert torch.autograd.gradcheck(lambda x: dips(x, mask), given, eps=1e-8)
    flat = torch.ones(1, 9, requires_grad=True)
    dips(flat, flat > 0).sum().backward()
    assert not flat.grad.any()


@pytest.mark.parametrize("seed", range(4))
def test_connectivity_is_single_linkage_on_mutual_reachability(seed):
    rng = np.random.default_rng(seed)
    X = np.round(rng.normal(size=(150, 2)) + 6 * rng.integers(3, size=(150, 2)), seed)  # With ties.
    distances, least = cdist(X, X), 1 + 2 * seed
    core = np.sort(distances)[:, least - 1]
    mutual = squareform(np.maximum(distances, np.maximum.outer(core, core)), checks=False)
    expected = squareform(hierarchy.cophenet(hierarchy.linkage(mutual)))
    rows = rng.permutation(150)[:60]
    found = Connectivity.of(reachability_linkage(X, least)).among(rows)
    assert_allclose(found, expected[np.ix_(rows, rows)], atol=1e-5)


def test_stable_clusters_leave_out_noise_and_keep_their_hierarchy():
    X = np.r_[np.arange(10), 50 + np.arange(10), 300 + np.arange(10), 2000][:, None].astype(float)
    tree, labels = stable_clusters(reachability_linkage(X, 3), 3)
    assert labels[-1] == -1
    groups = labels[:-1].reshape(3, 10)
    assert (groups == groups[:, :1]).all()
    first, second, third = tree.cut(2)[groups[:, 0]]
    assert first == second != third
    assert len(tree.leaves) == 3


@pytest.mark.parametrize("seed", range(5))
def test_pruning_keeps_the_relations_of_the_other_nodes(seed):
    rng, tree = np.random.default_rng(seed), ClusterTree()
    for _ in range(7):
        tree = tree.split(rng.choice(tree.leaves))
    for leaf in tree.leaves:
        pruned, old = tree.prune(leaf)
        assert set(old[pruned.leaves]) == set(tree.leaves) - {leaf}
        assert (pruned.holds == tree.holds[np.ix_(old, old)]).all()


def test_a_warp_is_rigid_and_differs_by_sample():
    images = torch.zeros(40, 1, 30, 60)
    images[..., 14:16, 34:36] = 1  # 5 pixels right of the middle.
    assert_allclose(augment.Warp((1, 1), 0, 0)(images, seeded()), images, atol=1e-5)
    turned = augment.Warp((1, 1), 180, 0)(images, seeded())
    places = np.array([ndimage.center_of_mass(image[0].numpy()) for image in turned]) - (14.5, 29.5)
    assert_allclose(np.linalg.norm(places, axis=1), 5, atol=0.15)
    assert places.std(axis=0).min() > 2
    flipped = augment.Warp((1, 1), 0, 0, flip=True)(images, seeded())
    assert 10 < flipped[:, 0, 14, 24].sum() < 30


@pytest.mark.parametrize("channels", [1, 3])
def test_augmentations_repeat_and_leave_their_input(channels):
    images = torch.rand(1, channels, 10, 12, generator=seeded()).repeat(30, 1, 1, 1)
    for change in (
        augment.PHOTO,
        augment.STRONG,
        augment.Noise(),
        augment.Blur(),
        augment.Cutout(),
    ):
        changed = change(images, seeded())
        assert changed.shape == images.shape
        assert torch.equal(changed, change(images, seeded()))
        assert len(changed.unique(dim=0)) > 15
        assert len(images.unique(dim=0)) == 1


def test_hue_turns_about_grey():
    images = torch.rand(20, 3, 4, 4, generator=seeded())
    turned = augment.ColorJitter(0, hue=0.5, chance=1)(images, seeded())
    for measure in (torch.mean, torch.std):
        assert_allclose(measure(turned, dim=1), measure(images, dim=1), atol=1e-5)
    assert (turned - images).abs().mean() > 0.1
    assert augment.Grey(1)(images, seeded()).std(dim=1).max() < 1e-6


@pytest.mark.parametrize("sizes", [(13,), (7, 12), *itertools.product((5, 6), (8,), (9,))])
def test_convolutions_mirror_any_size(sizes):
    down, up, maps = layers.conv_pair((2, *sizes), (3, 4), (5, 3))
    middle = down(torch.zeros(1, 2, *sizes))
    assert middle.shape[1:] == maps
    assert up(middle).shape[1:] == (2, *sizes)


def test_resnet18_has_the_published_number_of_weights():
    assert sum(values.numel() for values in resnet18(3, 1000).parameters()) == 11_689_512


def test_graph_layers_match_dense_formulas():
    adjacency = np.diag(np.ones(5), 1) + np.diag(np.ones(5), -1)
    looped = adjacency + np.eye(6)
    edges, weights = graph_layers.graph_filter(adjacency, "cpu")
    smoothed = looped / np.sqrt(np.outer(looped.sum(axis=0), looped.sum(axis=0))) @ A
    assert_allclose(graph_layers.propagate(Z, edges, weights), smoothed, atol=1e-6)

    layer = graph_layers.GraphAttention(3, 2)
    W, (u, v) = (values.detach().numpy() for values in layer.parameters())
    scores = special.expit(np.add.outer(A @ W.T @ u, A @ W.T @ v))
    dense = special.softmax(np.where(looped, scores, -np.inf), axis=1)
    codes, attention = layer(Z.float(), edges)
    rebuilt = layer.mirror(codes, edges, attention)
    assert_allclose(rebuilt.detach(), dense @ dense @ A @ W.T @ W, atol=1e-5)
    rebuilt.sum().backward()
    assert layer.score.weight.grad.any()


@pytest.mark.parametrize("n_views", [1, 2])
def test_directions_are_unit_rows_whose_gradient_matches_finite_differences(n_views):
    Z = torch.tensor(np.random.default_rng(0).normal(size=(7, 6)), requires_grad=True)
    U = losses.directions(Z, n_views).detach()
    assert_allclose(U.norm(dim=1), 1)
    assert_allclose(losses.unexplained(U, U.flip(0)), losses.self_expression(U, U.flip(0)))
    assert torch.autograd.gradcheck(lambda Z: losses.directions(Z, n_views), Z)


@pytest.mark.parametrize(("shape", "kernel"), [((1, 8, 8), 3), ((3, 7, 10), 5), ((2, 6, 5), 1)])
def test_banded_convolutions_are_pytorchs(shape, kernel):
    down, up, _ = layers.conv_pair(shape, (3, 5), (kernel, 3))
    network = torch.nn.Sequential(down, up).double()
    images = torch.randn(300, *shape, generator=torch.Generator().manual_seed(0)).double()
    results = []
    for banded in (True, False):
        rebuilt = network.train(banded)(images)
        results.append(
            [rebuilt, *torch.autograd.grad(rebuilt.square().sum(), network.parameters())]
        )
    torch.testing.assert_close(*results)


@pytest.mark.parametrize(("rank", "width"), [(3, 7), (10, 20)])
def test_the_ridge_step_has_autograds_gradient(rank, width):
    generator = torch.Generator().manual_seed(0)
    Z, B = (torch.randn(12, size, generator=generator).double() for size in (width, rank))
    centred = Z.requires_grad_() - Z.mean(dim=0)
    U = torch.nn.functional.normalize(centred)
    errors = B @ B.T @ U - U
    plain = U, errors.square().sum() / 12, Z + centred.detach().norm(dim=1, keepdim=True) * errors
    for used in ([0, 1, 2], [1], [2]):
        slopes = [
            torch.autograd.grad(sum(parts[i].sin().sum() for i in used), Z, retain_graph=True)
            for parts in (plain, express(Z, B))
        ]
        torch.testing.assert_close(*slopes)
