"""The applications, on made-up data whose answer is known."""

import runpy
import sys
from pathlib import Path

import fastsc
import harness
import numpy as np
import pandas as pd
import pytest
from app_problems import TOPICS, counted_cells, stripes, texts
from fastsc import apps
from fastsc.apps.markers import contrast
from fastsc.apps.superpixels import patch_means, touching
from fastsc.metrics import accuracy
from scipy import sparse

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.py"))


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_contrast_gives_the_plain_means(container):
    rng = np.random.default_rng(0)
    X, labels = rng.poisson(1, (50, 4)).astype(float), rng.integers(-1, 3, 50)
    found = contrast(container(X), labels)
    for label in range(3):
        inside, outside = X[labels == label], X[(labels != label) & (labels >= 0)]
        spread = np.sqrt((inside.var(axis=0) + outside.var(axis=0)) / 2)
        np.testing.assert_allclose(found.inside[label], inside.mean(axis=0))
        np.testing.assert_allclose(found.outside[label], outside.mean(axis=0))
        cohen = (inside.mean(axis=0) - outside.mean(axis=0)) / spread
        np.testing.assert_allclose(found.effect[label], cohen, rtol=0.02, atol=1e-12)


def test_patch_means_and_borders():
    patches = np.array([[0, 0, 1], [2, -1, 1]])
    pixels = np.array([[1.0], [3], [5], [7], [np.nan], [6]])
    assert patch_means(pixels, patches).ravel().tolist() == [2, 5.5, 7]
    assert touching(patches).toarray().tolist() == [[0, 1, 1], [1, 0, 0], [1, 0, 0]]


@pytest.mark.parametrize("k", [2, None])
def test_motion_of_a_hopkins_file_in_any_unit(k):
    tracks = fastsc.io.load(harness.data_file("raw/cars1_truth.mat"))
    pixels = 320 + 200 * tracks.X.reshape(tracks.n_rows, -1, 2)
    result = apps.segment_motion(pixels, k, random_state=0)
    assert accuracy(tracks.truth, result.labels) > 0.97


def test_a_cube_leaves_out_masked_and_empty_pixels():
    cube, classes = stripes()
    cube[:3, :4], cube[20, 20, 5] = -9999, np.nan
    mask = np.ones(classes.shape)
    mask[-4:] = 0
    left_out = (mask == 0) | np.isnan(cube).any(axis=2) | (cube[..., 0] == -9999)
    labels = apps.segment_cube(cube, 3, mask=mask, no_data=-9999, random_state=0).labels
    np.testing.assert_array_equal(labels == -1, left_out)
    assert accuracy(classes[~left_out], labels[~left_out]) > 0.99


def test_spatial_context_outweighs_noise():
    cube, classes = stripes(noise=0.7)
    alone = apps.cluster_table(cube.reshape(classes.size, -1), 3, model=fastsc.TSC(random_state=0))
    mapped = apps.segment_cube(cube, 3, random_state=0)
    assert accuracy(classes.ravel(), alone.labels) < 0.9
    assert accuracy(classes.ravel(), mapped.row_labels) > 0.93


@pytest.mark.parametrize(
    ("mask", "cause"), [(np.ones((3, 3)), "mask has shape"), (np.zeros((30, 45)), "Every pixel")]
)
def test_a_useless_mask_is_refused(mask, cause):
    with pytest.raises(ValueError, match=cause):
        apps.segment_cube(stripes()[0], 3, mask=mask)


@pytest.mark.parametrize("channels", [3, 1, 4])
def test_a_photograph_is_cut_along_its_edges(channels):
    y, x = np.indices((90, 120))
    segments = np.where(np.hypot(y - 45, x - 60) < 25, 2, x > 60)
    palette = np.array([[30, 60, 200, 255], [120, 160, 40, 255], [230, 220, 190, 255]])
    photo = palette[segments] + np.random.default_rng(0).normal(0, 4, (90, 120, 4))
    photo = photo.clip(0, 255).astype(np.uint8)[..., :channels].squeeze()
    result = apps.segment_photo(photo, 3, random_state=0)
    assert result.labels.shape == segments.shape
    assert accuracy(segments.ravel(), result.row_labels) > 0.98


def test_documents_get_their_topics_top_terms():
    documents, topics = texts()
    result = apps.cluster_documents(documents, 2, random_state=0)
    assert accuracy(topics, result.labels) == 1
    for topic, words in enumerate(TOPICS):
        top = result.markers(8).query(f"cluster == {result.labels[topic]}").feature
        assert set(top) == set(words)
    new = apps.predict(result.model, ["A comet near the moon", "Unheard-of butter dough"])
    assert new.labels.tolist() == result.labels[:2].tolist()


def test_cells_get_labels_and_markers_and_keep_their_counts():
    cells, types = counted_cells()
    before = cells.X.toarray()
    result = apps.cluster_cells(cells, random_state=0)
    assert accuracy(types, cells.obs["fastsc"]) == 1
    np.testing.assert_array_equal(cells.X.toarray(), before)
    for marker in cells.uns["fastsc_markers"].itertuples():
        assert result.labels[int(marker.feature[1:]) // 20] == marker.cluster
    assert (apps.predict(result.model, cells[:9, ::-1].copy()).labels == result.labels[:9]).all()


def test_a_frames_ids_and_classes_never_reach_the_fit():
    X, y = fastsc.datasets.make_subspaces(random_state=0)
    frame = pd.DataFrame(X).add_prefix("f").assign(label=y, id=np.arange(len(y)) * 7)
    result = apps.cluster_table(frame, 3, model=fastsc.EnSC(random_state=0))
    assert result.model.n_features_in_ == X.shape[1]
    assert result.to_frame().id.tolist() == [str(number) for number in frame.id]
    assert result.scores()["accuracy"] == 1


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_each_example_runs(example, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(example)])
    runpy.run_path(str(example), run_name="__main__")
    assert "clusters" in capsys.readouterr().out


def test_links_reveal_what_attributes_blur():
    rng = np.random.default_rng(0)
    community = np.arange(300) % 3
    X = rng.normal(0, 0.25, (3, 20))[community] + rng.normal(size=(300, 20))
    edges = np.argwhere(
        rng.random((300, 300)) < np.where(community[:, None] == community, 0.05, 0.003)
    )
    assert accuracy(community, apps.cluster_table(X, 3, random_state=0).labels) < 0.8
    assert accuracy(community, apps.find_communities(X, edges, 3, random_state=0).labels) > 0.95
    with pytest.raises(ValueError, match="from 0 to 299"):
        apps.find_communities(X, edges + 1, 3)
    with pytest.raises(ValueError, match="cannot use edges"):
        apps.find_communities(X, edges, 3, model=fastsc.EnSC())


def test_a_method_with_a_spatial_term_gets_the_pixels_and_their_grid():
    cube, classes = stripes(noise=0.02)
    result = apps.segment_cube(cube, 3, model=fastsc.SketchSSCTV(random_state=0))
    assert result.model.image_shape == classes.shape
    assert accuracy(classes.ravel(), result.row_labels) > 0.95


@pytest.mark.parametrize("shape", [(1, 1, 3), (1, 9, 3), (40, 40, 3)])
def test_a_blank_photograph_is_one_segment(shape):
    assert apps.segment_photo(np.full(shape, 90, np.uint8)).sizes.tolist() == [shape[0] * shape[1]]


@pytest.mark.parametrize("shape", [(1, 1, 6), (20, 20, 4)])
def test_a_blank_cube_is_one_class(shape):
    assert apps.segment_cube(np.ones(shape)).sizes.tolist() == [shape[0] * shape[1]]
