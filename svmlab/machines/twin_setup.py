"""What all twin machines share: fitness weights, and one plane's problem in its simplest form.

A plane minimises ½zᵀMz + Σ costⱼ·L(1 + Gⱼz), with M = Hᵀdiag(g)H + δI on its own class's rows H.
With M = RRᵀ and u = Rᵀz that is ½‖u‖² + Σ costⱼ·L(1 + Zⱼu), for Z = GR⁻ᵀ. No penalty enters Z,
so one factorisation serves every C.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from svmlab.arrays import Floats
from svmlab.errors import InputError
from svmlab.kernels.gram import Gram
from svmlab.kernels.lapack import add_weighted, back_solve, cholesky, whiten
from svmlab.machines.twin_basis import Basis, tiles
from svmlab.solvers.newton import Design
from svmlab.threads import checkpoint, pmap

_CANCELLED = 1e-10  # a pivot this far below its diagonal entry has too few digits left


@dataclass(frozen=True)
class Problem:
    """`restore` turns solutions x of `design`, as rows, into planes on the basis."""

    design: Design
    restore: Callable[[Floats], Floats]


def fitness(gram: Gram, weights: Floats) -> Floats:
    """For one class: min(1, (mean distance / distance)²) from its centre, scaled to mean 1."""
    shares = weights / weights.sum()
    distances = np.sqrt(np.maximum(_squared_distances(gram, shares), 0))
    typical = shares @ distances
    far = distances > typical
    scores = np.ones(len(gram))
    scores[far] = (typical / distances[far]) ** 2
    return scores / (shares @ scores)


def _squared_distances(gram: Gram, shares: Floats) -> Floats:
    """From the rows' mean: in input space, or in the kernel's if there are no features."""
    if gram.kernel.name == "precomputed":
        to_centre = gram.dot(gram, shares)
        return gram.diagonal() - 2 * to_centre + shares @ to_centre
    rows = gram.rows
    parts = tiles(len(rows), 256)
    centre = np.sum([rows.take(tile).transposed_times(shares[tile]) for tile in parts], axis=0)
    return np.concatenate([rows.take(tile).shifted(-centre).norms() for tile in parts])


def problems(basis: Basis, sides: list[slice], g: Floats, ridge: float) -> list[Problem]:
    """For each class's run of rows, the plane that lies near it. May overwrite the basis."""
    pairs = list(zip(sides, sides[::-1], strict=True))
    if basis.square:
        return pmap(lambda pair: _eliminate(basis.matrix, *pair, g, ridge), pairs)
    factors = pmap(lambda own: _factor(basis.matrix[own], g[own], ridge), sides)
    return pmap(lambda i: _whitened(basis.matrix[sides[1 - i]], factors[i]), range(2))


def _factor(rows: Floats, g: Floats, ridge: float) -> Floats:
    """R with RRᵀ = M: by Cholesky or, where forming M lost too much, by QR of its square root."""
    factor = ridge * np.eye(rows.shape[1])
    for tile in tiles(*rows.shape):
        checkpoint()
        add_weighted(factor, rows[tile], g[tile])
    diagonal = factor.diagonal().copy()
    if not np.isfinite(diagonal).all():
        raise InputError("overflow in the twin planes; scale the data or the weights")
    if cholesky(factor) and (factor.diagonal() ** 2 > _CANCELLED * diagonal).all():
        return factor
    upper = np.eye(len(factor)) * ridge**0.5
    for tile in tiles(len(rows), 256):
        checkpoint()
        upper = np.linalg.qr(np.vstack([rows[tile] * np.sqrt(g[tile, None]), upper]), mode="r")
    return np.ascontiguousarray(upper.T)


def _whitened(rows: Floats, factor: Floats) -> Problem:
    for tile in tiles(*rows.shape):
        checkpoint()
        whiten(factor, rows[tile])
    # Q costs less to factor than ZᵀZ does to form, but it squares the rounding errors.
    design = Design(rows, square=False)
    if len(rows) <= 2 * len(factor) and design.norms.max() <= 1e6:
        design = Design(rows @ rows.T, square=True)

    def restore(x: Floats) -> Floats:
        return back_solve(factor, x @ rows if design.square else x)

    return Problem(design, restore)


def _eliminate(products: Floats, own: slice, other: slice, g: Floats, ridge: float) -> Problem:
    """From S = ΦΦᵀ alone, by Woodbury: δ·GM⁻¹Gᵀ is the Schur complement of S[own, own] + δ/g."""
    factor, cross = products[own, own].copy(), products[other, own].copy()
    factor.flat[:: len(factor) + 1] += ridge / g[own]
    if not cholesky(factor):
        raise InputError("the twin planes are too ill-conditioned; raise ridge or scale the data")
    whiten(factor, cross)
    checkpoint()
    complement = cross @ cross.T
    np.subtract(products[other, other], complement, out=complement)
    complement /= ridge

    def restore(x: Floats) -> Floats:
        beta = np.empty((len(x), len(products)))
        beta[:, other], beta[:, own] = x, -back_solve(factor, x @ cross)
        return beta / ridge

    return Problem(Design(complement, square=True), restore)
