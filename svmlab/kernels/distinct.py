"""Finds equal rows, so that a search or a fit pays for each of them once."""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from svmlab.arrays import Array, Floats, Ints


def ranks(matrix: Any, digests: Floats | None = None) -> Ints:
    """A number for each row, equal for equal rows, that does not depend on the rows' order.

    It is quick if `digests`, by default the first column, tell unequal rows apart. Equal rows
    whose digests differ may get different numbers.
    """
    if sparse.issparse(matrix):
        return _ranks(_sparse_keys(matrix))
    found = _ranks(matrix[:, 0] if digests is None else digests)
    examples = np.empty(found.max() + 1, np.intp)
    examples[found] = np.arange(len(matrix))
    if len(examples) == len(matrix) or np.array_equal(matrix[examples[found]], matrix):
        return found
    # Adding 0 turns -0.0 into 0.0; big-endian bytes sort near rows together.
    rows = np.ascontiguousarray(matrix + 0.0, dtype=">f8")
    return _ranks(rows.view(f"S{rows.itemsize * rows.shape[1]}").ravel())


def _ranks(keys: Array) -> Ints:
    return np.unique(keys, return_inverse=True)[1]


def _sparse_keys(matrix: Any) -> Array:
    rows = matrix.copy()
    rows.sum_duplicates()
    rows.eliminate_zeros()
    keys = [
        rows.indices[a:b].tobytes() + rows.data[a:b].tobytes() for a, b in pairwise(rows.indptr)
    ]
    return np.array(keys, dtype=object)
