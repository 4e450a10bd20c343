"""The automatic default's figures, written into docs/automatic-results.md.

python bench/automatic.py [suite held-out counts unions textbook hopkins times]
"""

import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import fastsc
import harness
import numpy as np
import textbook
from scipy import sparse
from sklearn import cluster, datasets
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics import roc_auc_score

PAGE = "automatic-results.md"
SEEDS = (0, 1, 2)
# The method was developed on lower seeds.
FRESH_SEEDS = range(200, 205)
FRESH_UNIONS = range(285, 475)
Problem = textbook.Problem


def fit(X: Any, k: int | None, seed: int = 0) -> Any:
    """Fit the default."""
    return fastsc.SubspaceClustering(k, random_state=seed, missing="impute").fit(X)


def percent(y: Any, labels: Any) -> float:
    """Return the accuracy in per cent."""
    return 100 * fastsc.metrics.accuracy(y, labels)


def count(y: Any) -> int:
    """Return the number of classes."""
    return len(np.unique(y[y >= 0]))


def shuffled(X: Any, y: Any, seed: int = 0) -> Problem:
    """Return at most 3,000 rows in random order."""
    rows = np.random.default_rng(seed).permutation(len(y))[:3000]
    return X[rows], y[rows]


def held_out_sets() -> Iterator[tuple[str, Problem]]:
    """Yield sets that had no part in choosing the method's constants."""
    for name in ("indian_pines_70x70", "wiki"):
        yield name, harness.load(name)
    for name, view in [
        ("3sources", 0),
        ("reuters_1200", 0),
        *(("uci_digits", v) for v in (0, 4, 5)),
    ]:
        with np.load(harness.data_file(f"{name}.npz")) as file:
            X, y = harness.stored_matrix(file, f"X{view}"), file["y"]
        yield f"{name}, view {view}", shuffled(X, y)
    cells = fastsc.io.load(harness.data_file("raw/10x_pbmc68k_reduced.h5ad"), truth="bulk_labels")
    yield "pbmc68k_reduced", shuffled(cells.X, np.unique(cells.truth, return_inverse=True)[1])
    yield "breast cancer", shuffled(*datasets.load_breast_cancer(return_X_y=True))
    yield "Fashion-MNIST", shuffled(*harness.fashion())


def _with_means(rows: list[list[Any]], digits: list[int]) -> list[list[str]]:
    means = ["**mean**", *np.mean([row[1:] for row in rows], axis=0)]
    return [
        [row[0], *(f"{value:.{d}f}" for value, d in zip(row[1:], digits, strict=True))]
        for row in [*rows, means]
    ]


def suite() -> None:
    """Accuracy with k given, its spread, and that of `predict`."""
    rows = []
    for name in harness.SUITE:
        X, y = harness.load(name)
        k, split = count(y), len(y) * 4 // 5
        scores = [percent(y, fit(X, k, seed).labels_) for seed in SEEDS]
        reordered = [shuffled(X, y, seed) for seed in SEEDS[1:]]
        orders = [scores[0], *(percent(y2, fit(X2, k).labels_) for X2, y2 in reordered)]
        model = fit(X[:split], k)
        placed = percent(y[:split], model.labels_), percent(y[split:], model.predict(X[split:]))
        rows.append([name, np.mean(scores), np.ptp(scores), np.ptp(orders), *placed])
    header = ["data", "accuracy %", "range over seeds", "range over row orders"]
    header += ["fitted four fifths", "predicted fifth"]
    harness.publish(PAGE, "suite", header, _with_means(rows, [1] * 5))


def held_out() -> None:
    """Accuracy on other sets, beside three usual choices."""
    rows = []
    for name, (X, y) in held_out_sets():
        k, dense = count(y), X.toarray() if sparse.issparse(X) else X
        peers = [
            cluster.KMeans(k, n_init=10, random_state=0),
            cluster.SpectralClustering(k, affinity="nearest_neighbors", random_state=0),
            fastsc.EnSC(k, random_state=0),
        ]
        # Texts are compared by angle, as any user of these peers would do.
        given = fastsc.blocks.normalize_rows(X) if (dense != 0).mean() < 0.1 else X
        scores = [percent(y, peer.fit_predict(given)) for peer in peers]
        rows.append([name, *scores, np.mean([percent(y, fit(X, k, s).labels_) for s in SEEDS])])
    header = ["accuracy %", "k-means", "spectral, 10-NN", "EnSC", "SubspaceClustering"]
    harness.publish(PAGE, "held-out", header, _with_means(rows, [1] * 4))


def counts() -> None:
    """What is lost by leaving k to the data."""
    rows = []
    for name in harness.SUITE:
        X, y = harness.load(name)
        given, chosen = fit(X, count(y)), fit(X, None)
        scores = ari(y, given.labels_), ari(y, chosen.labels_)
        rows.append([name, count(y), chosen.n_clusters_, *scores])
    header = ["data", "classes", "k chosen", "ARI, k given", "ARI, k chosen"]
    harness.publish(PAGE, "counts", header, _with_means(rows, [0, 0, 3, 3]))


def unions() -> None:
    """How often the number of generated subspaces is found."""
    problems = map(textbook.random_union, FRESH_UNIONS)
    exact = sum(fit(X, None).n_clusters_ == count(y) for X, y in problems)
    row = [len(FRESH_UNIONS), f"{exact} ({exact / len(FRESH_UNIONS):.0%})"]
    harness.publish(PAGE, "unions", ["unions of 2 to 20 subspaces", "k exact"], [row])


def generated() -> None:
    """Textbook problems with k given."""
    rows = []
    for name, make in textbook.PROBLEMS.items():
        scores, areas = [], []
        for X, y in map(make, FRESH_SEEDS):
            model = fit(X, count(y))
            scores.append(ari(y[y >= 0], model.labels_[y >= 0]))
            areas += [roc_auc_score(y < 0, model.outlier_scores_)] if y.min() < 0 else []
        area = f"{np.mean(areas):.3f}" if areas else ""
        rows.append([name, f"{np.mean(scores):.3f}", f"{min(scores):.3f}", area])
    harness.publish(PAGE, "textbook", ["problem", "mean ARI", "worst", "outlier AUC"], rows)


def hopkins() -> None:
    """Motion segmentation."""
    errors = [100 - percent(y, fit(X, count(y)).labels_) for X, y in harness.hopkins().values()]
    row = [len(errors), f"{np.mean(errors):.2f}", f"{np.median(errors):.2f}"]
    harness.publish(PAGE, "hopkins", ["sequences", "mean error %", "median"], [row])


def times() -> None:
    """Seconds for each set, and for 300 of its rows."""
    rows = []
    for name in harness.SUITE:
        X, y = harness.load(name)
        calls = (X, count(y)), (X, None), (X[:300], count(y[:300]))
        seconds = [harness.timed(partial(fit, *call), repeats=2)[0] for call in calls]
        rows.append([name, "{} x {}".format(*X.shape), *(f"{each:.2f}" for each in seconds)])
    header = ["seconds", "shape", "k given", "k chosen", "first 300 rows, k given"]
    harness.publish(PAGE, "times", header, rows)


TABLES: dict[str, Callable[[], None]] = {
    "suite": suite,
    "held-out": held_out,
    "counts": counts,
    "unions": unions,
    "textbook": generated,
    "hopkins": hopkins,
    "times": times,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for table in sys.argv[1:] or TABLES:
        TABLES[table]()
