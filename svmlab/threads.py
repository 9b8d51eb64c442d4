"""One pool of threads, one level of parallelism at a time, and BLAS held to one thread."""

import ctypes
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_limit: ContextVar[int | None] = ContextVar("limit", default=None)
_failures: ContextVar[list[BaseException] | None] = ContextVar("failures", default=None)
_listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


def usable_cores() -> int:
    """The cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def thread_count() -> int:
    """The threads that a `pmap` called from here would use."""
    if threads := _limit.get():
        return threads
    shared = os.environ.get("OMP_NUM_THREADS", "")  # joblib and Dask set it in their workers
    return min(int(shared) or 1, usable_cores()) if shared.isdecimal() else usable_cores()


@contextmanager
def _setting(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def limit(threads: int | None) -> Any:
    """A context in which `pmap` uses at most this many threads (None: every usable core)."""
    return _setting(_limit, threads)


def listening(listener: Callable[[str], None] | None) -> Any:
    """A context in which long fits tell `listener` how far they are."""
    return _setting(_listener, listener)


def checkpoint(progress: str | None = None) -> None:
    """Called between steps of long work: stops it if its `pmap` was interrupted."""
    if _failures.get():
        raise CancelledError
    if progress and (listener := _listener.get()):
        listener(progress)


class _Pool(ThreadPoolExecutor):
    """On a virtual machine, Linux tends to wake a thread on the core of the one that woke it, and
    to leave it there for milliseconds. So the caller and the pool's threads are kept `apart`."""

    def __init__(self) -> None:
        self.ids: list[int] = []
        self.elsewhere: set[int] = set()
        library = ctypes.PyDLL(None) if sys.platform == "linux" else None
        self.current_core = getattr(library, "sched_getcpu", None)
        super().__init__(usable_cores(), "svmlab", self._enrol)

    def _enrol(self) -> None:
        if self.current_core is not None:
            with suppress(OSError):  # it has inherited its creator's one core
                os.sched_setaffinity(0, self.elsewhere)
        self.ids.append(threading.get_native_id())

    @contextmanager
    def apart(self) -> Iterator[None]:
        if self.current_core is None:
            yield
            return
        allowed, core = os.sched_getaffinity(0), self.current_core()
        try:
            with suppress(OSError):
                if self.elsewhere != allowed - {core}:
                    self.elsewhere = allowed - {core}
                    for thread in self.ids:
                        os.sched_setaffinity(thread, self.elsewhere)
                os.sched_setaffinity(0, {core})
            yield
        finally:
            with suppress(OSError):
                os.sched_setaffinity(0, allowed)


_pool = cache(_Pool)


@cache
def _blas_libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  (SciPy has a BLAS of its own, which must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


class _OneBlasThread:
    """A re-entrant context. BLAS's last bits depend on its thread count; results must not."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.depth = 0
        self.counts: list[int] = []

    def __enter__(self) -> None:
        with self.lock:
            if self.depth == 0:
                self.counts = [library.get_num_threads() for library in _blas_libraries()]
                for library in _blas_libraries():
                    library.set_num_threads(1)
            self.depth += 1

    def __exit__(self, *error: object) -> None:
        with self.lock:
            self.depth -= 1
            if self.depth == 0:
                for library, count in zip(_blas_libraries(), self.counts, strict=True):
                    library.set_num_threads(count)


one_blas_thread = _OneBlasThread()


def pmap(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`map` on threads, the caller's among them. A `pmap` inside another runs serially."""
    work = list(items)
    threads = min(thread_count(), len(work))
    if threads <= 1:
        with one_blas_thread:
            return [function(item) for item in work]

    results: list[Any] = [None] * len(work)
    queue = iter(range(len(work)))
    failures: list[BaseException] = []

    def drain() -> None:
        _limit.set(1)
        _failures.set(failures)
        try:
            for place in queue:
                if failures:
                    return
                results[place] = function(work[place])
        except BaseException as error:
            failures.append(error)

    with one_blas_thread, _pool().apart():
        helpers = [_pool().submit(copy_context().run, drain) for _ in range(threads - 1)]
        try:
            copy_context().run(drain)
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
        except BaseException as error:
            failures.append(error)
    if failures:
        raise failures[0]
    return results


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child inherits no threads
