"""Threads, forks, Ctrl-C, progress, imports and memory."""

import multiprocessing
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import fastsc
import numpy as np
import pytest
from fastsc.datasets import make_subspaces
from numpy.testing import assert_array_equal
from problems import base, same_partition
from threadpoolctl import threadpool_info

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's process interface")


def fit_base(n_jobs=2):
    return fastsc.EnSC(3, n_jobs=n_jobs, random_state=0).fit_predict(base()[0])


def printed_by(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True, timeout=900).split()


@linux_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_workers_finish_after_a_threaded_fit():
    labels = fit_base()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert_array_equal(pool.map_async(fit_base, [2, 2]).get(120), [labels, labels])


def test_fits_in_python_threads_agree_and_give_blas_its_threads_back():
    labels, before = fit_base(), threadpool_info()
    with ThreadPoolExecutor(3) as pool:
        assert_array_equal(list(pool.map(fit_base, [1, 2, 3])), [labels] * 3)
    assert threadpool_info() == before


def test_one_seed_gives_one_answer_on_any_number_of_jobs():
    X, _ = make_subspaces(5000, 12, n_clusters=6, noise=0.3, random_state=0)
    first, *rest = (fastsc.EnSC(6, n_jobs=jobs, random_state=1).fit(X) for jobs in (1, 2, 4))
    for model in rest:
        assert_array_equal(model.labels_, first.labels_)
        assert_array_equal(model.embedding_, first.embedding_)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_fit_and_the_next_one_works(n_jobs, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # Background jobs ignore it.
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    X = np.random.default_rng(0).normal(size=(40_000, 200))  # Minutes of work, unless stopped.
    model = fastsc.EnSC(3, n_jobs=n_jobs)
    threading.Timer(1, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X)
    assert not hasattr(model, "n_features_in_")
    assert same_partition(model.fit_predict(base()[0]), base()[1])


def test_progress_goes_to_stderr_when_asked_for(capsys):
    fastsc.EnSC(3).fit(base()[0])
    assert capsys.readouterr() == ("", "")
    with fastsc.execution(verbose=True):
        fastsc.blocks.omp_codes(np.random.default_rng(0).normal(size=(9000, 100)), 30)
    shown = capsys.readouterr()
    assert "sparse codes" in shown.err
    assert not shown.out


def test_importing_loads_nothing_heavy():
    loaded = printed_by("import sys, fastsc; print(*sys.modules)")
    assert not {"matplotlib", "sklearn", "torch"} & set(loaded)


@linux_only
def test_one_core_in_the_affinity_mask_means_one_thread():
    code = """
import os
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
from fastsc import _core
print(_core.usable_cores())"""
    assert printed_by(code) == ["1"]


@linux_only
@pytest.mark.parametrize("name", ["SSC", "EnSC", "SSCOMP", "TSC"])
def test_seventy_thousand_rows_need_no_square_array(name):
    code = f"""
import fastsc, pathlib
X, y = fastsc.datasets.make_subspaces(70_000, random_state=0)
print(fastsc.metrics.accuracy(y, fastsc.{name}(3, random_state=0).fit_predict(X)))
print(pathlib.Path("/proc/self/status").read_text().partition("VmHWM:")[2])"""
    accuracy, peak_kib, *_ = printed_by(code)
    assert float(accuracy) == 1
    assert int(peak_kib) < 2**20


def test_a_square_array_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr("fastsc._runtime.available_memory", lambda: 2**30)
    with pytest.raises(MemoryError, match=r"60000 rows needs about \d+.* GiB.*EnSC"):
        fastsc.LSR(3).fit(base(20_000)[0])
