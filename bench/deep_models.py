"""Measure the deep models on whole data sets, and write the tables of docs/deep.md.

    python bench/deep_models.py [peer | DATA_SET ...]

"peer" times IDEC beside ClustPy's. ClustPy imports torchvision, so it may need an environment of
its own: name that one's interpreter in CLUSTPY_PYTHON.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import harness
import numpy as np
from fastsc import deep
from sklearn.metrics import normalized_mutual_info_score as nmi

PAGE = "deep.md"
SEEDS = range(3)
EPOCHS = 50
RUNS = {
    "mnist_test": partial(deep.BRB, 10),
    "gtsrb4": partial(deep.DEC, 4),
    "stickfigures": partial(deep.ENRC, (3, 3)),
    "usps": deep.DipDECK,
}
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
    harness.publish(PAGE, "peer", ["IDEC", "NMI", "seconds", "times as fast"], rows)


def spread(values: Any) -> str:
    return f"{np.mean(values):.2f} ± {np.std(values):.2f}"


def row(name: str) -> list[str]:
    X, y = harness.images(name)
    times, scores, counts = [], [], []
    for seed in SEEDS:
        seconds, model = harness.timed(partial(RUNS[name](random_state=seed).fit, X), 1)
        found = getattr(model, "labelings_", model.labels_[:, None]).T
        scores.append(
            [max(nmi(truth, each) for each in found) for truth in y.reshape(len(y), -1).T]
        )
        times.append(seconds)
        counts.append(str(model.n_clusters_))
    shown = " and ".join(map(spread, np.transpose(scores)))
    return [name, f"`{type(model).__name__}`", shown, ", ".join(counts), f"{np.mean(times):.0f}"]


def defaults(name: str) -> None:
    """Measure one data set's row, and keep the others that the page holds."""
    measured = row(name)
    lines = (harness.DOCS / PAGE).read_text().splitlines()
    held = [line[2:-2].split(" | ") for line in lines if line.startswith("| ")]
    rows = {cells[0]: cells for cells in [*held, measured]}
    header = ["data", "model", "NMI", "clusters found", "seconds"]
    harness.publish(PAGE, "defaults", header, [rows[each] for each in RUNS if each in rows])


if __name__ == "__main__":
    for wanted in sys.argv[1:] or ["peer", *RUNS]:
        peer() if wanted == "peer" else defaults(wanted)
