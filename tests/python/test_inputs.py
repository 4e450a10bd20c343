"""The layouts, dtypes and parameters that the shared pipeline takes or refuses."""

import fastsc
import numpy as np
import pytest
from fastsc.blocks import find_copies, normalize_rows
from numpy.testing import assert_allclose, assert_array_equal
from problems import base, same_partition
from scipy import sparse

METHODS = [fastsc.SSC, fastsc.EnSC, fastsc.SSCOMP, fastsc.LSR, fastsc.TSC]


def with_long_indices(X):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


LAYOUTS = {
    "column-major": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[:, ::-1],
    "big-endian": lambda X: X.astype(">f8"),
    "lists": np.ndarray.tolist,
    "long indices": with_long_indices,
    **{
        f"{format}_{kind}": getattr(sparse, f"{format}_{kind}")
        for format in ("csr", "csc", "coo")
        for kind in ("array", "matrix")
    },
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_does_not_matter(method, layout):
    X, y = base()
    assert same_partition(method(3, random_state=0).fit_predict(LAYOUTS[layout](X)), y)


@pytest.mark.parametrize("method", METHODS)
def test_rescaled_and_negated_copies_share_a_label(method):
    X, y = base()
    labels = method(3, random_state=0).fit_predict(np.vstack([X, -3.7 * X]))
    assert same_partition(labels, np.tile(y, 2))


def test_omp_meets_the_other_assertions_of_check_clustering_on_subspaces():
    X, y = base()
    model = fastsc.SSCOMP(3, random_state=0)
    labels = model.fit(X.tolist()).labels_
    assert same_partition(labels, y)
    assert labels.dtype == np.int32
    assert_array_equal(model.fit_predict(X), labels)
    noise = np.random.default_rng(7).uniform(-3, 3, (5, 30))
    assert set(model.fit_predict(np.vstack([X, noise]))) == {0, 1, 2}


@pytest.mark.parametrize(
    "parameters",
    [{"gamma": 0.5}, {"gamma": np.nan}, {"l1_ratio": 2}, {"n_clusters": 2.5}, {"n_jobs": 0}],
)
def test_bad_parameters_are_named(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        fastsc.EnSC(**parameters).fit(base()[0])


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_rows_of_any_length_are_normalised(container):
    X = np.outer([1e-300, 1, 1e300, 0], [3, 0, -4])
    found = sparse.csr_array(normalize_rows(container(X))).toarray()
    assert_allclose(found, np.outer([1, 1, 1, 0], [0.6, 0, -0.8]))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_copies_point_to_their_first_occurrence(container):
    rng = np.random.default_rng(0)
    source, sign = rng.integers(50, size=400), rng.choice([-1, 1], 400)
    X = sign[:, None] * rng.normal(size=(50, 6))[source] + 1e-9 * rng.normal(size=(400, 6))
    first = (source[:, None] == source).argmax(axis=1)
    assert_array_equal(
        find_copies(container(X), 1e-6, up_to_sign=True), [first, sign * sign[first]]
    )
