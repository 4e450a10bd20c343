"""Threads, progress, Ctrl-C, seeds, memory and convergence: what every computation runs under."""

import functools
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple, ParamSpec, TypeAlias, TypeVar

import numpy as np
import psutil
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from threadpoolctl import ThreadpoolController
from tqdm.auto import tqdm

from fastsc import _core

Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None
P = ParamSpec("P")
T = TypeVar("T")

_SECONDS_BEFORE_BAR = 2.0
_CGROUP_MEMORY_LIMITS = (
    "/sys/fs/cgroup/memory.max",
    "/sys/fs/cgroup/memory/memory.limit_in_bytes",
)


class _SerialBlas:
    """Holds BLAS to one thread while any fit runs. The limit is process-wide, hence the count."""

    def __init__(self) -> None:
        self._libraries = ThreadpoolController().select(user_api="blas")
        self._lock = threading.Lock()
        self._holders = 0

    def __enter__(self) -> None:
        with self._lock:
            if self._holders == 0:
                self._limit = self._libraries.limit(limits=1)
            self._holders += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders == 0:
                self._limit.restore_original_limits()


class _ProgressBar:
    """One bar on stderr, for whichever stage is running."""

    def __init__(self, verbose: bool | int | None) -> None:
        self._verbose = verbose
        self._stage = ""
        self._bar: Any = None
        self.in_python_loop = False

    def show(self, stage: str, done: int, total: int) -> None:
        if self._verbose is not None and not self._verbose:
            return
        if stage != self._stage or done < self._bar.n:
            self.close()
            automatic = self._verbose is None
            self._stage = stage
            self._bar = tqdm(
                desc=stage,
                total=total,
                leave=False,
                disable=None if automatic else False,
                delay=_SECONDS_BEFORE_BAR if automatic else 0,
            )
        self._bar.update(done - self._bar.n)

    def show_core_stage(self, stage: str, done: int, total: int) -> None:
        if not self.in_python_loop:
            self.show(stage, done, total)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


_serial_blas = _SerialBlas()
_bar: ContextVar[_ProgressBar | None] = ContextVar("fastsc_progress", default=None)


@contextmanager
def execution(n_jobs: int | None = None, verbose: bool | int | None = None) -> Iterator[None]:
    """Set the threads and the progress display of the fastsc calls inside.

    `n_jobs` counts threads; -1 is every usable core, -2 all but one. `verbose=True` always shows
    progress and `False` never. `None` keeps the enclosing setting: at the top, every usable core,
    and progress for long stages when stderr is a terminal.
    """
    if n_jobs == 0:
        raise ValueError("n_jobs=0 has no meaning: give a number of threads, or None for all.")
    cores = _core.usable_cores()
    threads = 0 if n_jobs is None else min(n_jobs, 4 * cores)  # Far more would exhaust the system.
    if threads < 0:
        threads = max(1, cores + 1 + threads)
    with ExitStack() as stack:
        bar = _bar.get()
        if bar is None or verbose is not None:
            bar = stack.enter_context(closing(_ProgressBar(verbose)))
            stack.callback(_bar.reset, _bar.set(bar))
        stack.enter_context(_serial_blas)
        stack.enter_context(closing(_core.Scope(threads, bar.show_core_stage)))
        yield


def block(function: Callable[P, T]) -> Callable[P, T]:
    """Make a function run under `execution()` when its caller has not entered one."""

    @functools.wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> T:
        if _bar.get() is not None:
            return function(*args, **kwargs)
        with execution():
            return function(*args, **kwargs)

    return run


def track(steps: Iterable[T], stage: str, total: int) -> Iterator[T]:
    """Iterate over `steps`, showing them as the progress of `stage` unless a loop outside does."""
    bar = _bar.get()
    if bar is None or bar.in_python_loop:
        yield from steps
        return
    bar.in_python_loop = True
    try:
        for done, step in enumerate(steps):
            bar.show(stage, done, total)
            yield step
    finally:
        bar.in_python_loop = False


def draw_seed(random_state: Seed) -> int:
    """Return a seed for the core or for `numpy.random.default_rng`."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if isinstance(random_state, int | np.integer):
        if random_state < 0:
            raise ValueError(f"random_state must not be negative, got {random_state}.")
        return int(random_state) % 2**64
    return int(check_random_state(random_state).randint(2**31 - 1))


def available_memory() -> int:
    """Return the bytes that are free, or the container's limit if that is less."""
    files = (Path(name) for name in _CGROUP_MEMORY_LIMITS)
    limits = (file.read_text().strip() for file in files if file.exists())
    return min([psutil.virtual_memory().available, *(int(x) for x in limits if x.isdigit())])


def require_memory(n_bytes: float, work: str, instead: str = "EnSC, SSCOMP or TSC") -> None:
    """Refuse work whose peak memory would not fit, naming what to use `instead`."""
    if n_bytes > (available := available_memory()):
        raise MemoryError(
            f"{work} needs about {n_bytes / 2**30:.1f} GiB of memory, and "
            f"{available / 2**30:.1f} GiB is available. Use a method that scales: {instead}."
        )


class Convergence(NamedTuple):
    """How an iterative solver ended."""

    iterations: int
    residual: float
    converged: bool

    def warn_if_short(self, solver: str, remedy: str = "Raise max_iter or tol.") -> None:
        """Give a ConvergenceWarning if the solver stopped at its limit."""
        if not self.converged:
            warnings.warn(
                f"{solver} stopped after {self.iterations} iterations with residual "
                f"{self.residual:.2g}. {remedy}",
                ConvergenceWarning,
                stacklevel=3,
            )
