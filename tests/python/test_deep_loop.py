"""What the training loop gives every deep model."""

import pickle
import subprocess
import sys
from types import SimpleNamespace

import fastsc
import numpy as np
import pytest
import torch
from deep_problems import bars, blob, small
from fastsc.deep import DEC
from fastsc.deep.loop import Objective, Run, Stage
from fastsc.deep.pretrained import Pretrained
from numpy.testing import assert_allclose, assert_array_equal
from problems import blobs, brief, same_partition
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from torch import nn

MODELS = [n for n, cls in fastsc.all_estimators().items() if issubclass(cls, Pretrained)]
AUTOENCODERS = [name for name in MODELS if getattr(fastsc.deep, name).__module__.count(".") == 2]
X, Y = blob()


class Interrupt:
    """Presses Ctrl-C in the middle of a given epoch, counted over all stages."""

    def __init__(self, epoch):
        self.left = epoch

    def on_epoch(self, run):
        self.left -= 1

    def on_step(self, run):
        if self.left == 0:
            raise KeyboardInterrupt


@pytest.mark.parametrize("name", MODELS)
def test_blobs_are_found_and_an_interrupted_fit_resumes_exactly(name, tmp_path):
    whole = small(name, **({"reset_interval": 3} if name == "BRB" else {})).fit(X)
    assert adjusted_rand_score(Y, whole.labels_) >= 0.8
    if hasattr(whole, "predict"):
        predicted, clustered = pickle.loads(pickle.dumps(whole)).predict(X), whole.labels_ >= 0
        assert_array_equal(predicted[clustered], whole.labels_[clustered])

    model = clone(whole).set_params(checkpoint_dir=tmp_path / "new" / "folder")
    total = sum(max(map(len, curves.values())) for curves in whole.history_.values())
    for epoch in (2, total - 3):
        with pytest.raises(KeyboardInterrupt):
            model.set_params(callbacks=[Interrupt(epoch)]).fit(X)
    model.set_params(callbacks=()).fit(X)
    assert_array_equal(model.embedding_, whole.embedding_)
    assert_array_equal(model.labels_, whole.labels_)
    assert model.summary() == whole.summary()


def test_a_checkpoint_of_another_fit_is_refused_and_kept(tmp_path):
    model = small("IDEC", pretrain_epochs=1, epochs=1, checkpoint_dir=tmp_path).fit(X)
    fastsc.save(model, tmp_path / "model")
    file = tmp_path / "IDEC.pt"
    written = file.read_bytes()
    with pytest.raises(ValueError, match="differs in X"):
        model.fit(X[1:])
    with pytest.raises(ValueError, match="differs in n_clusters"):
        clone(model).set_params(n_clusters=3).fit(X)
    assert file.read_bytes() == written
    assert len(model.set_params(epochs=3).fit(X).history_["fine-tuning"]["clustering"]) == 3
    file.write_bytes(written[: len(written) // 2])
    with pytest.raises(ValueError, match="damaged"):
        model.fit(X)
    assert model.set_params(resume=False).fit(X).n_clusters_ == 4


def test_a_module_of_the_users_is_copied_and_global_state_is_kept():
    encoder = nn.Sequential(
        nn.Linear(50, 16), nn.BatchNorm1d(16), nn.Dropout(0.1), nn.Linear(16, 3)
    )
    weights = encoder[0].weight.clone()
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    model = small("IDEC", encoder=encoder).fit(X)
    assert_array_equal(model.predict(X), model.labels_)
    assert torch.equal(state, torch.get_rng_state())
    assert torch.get_num_threads() == threads
    assert torch.equal(weights, encoder[0].weight)
    assert model.embedding_.shape == (len(X), 3)
    torch.rand(1)
    assert_array_equal(clone(model).fit(X).embedding_, model.embedding_)
    assert not np.allclose(
        clone(model).set_params(random_state=1).fit(X).embedding_, model.embedding_
    )


def test_objectives_take_turns_and_hooks_add_repeat_and_stop():
    calls = []

    def objective(name, steps):
        def loss(run, rows):
            calls.append(name)
            return {name: sum((p - 1).square().sum() for p in run.state[name])}

        return Objective(loss, lambda run: run.state[name], 0.1, steps=steps)

    def start(run):
        run.state.update(a=[nn.Parameter(torch.zeros(1))], b=[nn.Parameter(torch.zeros(1))])

    def end_epoch(run):
        if len(calls) == 3:
            run.state["a"].append(nn.Parameter(torch.zeros(1)))
            run.renew_optimizers()
            run.repeat()
        elif run.epoch == 2:
            run.stop()

    run = Run(nn.Identity(), torch.zeros(5, 1), torch.Generator())
    objectives = [objective("a", 2), objective("b", 1)]
    run.train([Stage("game", 9, objectives, on_start=start, on_epoch=end_epoch)])
    assert "".join(calls) == "aab" * 3
    assert [run.optimizers[0].state[p]["step"] for p in run.state["a"]] == [6, 4]
    assert run.history["game"]["b"][:2] == pytest.approx([1, 0.81])


def test_a_non_finite_loss_is_named():
    def spoil(run):
        if "centers" in run.state:
            run.state["centers"].data[0] = torch.nan

    model = small("IDEC", pretrain_epochs=1, callbacks=[SimpleNamespace(on_epoch=spoil)])
    with pytest.raises(FloatingPointError, match="clustering loss became nan in epoch 2 of fine"):
        model.fit(X)
    assert not hasattr(model, "labels_")


@pytest.mark.parametrize("name", [*AUTOENCODERS, "KSCN", "CC", "DiscDC", "VaDE", "ClusterGAN"])
def test_a_collapse_is_reported(name):
    def kill(run):
        for values in run.network.encoder.parameters():
            values.data.zero_()

    model = brief(small(name, callbacks=[SimpleNamespace(on_step=kill)]))
    with pytest.warns(ConvergenceWarning) as caught:
        model.fit(X[:60])
    assert any("collapsed: it has 1" in str(each.message) for each in caught)
    assert not model.predict(X).any()


def test_training_stops_once_it_has_settled():
    history = small("DEC", pretrain_epochs=500, epochs=500, patience=2).fit(X).history_
    assert len(history["pretraining"]["reconstruction"]) < 250
    assert len(history["fine-tuning"]["clustering"]) < 10


def test_progress_is_shown_only_if_asked_for(capsys):
    small("DEC", verbose=True).fit(X)
    assert "pretraining" in (shown := capsys.readouterr().err)
    assert "fine-tuning" in shown
    small("DEC", verbose=False).fit(X)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("seed", range(5))
def test_the_defaults_find_blobs(seed):
    rows, y = blobs(seed=seed)
    assert adjusted_rand_score(y, DEC(3, random_state=seed, n_jobs=1).fit_predict(rows)) >= 0.9


def test_units_do_not_matter():
    for rows in (X * 1e200, (X * 1e-30).astype(np.float32), X + 1e9):
        assert same_partition(small("DEC").fit_predict(rows), Y)
    rows = X * np.geomspace(1e-150, 1e150, 50)
    model = small("IDEC", scaling="columns", pretrain_epochs=30).fit(rows)
    assert same_partition(model.labels_, Y)
    assert np.median(abs(model.reconstruct(rows) - rows) / abs(rows).mean(axis=0)) < 0.3


def test_images_in_any_form_and_light_give_one_answer():
    images, y = bars(size=8)
    model = small("IDEC", 3).fit(images)
    assert same_partition(model.labels_, y)
    assert model.reconstruct(images).shape == images.shape
    flat = small("IDEC", 3, image_shape=(8, 8)).fit(images.reshape(-1, 64))
    assert_array_equal(flat.embedding_, model.embedding_)
    assert same_partition(small("IDEC", 3).fit_predict((255 * images).astype(np.uint8)), y)
    assert_allclose(model.transform(0.3 * images + 5), model.embedding_, atol=1e-3)
    assert np.isfinite(model.transform(np.zeros((1, 8, 8)))).all()
    with pytest.raises(ValueError, match=r"shape \(4, 16\)"):
        model.predict(images.reshape(-1, 4, 16))


@pytest.mark.parametrize(
    ("parameters", "shape"),
    [
        ({"encoder": "conv"}, (12, 11, 3)),
        ({"encoder": "conv", "precision": "bfloat16"}, (12, 11)),
        ({"encoder": "conv"}, (132,)),
        ({"encoder": "resnet18", "pretrain_epochs": 3, "batch_size": 12}, (12, 11)),
    ],
)
def test_each_encoder_learns_and_is_saved(parameters, shape, tmp_path):
    images, y = bars(60)
    images = np.stack([images[..., :11]] * np.prod(shape[2:], dtype=int), -1).reshape(-1, *shape)
    model = small("AEKMeans", 3, hidden_sizes=(4, 8), batch_size=16).set_params(**parameters)
    assert adjusted_rand_score(y, model.fit_predict(images)) > 0.8
    fastsc.save(model, tmp_path / "model")
    assert_allclose(fastsc.load(tmp_path / "model").reconstruct(images), model.reconstruct(images))


def test_one_autoencoder_starts_other_models(tmp_path):
    first = small("AEKMeans").fit(X)
    fastsc.save(first, tmp_path / "first")
    for given in (first.autoencoder_, tmp_path / "first"):
        model = clone(small("IDEC", pretrained=given)).fit(X)
        assert list(model.history_) == ["fine-tuning"]
        assert same_partition(model.labels_, Y)
    small("IDEC", pretrained=first.autoencoder_).fit(X)
    assert_array_equal(first.transform(X), first.embedding_)
    with pytest.raises(ValueError, match="49 features, but `pretrained` takes 50"):
        model.fit(X[:, 1:])


@pytest.mark.parametrize(
    ("parameters", "rows", "cause"),
    [
        ({"image_shape": (7, 7)}, X, "the 50 values"),
        ({"device": "tpu"}, X, "'tpu' is not available"),
        ({"hidden_sizes": (8, 0)}, X, "hidden_sizes"),
        ({"encoder": "resnet18"}, X, "takes images"),
        ({"callbacks": [print]}, X, "on_epoch"),
        ({}, X[:3], "n_samples=3"),
        ({"n_clusters": 6}, np.tile(X[:4], (10, 1)), "only 4 distinct rows"),
        ({}, np.zeros((9, 3, 8, 8)), "channels first"),
    ],
)
def test_bad_input_is_named(parameters, rows, cause):
    with pytest.raises(ValueError, match=cause):
        small("DEC", **parameters).fit(rows)


def test_the_command_line_fits_and_a_new_process_predicts(tmp_path):
    images, y = bars()
    np.save(tmp_path / "bars.npy", images)
    settings = ["--set", "pretrain_epochs=5", "--set", "epochs=2", "--jobs", "1"]
    for arguments in (
        ["cluster", "bars.npy", "-k", "3", "-m", "dec", "--save", "model", *settings],
        ["predict", "model", "bars.npy", "-o", "labels.csv"],
    ):
        subprocess.run([sys.executable, "-m", "fastsc", *arguments], cwd=tmp_path, check=True)
    model = fastsc.load(tmp_path / "model")
    assert model.image_shape_ == (12, 12)
    assert_array_equal(
        np.genfromtxt(tmp_path / "labels.csv", delimiter=",", names=True)["label"], model.labels_
    )
    assert same_partition(model.labels_, y)


def test_without_torch_the_error_says_what_to_install():
    code = "import sys, fastsc; sys.modules['torch'] = None; fastsc.deep"
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "fastsc.deep needs torch. Run: pip install torch" in ended.stderr
