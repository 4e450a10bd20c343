"""What the benchmark scripts share: data, timing, and writing tables into the docs."""

import gzip
import os
import re
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

T = TypeVar("T")

DOCS = Path(__file__).resolve().parents[1] / "docs"
FASHION = Path(os.environ.get("FASTSC_FASHION", "/usr/share/datasets/fashion-mnist"))
SUITE = (
    "yaleb_32x32", "orl_32x32", "coil20", "umist", "warpar10p", "usps", "mnist_test", "pendigits",
    "tr11", "tox171", "ecoli", "scrna_pollen", "salinas_a", "gtsrb4",
)  # fmt: skip


class MissingDataError(SystemExit):
    """Ends a script quietly, and skips a test, when the real data sets are not there."""


def data_file(name: str) -> Path:
    """Return the path of a file in the folder that FASTSC_DATA names."""
    path = Path(os.environ.get("FASTSC_DATA", ""), name)
    if "FASTSC_DATA" not in os.environ or not path.exists():
        raise MissingDataError(f"Skipped: set FASTSC_DATA to a folder that holds {name}.")
    return path


def stored_matrix(file: Any, key: str = "X") -> Any:
    """Return the dense or CSR matrix that an archive holds under `key`, in float64."""
    if key in file:
        return file[key].astype(np.float64)
    parts = file[f"{key}_data"].astype(np.float64), file[f"{key}_indices"], file[f"{key}_indptr"]
    return sparse.csr_array(parts, shape=tuple(file[f"{key}_shape"]))


def load(name: str, cap: int | None = 3000) -> tuple[Any, Any]:
    """Return at most `cap` shuffled rows and their labels; of a cube, its labelled pixels."""
    with np.load(data_file(f"{name}.npz")) as file:
        if "cube" in file:
            X, y = file["cube"][file["gt"] > 0].astype(np.float64), file["gt"][file["gt"] > 0]
        else:
            X, y = stored_matrix(file), file["y"]
    rows = np.random.default_rng(0).permutation(len(y))[:cap]
    return X[rows], y[rows]


def images(name: str, cap: int | None = None) -> tuple[Any, Any]:
    """Return what `load` does, with each row in the shape of its image."""
    X, y = load(name, cap)
    with np.load(data_file(f"{name}.npz")) as file:
        return X.astype(np.float32).reshape(-1, *file["image_shape"]), y


def hopkins() -> dict[str, tuple[Any, Any]]:
    """Return the point tracks and motions of each Hopkins 155 sequence."""
    with np.load(data_file("hopkins155.npz")) as file:
        names = sorted({key.split("/")[0] for key in file if "/" in key})
        return {name: (file[f"{name}/X"].astype(np.float64), file[f"{name}/y"]) for name in names}


def fashion() -> tuple[Any, Any]:
    """Return Fashion-MNIST's 70,000 x 784 pixels as uint8, and their labels."""
    if not FASHION.exists():
        raise MissingDataError("Skipped: install dataset-fashion-mnist, or set FASTSC_FASHION.")

    def read(kind: str, header: int) -> Any:
        files = (FASHION / f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k"))
        raw = b"".join(gzip.decompress(file.read_bytes())[header:] for file in files)
        return np.frombuffer(raw, np.uint8)

    return read("images-idx3", 16).reshape(-1, 784), read("labels-idx1", 8)


def topics(n: int, d: int, k: int, words: int = 100, own_share: float = 0.3) -> tuple[Any, Any]:
    """Return made-up documents as sparse counts, and their topics.

    Words follow Zipf's law. A share of each document's follows its topic's own ranking of them.
    """
    rng = np.random.default_rng(0)
    y, weights = rng.integers(k, size=n), 1 / np.arange(50, d + 50)
    rankings = np.array([rng.permutation(d) for _ in range(k + 1)], np.int32)
    ranks = rng.choice(d, (n, words), p=weights / weights.sum())
    columns = rankings[np.where(rng.random((n, words)) < own_share, y[:, None], k), ranks]
    parts = np.ones(columns.size, np.float32), columns.ravel(), np.arange(n + 1) * words
    X = sparse.csr_array(parts, shape=(n, d))
    X.sum_duplicates()
    return X, y


def timed(call: Callable[[], T], repeats: int = 3) -> tuple[float, T]:
    """Return the least wall time of `repeats` calls, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def hardware() -> str:
    """Describe this machine in a few words."""
    from fastsc import _core

    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    vectors = ("baseline vectors", "AVX2", "AVX-512")[_core.widest_isa()]
    return f"{_core.usable_cores()} cores of {model[1] if model else 'a processor'} ({vectors})"


def published(page: str, name: str) -> list[list[str]]:
    """Return the header and the rows of the table that a page holds under that name."""
    text = (DOCS / page).read_text().partition(f"<!-- {name} -->")[2]
    lines = text.partition(f"<!-- /{name} -->")[0].splitlines()
    return [x[2:-2].split(" | ") for x in lines if x.startswith("| ") and "| --- |" not in x]


def publish(
    page: str,
    name: str,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    machine: str | None = None,
) -> None:
    """Print a table, and put it between ``<!-- name -->`` and ``<!-- /name -->`` in a page."""
    lines = [header, ["---"] * len(header), *rows]
    table = "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
    table += f"\n\nMeasured on {machine or hardware()}."
    print(table, flush=True)
    before, start, rest = (DOCS / page).read_text().partition(f"<!-- {name} -->")
    _, end, after = rest.partition(f"<!-- /{name} -->")
    if not end:
        raise ValueError(f"docs/{page} has no place marked for the table {name!r}.")
    (DOCS / page).write_text(f"{before}{start}\n\n{table}\n\n{end}{after}")
