"""The inner loop of `GridSearchCV`, done along paths, for the searches that allow it."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse
from scipy.stats import rankdata
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.model_selection import LeaveOneOut, ParameterGrid, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, column_or_1d, indexable
from sklearn.utils._param_validation import validate_parameter_constraints
from sklearn.utils.validation import check_array

from svmlab.arrays import Array, Floats
from svmlab.errors import InputError
from svmlab.kernels.rows import as_rows
from svmlab.machines.base import Machine
from svmlab.selection import scores
from svmlab.selection.recipe import Coding, Recipe, Sample
from svmlab.selection.space import Setting
from svmlab.selection.splits import Split
from svmlab.selection.validation import CrossValidation, Outputs, along_paths, hinge, left_out
from svmlab.threads import pmap

# scikit-learn's names for our scores
_MANY_CLASSES = {
    None: "accuracy",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced_accuracy",
    "f1_macro": "f1",
    "matthews_corrcoef": "mcc",
}
_TWO_CLASSES = _MANY_CLASSES | {"roc_auc": "auc"}
_OF_CLASS_ONE = {"f1": "f1", "precision": "precision", "recall": "sensitivity"}
_VALUES = {
    None: "r2",
    "r2": "r2",
    "neg_root_mean_squared_error": "rmse",
    "neg_mean_squared_error": "rmse",
    "neg_mean_absolute_error": "mae",
}


class SharedFolds:
    """Evaluates a search's candidates, and gathers its `cv_results_`."""

    def __init__(self, search: Any, classes: list[Any]) -> None:
        self.scoring, self.error_score = search.scoring, search.error_score
        self.verbose = search.verbose
        self.front, self.prefix, machine = _unpack(search.estimator)
        self.machine, self.classes = clone(machine), classes
        self.metric = _metrics(classes).get(self.scoring, "")
        self.losses = search._breaks_ties and bool(classes)
        self.by_row = False  # leave-one-out, for which there are shortcuts
        self.validations: list[CrossValidation] = []
        self.settings: list[Setting] = []
        self.tables: list[Floats] = []  # for each setting: score, loss and two times, by fold
        self.faults: list[tuple[type[Warning], str]] = []

    @classmethod
    def of(cls, search: Any, X: Any, y: Any, params: dict[str, Any]) -> SharedFolds | None:
        """None, if this search needs scikit-learn's own loop."""
        machine = _unpack(search.estimator)[2]
        ours = isinstance(machine, Machine) and type(machine).__module__.startswith("svmlab.")
        plain = isinstance(search.scoring, str | None) and not search.return_train_score
        if not (ours and plain and y is not None and params.keys() <= {"groups"}):
            return None
        if is_classifier(machine):
            classes, targets = np.unique(column_or_1d(y), return_inverse=True)
        elif is_regressor(machine):
            classes, targets = np.empty(0), column_or_1d(y, dtype=np.float64)
        else:
            return None
        shared = cls(search, classes.tolist())
        if not (shared.metric and shared._accepts(ParameterGrid(search.param_grid).param_grid)):
            return None
        folds = check_cv(search.cv, y, classifier=bool(shared.classes))
        numbers = np.arange(len(targets))
        splits = [(numbers[a], numbers[b]) for a, b in folds.split(X, y, params.get("groups"))]
        if not (splits and search.param_grid != []):
            raise InputError("nothing to search: cv gave no splits, or param_grid is an empty list")
        if not all(len(train) and len(test) for train, test in splits):
            raise InputError("cv gave a split with no training rows or no test rows")
        shared._prepare(X, y, targets, splits)
        shared.by_row = type(folds) is LeaveOneOut and shared.front is None
        return shared

    @property
    def n_splits(self) -> int:
        return sum(len(validation.splits) for validation in self.validations)

    def _accepts(self, grids: list[Mapping[str, Any]]) -> bool:
        """Whether only the machine is tuned, with values that its `fit` would take as they are."""
        own = self.machine.get_params()
        if any(key not in {self.prefix + name for name in own} for axes in grids for key in axes):
            return False
        changes = [(k.removeprefix(self.prefix), v) for a in grids for k in a for v in a[k]]
        for key, value in [*own.items(), *changes]:
            try:
                validate_parameter_constraints(
                    self.machine._parameter_constraints, {key: value}, ""
                )
            except ValueError:
                return False
            if isinstance(value, dict) and not all(k in self.classes and value[k] for k in value):
                return False
        kernels = [own["kernel"], *(value for key, value in changes if key == "kernel")]
        return "precomputed" not in kernels or (len(kernels) == 1 and self.front is None)

    def _prepare(self, X: Any, y: Any, targets: Array, splits: list[Split]) -> None:
        """One validation for all the folds or, behind a pipeline's other steps, one for each."""
        machine, decide = self.machine, self.losses or self.metric == "auc"
        vars(machine).update(self._coded(machine.get_params(), ""))

        def add(X: Any, order: Any, splits: list[Split]) -> None:
            X, _ = machine._check_training_data(X, np.asarray(y)[order])
            precomputed = machine.kernel == "precomputed"
            if precomputed and X.shape[0] != X.shape[1]:
                raise InputError(f"a precomputed kernel must be a square matrix, not {X.shape}")
            sample = Sample(as_rows(X, precomputed), targets[order], Coding(len(self.classes)))
            self.validations.append(CrossValidation(Recipe(machine), sample, splits, decide))

        if self.front is None:
            return add(X, slice(None), splits)
        X, y = indexable(X, y)
        for train, test in splits:
            front = clone(self.front)
            seen = front.fit_transform(_safe_indexing(X, train), _safe_indexing(y, train))
            rows = _stacked(seen, front.transform(_safe_indexing(X, test)))
            places = np.split(np.arange(rows.shape[0]), [len(train)])
            add(rows, np.concatenate([train, test]), [(places[0], places[1])])
        return None

    def _coded(self, setting: Setting, prefix: str) -> Setting:
        """A setting as the machine takes it here, where the classes are codes."""
        coded = {key.removeprefix(prefix): value for key, value in setting.items()}
        if isinstance(weights := coded.get("class_weight"), dict):
            coded["class_weight"] = {self.classes.index(k): v for k, v in weights.items()}
        return coded

    def evaluate(self, candidates: Any) -> dict[str, Any]:
        """Score more candidates. Returns what a search needs to know of all so far."""
        settings = list(candidates)
        coded = [self._coded(setting, self.prefix) for setting in settings]
        self.tables += along_paths(Recipe(self.machine), coded, self._path)
        self.settings += settings
        score, loss = np.mean(self.tables, axis=2).T[:2]
        return {"params": self.settings, "mean_test_score": score, "mean_test_loss": loss}

    def _path(self, shared: Setting, path: list[Setting]) -> Any:
        def tables(validation: CrossValidation) -> list[Floats]:
            y = validation.sample.y
            parts = self._shortcut(shared, path) or validation.folds(shared, path)
            return [self._table(part, y[part.rows]) for part in parts]

        found = np.concatenate(pmap(tables, self.validations)).transpose(1, 2, 0)
        for setting, table in zip(path, found, strict=True) if self.verbose else ():
            sys.stdout.write(f"{shared | setting}: {table[0].mean():.4g}\n")
        return found

    def _shortcut(self, shared: Setting, path: list[Setting]) -> list[Outputs]:
        """Each row's outputs, if no row moves the kernel and no fit has a fault; else nothing."""
        if not self.by_row:
            return []
        machine = Recipe(self.machine).at(shared).solver
        if machine.gamma != "scale" or machine.kernel in ("linear", "precomputed"):
            with suppress(InputError):
                outputs = left_out(machine, self.validations[0].sample, path)
                return [] if outputs.doubtful else outputs.by_row()
        return []

    def _scores(self, part: Outputs, y: Array) -> Floats:
        """With scikit-learn's signs, and its values where ours are undefined."""
        positive = 1 if self.scoring in _OF_CLASS_ONE else None
        found = scores.score(self.metric, y, part.predicted, part.decisions, positive)
        if self.metric in ("rmse", "mae"):
            return -(found**2) if self.scoring == "neg_mean_squared_error" else -found
        if self.metric == "r2" and len(y) > 1 and not np.ptp(y):
            return (part.predicted == y).all(axis=1).astype(float)
        return np.nan_to_num(found) if self.metric == "sensitivity" else found

    def _table(self, part: Outputs, y: Array) -> Floats:
        count = len(part.predicted)
        table = np.zeros((count, 4))
        table[:, 2:] = part.fit_s / count, part.predict_s / count
        table[:, 0] = self._scores(part, y)
        if self.losses and part.decisions is not None:
            table[:, 1] = hinge(y, part.decisions)
        for place, why in part.failed.items():
            if self.error_score == "raise":
                raise InputError(why)
            table[place, 0] = self.error_score
            self.faults.append((FitFailedWarning, why))
        self.faults += [(ConvergenceWarning, why) for why in part.doubtful.values()]
        return table

    def results(self) -> dict[str, Any]:
        """`cv_results_`. A path's time is shared equally among its settings."""
        score, loss, fit_time, score_time = np.moveaxis(np.array(self.tables), 1, 0)
        self._warn(score.size)
        results: dict[str, Any] = {}
        for name, values in {"fit_time": fit_time, "score_time": score_time}.items():
            results |= {f"mean_{name}": values.mean(axis=1), f"std_{name}": values.std(axis=1)}
        for key in dict.fromkeys(key for setting in self.settings for key in setting):
            results[f"param_{key}"] = _column(self.settings, key)
        results["params"] = self.settings
        results |= {f"split{fold}_test_score": values for fold, values in enumerate(score.T)}
        mean = np.ascontiguousarray(score).mean(axis=1)
        ranks = rankdata(np.where(np.isnan(mean), np.inf, -mean), "min").astype(np.int32)
        results |= {"mean_test_score": mean, "std_test_score": score.std(axis=1)}
        results["rank_test_score"] = ranks
        return results | {"mean_test_loss": loss.mean(axis=1)} if self.losses else results

    def _warn(self, fits: int) -> None:
        for kind, verb in (FitFailedWarning, "failed"), (ConvergenceWarning, "are in doubt"):
            reasons = sorted(why for fault, why in self.faults if fault is kind)
            if kind is FitFailedWarning and len(reasons) == fits:
                raise InputError(f"all {fits} fits failed: {reasons[0]}")
            if reasons:
                warnings.warn(f"{len(reasons)} of {fits} fits {verb}: {reasons[0]}", kind, 4)


def _unpack(estimator: Any) -> tuple[Pipeline | None, str, Any]:
    """A pipeline's leading steps, the prefix of its last step's parameters, and that step."""
    if type(estimator) is Pipeline and len(estimator.steps) > 1:
        return estimator[:-1], estimator.steps[-1][0] + "__", estimator[-1]
    return None, "", estimator


def _metrics(classes: list[Any]) -> dict[Any, str]:
    if len(classes) != 2:
        return _MANY_CLASSES if classes else _VALUES
    return _TWO_CLASSES | _OF_CLASS_ONE if classes[1] == 1 else _TWO_CLASSES


def _stacked(*blocks: Any) -> Any:
    arrays = [check_array(block, accept_sparse="csr") for block in blocks]
    return sparse.vstack(arrays) if any(map(sparse.issparse, arrays)) else np.vstack(arrays)


def _column(settings: list[Setting], key: str) -> Array:
    values = [setting[key] for setting in settings if key in setting]
    numbers = all(isinstance(value, (int, float, np.number)) for value in values)
    present = np.array(values) if numbers else np.fromiter(values, object, len(values))
    column = np.ma.masked_all(len(settings), present.dtype)
    column[[key in setting for setting in settings]] = present
    return column
