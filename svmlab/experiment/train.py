"""One recipe, scored as a run would score it, and then fitted to all the training rows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import svmlab
from svmlab import threads
from svmlab.arrays import Floats, Ints
from svmlab.data.layout import layout_of
from svmlab.errors import InputError
from svmlab.experiment import splitting
from svmlab.experiment.dispatch import outcomes
from svmlab.experiment.domain import Domain
from svmlab.experiment.model import Model
from svmlab.experiment.pipeline import Trained, fit_rows
from svmlab.experiment.plan import Plan, Series, make_plan
from svmlab.experiment.probability import fit_temperature, logits
from svmlab.experiment.progress import Progress, say
from svmlab.selection import splits
from svmlab.selection.space import REDUCER
from svmlab.spec.catalogue import REGRESSION
from svmlab.spec.config import Config, load_config
from svmlab.spec.method import Method
from svmlab.spec.metrics import METRICS

CALIBRATION_FOLDS = 5


def train(
    config: str | Path | Mapping[str, Any], sets: Iterable[str] = (), probability: bool = False
) -> Model:
    """The model of a config with one data set, reducer and solver. Progress goes to stderr."""
    sets = list(sets)
    _check(load_config(config, sets), probability)  # before any user's class is imported
    plan = make_plan(config, sets)
    for note in plan.notes:
        say(note)
    series = plan.series[0]
    problem, recipe = series.problem, series.recipe
    rows = np.arange(len(problem.y) - problem.data.n_test)
    with Progress("held-out score", splitting.count(series.split)) as progress:
        records = _held_out(plan, progress)
        with threads.listening(progress.tick):
            trained = fit_rows(problem, recipe, rows)
            temperature = _temperature(series, trained, rows) if probability else None
        for note in trained.fitted.notes:
            progress.once("Note", "final fit", note)
    solution = trained.fitted.solution
    assert solution is not None
    codes: Any = [] if problem.regression else trained.fitted.coding.labels(solution.classes)
    if recipe.solver.name == "one-class":
        rows = rows[problem.y[rows] == problem.normal]
    return Model(
        layout=layout_of(problem.data),
        preprocessor=trained.preprocessor,
        solution=solution,
        domain=Domain.fit(trained.preprocessor.transform(problem.data.take(rows)), recipe.seed),
        labels=[problem.data.classes[code] for code in codes],
        centre=trained.centre,
        spread=trained.spread,
        temperature=temperature,
        about=_about(series, trained, records)
        | {"n_train": len(rows), "metrics": plan.config.metrics},
    )


def _check(config: Config, probability: bool) -> None:
    variant = config.variants[0]
    counts = len(variant.datasets), len(variant.reducers), len(variant.solvers)
    for role, count in zip(("data set", "reducer", "solver"), counts, strict=True):
        if count > 1:
            raise InputError(f"train takes one {role}, not {count}; `run` compares several")
    studies = {"vary": config.vary, "noise": variant.noise, "permute": config.permute}
    if key := next((key for key, given in studies.items() if given), None):
        raise InputError(f"`{key}` is for `run`; remove it to train a model")
    (solver,), (reducer,) = variant.solvers.values(), variant.reducers.values()
    if own := solver.estimator or reducer.estimator:
        raise InputError(
            f"the estimator {own} cannot be saved, since a model file holds no code; "
            "use a built-in method, or score this one with `run`"
        )
    if probability and (config.task == REGRESSION or solver.name == "one-class"):
        raise InputError(f"--probability needs a solver that learns classes, not {solver.name}")


def _held_out(plan: Plan, progress: Progress) -> list[dict[str, Any]]:
    """A record for each split. Each scales, tunes and reduces afresh."""
    jobs = [(series.problem, task) for series, task in plan.tasks()]
    records = {}
    with outcomes(plan, jobs, progress, threads.thread_count(), False, None) as batches:
        for batch in batches:
            progress.advance(len(batch))
            for outcome in batch:
                records[outcome.key] = outcome.record
                if outcome.record["status"] == "failed":
                    progress.once("Failed", "held-out fit", outcome.record["message"])
    return [records[task.key] for _, task in jobs]


def _about(series: Series, trained: Trained, records: list[dict[str, Any]]) -> dict[str, Any]:
    scored = pd.DataFrame(records).filter([name for name in METRICS if not name.endswith("_s")])
    scores = scored.astype(float).dropna(axis=1, how="all").agg(["mean", "std"])
    statuses, fitted = [record["status"] for record in records], trained.fitted
    classes, positive = series.problem.data.classes, series.problem.positive
    return {
        "svmlab": svmlab.__version__,
        **series.labels,
        "data": series.problem.data.fingerprint,
        "recipe": series.recipe.resolved(),
        "params": fitted.params,
        "n_kept": len(fitted.kept),
        "n_support": len(fitted.support),
        "positive": None if positive is None else classes[positive],
        "split": asdict(series.split),
        "statuses": {status: statuses.count(status) for status in sorted(set(statuses))},
        "scores": scores.to_dict(),
    }


def _fixed(method: Method, params: dict[str, Any]) -> Method:
    return replace(method, settings=method.settings | params, candidates={})


def _temperature(series: Series, trained: Trained, rows: Ints) -> float:
    """Fitted to held-out decisions at the final settings, since other settings scale otherwise."""
    problem, recipe, params = series.problem, series.recipe, trained.fitted.params
    solving = {key: value for key, value in params.items() if not key.startswith(REDUCER)}
    reducing = {key.removeprefix(REDUCER): params[key] for key in params.keys() - solving.keys()}
    solver, reducer = _fixed(recipe.solver, solving), _fixed(recipe.reducer, reducing)
    recipe, known = replace(recipe, solver=solver, reducer=reducer), trained.fitted.classes
    layout = splitting.layout(problem, series.split).take(rows)
    count = min(CALIBRATION_FOLDS, int(layout.units.max()) + 1 - layout.ordered)
    folds = splits.kfold(layout, count, recipe.seed)

    def held_out(fold: splits.Split) -> tuple[Floats, Ints] | None:
        learned, test = fold
        if not np.isin(known, problem.y[learned]).all():
            return None
        part = fit_rows(problem, recipe, learned)
        solution, X = part.fitted.solution, part.preprocessor.transform(problem.data.take(test))
        assert solution is not None
        return logits(solution, X, solution.decide(X)), np.searchsorted(known, problem.y[test])

    if not (found := [pair for pair in threads.pmap(held_out, folds) if pair]):
        raise InputError("--probability: every fold lacks a class; remove or merge the rare ones")
    return fit_temperature(*map(np.concatenate, zip(*found, strict=True)))
