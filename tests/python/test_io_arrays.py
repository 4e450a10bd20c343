"""Files of arrays, cells, cubes, images and texts."""

import gzip
import os
import sys
from pathlib import Path

import anndata
import h5py
import harness
import numpy as np
import pandas as pd
import pytest
import scipy.io
from fastsc import io
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import sparse

RNG = np.random.default_rng(0)
X = RNG.normal(size=(180, 30))
Y = np.repeat([1, 2, 3], 60)


def save_v73(path, variables):
    """Write arrays as MATLAB does: HDF5 after a 512-byte header, with the axes reversed."""
    with h5py.File(path, "w", userblock_size=512) as file:

        def store(name, value):
            if isinstance(value, list):
                references = [store(f"#refs#/{name}{i}", x).ref for i, x in enumerate(value)]
                node = file.create_dataset(name, data=[references], dtype=h5py.ref_dtype)
            elif sparse.issparse(value):
                node, columns = file.create_group(name), sparse.csc_array(value)
                node.attrs["MATLAB_sparse"] = value.shape[0]
                node.update(data=columns.data, ir=np.uint64(columns.indices))
                node["jc"] = np.uint64(columns.indptr)
            else:
                node = file.create_dataset(name, data=np.atleast_2d(value).T)
            node.attrs["MATLAB_class"] = np.bytes_("cell" if isinstance(value, list) else "double")
            return node

        for name, value in variables.items():
            store(name, value)
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def save_v5(path, variables):
    def cells(value):
        return np.fromiter(value, object) if isinstance(value, list) else value

    scipy.io.savemat(path, {name: cells(value) for name, value in variables.items()})


@pytest.fixture(params=[save_v5, save_v73])
def matlab(request, tmp_path):
    def write_and_load(variables, **options):
        request.param(tmp_path / "data.mat", variables)
        return io.load(tmp_path / "data.mat", **options)

    return write_and_load


@pytest.mark.parametrize("names", [("fea", "gnd"), ("X", "Y"), ("anything", "labels")])
def test_matlab(matlab, names):
    data = matlab(dict(zip(names, (X, Y), strict=True)))
    assert_array_equal(data.X, X)
    assert_array_equal(data.truth, Y)


def test_matlab_samples_in_columns(matlab):
    data = matlab({"X": X.T, "Y": Y.astype(float)})
    assert_array_equal(data.X, X)
    assert data.truth.dtype.kind == "i"
    assert "columns are the samples" in data.summary()
    assert_array_equal(matlab({"X": X.T}, transpose=True).X, X)
    assert_array_equal(matlab({"X": X.T, "Y": Y}, transpose=True).truth, Y)


def test_matlab_with_two_candidates(matlab):
    with pytest.raises(io.ReadError, match=r"A \(180 x 30\), B \(180 x 5\).*`key=NAME`"):
        matlab({"A": X, "B": X[:, :5]})
    assert matlab({"A": X, "B": X[:, :5]}, key="B").X.shape == (180, 5)
    assert len(matlab({"A": X, "B": X[:, :5]}, key=["A", "B"]).X) == 2


def test_matlab_image_stacks(matlab):
    stack = RNG.random((180, 8, 8, 1))
    data = matlab({"images": stack})
    assert_array_equal(data.X, stack.reshape(180, 64))
    assert (data.kind, data.image_shape) == ("images", (8, 8))
    assert_array_equal(matlab({"I": stack[..., 0].transpose(1, 2, 0), "gnd": Y}).X, data.X)


def test_matlab_views(matlab):
    words = sparse.random_array((40, 180), density=0.1, rng=0)
    data = matlab({"data": [X.T, words], "truelabel": [Y, Y]})
    assert_array_equal(data.X[0], X)
    assert_array_equal(data.X[1].toarray(), words.toarray().T)
    assert_array_equal(data.truth, Y)


def test_hopkins_layout(matlab):
    x = np.concatenate([RNG.random((2, 180, 7)), np.ones((1, 180, 7))])
    data = matlab({"x": x, "y": 300 * x, "s": Y})
    assert data.kind == "motion"
    assert_array_equal(data.X[5, :4], [x[0, 5, 0], x[1, 5, 0], x[0, 5, 1], x[1, 5, 1]])
    assert_array_equal(data.truth, Y)


def test_matlab_struct(tmp_path):
    save_v5(tmp_path / "s.mat", {"study": {"X": X, "y": Y, "title": "text"}})
    assert_array_equal(io.load(tmp_path / "s.mat").truth, Y)


def test_a_missing_reader_is_named(tmp_path, monkeypatch):
    save_v73(tmp_path / "data.mat", {"X": X})
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(ImportError, match=r"pip install h5py.*\[hdf5\]"):
        io.load(tmp_path / "data.mat")


def test_numpy_and_scipy_files(tmp_path):
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "y.npy", Y)
    np.savez(tmp_path / "both.npz", X, y=Y)
    sparse.save_npz(tmp_path / "sparse.npz", sparse.coo_array(X))
    scipy.io.mmwrite(tmp_path / "x.mtx", sparse.coo_array(X))
    for data in (
        io.load(tmp_path / "x.npy", truth=tmp_path / "y.npy"),
        io.load(tmp_path / "both.npz"),
    ):
        assert_array_equal(data.X, X)
        assert_array_equal(data.truth, Y)
    for name in ("sparse.npz", "x.mtx"):
        assert_allclose(io.load(tmp_path / name).X.toarray(), X)


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize(("save", "name"), [(np.save, "a.npy"), (np.savez, "a.npz")])
def test_pickles_are_not_run(tmp_path, save, name):
    save(tmp_path / name, np.array([MakesFolder(tmp_path / "ran")]))
    with pytest.raises(io.ReadError, match="Python objects"):
        io.load(tmp_path / name)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "suffix", ["npy", "npz", "mat", "h5", "h5ad", "xlsx", "parquet", "mtx", "hdr", "png", "csv.gz"]
)
def test_a_damaged_file_is_named(tmp_path, suffix):
    (tmp_path / f"bad.{suffix}").write_bytes(b"not what the name says " * 20)
    with pytest.raises(io.ReadError, match=f"bad.{suffix}: "):
        io.load(tmp_path / f"bad.{suffix}")


def test_wild_sparse_indices_are_refused(tmp_path):
    np.savez(tmp_path / "a.npz", data=[1.0], indices=[10**8], indptr=[0, 1, 1], shape=[2, 2])
    with pytest.raises(io.ReadError, match="indices"):
        io.load(tmp_path / "a.npz")


def test_an_array_of_three_axes_needs_its_kind(tmp_path):
    cube = RNG.random((6, 7, 20))
    np.save(tmp_path / "a.npy", cube)
    with pytest.raises(io.ReadError, match=r"`kind=hyperspectral`.*`kind=images`"):
        io.load(tmp_path / "a.npy")
    assert_array_equal(io.load(tmp_path / "a.npy", kind="hyperspectral").scene, cube)
    assert io.load(tmp_path / "a.npy", kind="images").image_shape == (7, 20)


@pytest.mark.parametrize(("interleave", "axes"), [("bsq", (2, 0, 1)), ("bil", (0, 2, 1))])
def test_envi(tmp_path, interleave, axes):
    cube = RNG.integers(-50, 9000, (5, 6, 4))
    cube.transpose(axes).astype(">i2").tofile(tmp_path / "scene.dat")
    (tmp_path / "scene.hdr").write_text(
        "ENVI\nsamples = 6\nlines = 5\nbands = 4\nheader offset = 0\ndata type = 2\n"
        f"interleave = {interleave}\nbyte order = 1\ndata ignore value = -9999\n"
        "wavelength = {400, 500,\n600, 700}\nbbl = {1, 1, 0, 1}\n"
    )
    for name in ("scene.hdr", "scene.dat"):
        data = io.load(tmp_path / name)
        assert_array_equal(data.scene, cube[..., [0, 1, 3]])
        assert (list(data.feature_names), data.no_data) == (["400", "500", "700"], -9999)
    (tmp_path / "scene.dat").write_bytes(b"cut short")
    with pytest.raises(io.ReadError, match="promises 240 bytes"):
        io.load(tmp_path / "scene.hdr")


def test_10x_folder_and_hdf5(tmp_path):
    counts = sparse.csc_array(np.array([[1, 0], [0, 2], [7, 7]]))
    types = ["Gene Expression"] * 2 + ["Antibody Capture"]
    scipy.io.mmwrite(tmp_path / "matrix.mtx", counts)
    (tmp_path / "barcodes.tsv.gz").write_bytes(gzip.compress(b"AAAC-1\nAAAG-1\n"))
    with pytest.raises(io.ReadError, match=r"needs features\.tsv"):
        io.load(tmp_path)
    lines = (f"E\t{name}\t{kind}\n" for name, kind in zip(["CD3E", "NA", "x"], types, strict=True))
    (tmp_path / "features.tsv").write_text("".join(lines))
    with h5py.File(tmp_path / "cells.h5", "w") as file:
        group = file.create_group("matrix")
        group.update(
            {part: getattr(counts, part) for part in ("data", "indices", "indptr", "shape")}
        )
        group["barcodes"] = np.bytes_(["AAAC-1", "AAAG-1"])
        group["features/name"] = np.bytes_(["CD3E", "NA", "x"])
        group["features/feature_type"] = np.bytes_(types)
    for path in tmp_path, tmp_path / "matrix.mtx", tmp_path / "cells.h5":
        data = io.load(path)
        assert data.X.toarray().tolist() == [[1, 0], [0, 2]]
        assert (list(data.ids), list(data.feature_names)) == (["AAAC-1", "AAAG-1"], ["CD3E", "NA"])
        assert "Antibody Capture" in data.summary()
    assert io.load(tmp_path, transpose=True).kind == "genes"


def test_h5ad(tmp_path):
    cells = anndata.AnnData(X, layers={"twice": sparse.csr_matrix(2 * X)})
    cells.obs["type"] = pd.Categorical.from_codes(Y - 2, pd.Index(["B", "T"], dtype=object))
    with anndata.settings.override(allow_write_nullable_strings=True):
        cells.write_h5ad(tmp_path / "cells.h5ad")
    data = io.load(tmp_path / "cells.h5ad", key="twice", truth="type")
    assert_array_equal(data.X.toarray(), 2 * X)
    assert list(data.truth[::60]) == [None, "B", "T"]


def test_a_folder_of_images(tmp_path):
    for name, size, mode, colour in [
        ("cats/a.png", (96, 64), "L", 10),
        ("cats/b.PNG", (96, 64), "I;16", 20 * 257),
        ("dogs/a.bmp", (30, 30), "RGB", (30, 30, 30)),
        ("dogs/b.png", (96, 64), "RGBA", (0, 0, 0, 0)),
    ]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.new(mode, size, colour).save(tmp_path / name)
    (tmp_path / "README.txt").write_text("Pets")
    (tmp_path / "._a.png").write_text("What macOS leaves in archives")
    data = io.load(tmp_path)
    assert data.image_shape == (32, 48)
    assert_allclose(data.X, np.array([[10], [20], [30], [255]]) * np.ones(32 * 48), rtol=1e-5)
    assert list(data.truth) == ["cats", "cats", "dogs", "dogs"]
    assert data.ids[1] == "cats/b.PNG"
    assert "README.txt" in data.summary()
    (tmp_path / "dogs/cut.jpg").write_text("no picture")
    with pytest.raises(io.ReadError, match=r"cut\.jpg is not a readable image"):
        io.load(tmp_path)


def test_a_photograph_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # The camera was held on its side.
    Image.new("RGB", (30, 20)).save(tmp_path / "photo.jpg", exif=exif)
    assert io.load(tmp_path / "photo.jpg").scene.shape == (30, 20, 3)


def test_a_folder_of_texts(tmp_path):
    (tmp_path / "a.txt").write_text("Crème brûlée, 12 of them", encoding="utf-8")
    (tmp_path / "b.md").write_text("crème crème", encoding="utf-8")
    data = io.load(tmp_path)
    assert list(data.feature_names) == ["brûlée", "crème"]
    assert data.X.toarray().tolist() == [[1, 1], [0, 2]]
    (tmp_path / "c.txt").write_text("crème", encoding="cp1252")
    with pytest.raises(io.ReadError, match=r"c\.txt is not utf-8"):
        io.load(tmp_path)


@pytest.mark.skipif("FASTSC_DATA" not in os.environ, reason="FASTSC_DATA is not set")
@pytest.mark.parametrize(
    ("name", "shape", "n_classes"),
    [
        ("ORL_32x32.mat", (400, 1024), 40),
        ("warpAR10P.mat", (130, 2400), 10),
        ("cars1_truth.mat", (307, 40), 2),
        ("3Sources.mat", (169, 3560), 6),
        ("subspace-simple.csv", (600, 3), 2),
        ("testhdf5_7.4_GLNX86.mat", (1, 9), 0),
        ("10x_v3", (1107, 507), 0),
        ("10x_v2", (12, 343), 0),
        ("10x_pbmc68k_reduced.h5ad", (700, 765), 0),
    ],
)
def test_published_files(name, shape, n_classes):
    data = io.load(Path(os.environ["FASTSC_DATA"], "raw", name))
    assert data.views[0].shape == shape
    assert pd.Series(data.truth).nunique() == n_classes


def test_matlabs_flat_faces_come_out_upright():
    faces = io.load(harness.data_file("raw/ORL_32x32.mat"), kind="images")
    with np.load(harness.data_file("orl_32x32.npz")) as upright:
        np.testing.assert_array_equal(faces.X, upright["X"])
    assert faces.image_shape == (32, 32)
