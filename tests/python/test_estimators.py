"""The checks that every estimator passes."""

import warnings

import fastsc
import numpy as np
import pandas as pd
import pytest
from fastsc.pipeline import SelfExpressive, SubspaceEstimator
from numpy.testing import assert_allclose, assert_array_equal
from problems import base, blobs, brief, same_partition
from scipy import sparse
from sklearn.utils.estimator_checks import check_estimator

ESTIMATORS = fastsc.all_estimators()
SUBSPACE = [name for name, cls in ESTIMATORS.items() if issubclass(cls, SubspaceEstimator)]
SELF_EXPRESSIVE = [name for name, cls in ESTIMATORS.items() if issubclass(cls, SelfExpressive)]

# Methods whose model has no room for check_clustering's blobs in the plane.
NOT_FOR_BLOBS = {
    "L12L21SC": "a few atoms span the plane, and all rows share them",
    "LCLpSSC": "in the plane a code needs only one neighbour, so the graph falls apart",
    "SSCSLp": "any two rows span the plane, and a concave penalty asks for no nearer ones",
    "SSCOMP": "any two rows span the plane, so greedy codes ignore the blobs",
}

# Methods that follow neighbours, and so need subspaces sampled this many times more densely.
DENSER = {"LSC": 10, "SketchSSCTV": 10, "EGCSC": 3, "EKGCSC": 6, "LapLRR": 2, "NKSSMKC": 6}


def make(name, n_clusters=3, **parameters):
    model = brief(ESTIMATORS[name](random_state=0, **parameters))
    if isinstance(model.get_params().get("n_clusters", ()), int | None):
        model.set_params(n_clusters=n_clusters)
    return model


def easy_problem(name):
    return base(30) if name in SUBSPACE else blobs(150, 4)


@pytest.mark.filterwarnings("ignore::UserWarning")  # Its random rows hold no clusters.
@pytest.mark.parametrize("name", ESTIMATORS)
def test_scikit_learn_checks(name):
    expected = {"check_clustering": NOT_FOR_BLOBS[name]} if name in NOT_FOR_BLOBS else {}
    if hasattr(ESTIMATORS[name], "predict_proba"):
        for container in ("array", "matrix"):
            expected[f"check_estimator_sparse_{container}"] = "it takes this for a classifier"
    check_estimator(brief(ESTIMATORS[name]()), expected_failed_checks=expected, on_skip=None)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_containers_threads_and_saving_keep_the_answer(name, tmp_path):
    X, _ = easy_problem(name)
    X.flags.writeable = False
    model = make(name, n_jobs=1).fit(X)
    assert model.labels_.shape == (len(X),)
    assert model.labels_.dtype.kind == "i"
    assert name in model.summary()

    frame = pd.DataFrame(X).add_prefix("x")
    jobs = 1 if "device" in model.get_params() else 3  # PyTorch rounds by its threads.
    threaded = make(name, n_jobs=jobs).fit(frame)
    assert_array_equal(threaded.labels_, model.labels_)
    assert list(threaded.feature_names_in_) == list(frame.columns)
    assert same_partition(make(name, n_jobs=jobs).fit_predict(sparse.csc_array(X)), model.labels_)

    fastsc.save(threaded, tmp_path / "model")
    loaded = fastsc.load(tmp_path / "model")
    assert vars(loaded).keys() == vars(threaded).keys()
    assert loaded.summary() == threaded.summary()
    if hasattr(model, "predict"):
        assert_array_equal(loaded.predict(frame), model.predict(X))


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_non_finite_entries_are_named(name, value, cause):
    X, _ = easy_problem(name)
    X[3, 2] = value
    for given in (X, sparse.csr_array(X)):
        with pytest.raises(ValueError, match=cause):
            make(name).fit(given)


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


@pytest.mark.parametrize("name", SUBSPACE)
def test_scale_and_precision_do_not_matter(name):
    X, y = base(30 * DENSER.get(name, 1))
    for given in (X * 1e200, (X * 1e-30).astype(np.float32)):
        assert same_partition(make(name).fit_predict(given), y)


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
