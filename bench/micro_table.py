"""Write the microbenchmarks' table in docs/benchmarks.md, from `make microbench`'s JSON.

make microbench ARGS=--benchmark_out=build/kernels.json
python bench/micro_table.py build/kernels.json
"""

import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import harness

PEAK = "product_2000_cubed"

if __name__ == "__main__":
    runs: dict[str, list[Any]] = defaultdict(list)
    for run in json.loads(Path(sys.argv[1]).read_text())["benchmarks"]:
        runs[run["name"].partition("/threads")[0]].append(run)
    peak = runs[PEAK][1]["op/s"]
    rows = [
        [
            f"`{name}`",
            f"{two['real_time']:.1f} {two['time_unit']}",
            f"{one['real_time'] / two['real_time']:.1f}x",
            f"{two['op/s'] / 1e9:.0f}" if "op/s" in two else "",
            f"{two['op/s'] / peak:.0%}" if "op/s" in two else "",
        ]
        for name, (one, two) in runs.items()
    ]
    header = ["kernel", "2 threads", "gain over 1", "Gop/s", "share of GEMM peak"]
    harness.publish("benchmarks.md", "kernels", header, rows)
