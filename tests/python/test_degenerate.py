"""Degenerate data, given to every estimator."""

import warnings

import numpy as np
import pytest
from estimators import DENSER, ESTIMATORS, OTHERS, SUBSPACE, easy_problem, make
from numpy.testing import assert_array_equal
from problems import base, blobs, same_partition
from scipy import sparse


def assert_finite(model):
    for name, value in vars(model).items():
        values = value.data if sparse.issparse(value) else value
        if name.endswith("_") and isinstance(values, np.ndarray) and values.dtype.kind == "f":
            assert np.isfinite(values).all(), name


def complaints(model, X):
    """Fit, and return the text of the warnings or of the refusal."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warnings.simplefilter("error", RuntimeWarning)
        try:
            assert_finite(model.fit(X))
        except ValueError as refusal:
            return str(refusal)
    return " ".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_non_finite_entries_are_named(name, value, cause):
    X, _ = easy_problem(name)
    X[3, 2] = value
    for given in (X, sparse.csr_array(X)):
        with pytest.raises(ValueError, match=cause):
            make(name).fit(given)


@pytest.mark.parametrize("name", SUBSPACE)
def test_repeated_rows_zero_rows_and_a_zero_column(name):
    X, y = base(30 * DENSER.get(name, 1))
    messy = np.pad(np.tile(X, (5, 1)), ((0, 5), (0, 1)))
    model = make(name).fit(messy)
    assert same_partition(model.labels_[:-5], np.tile(y, 5))
    assert np.isfinite(model.outlier_scores_).all()
    assert np.isfinite(model.transform(messy)).all()


@pytest.mark.parametrize("name", SUBSPACE)
def test_too_few_distinct_rows_are_counted(name):
    X, _ = base()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        labels = make(name, 6).fit_predict(np.tile(X[:4], (10, 1)))
        assert sorted(make(name, 2).fit_predict(X[:2])) == [0, 1]
    assert any("4 distinct rows" in str(warning.message) for warning in caught)
    assert same_partition(labels, np.arange(40) % 4)


@pytest.mark.filterwarnings("ignore::UserWarning")  # An epoch of training may collapse.
@pytest.mark.parametrize("name", OTHERS)
def test_copies_share_a_label_beside_zero_rows_and_a_zero_column(name):
    X, _ = blobs(60, 4)
    model = make(name).fit(np.pad(np.tile(X, (5, 1)), ((0, 5), (0, 1))))
    assert_array_equal(model.labels_[:-5], np.tile(model.labels_[:60], 5))
    assert_finite(model)


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize("distinct", [1, 4])
def test_more_clusters_than_distinct_rows_are_not_passed_over(name, distinct):
    model = make(name, 6)
    said = complaints(model, np.tile(base()[0][:distinct, :8], (40 // distinct, 1)))
    if model.get_params().get("n_clusters") == 6:
        assert f"{distinct} distinct row" in said
    elif hasattr(model, "labels_"):
        assert_array_equal(model.labels_[distinct:], model.labels_[:-distinct])


@pytest.mark.parametrize("name", ESTIMATORS)
def test_emptied_clusters_are_reseeded_or_reported(name):
    rng = np.random.default_rng(0)
    X = np.repeat(np.eye(2, 6), 30, axis=0) + 1e-4 * rng.normal(size=(60, 6))
    model = make(name, 8)
    said = complaints(model, X)
    if model.get_params().get("n_clusters") == 8:
        assert len(set(model.labels_) - {-1}) == 8 or "cluster" in said
