"""ε-SVR and ν-SVR, scaled as in LIBSVM. Each row has two variables, α and −α*."""

from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils._param_validation import Interval

from svmlab.arrays import Floats
from svmlab.machines.base import POSITIVE, Settings
from svmlab.machines.dual_machine import SHARE, DualMachine, column, signed_box
from svmlab.solvers.dual import Dual


def _two_sided(targets: Floats, bounds: Floats, epsilon: Floats, totals: Floats) -> Dual:
    """The sides are one group, or two if there are two totals."""
    n = len(targets)
    signs, rows = np.repeat([1.0, -1.0], n), np.tile(np.arange(n), 2)
    group = np.repeat([0, totals.shape[1] - 1], n)
    box = signed_box(np.tile(bounds, 2), signs)
    return Dual(targets[rows] - epsilon * signs, *box, totals, group, rows)


class SVR(RegressorMixin, DualMachine):
    """Minimise ½‖w‖² + C·Σ weightᵢ·max(0, |yᵢ − f(xᵢ)| − epsilon), as in scikit-learn."""

    path_keys = ("C", "epsilon")
    local = True
    _parameter_constraints: ClassVar[dict[str, Any]] = DualMachine._parameter_constraints | {
        "C": [POSITIVE],
        "epsilon": [Interval(Real, 0, None, closed="left")],
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        epsilon: float = 0.1,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        max_iter: int = -1,
    ) -> None:
        self.C, self.epsilon = C, epsilon
        self.kernel, self.degree, self.gamma, self.coef0 = kernel, degree, gamma, coef0
        self.tol, self.max_iter = tol, max_iter

    def dual(self, targets: Floats, weights: Floats, settings: Settings) -> Dual:
        bounds, totals = column(settings, "C") * weights, np.zeros((len(settings), 1))
        return _two_sided(targets, bounds, column(settings, "epsilon"), totals)


class NuSVR(RegressorMixin, DualMachine):
    """`SVR` whose tube is as wide as leaves at most a share `nu` of the rows outside."""

    path_keys = ("C", "nu")
    _parameter_constraints: ClassVar[dict[str, Any]] = DualMachine._parameter_constraints | {
        "C": [POSITIVE],
        "nu": [SHARE],
    }

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        max_iter: int = -1,
    ) -> None:
        self.nu, self.C = nu, C
        self.kernel, self.degree, self.gamma, self.coef0 = kernel, degree, gamma, coef0
        self.tol, self.max_iter = tol, max_iter

    def dual(self, targets: Floats, weights: Floats, settings: Settings) -> Dual:
        bounds = column(settings, "C") * weights
        totals = column(settings, "nu") * bounds.sum(axis=1, keepdims=True) * [0.5, -0.5]
        return _two_sided(targets, bounds, np.zeros((1, 1)), totals)
