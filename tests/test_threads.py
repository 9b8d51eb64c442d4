import gc
import os
import threading
import weakref
from concurrent.futures import CancelledError

import pytest

from svmlab import threads

needs_two = pytest.mark.skipif(threads.usable_cores() < 2, reason="needs two cores")


@pytest.fixture(autouse=True)
def two_threads():
    with threads.limit(2):
        yield


def test_nested_maps_keep_their_order():
    table = threads.pmap(lambda i: threads.pmap(lambda j: (i, j), range(i)), range(30))
    assert table == [[(i, j) for j in range(i)] for i in range(30)]


@needs_two
def test_an_idle_thread_joins_an_inner_map():
    both = threading.Barrier(2, timeout=30)

    def outer(count):
        return threads.pmap(lambda _: both.wait(), range(count))

    assert sorted(threads.pmap(outer, [2, 0])[0]) == [0, 1]


def test_a_limit_of_one_keeps_an_inner_map_on_its_thread():
    def outer(count):
        with threads.limit(1):
            return set(threads.pmap(lambda _: threading.get_ident(), range(count)))

    assert len(threads.pmap(outer, [5000, 0])[0]) == 1


def test_an_inner_failure_reaches_only_its_caller():
    def outer(divisor):
        try:
            return threads.pmap(lambda i: i // divisor, range(3))
        except ZeroDivisionError:
            return None

    assert threads.pmap(outer, [1, 0, 2]) == [[0, 1, 2], None, [0, 0, 1]]


@needs_two
def test_a_failure_stops_the_other_threads_at_a_checkpoint():
    both, stopped = threading.Barrier(2, timeout=30), []

    def work(fails):
        both.wait()
        if fails:
            raise KeyboardInterrupt
        with pytest.raises(CancelledError), threads.limit(1):
            while True:
                threads.checkpoint()
        stopped.append(True)

    with pytest.raises(KeyboardInterrupt):
        threads.pmap(work, [True, False])
    assert stopped


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="needs Linux")
def test_the_caller_keeps_its_cores():
    before = os.sched_getaffinity(0)
    threads.pmap(abs, range(10))
    assert os.sched_getaffinity(0) == before


def test_a_worker_of_another_library_uses_its_share(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    with threads.limit(None):
        assert threads.thread_count() == 1


def test_a_finished_map_holds_no_data():
    class Data:
        pass

    data = Data()
    watcher = weakref.ref(data)
    gc.disable()
    try:
        threads.pmap(lambda item, kept=data: kept, [data, data, data])
        del data
        assert watcher() is None
    finally:
        gc.enable()
