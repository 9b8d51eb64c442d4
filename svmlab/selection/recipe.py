"""Reduce, fit, add back: the one way from rows to a model, in a tuning fold and at the end."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmlab.arrays import Array, Bools, Floats, Ints
from svmlab.errors import InputError
from svmlab.kernels.functions import Kernel
from svmlab.kernels.gram import Gram
from svmlab.kernels.rows import Rows
from svmlab.machines.path import Path, Planes
from svmlab.reducers.base import Reducer
from svmlab.reducers.consulting import consultant
from svmlab.selection.foreign import Foreign
from svmlab.selection.space import REDUCER, Setting
from svmlab.threads import checkpoint


@dataclass(frozen=True)
class Coding:
    """Puts a model's outputs in terms of all the data's classes, some of which it may not know."""

    n_classes: int = 0  # 0 for regression
    normal: int | None = None  # the class that a one-class machine is trained on

    def labels(self, predicted: Array) -> Array:
        if self.normal is None:
            return predicted
        return np.where(predicted > 0, self.normal, 1 - self.normal)

    def decisions(self, values: Floats, known: Ints) -> Floats:
        """Positive for class 1 of two, or a column for each class; `known` are the model's."""
        if self.normal is not None:
            return values if self.normal else -values
        if not self.n_classes or len(known) == self.n_classes:
            return values
        if self.n_classes == 2:
            return np.full(values.shape, 2.0 * known[0] - 1)
        if len(known) <= 2:
            values = np.stack([-values, values][-len(known) :], axis=-1)
        wide = np.full((*values.shape[:-1], self.n_classes), values.min(initial=0) - 1)
        wide[..., known] = values
        return wide


@dataclass(frozen=True)
class Sample:
    """Training rows, with their class codes or targets."""

    rows: Rows
    y: Array
    coding: Coding


@dataclass(frozen=True)
class Recipe:
    """A solver, and the reducer in front of it. Row numbers are those of the whole sample."""

    solver: Any  # a Machine or a ForeignSolver
    reducer: Reducer | None = None
    add_back: bool = False

    @property
    def consults(self) -> bool:
        """Whether the rows that are kept depend on the solver's settings."""
        return self.reducer is not None and self.reducer.consults

    @property
    def is_foreign(self) -> bool:
        """Whether it runs a user's class, which may raise anything and may not be thread-safe."""
        parts = self.solver, self.reducer, getattr(self.reducer, "like", None)
        return any(isinstance(part, Foreign) for part in parts)

    def at(self, setting: Setting) -> Recipe:
        """This recipe with some parameters changed."""
        reducing = {k.removeprefix(REDUCER): v for k, v in setting.items() if k.startswith(REDUCER)}
        solving = {k: v for k, v in setting.items() if not k.startswith(REDUCER)}
        solver, reducer = _changed(self.solver, solving), _changed(self.reducer, reducing)
        return Recipe(solver, reducer, self.add_back)

    def reduce(self, sample: Sample, train: Ints) -> Ints:
        """The rows of `train` that the solver starts from."""
        if sample.coding.normal is not None:
            return train[sample.y[train] == sample.coding.normal]
        if self.reducer is None:
            return train
        rows, y = sample.rows.take(train), sample.y[train]
        consult = consultant(self.solver, rows, y) if self.consults else None
        return train[self.reducer.select(rows.features(), y, consult)]

    def kernel(self, sample: Sample, kept: Ints) -> Kernel:
        return self.solver.make_kernel(sample.rows if self.add_back else sample.rows.take(kept))

    def fit(self, gram: Gram, y: Array, kept: Ints, path: Sequence[Setting]) -> tuple[Path, Ints]:
        """Fit on the rows `kept` of `gram`, and on any that are added back. Returns all those."""
        if not self.add_back:
            return self.solver.fit_path(gram.take(kept), y[kept], None, path), kept
        solve = _AddBack(self.solver, kept, np.zeros(len(y), bool))
        return self.solver.fit_path(gram, y, None, path, solve=solve), np.flatnonzero(solve.used)


def refuse(path: Path) -> None:
    """Raise the reason why a path of one setting could not be fitted, if there is one."""
    if path.refused:
        raise InputError(path.refused[0])


def _changed(estimator: Any, changes: Setting) -> Any:
    if estimator is None or not changes:
        return estimator
    if isinstance(estimator, Foreign):
        return replace(estimator, params=estimator.params | changes)
    if like := {k.removeprefix("like__"): v for k, v in changes.items() if k.startswith("like__")}:
        changes = {"like": _changed(estimator.like, like)}
    changed = copy(estimator)  # ours hold only their parameters, and `clone` costs a small fit
    vars(changed).update(changes)
    return changed


@dataclass
class _AddBack:
    """Solves a two-class problem on the kept rows, and again with any left inside the margin."""

    machine: Any
    kept: Ints
    used: Bools  # the rows that any problem ended with

    def __call__(
        self, gram: Gram, targets: Floats, weights: Floats, settings: Any, start: Planes | None
    ) -> Planes:
        used = np.isin(gram.rows.index, self.kept)
        used |= ~np.isin(targets, targets[used])  # a side that was dropped whole
        while True:
            inside, outside = np.flatnonzero(used), np.flatnonzero(~used)
            basis = gram.take(inside)
            start = self.machine.solve(basis, targets[inside], weights[inside], settings, start)
            assert start is not None
            values = gram.take(outside).dot(basis, start.coef[:, 0].T) + start.intercept[:, 0]
            wanting = (targets[outside, None] * values < 1 - self.machine.tol).any(axis=1)
            if start.refused or not wanting.any():
                break
            used[outside[wanting]] = True
            checkpoint(f"adding back {wanting.sum():,} rows")
        self.used[start.rows] = True
        coef = np.zeros((len(settings), 1, len(gram)))
        coef[..., inside] = start.coef
        return replace(start, rows=gram.rows.index, coef=coef, state=None)
