"""The three twin SVMs. They differ only in the loss on the other class's rows."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval, StrOptions

from svmlab.arrays import Floats
from svmlab.errors import InputError
from svmlab.machines.base import POSITIVE
from svmlab.machines.twin_base import Twin
from svmlab.smoothing import SMOOTHINGS, Smoother, smoother
from svmlab.solvers.box_qp import BoxQP
from svmlab.solvers.newton import Design, Result, least_squares, minimise, squared

_STOPPING = {"tol": [POSITIVE], "max_iter": [Interval(Integral, 1, None, closed="left")]}


class TwinSVC(Twin):
    """The twin SVM with the hinge loss (Jayadeva, Khemchandani and Chandra), solved in its dual.

    `tol` bounds the dual's KKT violation, and `max_iter` the Newton steps for one plane.
    The other parameters are those of `Twin`.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = Twin._parameter_constraints | _STOPPING

    def __init__(
        self,
        *,
        C: float = 1.0,
        C2: float | None = None,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        ridge: float = 0.01,
        fitness: bool = False,
        normalize: bool = False,
        rank: int | str = "auto",
        class_weight: Any = None,
        multiclass: str = "ovo",
        tol: float = 1e-6,
        max_iter: int = 1000,
    ) -> None:
        self._store(locals())

    tol: float
    max_iter: int
    _method = "proximal newton"

    @property
    def _noise(self) -> float:
        return float(np.clip(10 * self.tol, 1e-9, 1e-2))

    def _along(self, design: Design, g: Floats, penalties: Floats) -> Iterator[Result]:
        programme = BoxQP(design, g)
        return (programme.solve(c, float(self.tol), int(self.max_iter)) for c in penalties)


class LeastSquaresTwinSVC(Twin):
    """The twin SVM with the loss ½r²: one linear solve a plane. Parameters as for `Twin`."""

    def __init__(
        self,
        *,
        C: float = 1.0,
        C2: float | None = None,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        ridge: float = 0.01,
        fitness: bool = False,
        normalize: bool = False,
        rank: int | str = "auto",
        class_weight: Any = None,
        multiclass: str = "ovo",
    ) -> None:
        self._store(locals())

    _method = "cholesky"

    def _along(self, design: Design, g: Floats, penalties: Floats) -> Iterator[Result]:
        return least_squares(design, g, penalties)


class SmoothTwinSVC(Twin):
    """The twin SVM with the loss ½q(r)², where q smooths max(0, r), solved by Newton-Armijo.

    `smoothing` and `order` choose q, and `sharpness` s makes it q(s·r)/s. `form="quadratic"` takes
    the polynomial of order 2 or 3 itself as the loss. Newton's method stops when it expects to gain
    at most `tol` times the objective. The other parameters are those of `Twin`.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = TwinSVC._parameter_constraints | {
        "smoothing": [StrOptions(set(SMOOTHINGS))],
        "order": [Integral, None],
        "sharpness": [POSITIVE],
        "form": [StrOptions({"squared", "quadratic"})],
    }

    def __init__(
        self,
        *,
        smoothing: str = "chebyshev",
        order: int | None = None,
        sharpness: float = 1.0,
        form: str = "squared",
        C: float = 1.0,
        C2: float | None = None,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        ridge: float = 0.01,
        fitness: bool = True,
        normalize: bool = False,
        rank: int | str = "auto",
        class_weight: Any = None,
        multiclass: str = "ovo",
        tol: float = 1e-10,
        max_iter: int = 1000,
    ) -> None:
        self._store(locals())

    smoothing: str
    order: int | None
    sharpness: float
    form: str
    tol: float
    max_iter: int

    @property
    def _method(self) -> str:  # type: ignore[override]
        return "cholesky" if self.form == "quadratic" else "newton-armijo"

    def _smoother(self) -> Smoother:
        if self.smoothing == "exact" and self.sharpness != 1:
            raise InputError("smoothing 'exact' has no sharpness; leave sharpness out")
        q = smoother(self.smoothing, self.order).sharpened(float(self.sharpness))
        if self.form == "quadratic" and len(q.even) != 3:
            raise InputError("form 'quadratic' needs chebyshev or bernstein with order 2 or 3")
        return q

    def _check_settings(self) -> None:
        super()._check_settings()
        self._smoother()

    def _along(self, design: Design, g: Floats, penalties: Floats) -> Iterator[Result]:
        q = self._smoother()
        if self.form == "quadratic":
            # a₀ + r/2 + a₂r² is ½·2a₂·(r + 1/4a₂)² plus a constant.
            return least_squares(design, 2 * q.even[2] * g, penalties, 1 + 0.25 / q.even[2])
        loss, x = squared(q), np.zeros(design.matrix.shape[1])
        tol, steps = float(self.tol), int(self.max_iter)
        return (minimise(design, loss, c * g[None], x, tol, steps) for c in penalties)
