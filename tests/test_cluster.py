"""A real Dask scheduler and two worker processes, all on loopback."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import distributed
import pytest

import dualtake
from dualtake.support.workers import Workers

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
CHOICES = {"source": "car", "models": "trees", "folds": 3, "experiments": False}


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    monkeypatch.setenv("DUALTAKE_CACHE", str(tmp_path / "remote"))
    file = tmp_path / "scheduler.json"
    shared = [*LOOPBACK, "--scheduler-file", file]
    worker = [*DASK, "worker", *shared, "--no-nanny", "--nthreads", "1"]
    commands = [[*DASK, "scheduler", "--port", "0", *shared], worker, worker]
    processes = [subprocess.Popen(c, cwd=tmp_path, stderr=subprocess.DEVNULL) for c in commands]
    try:
        with distributed.Client(
            scheduler_file=str(file), set_as_default=False, timeout=90
        ) as client:
            client.wait_for_workers(2, timeout=90)
        yield json.loads(file.read_text())["address"], processes[1]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_local_results(
    cluster, planted, tmp_path, monkeypatch
):
    address, victim = cluster
    study = tmp_path / "study.parquet"
    planted().write_parquet(study)
    monkeypatch.setenv("DUALTAKE_CACHE", str(tmp_path / "local"))
    with ThreadPoolExecutor(1) as pool:
        remote = pool.submit(dualtake.evaluate, study, scheduler=address, **CHOICES)
        while not (remote.done() or any(tmp_path.glob("remote/*/*.npz"))):
            time.sleep(0.01)
        victim.kill()
        assert not remote.done()
        predictions = remote.result().predictions
    assert not (tmp_path / "local").exists()
    assert predictions.equals(dualtake.evaluate(study, **CHOICES).predictions)


def test_a_task_that_kills_its_workers_is_an_input_error(monkeypatch):
    def killed(self, timeout=None):
        raise distributed.KilledWorker("task", None, 3)

    local = {
        "processes": False,
        "n_workers": 1,
        "dashboard_address": "127.0.0.1:0",
        "host": "127.0.0.1",
    }
    with distributed.LocalCluster(protocol="tcp", **local) as cluster:
        monkeypatch.setattr(distributed.Future, "result", killed)
        with pytest.raises(dualtake.InputError, match="lack of memory"):
            Workers(scheduler=cluster.scheduler_address).map("", abs, [1])
