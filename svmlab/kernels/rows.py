"""Rows of data, and views of them. Only this file tells dense, sparse and precomputed apart."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from svmlab.arrays import Features, Floats, Ints, Shifted
from svmlab.errors import InputError
from svmlab.kernels import distinct, sparse_tiles, tiles
from svmlab.kernels.functions import RBF, Form
from svmlab.kernels.simd import LANES
from svmlab.threads import pmap, thread_count

NARROW = 256  # sparse rows with no more columns than this are faster as dense ones,
NARROW_CELLS = 1 << 26  # up to this many cells
EXPAND_WIDTH = 6  # from this many columns, expanding a distance is the faster way
EXPAND_REACH = 1024.0  # and it is accurate to 1e-12 while γ‖x − mean‖² stays below this
MIRROR_WIDTH = 100  # from this many columns, a value is quicker to copy than to compute
STRIP = 256  # the most columns that are mirrored at a time
PACK_WORK = 24  # packing a row costs as much as meeting this many others
THREAD_WORK = 8e6  # multiply-adds that repay waking a thread
PIECE_WORK = 1e10  # and that end soon enough for Ctrl-C
DISTINCT = 0.9  # with a larger share of distinct rows, copies are not worth finding
NO_COEF = np.empty((0, 0))


class Rows(ABC):
    """The rows `index` of `data`. Views of the same data share `facts`, a cache about it."""

    def __init__(self, data: Any, index: Ints | None = None, facts: dict | None = None) -> None:
        self.data = data
        self.index = np.arange(data.shape[0]) if index is None else index
        self.facts = {} if facts is None else facts
        self.whole = index is None

    def __len__(self) -> int:
        return len(self.index)

    @property
    def width(self) -> int:
        return self.data.shape[1]

    @property
    def cost(self) -> float:
        """The time that a kernel value takes, in dense columns."""
        return self.width

    def take(self, index: Any) -> Self:
        return type(self)(self.data, self.index[index], self.facts)

    def root(self) -> Self:
        return type(self)(self.data, None, self.facts)

    @cached_property
    def _features(self) -> Any:
        return self.data if self.whole else self.data[self.index]

    def features(self) -> Features:
        return self._features

    def dense(self) -> Floats:
        return self._features

    def norms(self) -> Floats:
        """Each row's squared length."""
        return np.einsum("ij,ij->i", self._features, self._features)

    def times(self, W: Floats) -> Floats:
        return self._features @ W

    def transposed_times(self, V: Floats) -> Floats:
        return self._features.T @ V

    def mean(self) -> Floats:
        return self.transposed_times(np.full(len(self), 1 / len(self)))

    def variance(self, weights: Floats | None = None) -> float:
        """The variance of all cells together, each row counted `weights` times."""
        shares = np.full(len(self), 1 / len(self)) if weights is None else weights / weights.sum()
        mean = self.transposed_times(shares).mean()
        return float(shares @ self.shifted(np.full(self.width, -mean)).norms()) / self.width

    def shifted(self, offset: Floats) -> Rows:
        """These rows plus `offset`, as new data."""
        return DenseRows(self._features + offset)

    def identities(self) -> Ints | None:
        """A number for each row; rows that share one are copies. None if the data has few."""
        if "identities" not in self.facts:
            with np.errstate(over="ignore", invalid="ignore"):
                digests = self.root().times(np.sin(np.arange(1, self.width + 1) ** 2.0))
            ordered, found = np.sort(digests), None
            if np.count_nonzero(ordered[1:] != ordered[:-1]) < DISTINCT * len(digests):
                found = distinct.ranks(getattr(self.data, "matrix", self.data), digests)
            self.facts["identities"] = found
        return None if self.facts["identities"] is None else self.facts["identities"][self.index]

    @abstractmethod
    def fill(self, other: Rows, form: Form, out: Floats) -> None:
        """Write the kernel into a `blank` matrix, a row for each of `other`."""


class DenseRows(Rows):
    _panels: Any = None

    def spread(self) -> tuple[Floats, float]:
        """The mean of all the data, and the largest squared distance from it."""
        if "spread" not in self.facts:
            mean = np.zeros(self.width)
            self.facts["spread"] = mean, tiles.spread(self.data, mean)
        return self.facts["spread"]

    def expands(self, form: Form) -> bool:
        """Whether distances to these rows are quicker, and still accurate, when expanded."""
        wide = form[0] == RBF and self.width >= EXPAND_WIDTH
        return wide and form[1] * self.spread()[1] <= EXPAND_REACH

    def _packed(self, other: DenseRows, form: Form) -> tuple[Floats, Floats]:
        """These rows as panels to meet `other`, and the point that both are measured from."""
        centre = other.spread()[0] if other.expands(form) else None
        if self._panels is None or self._panels[1] is not centre:
            height = self.width + (centre is not None)
            panels = tiles.empty_panels(len(self), height, np.float64)
            origin = np.zeros(self.width) if centre is None else centre
            lanes = panels.shape[2]

            def pack(piece: slice) -> None:
                index = self.index[piece.start * lanes : piece.stop * lanes]
                tiles.pack(self.data, index, origin, panels[piece])

            self._spread_out(pack, len(panels), PACK_WORK)
            self._panels = panels, centre, origin
        return self._panels[::2]

    def fill(self, other: Rows, form: Form, out: Floats) -> None:
        if not isinstance(other, DenseRows):
            SparseRows.like(self, other).fill(other, form, out)
            return
        panels, centre = self._packed(other, form)
        if other is self and self.width >= MIRROR_WIDTH:
            self._fill_square(panels, centre, form, out)
            return

        def fill(piece: slice) -> None:
            others = other.data, other.index[piece], centre
            tiles.evaluate(panels, others, form, NO_COEF, out[piece], 0)

        self._spread_out(fill, len(other), len(other))

    def _fill_square(self, panels: Floats, centre: Floats, form: Form, out: Floats) -> None:
        """Strips of columns are computed from the diagonal down, and mirrored."""
        work = len(self) ** 2 * self.width / 2
        most = min(STRIP, len(self) / 8, PIECE_WORK / (len(self) * self.width))
        size = LANES * max(1, int(most / LANES))

        def fill(start: int) -> None:
            strip, below = panels[start // LANES :][: size // LANES], self.index[start:]
            tiles.evaluate(strip, (self.data, below, centre), form, NO_COEF, out[start:], start)
            tiles.mirror(out, start, min(start + size, len(self)))

        list((map if work < THREAD_WORK else pmap)(fill, range(0, len(self), size)))

    def weighted_sums(self, other: DenseRows, form: Form, coef: Floats) -> Floats:
        """coef @ K(other, self), with no matrix in between."""
        panels, centre = self._packed(other, form)
        out, others = np.zeros((len(coef), len(panels) * LANES)), (other.data, other.index, centre)

        def add(piece: slice) -> None:
            tiles.evaluate(panels[piece], others, form, coef, out, piece.start * LANES)

        self._spread_out(add, len(panels), len(other) * (1 + len(coef) / (self.width + 20)))
        return out[:, : len(self.index)]

    def _spread_out(self, function: Any, count: int, partners: float) -> None:
        """Call `function` on slices of range(count). How they are cut changes no result."""
        work = len(self.index) * partners * (self.width + 20)
        if work < THREAD_WORK:
            function(slice(0, count))
            return
        pieces = max(int(work / PIECE_WORK), min(thread_count(), int(2 * work / THREAD_WORK)))
        size = -(-count // pieces)
        pmap(function, [slice(start, start + size) for start in range(0, count, size)])


class SparseRows(Rows):
    """`data` is a `Shifted` matrix."""

    @staticmethod
    def like(rows: Rows, model: Rows) -> SparseRows:
        """`rows` stored with the offset of the sparse `model`."""
        offset = model.data.offset
        if isinstance(rows, SparseRows):
            if rows.facts.get("like", rows.data.offset) is offset:
                return rows
            if np.array_equal(rows.data.offset, offset):
                rows.facts["like"] = offset
                return rows
        return SparseRows(Shifted(sparse.csr_array(rows.dense() - offset), offset))

    @property
    def cost(self) -> float:
        shares = np.bincount(self.data.matrix.indices) / self.data.shape[0]
        return 64 * float(shares @ shares)  # for each column that two rows have in common

    def dense(self) -> Floats:
        return self._features.toarray()

    @cached_property
    def _lengths(self) -> Floats:
        """Squared lengths without the offset."""
        if "lengths" not in self.facts:
            self.facts["lengths"] = self.data.matrix.power(2).sum(axis=1)
        return self.facts["lengths"][self.index]

    @cached_property
    def _offset_terms(self) -> Floats:
        """What the offset adds to the dot product of two rows is the sum of their terms."""
        if "terms" not in self.facts:
            offset = self.data.offset
            self.facts["terms"] = self.data.matrix @ offset + offset @ offset / 2
        return self.facts["terms"][self.index]

    @property
    def _parts(self) -> Any:
        if "parts" not in self.facts:
            matrix = self.data.matrix
            places = matrix.indices.astype(np.int32, copy=False)
            self.facts["parts"] = matrix.indptr.astype(np.int64), places, matrix.data
        return self.facts["parts"]

    @cached_property
    def _transposed(self) -> Any:
        return sparse_tiles.transpose(self._parts, self.index, self.width)

    def norms(self) -> Floats:
        return self._lengths + 2 * self._offset_terms

    def times(self, W: Floats) -> Floats:
        return self._features.matrix @ W + self.data.offset @ W

    def transposed_times(self, V: Floats) -> Floats:
        return self._features.matrix.T @ V + np.multiply.outer(self.data.offset, V.sum(axis=0))

    def shifted(self, offset: Floats) -> Rows:
        return SparseRows(Shifted(self._features.matrix, self.data.offset + offset))

    def fill(self, other: Rows, form: Form, out: Floats) -> None:
        if isinstance(other, SparseRows):
            SparseRows.like(self, other)._fill(other, form, out)
        else:
            DenseRows(self.dense()).fill(other, form, out)

    def _fill(self, other: SparseRows, form: Form, out: Floats) -> None:
        theirs = other._parts, other.index, other._terms(form)
        own = self._parts, self.index, self._terms(form)
        sparse_tiles.evaluate(theirs, own, self._transposed, form, out)

    def _terms(self, form: Form) -> Floats:
        return self._lengths if form[0] >= RBF else self._offset_terms


class KernelRows(Rows):
    """`data` holds kernel values: a column for each training row."""

    def norms(self) -> Floats:
        return self.data[self.index, self.index]

    def identities(self) -> None:
        """Looking would take as long as a fit does."""

    def fill(self, other: Rows, form: Form, out: Floats) -> None:
        if other.data is self.data:
            tiles.gather(self.data, other.index, self.index, out)
        else:
            out[:, : len(self)] = self.data[np.ix_(self.index, other.index)].T


def as_rows(X: Any, precomputed: bool = False) -> Rows:
    """Wrap an array, a SciPy sparse matrix or a `Shifted` one. The caller's data is not changed."""
    if not isinstance(X, np.ndarray) and (sparse.issparse(X) or isinstance(X, Shifted)):
        if precomputed:
            raise InputError("a precomputed kernel must be a dense matrix, not a sparse one")
        if X.shape[1] > NARROW or X.shape[0] * X.shape[1] > NARROW_CELLS:
            shifted = X if isinstance(X, Shifted) else Shifted(X, np.zeros(X.shape[1]))
            matrix = sparse.csr_array(shifted.matrix, dtype=np.float64)
            if not matrix.has_canonical_format:
                matrix = matrix.copy()
                matrix.sum_duplicates()
            return SparseRows(Shifted(matrix, shifted.offset))
        X = X.toarray()
    # Numba would compile everything again for read-only arrays.
    X = np.require(X, np.float64, ["C_CONTIGUOUS", "WRITEABLE", "ALIGNED", "ENSUREARRAY"])
    return KernelRows(X) if precomputed else DenseRows(X)
