"""Measure the tables of docs/views.md and docs/kernels.md.

python bench/views.py [TABLE ...]
"""

import argparse
from collections.abc import Callable, Iterator
from typing import Any

import fastsc
import harness
import numpy as np
import textbook_views
import view_data
from families import kmeans_baseline
from sklearn.preprocessing import normalize

Table = Iterator[list[object]]


def labels(name: str, X: Any, y: Any, seed: int = 0, **side: Any) -> Any:
    return getattr(fastsc, name)(len(np.unique(y)), random_state=seed).fit(X, **side).labels_


def percent(y: Any, found: Any) -> float:
    return round(100 * fastsc.metrics.accuracy(y, found), 1)


def default(X: Any, y: Any, **side: Any) -> float:
    return percent(y, labels("SubspaceClustering", X, y, **side))


def kmeans(X: Any, y: Any) -> float:
    model, rows = kmeans_baseline(X)
    return percent(
        y, model.set_params(n_clusters=len(np.unique(y)), random_state=0).fit_predict(rows)
    )


def several_views() -> Table:
    yield ["data", "all views", "best single view", "with a noise view", "30% of rows absent"]
    figures = []
    for name in view_data.MULTI_VIEW:
        views, y = view_data.load_views(name)
        damaged = view_data.with_noise_view(views), view_data.with_missing_rows(views)
        single = max(default(view, y) for view in views)
        figures.append([default(views, y), single, *(default(each, y) for each in damaged)])
        yield [name, *figures[-1]]
    yield ["mean", *np.mean(figures, axis=0).round(1)]


def split_columns() -> Table:
    yield ["data", "two halves as views", "first half", "second half", "all columns as one table"]
    for name in ("tr11", "usps", "orl_32x32", "scrna_pollen", "pendigits"):
        X, y = harness.load(name, 1000)
        halves = [X[:, : X.shape[1] // 2], X[:, X.shape[1] // 2 :]]
        yield [name, *(default(each, y) for each in (halves, *halves, X))]


def graphs() -> Table:
    yield ["data", "default", "graph weight", "rows alone", "shuffled graph", "`DLGAMC`", "k-means"]
    for name in view_data.GRAPHS:
        X, A, y = view_data.load_graph(name)
        model = fastsc.SubspaceClustering(len(np.unique(y)), random_state=0).fit(X, adjacency=A)
        order = np.random.default_rng(1).permutation(len(y))
        others = default(X, y), default(X, y, adjacency=A[order][:, order])
        peers = percent(y, labels("DLGAMC", X, y, adjacency=A)), kmeans(X, y)
        yield [name, percent(y, model.labels_), model.graph_weight_, *others, *peers]


def known_labels() -> Table:
    yield ["data", "no labels", "1 for each class", "3 for each class"]
    for name in ("orl_32x32", "umist", "usps", "tr11", "ecoli"):
        X, y = harness.load(name, 1000)
        y = np.unique(y, return_inverse=True)[1]
        row: list[object] = [name, default(X, y)]
        for count in (1, 3):
            known = np.full(len(y), -1)
            for c in range(y.max() + 1):
                known[np.flatnonzero(y == c)[:count]] = c
            right = labels("SubspaceClustering", X, y, partial_labels=known) == y
            row.append(round(100 * right[known < 0].mean(), 1))
        yield row


def row_order() -> Table:
    yield ["method", "3Sources, shuffled", "sorted", "UCI digits (500 rows), shuffled", "sorted"]
    sets = view_data.load_views("3sources"), view_data.load_views("uci_digits", 500)
    for name in ("TSVDMSC", "HNLR", "HMRMSC"):
        row: list[object] = [f"`{name}`"]
        for views, y in sets:
            for order in (np.arange(len(y)), np.argsort(y, kind="stable")):
                row.append(percent(y[order], labels(name, [X[order] for X in views], y)))
        yield row


def race(name: str, data: str, X: Any, y: Any, plain: Callable[[], Any]) -> list[object]:
    ours, found = harness.timed(lambda: labels(name, X, y), 2)
    theirs, expected = harness.timed(plain, 1)
    cells = [f"{t:.2f} s ({percent(y, each)})" for t, each in ((ours, found), (theirs, expected))]
    return [f"`{name}`", data, *cells, f"{theirs / ours:.1f}x"]


def speed() -> Table:
    yield ["method", "data", "fastsc (accuracy)", "NumPy (accuracy)", "speed-up"]
    for data, cap in (("bbc", None), ("uci_digits", 500)):
        views, y = view_data.load_views(data, cap)
        # fastsc merges repeated rows, which would otherwise spoil the plain version's cut.
        distinct = np.sort(np.unique(kmeans_baseline(views)[1], axis=0, return_index=True)[1])
        views, y = [view[distinct] for view in views], y[distinct]
        unit, k = [normalize(view) for view in views], len(np.unique(y))

        def mlrssc(unit: Any = unit, k: int = k) -> Any:
            C = abs(textbook_views.mlrssc(unit, 10, 0.9, 0.3, 1e-3, 1000)[0].mean(axis=0))
            return textbook_views.cut(C + C.T, k)

        def tsvdmsc(unit: Any = unit, k: int = k) -> Any:
            C = abs(textbook_views.tsvdmsc(unit, 0.05, 1e-4, 200)[0]).mean(axis=0)
            np.fill_diagonal(C, 0)
            return textbook_views.cut(C + C.T, k)

        yield race("MLRSSC", f"{data}, {len(y)} rows", views, y, mlrssc)
        yield race("TSVDMSC", f"{data}, {len(y)} rows", views, y, tsvdmsc)


def salinas() -> Table:
    yield ["method", "data", "fastsc (accuracy)", "NumPy (accuracy)", "speed-up"]
    X, y = view_data.salinas_patches()
    yield race("EGCSC", f"Salinas-A, {len(y)} patches", X, y, lambda: textbook_views.egcsc(X, 6))


def fit_times() -> Table:
    yield ["data", "rows", "time"]
    for name in (*view_data.MULTI_VIEW, *view_data.GRAPHS):
        if name in view_data.GRAPHS:
            X, A, y = view_data.load_graph(name)
        else:
            (X, y), A = view_data.load_views(name), None
        seconds, _ = harness.timed(lambda X=X, y=y, A=A: default(X, y, adjacency=A), 2)
        yield [name, len(y), f"{seconds:.2f} s"]


TABLES = {
    table.__name__: table
    for table in (
        several_views,
        split_columns,
        graphs,
        known_labels,
        fit_times,
        row_order,
        speed,
        salinas,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", help=f"of {', '.join(TABLES)}; by default, all")
    names = parser.parse_args().tables or list(TABLES)
    if unknown := set(names) - set(TABLES):
        parser.error(f"no such table: {', '.join(sorted(unknown))}")
    for name in names:
        header, *rows = TABLES[name]()
        harness.publish("kernels.md" if name == "salinas" else "views.md", name, header, rows)


if __name__ == "__main__":
    main()
