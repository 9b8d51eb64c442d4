"""Leave-one-out that equals refitting without each row, and skips most of the work.

In each two-class or regression problem, a row whose multiplier is 0 changes nothing, provided
that no constraint counts the rows and that a free support vector pins the bias. Every other row
is refitted from the full solution, with its bound set to 0.
"""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from svmlab.arrays import Array, Bools, Floats, Ints
from svmlab.errors import InputError
from svmlab.kernels.functions import NAMES
from svmlab.kernels.gram import Gram
from svmlab.kernels.rows import as_rows
from svmlab.machines.base import Classifier, Machine, Settings
from svmlab.machines.dual_machine import DualMachine
from svmlab.machines.multiclass import vote
from svmlab.machines.path import Path, Planes
from svmlab.threads import checkpoint, one_blas_thread, pmap

BATCH = 1 << 19  # rows × refits in one call of the solver


def leave_one_out(estimator: Any, X: Any, y: Any = None) -> Array:
    """For each row, the prediction of `estimator` fitted to all the other rows."""
    if isinstance(estimator, Machine):
        predictions = _by_shortcuts(clone(estimator), X, y)
    else:
        predictions = cross_val_predict(estimator, X, y, cv=LeaveOneOut())
    if is_classifier(estimator):
        labels, counts = np.unique(y, return_counts=True)
        if lone := labels[counts == 1].tolist():
            names = ", ".join(map(repr, lone))
            warnings.warn(f"class {names} has one row, which cannot be predicted", stacklevel=2)
    return predictions


def _by_shortcuts(machine: Machine, X: Any, y: Any) -> Array:
    machine._validate_params()
    X, y = machine._check_training_data(X, y)
    if len(y) < 2:
        raise InputError("leave-one-out needs two rows or more")
    if machine.kernel == "precomputed" and X.shape[0] != X.shape[1]:
        raise InputError(f"a precomputed kernel must be a square matrix, not {X.shape}")
    rows = as_rows(X, machine.kernel == "precomputed")
    gram = Gram(rows, machine.make_kernel(rows, machine._counts(y, None)))
    moving = machine.gamma == "scale" and gram.kernel.name in set(NAMES) - {"linear"}
    outcome = _Outcome(machine, gram, y, None, [{}], moving, labels_only=True)
    if outcome.refused:
        raise InputError(outcome.refused[0])
    if outcome.warned:
        warnings.warn(f"in some fits, {min(outcome.warned)}", stacklevel=3)
    if not outcome.converged.all():
        warnings.warn("some fits stopped before they converged", ConvergenceWarning, stacklevel=3)
    return outcome.predictions[0]


def held_out(
    machine: Machine, gram: Gram, y: Array, weights: Floats | None, settings: Settings
) -> tuple[Array, Floats, Bools]:
    """Predictions and decisions (settings × rows) on a fixed kernel, and the usable settings."""
    outcome = _Outcome(machine, gram, y, weights, settings, moving=False, labels_only=False)
    return outcome.predictions, outcome.decisions, outcome.usable


class _Outcome:
    """Every row's held-out decision. `moving` says that the kernel depends on the rows."""

    def __init__(
        self,
        machine: Machine,
        gram: Gram,
        y: Array,
        weights: Floats | None,
        settings: Settings,
        moving: bool,
        labels_only: bool,
    ) -> None:
        own = {key: getattr(machine, key) for key in machine.path_keys}
        self.machine, self.y, self.weights = machine, y, weights
        self.gram = gram if moving else gram.shared()
        self.settings = [own | setting for setting in settings]
        self.moving, self.labels_only = moving, labels_only
        self.usable, self.converged = np.ones((2, len(settings)), bool)
        self.refused: list[str] = []
        self.warned: list[str] = []
        with one_blas_thread:
            full = machine.fit_path(self.gram, y, weights, settings)
            fixed = not moving and getattr(machine, "class_weight", None) != "balanced"
            if isinstance(machine, DualMachine) and fixed and not gram.kernel.indefinite:
                self.decisions = self._by_problem(machine, full)
                rest = self._lone_rows(full)
            else:
                self.decisions, rest = full.decide(self.gram), np.arange(len(y))
            pmap(lambda row: self._refit(full, row), rest)
        self.predictions = full.labels(self.decisions)

    def _note(self, fitted: Path | Planes, places: Any) -> None:
        """Take in the status of fits, which were at the settings `places`."""
        np.logical_and.at(self.converged, places, fitted.converged)
        for fault in (fitted.refused, fitted.warned):
            self.usable[[places[s] for s in fault]] = False
        self.refused += fitted.refused.values()
        self.warned += fitted.warned.values()

    def _lone_rows(self, full: Path) -> Ints:
        """Rows that are all of their class, so that the problems change without them."""
        if full.codes is None:
            return np.arange(0)
        lone = full.classes[np.bincount(full.codes) == 1]
        return np.flatnonzero(np.isin(self.y, lone))

    def _refit(self, full: Path, row: int) -> None:
        checkpoint()
        others = np.delete(np.arange(len(self.y)), row)
        weights = None if self.weights is None else self.weights[others]
        if full.scheme == "binary" and self.y[row] not in self.y[others]:
            self.decisions[:, row] = 1.0 if self.y[row] == full.classes[0] else -1.0
            return
        gram = self.gram
        if self.moving:
            counts = self.machine._counts(self.y[others], weights)
            gram = Gram(gram.rows, self.machine.make_kernel(gram.rows.take(others), counts))
        start = None if gram.kernel.indefinite else full  # a local minimum depends on the start
        part, y = gram.take(others), self.y[others]
        path = self.machine.fit_path(part, y, weights, self.settings, start)
        self._note(path, np.arange(len(path)))
        decisions = path.decide(gram.take(slice(row, row + 1)))[:, 0]
        if len(path.classes) == len(full.classes):
            self.decisions[:, row] = decisions
            return
        if path.scheme == "binary":
            decisions = np.column_stack([-decisions, decisions])
        self.decisions[:, row] = decisions.min(axis=1, keepdims=True) - 1  # the class that is gone
        self.decisions[:, row, full.classes.searchsorted(path.classes)] = decisions

    def _by_problem(self, machine: DualMachine, full: Path) -> Floats:
        """Refit, in each problem, just the rows that can matter to it."""
        margins = full.margins(self.gram)
        weights = machine.row_weights(self.y, self.weights)
        present = np.flatnonzero(weights)
        problems = machine.problems(self.y[present])[3]
        for number, (members, targets) in enumerate(problems):
            rows = present if members is None else present[members]
            problem, start = (rows, targets, weights[rows]), full.parts[number]
            for s, values in enumerate(margins[:, number]):
                wrong = targets * values[rows] < -2 * machine.tol
                skipped = wrong & (self.labels_only and full.scheme == "binary")  # it stays wrong
                needed = _needed(machine, problem, start.coef[s, 0], self.settings[s], skipped)
                values[rows[needed]] = self._without(machine, problem, s, start, needed)
        if full.scheme == "ovo":
            margins = vote(margins, len(full.classes))
        return margins.swapaxes(1, 2) if full.scheme in ("ovo", "ovr") else margins[:, 0]

    def _without(
        self, machine: DualMachine, problem: tuple, s: int, start: Planes, needed: Ints
    ) -> Floats:
        """The decision for each needed row of a problem that is solved without it."""
        rows, targets, weights = problem
        gram = self.gram.take(rows)

        def batch(left_out: Ints) -> Floats:
            each = np.arange(len(left_out))
            shares = np.tile(weights, (len(left_out), 1))
            shares[each, left_out] = 0.0
            settings = [self.settings[s]] * len(left_out)
            planes = machine.solve(gram, targets, shares, settings, start, chain=False)
            self._note(planes, np.full(len(left_out), s))
            asked = gram.take(left_out)
            if planes.primal is not None:
                values = asked.rows.times(planes.primal[:, 0].T).diagonal()
            else:
                values = np.einsum("ij,ij->i", asked.block(gram), planes.coef[:, 0])
            return values + planes.intercept[:, 0]

        if not len(needed):
            return np.empty(0)
        work = len(needed) * len(rows)
        count = 1 if work < BATCH // 16 else 2 * -(-work // (2 * BATCH))
        return np.concatenate(pmap(batch, np.array_split(needed, min(count, len(needed)))))


def _needed(
    machine: DualMachine, problem: tuple, coef: Floats, setting: dict, skipped: Bools
) -> Ints:
    """The rows of a problem that must be refitted."""
    _, targets, weights = problem
    needed, size = np.ones(len(targets), bool), np.abs(coef)
    dust = 1e-9 * size.max()
    if machine.local and ((size > dust) & (size < setting["C"] * weights - dust)).any():
        needed = (size > 0) & ~skipped
    if isinstance(machine, Classifier):
        for side in (targets > 0, targets < 0):
            if side.sum() == 1:  # the problem itself goes with this row
                needed[side] = False
    return np.flatnonzero(needed)
