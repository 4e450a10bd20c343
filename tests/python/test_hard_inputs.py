"""Particular inputs that trip up clustering libraries. Those for all estimators are elsewhere."""

import fastsc
import numpy as np
import pytest
from deep_problems import bars
from fastsc.datasets import make_subspaces
from problems import base
from scipy import linalg
from sklearn.metrics import adjusted_rand_score as ari


@pytest.mark.parametrize("k", [3, 5, 10])
def test_the_default_parts_noisy_subspaces_of_unlike_dimensions(k):
    dimensions = np.random.default_rng(k).integers(4, 9, k).tolist()
    given = {"n_clusters": k, "subspace_dim": dimensions, "noise": 0.05, "random_state": k}
    X, y = make_subspaces(100 * k, 100, **given)
    assert ari(y, fastsc.SubspaceClustering(k, random_state=0).fit_predict(X)) >= 0.95


def test_the_default_counts_exact_subspaces_and_returns_their_bases():
    X, _ = base()
    model = fastsc.SubspaceClustering(random_state=0).fit(X)
    assert model.n_clusters_ == 3
    for label, basis in enumerate(model.subspaces_):
        truth = linalg.orth(X[model.labels_ == label].T, 1e-10)
        assert basis.shape == truth.shape == (30, 5)
        assert linalg.subspace_angles(basis, truth).max() < 1e-6


def test_clique_reports_a_squeezed_box_with_exactly_its_axes():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(1000, 6))
    X[:400, [1, 4]] = rng.uniform(0.42, 0.47, (400, 2))
    clusters = fastsc.CLIQUE(n_intervals=10, density_threshold=0.2).fit(X).clusters_
    (box,) = (cluster for cluster in clusters if len(cluster.dimensions) > 1)
    assert list(box.dimensions) == [1, 4]
    assert set(range(400)) <= set(box.members)


def test_clique_holds_occupied_cells_and_not_the_grid():
    X = np.random.default_rng(0).uniform(size=(500, 300))
    assert len(fastsc.CLIQUE(n_intervals=10, density_threshold=0.2).fit(X).clusters_) == 0


@pytest.mark.parametrize("name", ["DEC", "DSCNet"])
def test_deep_defaults_repeat_and_take_pixels_in_either_range(name):
    images, y = bars(300, size=8)
    model = getattr(fastsc.deep, name)(3, random_state=0, n_jobs=1, device="cpu")
    first, again, wide = (model.fit_predict(images * peak) for peak in (1, 1, 255))
    assert list(first) == list(again)
    assert min(ari(y, first), ari(y, wide)) >= 0.95
