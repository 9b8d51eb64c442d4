"""Compiled kernel values of sparse rows. A CSR matrix is (indptr, indices, data), sorted."""

from typing import Any

import numpy as np

from svmlab.arrays import Floats, Ints
from svmlab.kernels.compiling import compiled, inner
from svmlab.kernels.functions import RBF, Form
from svmlab.kernels.simd import LANES, load, minimum, padded, smallest, splat, store, zeros
from svmlab.kernels.tiles import finish

CANCELLED = 1e-4  # an expanded distance below this share of the norms has lost too many digits
COMMON = 16  # a column that one row in this many has is quicker with its zeros written out


@inner
def _distance(left: Any, i: int, right: Any, j: int) -> float:
    """Squared, summed from differences."""
    a, a_end, b, b_end, total = left[0][i], left[0][i + 1], right[0][j], right[0][j + 1], 0.0
    while a < a_end or b < b_end:
        from_left = b == b_end or (a < a_end and left[1][a] <= right[1][b])
        from_right = a == a_end or (b < b_end and right[1][b] <= left[1][a])
        gap = (left[2][a] if from_left else 0.0) - (right[2][b] if from_right else 0.0)
        a, b, total = a + from_left, b + from_right, total + gap * gap
    return total


@compiled
def transpose(matrix: Any, index: Ints, width: int) -> tuple:
    """The rows `index`, column by column: the rare columns as a CSR matrix, the common ones as
    the rows of a `blank` one, and each column's row in that, or −1."""
    starts, places, values = matrix
    ends, slots = np.zeros(width + 2, np.int64), np.empty(width, np.int32)
    for row in index:
        for a in range(starts[row], starts[row + 1]):
            ends[places[a] + 2] += 1
    count, length = 0, padded(len(index))
    for k in range(width):
        is_common = ends[k + 2] * COMMON > length
        slots[k], count = count if is_common else -1, count + is_common
        ends[k + 2] = ends[k + 1] + (0 if is_common else ends[k + 2])
    common = zeros(count * length).reshape((count, length))
    rows, rare = np.empty(ends[-1], np.int32), np.empty(ends[-1])
    for j, row in enumerate(index):
        for a in range(starts[row], starts[row + 1]):
            k = places[a]
            if slots[k] >= 0:
                common[slots[k], j] = values[a]
            else:
                rows[ends[k + 1]], rare[ends[k + 1]] = j, values[a]
                ends[k + 1] += 1
    return (ends, rows, rare), common, slots


@compiled
def evaluate(rows: tuple, columns: tuple, transposed: Any, form: Form, out: Floats) -> None:
    """The kernel in a `blank` matrix. Each side is a CSR matrix, the rows to take of it, and each
    row's own term of the base. `transposed` is the `transpose` of those that `columns` takes."""
    (starts, places, values), index, terms = rows
    (other_starts, other_places, other_values), common, slots = transposed
    radial, count, length = form[0] >= RBF, len(columns[1]), out.shape[1]
    other_terms, factor = zeros(length), -2.0 if radial else 1.0
    for j in range(count):
        other_terms[j] = columns[2][j]
    offsets, weights = np.empty(len(common) + 1, np.int64), np.empty(len(common) + 1)
    for i in range(len(out)):
        row, shared, entries = out[i], 0, range(starts[index[i]], starts[index[i] + 1])
        for a in entries:
            offsets[shared], weights[shared] = slots[places[a]] * length, values[a] * factor
            shared += slots[places[a]] >= 0
        for p in range(0, length, LANES):
            base = load(other_terms, p) + terms[i]
            for c in range(shared):
                base = base + load(common, offsets[c] + p) * weights[c]
            store(row, p, base)
        for a in entries:
            value, k = values[a] * factor, places[a]
            for b in range(np.uint64(other_starts[k]), np.uint64(other_starts[k + 1])):
                row[np.uint32(other_places[b])] += value * other_values[b]
        spare = splat(row, 0.0)
        for p in range(0, length if radial else 0, LANES):
            spare = minimum(spare, load(row, p) - (load(other_terms, p) + terms[i]) * CANCELLED)
        for j in range(count if smallest(spare) < 0 else 0):
            if row[j] < CANCELLED * (terms[i] + other_terms[j]):
                row[j] = _distance(rows[0], index[i], columns[0], columns[1][j])
        finish(out[i : i + 1], form)
