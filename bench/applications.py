"""The figures of docs/applications.md and docs/command-line.md.

    python bench/applications.py [NAME ...]

With names, it prints those rows only. Without, it measures all and writes the table. Rows are
shuffled, the number of classes is given, and nothing else is set.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import fastsc
import harness
import numpy as np
import skimage
from fastsc import apps
from fastsc.metrics import accuracy, kappa
from PIL import Image

Row = tuple[str, str, str, str]
SEEDS = (0, 1, 2)


def scored(job: str, name: str, truth: Any, label: Callable[[int, int], Any], *more: Any) -> Row:
    """Time ``label(k, seed)`` for each seed, and give the mean of each score."""
    k = len(np.unique(truth))
    runs = [harness.timed(lambda seed=seed: label(k, seed), 1) for seed in SEEDS]
    figures = []
    for measure in (accuracy, *more):
        scores = [100 * measure(truth, labels) for _, labels in runs]
        figures.append(f"{measure.__name__} {np.mean(scores):.1f}% (range {np.ptp(scores):.1f})")
    return job, name, ", ".join(figures), f"{min(seconds for seconds, _ in runs):.2g} s"


def motion() -> Iterator[Row]:
    sequences = list(harness.hopkins().values())
    segment = apps.segment_motion
    seconds, found = harness.timed(
        lambda: [segment(X, len(set(y)), random_state=0).labels for X, y in sequences], 1
    )
    errors = [100 - 100 * accuracy(y, x) for (_, y), x in zip(sequences, found, strict=True)]
    figures = f"mean error {np.mean(errors):.2f}%, median {np.median(errors):.2f}%"
    yield "motion", "Hopkins 155, all sequences", figures, f"{seconds:.2g} s"
    seconds, counts = harness.timed(lambda: [segment(X).n_clusters for X, _ in sequences], 1)
    truth = np.array([len(set(y)) for _, y in sequences])
    shares = (f"{np.mean(np.array(counts)[truth == k] == k):.0%} of those with {k}" for k in (2, 3))
    figures = f"right number in {' and '.join(shares)}"
    yield "motion", "the same, number of motions not given", figures, f"{seconds:.2g} s"


def cubes() -> Iterator[Row]:
    for file, name in (("salinas_a", "Salinas-A"), ("indian_pines_70x70", "Indian Pines, 70 x 70")):
        with np.load(harness.data_file(f"{file}.npz")) as scene:
            cube, truth = scene["cube"], scene["gt"]
        for part, mask in (("labelled pixels", truth > 0), ("whole scene", None)):

            def label(k: int, seed: int, scene: Any = (cube, mask, truth > 0)) -> Any:
                cube, mask, scored = scene
                return apps.segment_cube(cube, k, mask=mask, random_state=seed).labels[scored]

            yield scored("cube", f"{name}, {part}", truth[truth > 0], label, kappa)


def photo() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for size in ((600, 400), (4200, 2800)):
            file, overlay = Path(folder, "coffee.jpg"), Path(folder, "overlay.png")
            Image.fromarray(skimage.data.coffee()).resize(size).save(file)
            seconds = command("cluster", file, "-k", 5, "-o", overlay)
            name = f"coffee, {size[0]} x {size[1]}"
            yield "photograph", name, "the whole command, with the overlay", f"{seconds:.2g} s"


def command(*arguments: object) -> float:
    """Return the seconds that a command takes, from the start of Python."""
    line = [sys.executable, "-m", "fastsc", *map(str, arguments)]
    return harness.timed(lambda: subprocess.run(line, check=True, capture_output=True))[0]


def images() -> Iterator[Row]:
    for file, name in (("yaleb_32x32", "Yale B"), ("coil20", "COIL20")):
        X, y = harness.load(file)
        pixels = np.round(X * (255 / X.max())).astype(np.uint8).reshape(-1, 32, 32)
        with tempfile.TemporaryDirectory() as folder:
            for number, image in enumerate(pixels):
                Image.fromarray(image).save(Path(folder, f"{number:05}.png"))
            label = labeller(apps.cluster_images, folder)
            yield scored("images", f"{name}, {len(y):,} PNG files", y, label)


def labeller(application: Callable[..., apps.Result], *inputs: Any) -> Callable[[int, int], Any]:
    return lambda k, seed: application(*inputs, k, random_state=seed).labels


def documents() -> Iterator[Row]:
    X, y = harness.load("tr11")
    yield scored("documents", "tr11", y, labeller(apps.cluster_documents, X))


def cells() -> Iterator[Row]:
    X, y = harness.load("scrna_pollen")
    yield scored("cells", "Pollen", y, labeller(apps.cluster_cells, X))
    blood = fastsc.io.load(harness.data_file("raw/10x_pbmc68k_reduced.h5ad"), truth="bulk_labels")
    yield scored("cells", "PBMC, 700 cells", blood.truth, labeller(apps.cluster_cells, blood.X))


def networks() -> Iterator[Row]:
    for name in ("cora", "wiki"):
        with np.load(harness.data_file(f"{name}.npz")) as file:
            order = np.random.default_rng(0).permutation(len(file["y"]))
            X, y = harness.stored_matrix(file)[order], file["y"][order]
            edges = np.argsort(order)[file["edges"]]
        yield scored("network", name.title(), y, labeller(apps.find_communities, X, edges))


def start() -> Iterator[Row]:
    for line in ("--help", "demo"):
        yield "command", f"`fastsc {line}`", "the whole command", f"{command(line):.2g} s"


JOBS = {x.__name__: x for x in (motion, cubes, photo, images, documents, cells, networks, start)}

if __name__ == "__main__":
    rows = []
    for job in sys.argv[1:] or JOBS:
        for row in JOBS[job]():
            print(*row, sep=" | ", flush=True)
            rows.append(row)
    if not sys.argv[1:]:
        harness.publish("applications.md", "applications", ("job", "data", "result", "time"), rows)
