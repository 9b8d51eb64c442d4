"""Other people's estimators and reducers, made to look like ours: build one, then fit it."""

from __future__ import annotations

from collections import defaultdict
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from svmlab.arrays import Array, Features, Floats, Ints, Shifted
from svmlab.errors import InputError
from svmlab.kernels.functions import Kernel
from svmlab.kernels.gram import Gram, require_memory
from svmlab.reducers.base import Consult, Reducer


def _plain(X: Features) -> Any:
    """A copy that scikit-learn takes and may write into. Centred rows are no longer sparse."""
    if not isinstance(X, Shifted):
        return X.copy()
    if not X.offset.any():
        return sparse.csr_matrix(
            (X.matrix.data, X.matrix.indices, X.matrix.indptr), X.shape, copy=True
        )
    require_memory(
        8 * X.shape[0] * X.shape[1],
        "Scaled sparse rows for another library's class (`scale: none` keeps them sparse)",
    )
    return X.toarray()


@dataclass
class Foreign:
    """A class and its arguments, from which each fit gets a new instance."""

    kind: type
    params: dict[str, Any]
    seed: int

    def build(self) -> Any:
        """Keys like `step__C` reach inside. Any `random_state` that is None gets the seed."""
        params = deepcopy(self.params)
        nested = {key: params.pop(key) for key in self.params if "__" in key}
        instance = self.kind(**params)
        if hasattr(instance, "get_params"):
            unset = (key for key, value in instance.get_params().items() if value is None)
            seeds = {key: self.seed for key in unset if key.split("__")[-1] == "random_state"}
            instance.set_params(**seeds | nested)
        elif getattr(instance, "random_state", 0) is None:
            instance.random_state = self.seed
        return instance


@dataclass
class ForeignFit:
    """A fitted estimator, with the names of a `Solution`."""

    estimator: Any
    support: Ints
    classes: Ints | None  # None for regression
    converged: bool = True

    @property
    def algorithm(self) -> str:
        return type(self.estimator).__name__

    def predict(self, X: Features) -> Array:
        predicted = np.asarray(self.estimator.predict(_plain(X))).reshape(X.shape[0])
        if self.classes is None:
            return predicted
        if strangers := set(predicted.tolist()) - set(self.classes.tolist()):
            raise InputError(
                f"{self.algorithm} predicted {strangers.pop()!r}, but a classifier must predict "
                "the class codes that it was fitted on"
            )
        return predicted.astype(self.classes.dtype)

    def decide(self, X: Features) -> Floats | None:
        if hasattr(self.estimator, "decision_function"):
            return np.asarray(self.estimator.decision_function(_plain(X)))
        if not hasattr(self.estimator, "predict_proba"):
            return None
        chances = np.asarray(self.estimator.predict_proba(_plain(X)))
        return chances[:, 1] - chances[:, 0] if chances.shape[1] == 2 else chances


@dataclass
class ForeignPath:
    """One fit, with the names of a `Path`."""

    fit: ForeignFit
    classes: Ints | None
    refused: dict[int, str] = field(default_factory=dict)
    warned: dict[int, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    converged: Array = field(default_factory=lambda: np.ones(1, bool))

    def solution(self, place: int) -> ForeignFit:
        return self.fit

    def predict(self, other: Gram) -> Array:
        return self.fit.predict(other.rows.features())[None]

    def decide(self, other: Gram) -> Floats | None:
        decisions = self.fit.decide(other.rows.features())
        return None if decisions is None else decisions[None]


class ForeignSolver(Foreign):
    """Gives a scikit-learn estimator a `Machine`'s `fit_path`, for paths of one setting."""

    path_keys: ClassVar[tuple[str, ...]] = ()

    def make_kernel(self, rows: Any, weights: None = None) -> Kernel:
        return Kernel("linear")  # never evaluated: the Gram only carries the rows

    def fit_path(self, gram: Gram, y: Array, *unused: Any) -> ForeignPath:
        estimator = self.build()
        estimator.fit(_plain(gram.rows.features()), y.copy())
        support = gram.rows.index[getattr(estimator, "support_", slice(0))]
        classes = np.unique(y) if y.dtype.kind != "f" else None
        converged = bool(np.all(getattr(estimator, "converged_", True)))
        fit = ForeignFit(estimator, support, classes, converged)
        return ForeignPath(fit, classes, converged=np.array([converged]))


class ForeignReducer(Foreign, Reducer):
    """Turns a class with `fit_resample` into a choice of rows."""

    def select(self, X: Features, y: Ints, consult: Consult | None = None) -> Ints:
        sampler = self.build()
        kept = sampler.fit_resample(_plain(X), y.copy())
        if hasattr(sampler, "sample_indices_"):
            return np.sort(np.arange(len(y))[sampler.sample_indices_])
        places = defaultdict(list)
        for place, row in enumerate(_identities(_plain(X), y)):
            places[row].append(place)
        try:
            return np.sort(np.array([places[row].pop() for row in _identities(*kept)], int))
        except IndexError:
            raise InputError(
                f"{type(sampler).__name__} made new rows, but a reducer may only choose among the "
                "training rows; put it inside an {estimator: ...} solver of your own"
            ) from None


def _identities(X: Any, y: Array) -> list[tuple[Any, ...]]:
    rows = sparse.csr_array(X, dtype=float).tolil()
    return list(zip(map(tuple, rows.rows), map(tuple, rows.data), y, strict=True))
