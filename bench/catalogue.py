"""Measure methods at their defaults, and write their rows of docs/catalogue.md.

    python bench/catalogue.py [--missing] [FAMILY | METHOD ...]

A family is a file in bench/families that defines FAMILY. Rows that are not named keep the figures
that the page holds, and the page is written after each method.
"""

import argparse
import contextlib
import importlib
import io
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import harness
import numpy as np
from families import Family, Method
from fastsc.cli.methods import find_method
from fastsc.metrics import accuracy

PAGE = "catalogue.md"
FACTS = ("method", "paper", "provenance", "time in n")
BASELINE = "k-means"


def all_families() -> dict[str, Family]:
    files = sorted(Path(__file__).with_name("families").glob("[!_]*.py"))
    return {file.stem: importlib.import_module(f"families.{file.stem}").FAMILY for file in files}


def published(name: str, family: Family) -> dict[str, dict[str, str]]:
    """Return the page's cells by method and column, adding the family's section if it is new."""
    path = harness.DOCS / PAGE
    if f"<!-- {name} -->" not in path.read_text():
        with path.open("a") as page:
            page.write(f"\n## {family.title}\n\n<!-- {name} -->\n<!-- /{name} -->\n")
    rows = harness.published(PAGE, name)
    return {row[0].strip("`"): dict(zip(rows[0], row, strict=True)) for row in rows[1:]}


def measure(method: Method | None, family: Family, X: Any, y: Any, graph: Any = None) -> str:
    """Fit with each seed, and nothing but the number of clusters given. None is the baseline."""
    if method is None:
        model, X = family.baseline(X)
    else:
        model = find_method(method.name)(**method.parameters)
    scores, times = [], []
    side = {"adjacency": graph} if method and graph is not None else {}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for seed in range(family.seeds):
            given = {"n_clusters": len(np.unique(y[y >= 0])), "random_state": seed}
            model.set_params(
                **{key: given[key] for key in given.keys() & model.get_params().keys()}
            )
            start = time.perf_counter()
            model.fit(X, **side)
            times.append(time.perf_counter() - start)
            scores.append(100 * family.score(model, y))
    spread = f" ± {np.std(scores):.1f}" * (family.seeds > 1)
    cell = f"{np.mean(scores):.1f}{spread} ({np.mean(times):.2g} s){' †' * bool(caught)}"
    if hasattr(model, "without_network"):
        cell += f"; ridge {100 * accuracy(y, model.without_network(X)):.1f}"
    return cell


def table(family: Family, cells: dict[str, dict[str, str]]) -> Iterator[list[str]]:
    def figures(name: str) -> list[str]:
        return [cells.get(name, {}).get(column, "-") for column in family.sets]

    for method in family.methods:
        facts = [f"`{method.name}`", method.paper, method.provenance, method.cost]
        yield facts + figures(method.name)
    yield [BASELINE, "baseline", "-", "n", *figures(BASELINE)]


def update(name: str, family: Family, wanted: set[str], only_missing: bool) -> None:
    chosen = [m for m in family.methods if not wanted or wanted & {name, m.name}]
    if not chosen:
        return
    cells = published(name, family)
    data = {column: load() for column, load in family.sets.items()}
    for method in [None, *chosen]:
        row = cells.setdefault(method.name if method else BASELINE, {})
        keeps = only_missing or (method is None and wanted and name not in wanted)
        for column in method.sets or data if method else data:
            if not keeps or row.get(column, "-") == "-":
                row[column] = measure(method, family, *data[column])
        print(method.name if method else BASELINE, *(row.get(c, "-") for c in data), flush=True)
        with contextlib.redirect_stdout(io.StringIO()):
            harness.publish(PAGE, name, [*FACTS, *family.sets], table(family, cells))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help="families or methods; by default, all")
    parser.add_argument("--missing", action="store_true", help="measure only the empty cells")
    arguments = parser.parse_args()
    families = all_families()
    known = {*families, *(method.name for each in families.values() for method in each.methods)}
    if unknown := set(arguments.names) - known:
        parser.error(f"no such family or method: {', '.join(sorted(unknown))}")
    for name, family in families.items():
        update(name, family, set(arguments.names), arguments.missing)


if __name__ == "__main__":
    main()
