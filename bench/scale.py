"""The default on many rows, beside scikit-learn. Writes the tables of docs/scale.md.

    bench/scale.py [fashion fashion_peers growth growth_peers sparse predict stream dask index]

Each fit runs in a fresh process, so that its memory can be told from its input's. `index` needs
faiss-cpu.
"""

import multiprocessing
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import fastsc
import harness
import numpy as np
import psutil
from fastsc import SubspaceClustering
from fastsc.metrics import accuracy
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.metrics import adjusted_rand_score

K = 10
MODELS = {
    "fastsc": SubspaceClustering(K, random_state=0),
    "KMeans": KMeans(K, random_state=0),
    # Its default solver factorises the Laplacian, which takes far longer than LOBPCG does.
    "SpectralClustering": SpectralClustering(
        K, affinity="nearest_neighbors", eigen_solver="lobpcg", eigen_tol=1e-4, random_state=0
    ),
}


def subspace_batches(count: int, size: int, turn: float = 0) -> Iterator[tuple[Any, Any]]:
    """Yield rows of ten 8-dimensional subspaces of R^100, with noise of 30% of a row's length.

    From the first batch to the last, each subspace turns by `turn` radians in all its directions.
    """
    rng = np.random.default_rng(0)
    frames = np.linalg.qr(rng.standard_normal((K, 100, 16)))[0]
    for angle in np.linspace(0, turn, count):
        bases = np.cos(angle) * frames[:, :, :8] + np.sin(angle) * frames[:, :, 8:]
        y, weights = rng.integers(K, size=size), rng.standard_normal((size, 8))
        weights /= np.linalg.norm(weights, axis=1, keepdims=True)
        X = 0.03 * rng.standard_normal((size, 100), np.float32)
        for label, basis in enumerate(bases):
            X[y == label] += weights[y == label] @ basis.T
        yield X, y


def subspaces(n: int) -> tuple[Any, Any]:
    X, y = np.empty((n, 100), np.float32), np.empty(n, int)
    for at, batch in enumerate(subspace_batches(n // 1000, 1000)):
        X[at * 1000 : (at + 1) * 1000], y[at * 1000 : (at + 1) * 1000] = batch
    return X, y


def fashion_rows(n: int) -> tuple[Any, Any]:
    X, y = harness.fashion()
    rows = np.sort(np.random.default_rng(0).permutation(len(y))[:n])
    return X[rows].astype(np.float32), y[rows]


def _fit(name: str, load: Callable[[], tuple[Any, Any]]) -> list[str]:
    X, y = load()
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.005):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    warnings.simplefilter("ignore")
    seconds, labels = harness.timed(lambda: MODELS[name].fit_predict(X), 1)
    done.set()
    scores = f"{100 * accuracy(y, labels):.1f}", f"{adjusted_rand_score(y, labels):.3f}"
    return [
        name,
        f"{len(y):,}",
        f"{seconds:.1f}",
        f"{(max(sizes) - sizes[0]) / 2**20:.0f}",
        *scores,
    ]


def publish_fits(table: str, runs: list[tuple[str, Callable[[], tuple[Any, Any]]]]) -> None:
    rows = []
    for run in runs:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            rows.append(pool.submit(_fit, *run).result())
        print(rows[-1], flush=True)
    header = ["method", "rows", "seconds", "MiB above the input", "accuracy %", "ARI"]
    harness.publish("scale.md", table, header, rows)


def fashion() -> None:
    runs = [("fastsc", n) for n in (3000, 4000, 5000, 20_000, 70_000)]
    publish_fits("fashion", [(name, partial(fashion_rows, n)) for name, n in runs])


def fashion_peers() -> None:
    peers = ("KMeans", "SpectralClustering")
    publish_fits("fashion_peers", [(name, partial(fashion_rows, 70_000)) for name in peers])


def growth() -> None:
    sizes = (1000, 4000, 5000, 10_000, 100_000, 1_000_000)
    publish_fits("growth", [("fastsc", partial(subspaces, n)) for n in sizes])


def growth_peers() -> None:
    runs = [("KMeans", 100_000), ("KMeans", 1_000_000), ("SpectralClustering", 100_000)]
    publish_fits("growth_peers", [(name, partial(subspaces, n)) for name, n in runs])


def sparse() -> None:
    publish_fits("sparse", [("fastsc", partial(harness.topics, 100_000, 50_000, K))])


def predict() -> None:
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((K, 100), np.float32)
    blobs = centres[rng.integers(K, size=200_000)] + rng.standard_normal((200_000, 100), np.float32)
    U, s, _ = fastsc.linalg.truncated_svd(fashion_rows(30_000)[0], 100)
    rows = []
    for name, X in [
        ("subspaces", subspaces(200_000)[0]),
        ("blobs", blobs),
        ("Fashion-MNIST's components", (U * s).astype(np.float32)),
    ]:
        model = SubspaceClustering(K, random_state=0).fit(X[:10_000])
        seconds, _ = harness.timed(partial(model.predict, X))
        rule = "votes of neighbours" if hasattr(model.cluster_model_, "judge") else "nearest flat"
        rows.append([name, rule, f"{round(len(X) / seconds, -3):,.0f}"])
    harness.publish("scale.md", "predict", ["data", "rule", "rows a second"], rows)


def stream() -> None:
    def split(X: Any, y: Any) -> Any:
        return zip(np.array_split(X, 100), np.array_split(y, 100), strict=True)

    rows = []
    for name, made in [
        ("subspaces", subspace_batches(100, 500)),
        ("subspaces that turn by 90°", subspace_batches(100, 500, np.pi / 2)),
        ("USPS digits", split(*harness.load("usps", None))),
    ]:
        batches, model = list(made), SubspaceClustering(K, random_state=0)
        X, y = (np.concatenate(parts) for parts in zip(*batches, strict=True))
        start = time.perf_counter()
        on_arrival = np.concatenate([model.partial_fit(batch).labels_ for batch, _ in batches])
        seconds = time.perf_counter() - start
        results = on_arrival, model.predict(X), MODELS["fastsc"].fit_predict(X)
        scores = [f"{adjusted_rand_score(y, labels):.3f}" for labels in results]
        rows.append([name, f"{len(y):,}", f"{seconds:.1f}", *scores])
    header = [
        "100 batches of",
        "rows",
        "seconds",
        "ARI on arrival",
        "of the last model",
        "of one fit",
    ]
    harness.publish("scale.md", "stream", header, rows)


def dask() -> None:
    import dask as dask_module
    import dask.array as da
    from distributed import Client, LocalCluster, wait
    from distributed.protocol import pickle

    X, y = subspaces(1_000_000)
    compute, moved = dask_module.compute, []

    def counting(*tasks: Any) -> Any:
        sent, start = len(pickle.dumps(dict(dask_module.delayed(tasks).dask))), time.perf_counter()
        results = compute(*tasks)
        moved.append((sent, sum(part.nbytes for part in results), time.perf_counter() - start))
        return results

    no_dashboard = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    settings = {"host": "127.0.0.1", "scheduler_kwargs": no_dashboard, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **settings) as cluster, Client(cluster) as client:
        client.run(lambda: fastsc.SubspaceClustering.__name__)  # Imports are not the fit's time.
        parts = [
            da.from_delayed(part, (50_000, 100), X.dtype)
            for part in client.scatter(np.split(X, 20))
        ]
        blocks = da.concatenate(parts).persist()
        wait(blocks)
        dask_module.compute = counting
        seconds, labels = harness.timed(lambda: MODELS["fastsc"].fit_predict(blocks), 1)
        dask_module.compute = compute
    stages = ["first row", "landmarks", "scan", "pool", "placing", "rows for `partial_fit`"]
    rows = [
        [stage, f"{sent / 1e6:.2f}", f"{received / 1e6:.2f}", f"{took:.1f}"]
        for stage, (sent, received, took) in zip(stages, moved, strict=True)
    ]
    totals = (f"{total / 1e6:.2f}" for total in np.sum(moved, axis=0)[:2])
    rows.append(
        [f"whole fit (ARI {adjusted_rand_score(y, labels):.3f})", *totals, f"{seconds:.1f}"]
    )
    harness.publish("scale.md", "dask", ["stage", "MB sent", "MB received", "seconds"], rows)


def index() -> None:
    import faiss

    U, s, _ = fastsc.linalg.truncated_svd(np.sqrt(fashion_rows(30_000)[0]), 50)
    X = fastsc.blocks.normalize_rows((U * np.sqrt(s)).astype(np.float32))
    seconds, exact = harness.timed(lambda: fastsc.blocks.nearest_neighbors(X, 10, metric="dot"))

    def approximate() -> Any:
        graph = faiss.IndexHNSWFlat(50, 16, faiss.METRIC_INNER_PRODUCT)
        graph.add(X)
        return graph.search(X, 11)[1]

    peer_seconds, found = harness.timed(approximate)
    recall = (exact.indices[:, :, None] == found[:, None, :]).any(axis=2).mean()
    rows = [
        ["fastsc, exact", f"{seconds:.2f}", 1],
        ["faiss HNSW", f"{peer_seconds:.2f}", f"{recall:.3f}"],
    ]
    harness.publish("scale.md", "index", ["search", "seconds", "recall"], rows)


if __name__ == "__main__":
    parts = [fashion, fashion_peers, growth, growth_peers, sparse, predict, stream, dask, index]
    by_name = {part.__name__: part for part in parts}
    for name in sys.argv[1:] or by_name:
        by_name[name]()
