"""Where batches run on this machine: in this process, or in a pool of others."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from typing import Any, Protocol

import pebble

from svmlab import threads
from svmlab.experiment.plan import Plan, Task
from svmlab.experiment.problem import Problem
from svmlab.experiment.progress import Progress
from svmlab.experiment.worker import Outcome, announcing_compilation, run_batch, warm_up

pebble.CONSTS.sleep_unit = 0.02  # how soon a timeout is noticed, and a pool closed


class Workers(Protocol):
    def slots(self) -> int:
        """How many batches may be under way at once."""

    def submit(self, problem: Problem, tasks: list[Task], beside: int) -> Future[list[Outcome]]:
        """Start a batch, which shares the cores among `beside` batches."""

    def result(self, future: Future[list[Outcome]]) -> list[Outcome]:
        """Raises TimeoutError, or ChildProcessError if the worker died."""

    def close(self) -> None:
        """Stop at once."""


class Inline:
    def __init__(self, cores: int, progress: Progress) -> None:
        self.cores, self.progress = cores, progress

    def slots(self) -> int:
        return 1

    def submit(self, problem: Problem, tasks: list[Task], beside: int) -> Future[list[Outcome]]:
        future: Future[list[Outcome]] = Future()
        with threads.listening(self.progress.tick), announcing_compilation(self.progress.say):
            future.set_result(run_batch(problem, tasks, self.cores))
        return future

    def result(self, future: Future[list[Outcome]]) -> list[Outcome]:
        return future.result()

    def close(self) -> None:
        pass


_problems: dict[str, Problem] = {}


def _leave_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _start_worker(samples: list[tuple[Problem, Task]]) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a handler would wait for compiled code to end
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    gc.freeze()  # or collecting would copy every page that is shared with the parent
    _problems.update({problem.key: problem for problem, _ in samples})
    warm_up(samples)


def _run_batch(key: str, tasks: list[Task], cores: int) -> list[Outcome]:
    return run_batch(_problems[key], tasks, cores)


def start_pool(processes: int, method: str, samples: list[tuple[Problem, Task]]) -> Any:
    """A pool whose workers hold the samples' data, and have compiled what their tasks need."""
    context: Any = multiprocessing.get_context(method)
    return pebble.ProcessPool(processes, 0, _start_worker, [samples], context)


def pool_result(future: Future[list[Outcome]]) -> list[Outcome]:
    try:
        return future.result()
    except pebble.ProcessExpired as error:
        raise ChildProcessError(f"exit code {error.exitcode}") from None
    except BrokenProcessPool as error:
        raise ChildProcessError(str(error)) from None


class Processes:
    """Forked where that is safe, so that imports, compiled code and data come for free."""

    def __init__(
        self, plan: Plan, samples: list[tuple[Problem, Task]], processes: int, cores: int
    ) -> None:
        self.samples, self.processes, self.cores = samples, processes, cores
        self.timeout = plan.config.timeout
        self.pool: Any = None

    def slots(self) -> int:
        return self.processes

    def submit(self, problem: Problem, tasks: list[Task], beside: int) -> Future[list[Outcome]]:
        if self.pool is None or not self.pool.active:
            self.close()
            method = "fork" if sys.platform == "linux" else "spawn"
            self.pool = start_pool(self.processes, method, self.samples)
        arguments = [problem.key, tasks, max(1, self.cores // beside)]
        return self.pool.schedule(_run_batch, arguments, timeout=self.timeout)

    def result(self, future: Future[list[Outcome]]) -> list[Outcome]:
        return pool_result(future)

    def close(self) -> None:
        if self.pool is not None:
            self.pool.stop()
            self.pool.join()
