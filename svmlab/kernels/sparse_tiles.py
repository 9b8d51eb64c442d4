"""Compiled kernel values of sparse rows. A CSR matrix is (indptr, indices, data), sorted."""

from typing import Any

import numpy as np

from svmlab.arrays import Floats
from svmlab.kernels.compiling import compiled, inner
from svmlab.kernels.functions import RBF, Form
from svmlab.kernels.tiles import finish

CANCELLED = 1e-4  # an expanded distance below this share of the norms has lost too many digits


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
def evaluate(rows: tuple, columns: tuple, transposed: Any, form: Form, out: Floats) -> None:
    """The kernel in a `blank` matrix. Each side is a CSR matrix, the rows to take of it, and each
    row's own term of the base. `transposed` is the transpose of those that `columns` takes."""
    (starts, places, values), index, terms = rows
    other_starts, other_places, other_values = transposed
    other_terms, radial = columns[2], form[0] >= RBF
    for i in range(len(out)):
        row, lost = out[i], 0
        for j in range(len(other_terms)):
            row[j] = terms[i] + other_terms[j]
        for j in range(len(other_terms), len(row)):
            row[j] = 0.0
        for a in range(starts[index[i]], starts[index[i] + 1]):
            value, k = values[a] * (-2.0 if radial else 1.0), places[a]
            for b in range(np.uint64(other_starts[k]), np.uint64(other_starts[k + 1])):
                row[np.uint32(other_places[b])] += value * other_values[b]
        for j in range(len(other_terms) if radial else 0):
            lost += row[j] < CANCELLED * (terms[i] + other_terms[j])
        for j in range(len(other_terms) if lost else 0):
            if row[j] < CANCELLED * (terms[i] + other_terms[j]):
                row[j] = _distance(rows[0], index[i], columns[0], columns[1][j])
        finish(out[i : i + 1], form)
