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
from numba import njit

from svmlab.arrays import Floats, Ints
from svmlab.kernels.lapack import add_weighted, cholesky, cholesky_solve
from svmlab.smoothing import Smoother
from svmlab.threads import checkpoint

_WORK = 5e9  # multiplications between returns to Python, where Ctrl-C is heard
_ARMIJO = 1e-4
_SLOW = 0.03
_FLAT = 1e-100
_FAST = {"reassoc", "contract"}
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


@njit(cache=True, nogil=True, fastmath=_FAST)
def multiply(a: Floats, x: Floats, transposed: bool, out: Floats) -> None:
    """out += a @ x, or aᵀ @ x, which skips the zeros of x."""
    for i in range(a.shape[0]):
        if not transposed:
            total = 0.0
            for k in range(a.shape[1]):
                total += a[i, k] * x[k]
            out[i] += total
        elif x[i] != 0.0:
            factor = x[i]
            for k in range(a.shape[1]):
                out[k] += a[i, k] * factor


@njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy")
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


@njit(cache=True, nogil=True, fastmath=_FAST)
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@njit(cache=True, nogil=True, error_model="numpy")
def _hessian(a: Floats, square: bool, curvature: Floats, curved: Ints) -> Floats:
    """The lower triangle of I + ZᵀDZ, or of D⁻¹ + Q on the curved rows."""
    size = len(curved) if square else a.shape[1]
    total = np.zeros((size, size))
    for i in range(size):
        total[i, i] = 1.0 / curvature[curved[i]] if square else 1.0
    if square:
        for i in range(size):
            for k in range(i + 1):
                total[i, k] += a[curved[i], curved[k]]
    else:
        add_weighted(total, a, curvature)
    return total


@njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy")
def _descend(
    a: Floats, square: bool, loss: Floats, terms: Floats, x: Floats, tol: float, budget: int
) -> tuple[int, int]:
    """Newton steps on x. A Cholesky factor is kept for as long as it converges quickly."""
    rows, width = a.shape
    r, s, slopes = np.zeros(rows), np.zeros(rows), np.zeros((2, rows))
    multiply(a, x, square, r)
    penalty = 0.5 * _dot(x, r if square else x)
    for j in range(rows):
        r[j] += 1.0
    value = penalty + _losses(loss, terms, r, s, 0.0, slopes)
    curvature, listed = np.zeros(rows), np.empty(rows, np.intp)
    factor, count = np.zeros((0, 0)), 0
    steps, work, last_gain, fresh = 0, 0.0, 0.0, True
    gradient = x
    while True:
        if fresh:
            if work > _WORK or steps >= budget:
                return steps, RUNNING
            count = 0
            for j in range(rows):
                curvature[j] = slopes[1, j] if slopes[1, j] > _FLAT else 0.0
                listed[count] = j
                count += curvature[j] > 0.0
            factor = _hessian(a, square, curvature, listed[:count])
            if not cholesky(factor):
                return steps, STALLED
            work += count * len(factor) ** 2
        if steps == 0 or not fresh:
            gradient = np.zeros(width)
            for k in range(width):
                gradient[k] = x[k] + slopes[0, k] if square else x[k]
            if not square:
                multiply(a, slopes[0], not square, gradient)
        d, s = np.zeros(width), np.zeros(rows)
        for k in range(width):
            d[k] = 0.0 if square and curvature[k] > 0.0 else -gradient[k]
        if square:
            multiply(a, d, square, s)
            packed, spread = np.zeros(count), np.zeros(rows)
            for i in range(count):
                packed[i] = -gradient[listed[i]] / curvature[listed[i]] - s[listed[i]]
            cholesky_solve(factor, packed)
            for i in range(count):
                d[listed[i]] = spread[listed[i]] = packed[i]
            multiply(a, spread, square, s)
        else:
            cholesky_solve(factor, d)
        gain = -0.5 * _dot(gradient, s if square else d)
        if gain <= tol * abs(value):
            for k in range(width):
                x[k] += d[k]
            return steps + 1, CONVERGED
        if not fresh and (gain > _SLOW * last_gain or steps >= budget):
            fresh = True
            continue
        if not square:
            multiply(a, d, square, s)
        linear, quadratic = _dot(x, s if square else d), 0.5 * _dot(d, s if square else d)
        t = 1.0
        while True:
            moved = penalty + t * (linear + t * quadratic)
            trial = moved + _losses(loss, terms, r, s, t, slopes)
            if trial <= value - 2.0 * _ARMIJO * t * gain:
                break
            t *= 0.5
            if t < 1e-14:
                return steps, STALLED
        for k in range(width):
            x[k] += t * d[k]
        for j in range(rows):
            r[j] += t * s[j]
        penalty, value, last_gain, fresh = moved, trial, gain, False
        steps, work = steps + 1, work + 20.0 * rows * width
