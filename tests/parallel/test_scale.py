import os
import signal
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

from agesift import InputError, check_method, cluster_trajectories, convert, deswan, find_waves, loess, on_cluster, read
from agesift.cohort import _matrix as matrix
from agesift.io.formats import _delimited as delimited
from agesift.parallel import _chunks as chunks
from agesift.simulate import Scenario


@pytest.fixture(scope="module")
def table():
    return (
        Scenario(n_samples=120, n_features=250, trajectory="wave", effect=3, gaps=0.01, covariates=True)
        .draw(0)
        .cohort.to_frame()
    )


def results(path, **run):
    cohort = read(path, covariates="sex,weight")
    waves, windows = find_waves(cohort, **run), deswan(cohort, n_resamples=19, **run)
    clusters = cluster_trajectories(cohort, n_resamples=0, **run)
    p = pd.DataFrame([waves.p_age, waves.p_nonlinear, windows.p_curve])
    return (
        p,
        waves.rate,
        waves.features,
        waves.crests,
        waves.drivers,
        windows.curve,
        windows.tests,
        clusters.features,
        loess(cohort, **run).se,
    )


# Dask's own threads and sockets warn as they close, most of all when a worker is killed.
@pytest.mark.filterwarnings("ignore")
@pytest.mark.slow
def test_one_job_two_jobs_and_a_cluster_that_loses_a_worker_agree(table, tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_CELLS", 40_000)
    path, killed, here = tmp_path / "cohort.parquet", [], os.getpid()
    table.to_parquet(path)
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 60}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster, on_cluster(cluster.scheduler_address):

        def kill_a_worker_once(stage, done, total):
            if not killed and done > total / 4:
                killed.append(next(iter(cluster.workers.values())).pid)
                os.kill(killed[0], signal.SIGKILL)

        remote = results(path, progress=kill_a_worker_once)
        assert cluster.scheduler.n_tasks > 20
        pids = check_method(
            lambda _: 1.0 * (os.getpid() != here), scenarios={"any": Scenario(n_features=2)}, n_cohorts=8
        )
    assert pids.rates["n_rejected"][0] == 0
    assert killed
    for alone, threaded, spread in zip(results(path, jobs=1), results(path, jobs=2), remote, strict=True):
        pd.testing.assert_frame_equal(alone, threaded, rtol=1e-9, atol=1e-12)
        pd.testing.assert_frame_equal(alone, spread, rtol=1e-9, atol=1e-12)


def test_memory_is_set_by_the_chunk_and_not_by_the_file(tmp_path, monkeypatch):
    for module, name in (
        (chunks, "CHUNK_CELLS"),
        (matrix, "CHUNK_CELLS"),
        (matrix, "BLOCK_CELLS"),
        (delimited, "MOST_BLOCK_CELLS"),
    ):
        monkeypatch.setattr(module, name, 60_000)
    monkeypatch.setattr("agesift.io.formats._annotated.BLOCK_CELLS", 60_000)
    rng, peaks = np.random.default_rng(0), []
    for width in (200, 1600):
        values = np.column_stack([rng.uniform(20, 80, 600), rng.normal(size=(600, width))])
        np.savetxt(
            tmp_path / "cohort.csv",
            values,
            "%.3f",
            ",",
            header=",".join(["age", *map("f{}".format, range(width))]),
            comments="",
        )
        tracemalloc.start()
        convert(tmp_path / "cohort.csv", tmp_path / "cohort.h5ad")
        assert loess(read(tmp_path / "cohort.h5ad"), grid=[50], jobs=1).n_features == width
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < values.nbytes / 3


@pytest.mark.filterwarnings("ignore")
def test_a_lost_scheduler_gets_a_message(table, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_CELLS", 2000)
    monkeypatch.setattr("agesift.parallel._dask.SECONDS_TO_CONNECT", 1)
    code = (
        "import time, distributed; cluster = distributed.LocalCluster(n_workers=1, processes=False, protocol='tcp', "
        "host='127.0.0.1', dashboard_address='127.0.0.1:0'); print(cluster.scheduler_address, flush=True); "
        "time.sleep(60)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as cluster:
        address = cluster.stdout.readline().strip()
        with pytest.raises(InputError, match="could not finish"), on_cluster(address):
            find_waves(read(table), progress=lambda *_: cluster.kill())
