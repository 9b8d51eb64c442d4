"""Cases, their results, and the timing of svmlab against its peers."""

import os
import re
import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from svmlab.threads import usable_cores

OURS = "svmlab"
CORES = usable_cores()
QUICK = "SVMLAB_BENCH_QUICK"  # an environment variable, so that it reaches the workers
MOST_RUNS = 25
ENOUGH_S = 0.4  # a contestant is repeated until its timed runs add up to this
LONG_S = 1.0  # a peer this slow gains nothing from a warm-up, so its first run counts


@dataclass
class Row:
    """One line of a table: times, other figures, and what the check of the answer found."""

    check: str
    ok: bool
    data: str = ""
    seconds: dict[str, float] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)
    part: str = ""  # tells apart the rows of one case

    @property
    def predicts(self) -> bool:
        return self.part == "predict"


@dataclass(frozen=True)
class Case:
    """One measurement. `tags` name the targets that it counts towards."""

    name: str
    run: Callable[[], Iterable[Row]]
    tags: str = ""
    fresh: bool = False  # needs a new process, as peak memory does
    environment: dict[str, str] = field(default_factory=dict)  # comes with an empty Numba cache


@dataclass(frozen=True)
class Suite:
    """Cases that share a table."""

    title: str
    note: str
    cases: list[Case]


@dataclass
class Race:
    """Median times, last answers, and the process's peak memory before any peer ran."""

    seconds: dict[str, float]
    answers: dict[str, Any]
    peak_gb: float


def size(full: int, quick: int = 300) -> int:
    """`full`, or a token size under --quick."""
    return min(full, quick) if os.environ.get(QUICK) else full


def shape(X: Any) -> str:
    """Rows × columns, for `Row.data`."""
    return f"{X.shape[0]:,} × {X.shape[1]:,}"


def peak_gb() -> float:
    """This process's peak resident memory. Unlike getrusage's, it excludes the parent's."""
    kibibytes = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return int(kibibytes) * 1024 / 1e9


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """Wall-clock seconds, and the result."""
    start = time.perf_counter()
    answer = work()
    return time.perf_counter() - start, answer


def race(
    ours: Callable[[], Any],
    peers: dict[str, Callable[[], Any]] | None = None,
    warm: bool = False,
) -> Race:
    """Run the contestants in turn. If `warm`, the caller has given svmlab its untimed run."""
    contestants = {OURS: ours, **(peers or {})}
    times: dict[str, list[float]] = {name: [] for name in contestants}
    answers: dict[str, Any] = {}
    if not warm:
        ours()
    for turn in range(size(MOST_RUNS, 2)):
        for name, work in contestants.items():
            if sum(times[name]) >= ENOUGH_S:
                continue
            seconds, answers[name] = timed(work)
            if turn or name == OURS or seconds >= LONG_S:
                times[name].append(seconds)
            if not turn and name == OURS:
                peak = peak_gb()
    return Race({name: statistics.median(runs) for name, runs in times.items()}, answers, peak)
