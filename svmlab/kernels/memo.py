"""A row cache, for kernels whose values cost more to compute than to fetch."""

from __future__ import annotations

import numpy as np

from svmlab.arrays import Floats, Ints
from svmlab.kernels import tiles
from svmlab.kernels.compiling import compiled
from svmlab.kernels.gram import COSTLY_WIDTH, Gram
from svmlab.kernels.simd import LANES, subtract_rows
from svmlab.threads import pmap, thread_count

BYTES = 1 << 30  # for one fit; a matrix eight times that size gains too little
PIECE = 32  # rows that one thread computes at a time


def remembering(gram: Gram) -> Gram:
    """`gram`, keeping the rows that its products need if that pays."""
    cheap = gram.fused is not None and gram.rows.width < COSTLY_WIDTH
    if cheap or gram.stored is not None or gram.kernel.name == "linear" or len(gram) ** 2 > BYTES:
        return gram
    return Remembered(_Memo(gram), np.arange(len(gram)))


@compiled
def _merge(
    out: Floats, rows: Ints, values: Floats, columns: Ints, kept: Floats, known: Ints, slots: Ints
) -> None:
    """Rows of the matrix: `values` in some columns, and in the others their mirror images."""
    for i in range(len(rows)):
        for j in range(len(columns)):
            out[i, np.uint64(columns[j])] = values[i, j]
    for column in known:
        for i in range(len(rows)):
            out[i, np.uint64(column)] = kept[np.uint64(slots[column]), np.uint64(rows[i])]


class _Memo:
    """Whole rows of the matrix, first come first kept. Memory is touched only as they arrive."""

    def __init__(self, gram: Gram) -> None:
        self.gram = gram
        self.kept = tiles.blank(min(len(gram), BYTES // (8 * len(gram))), len(gram))
        self.slots, self.used = np.full(len(gram), -1), 0
        # Dense values are costly enough to copy from the rows `known`, by symmetry.
        self.known, self.unknown, self.rest = np.arange(0), np.arange(len(gram)), gram

    def admit(self, places: Ints) -> None:
        new = np.unique(places[self.slots[places] < 0])[: len(self.kept) - self.used]
        if self.gram.fused is not None and self.used - len(self.known) > len(self.rest) // 6 + 64:
            self.known, self.unknown = (
                np.flatnonzero(self.slots >= 0),
                np.flatnonzero(self.slots < 0),
            )
            self.rest = self.gram.take(self.unknown)
        room = self.kept[self.used : self.used + len(new)]

        def fill(piece: slice) -> None:
            rows = self.gram.take(new[piece])
            if not len(self.known):
                self.gram.fill(rows, room[piece])
                return
            values = self.rest.fill(rows, tiles.blank(len(rows), len(self.rest)))
            _merge(room[piece], new[piece], values, self.unknown, self.kept, self.known, self.slots)

        pmap(fill, [slice(start, start + PIECE) for start in range(0, len(new), PIECE)])
        self.slots[new] = self.used + np.arange(len(new))
        self.used += len(new)

    def combine(self, slots: Ints, coef: Floats) -> Floats:
        width = self.kept.shape[1]
        product, weights = np.zeros(width), -coef
        pieces = thread_count() if len(slots) * width > 1 << 19 else 1
        edges = np.linspace(0, width // LANES, pieces + 1).astype(np.int64) * LANES
        pmap(
            lambda k: subtract_rows(
                product, self.kept, slots, weights, len(slots), *edges[k : k + 2]
            ),
            range(pieces),
        )
        return product


class Remembered(Gram):
    """The view `places` of a memo's matrix."""

    def __init__(self, memo: _Memo, places: Ints) -> None:
        super().__init__(memo.gram.rows.take(places), memo.gram.kernel)
        self.memo, self.places, self.fused = memo, places, None

    def take(self, index: Ints | slice) -> Remembered:
        return Remembered(self.memo, self.places[index])

    def padded(self) -> Floats:
        memo, count = self.memo, len(self)
        slots = memo.slots[self.places]
        out = tiles.blank(count, count)
        tiles.gather(memo.kept, np.maximum(slots, 0), self.places, out)
        if len(new := np.flatnonzero(slots < 0)):
            out[new, :count] = out[:, new].T
            out[np.ix_(new, new)] = memo.gram.take(self.places[new]).matrix()
        return out

    def dot(self, other: Gram, coef: Floats) -> Floats:
        assert isinstance(other, Remembered)
        self.memo.admit(other.places)
        slots = self.memo.slots[other.places]
        held = slots >= 0
        product = self.memo.combine(slots[held], coef[held])[self.places]
        return product + super().dot(other.take(np.flatnonzero(~held)), coef[~held])
