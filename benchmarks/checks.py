"""The KKT violation of a fitted machine, from its coefficients and NumPy alone."""

from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from typing import Any

import numpy as np
import scipy.sparse
from threadpoolctl import threadpool_limits

from benchmarks.harness import CORES
from svmlab.arrays import Array

TILE_ROWS = 32


def _squares(X: Any) -> Array:
    return (X * X).sum(axis=1)


def _kernel(model: Any, products: Array, left: Array, right: Array) -> Array:
    """Kernel values from inner products, which it overwrites, and squared lengths."""
    if model.kernel == "linear":
        return products
    if model.kernel in ("poly", "sigmoid"):
        inner = model.gamma * products + model.coef0
        return inner**model.degree if model.kernel == "poly" else np.tanh(inner)
    products *= -2
    products += left[:, None]
    products += right
    if model.kernel == "exponential":
        np.sqrt(np.maximum(products, 0, out=products), out=products)
    products *= -model.gamma
    return np.exp(products, out=products)


def expansion(model: Any, X: Any, coef: Array) -> Array:
    """K(X, X) @ coef in float64, for a model whose gamma is a number."""
    if model.kernel == "linear":
        return X @ (X.T @ coef)
    sparse = scipy.sparse.issparse(X)
    support = np.flatnonzero(coef)
    basis = X[support].T.tocsr() if sparse else X[support].T.copy()
    squares = _squares(X)
    right, weights = squares[support], coef[support]

    def tile(start: int) -> Array:
        rows = slice(start, start + TILE_ROWS)
        products = (X[rows] @ basis).toarray() if sparse else X[rows] @ basis
        return _kernel(model, products, squares[rows], right) @ weights

    starts = range(0, X.shape[0], TILE_ROWS)
    with ThreadPoolExecutor(CORES) as pool:
        return np.concatenate(list(pool.map(tile, starts)))


def _gap(descent: Array, coef: Array, low: Any, high: Any) -> float:
    """The best gain from raising one coefficient and lowering another; inf outside the box."""
    slack = 1e-9 * (high - low)
    if np.any(coef < low - slack) or np.any(coef > high + slack):
        return np.inf
    rise = descent[coef < high - slack].max(initial=-np.inf)
    return rise - descent[coef > low + slack].min(initial=np.inf)


def _requiring(total: float, wanted: float, coef: Array, gap: float) -> float:
    """`gap` if an equality constraint holds, else inf."""
    return gap if abs(total - wanted) <= 1e-8 * np.abs(coef).sum() else np.inf


def _two_classes(model: Any, X: Any, sign: Array, alpha: Array) -> float:
    if type(model).__name__.startswith("Nu"):
        alpha = alpha * model.nu * len(alpha) / alpha.sum()  # undo the scaling to a margin of 1
        descent = -sign * expansion(model, X, sign * alpha)
        gap = max(_gap(descent[sign == side], alpha[sign == side], 0, 1) for side in (-1, 1))
    else:
        descent = sign - expansion(model, X, sign * alpha)
        bound = sign * model.C
        gap = _gap(descent, sign * alpha, np.minimum(bound, 0), np.maximum(bound, 0))
    return _requiring(sign @ alpha, 0, alpha, gap)


def _pairs(model: Any, X: Any, y: Array, coef: Array) -> float:
    gaps = []
    for first, second in combinations(range(len(model.classes_)), 2):
        rows = np.flatnonzero((y == first) | (y == second))
        sign = np.where(y[rows] == first, 1.0, -1.0)
        alpha = np.abs(np.where(sign > 0, coef[second - 1, rows], coef[first, rows]))
        gaps.append(_two_classes(model, X[rows], sign, alpha))
    return float(np.max(gaps))


def _regression(model: Any, X: Any, y: Array, coef: Array) -> float:
    residual = y - expansion(model, X, coef)
    above, below = np.maximum(coef, 0), np.minimum(coef, 0)
    if type(model).__name__.startswith("Nu"):
        gap = max(_gap(residual, above, 0, model.C), _gap(residual, below, -model.C, 0))
    else:
        descent = np.concatenate([residual - model.epsilon, residual + model.epsilon])
        low = np.repeat([0, -model.C], len(y))
        gap = _gap(descent, np.concatenate([above, below]), low, low + model.C)
    return _requiring(coef.sum(), 0, coef, gap)


def kkt_violation(model: Any, X: Any, y: Array) -> float:
    """m(α) − M(α) over all rows, at its worst over the class pairs; inf if α is infeasible.

    Reads only scikit-learn's attributes, so it can judge either library's model.
    """
    stored = scipy.sparse.csr_array(model.dual_coef_).toarray()
    coef = np.zeros((len(stored), X.shape[0]))
    coef[:, model.support_] = stored
    kind = type(model).__name__
    with threadpool_limits(1):
        if kind.endswith("SVC"):
            return _pairs(model, X, np.searchsorted(model.classes_, y), coef)
        if kind.endswith("SVR"):
            return _regression(model, X, y, coef[0])
        gap = _gap(-expansion(model, X, coef[0]), coef[0], 0, 1)
    return _requiring(coef.sum(), model.nu * X.shape[0], coef, gap)


def certify(model: Any, X: Any, y: Array) -> tuple[str, bool]:
    """The violation as text, and whether it is within `tol`, give or take rounding."""
    violation = kkt_violation(model, X, y)
    return f"KKT {violation:.1e}", bool(np.isfinite(violation) and violation <= model.tol + 1e-7)
