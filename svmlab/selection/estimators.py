"""The searches as scikit-learn estimators.

For svmlab's machines, alone or at the end of a pipeline, they share work along paths. Whatever
else `GridSearchCV` accepts (another estimator, a scorer of your own, sample weights) goes through
scikit-learn's loop, fit by fit.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from numbers import Integral
from time import perf_counter
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.utils._param_validation import Interval

from svmlab import threads
from svmlab.errors import InputError
from svmlab.selection.search import Trial, ranked, simplex_search
from svmlab.selection.shared_folds import SharedFolds
from svmlab.selection.space import Setting, grid
from svmlab.spec.catalogue import KERNELS, SOLVERS


class GridSearch(GridSearchCV):
    """`GridSearchCV`, with the same folds and results, sharing kernels and warm starts.

    `n_jobs=None` uses every core for svmlab's machines, as their own `fit` does.
    """

    _breaks_ties: ClassVar[bool] = False

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Search, then refit the best setting. `params` go to the splitter and to each fit."""
        self._validate_params()
        shared = SharedFolds.of(self, X, y, params)
        if shared is None:
            return super().fit(X, y, **params)
        with threads.limit(self.n_jobs if (self.n_jobs or 0) > 0 else threads.thread_count()):
            self._run_search(shared.evaluate)
            self.cv_results_ = results = shared.results()
            self.n_splits_, self.multimetric_ = shared.n_splits, False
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

    def _run_search(self, evaluate_candidates: Callable[..., dict[str, Any]]) -> None:
        evaluate_candidates(ParameterGrid(self.param_grid))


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
        verbose: int = 0,
        error_score: Any = np.nan,
        return_train_score: bool = False,
    ) -> None:
        common = {"scoring": scoring, "n_jobs": n_jobs, "refit": refit, "error_score": error_score}
        super().__init__(estimator, param_grid, cv=cv, verbose=verbose, **common)
        self.budget, self.return_train_score = budget, return_train_score

    def _run_search(self, evaluate_candidates: Callable[..., dict[str, Any]]) -> None:
        outcomes: list[ValueError | None] = []

        def judge(settings: list[Setting]) -> list[Trial]:
            try:
                results = evaluate_candidates(settings)
            except ValueError as error:  # scikit-learn's loop raises if no fit of a call succeeds
                if self.error_score == "raise" or "fits failed" not in str(error):
                    raise
                outcomes.append(error)
                warnings.warn(f"every fit failed at {settings}", FitFailedWarning, stacklevel=1)
                return list(map(Trial, settings))
            outcomes.append(None)
            metric = "score" if "mean_test_score" in results else self.refit
            return _trials(results, metric)[-len(settings) :]

        for axes in ParameterGrid(self.param_grid).param_grid:
            keys = [key for key in axes if key.rpartition("__")[2] == "kernel"]
            for kernels in grid({key: axes[key] for key in keys}):
                simplex_search(judge, _for_kernel(axes, kernels), self.budget)
        if outcomes and all(outcomes):
            raise InputError(str(outcomes[0]))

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
        for name in ("gamma", "degree", "coef0"):
            if kernel in KERNELS and not SOLVERS["smo"].applies(name, [kernel]):
                found.pop(key.removesuffix("kernel") + name, None)
    return found
