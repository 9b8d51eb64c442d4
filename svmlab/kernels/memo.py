"""A row cache, for kernels whose values cost more to compute than to fetch."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from svmlab.arrays import Floats, Ints
from svmlab.kernels import tiles
from svmlab.kernels.gram import Gram
from svmlab.kernels.simd import LANES, subtract_rows
from svmlab.threads import pmap, thread_count

COSTLY = 768  # in dense columns: below this, touching new memory costs more than it saves
BYTES = 1 << 30  # for one fit; a matrix eight times that size gains too little
AT_ONCE = 0.25  # of those bytes; a sample says too little about a larger problem
PIECE = 32  # rows that one thread computes at a time


def remembering(gram: Gram, needs_most: Callable[[], bool]) -> Gram:
    """`gram`, keeping the rows that its products need if that pays.

    If they will probably need most rows, all are computed at once: symmetry halves that work.
    """
    if gram.stored is not None or gram.kernel.name == "linear" or len(gram) ** 2 > BYTES:
        return gram
    if gram.kernel.function is None and gram.rows.cost < COSTLY:
        return gram
    memo = _Memo(gram)
    if gram.fused is not None and 8 * len(gram) ** 2 <= BYTES * AT_ONCE and needs_most():
        memo.admit_all()
    return Remembered(memo, np.arange(len(gram)))


class _Memo:
    """Whole rows of the matrix, first come first kept. Memory is touched only as they arrive."""

    def __init__(self, gram: Gram) -> None:
        self.gram = gram
        self.kept = tiles.blank(min(len(gram), BYTES // (8 * len(gram))), len(gram))
        self.slots, self.used = np.full(len(gram), -1), 0

    def admit(self, places: Ints) -> None:
        new = np.unique(places[self.slots[places] < 0])[: len(self.kept) - self.used]
        room = self.kept[self.used : self.used + len(new)]
        size = PIECE if self.gram.fused is None else len(self.slots)  # fused rows use every core
        pieces = [slice(start, start + size) for start in range(0, len(new), size)]
        pmap(lambda piece: self.gram.fill(self.gram.take(new[piece]), room[piece]), pieces)
        self.slots[new] = self.used + np.arange(len(new))
        self.used += len(new)

    def admit_all(self) -> None:
        self.gram.fill(self.gram, self.kept)
        self.slots, self.used = np.arange(len(self.kept)), len(self.kept)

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
