"""Saved models. That every estimator survives the round trip is in test_estimators.py."""

import json
import pickle
import tarfile
from pathlib import Path

import fastsc
import numpy as np
import pytest
from fastsc._storage import FORMAT_VERSION
from numpy.testing import assert_array_equal
from problems import base


class Lasso(fastsc.pipeline.SelfExpressive):
    def represent(self, X):
        return fastsc.blocks.elastic_net_codes(X, 30, 1.0).coefficients


class Toucher:
    """Unpickling this creates a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.fixture
def saved(tmp_path):
    fastsc.save(fastsc.TSC(3, random_state=0).fit(base(20)[0]), tmp_path / "model")
    return tmp_path / "model"


def rewrite(path, arrays=(), **changes):
    with np.load(path) as file:
        content = dict(file) | dict(arrays)
    description = json.loads(content["fastsc_model"].item()) | changes
    content["fastsc_model"] = np.array(json.dumps(description).encode())
    with path.open("wb") as file:
        np.savez(file, **content)


def test_a_file_cut_anywhere_is_refused(saved):
    whole = saved.read_bytes()
    for length in [*range(0, len(whole), len(whole) // 40), len(whole) - 1]:
        saved.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"Cannot load .*model.* cut short"):
            fastsc.load(saved)


def test_damage_inside_an_array_is_noticed(saved):
    content = bytearray(saved.read_bytes())
    content[content.index(fastsc.load(saved).outlier_scores_.tobytes()) + 9] ^= 0xFF
    saved.write_bytes(content)
    with pytest.raises(ValueError, match=r"Cannot load .*CRC"):
        fastsc.load(saved)


def test_foreign_files_are_named_as_such(tmp_path):
    np.savez(tmp_path / "data.npz", X=np.eye(3))
    np.save(tmp_path / "data.npy", np.eye(3))
    (tmp_path / "data.csv").write_text("1,2\n3,4\n")
    for name, cause in [("npz", "did not write"), ("npy", "another kind"), ("csv", "another kind")]:
        with pytest.raises(ValueError, match=cause):
            fastsc.load(tmp_path / f"data.{name}")
    with pytest.raises(FileNotFoundError):
        fastsc.load(tmp_path / "absent")


def test_a_later_format_asks_for_an_upgrade(saved):
    rewrite(saved, version=99)
    with pytest.raises(ValueError, match=r"format version 99.*upgrade fastsc"):
        fastsc.load(saved)


def test_pickles_are_never_opened(saved, tmp_path):
    toucher = Toucher(tmp_path / "touched")
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(toucher))
    rewrite(saved, {"array0": np.array([toucher])})
    for path in (saved, tmp_path / "model.pkl"):
        with pytest.raises(ValueError, match="Cannot load"):
            fastsc.load(path)
    assert not toucher.path.exists()


@pytest.mark.parametrize("name", ["pathlib:Path", "fastsc:save", "fastsc._runtime:Path"])
def test_only_parts_of_models_are_built(saved, name):
    rewrite(saved, model=["record", [name, ["dict", []]]])
    with pytest.raises(ValueError, match=name):
        fastsc.load(saved)


def test_a_class_of_your_own_must_be_named(tmp_path):
    X, _ = base(20)
    model = Lasso(3).fit(X)
    fastsc.save(model, tmp_path / "model")
    with pytest.raises(ValueError, match="pass it in `classes`"):
        fastsc.load(tmp_path / "model")
    assert_array_equal(fastsc.load(tmp_path / "model", [Lasso]).predict(X), model.labels_)


def test_a_failed_save_keeps_the_old_file(saved):
    before = saved.read_bytes()
    model = fastsc.load(saved)
    model.callback_ = print
    with pytest.raises(TypeError, match="never code"):
        fastsc.save(model, saved)
    with pytest.raises(TypeError, match="estimator and then a path"):
        fastsc.save(saved, model)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize("make_state", [np.random.RandomState, np.random.default_rng])
def test_an_unfitted_model_keeps_its_random_state(make_state, tmp_path):
    fastsc.save(fastsc.TSC(4, random_state=make_state(5)), tmp_path / "model")
    loaded = fastsc.load(tmp_path / "model")
    assert loaded.n_clusters == 4
    assert loaded.random_state.random() == make_state(5).random()


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_models_kept_from_each_format_version_still_work(version, tmp_path):
    with tarfile.open(Path(__file__).with_name("stored") / f"version{version}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    expected = dict(np.load(tmp_path / "expected.npz"))
    paths = sorted(tmp_path.glob("*.fastsc"))
    assert len(paths) > 100
    for path in paths:
        model = fastsc.load(path)
        assert path.stem in model.summary()
        assert_array_equal(model.labels_, expected[path.stem], path.stem)
        if (predicted := expected.get(f"{path.stem}.predict")) is not None:
            assert_array_equal(model.predict(expected["X"]), predicted, path.stem)
