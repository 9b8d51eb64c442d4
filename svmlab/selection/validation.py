"""Held-out predictions of many settings, which share kernels, reductions and warm starts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from time import perf_counter
from typing import Any, TypeVar

import numpy as np

from svmlab.arrays import Array, Floats, Ints
from svmlab.errors import InputError
from svmlab.kernels.functions import Kernel
from svmlab.kernels.gram import Gram
from svmlab.machines.base import Machine
from svmlab.machines.dual_machine import DualMachine
from svmlab.reducers.consulting import margins
from svmlab.selection import loo
from svmlab.selection.foreign import ForeignSolver
from svmlab.selection.recipe import Recipe, Sample
from svmlab.selection.space import REDUCER, Setting
from svmlab.selection.splits import Split
from svmlab.threads import checkpoint, pmap

Result = TypeVar("Result")


@dataclass
class Outputs:
    """What the settings of one path predict for some rows. Arrays have a row for each setting."""

    rows: Ints
    predicted: Array
    decisions: Floats | None = None
    failed: dict[int, str] = field(default_factory=dict)
    doubtful: dict[int, str] = field(default_factory=dict)  # degenerate, or not converged
    fit_s: float = 0.0
    predict_s: float = 0.0

    @classmethod
    def pooled(cls, parts: list[Outputs]) -> Outputs:
        """Several folds as one. A setting that failed in any fold has failed."""
        decisions = [part.decisions for part in parts if part.decisions is not None]
        return cls(
            np.concatenate([part.rows for part in parts]),
            np.concatenate([part.predicted for part in parts], axis=1),
            np.concatenate(decisions, axis=1) if len(decisions) == len(parts) else None,
            {place: why for part in parts for place, why in part.failed.items()},
            {place: why for part in parts for place, why in part.doubtful.items()},
        )

    def by_row(self) -> list[Outputs]:
        """As a fold for each row."""
        places = (slice(place, place + 1) for place in range(len(self.rows)))
        decisions, seconds = self.decisions, self.fit_s / len(self.rows)
        assert decisions is not None
        return [
            Outputs(self.rows[p], self.predicted[:, p], decisions[:, p], fit_s=seconds)
            for p in places
        ]


def along_paths(
    recipe: Recipe,
    candidates: Sequence[Setting],
    function: Callable[[Setting, list[Setting]], Sequence[Result]],
) -> list[Result]:
    """A result for each candidate, from `function(shared, path)`, with a thread for each path.

    The candidates of a path differ only in the solver's path keys, and go from simple to hard.
    """
    keys = () if recipe.consults else recipe.solver.path_keys
    paths = defaultdict(list)
    for place, setting in enumerate(candidates):
        paths[_identity(setting, keys)].append(place)
    groups: list[list[int]] = []
    for places in paths.values():
        cold = _has_local_minima(recipe.at(candidates[places[0]]).solver)
        groups += [[place] for place in places] if cold else [places]

    def follow(places: list[int]) -> Sequence[Result]:
        first = candidates[places[0]]
        moving = [key for key in reversed(keys) if key in first]
        places.sort(key=lambda p: [(candidates[p][k] or 0) * _ONWARD.get(k, 1) for k in moving])
        shared = {key: value for key, value in first.items() if key not in keys}
        return function(shared, [{key: candidates[p][key] for key in moving} for p in places])

    results: list[Any] = [None] * len(candidates)
    for places, found in zip(groups, pmap(follow, groups), strict=True):
        for place, result in zip(places, found, strict=True):
            results[place] = result
    return results


def _has_local_minima(solver: Any) -> bool:
    """Whether a warm start could end at another model than the cold fit that it stands for."""
    return isinstance(solver, DualMachine) and Kernel(solver.kernel, coef0=solver.coef0).indefinite


_ONWARD = {"nu": -1, "epsilon": -1}  # these make a problem harder as they fall
_PLAIN = str, int, float, np.number


def _identity(setting: Setting, ignored: Sequence[str] = ()) -> tuple[Any, ...]:
    """A hashable stand-in for a setting, whose values may be anything."""
    return tuple(
        key if key in ignored else (key, type(v), v if isinstance(v, _PLAIN) else id(v))
        for key, v in setting.items()
    )


class CrossValidation:
    """Fits a recipe on each split's training rows and predicts all of its test rows."""

    def __init__(self, recipe: Recipe, sample: Sample, splits: list[Split], decide: bool) -> None:
        # Adding back ends at the unreduced machine, so the folds go straight there.
        self.recipe = replace(recipe, reducer=None, add_back=False) if recipe.add_back else recipe
        self.sample = sample
        self.splits = splits
        self.decide = decide  # whether decision values are wanted too
        self.expected = Exception if recipe.is_foreign else InputError  # these fail one setting
        self.reductions: dict[Any, Ints] = {}

    def prepare(self, candidates: Sequence[Setting]) -> None:
        """Reduce each fold once for each setting of the reducer, before the paths ask for it."""
        if self.recipe.reducer is None or self.recipe.consults:
            return
        settings = {_identity(s): s for s in map(_reducing, candidates)}.values()
        tasks = [(s, self.recipe.at(s), fold) for s in settings for fold in range(len(self.splits))]
        with suppress(self.expected):  # the path that meets it again will report it
            pmap(lambda task: self._kept(*task), tasks)

    def folds(self, shared: Setting, path: list[Setting]) -> list[Outputs]:
        """The outputs of one path in each fold."""
        recipe, sample = self.recipe.at(shared), self.sample
        gram_of = cache(lambda kernel: Gram(sample.rows, kernel).shared())
        foreign = isinstance(recipe.solver, ForeignSolver)

        def run(fold: int) -> Outputs:
            checkpoint()
            test, began = self.splits[fold][1], perf_counter()
            try:
                kept = self._kept(shared, recipe, fold)
                kernel = recipe.kernel(sample, kept)
                gram = Gram(sample.rows, kernel) if foreign else gram_of(kernel)
                fitted, _ = recipe.fit(gram, sample.y, kept, path)
                middle = perf_counter()
                outputs = outputs_of(fitted, gram.take(test), sample, self.decide)
            except CancelledError:
                raise
            except self.expected as error:
                return failure(error, test, len(path))
            outputs.fit_s, outputs.predict_s = middle - began, perf_counter() - middle
            return outputs

        return pmap(run, range(len(self.splits)))

    def _kept(self, setting: Setting, recipe: Recipe, fold: int) -> Ints:
        train = self.splits[fold][0]
        if recipe.reducer is None or recipe.consults:
            return recipe.reduce(self.sample, train)
        key = fold, _identity(_reducing(setting))
        if key not in self.reductions:
            self.reductions[key] = recipe.reduce(self.sample, train)
        return self.reductions[key]


def _reducing(setting: Setting) -> Setting:
    return {key: value for key, value in setting.items() if key.startswith(REDUCER)}


def left_out(machine: Machine, sample: Sample, path: list[Setting]) -> Outputs:
    """Leave-one-out by its shortcuts, with the kernel fixed on the whole sample."""
    rows, y, coding = sample.rows, sample.y, sample.coding
    gram, began = Gram(rows, machine.make_kernel(rows)), perf_counter()
    predicted, decisions, usable = loo.held_out(machine, gram, y, None, path)
    unusable = dict.fromkeys(np.flatnonzero(~usable).tolist(), "infeasible or degenerate")
    decisions = coding.decisions(decisions, np.unique(y))
    return Outputs(rows.index, predicted, decisions, {}, unusable, perf_counter() - began)


def outputs_of(path: Any, gram: Gram, sample: Sample, decide: bool) -> Outputs:
    """What a fitted path predicts for the rows of `gram`."""
    decisions = path.decide(gram) if decide else None
    labelled = decisions is not None and hasattr(path, "labels")
    predicted = sample.coding.labels(path.labels(decisions) if labelled else path.predict(gram))
    if decisions is not None:
        decisions = sample.coding.decisions(decisions, path.classes)
    return Outputs(gram.rows.index, predicted, decisions, path.refused, doubts(path))


def doubts(path: Any) -> dict[int, str]:
    """The settings of a path whose fits are degenerate or unfinished."""
    stopped = [s for s, converged in enumerate(path.converged.tolist()) if not converged]
    return dict.fromkeys(stopped, "did not converge") | path.warned


def hinge(y: Ints, decisions: Floats) -> Floats:
    """Each setting's mean hinge loss."""
    return np.array([np.maximum(1 - margins(values, y), 0).mean() for values in decisions])


def failure(error: Exception, rows: Ints, count: int) -> Outputs:
    """The outputs of a path of `count` settings, none of which could be fitted."""
    why = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return Outputs(rows, np.zeros((count, len(rows)), int), None, dict.fromkeys(range(count), why))
