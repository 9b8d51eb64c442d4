"""Compiled kernel arithmetic, in float32 or float64.

A kernel value is a base (a dot product, or a squared distance) and a function of it. A distance
is summed from differences, which no offset can spoil, or expanded into norms and a dot product,
which is twice as fast.
"""

import math
from typing import Any

import numpy as np

from svmlab.arrays import Floats, Ints
from svmlab.kernels.compiling import compiled, inlined, summing
from svmlab.kernels.functions import EXPONENTIAL, POLY, RBF, SIGMOID, Form
from svmlab.kernels.simd import (
    BYTES,
    LANES,
    add_to,
    aligned,
    exp2,
    load,
    maximum,
    minimum,
    padded,
    splat,
    sqrt,
    store,
)

LOG2E = math.log2(math.e)
_LIKE = {dtype: np.empty(0, dtype) for dtype in (np.float32, np.float64)}
DEPTH = 32  # rows of bases held between the two passes; they stay in the first cache


@inlined
def _shape(base: Any, form: Form) -> Any:
    code, gamma, coef0, degree = form
    if code in (RBF, EXPONENTIAL):
        return exp2((base if code == RBF else sqrt(base)) * (-gamma * LOG2E))
    if code == SIGMOID:
        x = (base * gamma + coef0) * (2 * LOG2E)
        up, down = exp2(minimum(x, 0.0)), exp2(0.0 - maximum(x, 0.0))
        return (up - down) / (up + down)
    if code == POLY:
        x, power = base * gamma + coef0, splat(base, 1.0)
        while degree:
            if degree & 1:
                power = power * x
            x, degree = x * x, degree >> 1
        return power
    return base


def empty_panels(rows: int, height: int, dtype: Any) -> Floats:
    lanes = BYTES // np.dtype(dtype).itemsize
    count = -(-rows // lanes)
    return allocate(count * height * lanes, dtype).reshape(count, height, lanes)


@compiled
def pack(X: Floats, index: Ints, centre: Floats, panels: Floats) -> None:
    """X[index] − centre as panels of one vector of rows each, column after column.

    Panels with a column to spare are for expanded distances: they get the rows times −2, and
    their squared norms.
    """
    (_, height, lanes), width = panels.shape, X.shape[1]
    factor = -2.0 if height > width else 1.0
    for p in range((len(index) + lanes - 1) // lanes):
        for lane in range(lanes):
            row = np.uint64(index[min(p * lanes + lane, len(index) - 1)])
            for k in range(width):
                panels[p, k, lane] = (X[row, k] - centre[k]) * factor
        if height > width:
            norms = splat(panels, 0.0)
            for k in range(width):
                x = load(panels, (p * height + k) * lanes)
                norms = norms + x * x
            store(panels, (p * height + width) * lanes, norms * 0.25)


@summing
def _centre_row(X: Floats, row: int, centre: Floats, Z: Floats, j: int) -> None:
    """Z[j] = X[row] − centre, followed by its squared norm."""
    source, target, norm = np.uint64(row), np.uint64(j), 0.0
    for k in range(len(centre)):
        z = X[source, k] - centre[k]
        Z[target, k] = z
        norm += z * z
    Z[target, len(centre)] = norm


def blank(rows: int, columns: int) -> Floats:
    """An empty float64 matrix whose rows are aligned and padded to whole vectors."""
    return allocate(rows * padded(columns), np.float64).reshape(rows, padded(columns))


def allocate(count: int, dtype: Any) -> Floats:
    """An aligned vector. Large ones come from NumPy, whose huge pages are quicker to touch."""
    return aligned(count, dtype) if count > 1 << 18 else _small(count, _LIKE[dtype])


@compiled(nogil=False)
def _small(count: int, like: Floats) -> Floats:
    return aligned(count, like.dtype)


@inlined
def _bases(panels: Floats, p: int, Z: Floats, j: int, radial: bool) -> Any:
    """The bases of one panel against four rows of Z, whose last column has their norms."""
    _, height, lanes = panels.shape
    width = Z.shape[1] - 1
    q, r, s, t = np.uint64(j), np.uint64(j + 1), np.uint64(j + 2), np.uint64(j + 3)
    a = b = c = d = splat(Z, 0.0)
    if radial and height == width:
        for k in range(width):
            x = load(panels, (p * height + k) * lanes)
            e, f, g, h = x - Z[q, k], x - Z[r, k], x - Z[s, k], x - Z[t, k]
            a, b, c, d = a + e * e, b + f * f, c + g * g, d + h * h
        return a, b, c, d
    if radial:
        x = load(panels, (p * height + width) * lanes)
        a, b, c, d = x + Z[q, width], x + Z[r, width], x + Z[s, width], x + Z[t, width]
    for k in range(width):
        x = load(panels, (p * height + k) * lanes)
        a, b, c, d = a + x * Z[q, k], b + x * Z[r, k], c + x * Z[s, k], d + x * Z[t, k]
    return a, b, c, d


@inlined
def _add_products(
    tile: Floats, weights: Floats, start: int, depth: int, out: Floats, at: int
) -> None:
    """Each row of `out`, from column `at`, gains the tile weighted by that row of `weights`."""
    lanes, last = BYTES // tile.itemsize, len(out) - 1
    for r in range(0, len(out), 2):
        first, second = np.uint64(r), np.uint64(min(r + 1, last))
        a = b = splat(tile, 0.0)
        for j in range(depth):
            x, k = load(tile, j * lanes), np.uint64(start + j)
            a, b = a + x * weights[first, k], b + x * weights[second, k]
        add_to(out, r * out.shape[1] + at, a)
        if r < last:
            add_to(out, (r + 1) * out.shape[1] + at, b)


@compiled
def evaluate(
    panels: Floats, others: tuple, form: Form, coef: Floats, out: Floats, column: int
) -> None:
    """The kernel between packed rows and X[index] − centre, in the precision of the panels.

    `others` is X, index and centre. Each row of `out` (float64, from `column` on) gains the sum
    over X[index], weighted by that row of `coef`. If `coef` has no rows, those of `out` become
    the kernel's values, one for each of X[index].
    """
    X, index, centre = others
    (count, _, lanes), width, sums = panels.shape, X.shape[1], len(coef)
    # The rows that meet every panel before more are read fit in the second cache.
    batch = 128 if width <= 400 else 64 if width <= 1200 else DEPTH
    tile = aligned(DEPTH * lanes, panels.dtype)
    Z = np.empty((batch, width + 1), panels.dtype)
    weights = np.empty((sums, batch), panels.dtype)
    for first in range(0, len(index), batch):
        size = min(batch, len(index) - first)
        for j in range((size + 3) // 4 * 4):
            source = first + min(j, size - 1)
            _centre_row(X, index[source], centre, Z, j)
            for r in range(sums):
                weights[r, j] = coef[r, source]
        for p in range(count):
            weighted, at = splat(Z, 0.0), column + p * lanes
            for start in range(0, size, DEPTH):
                depth = min(DEPTH, size - start)
                for j in range(0, depth, 4):
                    a, b, c, d = _bases(panels, p, Z, start + j, form[0] >= RBF)
                    store(tile, j * lanes, a)
                    store(tile, (j + 1) * lanes, b)
                    store(tile, (j + 2) * lanes, c)
                    store(tile, (j + 3) * lanes, d)
                for j in range(depth):
                    value = _shape(load(tile, j * lanes), form)
                    if sums == 1:
                        weighted = weighted + value * weights[0, np.uint64(start + j)]
                    elif sums:
                        store(tile, j * lanes, value)
                    else:
                        store(out, (first + start + j) * out.shape[1] + at, value)
                if sums > 1:
                    _add_products(tile, weights, start, depth, out, at)
            if sums == 1:
                add_to(out, at, weighted)


@compiled
def finish(bases: Floats, form: Form) -> None:
    """Turn a `blank` matrix of bases into kernel values, in place."""
    for p in range(0, bases.size, LANES):
        store(bases, p, _shape(load(bases, p), form))


@compiled
def gather(matrix: Floats, rows: Ints, columns: Ints, out: Floats) -> None:
    """matrix[rows][:, columns] into a `blank` matrix."""
    for i in range(len(rows)):
        row = np.uint64(rows[i])
        for j in range(len(columns)):
            out[i, j] = matrix[row, np.uint64(columns[j])]
        for j in range(len(columns), out.shape[1]):
            out[i, j] = 0.0


@compiled
def mirror(out: Floats, start: int, stop: int) -> None:
    """Complete these rows of a square `blank` matrix from the same columns of the later rows."""
    for first in range(stop, len(out), DEPTH):
        for i in range(np.uint64(start), np.uint64(stop)):
            for j in range(np.uint64(first), np.uint64(min(first + DEPTH, len(out)))):
                out[i, j] = out[j, i]
    for i in range(start, stop if stop < len(out) else start):
        for j in range(len(out), out.shape[1]):
            out[i, j] = 0.0


@compiled(fastmath={"reassoc"})
def spread(X: Floats, mean: Floats) -> float:
    """Add the mean row to `mean`, which is zero; return the largest squared distance from it."""
    reach = 0.0
    for i in range(len(X)):
        for k in range(len(mean)):
            mean[k] += X[i, k] * (1 / len(X))
    for i in range(len(X)):
        distance = 0.0
        for k in range(len(mean)):
            distance += (X[i, k] - mean[k]) * (X[i, k] - mean[k])
        reach = max(reach, distance)
    return reach
