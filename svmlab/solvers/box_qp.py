"""The box-constrained programme max 1ᵀα − ½αᵀQα on 0 ≤ α ≤ bound, where Q = ZZᵀ.

It is the dual of min ½‖u‖² + Σ boundⱼ·max(0, rⱼ) with r = 1 + Zu, and u = −Zᵀα. The method is
the proximal point one: a round adds −Σ (αⱼ − last αⱼ)²/2σⱼ, which in the primal rounds off the
hinge's corner, and Newton's method solves that exactly. Unlike coordinate descent it does not
slow down where Q is singular or ill-conditioned, as a twin machine's nearly always is.
"""

import numpy as np

from svmlab.arrays import Floats
from svmlab.kernels.compiling import compiled
from svmlab.solvers.newton import ROUNDED_HINGE, Design, Result, add_rows, minimise, times

_FIRST, _GROWTH, _LAST = 8.0, 8.0, 1e5  # of σ, in units of each row's natural scale
_EXACT = 1e-14
_SETBACKS = 20


class BoxQP:
    """One Q with the bounds c·weights, solved for one c after another, each from the last."""

    def __init__(self, design: Design, weights: Floats) -> None:
        self.design, self.weights = design, weights
        rows, columns = design.matrix.shape
        self.alpha, self.x = np.zeros(rows), np.zeros(columns)

    def solve(self, c: float, tol: float, max_steps: int) -> Result:
        """Converged means that the KKT violation, recomputed from α on all rows, is at most tol."""
        design = self.design
        unit = self.weights * np.minimum(c, 10 / np.maximum(design.norms, 1e-100))
        terms = np.array([c * self.weights, self.alpha, unit])
        steps, scale, violation, setbacks = 0, _FIRST, np.inf, 0
        while violation > tol and steps < max_steps and setbacks < _SETBACKS:
            np.multiply(unit, scale, out=terms[2])
            inner = minimise(design, ROUNDED_HINGE, terms, self.x, _EXACT, max_steps - steps)
            before, violation = violation, _advance(design.matrix, design.square, terms, self.x)
            # σ speeds the rounds up, until it magnifies rounding errors more than it gains.
            stuck = violation >= before and (inner.steps <= 1 or not inner.converged)
            scale = scale / _GROWTH if stuck else min(scale * _GROWTH, _LAST)
            steps, setbacks = steps + max(inner.steps, 1), setbacks + stuck
        self.alpha = terms[1]
        return Result(self.x.copy(), steps, violation <= tol)


@compiled
def _advance(a: Floats, square: bool, terms: Floats, x: Floats) -> float:
    """Move α, in terms[1], to the round's solution, and return its largest KKT violation."""
    bounds, alpha, sigma = terms[0], terms[1], terms[2]
    r = times(a, square, x)
    for j in range(len(a)):
        value = alpha[j] + sigma[j] * (1.0 + r[j])
        if square and 0.0 < value < bounds[j]:
            value = -x[j]  # the same number, without σ times the rounding error of r
        alpha[j] = min(max(value, 0.0), bounds[j])
    image = alpha
    if not square:
        image = np.zeros(len(x))
        add_rows(a, alpha, image)
    r = times(a, square, image)
    worst = 0.0
    for j in range(len(a)):
        if alpha[j] < bounds[j]:
            worst = max(worst, 1.0 - r[j])
        if alpha[j] > 0.0:
            worst = max(worst, r[j] - 1.0)
    return worst
