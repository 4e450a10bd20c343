"""Small problems and small networks for the deep models."""

import fastsc
import numpy as np


def small(name, n_clusters=4, **parameters):
    """A model that trains in a fraction of a second."""
    model = getattr(fastsc.deep, name)(random_state=0, n_jobs=1, hidden_sizes=(32,))
    usual = {"n_clusters": n_clusters, "pretrain_epochs": 12, "epochs": 8, "batch_size": 64}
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
