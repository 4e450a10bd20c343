"""The figures of docs/projected.md: ``python bench/projected.py [NAME ...]``."""

import itertools
import re
import resource
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any

import elki
import fastsc
import harness
import numpy as np
from fastsc import datasets, metrics
from scipy.stats import ortho_group
from sklearn.cluster import KMeans

publish = partial(harness.publish, "projected.md")
FOUR_C = {"eps": 0.08, "min_samples": 20, "max_dimension": 2, "delta": 0.1, "kappa": 50}


def boxes(n: int, d: int) -> Any:
    """Uniform rows, with four fifths squeezed across a cell border on 3, 4, 4 and 5 axes."""
    rng = np.random.default_rng(0)
    X = rng.random((n, d))
    for group, q in zip(np.split(X, 5), (3, 4, 4, 5), strict=False):
        axes = rng.choice(d, q, replace=False)
        group[:, axes] = (rng.integers(1, 10, q) - 0.5 + group[:, axes]) / 10
    rng.shuffle(X)
    return X


def flats(n: int) -> tuple[Any, Any]:
    return datasets.make_correlation_clusters(n, 10, dimensions=(1, 1, 2, 2), random_state=0)[:2]


def as_set(model: Any) -> set[Any]:
    return {(tuple(getattr(c, "dimensions", ())), tuple(c.members)) for c in model.clusters_}


def elki_four_c(eps: float, min_samples: int, max_dimension: int, delta: float, kappa: int) -> str:
    return (
        f"correlation.FourC -dbscan.epsilon {eps} -dbscan.minpts {min_samples} "
        f"-pca.filter.delta {delta} -predecon.lambda {max_dimension} -predecon.kappa {kappa}"
    )


def clique() -> None:
    X = boxes(100_000, 20)
    peer = elki.run(X, "subspace.CLIQUE -clique.xsi 10 -clique.tau 0.005 -verbose", members=False)
    seconds, model = harness.timed(lambda: fastsc.CLIQUE(density_threshold=0.005).fit(X), 7)
    theirs = map(int, re.findall(r"dense subspaces: ([1-9]\d*)", peer.log))
    ours = Counter(map(len, {tuple(c.dimensions) for c in model.clusters_}))
    rows = [
        ["fastsc", f"{seconds:.3f} s", "", [ours[q] for q in sorted(ours)]],
        ["ELKI", f"{peer.seconds:.1f} s", f"{peer.seconds / seconds:,.0f}x", list(theirs)],
    ]
    publish("clique", ["100,000 x 20", "time", "ratio", "dense subspaces by dimension"], rows)


def four_c() -> None:
    X, y = flats(20_000)
    peer = elki.run(X, f"{elki_four_c(**FOUR_C)} {elki.R_TREE}")
    seconds, model = harness.timed(lambda: fastsc.FourC(**FOUR_C).fit(X), 7)
    labels = np.full(len(X), -1)
    for label, (_, members) in enumerate(peer.clusters):
        labels[list(members)] = label
    ours, theirs = (f"{metrics.adjusted_rand_index(y, z):.4f}" for z in (model.labels_, labels))
    rows = [
        ["fastsc", f"{seconds:.3f} s", "", ours],
        ["ELKI, R*-tree", f"{peer.seconds:.2f} s", f"{peer.seconds / seconds:.0f}x", theirs],
    ]
    publish("four_c", ["20,000 x 10", "time", "ratio", "ARI"], rows)


def subkmeans() -> None:
    from clustpy.centroid import SubKmeans

    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 50))
    X[:, :5] += rng.normal(0, 3, (10, 5))[rng.integers(10, size=len(X))]
    X = X @ ortho_group.rvs(50, random_state=0)
    given = {"n_clusters": 10, "n_init": 10, "random_state": 0}
    runs = {
        "fastsc": harness.timed(lambda: fastsc.SubKMeans(**given).fit(X)),
        "scikit-learn's KMeans": harness.timed(lambda: KMeans(**given).fit(X)),
        "ClustPy": harness.timed(lambda: SubKmeans(**given).fit(X), 1),
    }
    rows = []
    for name, (seconds, model) in runs.items():
        groups = (X[model.labels_ == c] for c in range(10))
        cost = sum(len(group) * group.var(axis=0).sum() for group in groups)
        rows.append(
            [name, f"{seconds:.3f} s", f"{seconds / runs['fastsc'][0]:.1f}x", f"{cost:,.0f}"]
        )
    publish("subkmeans", ["20,000 x 50, 10 starts", "time", "ratio", "cost"], rows)


def kmeans() -> None:
    rng = np.random.default_rng(0)
    rows = []
    for n, d, k in [(300, 3, 3), (3000, 40, 40), (1_000_000, 10, 10)]:
        X = np.eye(k, dtype=np.float32)[rng.integers(k, size=n)]
        X += 0.1 * rng.standard_normal((n, d), np.float32)
        rows.append((f"{n:,} x {d} embedding, k = {k}, 10 starts", X, k, {"n_init": 10}))
    for n, d, k in [(70_000, 784, 10), (100_000, 64, 256)]:
        X = rng.standard_normal((n, d), np.float32)
        given = {"init": X[:k], "n_init": 1, "max_iter": 20, "tol": 0}
        rows.append((f"{n:,} x {d} noise, k = {k}, 20 steps", X, k, given))

    def measure(name: str, X: Any, k: int, given: dict[str, Any]) -> list[str]:
        repeats = 5 if len(X) < 10_000 else 1
        peer = KMeans(k, random_state=0, **given)
        ours, fit = harness.timed(
            lambda: fastsc.blocks.kmeans(X, k, random_state=0, **given), repeats
        )
        theirs, _ = harness.timed(lambda: peer.fit(X), repeats)
        cost = ((X - peer.cluster_centers_[peer.labels_]) ** 2).sum(dtype=np.float64)
        times = f"{ours * 1e3:,.1f} ms", f"{theirs * 1e3:,.1f} ms", f"{theirs / ours:.1f}x"
        return [name, *times, f"{fit.inertia / cost:.4f}"]

    header = ["float32", "fastsc", "scikit-learn", "ratio", "cost over scikit-learn's"]
    publish("kmeans", header, itertools.starmap(measure, rows))


def _large_fit(name: str, given: dict[str, Any]) -> list[str]:
    X = boxes(1_000_000, 100) if name == "CLIQUE" else flats(200_000)[0]
    model = getattr(fastsc, name)(**given)
    seconds, _ = harness.timed(lambda: model.fit(X), 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    parameters = "as above" if given == FOUR_C else f"`{model}`"
    shape = f"{name}, {len(X):,} x {X.shape[1]}"
    return [shape, parameters, f"{seconds:.2f} s", f"{peak:.2f} GiB", model.n_clusters_]


def large() -> None:
    names = "CLIQUE", "CLIQUE", "FourC", "FourC"
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        rows = list(pool.map(_large_fit, names, [{"density_threshold": 0.02}, {}, FOUR_C, {}]))
    publish("large", ["work", "parameters", "time", "peak of the process", "clusters"], rows)


def oracles() -> None:
    """Compare every cluster's members with ELKI's."""
    cases = [
        ("subspace_simple", fastsc.CLIQUE(n_intervals=20, density_threshold=0.1),
         "subspace.CLIQUE -clique.xsi 20 -clique.tau 0.1"),
    ]  # fmt: skip
    for name, eps, count in [
        ("subspace_simple", 0.001, 100),
        ("subspace_overlapping_3_4d", 0.04, 70),
    ]:
        arguments = f"subspace.SUBCLU -subclu.epsilon {eps} -subclu.minpts {count}"
        cases.append((name, fastsc.SUBCLU(eps=eps, min_samples=count), arguments))
    sets = [("hierarchical_3d2d1d", 0.3, 1), ("correlation_overlap_3_5d", 3, 3)]
    for (name, eps, most), kappa in itertools.product(sets, (20, 50)):
        given = {"eps": eps, "min_samples": 50, "max_dimension": most, "delta": 0.5, "kappa": kappa}
        cases.append((name, fastsc.FourC(**given), elki_four_c(**given)))
    for name, model, arguments in cases:
        X = harness.load(f"elki_{name}")[0]
        equal = as_set(model.fit(X)) == elki.run(X, arguments).clusters
        print(f"{name}, {model}: {'equal' if equal else 'DIFFERENT'}")


def _opensubspace_settings() -> dict[str, list[dict[str, Any]]]:
    def grid(**values: Any) -> list[dict[str, Any]]:
        return [dict(zip(values, row, strict=True)) for row in itertools.product(*values.values())]

    return {
        "CLIQUE": grid(n_intervals=(3, 4, 5, 7, 10, 15, 20)),
        "SUBCLU": grid(min_samples=(5, 20, 40)),
        "PROCLUS": grid(n_clusters=(10, 12, 14), avg_dims=(4, 6, 8, 12), random_state=(0,)),
    }


def opensubspace() -> None:
    rows = []
    for name in ("d10", "d20", "n30"):
        with np.load(harness.data_file(f"opensubspace_{name}.npz")) as file:
            X, truth = file["X"], list(zip(file["members"], file["subspaces"], strict=True))
        for method, settings in _opensubspace_settings().items():
            scores = []
            for given in [{"random_state": 0}, *settings]:
                if given.get("avg_dims", 0) <= X.shape[1]:
                    model = getattr(fastsc, method)(**given).fit(X)
                    found = model.clusters_[: model.n_clusters_]
                    f1, e4sc = metrics.overlapping_f1(truth, found), metrics.e4sc(truth, found)
                    scores.append((f1, e4sc, given))
            default, best = scores[0], max(scores, key=lambda score: score[0])
            chosen = ", ".join(f"{k}={v}" for k, v in best[2].items() if k != "random_state")
            shown = (f"{f1:.2f} ({e4sc:.2f})" for f1, e4sc, _ in (default, best))
            rows.append([name, method, *shown, chosen or "the default"])
    header = ["set", "method", "default F1 (E4SC)", "best F1 (E4SC)", "best setting"]
    publish("opensubspace", header, rows)


if __name__ == "__main__":
    figures = clique, four_c, subkmeans, kmeans, large, oracles, opensubspace
    by_name = {figure.__name__: figure for figure in figures}
    for wanted in sys.argv[1:] or by_name:
        by_name[wanted]()
