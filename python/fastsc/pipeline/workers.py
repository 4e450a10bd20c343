"""Whole jobs side by side: a small graph or flat cannot keep several threads busy by itself."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from fastsc import _core
from fastsc._runtime import available_memory, execution, track

T = TypeVar("T")
R = TypeVar("R")


def side_by_side(
    function: Callable[[T], R], items: Sequence[T], stage: str, bytes_each: int = 0
) -> list[R]:
    """Return the function's result for each item, sharing the threads out among the items.

    No more run at once than fit in memory, if each takes `bytes_each`.
    """
    threads = _core.thread_count()
    workers = min(threads, len(items))
    if bytes_each:
        workers = min(workers, available_memory() // bytes_each)
    if workers <= 1:
        return [function(item) for item in track(items, stage, len(items))]

    def run(item: T) -> R:
        with execution(threads // workers, verbose=False):
            return function(item)

    pool = ThreadPoolExecutor(workers)
    try:
        return list(track(pool.map(run, items), stage, len(items)))
    finally:
        pool.shutdown(cancel_futures=True)
