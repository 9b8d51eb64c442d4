"""Compiled kernel values of sparse rows. A CSR matrix is (indptr, indices, data), sorted."""

from typing import Any

import numpy as np

from svmlab.arrays import Floats, Ints
from svmlab.kernels.compiling import compiled, inner
from svmlab.kernels.functions import RBF, Form
from svmlab.kernels.simd import LANES, load, minimum, padded, smallest, splat, store, zeros
from svmlab.kernels.tiles import allocate, finish

CANCELLED = 1e-4  # an expanded distance below this share of the norms has lost too many digits
COMMON = 10  # a column that one row in this many has is quicker with its zeros written out,
CELLS = 1.3  # but they may take only this many cells for each stored value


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


@inner
def _fewest_for_common(counts: Ints, length: int) -> float:
    fewest = length / COMMON
    while True:
        spare = 0.0
        for count in counts:
            spare += CELLS * count - length * (count > fewest)
        if spare >= 0:
            return fewest
        fewest *= 1.4


def transpose(matrix: Any, index: Ints, width: int) -> tuple:
    """The rows `index`, column by column. The last array gives each column in use a number.

    By those numbers: the rare columns as a CSR matrix, and where each common one starts in a
    `blank` matrix of them, or −1.
    """
    stored = int((matrix[0][index + 1] - matrix[0][index]).sum())
    ends, offsets = np.zeros((2, min(stored, width) + 3), np.int64)
    rare, numbers = (ends, np.empty(stored, np.int32), np.empty(stored)), np.zeros(width, np.int32)
    common = allocate(int(CELLS * stored) + 1, np.float64)
    # Numba turns a Ctrl-C into a SystemError if it has a tuple to return.
    cells = _transpose(matrix, index, (rare, common, offsets, numbers))
    return rare, common[:cells], offsets, numbers


@compiled
def _transpose(matrix: Any, index: Ints, out: tuple) -> int:
    (starts, places, values), ((ends, rows, rare), common, offsets, numbers) = matrix, out
    used, cells, length = 0, 0, padded(len(index))
    for row in index:
        for k in places[starts[row] : starts[row + 1]]:
            if not numbers[k]:
                used += 1
                numbers[k] = used
            ends[numbers[k] + 2] += 1
    fewest = _fewest_for_common(ends[: used + 3], length)
    for k in range(used + 1):
        is_common = ends[k + 2] > fewest
        offsets[k], cells = cells if is_common else -1, cells + length * is_common
        ends[k + 2] = ends[k + 1] + (0 if is_common else ends[k + 2])
    for cell in range(cells):
        common[cell] = 0.0
    for j, row in enumerate(index):
        for a in range(starts[row], starts[row + 1]):
            k = numbers[places[a]]
            if offsets[k] >= 0:
                common[offsets[k] + j] = values[a]
            else:
                rows[ends[k + 1]], rare[ends[k + 1]] = j, values[a]
                ends[k + 1] += 1
    return cells


@compiled
def evaluate(rows: tuple, columns: tuple, transposed: Any, form: Form, out: Floats) -> None:
    """The kernel in a `blank` matrix. Each side is a CSR matrix, the rows to take of it, and each
    row's own term of the base. `transposed` is the `transpose` of those that `columns` takes."""
    (starts, places, values), index, terms = rows
    (other_starts, other_places, other_values), common, offsets, numbers = transposed
    radial, count, length = form[0] >= RBF, len(columns[1]), out.shape[1]
    other_terms, factor = zeros(length), -2.0 if radial else 1.0
    for j in range(count):
        other_terms[j] = columns[2][j]
    room = 1
    for i in index:
        room = max(room, starts[i + 1] - starts[i] + 1)
    sources, weights = np.empty(room, np.int64), np.empty(room)
    firsts, stops, factors = np.empty(room, np.uint64), np.empty(room, np.uint64), np.empty(room)
    for i in range(len(out)):
        row, dense, rare = out[i], np.uint64(0), np.uint64(0)
        for a in range(np.uint64(starts[index[i]]), np.uint64(starts[index[i] + 1])):
            k = np.uint32(numbers[np.uint32(places[a])])
            sources[dense] = offsets[k]
            firsts[rare], stops[rare] = other_starts[k], other_starts[k + 1]
            weights[dense] = factors[rare] = values[a] * factor
            dense += np.uint64(offsets[k] >= 0)
            rare += np.uint64(other_starts[k] < other_starts[k + 1])
        for p in range(0, length, LANES):
            base = load(other_terms, p) + terms[i]
            for c in range(dense):
                base = base + load(common, sources[c] + p) * weights[c]
            store(row, p, base)
        for c in range(rare):
            value = factors[c]
            for b in range(firsts[c], stops[c]):
                row[np.uint32(other_places[b])] += value * other_values[b]
        spare = splat(row, 0.0)
        for p in range(0, length if radial else 0, LANES):
            spare = minimum(load(row, p) - (load(other_terms, p) + terms[i]) * CANCELLED, spare)
        for j in range(count if smallest(spare) < 0 else 0):
            if row[j] < CANCELLED * (terms[i] + other_terms[j]):
                row[j] = _distance(rows[0], index[i], columns[0], columns[1][j])
        finish(out[i : i + 1], form)
