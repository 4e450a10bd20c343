"""Measure deep models on whole data sets, and write their tables in the docs.

    python bench/deep_models.py [--device cuda] [peer | TABLE | DATA_SET ...]

"peer" times IDEC beside ClustPy's. ClustPy imports torchvision, so it may need an environment of
its own: name that one's interpreter in CLUSTPY_PYTHON.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import harness
import numpy as np
import torch
from fastsc import deep
from fastsc.metrics import accuracy
from sklearn.metrics import normalized_mutual_info_score as nmi

SEEDS = range(3)
EPOCHS = 50
PAGES = {"autoencoders": "deep.md", "dscnet": "deep-subspaces.md", "learned": "deep-features.md"}


class Case(NamedTuple):
    table: str
    data: str
    call: str
    make: Callable[..., Any]


def usual(table: str, data: str, name: str, *n_clusters: Any) -> Case:
    call = f"{name}({', '.join(map(str, n_clusters))})"
    return Case(table, data, call, partial(getattr(deep, name), *n_clusters))


def dscnet(data: str, preset: str, k: int) -> list[Case]:
    make = partial(deep.DSCNet.preset, preset, k)
    paper = Case("dscnet", data, f'DSCNet.preset("{preset}", {k})', make)
    return [paper, usual("dscnet", data, "DSCNet", k)]


CASES = [
    usual("autoencoders", "mnist_test", "BRB", 10),
    usual("autoencoders", "gtsrb4", "DEC", 4),
    usual("autoencoders", "stickfigures", "ENRC", (3, 3)),
    usual("autoencoders", "usps", "DipDECK"),
    *dscnet("orl_32x32", "orl", 40),
    *dscnet("coil20", "coil20", 20),
    *dscnet("yaleb_32x32", "yale_b", 38),
    usual("learned", "gtsrb4", "SCAN", 4),
    usual("learned", "mnist_test", "SCAN", 10),
    usual("learned", "mnist_test", "VaDE", 10),
    usual("learned", "pendigits", "ClusterGAN", 10),
]
CLUSTPY = f"""
import sys, time, numpy
from clustpy.deep import IDEC
X = numpy.load(sys.argv[1])
model = IDEC(10, pretrain_epochs={EPOCHS}, clustering_epochs={EPOCHS}, device="cpu", random_state=0)
start = time.perf_counter()
model.fit(X)
print("\\n", time.perf_counter() - start, *model.labels_)
"""


def peer() -> None:
    X, y = harness.load("mnist_test", None)
    X = ((X - X.mean()) / X.std()).astype(np.float32)  # ClustPy does not scale its input.
    with tempfile.TemporaryDirectory() as folder:
        np.save(file := Path(folder, "X.npy"), X)
        command = [os.environ.get("CLUSTPY_PYTHON", sys.executable), "-c", CLUSTPY, file]
        ended = subprocess.run(command, capture_output=True, text=True, check=True)
    theirs, *labels = map(float, ended.stdout.splitlines()[-1].split())
    rows = [["ClustPy", f"{nmi(y, np.array(labels, int)):.2f}", f"{theirs:.0f}", "1"]]
    same = {"hidden_sizes": (500, 500, 2000), "pretrain_epochs": EPOCHS, "epochs": EPOCHS}
    model = deep.IDEC(10, **same, patience=None, tol=0, device="cpu", random_state=0)
    ours, labels = harness.timed(lambda: model.fit_predict(X), 1)
    rows.append(["fastsc", f"{nmi(y, labels):.2f}", f"{ours:.0f}", f"{theirs / ours:.1f}"])
    harness.publish("deep.md", "peer", ["IDEC", "NMI", "seconds", "times as fast"], rows)


def scores(y: Any, models: list[Any], measure: Any, scale: float, digits: int) -> str:
    """For each labelling in y, the mean and deviation of the best-matching clustering's score."""
    found = [getattr(model, "labelings_", model.labels_[:, None]).T for model in models]
    cells = []
    for truth in y.reshape(len(y), -1).T:
        values = [scale * max(measure(truth, labels) for labels in each) for each in found]
        cells.append(f"{np.mean(values):.{digits}f} ± {np.std(values):.{digits}f}")
    return " and ".join(cells)


def measure(case: Case, device: str) -> None:
    """Measure one row, and keep the others that its table holds."""
    X, y = harness.load(case.data, None) if case.data == "pendigits" else harness.images(case.data)
    fits = (partial(case.make(random_state=seed, device=device).fit, X) for seed in SEEDS)
    times, models = zip(*(harness.timed(fit, 1) for fit in fits), strict=True)
    row = [case.data, f"`{case.call}`", scores(y, models, accuracy, 100, 1)]
    row += [scores(y, models, nmi, 1, 2), ", ".join(str(model.n_clusters_) for model in models)]
    header = ["data", "model", "accuracy %", "NMI", "clusters", "seconds"]
    page, on_cpu = PAGES[case.table], device == "cpu"
    table = case.table if on_cpu else f"{case.table}-gpu"
    rows = {tuple(cells[:2]): cells for cells in harness.published(page, table)[1:]}
    rows[tuple(row[:2])] = [*row, f"{np.mean(times):.0f}"]
    machine = None if on_cpu else f"one {torch.cuda.get_device_name()}"
    harness.publish(page, table, header, rows.values(), machine)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help="by default, all")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    given = parser.parse_args()
    if "peer" in given.names or not (given.names or given.device != "cpu"):
        peer()
    for each in CASES:
        if not given.names or {each.table, each.data} & set(given.names):
            measure(each, given.device)
