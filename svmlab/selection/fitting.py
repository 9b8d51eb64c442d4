"""From a config's solver and reducer to a fitted model: tune, reduce, fit, add back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from importlib import import_module
from time import perf_counter
from typing import Any

import numpy as np

from svmlab.arrays import Array, Features, Floats, Ints
from svmlab.errors import InputError
from svmlab.kernels.gram import Gram
from svmlab.kernels.rows import as_rows
from svmlab.machines.classifiers import SVC, NuSVC
from svmlab.machines.solution import Solution
from svmlab.selection.capacity import capacities, passes_mercer
from svmlab.selection.foreign import Foreign, ForeignFit, ForeignReducer, ForeignSolver
from svmlab.selection.majority import Majority
from svmlab.selection.recipe import Coding, Recipe, Sample, refuse
from svmlab.selection.space import Setting, Space, describe, merged
from svmlab.selection.splits import Layout
from svmlab.selection.tuning import Tuner
from svmlab.spec.catalogue import CLASSIFICATION, REGRESSION
from svmlab.spec.method import Method, Tune
from svmlab.spec.metrics import DEFAULT_SCORE
from svmlab.threads import limit, one_blas_thread, thread_count

__all__ = ["Context", "Fitted", "describe", "fit_method"]

TUNING_ROWS = 2000  # a default range is searched on no more rows than this,
TWIN_ROWS = 1000  # or than this for a kernel twin machine, whose cost is cubic
SECOND_CHOICES = 5  # tried in turn if the best setting cannot be fitted to all the rows
_REPORTED = ("kernel", "C", "C2", "nu", "epsilon", "gamma", "degree", "coef0")  # even if fixed


@dataclass(frozen=True)
class Context:
    """What a fit needs to know beyond its rows. Classes are given as codes."""

    seed: int = 0
    groups: Array | None = None
    ordered: bool = False
    positive: int | None = None
    normal: int | None = None
    n_classes: int | None = None  # of the whole data set; by default, as many as y shows


@dataclass
class Fitted:
    """A fitted recipe and how it came about. Row numbers are those of the training rows."""

    model: Solution | ForeignFit
    coding: Coding
    classes: Ints  # the ones that the model knows
    kept: Ints
    notes: list[str]
    capacity: Callable[[], dict[str, float]]  # computed on request; empty unless an SVC
    reduce_s: float
    fit_s: float
    tune_s: float = 0.0
    tune_score: str | None = None
    params: Setting = field(default_factory=dict)
    ranges: dict[str, list[Any]] = field(default_factory=dict)
    trace: list[dict[str, Any]] = field(default_factory=list)

    @property
    def solution(self) -> Solution | None:
        return self.model if isinstance(self.model, Solution) else None

    @property
    def support(self) -> Ints:
        return self.model.support

    @property
    def converged(self) -> bool:
        return self.model.converged

    @property
    def algorithm(self) -> str:
        return self.model.algorithm

    def outputs(self, X: Features) -> tuple[Array, Floats | None]:
        """`predict` and `decide`, for the cost of one."""
        with one_blas_thread:
            decisions = self.model.decide(X)
            if self.solution and decisions is not None:
                predicted = self.solution.labels(decisions)
            else:
                predicted = self.model.predict(X)
        if decisions is not None:
            decisions = self.coding.decisions(decisions, self.classes)
        return self.coding.labels(predicted), decisions

    def predict(self, X: Features) -> Array:
        """Class codes, or values."""
        with one_blas_thread:
            return self.coding.labels(self.model.predict(X))

    def decide(self, X: Features) -> Floats | None:
        """Positive for class 1 of two, or a column for each class. None if the model has none."""
        return self.outputs(X)[1]


def fit_method(
    X: Features, y: Array, solver: Method, reducer: Method, tune: Tune, context: Context
) -> Fitted:
    """Tune whatever is left open, then fit from cold. `y` holds integer codes or float targets."""
    regression = solver.spec.task == REGRESSION or y.dtype.kind == "f"
    n_classes = 0 if regression else context.n_classes or int(y.max()) + 1
    coding = Coding(n_classes, context.normal if solver.name == "one-class" else None)
    recipe = _recipe(solver, reducer, context.seed)
    space = Space.of(solver, reducer, tune)
    with one_blas_thread:
        if not any(space.branches):
            fitted = _fit(recipe, Sample(as_rows(X), y, coding))
        else:
            score = tune.score or DEFAULT_SCORE[REGRESSION if regression else CLASSIFICATION]
            rows = tune.rows or (_row_budget(solver) if space.has_defaults else None)
            tune = replace(tune, score=score, rows=rows)
            fitted = _tuned(recipe, Sample(as_rows(X), y, coding), space, tune, context)
    fixed = {key: value for key, value in solver.settings.items() if key in _REPORTED}
    fitted.params = fixed | fitted.params
    return fitted


def _row_budget(solver: Method) -> int:
    cubic = "ridge" in solver.spec.parameters and solver.choices("kernel") != ["linear"]
    return TWIN_ROWS if cubic else TUNING_ROWS


def _tuned(recipe: Recipe, sample: Sample, space: Space, tune: Tune, context: Context) -> Fitted:
    began = perf_counter()
    classes = sample.y if sample.coding.n_classes else None
    layout = Layout(len(sample.y), classes, context.groups, context.ordered)
    branches = space.resolve(cache(partial(_unit, recipe, sample)))
    tuner = Tuner(recipe, sample, layout, tune, context.seed, context.positive)
    with limit(1 if recipe.is_foreign else thread_count()):
        settings = [trial.setting for trial in tuner.search(branches)]
    if len(branches) > 1:  # the final fit checks only the kernel that won
        for setting in {s["kernel"]: s for s in reversed(settings)}.values():
            kernel = recipe.at(setting).solver.make_kernel(sample.rows)
            tuner.notes += _mercer_notes(Gram(sample.rows, kernel))
    for setting in (choices := settings[: 1 + SECOND_CHOICES]):
        tune_s = perf_counter() - began
        try:  # on fresh rows, which hold none of the distances that tuning kept
            fitted = _fit(recipe.at(setting), replace(sample, rows=as_rows(sample.rows.data)))
            break
        except InputError:
            if setting is choices[-1]:
                raise
            tuner.notes.append("the best setting failed on all the rows, so the next was taken")
    fitted.notes = list(dict.fromkeys(tuner.notes + fitted.notes))
    fitted.params, fitted.ranges, fitted.trace = setting, merged(branches), tuner.trace
    fitted.tune_s, fitted.tune_score = tune_s, tune.score
    return fitted


def _fit(recipe: Recipe, sample: Sample) -> Fitted:
    began = perf_counter()
    kept = recipe.reduce(sample, sample.rows.index)
    if not len(kept):
        raise InputError("no training row is left to fit")
    reduced = perf_counter()
    gram = Gram(sample.rows, recipe.kernel(sample, kept))
    path, kept = recipe.fit(gram, sample.y, kept, [{}])
    refuse(path)
    model = path.solution(0)
    times = (reduced - began if recipe.reducer else 0.0), perf_counter() - reduced

    def capacity() -> dict[str, float]:
        found = capacities(path, gram, sample.y) if isinstance(recipe.solver, SVC | NuSVC) else {}
        return {name: float(values[0]) for name, values in found.items()}

    notes = [*path.notes, *path.warned.values(), *_mercer_notes(gram)]
    return Fitted(model, sample.coding, path.classes, kept, notes, capacity, *times)


def _mercer_notes(gram: Gram) -> list[str]:
    if not gram.kernel.indefinite or passes_mercer(gram):
        return []
    return [f"the {gram.kernel.name} kernel fails Mercer's condition on these data"]


def _unit(recipe: Recipe, sample: Sample, unit: str) -> float:
    """What the unit of a default range is worth on these rows."""
    if unit == "limit":
        sizes = np.sort(np.unique(sample.y, return_counts=True)[1])
        rivals = sizes[1:].sum() if recipe.solver.multiclass == "ovr" else sizes[-1]
        return 2 * sizes[0] / (sizes[0] + rivals)
    rows, normal = sample.rows, sample.coding.normal
    if normal is not None and normal in sample.y:
        rows = rows.take(sample.y == normal)
    with np.errstate(over="ignore", invalid="ignore"):
        size = float((rows if unit == "1/length²" else rows.shifted(-rows.mean())).norms().mean())
    if not size < np.inf:
        raise InputError("overflow in the variance of the features; scale the data")
    return (size if size > 1e-200 else 1.0) ** (-0.5 if unit == "√scale" else -1)


def _recipe(solver: Method, reducer: Method, seed: int) -> Recipe:
    machine = Majority() if solver.name == "majority" else _instance(solver, ForeignSolver, seed)
    chooser = None if reducer.name == "none" else _instance(reducer, ForeignReducer, seed)
    return Recipe(machine, chooser, reducer.settings.get("add_back", False))


def _instance(method: Method, adapter: type[Foreign], seed: int) -> Any:
    settings = {key: value for key, value in method.settings.items() if key != "add_back"}
    if method.estimator:
        module, _, name = method.estimator.rpartition(".")
        return adapter(getattr(import_module(module), name), settings, seed)
    kind = method.spec.load()
    if method.like:
        settings["like"] = _instance(method.like, adapter, seed)
    if "random_state" in kind._parameter_constraints:
        settings["random_state"] = seed
    return kind(**method.spec.presets, **settings)
