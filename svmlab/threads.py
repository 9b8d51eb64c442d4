"""One pool of threads for every parallel loop, and BLAS held to one thread."""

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

# How many threads a `pmap` may start with, and the crew of the one that it would be inside.
_share: ContextVar[tuple[int | None, Any]] = ContextVar("share", default=(None, None))
_within: ContextVar[tuple[Any, ...]] = ContextVar("within", default=())  # the enclosing maps
_listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


def usable_cores() -> int:
    """The cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def thread_count() -> int:
    """The threads that a `pmap` called from here would use."""
    if threads := _share.get()[0]:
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
    return _setting(_share, (threads, None))


def listening(listener: Callable[[str], None] | None) -> Any:
    """A context in which long fits tell `listener` how far they are."""
    return _setting(_listener, listener)


def checkpoint(progress: str | None = None) -> None:
    """Called between steps of long work: stops it if its `pmap` was interrupted."""
    if any(job.error is not None for job in _within.get()):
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


class _Job:
    """The items of one `pmap`. They run in copies of the context that it was called in."""

    def __init__(self, function: Callable[[Any], Any], items: list[Any], crew: "_Crew") -> None:
        self.function, self.items = function, items
        self.results: list[Any] = [None] * len(items)
        self.started = self.running = 0
        self.error: BaseException | None = None
        self.context = copy_context()
        self.context.run(_share.set, (1, crew))
        self.context.run(_within.set, (*_within.get(), self))

    @property
    def is_open(self) -> bool:
        return self.error is None and self.started < len(self.items)

    def finish(self) -> list[Any]:
        """The results. The job lets go of its data, which a cycle would keep until a collection."""
        results = self.results
        self.items, self.results = [], []
        del self.function, self.context
        return results


class _Crew:
    """The threads of an outer `pmap`. One that runs out of items joins the inner ones."""

    def __init__(self) -> None:
        self.jobs: list[_Job] = []
        self.lock = threading.RLock()  # taken directly: Ctrl-C can land in a Condition's wrapper
        self.changed = threading.Condition(self.lock)
        self.abandoned = False

    def post(self, function: Callable[[Any], Any], items: list[Any]) -> _Job:
        with self.lock:
            self.jobs.append(_Job(function, items, self))
            self.changed.notify_all()
            return self.jobs[-1]

    def abandon(self, error: BaseException) -> None:
        with self.lock:
            self.abandoned = True
            for job in self.jobs:
                job.error = job.error or error
            self.changed.notify_all()

    def _next(self, own: _Job) -> tuple[_Job, int] | None:
        with self.lock:
            while (own.is_open or own.running) and not self.abandoned:
                for job in self.jobs if own is self.jobs[0] else [own]:
                    if job.is_open:
                        job.started, job.running = job.started + 1, job.running + 1
                        return job, job.started - 1
                self.changed.wait()
            return None

    def work(self, own: _Job) -> None:
        """Until `own` is finished, or has failed and its other items have ended."""
        while task := self._next(own):
            job, place = task
            try:
                job.results[place] = job.context.copy().run(job.function, job.items[place])
            except BaseException as error:
                job.error = job.error or error
            with self.lock:
                job.running -= 1
                self.changed.notify_all()


def pmap(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`map` on threads, the caller's among them. A `pmap` inside another starts no more."""
    work, crew = list(items), _share.get()[1]
    threads = min(thread_count(), len(work))
    if threads > 1:
        crew = _Crew()
        job = crew.post(function, work)
        with one_blas_thread, _pool().apart():
            try:
                with suppress(RuntimeError):  # the interpreter is closing; the caller does it all
                    for _ in range(threads - 1):
                        _pool().submit(crew.work, job)
                crew.work(job)
            except BaseException as error:  # Ctrl-C between items
                crew.abandon(error)
    elif crew is not None and len(work) > 1:
        job = crew.post(function, work)
        crew.work(job)
        with crew.lock:
            crew.jobs.remove(job)
    else:
        with one_blas_thread:
            return [function(item) for item in work]
    if job.error is not None or crew.abandoned:
        raise job.error or CancelledError
    return job.finish()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child inherits no threads
