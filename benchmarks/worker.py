"""Runs cases in a child process, so that a crash or a hang costs only its own case."""

import multiprocessing
import os
import signal
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection

from benchmarks.harness import Case, Row
from benchmarks.suites import SUITES

# These can pin OpenBLAS to an older processor, and slow every contestant down.
PINS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def _serve(connection: Connection) -> None:
    os.setsid()  # so that the processes which a case starts end with the worker
    while True:
        suite, place = connection.recv()
        try:
            rows = list(SUITES[suite].cases[place].run())
        except Exception as error:
            traceback.print_exc()
            rows = [Row(f"{type(error).__name__}: {error}".splitlines()[0][:120], ok=False)]
        connection.send(rows)


class Worker:
    """A child process that is replaced when it fails, or when a case needs a new one."""

    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self.process: multiprocessing.process.BaseProcess | None = None
        self.environment: dict[str, str] = {}

    def run(self, suite: str, case: Case) -> list[Row]:
        if self.process is None or case.fresh or case.environment != self.environment:
            self._start(case.environment)
        try:
            self.connection.send((suite, SUITES[suite].cases.index(case)))
            if self.connection.poll(self.timeout):
                return self.connection.recv()
            cause = f"not finished after {self.timeout:g} s"
        except (EOFError, ConnectionError):
            cause = "the process died"
        self.close()
        return [Row(cause, ok=False)]

    def _start(self, environment: dict[str, str]) -> None:
        self.close()
        for name in (*PINS, *self.environment):
            os.environ.pop(name, None)
        os.environ.update(environment)
        self.environment = environment
        context = multiprocessing.get_context("spawn")
        self.connection, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(far_end,))
        self.process.start()
        far_end.close()

    def close(self) -> None:
        if self.process and self.process.pid:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGTERM)
            self.process.kill()
            self.process.join()
        self.process = None
