"""The command line, start-up included, and reading a file."""

import json
import os
import pty
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import svmlab
from benchmarks.harness import OURS, Case, Row, Suite, race, shape, size, timed
from benchmarks.sets import overlapping
from benchmarks.suites.tuning import GRID, SMALL_SETS
from benchmarks.suites.twin import default_grid
from svmlab.data.files import read_dataset
from svmlab.store.results import load

ROOT = Path(__file__).parents[2]
SVMLAB = Path(sys.executable).with_name("svmlab")


def call(*command: Any, **environment: str) -> str:
    """Run a command that must succeed, and return what it prints."""
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode:
        raise RuntimeError(f"exit {done.returncode}: {done.stderr.strip().splitlines()[-1:]}")
    return done.stdout


def _command(out: Path, **config: Any) -> list[Any]:
    """Write a config beside `out`, and give the command that runs it."""
    out.with_suffix(".yaml").write_text(json.dumps(config))
    return [SVMLAB, "run", out.with_suffix(".yaml"), "--out", out]


def _holdout(repeats: int) -> dict:
    return {"method": "holdout", "repeats": size(repeats, 1)}


def _hand_over(out: Path, grid: dict | None, path: Path) -> None:
    """Save a finished run's data, splits and candidates for the peer's script."""
    results, arrays = load(out), {}
    for name, records in results.records.groupby("dataset", sort=False):
        X, y = svmlab.load_dataset(name)
        held_out = [results.details(key)["predictions"]["row"] for key in records.key]
        tests = [np.isin(np.arange(len(y)), rows) for rows in held_out]
        entries = {"X": X, "y": y, "tests": tests, **(grid or default_grid("smo", X))}
        arrays |= {f"{name}.{key}": value for key, value in entries.items()}
    np.savez(path, names=list(results.datasets), **arrays)


def _whole_run(grid: dict | None, folder: Path) -> Iterator[Row]:
    out, inputs = folder / "run", folder / "inputs.npz"
    sets = SMALL_SETS[: size(6, 1)]
    command = _command(
        out, dataset=sets, solver={"name": "smo", **(grid or {})}, split=_holdout(20)
    )
    ours = partial(call, *command, "--fresh")
    peer = partial(call, sys.executable, ROOT / "benchmarks" / "peer_script.py", inputs)
    ours()
    _hand_over(out, grid, inputs)
    result = race(ours, {"scikit-learn script": peer}, warm=True)
    scores = load(out).records.accuracy
    theirs = np.array(result.answers["scikit-learn script"].split(), float)
    check = f"accuracy {scores.mean():.4f} against {theirs.mean():.4f}"
    # The inner folds differ, and that noise averages out: this is 0.46 points at 120 records.
    ok = bool(abs(scores.mean() - theirs.mean()) <= 0.05 / np.sqrt(len(scores)))
    yield Row(check, ok, f"{len(scores)} records", result.seconds)


def _cores(repeats: int, folder: Path) -> Iterator[Row]:
    config = {"dataset": SMALL_SETS, "reducer": ["none", "knn"], "split": _holdout(repeats)}
    every = partial(call, *_command(folder / "every", **config))
    one = partial(call, *_command(folder / "one", **config), "--jobs", "1")
    call(*_command(folder / "warm", **config | {"split": _holdout(1)}))
    seconds = {OURS: timed(every)[0], "`--jobs 1`": timed(one)[0]}
    scores = [load(folder / name).records.accuracy for name in ("every", "one")]
    same = scores[0].equals(scores[1])
    yield Row(
        f"scores {'identical' if same else 'differ'}", same, f"{len(scores[0]):,} records", seconds
    )


def _rerun(folder: Path) -> Iterator[Row]:
    config = {"dataset": "thyroid", "solver": {"name": "smo", "C": 1, "gamma": 0.2}}
    splits = {"method": "holdout", "repeats": size(10_000, 20)}
    many = partial(call, *_command(folder / "many", **config, split=splits))
    one = partial(call, *_command(folder / "one", **config, split=_holdout(1)))
    many()
    one()
    before = load(folder / "many").records
    seconds = race(many, {"start-up": one}, warm=True).seconds
    unchanged = before.equals(load(folder / "many").records)  # a refit would change its times
    figures = {"seconds past start-up": seconds[OURS] - seconds.pop("start-up")}
    check = "no record changed" if unchanged else "records were refitted"
    yield Row(check, unchanged, f"{len(before):,} records", seconds, figures)


def _quick_start(folder: Path) -> Iterator[Row]:
    command = [SVMLAB, "run", ROOT / "config.yaml", "--out", folder / "out", "--fresh"]
    run = partial(call, *command, NUMBA_CACHE_DIR=str(folder / "cache"))
    first, second = timed(run)[0], timed(run)[0]
    statuses = load(folder / "out").records.status
    figures = {"seconds": second, "seconds compiling": first - second}
    check = f"{np.sum(statuses == 'ok')} records ok"
    yield Row(check, bool(np.all(statuses == "ok")), f"{len(statuses)} records", figures=figures)


def _read_csv(folder: Path) -> Iterator[Row]:
    X, y = overlapping(1_000_000, 19)
    path = folder / "large.csv"
    header = ",".join([*(f"x{column}" for column in range(X.shape[1])), "class"])
    np.savetxt(path, np.column_stack([X, y]), "%.6g", ",", header=header, comments="")
    result = race(partial(read_dataset, path), {"read_csv": partial(pd.read_csv, path)})
    read, table = result.answers.values()
    same = np.allclose(np.column_stack([read.features, read.y]), table, rtol=1e-15, atol=0)
    figures = {"times `read_csv`": result.seconds[OURS] / result.seconds.pop("read_csv")}
    yield Row(
        "values equal" if same else "values differ", same, shape(table), result.seconds, figures
    )


def _shows(terminal: int, text: bytes) -> bool:
    """Wait for `text`; false if the program ends or falls silent first."""
    seen = b""
    while text not in seen and select.select([terminal], [], [], 60)[0]:
        try:
            seen += os.read(terminal, 1 << 16)
        except OSError:
            break
    return text in seen


def _interrupt(folder: Path) -> Iterator[Row]:
    X, y = overlapping(201_000, 10)
    np.savez(folder / "large.npz", X=X, y=y)
    split = {**_holdout(1), "train": len(y) - 1000}
    solver = {"name": "smo", "C": 1, "gamma": 0.1}
    command = _command(folder / "run", dataset={"path": "large.npz"}, solver=solver, split=split)
    terminal, far_end = pty.openpty()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a child inherits an ignored signal
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "160"}
    with subprocess.Popen(command, stdout=far_end, stderr=far_end, env=environment) as process:
        os.close(far_end)
        progress = _shows(terminal, b"KKT violation")
        process.send_signal(signal.SIGINT)
        start = time.perf_counter()
        _shows(terminal, b"\0")  # never printed, so this reads to the end
        process.wait()
        seconds = time.perf_counter() - start
    os.close(terminal)
    check = f"progress {'shown' if progress else 'not shown'}; exit {process.returncode}"
    ok = progress and process.returncode == 130
    yield Row(check, ok, shape(X[1000:]), figures={"seconds": seconds})


def in_folder(name: str, measure: Callable[[Path], Iterator[Row]], tags: str = "") -> Case:
    """A case that works in a temporary folder."""

    def run() -> Iterator[Row]:
        with TemporaryDirectory() as folder:
            yield from measure(Path(folder))

    return Case(name, run, tags)


SUITES = {
    "run": Suite(
        "A whole `svmlab run`",
        "The six small sets × 20 splits, tuned by 5 folds, start-up included. The peer, "
        "`benchmarks/peer_script.py`, gets the same splits and candidates and draws its own folds.",
        [
            in_folder("110 cells", partial(_whole_run, GRID), "run-110"),
            in_folder("default grid", partial(_whole_run, None), "run-default"),
        ],
    ),
    "cores": Suite(
        "All cores against one",
        "`svmlab run` on the six small sets × 2 reducers, tuned, start-up included.",
        [
            in_folder("50 splits", partial(_cores, 50), "cores"),
            in_folder("300 splits", partial(_cores, 300), "cores-long"),
        ],
    ),
    "files": Suite(
        "Files",
        "Start-up is the time to rerun an experiment of one finished record.",
        [in_folder("read a CSV file", _read_csv, "csv"), in_folder("rerun", _rerun, "rerun")],
    ),
    "waits": Suite(
        "Waiting",
        "The quick start runs twice, from an empty Numba cache. Ctrl-C reaches `svmlab run` in a "
        "terminal once the solver shows its progress, and the time runs until the process ends.",
        [
            in_folder("quick start", _quick_start, "start"),
            in_folder("Ctrl-C", _interrupt, "interrupt"),
        ],
    ),
}
