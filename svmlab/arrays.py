"""The array types that pass between layers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[Any]  # float64, but for the panels of a float32 kernel
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]


@dataclass(frozen=True)
class Shifted:
    """Sparse rows that stand for `matrix + offset`, so that scaling leaves them sparse."""

    matrix: Any  # scipy.sparse.csr_array
    offset: Floats

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    def __getitem__(self, rows: Any) -> Shifted:
        return Shifted(self.matrix[rows], self.offset)

    def toarray(self) -> Floats:
        return self.matrix.toarray() + self.offset


Features: TypeAlias = Floats | Shifted
