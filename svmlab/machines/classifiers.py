"""C-SVC and ν-SVC, scaled as in LIBSVM."""

from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval, StrOptions

from svmlab.arrays import Floats
from svmlab.kernels.gram import Gram
from svmlab.machines.base import Classifier, Settings
from svmlab.machines.dual_machine import SHARE, DualMachine, column, signed_box
from svmlab.machines.path import Planes
from svmlab.solvers import smo
from svmlab.solvers.dual import Answer, Dual

FINEST = 1e-11  # the tightest tolerance that a ν-SVC turns to by itself


class _DualClassifier(Classifier, DualMachine):
    decision_function_shape: str
    _parameter_constraints: ClassVar[dict[str, Any]] = (
        Classifier._parameter_constraints
        | DualMachine._parameter_constraints
        | {"decision_function_shape": [StrOptions({"ovr", "ovo"})]}
    )

    def decision_function(self, X: Any) -> Floats:
        """Positive for `classes_[1]`; with more classes a column for each, or for each pair."""
        X = self._checked(X)
        scheme = self.solution_.expansion.scheme
        if self.decision_function_shape == "ovr" or scheme == "binary":
            return self.solution_.decide(X)
        if scheme == "ovr":
            raise ValueError("decision_function_shape='ovo' needs multiclass='ovo'")
        return -self.solution_.margins(X)


class SVC(_DualClassifier):
    """The soft-margin classifier: minimise ½‖w‖² + C·Σ weightᵢ·max(0, 1 − yᵢf(xᵢ)).

    Parameters and fitted attributes mean what they do in scikit-learn. `C=inf` is the hard margin,
    and `multiclass` is "ovo" or "ovr". `kkt_violation_` is the certificate behind `converged_`.
    """

    local = True
    _parameter_constraints: ClassVar[dict[str, Any]] = _DualClassifier._parameter_constraints | {
        "C": [Interval(Real, 0, None, closed="right")]
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        class_weight: Any = None,
        max_iter: int = -1,
        multiclass: str = "ovo",
        decision_function_shape: str = "ovr",
    ) -> None:
        self.C, self.class_weight = C, class_weight
        self.kernel, self.degree, self.gamma, self.coef0 = kernel, degree, gamma, coef0
        self.tol, self.max_iter = tol, max_iter
        self.multiclass, self.decision_function_shape = multiclass, decision_function_shape

    def dual(self, targets: Floats, weights: Floats, settings: Settings) -> Dual:
        bounds = np.where(weights > 0, column(settings, "C"), 0.0) * weights
        totals, group = np.zeros((len(settings), 1)), np.zeros(len(targets), np.int64)
        return Dual(targets[None], *signed_box(bounds, targets), totals, group)

    def read(self, answer: Answer, planes: Planes, weights: Floats, settings: Settings) -> None:
        for s in answer.unbounded:
            planes.refused[s] = (
                "this kernel cannot separate the classes, so there is no hard margin; "
                "give C a finite value"
            )


class NuSVC(_DualClassifier):
    """The classifier whose `nu` is at least the share of margin errors and at most the share of
    support vectors. Otherwise as `SVC`, without class weights."""

    path_keys = ("nu",)
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        key: value
        for key, value in _DualClassifier._parameter_constraints.items()
        if key != "class_weight"
    } | {"nu": [SHARE]}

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
        multiclass: str = "ovo",
        decision_function_shape: str = "ovr",
    ) -> None:
        self.nu = nu
        self.kernel, self.degree, self.gamma, self.coef0 = kernel, degree, gamma, coef0
        self.tol, self.max_iter = tol, max_iter
        self.multiclass, self.decision_function_shape = multiclass, decision_function_shape

    def dual(self, targets: Floats, weights: Floats, settings: Settings) -> Dual:
        nu = np.minimum(column(settings, "nu"), _largest_nu(targets * weights))
        totals = nu * weights.sum(axis=1, keepdims=True) * [0.5, -0.5]
        box = signed_box(weights * np.ones_like(nu), targets)
        return Dual(np.zeros((1, len(targets))), *box, totals, (targets < 0).astype(np.int64))

    def optimise(self, gram: Gram, dual: Dual, start: Floats | None, chain: bool) -> Answer:
        """The answer is divided by its margin, so where that is small `tol` is not enough."""
        answer = super().optimise(gram, dual, start, chain)
        for s in range(len(answer.beta)):
            tol, effort = self.tol, 200 * len(gram) if self.max_iter < 0 else self.max_iter
            while FINEST * gram.scale < answer.violation[s] <= tol and (
                answer.violation[s] > 0.1 * _margins(answer)[s]
            ):
                tol = max(answer.violation[s] / 30, FINEST * gram.scale)
                finer = smo.solve(gram, dual.only(s), tol, effort, answer.beta[s])
                if finer.violation[0] >= answer.violation[s]:
                    break
                answer.beta[s], answer.bias[s] = finer.beta[0], finer.bias[0]
                answer.violation[s] = finer.violation[0]
                answer.steps[s] += finer.steps[0]
        return answer

    def read(self, answer: Answer, planes: Planes, weights: Floats, settings: Settings) -> None:
        weights = np.broadcast_to(weights, (len(settings), weights.shape[-1]))
        limits = _largest_nu(weights)
        for s, margin in enumerate(_margins(answer)):
            nu, limit = settings[s]["nu"], limits[s, 0]
            if nu > limit * (1 + 1e-12):
                planes.refused[s] = (
                    f"nu={nu:g} is infeasible for these class sizes: it can be at most "
                    f"{np.floor(limit * 1e4 + 1e-9) / 1e4:g}, twice the smaller class's share"
                )
            elif margin > max(answer.violation[s], 1e-13 * np.abs(answer.bias[s]).max()):
                planes.coef[s] /= margin
                planes.intercept[s] /= margin
            elif planes.converged[s]:
                planes.warned[s] = (
                    f"nu={nu:g} is too small for classes that overlap this much: the margin is "
                    "zero, so the heavier class is predicted; raise nu"
                )
                planes.coef[s], planes.intercept[s] = 0.0, np.sign(weights[s].sum())


def _largest_nu(signed: Floats) -> Floats:
    total = np.abs(signed).sum(axis=1, keepdims=True)
    return 1 - np.abs(signed.sum(axis=1, keepdims=True)) / total


def _margins(answer: Answer) -> Floats:
    return (answer.bias[:, 1] - answer.bias[:, 0]) / 2
