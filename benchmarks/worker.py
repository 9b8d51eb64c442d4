"""Runs cases in a child process, so that a crash or a hang costs only its own case."""

import os
import signal
import subprocess
import sys
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Case, Row
from benchmarks.suites import SUITES

# These can pin OpenBLAS to an older processor, and slow every contestant down.
PINS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


class Worker:
    """A child process that is replaced when it fails, or when a case needs a new one."""

    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self.process: subprocess.Popen | None = None
        self.environment: dict[str, str] = {}

    def run(self, suite: str, case: Case) -> list[Row]:
        if self.process is None or case.fresh or case.environment != self.environment:
            self._start(case.environment)
        try:
            self.connection.send((suite, case.name))
            if self.connection.poll(self.timeout):
                return self.connection.recv()
            cause = f"not finished after {self.timeout:g} s"
        except (EOFError, ConnectionError):
            cause = "the process died"
        self.close()
        return [Row(cause, ok=False)]

    def _start(self, environment: dict[str, str]) -> None:
        self.close()
        self.environment = environment
        if environment:
            self.cache = TemporaryDirectory()  # removed once nothing refers to it
            environment = environment | {"NUMBA_CACHE_DIR": self.cache.name}
        self.connection, far_end = Pipe()
        with far_end:
            self.process = subprocess.Popen(
                [sys.executable, "-m", __name__, str(far_end.fileno())],
                cwd=Path(__file__).parents[1],
                env={name: os.environ[name] for name in os.environ.keys() - PINS} | environment,
                pass_fds=[far_end.fileno()],
                start_new_session=True,  # so that what a case starts can be ended with it
            )

    def close(self) -> None:
        if self.process:
            self.connection.close()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(3)
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGTERM)
            self.process.wait()
        self.process = None


def _measure(suite: str, name: str) -> list[Row]:
    try:
        return list(next(case for case in SUITES[suite].cases if case.name == name).run())
    except Exception as error:
        traceback.print_exc()
        return [Row(f"{type(error).__name__}: {error}".splitlines()[0][:160], ok=False)]


if __name__ == "__main__":
    parent = Connection(int(sys.argv[1]))
    with suppress(EOFError, ConnectionError):
        while True:
            parent.send(_measure(*parent.recv()))
