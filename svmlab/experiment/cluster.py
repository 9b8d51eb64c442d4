"""The same batches on Dask. Data and users' classes travel with them: no disk is shared."""

from __future__ import annotations

import logging
import multiprocessing
import tempfile
import threading
import time
import warnings
from concurrent.futures import CancelledError, Future
from pathlib import Path
from typing import Any

from svmlab.errors import InputError
from svmlab.experiment import plugins
from svmlab.experiment.plan import Plan, Task
from svmlab.experiment.problem import Problem
from svmlab.experiment.progress import Progress
from svmlab.experiment.versions import code_version
from svmlab.experiment.worker import Outcome, run_batch, warm_up
from svmlab.experiment.workers import pool_result, start_pool

CONNECT_S = 10

_lock = threading.Lock()
_folders: dict[str, tempfile.TemporaryDirectory[str]] = {}
_thread = threading.local()


def _held(problem: Problem) -> Problem:
    """Data as a task's result: unlike scattered data, it outlives the worker that held it."""
    return problem


def _prepare(problem: Problem, task: Task, sources: plugins.Sources) -> None:
    with _lock:
        if sources:
            if (name := repr(sources)) not in _folders:
                _folders[name] = tempfile.TemporaryDirectory(prefix="svmlab-")
                for file, text in sources.values():
                    path = Path(_folders[name].name, file)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(text)
            plugins.install(Path(_folders[name].name), sources)
        warm_up([(problem, task)])


def _run_remotely(
    problem: Problem, tasks: list[Task], sources: plugins.Sources, timeout: float | None, code: str
) -> list[Outcome]:
    if code != code_version():
        raise InputError("a Dask worker has another version of svmlab. Install this one on each.")
    if timeout is None:
        _prepare(problem, tasks[0], sources)
        return run_batch(problem, tasks, 1)
    if not (hasattr(_thread, "pool") and _thread.pool.active):  # only a process can be stopped
        multiprocessing.current_process().daemon = False  # or a worker may have no children
        _thread.pool = start_pool(1, "spawn", [])
    pool_result(_thread.pool.schedule(_prepare, [problem, tasks[0], sources]))
    return pool_result(_thread.pool.schedule(run_batch, [problem, tasks, 1], timeout=timeout))


class Cluster:
    def __init__(self, address: str, plan: Plan, progress: Progress) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask: pip install 'svmlab[dask]'") from None
        try:
            self.client = Client(address, timeout=CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
        self.executor = self.client.get_executor(pure=False)
        self.address, self.plan, self.progress = address, plan, progress
        self.data: dict[str, Any] = {}
        self.threads, self.counted = 0, -float("inf")

    def lost(self) -> InputError:
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # no tracebacks
        return InputError(
            f"lost the Dask scheduler at {self.address}. Finished records are saved: run again."
        )

    def slots(self) -> int:
        if time.monotonic() - self.counted > 1:
            try:
                self.threads, self.counted = sum(self.client.nthreads().values()), time.monotonic()
            except (OSError, AttributeError):
                raise self.lost() from None
            if not self.threads:
                self.progress.once("Waiting", self.address, "the scheduler has no workers yet")
        return max(1, 2 * self.threads)

    def submit(self, problem: Problem, tasks: list[Task], beside: int) -> Future[list[Outcome]]:
        if self.client.status != "running":
            raise self.lost()
        if problem.key not in self.data:
            with warnings.catch_warnings(action="ignore"):  # that the task is large
                self.data[problem.key] = self.client.submit(_held, problem, pure=False)
        rest = self.plan.sources, self.plan.config.timeout, code_version()
        return self.executor.submit(_run_remotely, self.data[problem.key], tasks, *rest)

    def result(self, future: Future[list[Outcome]]) -> list[Outcome]:
        from distributed import KilledWorker

        try:
            return future.result()
        except KilledWorker:
            raise ChildProcessError("on several of Dask's workers") from None
        except CancelledError:
            raise self.lost() from None

    def close(self) -> None:
        self.client.close()
