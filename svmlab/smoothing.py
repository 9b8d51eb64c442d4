"""Smooth stand-ins for max(0, x): polynomials on [−1, 1], and their extension to the whole line."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial, chebyshev

from svmlab.arrays import Floats
from svmlab.errors import InputError

MAX_ORDER = 16
SMOOTHINGS = ("chebyshev", "bernstein", "sigmoid", "spline", "exact")
DEFAULT_ORDERS = {"chebyshev": 2, "bernstein": 5}
SIGMOID_RATE = 5.0
_CONVERGED = 1e-14


def _check_order(order: int) -> None:
    if not (isinstance(order, int | np.integer) and 1 <= order <= MAX_ORDER):
        raise InputError(f"order must be a whole number from 1 to {MAX_ORDER}; got {order!r}")


def bernstein(order: int) -> Polynomial:
    """The Bernstein polynomial of max(0, x) on [−1, 1]."""
    _check_order(order)
    up, down = Polynomial([0.5, 0.5]), Polynomial([0.5, -0.5])
    terms = (
        max(0, 2 * k - order) * math.comb(order, k) * up**k * down ** (order - k)
        for k in range(order + 1)
    )
    return (sum(terms, Polynomial([0.0])) / order).trim()


def _real_roots(p: Any, low: float, high: float) -> Floats:
    roots = p.trim(1e-13).roots()
    real = roots.real[abs(roots.imag) < 1e-9]
    return np.sort(real[(low < real) & (real < high)])


def largest_error(p: Any) -> tuple[float, float]:
    """Where on [−1, 1] the polynomial p is furthest from max(0, x), and its signed error there."""
    slope = p.deriv()
    x = np.concatenate([[-1, 0, 1], _real_roots(slope, -1, 0), _real_roots(slope - 1, 0, 1)])
    errors = p(x) - np.maximum(x, 0)
    worst = np.argmax(abs(errors))
    return float(x[worst]), float(errors[worst])


@dataclass(frozen=True)
class RemezStep:
    """One iteration. The best possible error lies between `levelled` and `error`."""

    points: Floats  # the order + 2 reference points
    polynomial: Polynomial
    levelled: float  # the size of the error at every reference point
    error: float  # the largest error on [−1, 1]


def _exchange(points: Floats, signs: Floats, x: float, sign: float) -> tuple[Floats, Floats]:
    """Bring x into the reference and drop one point, so that the signs still alternate."""
    place = int(np.searchsorted(points, x))
    same = [i for i in (place - 1, place) if 0 <= i < len(points) and signs[i] == sign]
    if same:
        return np.where(np.arange(len(points)) == same[0], x, points), signs
    return (np.r_[x, points[:-1]] if place == 0 else np.r_[points[1:], x]), -signs


def remez(order: int, epsilon: float = 1e-3) -> list[RemezStep]:
    """Remez's single exchange for max(0, x), until the error is within epsilon of the best."""
    _check_order(order)
    if not epsilon > 0:
        raise InputError(f"epsilon must be positive; got {epsilon}")
    # A symmetric start levels the error at 0, which leaves nothing to exchange.
    points = -np.cos(np.pi * np.arange(order + 2) / (order + 2))
    signs = (-1.0) ** np.arange(order + 2)
    steps = []
    for _ in range(20 * (order + 2)):
        system = np.column_stack([chebyshev.chebvander(points, order), -signs])
        *coefficients, level = np.linalg.solve(system, np.maximum(points, 0))
        if level < 0:
            signs, level = -signs, -level
        p = Chebyshev(coefficients)
        x, error = largest_error(p)
        power_form = Polynomial(chebyshev.cheb2poly(coefficients))
        steps.append(RemezStep(points, power_form, float(level), abs(error)))
        if abs(error) - level <= max(epsilon, _CONVERGED):
            return steps
        points, signs = _exchange(points, signs, x, np.sign(error))
    raise ArithmeticError(f"the Remez exchange did not converge at order {order}")


@cache
def _best(order: int) -> RemezStep:
    return remez(order, _CONVERGED)[-1]


def minimax(order: int) -> Polynomial:
    """The best uniform (Chebyshev) approximation of max(0, x) on [−1, 1]."""
    _check_order(order)
    coefficients = _best(order).polynomial.coef.copy()
    coefficients[1::2] = 0  # max(0, x) is x/2 plus an even function, and so is its approximation
    coefficients[1] = 0.5
    return Polynomial(coefficients).trim()


POLYNOMIALS = {"chebyshev": minimax, "bernstein": bernstein}


@dataclass(frozen=True)
class Smoother:
    """A function q on the whole line, close to max(0, x), with ½q² convex and differentiable.

    q is 0 up to `lo`, then x/2 + Σ even[k]·|x|ᵏ up to `hi`, then continues with slope 1.
    With a positive `rate` it is log(1 + exp(rate·x))/rate instead.
    """

    even: tuple[float, ...] = (0.0,)
    lo: float = 0.0
    hi: float = 0.0
    rate: float = 0.0

    def __call__(self, x: Any) -> Floats:
        x = np.asarray(x, dtype=float)
        if self.rate:
            return np.logaddexp(0, self.rate * x) / self.rate
        inner = np.clip(x, self.lo, self.hi)
        value = inner / 2 + Polynomial(self.even)(abs(inner)) + x - inner
        return np.where(x > self.lo, value, 0.0)

    def sharpened(self, s: float) -> "Smoother":
        """q(s·x)/s, whose error is 1/s of q's."""
        even = tuple(c * s ** (k - 1) for k, c in enumerate(self.even))
        return Smoother(even, self.lo / s, self.hi / s, self.rate * s)


@cache
def smoother(name: str, order: int | None = None) -> Smoother:
    """The q of a smoothing. Only the polynomial ones have an order."""
    if name not in SMOOTHINGS:
        raise InputError(f"unknown smoothing {name!r}; choose from {', '.join(SMOOTHINGS)}")
    if name in POLYNOMIALS:
        return _spliced(name, DEFAULT_ORDERS[name] if order is None else order)
    if order is not None:
        raise InputError(f"smoothing {name!r} has no order; leave order out")
    if name == "spline":
        return Smoother((1 / 6, 0.0, 1 / 2, -1 / 6), -1.0, 1.0)
    return Smoother(rate=SIGMOID_RATE if name == "sigmoid" else 0.0)


def _spliced(name: str, order: int) -> Smoother:
    p = POLYNOMIALS[name](order)
    if order == 1:
        raise InputError("order 1 is a straight line, which cannot be smoothed; use 2 or more")
    lo, hi = -1.0, 1.0  # Bernstein's are multiple roots, which a search would miss
    if name == "chebyshev":
        lo, hi = _real_roots(p, -1, 0)[-1], _real_roots(p.deriv() - 1, 0, 1)[0]
    even = (p - Polynomial([0, 0.5])).coef
    return Smoother(tuple(map(float, even.real)), float(lo), float(hi))


def formula(p: Polynomial, digits: int = 6) -> str:
    """A polynomial as text, such as `0.0625 + 0.5x + 0.5x²`."""
    raised = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
    powers = ["", "x", *(f"x{k}".translate(raised) for k in range(2, len(p.coef)))]
    pairs = zip(np.asarray(p.coef, float).tolist(), powers, strict=False)
    terms = [f"{c:.{digits}g}{x}" for c, x in pairs if abs(c) > 1e-12]
    return " + ".join(terms).replace("+ -", "- ")


def _listed(points: Floats) -> str:
    return ", ".join(f"{round(x, 4) + 0:g}" for x in points)


def _polynomial_row(name: str, order: int, digits: int) -> dict[str, Any]:
    p = POLYNOMIALS[name](order)
    error = f"{abs(largest_error(p)[1]):.{digits}g}"
    return {"order": order, "polynomial": formula(p, digits), "error": error}


def _remez_rows(order: int, epsilon: float, digits: int) -> list[dict[str, Any]]:
    return [
        {
            "order": order,
            "iteration": number,
            "reference points": _listed(step.points),
            "levelled error": f"{step.levelled:.{digits}g}",
            "largest error": f"{step.error:.{digits}g}",
        }
        for number, step in enumerate(remez(order, epsilon), start=1)
    ]


def tables(
    orders: Iterable[int] = range(1, 6), epsilon: float = 1e-3, digits: int = 6
) -> dict[str, list[dict[str, Any]]]:
    """Title → rows, ready to print: the two families of polynomials, and Remez's iterations."""
    orders = list(orders)
    return {
        "Bernstein polynomials of max(0, x) on [-1, 1]": [
            _polynomial_row("bernstein", order, digits) for order in orders
        ],
        "Best uniform (Chebyshev) polynomials": [
            _polynomial_row("chebyshev", order, digits)
            | {"alternation points": _listed(_best(order).points)}
            for order in orders
        ],
        f"Remez's iterations, to within {epsilon:g} of the best error": [
            row for order in orders for row in _remez_rows(order, epsilon, digits)
        ],
    }
