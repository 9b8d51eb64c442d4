"""A plan as plain data: what is saved beside the records, and what `--dry-run` prints."""

from dataclasses import asdict
from typing import Any

import numpy as np

from svmlab.experiment import splitting
from svmlab.experiment.plan import Plan, Series
from svmlab.experiment.problem import Problem
from svmlab.selection.space import REDUCER
from svmlab.spec.entries import spelled
from svmlab.spec.method import Method


def _dataset(series: Series, name: str) -> dict[str, Any]:
    problem, data, split = series.problem, series.problem.data, series.split
    train, test = next(iter(splitting.parts(problem, split, series.recipe.seed, 0)))
    return {
        "name": name,
        "fingerprint": data.fingerprint,
        "rows": len(data),
        "columns": data.width,
        "task": data.task,
        "target": data.target,
        "classes": data.classes,
        "sizes": [] if problem.regression else np.bincount(problem.y, minlength=len(data.classes)),
        "positive": None if problem.positive is None else data.classes[problem.positive],
        "n_train": len(train),
        "n_test": len(test),
        "split": split.method,
        "folds": split.folds,
        "repeats": split.repeats or 1,
        "shuffle": split.shuffle,
        "scale": series.recipe.scale,
    }


def _methods(plan: Plan, role: str, methods: dict[str, Method]) -> dict[str, Any]:
    found = {label: method.resolved() | {"tuned": False} for label, method in methods.items()}
    for series in plan.series:
        described, tuned = found[series.labels[role]], series.recipe.tuned
        own = {k: v for k, v in tuned.items() if k.startswith(REDUCER) == (role == "reducer")}
        described["tuned"] |= bool(own)
        described.setdefault("ranges", own)
    return found


def _series_entries(plan: Plan) -> list[dict[str, Any]]:
    return [
        {
            "series": series.work.id,
            **series.labels,
            "vary": series.vary,
            "splits": splitting.count(series.split),
            "permutations": plan.config.permute,
            "data": series.problem.data.fingerprint,
            "split": vars(series.split),
            "noise": series.work.noise,
            "recipe": series.recipe.resolved(),
        }
        for series in plan.series
    ]


def manifest(plan: Plan, environment: dict[str, Any]) -> dict[str, Any]:
    """Each series of `plan` has its own settings. The other parts give the first series'."""
    config, first = plan.config, plan.config.variants[0]
    leading = {series.labels["dataset"]: series for series in reversed(plan.series)}
    return {
        "name": config.name,
        "config": {
            "task": config.task,
            "metric": config.metrics,
            "seed": first.seed,
            "scale": plan.series[0].recipe.scale,
            "noise": first.noise,
            "permute": config.permute,
            "timeout": config.timeout,
            "split": asdict(plan.series[0].split),
            "tune": asdict(plan.series[0].recipe.tune),
            "vary": config.vary,
            "written": config.written,
        },
        "environment": environment,
        "datasets": {k: _dataset(leading[k], entry.name) for k, entry in first.datasets.items()},
        "reducers": _methods(plan, "reducer", first.reducers),
        "solvers": _methods(plan, "solver", first.solvers),
        "plan": _series_entries(plan),
    }


def truth(problem: Problem) -> dict[str, Any]:
    """What turns a record's packed predictions into rows of ids and labels."""
    ids = problem.data.ids
    return {
        "classes": np.array(problem.data.classes, str),
        "truth": problem.y,
        "ids": None if ids is None else ids.astype(str),
    }


def _in_words(series: Series) -> str:
    split, recipe = series.split, series.recipe
    sizes = {key: vars(split)[key] for key in ("train", "folds", "repeats") if vars(split)[key]}
    words = ["the test file" if split.method == "test" else str(split.method)]
    words += [f"{key} {value}" for key, value in sizes.items()] + ["in order"] * recipe.ordered
    return f"{', '.join(words)}; scale {recipe.scale}"


def describe(plan: Plan) -> str:
    """Each data set's split, and each method's fixed settings and candidates."""
    config, lines = plan.config, []
    methods: dict[tuple[str, ...], dict[str, None]] = {}
    splits: dict[str, str] = {}
    for series in plan.series:
        if series.vary != plan.series[0].vary:
            continue
        dataset, reducer, solver = series.labels.values()
        splits[dataset] = _in_words(series)
        recipe = series.recipe
        fixed = recipe.solver.settings | {
            f"reducer.{key}": value for key, value in recipe.reducer.settings.items()
        }
        rows = [f"{key} = {spelled(value)}" for key, value in fixed.items()]
        rows += [f"{key} from {text}" for key, text in recipe.tuned.items()]
        methods.setdefault((f"{reducer} / {solver}", *rows), {})[dataset] = None
    lines += ["Data sets", *(f"  {label}: {words}" for label, words in splits.items())]
    lines.append("Methods (reducer / solver)")
    for (name, *rows), datasets in methods.items():
        where = "" if len(datasets) == len(splits) else f", on {', '.join(datasets)}"
        lines += [f"  {name}{where}", *(f"    {row}" for row in rows)]
    if any(series.recipe.tuned for series in plan.series):
        tune = plan.series[0].recipe.tune
        lines.append(f"Tuning: {tune.search} search, folds {tune.folds}, by {tune.score}")
    lines += [f"Varying {k}: {', '.join(map(spelled, some))}" for k, some in config.vary.items()]
    lines += [f"Permutations: {config.permute}"] * bool(config.permute)
    return "\n".join(lines)
