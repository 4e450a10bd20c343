"""What must not change any estimator's answer: row order, scale, dtype, layout and threads."""

import functools

import numpy as np
import pandas as pd
import pytest
from estimators import DEEP, ESTIMATORS, SUBSPACE, easy_problem, make
from numpy.testing import assert_array_equal
from problems import blobs, same_partition
from scipy import sparse
from sklearn.metrics import adjusted_rand_score as ari

# Their Fourier transform runs along the rows.
TENSOR = {"TSVDMSC", "HNLR", "HMRMSC"}
SHALLOW = [name for name in ESTIMATORS if name not in DEEP]

pytestmark = pytest.mark.filterwarnings("ignore:.*collapsed")


def labels_of(name, X, n_jobs=1):
    return make(name, n_jobs=n_jobs).fit_predict(X)


@functools.cache
def solved(name):
    """An easy problem that float32 holds exactly, and the estimator's labels."""
    X, y = easy_problem(name)
    X = X.astype(np.float32).astype(np.float64)
    X.flags.writeable = False
    labels = labels_of(name, X)
    assert name not in SUBSPACE or same_partition(labels, y)
    return X, labels


@pytest.mark.parametrize("name", sorted(set(SHALLOW) - TENSOR))
def test_row_order(name):
    X, labels = solved(name)
    for order in (np.argsort(labels), np.random.default_rng(1).permutation(len(X))):
        assert ari(labels_of(name, X[order]), labels[order]) >= (1 if name in SUBSPACE else 0.95)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_scale_and_precision(name):
    X, labels = solved(name)
    assert same_partition(labels_of(name, X * 2.0**660), labels)
    if name in DEEP:  # So little training leaves rows that the rounding of X decides.
        labels = labels_of(name, X.astype(np.float32))
    assert same_partition(labels_of(name, (X * 2.0**-100).astype(np.float32)), labels)


@pytest.mark.parametrize("name", SHALLOW)  # PyTorch rounds by its threads.
def test_threads(name):
    X, labels = solved(name)
    assert_array_equal(labels_of(name, X, n_jobs=3), labels)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_containers(name, tmp_path):
    X, labels = solved(name)
    np.save(tmp_path / "X.npy", np.asfortranarray(X.repeat(2, axis=1)))
    strided_map = np.load(tmp_path / "X.npy", mmap_mode="r")[:, ::2]
    for given in (strided_map, X.tolist(), pd.DataFrame(X), sparse.coo_matrix(X)):
        assert same_partition(labels_of(name, given), labels)


@pytest.mark.filterwarnings("ignore::UserWarning")  # Blobs do not suit every method.
@pytest.mark.parametrize("name", ESTIMATORS)
def test_bytes_count_as_their_values(name):
    X, _ = blobs(60, 6)
    pixels = (255 * (X - X.min()) / np.ptp(X)).astype(np.uint8)
    assert_array_equal(labels_of(name, pixels), labels_of(name, pixels.astype(float)))
