"""What a fitted classifier's geometry says about its error, with no held-out rows."""

from __future__ import annotations

from math import comb, inf

import numpy as np

from svmlab.arrays import Array, Floats
from svmlab.bounds import vc_bound
from svmlab.kernels.gram import Gram
from svmlab.machines.path import Path, Planes
from svmlab.solvers import smo
from svmlab.solvers.dual import Dual
from svmlab.threads import one_blas_thread

MERCER_ROWS = 200


def capacities(path: Path, gram: Gram, y: Array) -> dict[str, Floats]:
    """Three scores for each setting of a path that was fitted to rows of `gram`.

    With more than two classes, ‖w‖ is that of the two-class problem with the narrowest margin.
    """
    n = len(gram)
    if gram.kernel.indefinite and not passes_mercer(gram):  # there is no feature space to measure
        return dict.fromkeys(("vc_bound", "margin", "radius_margin"), np.full(len(path), np.nan))
    with one_blas_thread:
        norms = np.max([_squared_norms(part, gram) for part in path.parts], axis=0)
        ratios = squared_radius(gram) * norms
    sizes = np.minimum(np.ceil(ratios), min(_dimension(gram), n - 1)) + 1
    errors = np.mean(path.predict(gram) != y, axis=1)
    return {
        "vc_bound": errors + np.array([vc_bound(h, n) if h > 0 else np.nan for h in sizes]),
        "margin": 1 / np.sqrt(np.where(norms > 0, norms, np.nan)),
        "radius_margin": ratios / n,
    }


def squared_radius(gram: Gram) -> float:
    """R² of the smallest ball round the rows in feature space: the most of Σβk(x, x) − βᵀKβ."""
    if gram.kernel.name == "linear":  # far from the origin, dot products drown their differences
        gram = Gram(gram.rows.shifted(-gram.rows.mean()), gram.kernel)
    n, diagonal = len(gram), gram.diagonal()
    reach = np.max(diagonal + diagonal[0] - 2 * gram.block(gram.take(slice(1)))[:, 0])
    if reach <= 0:
        return 0.0
    box = np.zeros((1, n)), np.ones((1, n))
    dual = Dual(diagonal[None] / 2, *box, np.ones((1, 1)), np.zeros(n, np.int64))
    beta = smo.solve(gram, dual, max(1e-6 * reach, 1e-13 * gram.scale)).beta[0]
    used = np.flatnonzero(beta)
    surface, beta = gram.take(used), beta[used]
    return max(float(beta @ (diagonal[used] - surface.dot(surface, beta))), 0.0)


def passes_mercer(gram: Gram) -> bool:
    """Whether the kernel matrix of an evenly spaced sample has no negative eigenvalue."""
    sample = gram.take(slice(None, None, -(-len(gram) // MERCER_ROWS)))
    with one_blas_thread:
        eigenvalues = np.linalg.eigvalsh(sample.matrix())
    return bool(eigenvalues[0] >= -1e-10 * np.abs(eigenvalues).max())


def _squared_norms(planes: Planes, gram: Gram) -> Floats:
    if planes.primal is not None:
        return np.sum(planes.primal[:, 0] ** 2, axis=1)
    used = planes.coef.any(axis=(0, 1))
    basis, coef = gram.take(planes.rows[used]), planes.coef[:, 0, used].T
    return np.maximum(np.sum(coef * basis.dot(basis, coef), axis=0), 0)


def _dimension(gram: Gram) -> float:
    """The dimension of the feature space, not counting a constant feature."""
    kernel, width = gram.kernel, gram.rows.width
    if kernel.name != "poly":
        return width if kernel.name == "linear" else inf
    if kernel.coef0:
        return comb(width + kernel.degree, width) - 1
    return comb(width + kernel.degree - 1, width - 1)
