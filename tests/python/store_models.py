"""Keep a small model of every estimator in the present format, for test_storage.py.

Run it once for each new format version. The archives of earlier versions stay as they are.
"""

import tarfile
import tempfile
import warnings
from pathlib import Path

import fastsc
import numpy as np
from estimators import ESTIMATORS, make
from fastsc._storage import FORMAT_VERSION
from problems import blobs

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    X = blobs(18, 3)[0].astype(np.float32)
    expected = {"X": X}
    target = Path(__file__).with_name("stored") / f"version{FORMAT_VERSION}.tar.xz"
    with tempfile.TemporaryDirectory() as folder, tarfile.open(target, "x:xz") as archive:
        for name in ESTIMATORS:
            fastsc.save(model := make(name).fit(X), Path(folder, f"{name}.fastsc"))
            expected[name] = model.labels_
            if hasattr(model, "predict"):
                expected[f"{name}.predict"] = model.predict(X)
        np.savez(Path(folder, "expected.npz"), **expected)
        archive.add(folder, ".")
