"""Saved rows: one JSON file a suite, so that a suite or a case can be rerun alone."""

import json
import os
import platform
import re
import subprocess
from dataclasses import asdict
from functools import cache
from importlib import metadata
from pathlib import Path

from benchmarks.harness import CORES, QUICK, Case, Row
from benchmarks.sets import FOLDER
from benchmarks.suites import SUITES

FORMAT = 1
LIBRARIES = "svmlab numpy scipy numba scikit-learn scikit-learn-intelex imbalanced-learn clarabel"


def folder() -> Path:
    """Where rows are kept. Those of --quick stay out of the repository."""
    return FOLDER / "quick" if os.environ.get(QUICK) else Path(__file__).parent / "results"


@cache
def describe_machine() -> str:
    """The hardware and the versions."""
    processor = Path("/proc/cpuinfo").read_text()
    names = re.findall(r"model name\s*: (.*)", processor) or [platform.machine()]
    vectors = " with AVX-512" if "avx512f" in processor else ""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9
    installed = {package.name: package.version for package in metadata.distributions()}
    versions = [f"{name} {installed[name]}" for name in LIBRARIES.split() if name in installed]
    return (
        f"{CORES} cores ({names[0]}{vectors}), {memory:.0f} GB of memory, "
        f"{platform.system()}; Python {platform.python_version()}, {', '.join(versions)}"
    )


def _read(suite: str) -> dict[str, dict]:
    path = folder() / f"{suite}.json"
    return json.loads(path.read_text())["cases"] if path.exists() else {}


def save(suite: str, case: Case, rows: list[Row]) -> None:
    """Replace one case's rows, and drop those of cases that no longer exist."""
    head = subprocess.getoutput("git rev-parse --short HEAD 2>/dev/null")
    entry = {"machine": describe_machine(), "commit": head, "rows": [asdict(row) for row in rows]}
    saved = _read(suite) | {case.name: entry}
    cases = {each.name: saved[each.name] for each in SUITES[suite].cases if each.name in saved}
    folder().mkdir(parents=True, exist_ok=True)
    text = json.dumps({"format": FORMAT, "cases": cases}, indent=1, ensure_ascii=False)
    (folder() / f"{suite}.json").write_text(text + "\n")


def load(suite: str) -> list[tuple[Case, Row]]:
    """The rows of every case. One that was never run has a failed row."""
    saved = _read(suite)
    absent = {"rows": [{"check": "not run", "ok": False}]}
    cases = SUITES[suite].cases
    return [(case, Row(**row)) for case in cases for row in saved.get(case.name, absent)["rows"]]


def machines() -> list[str]:
    """Every distinct machine that saved rows come from."""
    return sorted({entry["machine"] for suite in SUITES for entry in _read(suite).values()})
