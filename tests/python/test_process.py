"""Threads, forks, Ctrl-C, progress, imports and memory."""

import multiprocessing
import re
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import fastsc
import numpy as np
import pytest
from estimators import ESTIMATORS, SUBSPACE, make
from fastsc.datasets import make_subspaces
from numpy.testing import assert_array_equal
from problems import base, blobs, same_partition
from threadpoolctl import threadpool_info, threadpool_limits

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
    labels = fit_base()
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(3) as pool:
        before = threadpool_info()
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
        fastsc.blocks.omp_codes(np.random.default_rng(0).normal(size=(6000, 100)), 20)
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
def test_sixty_thousand_rows_need_no_square_array(name):
    code = f"""
import fastsc, pathlib
X, y = fastsc.datasets.make_subspaces(60_000, random_state=0)
print(fastsc.metrics.accuracy(y, fastsc.{name}(3, random_state=0).fit_predict(X)))
print(pathlib.Path("/proc/self/status").read_text().partition("VmHWM:")[2])"""
    accuracy, peak_kib, *_ = printed_by(code)
    assert float(accuracy) == 1
    assert int(peak_kib) < 2**20


def test_a_square_array_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr("fastsc._runtime.available_memory", lambda: 2**30)
    with pytest.raises(MemoryError, match=r"60000 rows needs about \d+.* GiB.*EnSC"):
        fastsc.LSR(3).fit(base(20_000)[0])


@pytest.mark.parametrize(
    "order", ["fastsc._core torch sklearn", "torch sklearn.cluster fastsc._core"]
)
def test_threaded_libraries_share_a_process_in_any_order(order):
    pytest.importorskip("torch")
    code = f"""
import os
os.environ.pop("OMP_NUM_THREADS", None)
import {order.replace(" ", ", ")}, sklearn.cluster
X, y = fastsc.datasets.make_subspaces(2000, random_state=0)
torch.tensor(X) @ torch.tensor(X).T, sklearn.cluster.KMeans(3).fit(X)
print(fastsc.metrics.accuracy(y, fastsc.EnSC(3, n_jobs=2).fit_predict(X)))"""
    assert printed_by(code) == ["1.0"]


@pytest.mark.parametrize("name", ["SubspaceClustering", "CLIQUE", "FourC", "SUBCLU", "PROCLUS"])
def test_rows_whose_square_passes_32_bits(name):
    X, y = blobs(70_000, 4)
    X += 30 * np.eye(3, 4)[y]
    given = {"FourC": {"eps": 0.7, "max_dimension": 4}, "PROCLUS": {"n_init": 1}}.get(name, {})
    labels = make(name, **given).fit_predict(X)
    assert np.mean(labels >= 0) > 0.7
    assert fastsc.metrics.purity(y[labels >= 0], labels[labels >= 0]) == 1


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_method_refuses_a_square_array_or_needs_none(name, monkeypatch):
    X = (base(2000) if name in SUBSPACE else blobs(6000, 4))[0].astype(np.float32)
    square = X.itemsize * len(X) ** 2
    monkeypatch.setattr("fastsc._runtime.available_memory", lambda: square)
    model = make(name)
    tracemalloc.start()
    try:
        model.fit(X)
        said = "None of it"
    except MemoryError as refusal:
        said = str(refusal)
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert re.search("None of it|GiB.*a method that scales", said)
    assert peak < square
    assert all(
        np.size(value) < len(X) ** 2 for value in vars(model).values() if hasattr(value, "size")
    )
