"""The default on Dask arrays, on worker processes of a cluster on loopback."""

import os

import dask.array as da
import fastsc
import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster, get_worker
from fastsc import SubspaceClustering
from fastsc.datasets import make_subspaces
from fastsc.large import sampling
from numpy.testing import assert_allclose, assert_array_equal
from problems import same_partition
from scipy import sparse


@pytest.fixture(autouse=True)
def _small_route(monkeypatch):
    monkeypatch.setattr(sampling, "_SAMPLE_ROWS", 300)
    monkeypatch.setattr(sampling, "_SUSPECTS", 300)


@pytest.fixture(scope="module")
def cluster():
    no_dashboard = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    settings = {"host": "127.0.0.1", "scheduler_kwargs": no_dashboard, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def problem():
    return make_subspaces([4000, 4000, 60], noise=0.05, random_state=0)


def fit(X):
    return SubspaceClustering(3, random_state=0).fit(X)


def test_any_chunks_give_the_local_labels(problem):
    X, y = problem
    local = fit(X)
    assert same_partition(local.labels_, y)
    uneven = da.from_array(X, ((1, 0, 5000, 3059), (10, 20)))
    unknown = uneven[uneven[:, 0] < np.inf]
    for blocks in (uneven, unknown, da.from_array(X, (3000, -1)).map_blocks(sparse.csr_matrix)):
        assert same_partition(fit(blocks).labels_, local.labels_)
    assert_allclose(local.transform(uneven).compute(), local.transform(X))
    assert_array_equal(fit(uneven[:200]).labels_, fit(X[:200]).labels_)
    assert_array_equal(local.partial_fit(uneven).labels_, fit(X).labels_)


def test_wrong_columns_and_bad_entries_are_named(problem):
    X = problem[0].copy()
    with pytest.raises(ValueError, match="29 features"):
        fit(X[:200]).predict(da.from_array(X[:, 1:]))
    X[5000, 3] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        fit(da.from_array(X, (1000, -1)))


def test_blocks_stay_on_the_workers(cluster, problem):
    X, _ = problem
    with fastsc.large.on_cluster(X, cluster.scheduler_address) as blocks:
        model = fit(blocks)
        labels = model.predict(blocks)
        assert isinstance(labels, da.Array)
        assert_array_equal(labels.compute(), model.labels_)
    assert_array_equal(model.labels_, fit(X).labels_)


def test_a_worker_that_dies_changes_no_label(cluster, problem, tmp_path):
    X, _ = problem
    reads, victim = tmp_path / "reads", tmp_path / "victim"

    def read(block, block_id=None):
        if block_id == (2, 0):
            with reads.open("a") as file:
                file.write(".")
            if len(reads.read_text()) == 3:  # In the middle of the fit.
                victim.write_text(get_worker().address)
                psutil.Process(os.getpid()).kill()
        return block

    with Client(cluster) as client:
        model = fit(da.from_array(X, (1000, -1)).map_blocks(read, meta=X[:0]))
        assert victim.read_text() not in client.nthreads()
    assert_array_equal(model.labels_, fit(X).labels_)
