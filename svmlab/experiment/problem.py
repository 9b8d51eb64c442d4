"""A data set with the roles of its classes, and what is to be done with it."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from svmlab.arrays import Array
from svmlab.data import bundled
from svmlab.data.dataset import Dataset
from svmlab.errors import InputError
from svmlab.selection.space import describe
from svmlab.spec.catalogue import REGRESSION
from svmlab.spec.entries import DatasetEntry
from svmlab.spec.method import Method, Tune


@dataclass(frozen=True, eq=False)
class Problem:
    data: Dataset
    y: Array  # class codes or real targets
    positive: int | None = None  # None: scores are macro averages
    normal: int | None = None

    @cached_property
    def key(self) -> str:
        return f"{self.data.fingerprint}-{self.positive}-{self.normal}"

    @property
    def regression(self) -> bool:
        return self.data.task == REGRESSION


@dataclass(frozen=True)
class Recipe:
    """Everything that is learned from a training part."""

    solver: Method
    reducer: Method
    tune: Tune
    scale: str = "standard"
    seed: int = 0
    ordered: bool = False  # inner folds test only on later rows

    @cached_property
    def tuned(self) -> dict[str, str]:
        """Each key that is tuned, with its candidates in words."""
        return describe(self.solver, self.reducer, self.tune)

    def resolved(self) -> dict[str, Any]:
        """As results and models store it."""
        return {
            "reducer": self.reducer.resolved(),
            "solver": self.solver.resolved(),
            "tune": vars(self.tune),
            "ranges": self.tuned,
            "scale": self.scale,
            "seed": self.seed,
        }


class _OnlyNormal(Dataset):
    """Rows of one class, which is the usual material for a novelty detector."""

    @cached_property
    def classes(self) -> list[str]:
        return [str(self.y[0]), f"not {self.y[0]}"]

    def summary(self) -> str:
        return _as(Dataset, self).summary()


def _as(kind: type[Dataset], data: Dataset) -> Dataset:
    return kind(**{field.name: getattr(data, field.name) for field in fields(data)})


def _read(entry: DatasetEntry, task: str) -> Dataset:
    if entry.path is None:
        return bundled.load(entry.name, **entry.options).for_task(task)
    from svmlab.data.files import read_dataset

    return read_dataset(entry.path, task=task, **entry.options)


def load_problem(entry: DatasetEntry, label: str, task: str) -> Problem:
    """With `normal`, all the other classes become one."""
    data = replace(_read(entry, task if entry.normal is None else "one-class"), name=label)
    if task == REGRESSION:
        return Problem(data, data.y)
    normal = None
    if entry.normal is not None:
        name = data.classes[data.code_of(entry.normal, "normal")]
        if len(data.classes) > 2:
            is_normal = data.codes == data.classes.index(name)
            data = replace(data, y=np.where(is_normal, name, f"not {name}"))
        if len(data.classes) == 1:
            data = _as(_OnlyNormal, data)
        normal = data.classes.index(name)
    if len(data.classes) > 2:
        if entry.positive is not None:
            count = len(data.classes)
            raise InputError(f"{label} has {count} classes, so it has no `positive`. Remove it.")
        return Problem(data, data.codes)
    sizes = np.bincount(data.codes[: len(data) - data.n_test], minlength=2)
    smaller = int(sizes[1] <= sizes[0])
    positive = smaller if entry.positive is None else data.code_of(entry.positive, "positive")
    return Problem(data, data.codes, positive, normal)


def with_class_codes(solver: Method, data: Dataset) -> Method:
    """The solver with `class_weight` keyed as the targets that it will see."""

    def coded(key: str, value: object) -> object:
        if key != "class_weight" or not isinstance(value, dict):
            return value
        weights = {data.code_of(label, key): weight for label, weight in value.items()}
        if len(weights) < len(value):
            raise InputError("class_weight names one class twice. Keep one.")
        return dict(sorted(weights.items()))

    settings = {key: coded(key, value) for key, value in solver.settings.items()}
    candidates = {key: [coded(key, one) for one in some] for key, some in solver.candidates.items()}
    return replace(solver, settings=settings, candidates=candidates)
