"""What the plots draw, and what the report holds."""

from html.parser import HTMLParser

import fastsc
import numpy as np
import pandas as pd
import pytest
from app_problems import stripes
from fastsc import apps, plot
from fastsc.plot.drawing import colours
from matplotlib.figure import Figure


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture(scope="module")
def fitted():
    X, y = fastsc.datasets.make_subspaces(90, random_state=0)
    return fastsc.EnSC(3, random_state=0).fit(X), X, y


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))
        self.pictures = {found["alt"] for tag, found in self.tags if tag == "img"}

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def test_colours_differ_and_do_not_depend_on_the_other_labels():
    assert len(np.unique(colours(np.arange(-1, 60)), axis=0)) == 61
    np.testing.assert_array_equal(colours([25, -1]), colours(np.arange(-1, 60))[[26, 0]])


def test_the_sorted_affinity_is_block_diagonal(fitted, ax):
    cells = plot.affinity(fitted[0], ax=ax).images[0].get_array()
    blocks = cells.reshape(3, 30, 3, 30).sum(axis=(1, 3))
    assert np.trace(blocks) == pytest.approx(blocks.sum(), rel=0.01)
    assert blocks.sum() == pytest.approx(fitted[0].affinity_matrix_.sum(), rel=1e-5)


def test_the_eigenvalues_are_those_of_a_dense_solver(fitted, ax):
    W = fitted[0].affinity_matrix_.toarray()
    exact = 1 - np.linalg.eigvalsh(W / np.sqrt(np.outer(W.sum(axis=0), W.sum(axis=0))))[::-1]
    drawn = plot.cluster_count(fitted[0], ax=ax).lines[0].get_ydata()
    np.testing.assert_allclose(drawn, exact[: len(drawn)], atol=2e-3)


def test_the_chosen_count_has_the_top_score(fitted, ax):
    model = fastsc.SubspaceClustering(random_state=0).fit(fitted[1])
    counts, scores = plot.cluster_count(model, ax=ax).lines[0].get_data()
    assert counts[scores.argmax()] == 3


def test_the_embedding_keeps_clusters_together(fitted, ax):
    points = plot.embedding(fitted[0], ax=ax).collections[0]
    inks = points.get_facecolors()
    nearest = fastsc.blocks.nearest_neighbors(np.array(points.get_offsets()), 1).indices.ravel()
    assert len(np.unique(inks, axis=0)) == 3
    np.testing.assert_array_equal(inks, inks[nearest])


def test_each_basis_shares_out_its_dimension(fitted, ax):
    np.testing.assert_allclose(plot.basis(fitted[0], ax=ax).images[0].get_array().sum(axis=1), 5)


def test_confusion_puts_the_matches_on_the_diagonal(ax):
    plot.confusion([2, 2, 0, 0, 1, -1], ["a", "a", "b", "b", "c", "a"], ax=ax)
    shares = [[2 / 3, 0, 0, 1 / 3], [0, 1, 0, 0], [0, 0, 1, 0]]
    np.testing.assert_allclose(ax.images[0].get_array(), shares)
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["2", "0", "1", "none"]


@pytest.mark.parametrize("name", ["boxes", "flats", "typical_images", "confusion", "convergence"])
def test_a_plot_that_does_not_apply_says_so(fitted, ax, name):
    with pytest.raises(ValueError, match=r"has no|need"):
        getattr(plot, name)(fitted[0], ax=ax)


def test_the_report_is_self_contained_and_users_text_stays_text(fitted, tmp_path):
    model, X, y = fitted
    markup = '<script>x</script>"><b onclick=y>{{ 7*7 }} $\\nope$ 細胞'
    frame = pd.DataFrame(X + np.random.default_rng(0).normal(0, 0.01, X.shape)).add_prefix(markup)
    frame = frame.assign(
        id=[f"{markup}{i}" for i in range(90)], label=[markup + "abc"[c] for c in y]
    )
    result = apps.cluster_table(frame, model=model)
    worst = result.model.outlier_scores_.argmax()
    plot.report(result, tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert {"Embedding", "Affinity", "Known classes", "Marking features", "Bases"} <= page.pictures
    assert page.text.partition("Outlier score")[2].lstrip().startswith(f"{markup}{worst}")
    for tag, attributes in page.tags:
        assert tag not in ("script", "link", "a")
        assert "onclick" not in attributes
        assert attributes.get("src", "data:").startswith("data:")


def test_the_report_of_a_cube_has_its_map(tmp_path):
    plot.report(apps.segment_cube(stripes()[0], 3, random_state=0), tmp_path / "report.html")
    assert {"Scene", "Map", "Spectra"} <= Page(tmp_path / "report.html").pictures


def test_convergence_ends_under_the_tolerance(fitted, ax):
    model = fastsc.LRR(3, random_state=0).fit(
        fitted[1] + np.cos(np.arange(2700)).reshape(90, 30) / 9
    )
    residuals = plot.convergence(model, ax=ax).lines[0].get_ydata()
    assert residuals[0] > model.tol >= residuals[-1]


def test_cliques_box_holds_the_dense_rows(ax):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(1000, 6))
    X[:400, [1, 4]] = rng.uniform(0.42, 0.47, size=(400, 2))
    plot.boxes(fastsc.CLIQUE().fit(X), X, ax=ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("column 2", "column 5")
    np.testing.assert_allclose(ax.patches[0].get_bbox().extents, [0.4, 0.4, 0.5, 0.5], atol=0.01)


def test_a_flat_is_drawn_on_its_line(ax):
    t = np.linspace(0, 1, 200)
    X = np.column_stack([t, 3 - 0.5 * t])
    x, y = plot.flats(fastsc.FourC().fit(X), X, ax=ax).lines[0].get_data()
    np.testing.assert_allclose(y, 3 - 0.5 * x)
    assert np.ptp(x) > 0.95
