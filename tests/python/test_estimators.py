"""The checks that every estimator passes."""

import fastsc
import numpy as np
import pandas as pd
import pytest
from estimators import DENSER, ESTIMATORS, SELF_EXPRESSIVE, SUBSPACE, easy_problem, make
from numpy.testing import assert_allclose, assert_array_equal
from problems import base, brief, same_partition
from scipy import sparse
from sklearn.utils.estimator_checks import check_estimator

# Methods whose model has no room for check_clustering's blobs in the plane.
NOT_FOR_BLOBS = {
    "L12L21SC": "a few atoms span the plane, and all rows share them",
    "LCLpSSC": "in the plane a code needs only one neighbour, so the graph falls apart",
    "SSCSLp": "any two rows span the plane, and a concave penalty asks for no nearer ones",
    "SSCOMP": "any two rows span the plane, so greedy codes ignore the blobs",
}


@pytest.mark.filterwarnings("ignore::UserWarning")  # Its random rows hold no clusters.
@pytest.mark.parametrize("name", ESTIMATORS)
def test_scikit_learn_checks(name):
    expected = {"check_clustering": NOT_FOR_BLOBS[name]} if name in NOT_FOR_BLOBS else {}
    if hasattr(ESTIMATORS[name], "predict_proba"):
        for container in ("array", "matrix"):
            expected[f"check_estimator_sparse_{container}"] = "it takes this for a classifier"
    check_estimator(brief(ESTIMATORS[name]()), expected_failed_checks=expected, on_skip=None)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_fit_to_named_columns_is_summarised_and_saved(name, tmp_path):
    frame = pd.DataFrame(easy_problem(name)[0]).add_prefix("x")
    model = make(name).fit(frame)
    assert model.labels_.shape == (len(frame),)
    assert model.labels_.dtype.kind == "i"
    assert name in model.summary()
    assert list(model.feature_names_in_) == list(frame.columns)

    fastsc.save(model, tmp_path / "model")
    loaded = fastsc.load(tmp_path / "model")
    assert vars(loaded).keys() == vars(model).keys()
    assert loaded.summary() == model.summary()
    if hasattr(model, "predict"):
        assert_array_equal(loaded.predict(frame), model.predict(frame))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_number_of_clusters_comes_first(name):
    if "n_clusters" in ESTIMATORS[name]().get_params():
        assert ESTIMATORS[name](5).n_clusters == 5
    else:
        with pytest.raises(TypeError):
            ESTIMATORS[name](5)


@pytest.mark.parametrize("name", ["EnSC", "CLIQUE", "DEC"])
def test_views_given_to_a_method_for_one_matrix_are_named(name):
    X, _ = base(10)
    for views in ([X, X], [X, sparse.csr_array(X[:, :5])]):
        with pytest.raises(ValueError, match="list of 2 matrices"):
            make(name).fit(views)


@pytest.mark.parametrize("name", SUBSPACE)
def test_subspaces_are_found_modelled_and_predicted(name):
    X, y = base(60 * DENSER.get(name, 1))
    fitted, new = X[:-60], X[-60:]
    model = make(name).fit(fitted)
    assert same_partition(np.r_[model.labels_, model.predict(new)], y)
    assert model.n_clusters_ == 3
    assert_array_equal(model.transform(fitted).argmin(axis=1), model.labels_)
    for label, basis in enumerate(model.subspaces_):
        assert_allclose(basis.T @ basis, np.eye(5), atol=1e-8)
        members = fitted[model.labels_ == label]
        assert_allclose(members @ basis @ basis.T, members, atol=1e-6)
    with pytest.raises(ValueError, match="29 features"):
        model.predict(X[:, 1:])


@pytest.mark.parametrize("name", SELF_EXPRESSIVE)
def test_fitted_matrices_cover_every_row(name):
    X, _ = base(20)
    X = np.vstack([X, X[:3], np.zeros(30)])
    model = make(name).fit(X)
    W = sparse.csr_array(model.affinity_matrix_)
    assert W.shape == model.representation_matrix_.shape == (64, 64)
    assert model.embedding_.shape == (64, 3)
    assert W.min() >= 0
    assert abs(W - W.T).max() <= 1e-12
    assert np.isfinite(model.representation_matrix_ @ X).all()
