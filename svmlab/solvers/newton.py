"""Newton-Armijo for min ½‖u‖² + Σ costⱼ·L(rⱼ), where r = 1 + Zu and L is convex.

With few columns the unknown is u, and a step solves a system as wide as Z. With many it is x,
where u = Zᵀx: only Q = ZZᵀ is needed, and the system has a row for each j where L curves.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from svmlab.arrays import Floats, Ints
from svmlab.kernels.compiling import compiled, summing
from svmlab.kernels.lapack import add_weighted, cholesky, cholesky_solve
from svmlab.smoothing import Smoother
from svmlab.threads import checkpoint

_WORK = 5e9  # multiplications between returns to Python, where Ctrl-C is heard
_ARMIJO = 1e-4
_SHORTEST = 1e-14
_SLOW = 0.03  # an old factor is renewed when a step gains more than this share of the last one
_FLAT = 1e-100
RUNNING, CONVERGED, STALLED = 0, 1, 2
_POLYNOMIAL, _SIGMOID, _HINGE = 0.0, 1.0, 2.0
ROUNDED_HINGE = np.array([_HINGE, 0.0, 0.0, 0.0, 0.0])


@dataclass(frozen=True)
class Design:
    """The residuals are 1 + matrix @ x. `matrix` is Z, or Q = ZZᵀ if `square`."""

    matrix: Floats
    square: bool

    @cached_property
    def norms(self) -> Floats:
        """Q's diagonal."""
        a = self.matrix
        return a.diagonal().copy() if self.square else np.einsum("ij,ij->i", a, a)


class Result(NamedTuple):
    x: Floats
    steps: int
    converged: bool


def squared(q: Smoother) -> Floats:
    """The loss ½q², as the array that compiled code reads."""
    return np.array([_SIGMOID if q.rate else _POLYNOMIAL, q.rate, q.lo, q.hi, *q.even])


def minimise(
    design: Design, loss: Floats, terms: Floats, x: Floats, tol: float, max_steps: int
) -> Result:
    """Descend from x, in place, until the predicted gain −½∇Fᵀd is at most tol·F.

    terms[0] holds the costs. For `ROUNDED_HINGE`, row j's loss instead has the slope
    clip(terms[1, j] + terms[2, j]·r, 0, terms[0, j]).
    """
    steps, status = 0, RUNNING
    while status == RUNNING and steps < max_steps:
        checkpoint()
        budget = max_steps - steps
        taken, status = _descend(design.matrix, design.square, loss, terms, x, tol, budget)
        steps += taken
    return Result(x.copy(), steps, status == CONVERGED)


def least_squares(
    design: Design, costs: Floats, scales: Floats, target: float = 1.0
) -> Iterator[Result]:
    """The loss ½(target + Zu)², with the costs times each scale: one Newton step is exact."""
    a = design.matrix
    if design.square:
        moments, ridge, pull = a, 1 / costs, np.full(len(a), -target)
    else:
        moments, ridge = np.zeros((a.shape[1],) * 2), np.ones(a.shape[1])
        add_weighted(moments, a, costs)
        pull = -target * (costs @ a)
    for scale in scales:
        checkpoint()
        system, x = moments.copy(), pull.copy()
        system.flat[:: len(x) + 1] += ridge / scale
        solved = cholesky(system)
        cholesky_solve(system, x)
        yield Result(x if solved else np.zeros_like(x), 1, solved)


@summing
def _add(total: Floats, scale: float, b: Floats) -> None:
    for k in range(len(total)):
        total[k] += scale * b[k]


@summing
def add_rows(a: Floats, x: Floats, total: Floats) -> None:
    """total += aᵀx, skipping the zeros of x."""
    for i in range(len(a)):
        if x[i] != 0.0:
            factor = x[i]
            for k in range(len(total)):
                total[k] += factor * a[i, k]


@summing
def times(a: Floats, symmetric: bool, x: Floats) -> Floats:
    """a @ x."""
    product = np.zeros(len(a))
    if symmetric:
        add_rows(a, x, product)
        return product
    for i in range(len(a)):
        total = 0.0
        for k in range(len(x)):
            total += a[i, k] * x[k]
        product[i] = total
    return product


@summing
def _losses(loss: Floats, terms: Floats, r: Floats, s: Floats, t: float, out: Floats) -> float:
    """The total loss at r + t·s. Each row's first and second derivatives go to `out`."""
    kind, rate, lo, hi = loss[0], loss[1], loss[2], loss[3]
    total = 0.0
    if kind == _HINGE:
        for j in range(len(r)):
            v, bound, centre, sigma = r[j] + t * s[j], terms[0, j], terms[1, j], terms[2, j]
            free = centre + sigma * v
            slope = min(max(free, 0.0), bound)
            total += slope * v - 0.5 * (slope - centre) ** 2 / sigma
            out[0, j], out[1, j] = slope, sigma if slope == free else 0.0
        return total
    for j in range(len(r)):
        v = r[j] + t * s[j]
        q = q1 = q2 = 0.0
        if kind == _SIGMOID:
            e = math.exp(-rate * abs(v))
            q = max(v, 0.0) + math.log1p(e) / rate
            q1, q2 = (1.0 if v > 0.0 else e) / (1.0 + e), rate * e / (1.0 + e) ** 2
        elif v > lo:
            inner = min(v, hi)
            size = abs(inner)
            for k in range(len(loss) - 1, 3, -1):
                q, q1, q2 = q * size + loss[k], q1 * size + q, q2 * size + 2.0 * q1
            q += v - 0.5 * inner
            q1, q2 = (0.5 + (q1 if v > 0.0 else -q1), q2) if v < hi else (1.0, 0.0)
        cost = terms[0, j]
        total += 0.5 * cost * q * q
        out[0, j], out[1, j] = cost * q * q1, cost * (q1 * q1 + q * q2)
    return total


@summing
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@summing
def _system(a: Floats, square: bool, curvature: Floats, curved: Ints) -> Floats:
    """The lower triangle of I + ZᵀDZ or, if that is the larger, of D⁻¹ + Q on the curved rows."""
    width = a.shape[1]
    narrow = not square and width <= len(curved)
    size = width if narrow else len(curved)
    total = np.zeros((size, size))
    for i in range(size):
        total[i, i] = 1.0 if narrow else 1.0 / curvature[curved[i]]
    if narrow:
        add_weighted(total, a, curvature)
    elif square:
        for i in range(size):
            for k in range(i + 1):
                total[i, k] += a[curved[i], curved[k]]
    elif size:
        columns, ones = np.zeros((width, size)), np.zeros(width)
        for k in range(width):
            ones[k] = 1.0
            for i in range(size):
                columns[k, i] = a[curved[i], k]
        add_weighted(total, columns, ones)
    return total


@summing
def _direction(
    a: Floats, square: bool, factor: Floats, curvature: Floats, curved: Ints, gradient: Floats
) -> tuple[Floats, Floats]:
    """Newton's step d from the factor of `_system` and, if square, the residuals' step Qd."""
    rows, width = a.shape
    d, s = np.zeros(width), np.zeros(rows)
    for k in range(width):
        d[k] = 0.0 if square and curvature[k] > 0.0 else -gradient[k]
    if not square and width <= len(curved):
        cholesky_solve(factor, d)
        return d, s
    if square:
        add_rows(a, d, s)
    packed, spread = np.zeros(len(curved)), np.zeros(rows)
    for i, j in enumerate(curved):
        packed[i] = -gradient[j] / curvature[j] - s[j] if square else _dot(a[j], gradient)
    cholesky_solve(factor, packed)
    for i, j in enumerate(curved):
        spread[j] = packed[i]
        if square:
            d[j] = packed[i]
    add_rows(a, spread, s if square else d)
    return d, s


@compiled(fastmath={"reassoc", "contract"})
def _descend(
    a: Floats, square: bool, loss: Floats, terms: Floats, x: Floats, tol: float, budget: int
) -> tuple[int, int]:
    """Newton steps on x. A Cholesky factor is kept for as long as it converges quickly."""
    rows, width = a.shape
    r, slopes = times(a, square, x), np.zeros((2, rows))
    penalty = 0.5 * _dot(x, r if square else x)
    for j in range(rows):
        r[j] += 1.0
    value = penalty + _losses(loss, terms, r, r, 0.0, slopes)
    curvature, listed, factor = np.zeros(rows), np.empty(rows, np.intp), np.zeros((0, 0))
    gradient = _gradient(a, square, x, slopes[0])
    steps, count, work, last_gain, fresh = 0, 0, 0.0, 0.0, True
    while steps < budget:
        if fresh:
            if work > _WORK:
                break
            count = 0
            for j in range(rows):
                curvature[j], listed[count] = slopes[1, j] if slopes[1, j] > _FLAT else 0.0, j
                count += curvature[j] > 0.0
            factor = _system(a, square, curvature, listed[:count])
            work += count * width * len(factor)
            if not cholesky(factor):
                return steps, STALLED
        d, s = _direction(a, square, factor, curvature, listed[:count], gradient)
        image = s if square else d  # ‖u‖² is xᵀQx or xᵀx
        gain = -0.5 * _dot(gradient, image)
        if gain <= tol * abs(value):
            _add(x, 1.0, d)
            return steps + 1, CONVERGED
        if not fresh and gain > _SLOW * last_gain:
            fresh = True
            continue
        if not square:
            s = times(a, square, d)
        linear, quadratic, t = _dot(x, image), 0.5 * _dot(d, image), 1.0
        while True:
            moved = penalty + t * (linear + t * quadratic)
            trial = moved + _losses(loss, terms, r, s, t, slopes)
            if trial <= value - 2.0 * _ARMIJO * t * gain:
                break
            t *= 0.5
            if t < _SHORTEST:
                return steps, STALLED
        _add(x, t, d)
        _add(r, t, s)
        gradient = _gradient(a, square, x, slopes[0])
        penalty, value, last_gain, fresh = moved, trial, gain, False
        steps, work = steps + 1, work + 20.0 * rows * width
    return steps, RUNNING


@summing
def _gradient(a: Floats, square: bool, x: Floats, slopes: Floats) -> Floats:
    """∇F with respect to u or, if square, the vector that Zᵀ turns into it."""
    gradient = np.zeros(len(x))
    _add(gradient, 1.0, x)
    if square:
        _add(gradient, 1.0, slopes)
    else:
        add_rows(a, slopes, gradient)
    return gradient
