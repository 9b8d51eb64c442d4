"""What all machines share: input checks, kernels, weights, and `fit` as a path of length one."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from functools import cache
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from svmlab.arrays import Array, Floats, Ints
from svmlab.errors import InputError
from svmlab.kernels.functions import NAMES, Kernel
from svmlab.kernels.gram import Gram, require_memory
from svmlab.kernels.rows import Rows, as_rows
from svmlab.machines import multiclass
from svmlab.machines.path import Path, Planes
from svmlab.threads import checkpoint, one_blas_thread, pmap

Settings = Sequence[dict[str, Any]]
Solve = Callable[[Gram, Floats, Floats, Settings, Planes | None], Planes]

POSITIVE = Interval(Real, 0, None, closed="neither")
THREAD_ROWS = 400  # smaller two-class problems mostly hold the GIL, so threads would only queue


def _plain(X: Any) -> bool:
    """Whether X would pass scikit-learn's checks unchanged, which take as long as a small fit."""
    simple = type(X) is np.ndarray and X.dtype == np.float64 and X.size > 0
    return simple and bool(np.isfinite(X).all())


class Machine(BaseEstimator):
    """A kernel machine. Subclasses give their parameters and `solve`."""

    kernel: Any
    gamma: Any
    degree: int
    coef0: float
    path_keys: ClassVar[tuple[str, ...]] = ("C",)  # the parameters that may vary along a path
    scheme: ClassVar[str] = "regression"
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "kernel": [StrOptions({*NAMES, "precomputed"}), callable],
        "gamma": [StrOptions({"scale", "auto"}), Interval(Real, 0, None, closed="left")],
        "degree": [Interval(Integral, 0, None, closed="left")],
        "coef0": [Interval(Real, None, None, closed="neither")],
    }

    @classmethod
    @cache
    def _get_param_names(cls) -> list[str]:
        """Reading the signature afresh would be a sixth of a small fit."""
        return super()._get_param_names()

    def solve(
        self, gram: Gram, targets: Floats, weights: Floats, settings: Settings, start: Planes | None
    ) -> Planes:
        """One problem at each setting. Weights are positive; `start` is on the same data."""
        raise NotImplementedError

    def make_kernel(self, rows: Rows, weights: Floats | None = None) -> Kernel:
        """The kernel for these training rows, with `gamma` as a number."""
        if callable(self.kernel):
            return Kernel("callable", function=self.kernel)
        if self.kernel in ("linear", "precomputed"):
            return Kernel(self.kernel)
        gamma = self.gamma
        if gamma == "auto":
            gamma = 1 / rows.width
        elif gamma == "scale":
            with one_blas_thread, np.errstate(over="ignore", invalid="ignore"):
                spread = rows.width * rows.variance(weights)
            if not spread < np.inf:
                raise InputError("overflow in the variance of the features; scale the data")
            gamma = 1 / spread if spread > 1e-300 else 1.0
        return Kernel(self.kernel, float(gamma), int(self.degree), float(self.coef0))

    def fit_path(
        self,
        gram: Gram,
        y: Array,
        weights: Floats | None,
        settings: Settings,
        start: Path | None = None,
        solve: Solve | None = None,
    ) -> Path:
        """Fit at each of `settings`, which override `path_keys`. Nothing is checked or stored.

        `start` is a path on any view of the same data. `solve` stands in for `self.solve`.
        """
        own = {key: getattr(self, key) for key in self.path_keys}
        settings = [own | setting for setting in settings]
        weights = self.row_weights(y, weights)
        if not weights.all():
            present = weights.nonzero()[0]
            gram, y, weights = gram.take(present), y[present], weights[present]
        scheme, classes, codes, problems = self.problems(y)
        fits = start is not None and np.array_equal(start.classes, classes)

        def run(number: int) -> Planes:
            rows, targets = problems[number]
            part, shares = (gram, weights) if rows is None else (gram.take(rows), weights[rows])
            before = start.parts[number] if start is not None and fits else None
            if len(problems) > 1:
                checkpoint(f"two-class problem {number + 1} of {len(problems)}")
            return (solve or self.solve)(part, targets, shares, settings, before)

        size = max(len(targets) for _, targets in problems) * len(settings)
        with one_blas_thread:
            parts = list((pmap if size > THREAD_ROWS else map)(run, range(len(problems))))
        return Path(gram, scheme, classes, codes, [rows for rows, _ in problems], parts)

    def row_weights(self, y: Array, weights: Floats | None) -> Floats:
        return np.ones(len(y)) if weights is None else weights

    def problems(self, y: Array) -> tuple[str, Array, Ints | None, list[tuple[Any, Floats]]]:
        """The scheme, the classes, each row's code, and each problem's rows and targets."""
        return self.scheme, np.array([-1, 1]), None, [(None, np.array(y, np.float64))]

    def _check_training_data(self, X: Any, y: Any) -> tuple[Any, Array]:
        if _plain(X) and X.ndim == 2 and self._plain_target(y) and y.shape == (len(X),):
            self.n_features_in_ = X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
            return X, y
        numeric = not isinstance(self, ClassifierMixin)
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64, y_numeric=numeric)
        if not numeric:
            check_classification_targets(y)
        return X, y

    def _plain_target(self, y: Any) -> bool:
        return _plain(y)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to X and y. A whole-number weight equals that many copies of the row."""
        self._validate_params()
        X, y = self._check_training_data(X, y)
        if self.kernel == "precomputed" and X.shape[0] != X.shape[1]:
            raise InputError(f"a precomputed kernel must be a square matrix; this is {X.shape}")
        weights = None
        if sample_weight is not None:
            weights = _check_sample_weight(
                sample_weight, X, dtype=np.float64, ensure_non_negative=True
            )
        rows, self.shape_fit_ = as_rows(X, self.kernel == "precomputed"), X.shape
        kernel = self.make_kernel(rows, self._counts(y, weights))
        path = self.fit_path(Gram(rows, kernel), y, weights, [{}])
        if path.refused:
            raise InputError(path.refused[0])
        self._keep(path, y, weights)
        if path.warned:
            warnings.warn(path.warned[0], UserWarning, stacklevel=2)
        if not self.converged_:
            message = f"{type(self).__name__} stopped before it converged; scale the data, "
            warnings.warn(message + "or raise tol or max_iter", ConvergenceWarning, stacklevel=2)
        return self

    def _counts(self, y: Array, weights: Floats | None) -> Floats | None:
        """How often each row counts towards `gamma="scale"`."""
        return weights

    def _keep(self, path: Path, y: Array, weights: Floats | None) -> None:
        self.solution_ = path.solution(0)
        self.converged_ = self.solution_.converged
        self.algorithm_ = self.solution_.algorithm
        self.notes_ = path.notes
        self.n_iter_: Any = np.array([max(part.n_iter[0], 1) for part in path.parts])
        if not isinstance(self, ClassifierMixin):
            self.n_iter_ = int(self.n_iter_[0])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "solution_")

    def _checked(self, X: Any) -> Any:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        plain = _plain(X) and X.shape[1:] == (self.n_features_in_,)
        if plain and not hasattr(self, "feature_names_in_"):
            return X
        return validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)

    def predict(self, X: Any) -> Array:
        X = self._checked(X)
        return self.solution_.predict(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags


class Classifier(ClassifierMixin, Machine):
    """A two-class machine, with class weights and any number of classes."""

    multiclass: str
    class_weight: Any = None
    _parameter_constraints: ClassVar[dict[str, Any]] = Machine._parameter_constraints | {
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "multiclass": [StrOptions({"ovo", "ovr"})],
    }

    def _class_factors(self, classes: Array, totals: Floats) -> Floats:
        if self.class_weight == "balanced":
            present = totals > 0
            return present * totals.sum() / (present.sum() * np.where(present, totals, 1))
        factors = np.array([(self.class_weight or {}).get(c, 1.0) for c in classes.tolist()], float)
        if not (np.isfinite(factors) & (factors >= 0)).all():
            raise InputError(f"class weights must be finite and not negative: {self.class_weight}")
        return factors

    def row_weights(self, y: Array, weights: Floats | None) -> Floats:
        """Sample weights times class weights."""
        weights = super().row_weights(y, weights)
        if self.class_weight is None:
            return weights
        classes, codes = np.unique(y, return_inverse=True)
        return weights * self._class_factors(classes, np.bincount(codes, weights))[codes]

    def problems(self, y: Array) -> tuple[str, Array, Ints | None, list[tuple[Any, Floats]]]:
        classes = np.unique(y)
        codes, count = classes.searchsorted(y), len(classes)
        if count < 2:
            raise InputError(
                f"a classifier needs two classes or more, but there is {count} class "
                "(a row whose sample_weight or class weight is 0 does not count)"
            )
        if count > 2:
            overhead = 1000 * count**2 / 2 if self.multiclass == "ovo" else 0
            require_memory(40 * count * len(y) + overhead, f"a fit on {count:,} classes")
        scheme = "binary" if count == 2 else self.multiclass
        return scheme, classes, codes, multiclass.problems(codes, count, scheme)

    def _plain_target(self, y: Any) -> bool:
        return type(y) is np.ndarray and y.dtype.kind in "iubU"

    def _counts(self, y: Array, weights: Floats | None) -> Floats | None:
        if not isinstance(self.class_weight, dict):
            return weights
        labels = set(np.unique(y).tolist())
        if (unknown := self.class_weight.keys() - labels) and labels - self.class_weight.keys():
            raise InputError(f"class_weight names {list(unknown)}, but the classes are {labels}")
        present = self.row_weights(y, weights) > 0
        if not present.any():
            raise InputError("every class has weight zero")
        return present * (1.0 if weights is None else weights)

    def _keep(self, path: Path, y: Array, weights: Floats | None) -> None:
        super()._keep(path, y, weights)
        self.classes_, self.class_weight_ = path.classes, np.ones(len(path.classes))
        if self.class_weight is not None:
            totals = np.array(
                [np.sum(y == c if weights is None else weights[y == c]) for c in path.classes]
            )
            self.class_weight_ = self._class_factors(path.classes, totals)

    def decision_function(self, X: Any) -> Floats:
        """Positive for `classes_[1]`; with more than two classes, a column for each."""
        X = self._checked(X)
        return self.solution_.decide(X)
