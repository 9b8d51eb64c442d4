"""Finds equal rows, so that a search pays for each of them once."""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from svmlab.arrays import Array, Ints


def ranks(matrix: Any) -> Ints:
    """A number for each row, equal for equal rows, that does not depend on the rows' order."""
    if sparse.issparse(matrix):
        return _ranks(_sparse_keys(matrix))
    by_first_column = _ranks(matrix[:, 0])
    if matrix.shape[1] == 1 or by_first_column.max() + 1 == len(matrix):
        return by_first_column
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
