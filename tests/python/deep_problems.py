"""Small problems and small networks for the deep models."""

import fastsc
import numpy as np

_OWN = {
    "ClusterGAN": {"epochs": 80, "learning_rate": 5e-3, "recovery_weight": 3},
    "HCMGAN": {"epochs": 3},
    "TreeVAE": {"epochs": 12, "learning_rate": 5e-3},
}


def small(name, n_clusters=4, **parameters):
    """A model that trains in a fraction of a second."""
    model = getattr(fastsc.deep, name)(random_state=0, n_jobs=1)
    usual = {"n_clusters": n_clusters, "pretrain_epochs": 12, "epochs": 8, "batch_size": 64}
    usual |= {"hidden_sizes": (32,), "adversarial_epochs": 4, "labeling_epochs": 2}
    usual |= _OWN.get(name, {})
    model.set_params(**{key: usual[key] for key in usual.keys() & model.get_params().keys()})
    return model.set_params(**parameters)


def lifted(points, width, noise=0.05):
    rng = np.random.default_rng(1)
    basis = np.linalg.qr(rng.normal(size=(width, points.shape[1])))[0]
    return points @ basis.T + noise * rng.normal(size=(len(points), width))


def around(centers, n):
    rng = np.random.default_rng(0)
    y = rng.permutation(n) % len(centers)
    return np.array(centers, float)[y] + rng.normal(size=(n, len(centers[0]))), y


def blob(n=320, distance=12):
    """Four blobs, lifted to R^50."""
    points, y = around(distance / np.sqrt(2) * np.eye(4), n)
    return lifted(points, 50), y


def nest(n=320):
    """Two distant pairs of close blobs; y // 2 is the pair."""
    points, y = around([[-15, -6, 0], [-15, 6, 0], [15, 0, -6], [15, 0, 6]], n)
    return lifted(points, 30), y


def rings(n=300):
    """Two concentric rings, lifted to R^20."""
    y, angles = np.arange(n) % 2, np.linspace(0, 2 * np.pi, n, endpoint=False)
    return lifted((1 + 2 * y)[:, None] * np.c_[np.cos(angles), np.sin(angles)], 20, 0.02), y


def bars(n=180, size=12, noise=0.1):
    """Images of a bar through the middle, in three orientations, with values from 0 to 1."""
    rng = np.random.default_rng(0)
    y = rng.permutation(n) % 3
    down, across = np.mgrid[:size, :size] - (size - 1) / 2
    shapes = np.abs([down, across, (down - across) / np.sqrt(2)]) < 1.1
    return (shapes[y] + noise * rng.normal(size=(n, size, size))).clip(0, 1), y


def subspaces(n=240):
    """Three 4-dimensional subspaces of R^30."""
    return fastsc.datasets.make_subspaces(n, 30, n_clusters=3, subspace_dim=4, random_state=0)


def two_views(n=240):
    """Four classes, and two views that each show one of their two bits."""
    rng = np.random.default_rng(0)
    y = rng.permutation(n) % 4
    return [4 * bit[:, None] + rng.normal(size=(n, 8)) for bit in (y % 2, y // 2)], y


def communities(n=240):
    """Three communities of a graph, whose nodes' features tell them only weakly."""
    rng = np.random.default_rng(0)
    y = rng.permutation(n) % 3
    links = np.triu(rng.random((n, n)) < np.where(y[:, None] == y, 0.12, 0.004), 1)
    return rng.normal(size=(n, 12)) + 1.6 * np.eye(3, 12)[y], (links | links.T).astype(float), y
