"""Time the main paths through Python, C++ and the command line, on the inputs of sweep.py.

make microbench ARGS=--benchmark_list_tests && python bench/interfaces.py
"""

import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import fastsc
import harness
import numpy as np
import sweep
from scipy import sparse

PROGRAM = Path(__file__).resolve().parents[1] / "build/microbench/bench/micro/fastsc_ensc_fit"
USUAL_ROWS = 3000
HEADER = ("input", "`EnSC`", "the same in C++", "default", "`fastsc cluster`, from CSV")


def output(*command: Any) -> str:
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=True
    ).stdout


def times(X: Any, k: int, folder: Path) -> list[float]:
    dense, storage = (X.toarray(), "sparse") if sparse.issparse(X) else (X, "dense")
    dense.tofile(raw := folder / "X.raw")
    np.savetxt(table := folder / "X.csv", dense, "%.7g", ",")
    command = sys.executable, "-m", "fastsc", "cluster", table, "-k", k, "-o", folder / "labels.csv"
    return [
        harness.timed(partial(fastsc.EnSC(k, random_state=0).fit, X), 2)[0],
        min(float(output(PROGRAM, raw, *X.shape, k, X.dtype, storage)) for _ in range(2)),
        harness.timed(partial(fastsc.SubspaceClustering(k, random_state=0).fit, X), 2)[0],
        harness.timed(partial(output, *command), 2)[0],
    ]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        rows = [
            [shape, *map(sweep.cell, times(*given, Path(scratch)))]
            for shape, given in zip(sweep.SHAPES, sweep.inputs(USUAL_ROWS), strict=True)
        ]
    harness.publish(sweep.PAGE, "interfaces", HEADER, rows)
