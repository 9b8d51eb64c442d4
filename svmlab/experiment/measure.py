"""One record: fit on each training part, predict its test part, and score."""

from __future__ import annotations

import json
import time
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from svmlab import threads
from svmlab.arrays import Array, Floats, Ints
from svmlab.experiment import splitting
from svmlab.experiment.picture import picture
from svmlab.experiment.pipeline import Trained, fit_rows, score
from svmlab.experiment.plan import Task
from svmlab.experiment.problem import Problem
from svmlab.spec.method import Method
from svmlab.spec.metrics import CAPACITY

PARTS_AT_ONCE = 64  # of leave-one-out, each of which holds n row numbers
REMEMBERED = 16

_full_support: dict[str, Ints] = {}  # of the latest unreduced fits, for sv_recall


@dataclass(frozen=True)
class _Part:
    test: Ints
    predicted: Array
    decisions: Floats | None
    figures: dict[str, float]
    params: dict[str, Any]
    converged: bool
    algorithm: str
    notes: list[str]
    details: dict[str, Any]


def _sv_recall(
    problem: Problem, task: Task, index: int, rows: Ints, y: Array, trained: Trained
) -> float:
    """The share of the unreduced, separately tuned machine's support vectors that were kept."""
    work = task.work
    full = replace(work.recipe, reducer=Method("none"))
    key = repr([problem.data.fingerprint, problem.positive, problem.normal, full])
    key += repr([work.split, work.noise, task.permutation, index])
    if full.solver.estimator or (support := _full_support.get(key)) is None:
        unreduced = trained if full == work.recipe else fit_rows(problem, full, rows, index, y)
        if len(_full_support) >= REMEMBERED:
            _full_support.clear()
        support = _full_support[key] = unreduced.fitted.support
    return float(np.isin(support, trained.fitted.kept).mean()) if len(support) else np.nan


def _search(trained: Trained) -> dict[str, Any]:
    fitted = trained.fitted
    if not fitted.trace:
        return {}
    unit = trained.spread if fitted.tune_score in ("rmse", "mae") else 1.0
    trace = [step | {"score": step["score"] and step["score"] * unit} for step in fitted.trace]
    return {"trace": trace, "ranges": fitted.ranges, "score": fitted.tune_score}


def _part(problem: Problem, task: Task, number: int, train: Ints, test: Ints) -> _Part:
    work, data, index = task.work, problem.data, task.index + number
    y = problem.y[train]
    if work.noise:
        y = splitting.flipped(y, len(data.classes), work.noise, work.recipe.seed, index)
    trained = fit_rows(problem, work.recipe, train, index, y)
    fitted, started = trained.fitted, time.perf_counter()
    predicted, decisions = trained.predict(data.take(test))
    figures = {
        "predict_s": time.perf_counter() - started,
        "reduce_s": fitted.reduce_s,
        "tune_s": fitted.tune_s,
        "fit_s": fitted.fit_s,
        "n_train": len(train),
        "n_kept": len(fitted.kept),
        "n_support": len(fitted.support) or np.nan,  # some methods have no such thing
    }
    if not problem.regression:
        X = trained.preprocessor.transform(data.take(train))
        figures["train_accuracy"] = float(np.mean(fitted.predict(X) == y))
    if flips := np.count_nonzero(wrong := y != problem.y[train]):
        figures["noise_removed"] = 1 - np.count_nonzero(wrong[fitted.kept]) / flips
    if "sv_recall" in work.extras:
        figures["sv_recall"] = _sv_recall(problem, task, index, train, y, trained)
    if set(CAPACITY) & {*work.extras, work.recipe.tune.score}:
        figures |= dict.fromkeys(CAPACITY, np.nan) | fitted.capacity()
    details = _search(trained) if number == 0 else {}
    if index == 0 and not task.permutation:
        details |= picture(problem, trained, train, y)
    found = fitted.params, fitted.converged, fitted.algorithm, list(fitted.notes)
    return _Part(test, predicted, decisions, figures, *found, details)


def _parts(problem: Problem, task: Task) -> list[_Part]:
    work = task.work
    pairs = enumerate(splitting.parts(problem, work.split, work.recipe.seed, task.index))
    done: list[_Part] = []
    while some := list(islice(pairs, PARTS_AT_ONCE)):
        done += threads.pmap(lambda pair: _part(problem, task, pair[0], *pair[1]), some)
        if work.split.method == "loo":
            threads.checkpoint(f"{len(done):,} left out")
    return done


def _mean(values: list[float]) -> float:
    return values[0] if len(set(values)) == 1 else float(np.mean(values))


def measure(problem: Problem, task: Task) -> tuple[dict[str, Any], list[str], dict[str, Any]]:
    """A record, its notes and its details.

    Leave-one-out is scored on its pooled predictions. Its counts and times are means over its
    fits, and its `params` are those chosen most often.
    """
    shuffled = splitting.permuted(problem, task.work.recipe.seed, task.permutation)
    parts = _parts(shuffled, task)
    test = np.concatenate([part.test for part in parts])
    predicted = np.concatenate([part.predicted for part in parts])
    decided = [part.decisions for part in parts if part.decisions is not None]
    decisions = np.concatenate(decided) if len(decided) == len(parts) else None
    chosen = [json.dumps(part.params, default=str) for part in parts]
    figures = {key: _mean([part.figures[key] for part in parts]) for key in parts[0].figures}
    record = {
        "status": "ok" if all(part.converged for part in parts) else "not_converged",
        "params": parts[chosen.index(Counter(chosen).most_common(1)[0][0])].params,
        "algorithm": parts[0].algorithm,
        "n_test": len(test),
        **score(problem, shuffled.y[test], predicted, decisions),
        **{key: round(value, 7) if key.endswith("_s") else value for key, value in figures.items()},
    }
    notes = [note for part in parts for note in part.notes]
    if task.permutation:
        return record, notes, {}
    tested = np.zeros(len(problem.y), bool)
    tested[test] = True
    if not problem.regression:
        predicted = predicted.astype(np.min_scalar_type(len(problem.data.classes)))
    held_out = {"dataset": problem.key, "tested": tested, "predicted": predicted[np.argsort(test)]}
    return record, notes, parts[0].details | {"held_out": held_out}
