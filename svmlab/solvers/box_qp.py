"""The box-constrained programme max 1ᵀα − ½αᵀQα on 0 ≤ α ≤ bound, where Q = ZZᵀ.

It is the dual of min ½‖u‖² + Σ boundⱼ·max(0, rⱼ) with r = 1 + Zu, and u = −Zᵀα. The method is
the proximal point one: a round adds −Σ (αⱼ − last αⱼ)²/2σⱼ, which in the primal rounds off the
hinge's corner, and Newton's method solves that exactly. Unlike coordinate descent it does not
slow down where Q is singular or ill-conditioned, as a twin machine's nearly always is.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from svmlab.arrays import Floats
from svmlab.solvers.newton import ROUNDED_HINGE, Design, Result, minimise, multiply

_FIRST, _GROWTH, _LAST = 8.0, 8.0, 1e5  # of σ, in units of each row's natural scale
_EXACT = 1e-14


@dataclass
class BoxQP:
    """One Q, solved for one set of bounds after another, each from the last solution."""

    design: Design

    def __post_init__(self) -> None:
        rows, columns = self.design.matrix.shape
        self.alpha, self.x = np.zeros(rows), np.zeros(columns)

    def solve(self, bounds: Floats, tol: float, max_steps: int) -> Result:
        """Converged means that the KKT violation, recomputed from α on all rows, is at most tol."""
        design = self.design
        unit = np.minimum(bounds, 10 / np.maximum(design.norms, 1e-100))
        terms = np.array([bounds, self.alpha, unit])
        steps, scale, converged = 0, _FIRST, False
        while not converged and steps < max_steps:
            np.multiply(unit, scale, out=terms[2])
            inner = minimise(design, ROUNDED_HINGE, terms, self.x, _EXACT, max_steps - steps)
            converged = _advance(design.matrix, design.square, terms, self.x) <= tol
            steps, scale = steps + max(inner.steps, 1), min(scale * _GROWTH, _LAST)
        self.alpha = terms[1]
        return Result(inner.x, steps, converged)


@njit(cache=True, nogil=True)
def _advance(a: Floats, square: bool, terms: Floats, x: Floats) -> float:
    """Move α, in terms[1], to the round's solution, and return its largest KKT violation."""
    bounds, alpha, sigma = terms[0], terms[1], terms[2]
    r = np.zeros(len(a))
    multiply(a, x, square, r)
    for j in range(len(a)):
        value = alpha[j] + sigma[j] * (1.0 + r[j])
        if square and 0.0 < value < bounds[j]:
            value = -x[j]  # the same number, without σ times the rounding error of r
        alpha[j], r[j] = min(max(value, 0.0), bounds[j]), 0.0
    image = alpha
    if not square:
        image = np.zeros(len(x))
        multiply(a, alpha, not square, image)
    multiply(a, image, square, r)
    worst = 0.0
    for j in range(len(a)):
        if alpha[j] < bounds[j]:
            worst = max(worst, 1.0 - r[j])
        if alpha[j] > 0.0:
            worst = max(worst, r[j] - 1.0)
    return worst
