"""SMO's exact step on the free variables. Pair steps alone crawl at large C and small γ."""

import numpy as np

from svmlab.arrays import Floats, Ints
from svmlab.kernels.compiling import ZERO, inner
from svmlab.kernels.simd import (
    LANES,
    aligned,
    load,
    padded,
    splat,
    store,
    subtract_rows,
    total,
    zeros,
)
from svmlab.solvers.conditions import move
from svmlab.solvers.dual import Box


@inner
def _dot(a: Floats, a_start: int, b: Floats, first: int) -> float:
    products = splat(b, 0.0)
    for p in range(first // LANES * LANES, len(b), LANES):
        products = products + load(a, a_start + p) * load(b, p)
    return total(products)


@inner
def _factor(K: Floats, free: Ints, V: Floats, roots: Floats) -> bool:
    """K[free, free] plus a ridge at rounding level as VᵀDV, V unit upper; roots = D^−½.

    Only V's part above the diagonal is stored. False if the matrix is not positive definite.
    """
    count, width = V.shape
    ridge = 1e-150
    for a in range(count):
        ridge += 1e-14 * abs(K[free[a], free[a]])
    row, coef, pivots = zeros(width), np.empty(count), np.empty(count)
    earlier = np.empty(count, np.int64)
    for a in range(count):
        for b in range(a, count):
            row[np.uint64(b)] = K[np.uint64(free[a]), np.uint64(free[np.uint64(b)])]
        for k in range(a):
            coef[k] = V[k, np.uint64(a)] * pivots[k]
        subtract_rows(row, V, earlier, coef, a, a, width)
        earlier[a], pivots[a] = a, row[a] + ridge
        if not pivots[a] > 0.1 * ridge:
            return False
        roots[a] = 1 / np.sqrt(pivots[a])
        for b in range(a // LANES * LANES, a + 1):
            row[np.uint64(b)] = 0.0
        for p in range(a // LANES * LANES, width, LANES):
            store(V, a * width + p, load(row, p) * (1 / pivots[a]))
    return True


@inner
def _whiten(V: Floats, roots: Floats, x: Floats, first: int) -> None:
    """x ← D^−½V⁻ᵀx, for an x that is zero before `first`."""
    count, width = V.shape
    for k in range(first, count):
        value = x[np.uint64(k)]
        for p in range(k // LANES * LANES, width, LANES):
            store(x, p, load(x, p) - load(V, k * width + p) * value)
    for p in range(0, width, LANES):
        store(x, p, load(x, p) * load(roots, p))


@inner
def _project(x: Floats, basis: Floats, count: int) -> None:
    """Remove from x its parts along the first `count` rows of an orthonormal basis."""
    for k in range(count):
        along = _dot(basis, k * len(x), x, ZERO)
        for p in range(0, len(x), LANES):
            store(x, p, load(x, p) - load(basis, k * len(x) + p) * along)


@inner
def exact_step(K: Floats, F: Floats, beta: Floats, box: Box, free: Ints, groups: int) -> int:
    """Minimise over the free variables: a Newton step, cut at the first bound, and again.

    One factorisation serves throughout. In its whitened space each group's sum, and each variable
    that has met its bound, is one more direction to project out. Returns the number of cuts.
    """
    lower, upper, group = box
    count, width = len(free), padded(len(free))
    V = aligned(count * width, np.float64).reshape((count, width))
    basis = aligned((count + 2) * width, np.float64).reshape((count + 2, width))
    roots, pull, d = zeros(width), zeros(width), zeros(width)
    if not _factor(K, free, V, roots):
        return count
    new, moving = np.empty(count), np.empty(count)
    levels, sizes = np.empty(2), np.empty(2)
    for a in range(count):
        levels[group[free[a]]] = F[free[a]]
    for a in range(count):
        new[a], moving[a] = beta[free[a]], 1.0
        pull[a] = F[free[a]] - levels[group[free[a]]]
    _whiten(V, roots, pull, ZERO)
    used, blocker = 0, -1
    for turn in range(count + groups):
        for a in range(count):
            d[a] = (group[free[a]] == turn) if turn < groups else (a == blocker)
        _whiten(V, roots, d, max(blocker, 0))
        before = _dot(d, ZERO, d, ZERO)
        _project(d, basis, used)
        _project(d, basis, used)
        length = _dot(d, ZERO, d, ZERO)
        if length > 1e-26 * before:
            for p in range(0, width, LANES):
                store(basis, used * width + p, load(d, p) * (1 / np.sqrt(length)))
            used += 1
        if turn < groups - 1:
            continue
        _project(pull, basis, used)
        for p in range(0, width, LANES):
            store(d, p, load(pull, p) * load(roots, p))
        for a in range(count - 2, -1, -1):
            d[np.uint64(a)] -= _dot(V, a * width, d, a)
        levels[0] = levels[1] = sizes[0] = sizes[1] = 0.0
        for a in range(count):
            levels[group[free[a]]] += d[a] * moving[a]
            sizes[group[free[a]]] += moving[a]
        levels[0], levels[1] = levels[0] / max(sizes[0], 1.0), levels[1] / max(sizes[1], 1.0)
        share, blocker = 1.0, -1
        for a in range(count):
            d[a] = (d[a] - levels[group[free[a]]]) * moving[a]  # the sums hold exactly
            room = (upper[free[a]] if d[a] > 0 else lower[free[a]]) - new[a]
            if abs(room) < abs(d[a]) * share:
                share, blocker = room / d[a], a
        for a in range(count):
            if d[a] != 0:
                new[a] = move(new[a], share * d[a], upper[free[a]] if d[a] > 0 else lower[free[a]])
            pull[a] *= 1 - share
        if blocker < 0:
            break
        moving[blocker] = 0.0
    gain = 0.0
    for a in range(count):
        d[a] = new[a] - beta[free[a]]
        gain += d[a] * F[free[a]]
    subtract_rows(F, K, free, d, count, ZERO, len(F))
    for a in range(count):
        gain += d[a] * F[free[a]]
    for a in range(count):
        if gain > 0:
            beta[free[a]] = new[a]
        d[a] = -d[a]
    if not gain > 0:  # rounding spoilt the step
        subtract_rows(F, K, free, d, count, ZERO, len(F))
    return used
