"""partial_fit: drift, stable ids, new and fading clusters, bounded memory, resuming."""

import fastsc
import numpy as np
import pandas as pd
import pytest
from fastsc import SubspaceClustering
from fastsc.datasets import make_subspaces
from fastsc.large import memory, stream
from numpy.testing import assert_array_equal
from problems import base, blobs, same_partition
from scipy import linalg, sparse
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score


@pytest.fixture(autouse=True)
def _small_memory(monkeypatch):
    for module in (memory, stream):
        monkeypatch.setattr(module, "FEW_ROWS", 600)
    monkeypatch.setattr(stream, "MANY_ROWS", 900)


class Planes:
    """Five 4-dimensional subspaces of R^40, each of which can turn to an orthogonal one."""

    def __init__(self, noise=0.05):
        self.rng, self.noise = np.random.default_rng(0), noise
        frames = np.linalg.qr(self.rng.normal(size=(5, 40, 8)))[0]
        self.start, self.end = frames[:, :, :4], frames[:, :, 4:]

    def bases(self, angle):
        return np.cos(angle) * self.start + np.sin(angle) * self.end

    def draw(self, present=(0, 1, 2), n=150, angle=0):
        y = self.rng.choice(present, n)
        weights = fastsc.blocks.normalize_rows(self.rng.normal(size=(n, 4)))
        X = np.einsum("ndk,nk->nd", self.bases(angle)[y], weights)
        return X + self.rng.normal(0, self.noise / 40**0.5, X.shape), y


def feed(model, batches):
    """Return the true and the given labels of all rows, as each batch was labelled on arrival."""
    pairs = [(y, model.partial_fit(X).labels_) for X, y in batches]
    return np.concatenate([y for y, _ in pairs]), np.concatenate([labels for _, labels in pairs])


def split(X, y, count):
    return zip(np.array_split(X, count), np.array_split(y, count), strict=True)


@pytest.mark.parametrize(("k", "noise"), [(None, 0), (3, 0.2)])
def test_turning_subspaces_are_followed_under_their_ids(k, noise):
    planes, model = Planes(noise), SubspaceClustering(k, random_state=0)
    y, labels = feed(model, (planes.draw(angle=a) for a in np.linspace(0, np.pi / 2, 60)))
    assert same_partition(y, labels)
    assert_array_equal(model.cluster_ids_, range(3))
    for truth in range(3):
        basis = model.subspaces_[labels[y == truth][0]]
        assert linalg.subspace_angles(basis, planes.end[truth]).max() < 0.15
    assert np.count_nonzero(model.memory_.ids >= 0) <= 600


@pytest.mark.parametrize("k", [3, None])
def test_a_cluster_appears_and_another_fades(k):
    planes, model = Planes(), SubspaceClustering(k, forget_after=1000, random_state=0)
    before = feed(model, (planes.draw() for _ in range(8)))
    feed(model, (planes.draw((0, 2, 3)) for _ in range(2)))
    assert_array_equal(model.cluster_ids_, range(4))
    after = feed(model, (planes.draw((0, 2, 3)) for _ in range(6)))
    assert same_partition(*np.hstack([before, after]))
    faded = before[1][before[0] == 1][0]
    assert_array_equal(model.cluster_ids_, np.setdiff1d(range(4), faded))
    X, _ = planes.draw((0, 1, 2, 3))
    assert_array_equal(model.predict(X), model.cluster_ids_[model.transform(X).argmin(axis=1)])
    feed(model, (planes.draw((0, 2, 3, 4)) for _ in range(3)))
    assert model.cluster_ids_[-1] == 4


def test_silent_clusters_stay_by_default_and_outliers_found_none():
    planes, model = Planes(), SubspaceClustering(random_state=0)
    y, labels = feed(model, [planes.draw(n=300)])
    for _ in range(20):
        outliers = planes.rng.normal(0, 40**-0.5, (10, 40))
        model.partial_fit(np.vstack([outliers, planes.draw((0,))[0]]))
        assert model.outlier_scores_[:10].min() > model.outlier_scores_[10:].max()
    X, later = planes.draw()
    assert same_partition(np.r_[y, later], np.r_[labels, model.predict(X)])
    assert model.n_clusters_ == 3


def test_a_stream_sorted_by_cluster():
    planes, model = Planes(), SubspaceClustering(3, random_state=0)
    feed(model, (planes.draw((cluster,)) for cluster in np.repeat(range(3), 6)))
    X, y = planes.draw()
    assert same_partition(model.predict(X), y)


def test_moving_blobs_and_a_new_one():
    X, y = blobs(6000)
    X[:, :2] += np.linspace(0, 1, 6000)[:, None] * [15, -15]
    model = SubspaceClustering(random_state=0)
    assert adjusted_rand_score(*feed(model, split(X, y, 40))) > 0.99
    far = np.random.default_rng(0).normal(size=(150, 20)) + 20 * np.eye(20)[9]
    assert set(model.partial_fit(far).labels_) == {3}


def test_rings():
    X, y = make_circles(4000, noise=0.03, factor=0.4, random_state=0)
    assert same_partition(*feed(SubspaceClustering(2, random_state=0), split(X, y, 10)))


@pytest.mark.parametrize("container", [sparse.csr_array, lambda X: pd.DataFrame(X).add_prefix("x")])
def test_containers_and_batches_of_any_size(container):
    X, y = make_subspaces(3000, noise=0.05, random_state=0)
    batches = [(container(X[a:b]), y[a:b]) for a, b in [(0, 200), (200, 201), (201, 3000)]]
    model = SubspaceClustering(3, random_state=0)
    assert same_partition(*feed(model, batches))
    assert "last batch of 3000 rows" in model.summary()


def test_a_saved_model_resumes_exactly(tmp_path):
    planes = Planes()
    model = SubspaceClustering(random_state=0).fit(planes.draw(n=400)[0])
    for present in [(0, 1, 2), (0,), (0, 3), (0, 1, 2, 3)]:
        fastsc.save(model, tmp_path / "model")
        X, _ = planes.draw(present)
        resumed = fastsc.load(tmp_path / "model").partial_fit(X)
        assert_array_equal(resumed.labels_, model.partial_fit(X).labels_)
        assert_array_equal(resumed.transform(X), model.transform(X))
    assert model.n_clusters_ == 4


def test_a_bad_batch_leaves_the_model_as_it_was():
    X, _ = base(800)
    model = SubspaceClustering(3, random_state=0).partial_fit(X[:200])
    before = dict(vars(model))
    X[-1, 0] = np.inf
    for bad, cause in [(X, "infinity"), (X[:5, 1:], "29 features"), (X[:0], "0 sample")]:
        with pytest.raises(ValueError, match=cause):
            model.partial_fit(bad)
        assert all(value is before[name] for name, value in vars(model).items())


def test_a_fit_to_views_cannot_go_on():
    X, _ = base()
    with pytest.raises(ValueError, match="views"):
        SubspaceClustering(3).fit([X, X]).partial_fit(X)
