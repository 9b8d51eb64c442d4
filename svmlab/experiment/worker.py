"""What every worker does, wherever it is: run tasks, catch their failures, and keep compilation
out of their times."""

from __future__ import annotations

import time
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numba.core import event
from threadpoolctl import ThreadpoolController

from svmlab import threads
from svmlab.data.dataset import is_sparse
from svmlab.errors import InputError
from svmlab.experiment.measure import measure
from svmlab.experiment.pipeline import fit_rows
from svmlab.experiment.plan import Task
from svmlab.experiment.problem import Problem, Recipe
from svmlab.experiment.splitting import training_size
from svmlab.solvers.smo import HELD
from svmlab.spec.method import Method
from svmlab.store.details import pack

BATCH_S = 0.3  # a batch returns after this long, so that little is unsaved at any time
FEW_ROWS = 72
LOADING_SHARE = 0.01  # a record is timed again if Numba took more of it than this


@dataclass(frozen=True)
class Outcome:
    key: str
    record: dict[str, Any]
    notes: tuple[str, ...] = ()
    details: bytes = b""


def failure(task: Task, message: str) -> Outcome:
    return Outcome(task.key, {"status": "failed", "message": message})


def _explained(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    text = " ".join(str(error).split())[:400]
    return f"{type(error).__name__}: {text} ({Path(frame.filename).name}, line {frame.lineno})"


@cache
def _thread_pools(estimators: tuple[str, ...]) -> ThreadpoolController:
    return ThreadpoolController()


def _one_thread_for_others(task: Task) -> Any:
    """Another library's results may depend on its thread count, and OpenMP hangs after a fork."""
    recipe = task.work.recipe
    estimators = tuple(filter(None, [recipe.solver.estimator, recipe.reducer.estimator]))
    return _thread_pools(estimators).limit(limits=1) if estimators else nullcontext()


def _attempt(problem: Problem, task: Task) -> Outcome:
    try:
        with _one_thread_for_others(task), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            record, notes, details = measure(problem, task)
    except (Exception, SystemExit) as error:
        return failure(task, _explained(error))
    notes += [" ".join(str(warning.message).split()) for warning in caught]
    packed = pack(task.key, details) if details else b""
    return Outcome(task.key, record, tuple(dict.fromkeys(notes))[:10], packed)


def run_task(problem: Problem, task: Task) -> Outcome:
    started = time.perf_counter()
    loading: list[float] = []
    with event.install_timer("numba:compiler_lock", loading.append):
        outcome = _attempt(problem, task)
    if sum(loading) > LOADING_SHARE * (time.perf_counter() - started):
        return _attempt(problem, task)
    return outcome


def run_batch(problem: Problem, tasks: list[Task], cores: int) -> list[Outcome]:
    """The outcomes of the first few tasks: at least one."""
    done, deadline = [], time.perf_counter() + BATCH_S
    with threads.limit(cores), threads.one_blas_thread:
        for task in tasks:
            done.append(run_task(problem, task))
            if time.perf_counter() > deadline:
                break
    return done


_warm: set[tuple[Any, ...]] = set()


def _brief(method: Method, stand_in: str) -> Method:
    """The method with few candidates. A user's class is not run before its time."""
    if method.estimator or (method.like and method.like.estimator):
        return Method(stand_in)
    few = {key: some if key == "kernel" else some[:2] for key, some in method.candidates.items()}
    return replace(method, candidates=few)


def _rehearse(problem: Problem, recipe: Recipe, size: int) -> None:
    """Fit about `size` rows. Whatever goes wrong is left for the real fit to report."""
    labels = np.zeros(len(problem.y)) if problem.regression else problem.y
    firsts = [np.flatnonzero(labels == code)[: FEW_ROWS // 3] for code in range(3)]
    rows = np.unique(np.concatenate([*firsts, np.flatnonzero(labels < 2)[:size]]))
    with suppress(Exception), warnings.catch_warnings(action="ignore"), threads.limit(1):
        fit_rows(problem, replace(recipe, scale="standard"), rows).predict(problem.data.take(rows))


def _untuned(solver: Method, kernel: str | None) -> Method:
    usual = {"kernel": kernel, "C": 1.0, "nu": 0.1, "epsilon": 0.1, "gamma": "scale"}
    return Method(solver.name, {k: v for k, v in usual.items() if solver.spec.applies(k, [kernel])})


def warm_up(samples: Iterable[tuple[Problem, Task]]) -> None:
    """Load or compile what the tasks will need, by fitting each kind of method on a few rows."""
    for problem, task in samples:
        recipe, sparse = task.work.recipe, is_sparse(problem.data.features)
        solver, reducer = _brief(recipe.solver, "majority"), _brief(recipe.reducer, "none")
        tune = replace(recipe.tune, search="grid", folds=2, budget=None, requested=False)
        solving = solver.name, sparse, *solver.choices("kernel")
        if kinds := {solving, (reducer.name, sparse, problem.data.width > 8)} - _warm:
            _warm.update(kinds)
            _rehearse(problem, Recipe(solver, reducer, tune), FEW_ROWS // 2)
        variables = training_size(problem, task.work.split) * (1 + problem.regression)
        if variables > HELD and (*solving, "large") not in _warm:  # other code takes over here
            _warm.add((*solving, "large"))
            for kernel in solver.choices("kernel"):
                _rehearse(
                    problem, Recipe(_untuned(solver, kernel), Method("none"), tune), HELD + 100
                )


class _Announcer(event.Listener):
    said = False

    def __init__(self, say: Callable[[str], None]) -> None:
        self.say = say

    def on_start(self, event: Any) -> None:
        if not _Announcer.said:
            _Announcer.said = True
            self.say("Compiling for this machine. This happens once, and takes up to a minute.")

    def on_end(self, event: Any) -> None:
        pass


@contextmanager
def announcing_compilation(say: Callable[[str], None]) -> Iterator[None]:
    with event.install_listener("numba:compile", _Announcer(say)):
        yield
