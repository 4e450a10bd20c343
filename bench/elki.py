"""Runs Debian's ELKI 0.7.1 (`apt install elki`) as a peer."""

import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

JAR = Path(os.environ.get("FASTSC_ELKI", "/usr/share/java/elki.jar"))
R_TREE = (
    "-db.index tree.spatial.rstarvariants.rstar.RStarTreeFactory -pagefile.pagesize 4096 "
    "-spatial.bulkstrategy SortTileRecursiveBulkSplit"
)


class Run(NamedTuple):
    """The time of the algorithm and its index alone, each cluster's (axes, rows), and the log."""

    seconds: float
    clusters: set[tuple[tuple[int, ...], tuple[int, ...]]]
    log: str


def run(X: Any, arguments: str, *, members: bool = True) -> Run:
    """Run ``clustering.<arguments>``. Java's start, reading and writing are not timed."""
    if not JAR.exists():
        raise SystemExit("Skipped: install elki, or set FASTSC_ELKI to its jar.")
    with tempfile.TemporaryDirectory() as folder:
        rows, out = Path(folder, "rows.txt"), Path(folder, "out")
        np.savetxt(rows, X, "%.17g")
        command = ["java", "-jar", JAR, "KDDCLIApplication", "-dbc.in", rows, "-time"]
        command += ["-evaluator", "NoAutomaticEvaluation", "-resulthandler"]
        command += ["ResultWriter", "-out", out] if members else ["DiscardResultHandler"]
        command += f"-algorithm clustering.{arguments}".split()
        log = subprocess.check_output(command, text=True, stderr=subprocess.STDOUT)
        texts = [file.read_text() for file in out.glob("*.txt")]
    times = re.findall(r"\.(?:runtime|construction): (\d+) ms", log)
    if not times:
        raise RuntimeError(f"ELKI failed:\n{log}")

    def numbers(pattern: str, text: str) -> tuple[int, ...]:
        found = re.findall(r"\d+", " ".join(re.findall(pattern, text)))
        return tuple(sorted(int(number) - 1 for number in found))

    clusters = {
        (numbers(r"Dimensions: \[(.*)\]", text), numbers(r"ID=(\d+)", text))
        for text in texts
        if "noise flag: false" in text
    }
    return Run(sum(map(int, times)) / 1000, clusters, log)
