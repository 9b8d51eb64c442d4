"""The searches as scikit-learn estimators.

For svmlab's machines they share work along paths. Whatever else `GridSearchCV` accepts (another
estimator, a scorer of your own, sample weights) goes through scikit-learn's loop, fit by fit.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from numbers import Integral
from time import perf_counter
from typing import Any, ClassVar, Self

import numpy as np
from scipy.stats import rankdata
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, ParameterGrid, check_cv
from sklearn.utils._param_validation import Interval, validate_parameter_constraints

from svmlab import threads
from svmlab.arrays import Array, Floats
from svmlab.errors import InputError
from svmlab.kernels.rows import as_rows
from svmlab.machines.base import Machine
from svmlab.selection import scores
from svmlab.selection.recipe import Coding, Recipe, Sample
from svmlab.selection.search import Trial, ranked, simplex_search
from svmlab.selection.space import Setting, grid
from svmlab.selection.validation import CrossValidation, Outputs, along_paths

_USED_BY = {
    "gamma": ("poly", "rbf", "exponential", "sigmoid"),
    "degree": ("poly",),
    "coef0": ("poly", "sigmoid"),
}
_SAME_NAME = {name: name for name in ("accuracy", "balanced_accuracy")}
_MANY_CLASSES = _SAME_NAME | {None: "accuracy", "f1_macro": "f1", "matthews_corrcoef": "mcc"}
_TWO_CLASSES = {"roc_auc": "auc"}
_ZERO_AND_ONE = {"f1": "f1", "precision": "precision", "recall": "sensitivity"}
_VALUES = {
    None: "r2",
    "r2": "r2",
    "neg_root_mean_squared_error": "rmse",
    "neg_mean_squared_error": "mse",
    "neg_mean_absolute_error": "mae",
}


class GridSearch(GridSearchCV):
    """`GridSearchCV`, with the same folds and results, sharing kernels and warm starts.

    `n_jobs=None` uses every core for svmlab's machines, as their own `fit` does.
    """

    _breaks_ties: ClassVar[bool] = False

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Search, then refit the best setting. `params` go to the splitter and to each fit."""
        self._validate_params()
        shared = _SharedFolds.of(self, X, y, params)
        if shared is None:
            return super().fit(X, y, **params)
        with threads.limit(self.n_jobs if (self.n_jobs or 0) > 0 else None):
            self._run_search(shared.evaluate)
            self.cv_results_ = results = shared.results()
            self.n_splits_, self.multimetric_ = len(shared.folds.splits), False
            self.scorer_ = check_scoring(self.estimator, self.scoring)
            self.best_index_ = self._select_best_index(self.refit, "score", results)
            self.best_params_ = results["params"][self.best_index_]
            if not callable(self.refit):
                self.best_score_ = results["mean_test_score"][self.best_index_]
            if self.refit:
                began = perf_counter()
                best = clone(self.estimator).set_params(**self.best_params_)
                self.best_estimator_, self.refit_time_ = best.fit(X, y), perf_counter() - began
                if hasattr(best, "feature_names_in_"):
                    self.feature_names_in_ = best.feature_names_in_
        return self

    def _grids(self) -> list[Mapping[str, Any]]:
        return list(ParameterGrid(self.param_grid).param_grid)


class SimplexSearch(GridSearch):
    """Nelder-Mead over the logarithms of the continuous parameters, once for each kernel.

    `param_grid` is as for `GridSearch`, but a list of positive floats (or of any positive numbers,
    for `C`, `gamma` and their like) gives only the ends of a range. `budget` is the most
    evaluations for each kernel. `cv_results_` is the trace, in order. Of settings that tie, the
    one with the least held-out hinge loss wins.
    """

    _breaks_ties = True
    _parameter_constraints: ClassVar[dict[str, Any]] = GridSearch._parameter_constraints | {
        "budget": [Interval(Integral, 1, None, closed="left"), None]
    }

    def __init__(
        self,
        estimator: Any,
        param_grid: Any,
        *,
        budget: int | None = None,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        error_score: Any = np.nan,
    ) -> None:
        common = {"scoring": scoring, "n_jobs": n_jobs, "refit": refit, "error_score": error_score}
        super().__init__(estimator, param_grid, cv=cv, **common)
        self.budget = budget

    def _run_search(self, evaluate_candidates: Callable[..., dict[str, Any]]) -> None:
        def judge(settings: list[Setting]) -> list[Trial]:
            several = isinstance(self.scoring, list | tuple | dict)
            results = evaluate_candidates(settings)
            return _trials(results, self.refit if several else "score")[-len(settings) :]

        for axes in self._grids():
            keys = [key for key in axes if key.rpartition("__")[2] == "kernel"]
            for kernels in grid({key: axes[key] for key in keys}):
                simplex_search(judge, _for_kernel(axes, kernels), self.budget)

    @staticmethod
    def _select_best_index(refit: Any, refit_metric: str, results: dict[str, Any]) -> int:
        if callable(refit):
            return GridSearchCV._select_best_index(refit, refit_metric, results)
        trials = _trials(results, refit_metric)
        return trials.index(ranked(trials)[0])


def _trials(results: dict[str, Any], metric: str) -> list[Trial]:
    if (merits := results.get(f"mean_test_{metric}")) is None:
        raise InputError("with several scores, `refit` must name the one to search by")
    losses = results.get("mean_test_loss", np.zeros(len(merits)))
    return list(map(Trial, results["params"], merits.tolist(), losses.tolist()))


def _for_kernel(axes: Mapping[str, Any], kernels: Setting) -> dict[str, list[Any]]:
    """The axes with each kernel fixed, less the parameters that it does not use."""
    found = {key: list(values) for key, values in axes.items()}
    for key, kernel in kernels.items():
        found[key] = [kernel]
        for name, users in _USED_BY.items():
            if kernel in ("linear", *_USED_BY["gamma"]) and kernel not in users:
                found.pop(key.removesuffix("kernel") + name, None)
    return found


class _SharedFolds:
    """A search's folds, scored through `CrossValidation`."""

    def __init__(self, search: GridSearch, folds: CrossValidation, metric: str) -> None:
        self.folds, self.metric, self.error_score = folds, metric, search.error_score
        self.positive = 1 if search.scoring in _ZERO_AND_ONE else None
        self.losses = search._breaks_ties and folds.decide
        self.settings: list[Setting] = []
        self.tables: list[Floats] = []  # for each setting: score, loss and two times, by fold
        self.faults: list[tuple[type[Warning], str]] = []

    @classmethod
    def of(cls, search: GridSearch, X: Any, y: Any, params: dict[str, Any]) -> _SharedFolds | None:
        """None, if this search needs scikit-learn's own loop."""
        machine = search.estimator
        plain = isinstance(search.scoring, str | None) and not search.return_train_score
        if not (plain and params.keys() <= {"groups"} and _can_share(machine, search._grids())):
            return None
        machine = clone(machine)
        X, y = machine._check_training_data(X, y)
        precomputed = machine.kernel == "precomputed"
        if precomputed and X.shape[0] != X.shape[1]:
            return None
        coding, targets, metrics = Coding(), y.astype(float) if is_regressor(machine) else y, _VALUES
        if is_classifier(machine):
            classes, targets = np.unique(y, return_inverse=True)
            coding, metrics = Coding(len(classes)), _class_metrics(classes.tolist())
        if search.scoring not in metrics:
            return None
        metric = metrics[search.scoring]
        cv = check_cv(search.cv, y, classifier=is_classifier(machine))
        splits = [_as_numbers(split, len(y)) for split in cv.split(X, y, params.get("groups"))]
        sample = Sample(as_rows(X, precomputed), targets, coding)
        decide = metric == "auc" or (search._breaks_ties and is_classifier(machine))
        return cls(search, CrossValidation(Recipe(machine), sample, splits, decide), metric)

    def evaluate(self, candidates: Any, **unused: Any) -> dict[str, Any]:
        candidates = list(candidates)
        self.tables += along_paths(self.folds.recipe, candidates, self._path)
        self.settings += candidates
        score, loss = np.mean(self.tables, axis=2).T[:2]
        return {"params": self.settings, "mean_test_score": score, "mean_test_loss": loss}

    def _path(self, shared: Setting, path: list[Setting]) -> Any:
        return np.stack([self._table(part) for part in self.folds.folds(shared, path)], axis=2)

    def _table(self, part: Outputs) -> Floats:
        y, count = self.folds.sample.y[part.rows], len(part.predicted)
        table = np.zeros((count, 4))
        table[:, 2:] = part.fit_s / count, part.predict_s / count
        name = "rmse" if self.metric == "mse" else self.metric
        found = scores.score(name, y, part.predicted, part.decisions, self.positive)
        table[:, 0] = {"mse": -(found**2), "rmse": -found, "mae": -found}.get(self.metric, found)
        if self.losses and part.decisions is not None:
            table[:, 1] = scores.hinge(y, part.decisions)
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


def _can_share(machine: Any, grids: list[Mapping[str, Any]]) -> bool:
    """Whether it is one of our machines, and every setting is one that `fit` would accept."""
    ours = isinstance(machine, Machine) and type(machine).__module__.startswith("svmlab.")
    if not (ours and (is_classifier(machine) or is_regressor(machine))):
        return False
    own = machine.get_params()
    changes = [(key, value) for axes in grids for key, values in axes.items() for value in values]
    for key, value in [*own.items(), *changes]:
        by_label = isinstance(value, dict)
        retypes = key == "kernel" and (value == "precomputed") != (own[key] == "precomputed")
        if key not in own or by_label or retypes:
            return False
        try:
            validate_parameter_constraints(machine._parameter_constraints, {key: value}, "")
        except ValueError:
            return False
    return True


def _class_metrics(classes: list[Any]) -> dict[Any, str]:
    metrics = _MANY_CLASSES | _TWO_CLASSES if len(classes) == 2 else _MANY_CLASSES
    return metrics | _ZERO_AND_ONE if classes[1:] == [1] else metrics


def _as_numbers(split: Any, n: int) -> Any:
    """A splitter may give lists or masks."""
    return tuple(np.arange(n)[rows] for rows in split)


def _column(settings: list[Setting], key: str) -> Array:
    values = [setting.get(key) for setting in settings]
    column = np.fromiter(values, object, len(values))
    if all(isinstance(value, (int, float, np.number)) for value in values):
        column = np.array(values)
    return np.ma.masked_array(column, [key not in setting for setting in settings])
