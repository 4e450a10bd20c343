"""CLIQUE, SUBCLU and PROCLUS: clusters on subsets of the columns."""

import harness
import numpy as np
import pandas as pd
import projected_oracles as oracles
import pytest
from fastsc import CLIQUE, PROCLUS, SUBCLU
from fastsc.datasets import make_axis_parallel_clusters
from numpy.testing import assert_array_equal
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score


def elki_rows(name):
    with np.load(harness.data_file(f"elki_{name}.npz")) as file:
        return file["X"].astype(np.float64), file["y"]


def sizes_by_subspace(model):
    return sorted((tuple(c.dimensions.tolist()), c.size) for c in model.clusters_)


def planted(seed, n=600, d=5, width=0.25):
    return make_axis_parallel_clusters(n, d, dimensions=(2, 3, 3), width=width, random_state=seed)


def projects_into(wide, narrow):
    inside = set(wide.members) <= set(narrow.members)
    return inside and set(wide.dimensions) > set(narrow.dimensions)


@pytest.mark.parametrize(
    ("n", "n_intervals", "threshold"),
    [(100, 4, 0.07), (600, 10, 0.02), (333, 3, 0.003), (5000, 7, 0.004), (900, 60, 0.003)],
)
def test_clique_matches_brute_force(isa, n, n_intervals, threshold):
    X = planted(n, n)[0]
    model = CLIQUE(n_intervals=n_intervals, density_threshold=threshold, n_jobs=3).fit(X)
    assert oracles.as_set(model.clusters_) == oracles.clique(X, n_intervals, threshold)
    assert_array_equal(model.membership_.sum(axis=0), [c.size for c in model.clusters_])
    assert_array_equal(model.predict(X), model.labels_)


def test_clique_counts_pairs_of_many_columns(isa):
    X = np.random.default_rng(0).uniform(size=(3000, 70))
    model = CLIQUE(density_threshold=0.016, max_dimension=2).fit(X)
    one_hot = np.eye(10)[np.minimum((X - X.min(0)) * 10 // np.ptp(X, 0), 9).astype(int)]
    counts = np.triu(one_hot.reshape(3000, -1).T @ one_hot.reshape(3000, -1), 1)
    assert sum(c.size for c in model.clusters_[:] if len(c.dimensions) == 2) == (
        counts[counts / 3000 >= 0.016].sum()
    )


def test_clique_matches_elki():
    X, _ = elki_rows("subspace_simple")
    model = CLIQUE(n_intervals=20, density_threshold=0.1).fit(X)
    assert sizes_by_subspace(model) == [((1,), 216), ((1, 2), 200), ((2,), 200), ((2,), 400)]


def test_a_share_exactly_at_the_threshold_is_dense():
    X = np.r_[np.zeros(7), np.ones(93)][:, None]
    assert 0.07 * 100 > 7
    assert sizes_by_subspace(CLIQUE(density_threshold=0.07).fit(X)) == [((0,), 7), ((0,), 93)]


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X,
        lambda X: X.round(1),
        lambda X: (X * 20).round() + 1.7e12,
        lambda X: X * 1e-200,
        lambda X: (X - 0.5) * 1.7e308 * 2,
        lambda X: X.round(2).astype(np.float32),
    ],
    ids=["plain", "ties", "far", "tiny", "huge", "float32"],
)
def test_rules_and_boxes_select_exactly_the_members(convert):
    frame = pd.DataFrame(convert(planted(1, d=4)[0]), columns=["age", "pay", "rent", "debt"])
    model = CLIQUE(density_threshold=0.02).fit(frame)
    assert any(" or " in cluster.rule for cluster in model.clusters_)
    assert_array_equal(model.predict(frame), model.labels_)
    columns = {name: frame[name].to_numpy() for name in frame}
    for cluster in model.clusters_:
        selected = pd.eval(cluster.rule, engine="python", local_dict=columns)
        assert_array_equal(np.flatnonzero(selected), cluster.members)
        values = frame.to_numpy()[cluster.members][:, None, cluster.dimensions]
        low, high = np.moveaxis(cluster.boxes, -1, 0)
        assert ((low <= values) & (values <= high)).all(axis=2).any(axis=1).all()


def test_a_value_on_a_border_goes_up():
    X = (np.arange(11) / 10)[:, None]
    assert CLIQUE().fit(X).clusters_.grid.bins.ravel().tolist() == [*range(10), 9]


@pytest.mark.parametrize(
    "model", [CLIQUE(density_threshold=0.03), SUBCLU(eps=0.05, min_samples=25)], ids=repr
)
def test_maximal_clusters_are_those_that_none_projects_into(model):
    clusters = model.fit(planted(2, 300, 4, width=0.1)[0]).clusters_[:]
    expected = [not any(projects_into(wide, c) for wide in clusters) for c in clusters]
    assert [c.maximal for c in clusters] == expected
    assert any(expected) != all(expected)


def test_pruning_keeps_the_subspaces_of_high_coverage():
    X = np.random.default_rng(0).uniform(size=(2000, 6))
    X[:1200, [0, 1, 2]] = 0.52
    X[:300, [4, 5]] = 0.33
    full, pruned = (CLIQUE(density_threshold=0.14, prune=p).fit(X) for p in (False, True))
    assert oracles.as_set(pruned.clusters_) < oracles.as_set(full.clusters_)
    assert pruned.clusters_[0].dimensions.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("model", "remedy"),
    [
        (CLIQUE(density_threshold=0.05), "Raise density_threshold"),
        (CLIQUE(density_threshold=0.05, prune=True, max_units=5000), "Raise density_threshold"),
        (SUBCLU(eps=0.5, max_subspaces=1000), "max_dimension"),
    ],
)
def test_a_search_that_would_explode_is_refused(model, remedy):
    X = np.repeat(np.random.default_rng(0).uniform(size=(100, 1)), 40, axis=1)
    with pytest.raises(ValueError, match=f"by level .*{remedy}"):
        model.fit(X)
    assert {len(c.dimensions) for c in model.set_params(max_dimension=1).fit(X).clusters_} == {1}


@pytest.mark.parametrize("method", [CLIQUE, SUBCLU])
def test_noise_has_no_main_cluster(method):
    model = method().fit(np.random.default_rng(0).uniform(size=(500, 8)))
    assert model.n_clusters_ == 0
    assert (model.labels_ == -1).all()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("method", [CLIQUE, SUBCLU, PROCLUS])
def test_defaults_find_planted_clusters_in_any_units(method, seed):
    X, y, axes = make_axis_parallel_clusters(random_state=seed)
    X = np.c_[X * np.logspace(-9, 9, 10) + np.logspace(-3, 15, 10), np.full(len(X), 7.0)]
    model = method(random_state=0, **({"n_clusters": 3} if method is PROCLUS else {})).fit(X)
    found = {tuple(c.dimensions) for c in model.clusters_[: model.n_clusters_]}
    assert found == set(map(tuple, axes))
    assert adjusted_rand_score(y[y >= 0], model.labels_[y >= 0]) > (
        0.8 if method is CLIQUE else 0.9
    )


def test_subclu_finds_shapes_that_span_their_columns():
    rings, y = make_circles(1200, factor=0.4, noise=0.02, random_state=0)
    model = SUBCLU().fit(np.c_[rings, np.random.default_rng(0).uniform(size=(1200, 2))])
    assert [c.dimensions.tolist() for c in model.main_clusters_] == [[0, 1], [0, 1]]
    assert adjusted_rand_score(y, model.labels_) > 0.95


def test_clique_speaks_in_the_columns_names():
    X = np.random.default_rng(0).integers(0, 101, size=(1000, 3))
    X[:400, :2] = X[:400, :2] % 5 + [42, 71]
    frame = pd.DataFrame(X, columns=["age", "pay", "rent"]).assign(year=2020)
    model = CLIQUE(density_threshold=0.2).fit(frame)
    rule = "40 <= age < 50 and 70 <= pay < 80"
    lines = model.summary().splitlines()
    assert lines[lines.index("Main clusters:") + 1].endswith(rule)
    assert "Constant columns, skipped: year" in lines
    table = model.to_frame()
    assert table.loc[0, ["columns", "rule"]].tolist() == [("age", "pay"), rule]
    assert table["maximal"].tolist() == [True, False, False]
    new = pd.DataFrame([[45, 75, -9, 0], [45, 1e9, 5, 2020]], columns=frame.columns)
    assert model.predict(new).tolist() == [0, -1]


@pytest.mark.parametrize("model", [CLIQUE(), SUBCLU(), PROCLUS(n_clusters=3, random_state=0)])
def test_copies_of_a_row_share_a_label(model):
    X, y, _ = make_axis_parallel_clusters(400, 6, random_state=0)
    labels = model.fit_predict(np.tile(X, (5, 1))).reshape(5, -1)
    assert (labels == labels[0]).all()
    assert adjusted_rand_score(y[y >= 0], labels[0, y >= 0]) > 0.85


@pytest.mark.parametrize(("eps", "min_samples"), [(0.02, 15), (0.06, 8), (0.1, 40)])
def test_subclu_matches_dbscan_in_every_subspace(eps, min_samples):
    X = planted(min_samples, 400)[0]
    model = SUBCLU(eps=eps, min_samples=min_samples, n_jobs=3).fit(X)
    assert oracles.as_set(model.clusters_) == oracles.subclu(X, eps, min_samples)


def test_subclu_matches_elki():
    model = SUBCLU(eps=0.001, min_samples=100).fit(elki_rows("subspace_simple")[0])
    assert sizes_by_subspace(model) == [((1,), 194), ((2,), 191), ((2,), 395)]
    model = SUBCLU(eps=0.04, min_samples=70).fit(elki_rows("subspace_overlapping_3_4d")[0])
    expected = [((0,), 459), ((0, 1), 323), ((1,), 99), ((1,), 437), ((2,), 247), ((3,), 303)]
    assert sizes_by_subspace(model) == expected


def test_proclus_finds_elkis_clusters():
    X, y = elki_rows("subspace_overlapping_3_4d")
    labels = PROCLUS(n_clusters=3, avg_dims=2, random_state=0).fit_predict(X)
    assert adjusted_rand_score(y, labels) >= 0.9


def test_proclus_assigns_by_the_mean_gap_on_each_medoids_axes():
    X = planted(0, width=0.1)[0]
    model = PROCLUS(n_clusters=3, avg_dims=8 / 3, standardize=False, random_state=0).fit(X)
    gaps = np.array([abs(X - c.medoid)[:, c.dimensions].mean(axis=1) for c in model.clusters_])
    reach = np.sort(gaps[:, model.medoid_indices_], axis=1)[:, 1:2]
    assert_array_equal(model.labels_, np.where((gaps > reach).all(0), -1, gaps.argmin(0)))
    assert_array_equal(model.predict(X), model.labels_)
    assert sorted(map(len, model.to_frame()["columns"])) == [2, 3, 3]
