"""Time every estimator on generated inputs of many shapes, and write docs/sweep.md.

python bench/sweep.py [FAMILY | METHOD ...]
"""

import contextlib
import io
import math
import signal
import sys
import time
import warnings
from functools import cache
from typing import Any

import fastsc
import harness
import numpy as np
from catalogue import all_families
from families import Method
from fastsc.cli.methods import find_method

PAGE, TABLE = "sweep.md", "sweep"
LIMIT_SECONDS = 20
EPOCHS = 2
DEFAULT = Method("SubspaceClustering", "", "known", "n")
SHAPES = ("200 rows", "usual", "10 x usual", "float32", "wide", "sparse", "k = 2", "k = 200")
HEADER = ("method", "time in n", "usual n", "growth", *SHAPES)


def usual_rows(method: Method) -> int:
    if "n³" in method.cost:
        return 150
    return 300 if "n²" in method.cost else 3000


@cache
def subspaces(n: int, d: int = 60, k: int = 5) -> Any:
    given = {"n_clusters": k, "subspace_dim": 2 if k > 5 else 4, "noise": 0.1, "random_state": 2027}
    return fastsc.datasets.make_subspaces(n, d, **given)[0]


def inputs(n: int) -> list[tuple[Any, int]]:
    """Return the rows and the number of clusters for each of SHAPES."""
    tall = [subspaces(200), subspaces(n), subspaces(10 * n), subspaces(n).astype(np.float32)]
    wide = [subspaces(300, 5000), harness.topics(300, 5000, 5)[0].astype(np.float64)]
    return [*((X, 5) for X in tall + wide), (subspaces(n, k=2), 2), (subspaces(800, k=200), 200)]


def estimator(method: Method, k: int) -> Any:
    model = find_method(method.name)(**method.parameters)
    known = model.get_params()
    given = {"random_state": 0} | {name: EPOCHS for name in known if name.endswith("epochs")}
    if isinstance(known.get("n_clusters", ()), int | None):
        given["n_clusters"] = k
    return model.set_params(**given)


def give_up(*_: Any) -> None:
    raise TimeoutError


def seconds(model: Any, X: Any) -> float:
    """Return the time of a fit: infinity past the limit, and NaN if it refuses the input."""
    start = time.perf_counter()
    signal.alarm(LIMIT_SECONDS)
    try:
        model.fit(X)
    except TimeoutError:
        return math.inf
    except (ValueError, MemoryError) as refusal:
        print(f"  refused: {refusal}")
        return math.nan
    finally:
        signal.alarm(0)
    return time.perf_counter() - start


def cell(value: float) -> str:
    if math.isfinite(value):
        return np.format_float_positional(value, 2, fractional=False, trim="-")
    return "refused" if math.isnan(value) else f"over {LIMIT_SECONDS}"


def measure(method: Method, views: bool) -> list[str]:
    n, times = usual_rows(method), []
    for X, k in [(subspaces(40), 2), *inputs(n)]:  # The first fit pays for imports.
        times.append(seconds(estimator(method, k), [X[:, ::2], X[:, 1::2]] if views else X))
    growth = math.log10(times[3] / times[2])
    exponent = f"{growth:.1f}" if math.isfinite(growth) else "-"
    return [f"`{method.name}`", method.cost, str(n), exponent, *map(cell, times[1:])]


def main(wanted: set[str]) -> None:
    signal.signal(signal.SIGALRM, give_up)
    warnings.simplefilter("ignore")
    rows = {row[0]: row for row in harness.published(PAGE, TABLE)[1:]}
    families = {"default": [DEFAULT]} | {k: v.methods for k, v in all_families().items()}
    order = [f"`{method.name}`" for methods in families.values() for method in methods]
    for family, methods in families.items():
        for method in methods:
            if wanted and not wanted & {family, method.name}:
                continue
            row = measure(method, views=family.endswith("multiview"))
            rows[row[0]] = row
            print(*row, sep=" | ", flush=True)
            with contextlib.redirect_stdout(io.StringIO()):
                harness.publish(PAGE, TABLE, HEADER, [rows[x] for x in order if x in rows])


if __name__ == "__main__":
    main(set(sys.argv[1:]))
