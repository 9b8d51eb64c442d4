"""Running a plan into a folder: only what is missing, and saving each record as it comes."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from svmlab.errors import InputError
from svmlab.experiment import manifest, plugins
from svmlab.experiment.plan import Plan, Series, Task, make_plan
from svmlab.experiment.progress import Progress, say
from svmlab.experiment.versions import environment
from svmlab.store.results import Record, Results, load, planned
from svmlab.store.writer import Writer, saved_records
from svmlab.threads import usable_cores

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Options:
    jobs: int | None = None  # None: the usable cores
    timing: bool = False
    fresh: bool = False
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"jobs must be 1 or more; got {self.jobs}.")
        if self.scheduler and (self.timing or self.jobs):
            raise InputError("--scheduler runs on Dask's workers. Leave out --timing and --jobs.")


def default_folder(plan: Plan) -> Path:
    return Path("results", plan.config.name)


def _finished(record: Record | None, task: Task, timing: bool) -> bool:
    if record is None or record.get("status") not in ("ok", "not_converged"):
        return False
    return all(name in record for name in task.work.extras) and (not timing or "timed" in record)


def _missing(plan: Plan, saved: dict[str, Record], timing: bool) -> dict[str, tuple[Series, Task]]:
    """By key, since cells of a plan that come to the same work share a record."""
    keyed = ((task.key, series, task) for series, task in plan.tasks())
    return {key: (s, task) for key, s, task in keyed if not _finished(saved.get(key), task, timing)}


def preview(plan: Plan, folder: Path, options: Options) -> str:
    """What `execute` would do."""
    saved = {} if options.fresh else saved_records(folder)
    total, todo = len(_missing(plan, {}, False)), len(_missing(plan, saved, options.timing))
    for note in plan.notes:
        say(note)
    heading = f"{plan.config.name}: {total:,} records in {folder}, {todo:,} still to run"
    return f"{heading}\n{manifest.describe(plan)}"


def _say_superseded(earlier: dict[str, Any], keys: set[str], saved: dict[str, Record]) -> None:
    dropped = {cell["key"] for cell in planned(earlier["plan"])} - keys
    if count := sum(saved[key].get("status") != "failed" for key in dropped & saved.keys()):
        say(
            f"This run supersedes {count:,} earlier record{'s' * (count > 1)}, as the config, the "
            "data or the code has changed. They stay in the folder, but out of the tables."
        )


def _fit(plan: Plan, todo: dict[str, tuple[Series, Task]], writer: Writer, options: Options) -> str:
    from svmlab.experiment.dispatch import outcomes

    if plan.sources:  # another config's modules of the same names may have been imported since
        plugins.install(plan.config.folder, plan.sources)
    problems = {series.problem.key: series.problem for series, _ in todo.values()}
    writer.add_datasets({key: manifest.truth(problem) for key, problem in problems.items()})
    statuses: Counter[str] = Counter()
    tasks = [(series.problem, task) for series, task in todo.values()]
    jobs, timed = options.jobs or usable_cores(), {"timed": True} if options.timing else {}
    with (
        Progress(plan.config.name, len(todo)) as progress,
        outcomes(plan, tasks, progress, jobs, options.timing, options.scheduler) as batches,
    ):
        for batch in batches:
            records = []
            for outcome in batch:
                series, task = todo[outcome.key]
                cell = {**series.labels, "split": task.index, "permutation": task.permutation}
                notes = {"notes": "; ".join(outcome.notes)} if outcome.notes else {}
                records.append({"key": outcome.key, **cell, **outcome.record, **notes, **timed})
                statuses[outcome.record["status"]] += 1
                for note in outcome.notes:
                    progress.once("Warning", str(series), note)
                if message := outcome.record.get("message"):
                    progress.once("Failed", f"{series}, split {task.index}", message)
            writer.add(records, [outcome.details for outcome in batch])
            progress.advance(len(batch))
    trouble = [
        f"{n:,} {status.replace('_', ' ')}" for status, n in statuses.items() if status != "ok"
    ]
    return f" ({', '.join(trouble)})" if trouble else ""


def execute(plan: Plan, folder: Path, options: Options) -> Results:
    started = time.perf_counter()
    for note in plan.notes:
        say(note)
    with Writer(folder) as writer:
        earlier = writer.earlier_manifest()
        if options.fresh:
            writer.clear()
        saved = saved_records(folder)
        todo = _missing(plan, saved, options.timing)
        ran_on = earlier.get("environment", {}) if earlier and not todo else environment()
        described = manifest.manifest(plan, ran_on)
        keys = {cell["key"] for cell in planned(described["plan"])}
        if earlier:
            _say_superseded(earlier, keys, saved)
        writer.begin(described)
        trouble = ""
        if todo:
            trouble = _fit(plan, todo, writer, options)
            writer.tidy(described["plan"])
    say(
        f"{plan.config.name}: ran {len(todo):,}{trouble} and reused {len(keys) - len(todo):,} "
        f"records in {time.perf_counter() - started:.1f} s; saved in {folder}"
    )
    return load(folder)


def run(
    config: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    *,
    set: Iterable[str] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    timing: bool = False,
    fresh: bool = False,
) -> pd.DataFrame:
    """Run an experiment as `svmlab run` does, and return its records.

    `config` is a YAML file or a mapping with the same keys. `set` holds strings such as
    "solver.C=1". A fit that fails is a record with the status `failed`; bad input raises
    `InputError`.
    """
    options = Options(jobs, timing, fresh, scheduler)
    plan = make_plan(config, [set] if isinstance(set, str) else set)
    return execute(plan, Path(out) if out else default_folder(plan), options).records
