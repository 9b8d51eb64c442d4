"""From a config to the work that it asks for, with every data set and setting checked."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import groupby, product
from math import inf
from pathlib import Path
from typing import Any

from svmlab.errors import InputError
from svmlab.experiment import plugins, splitting
from svmlab.experiment.problem import Problem, Recipe, load_problem, with_class_codes
from svmlab.experiment.versions import code_version
from svmlab.selection.splits import rare_classes
from svmlab.spec.config import MAX_CELLS, Config, Variant, load_config
from svmlab.spec.entries import DatasetEntry, spelled
from svmlab.spec.method import Method, Split
from svmlab.spec.metrics import CAPACITY, DEFAULT_SCORE
from svmlab.store.results import record_key

ON_REQUEST = ("sv_recall", *CAPACITY)  # each costs a further fit, so `metric` must name it


@dataclass(frozen=True)
class Work:
    """All that a worker needs for a series of records, except the data."""

    id: str  # a hash of everything that decides the scores
    recipe: Recipe
    split: Split
    noise: float
    extras: tuple[str, ...]


@dataclass(frozen=True)
class Task:
    """One record."""

    work: Work
    permutation: int
    index: int  # of the split

    @property
    def key(self) -> str:
        return record_key(self.work.id, self.permutation, self.index)


@dataclass(frozen=True)
class Series:
    """One data set × reducer × solver × values of `vary`."""

    labels: dict[str, str]
    vary: dict[str, Any]
    problem: Problem
    work: Work

    @property
    def recipe(self) -> Recipe:
        return self.work.recipe

    @property
    def split(self) -> Split:
        return self.work.split

    def __str__(self) -> str:
        varied = [f"{key}={spelled(value)}" for key, value in self.vary.items()]
        return " / ".join([*self.labels.values(), *varied])


@dataclass
class Plan:
    config: Config
    series: list[Series] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what was read, and warnings about it
    sources: plugins.Sources = field(default_factory=dict)  # of the user's classes

    def tasks(self) -> Iterator[tuple[Series, Task]]:
        """Every record, with the methods of one split side by side."""
        solvers = list(self.config.variants[0].solvers)
        for _, found in groupby(self.series, lambda one: (one.labels["dataset"], one.vary)):
            group = sorted(found, key=lambda one: solvers.index(one.labels["solver"]))
            splits = range(splitting.count(group[0].split))
            for permutation, index, one in product(range(self.config.permute + 1), splits, group):
                yield one, Task(one.work, permutation, index)


@contextmanager
def _blaming(entry: DatasetEntry) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{entry.node.origin}: {error}") from None


class _Planner:
    def __init__(self, config: Config) -> None:
        self.plan, self.config = Plan(config), config
        self.problems: dict[str, Problem] = {}
        self.checked: set[tuple[Any, ...]] = set()
        self.versions: dict[str, str] = {}
        self.cells = 0
        self.as_text = {  # a column of the records holds numbers, or else text
            key: not all(type(value) in (int, float) and abs(value) < inf for value in values)
            for key, values in config.vary.items()
        }

    def problem(self, label: str, entry: DatasetEntry) -> Problem:
        source = repr([label, entry.path, entry.options, entry.positive, entry.normal])
        if source not in self.problems:
            self.problems[source] = problem = load_problem(entry, label, self.config.task)
            summary = problem.data.summary()
            if problem.positive is not None:
                summary += f"; positive class {problem.data.classes[problem.positive]}"
            self.plan.notes += [summary, *problem.data.notes]
        return self.problems[source]

    def split(self, label: str, entry: DatasetEntry, problem: Problem, variant: Variant) -> Split:
        split = splitting.settle(entry.split, problem.data)
        if variant.tune.folds == "loo" and not split.shuffle:
            raise InputError("tune.folds: loo trains on later rows. Give a number of folds.")
        if (problem, split) in self.checked:
            return split
        self.checked.add((problem, split))
        try:
            train, _ = next(iter(splitting.parts(problem, split, variant.seed, 0)))
        except InputError as error:
            raise InputError(f"{label} cannot be split: {error}") from None
        needs_two = any(solver.name != "one-class" for solver in entry.solvers.values())
        if (
            needs_two
            and not problem.regression
            and split.shuffle
            and len(set(problem.y[train])) < 2
        ):
            raise InputError(f"{label}: the {len(train)} training rows hold only one class.")
        if split.method == "test" and (entry.split.method or entry.split.repeats):
            self.plan.notes.append(f"{label} has a test file, so `split` does not apply to it.")
        rare = rare_classes(splitting.layout(problem, split), split.folds or 2)
        for code, rows in rare.items():
            effect = (
                "some folds do not test it" if rows > 1 else "it is never both learned and tested"
            )
            found = f"class {problem.data.classes[code]} has only {rows} row{'s' * (rows > 1)}"
            self.plan.notes.append(f"Warning: {label}: {found}, so {effect}.")
        return split

    def identity(self, method: Method) -> dict[str, Any]:
        """A method's resolved settings and, for a user's class, a hash of its source."""
        if (path := method.estimator) and path not in self.versions:
            sources = plugins.local_sources(path, self.config.folder)
            self.plan.sources |= sources
            self.versions[path] = plugins.version(path, sources)
        like = self.identity(method.like) if method.like else None
        return method.resolved() | {"like": like, "source": self.versions.get(path or "")}

    def work(self, problem: Problem, recipe: Recipe, split: Split, noise: float) -> Work:
        tune = vars(recipe.tune) | {"requested": sorted(recipe.tuned)} if recipe.tuned else None
        methods = [self.identity(recipe.solver), self.identity(recipe.reducer), tune]
        rows = [problem.key, vars(split) | {"repeats": None}, recipe.scale, recipe.seed, noise]
        text = json.dumps([code_version(), *rows, *methods], sort_keys=True, default=str)
        extras = tuple(name for name in ON_REQUEST if name in self.config.metrics)
        return Work(hashlib.sha256(text.encode()).hexdigest()[:16], recipe, split, noise, extras)

    def add(self, variant: Variant, label: str, entry: DatasetEntry) -> None:
        problem = self.problem(label, entry)
        split = self.split(label, entry, problem, variant)
        each = splitting.count(split) * (self.config.permute + 1)
        self.cells += each * len(variant.reducers) * len(entry.solvers)
        if self.cells > MAX_CELLS:
            raise InputError(
                f"at least {self.cells:,} records; the limit for a plan is {MAX_CELLS:,}."
            )
        tune = replace(variant.tune, score=variant.tune.score or DEFAULT_SCORE[self.config.task])
        vary = {
            key: spelled(value) if self.as_text[key] else value
            for key, value in variant.values.items()
        }
        for reducing, solving in product(variant.reducers, entry.solvers):
            solver = with_class_codes(entry.solvers[solving], problem.data)
            reducer = variant.reducers[reducing]
            recipe = Recipe(solver, reducer, tune, entry.scale, variant.seed, not split.shuffle)
            labels = {"dataset": label, "reducer": reducing, "solver": solving}
            work = self.work(problem, recipe, split, variant.noise)
            self.plan.series.append(Series(labels, vary, problem, work))


def make_plan(source: str | Path | Mapping[str, Any], sets: Iterable[str] = ()) -> Plan:
    """Read a config and its data. Nothing is fitted."""
    planner = _Planner(config := load_config(source, sets, plugins.check))
    for label in config.variants[0].datasets:
        for variant in config.variants:
            with _blaming(variant.datasets[label]):
                planner.add(variant, label, variant.datasets[label])
    planner.plan.notes = list(dict.fromkeys(planner.plan.notes))
    return planner.plan
