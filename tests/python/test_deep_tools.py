"""What serves any deep model: tuning with early stops, compression, and pretrained features."""

import json

import fastsc
import numpy as np
import pytest
import torch
import transformers
from click.testing import CliRunner
from deep_problems import bars, blob, communities, small, two_views
from fastsc.cli.commands import fastsc as command
from fastsc.deep import compress, embed
from fastsc.deep.resnet import resnet18
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from problems import same_partition
from safetensors.torch import save_file
from sentence_transformers import SentenceTransformer
from sklearn.metrics import adjusted_rand_score as ari

IMAGES, SHAPES = bars(30, size=16, noise=0.03)
MEAN, STD = [0.4, 0.5, 0.6], [0.2, 0.3, 0.4]
TEXTS = ["red apple", "green apple pie", "apple", "fast car", "car", "red car wheel"]


def test_tuning_drops_poor_settings_early_and_survives_divergence():
    X, y = blob()
    rates = [1e-9, 1e-8, 1e-2, 1e18]
    grid = {"pretrain_learning_rate": rates, "code_size": [1, 4]}
    tuning = fastsc.tune(small("AEKMeans", pretrain_epochs=18), X, grid, random_state=0)
    assert same_partition(tuning.estimator.labels_, y)
    assert [trial.budget for trial in tuning.trials] == [1, 1, 1 / 3, *[1 / 9] * 5]
    assert tuning.trials[-1].score == -np.inf
    assert tuning.estimator.pretrain_epochs == 18


def test_tuning_takes_images_and_graphs():
    assert fastsc.tune(small("DEC", 3), IMAGES, {"code_size": [3]}).estimator.image_shape_ == (
        16,
        16,
    )
    X, A, y = communities()
    tuning = fastsc.tune(
        small("MSGA", 3), X, {"pretrain_epochs": [20]}, adjacency=A, random_state=0
    )
    assert ari(y, tuning.estimator.labels_) > 0.8


@pytest.mark.parametrize("name", ["DEC", "CC", "MultiVAE"])
def test_a_compressed_model_is_small_agrees_and_is_saved(name, tmp_path):
    X = two_views()[0] if name == "MultiVAE" else bars()[0]
    sizes = (32, 64) if name == "CC" else (256, 128)
    model = small(name, 4 if name == "MultiVAE" else 3, hidden_sizes=sizes).fit(X)
    smaller = compress(model, X, prune=0.4)
    weights = model.autoencoder_.weights
    encoder_bytes = sum(weights[key].nbytes for key in weights if key.startswith("encoder"))
    assert smaller.autoencoder_.graph.nbytes < encoder_bytes / 4
    assert np.mean(smaller.predict(X) == model.labels_) > 0.97
    assert_array_equal(model.predict(X), model.labels_)
    fastsc.save(smaller, tmp_path / "model")
    assert_array_equal(fastsc.load(tmp_path / "model").transform(X), smaller.transform(X))
    with pytest.raises(ValueError, match="uncompressed"):
        compress(smaller, X)


@pytest.mark.parametrize("name", ["DSCNet", "SENet"])
def test_a_model_that_predicts_through_no_encoder_is_not_compressed(name):
    with pytest.raises(ValueError, match="through an encoder"):
        compress(small(name).fit(blob()[0]), blob()[0])


@pytest.fixture(scope="module")
def vision(tmp_path_factory):
    """A tiny DINOv2 with random weights, in the hub's layout."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 24, "num_hidden_layers": 1, "num_attention_heads": 2, "patch_size": 4}
    config = transformers.Dinov2Config(image_size=16, initializer_range=0.3, **sizes)
    transformers.Dinov2Model(config).save_pretrained(folder := tmp_path_factory.mktemp("vision"))
    usual = {"crop_size": {"height": 16, "width": 16}, "image_mean": MEAN, "image_std": STD}
    (folder / "preprocessor_config.json").write_text(json.dumps(usual))
    return folder


@pytest.fixture(scope="module")
def language(tmp_path_factory):
    torch.manual_seed(0)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(set(" ".join(TEXTS).split()))]
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.BertConfig(vocab_size=len(words), intermediate_size=16, **sizes)
    transformers.BertModel(config).save_pretrained(folder := tmp_path_factory.mktemp("language"))
    transformers.BertTokenizer({word: i for i, word in enumerate(words)}).save_pretrained(folder)
    return folder


@pytest.fixture
def photos(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for number, image in enumerate(np.round(255 * IMAGES).astype(np.uint8)):
        Image.fromarray(image).save(folder / f"{number:02}.png")
    return folder


def test_images_in_any_form_get_the_networks_own_features(vision, photos):
    pixels = torch.tensor(IMAGES, dtype=torch.float32)[:, None].expand(-1, 3, -1, -1)
    pixels = (pixels - torch.tensor(MEAN)[:, None, None]) / torch.tensor(STD)[:, None, None]
    with torch.no_grad():
        expected = transformers.AutoModel.from_pretrained(vision)(pixels).pooler_output
    wide = np.pad(IMAGES, ((0, 0), (0, 0), (5, 5)))
    for given in (IMAGES, 255 * IMAGES, IMAGES[..., None].repeat(3, 3), wide, photos):
        assert_allclose(embed(given, vision, precision="float32", batch_size=7), expected, atol=0.1)


def test_timms_resnet_is_read_from_its_files(tmp_path):
    network = resnet18(3, 5).eval()
    save_file(network.state_dict(), tmp_path / "model.safetensors")
    usual = {"input_size": [3, 16, 16], "mean": [0] * 3, "std": [1] * 3}
    config = {"architecture": "resnet18", "num_classes": 5, "pretrained_cfg": usual}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with torch.no_grad():
        expected = network[:-1](torch.tensor(IMAGES).float()[:, None].expand(-1, 3, -1, -1))
    assert_allclose(embed(IMAGES, tmp_path, precision="float32"), expected, atol=1e-4)


def test_texts_keep_their_order_and_the_wrong_kind_of_model_is_named(language, vision):
    expected = SentenceTransformer(str(language)).encode(TEXTS)
    assert_allclose(embed(TEXTS, language, precision="float32", batch_size=4), expected, atol=1e-5)
    for data, model, cause in [
        (TEXTS, vision, "not a text encoder"),
        (IMAGES, language, "data are images"),
        (np.zeros((3, 4)), vision, "height, width"),
        ([], vision, "no images or texts"),
    ]:
        with pytest.raises(ValueError, match=cause):
            embed(data, model)


def test_a_backbone_feeds_any_deep_model(vision):
    model = small("SCAN", 3, backbone=vision).fit(IMAGES)
    assert model.n_features_in_ == 24
    assert same_partition(model.predict(IMAGES), SHAPES)


def test_the_command_line_embeds_a_folder_and_names_typical_images(vision, photos, monkeypatch):
    monkeypatch.chdir(photos.parent)
    line = ["cluster", "photos", "-k", "3", "--embed", str(vision), "--save", "model", "--json"]
    ended = CliRunner().invoke(command, [*line, "--report", "page.html"], catch_exceptions=False)
    assert ended.exit_code == 0, ended.stderr
    fitted = json.loads(ended.stdout)
    assert same_partition(fitted["labels"], SHAPES)
    typical = fitted["summary"].partition("Typical of cluster 2: ")[2][:6]
    assert fitted["labels"][fitted["ids"].index(typical)] == 2
    assert typical in (photos.parent / "page.html").read_text()
    predicted = CliRunner().invoke(command, ["predict", "model", "photos", "--json"]).stdout
    assert json.loads(predicted)["labels"] == fitted["labels"]
