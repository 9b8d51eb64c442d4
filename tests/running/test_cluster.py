"""A real Dask scheduler and two worker processes on loopback, in a folder of their own."""

import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from running_tools import FIXED, assert_same_scores, moody, moody_processes, wait_for

import svmlab

distributed = pytest.importorskip("distributed")

WORKER = """
import asyncio, sys, distributed

async def main():
    async with distributed.Worker(
        sys.argv[1], host="127.0.0.1", nthreads=1, dashboard_address="127.0.0.1:0"
    ) as worker:
        await worker.finished()

asyncio.run(main())
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    where = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, **where) as local:
        command = [sys.executable, "-c", WORKER, local.scheduler_address]
        folder = tmp_path_factory.mktemp("workers")
        workers = [subprocess.Popen(command, cwd=folder) for _ in range(2)]
        try:
            wait_for(lambda: len(local.scheduler.workers) == 2)
            yield local.scheduler_address, {worker.pid: worker for worker in workers}
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_killed_worker_changes_no_score(cluster, config, tmp_path):
    address, workers = cluster
    rows = "".join(f"{row * 37 % 41 / 9},{row % 7},{row % 2}\n" for row in range(60))
    Path("mine.csv").write_text("a,b,y\n" + rows)
    solver = [FIXED | {"C": [1, 10]}, moody("sleep", tmp_path)]
    keys = {"reducer": ["none", "bp"], "solver": solver, "split": {"folds": 3}}
    path = config(dataset=["mine.csv", "heart"], **keys)
    with ThreadPoolExecutor(1) as background:
        running = background.submit(svmlab.run, path, "dask", scheduler=address)
        try:
            wait_for(lambda: moody_processes(tmp_path) or running.done())
            workers[moody_processes(tmp_path)[0]].kill()
        finally:
            Path("flag").unlink()
        records = running.result()
    assert set(records["status"]) == {"ok"}
    assert_same_scores(records, svmlab.run(path, "local", jobs=1))


def test_a_timeout_stops_a_fit_on_a_worker(cluster, config, tmp_path):
    solver = [FIXED, moody("sleep", tmp_path)]
    path = config(dataset="heart", solver=solver, split={"repeats": 1}, timeout=1)
    records = svmlab.run(path, scheduler=cluster[0])
    assert records["status"].tolist() == ["ok", "failed"] and "timeout" in records["message"][1]


def test_a_worker_with_other_code_is_refused(cluster, cli, config, monkeypatch):
    monkeypatch.setattr("svmlab.experiment.cluster.code_version", lambda: "other")
    done = cli("run", config(dataset="heart", solver=FIXED), "--scheduler", cluster[0])
    assert done.code == 2 and "another version of svmlab" in done.err


def test_an_address_with_no_scheduler(cli, config, monkeypatch):
    monkeypatch.setattr("svmlab.experiment.cluster.CONNECT_S", 0.2)
    with socket.socket() as unanswering:
        unanswering.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswering.getsockname()[1]}"
        done = cli("run", config(dataset="heart"), "--scheduler", address)
    assert done.code == 2 and f"no Dask scheduler answers at {address}" in done.err
