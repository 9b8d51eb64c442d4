"""Schölkopf's one-class machine, scaled as in LIBSVM."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import OutlierMixin
from sklearn.utils.validation import validate_data

from svmlab.arrays import Array, Floats
from svmlab.machines.base import Settings
from svmlab.machines.dual_machine import SHARE, DualMachine, column
from svmlab.machines.path import Planes
from svmlab.solvers.dual import Answer, Dual


class OneClassSVM(OutlierMixin, DualMachine):
    """A region that leaves out at most a share `nu` of the rows: +1 inside it, −1 outside."""

    path_keys = ("nu",)
    scheme = "one-class"
    balanced = False
    _parameter_constraints: ClassVar[dict[str, Any]] = DualMachine._parameter_constraints | {
        "nu": [SHARE]
    }

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        max_iter: int = -1,
    ) -> None:
        self.nu = nu
        self.kernel, self.degree, self.gamma, self.coef0 = kernel, degree, gamma, coef0
        self.tol, self.max_iter = tol, max_iter

    def dual(self, targets: Floats, weights: Floats, settings: Settings) -> Dual:
        nu, n = column(settings, "nu"), len(targets)
        upper, totals = weights * np.ones_like(nu), nu * weights.sum(axis=1, keepdims=True)
        return Dual(np.zeros((1, n)), np.zeros(upper.shape), upper, totals, np.zeros(n, np.int64))

    def read(self, answer: Answer, planes: Planes, weights: Floats, settings: Settings) -> None:
        """Widen the region by the solver's error, so that rows on its edge are inside."""
        planes.intercept += answer.violation[:, None] + 1e-13 * np.abs(planes.intercept) + 1e-300

    def _check_training_data(self, X: Any, y: Any) -> tuple[Any, Array]:
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64)
        return X, np.ones(X.shape[0])

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        return super().fit(X, y, sample_weight)

    @property
    def offset_(self) -> Floats:
        return -self.intercept_

    def decision_function(self, X: Any) -> Floats:
        """Positive inside the region."""
        X = self._checked(X)
        return self.solution_.decide(X)

    def score_samples(self, X: Any) -> Floats:
        return self.decision_function(X) + self.offset_
