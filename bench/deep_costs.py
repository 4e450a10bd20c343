"""What the deep models cost, and what the tools around them give.

python bench/deep_costs.py [step minibatch compression augmentation pretrained cleaning]
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from types import SimpleNamespace
from typing import Any

import fastsc
import harness
import numpy as np
import torch
from fastsc import deep
from fastsc.metrics import accuracy
from sklearn.decomposition import PCA

SEEDS = range(3)
STEPS = 25  # One round of steps between two solves for C.
PRESETS = [("orl_32x32", "orl"), ("coil20", "coil20"), ("yaleb_32x32", "yale_b")]
PCA_RANKS = (5, 10, 20, 40, 80)


def plain_step_seconds(model: Any, images: Any) -> float:
    """Time the paper's step in plain PyTorch: the same layers, and a dense C trained by Adam."""
    encoder, decoder = model.autoencoder_.architecture.modules()
    encoder[1], decoder[0] = torch.nn.Flatten(), torch.nn.Unflatten(1, decoder[0].unflattened_size)
    for layer in (*encoder[0][::2], *decoder[1][::2]):
        layer.__class__ = type(layer).__base__  # PyTorch's own convolution, with the same weights.
    for rectifier in (*encoder[0][1::2], *decoder[1][1::2]):
        rectifier.inplace = True  # As is fastest after those.
    X = torch.tensor(images[:, None] / images.max())
    C = torch.full((len(X), len(X)), 1e-4, requires_grad=True)
    optimizer = torch.optim.Adam([*encoder.parameters(), *decoder.parameters(), C], 1e-3)

    def steps(count: int) -> None:
        for _ in range(count):
            mixed = C @ (Z := encoder(X))
            loss = (X - decoder(mixed)).square().sum() / 2 + 5 * (Z - mixed).square().sum()
            optimizer.zero_grad()
            (loss + C.square().sum()).backward()
            optimizer.step()

    steps(2)
    return harness.timed(partial(steps, STEPS), 1)[0] / STEPS


def step() -> None:
    rows = []
    for data, preset in PRESETS:
        images, y = harness.images(data)
        ends: list[float] = []
        clock = SimpleNamespace(on_epoch=lambda run, ends=ends: ends.append(time.perf_counter()))
        given = {"pretrain_epochs": 2, "epochs": 2 + STEPS, "callbacks": [clock], "device": "cpu"}
        model = deep.DSCNet.preset(preset, len(set(y)), random_state=0, **given).fit(images)
        ours, theirs = (ends[-2] - ends[-2 - STEPS]) / STEPS, plain_step_seconds(model, images)
        rows.append([preset, f"{1e3 * ours:.0f}", f"{1e3 * theirs:.0f}", f"{theirs / ours:.1f}x"])
    header = ["preset", "fastsc, ms", "plain PyTorch, ms", "gain"]
    harness.publish("deep-subspaces.md", "step", header, rows)


def _fashion_fit(seed: int) -> list[float]:
    X, y = harness.fashion()
    model = deep.MiniBatchDSC(10, device="cpu", random_state=seed)
    seconds, labels = harness.timed(lambda: model.fit_predict(X.reshape(-1, 28, 28)), 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return [100 * accuracy(y, labels), seconds, peak]


def minibatch() -> None:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        scores, times, peaks = zip(*pool.map(_fashion_fit, SEEDS), strict=True)
    row = [f"{np.mean(scores):.1f} ± {np.std(scores):.1f}", f"{np.mean(times):.0f}"]
    header = ["accuracy %", "seconds", "peak of the process, GiB"]
    harness.publish("deep-subspaces.md", "minibatch", header, [[*row, f"{max(peaks):.2f}"]])


def compression() -> None:
    X, y = harness.images("mnist_test")
    short = {"pretrain_epochs": 10, "epochs": 5, "device": "cpu", "random_state": 0}
    rows = []
    for model in (deep.DEC(10, **short), deep.SCAN(10, labeling_epochs=0, **short)):
        weights = model.fit(X[:8000]).autoencoder_.weights
        size = sum(weights[name].nbytes for name in weights if name.startswith("encoder"))
        smaller = deep.compress(model, X[:8000])
        sizes = size, smaller.autoencoder_.graph.nbytes
        runs = [harness.timed(partial(each.predict, X[8000:]), 7) for each in (model, smaller)]
        pairs = (
            [f"{size / 1e3:.0f}" for size in sizes],
            [f"{1e3 * seconds:.0f}" for seconds, _ in runs],
            [f"{100 * accuracy(y[8000:], labels):.1f}" for _, labels in runs],
        )
        rows.append([f"`{type(model).__name__}`", *map(" to ".join, pairs)])
    header = ["model", "encoder, kB", "`predict`, ms", "accuracy %"]
    harness.publish("deep.md", "compression", header, rows)


def augmentation() -> None:
    rows = []
    for data in ("mnist_test", "gtsrb4"):
        spent, ends = [], []

        def warp(images: Any, generator: Any, spent: list[float] = spent) -> Any:
            seconds, changed = harness.timed(lambda: deep.augment.Warp()(images, generator), 1)
            spent.append(seconds)
            return changed

        clock = SimpleNamespace(on_step=lambda run, ends=ends: ends.append(time.perf_counter()))
        given = {"epochs": 3, "augmentation": warp, "callbacks": [clock], "device": "cpu"}
        deep.CC(4, **given).fit(harness.images(data)[0])
        whole = np.median(np.diff(ends))
        rows.append([data, f"{1e3 * whole:.1f}", f"{np.median(spent) / whole:.0%}"])
    header = ["data", "a step of `CC`, ms", "augmentation's share"]
    harness.publish("deep-features.md", "augmentation", header, rows)


def pretrained() -> None:
    X, y = harness.images("coil20")
    rows = []
    for name in ("facebook/dinov2-small", "timm/resnet18.a1_in1k"):
        deep.embed(X[:1], name, device="cpu")  # The download is not timed.
        seconds, features = harness.timed(partial(deep.embed, X, name, device="cpu"), 1)
        models = (fastsc.SubspaceClustering(20, random_state=seed) for seed in SEEDS)
        scores = [100 * accuracy(y, model.fit_predict(features)) for model in models]
        rows.append([name, f"{np.mean(scores):.1f} ± {np.std(scores):.1f}", f"{seconds:.0f}"])
    harness.publish("deep-features.md", "pretrained", ["model", "accuracy %", "seconds"], rows)


def _by_components(pca: PCA, damaged: Any) -> Any:
    """Fill in from a PCA: gaps, and entries far from the fit, repeatedly."""
    gaps = np.isnan(damaged)
    filled = known = np.where(gaps, pca.mean_, damaged)
    for _ in range(30):
        rebuilt = pca.inverse_transform(pca.transform(filled))
        errors = np.where(gaps, 0, known - rebuilt) ** 2
        usual = errors.sum(axis=1, keepdims=True) / (~gaps).sum(axis=1, keepdims=True)
        filled = np.where(gaps | (errors > 4 * usual), rebuilt, known)
    return rebuilt


def _cleaning_row(job: str, model: Any, fitted: Any, clean: Any, damaged: Any, guess: Any) -> Any:
    def error(values: Any) -> float:
        return float(np.sqrt(np.square(values - clean)[damaged != clean].mean()))

    components = (PCA(rank, random_state=0).fit(fitted) for rank in PCA_RANKS)
    best = min(error(_by_components(pca, damaged)) for pca in components)
    cells = error(guess), best, error(fitted.mean(axis=0))
    return [job, f"`{type(model).__name__}`", *(f"{value:.3f}" for value in cells)]


def cleaning() -> None:
    images = harness.images("mnist_test")[0] / 255
    fitted, clean = np.split(images.reshape(-1, 784), [9000])
    rng, given = np.random.default_rng(0), {"device": "cpu", "random_state": 0}
    chances, damaged = rng.random(clean.shape), clean.copy()
    damaged[chances < 0.5], damaged[chances > 0.9] = np.nan, rng.random((chances > 0.9).sum())
    rows, job = [], "50% of pixels missing, 10% random"
    for model in (deep.VaDE(10, **given), deep.TreeVAE(10, **given), deep.MultiVAE(10, **given)):
        guess = model.fit(fitted).clean(damaged)
        rows.append(_cleaning_row(job, model, fitted, clean, damaged, guess))
    model = deep.MultiVAE(10, **given).fit(np.hsplit(fitted, 2))
    damaged = np.where(np.arange(784) < 392, clean, np.nan)
    guess = np.hstack(model.clean(np.hsplit(damaged, 2)))
    rows.append(_cleaning_row("the lower half missing", model, fitted, clean, damaged, guess))
    header = ["damage", "model", "its error", "PCA, at its best rank", "column mean"]
    harness.publish("deep-features.md", "cleaning", header, rows)


if __name__ == "__main__":
    jobs = step, minibatch, compression, augmentation, pretrained, cleaning
    by_name = {job.__name__: job for job in jobs}
    for wanted in sys.argv[1:] or by_name:
        by_name[wanted]()
