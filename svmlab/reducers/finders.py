"""Ways to propose near points: a tree in few dimensions, tiled matrix products in many.

A finder only proposes. It returns exact distances to its candidates, and a floor below which
no other point lies, from which the search knows whether it has seen enough.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.spatial import KDTree

from svmlab import threads
from svmlab.arrays import Floats, Ints
from svmlab.kernels.gram import Gram
from svmlab.reducers.loops import keep_smallest

TILE = 512  # columns of a dense tile, which should stay in the processor's cache
WIDE_TILE = 4096  # columns of a sparse or kernel tile, which costs more to start
PAIR_ENTRIES = 1 << 15  # entries of row differences held at once
SINGLE_FROM = 2000  # points from which float32 products repay their wider error bound


class Candidates(NamedTuple):
    """For each query: points, nearest first; their distances; the least distance to any other."""

    points: Ints
    distances: Floats
    floor: Floats


class Finder(Protocol):
    """Proposes points from a fixed set."""

    block: int  # queries that it takes at once
    spare: int  # candidates worth asking for beyond those needed, to avoid a second round

    def __call__(self, queries: Ints, size: int, careful: bool) -> Candidates:
        """`size` candidates for each query; `careful` once a quick attempt has not been enough."""


class TreeFinder:
    """A k-d tree, which subtracts coordinates and so is exact at any offset."""

    block, spare = 8192, 0

    def __init__(self, X: Floats, among: Ints) -> None:
        self.X, self.among = X, among
        self.tree = KDTree(X.take(among, axis=0), leafsize=16, balanced_tree=False)

    def __call__(self, queries: Ints, size: int, careful: bool) -> Candidates:
        distances, found = self.tree.query(self.X.take(queries, axis=0), range(1, size + 1))
        return Candidates(self.among[found], distances, distances[:, -1])


class _TileFinder:
    """Scans tiles of lower bounds on squared distances, then measures the best of them exactly."""

    block, spare = 256, 2

    def __init__(self, among: Ints, width: int) -> None:
        # Sorted points would approach each query steadily, and nearly all would enter its heap.
        self.among = np.random.default_rng(0).permutation(among)
        self.tiles = [self.among[start : start + width] for start in range(0, len(among), width)]

    def bounds(self, queries: Ints, careful: bool) -> Iterable[Floats]:
        raise NotImplementedError

    def squares(self, queries: Ints, found: Ints, bounds: Floats) -> Floats:
        raise NotImplementedError

    def __call__(self, queries: Ints, size: int, careful: bool) -> Candidates:
        columns = np.zeros((len(queries), size), np.intp)
        first = 0
        for tile in self.bounds(queries, careful):
            threads.checkpoint()
            if not first:
                heaps = np.full(columns.shape, np.inf, tile.dtype)
            keep_smallest(tile, first, heaps, columns)
            first += tile.shape[1]
        found = self.among[columns]
        distances = np.sqrt(self.squares(queries, found, heaps))
        order = np.arange(len(queries))[:, None], distances.argsort(axis=1)
        floor = np.sqrt(np.maximum(heaps[:, 0], 0), dtype=np.float64)
        return Candidates(found[order], distances[order], floor)


def _shrinkage(terms: int, dtype: type) -> float:
    """A factor on |x|² + |z|² that outweighs all rounding in |x|² + |z|² − 2x·z."""
    return 1 - 2 * (terms + 4) * float(np.finfo(dtype).eps)


def _in_pieces(
    measure: Callable[[Ints, Ints], Floats], left: Ints, right: Ints, width: float
) -> Floats:
    """`measure` of each query in `left` and its points in `right`, in bounded memory."""
    i, j = left.repeat(right.shape[1]), right.ravel()
    step = int(PAIR_ENTRIES / (width + 1)) + 1
    pieces = [measure(i[at : at + step], j[at : at + step]) for at in range(0, len(i), step)]
    return np.concatenate(pieces).reshape(right.shape)


class DenseFinder(_TileFinder):
    """One matrix product gives a tile: (−2x, |x|², 1) · (z, 1, |z|²), on centred rows."""

    def __init__(self, X: Floats, among: Ints) -> None:
        super().__init__(among, TILE)
        self.X = X
        sample = np.sort(X[self.among[:31]], axis=0)
        self.centre = sample[len(sample) // 2]  # a median, which no outlier drags away
        self.quick = np.float32 if len(among) >= SINGLE_FROM else np.float64
        self.factors: dict[type, list[Floats]] = {}
        self._factors(self.quick)

    def _lifted(self, points: Ints, dtype: Any) -> Floats:
        rows = self.X[points] - self.centre
        norms = np.einsum("ij,ij->i", rows, rows) * _shrinkage(rows.shape[1], dtype)
        lifted = np.ones((len(rows), rows.shape[1] + 2), dtype)
        lifted[:, :-2] = rows
        lifted[:, -1] = norms - lifted.shape[1] * np.finfo(dtype).tiny  # covers underflow
        return lifted

    def _factors(self, dtype: type) -> list[Floats]:
        if dtype not in self.factors:
            self.factors[dtype] = [self._lifted(tile, dtype).T.copy() for tile in self.tiles]
        return self.factors[dtype]

    def bounds(self, queries: Ints, careful: bool) -> Iterable[Floats]:
        dtype = np.float64 if careful else self.quick
        left = self._lifted(queries, dtype)
        left[:, :-2] *= -2
        left[:, -2], left[:, -1] = left[:, -1], 1
        return (left @ right for right in self._factors(dtype))

    def squares(self, queries: Ints, found: Ints, bounds: Floats) -> Floats:
        def measure(i: Ints, j: Ints) -> Floats:
            steps = self.X.take(i, axis=0)
            steps -= self.X.take(j, axis=0)
            return np.einsum("ij,ij->i", steps, steps)

        return _in_pieces(measure, queries, found, self.X.shape[1])


class SparseFinder(_TileFinder):
    """Sparse products of rows that stay sparse."""

    def __init__(self, X: Any, among: Ints) -> None:
        super().__init__(among, WIDE_TILE)
        self.X = X
        self.norms = (X * X).sum(axis=1) * _shrinkage(np.diff(X.indptr).max(), np.float64)
        self.factors = [X[tile].T.tocsr() for tile in self.tiles]

    def bounds(self, queries: Ints, careful: bool) -> Iterable[Floats]:
        left = -2 * self.X[queries]
        for points, right in zip(self.tiles, self.factors, strict=True):
            tile = (left @ right).toarray()
            tile += self.norms[points]
            tile += self.norms[queries, None]
            yield tile

    def squares(self, queries: Ints, found: Ints, bounds: Floats) -> Floats:
        def measure(i: Ints, j: Ints) -> Floats:
            return (self.X[i] - self.X[j]).power(2).sum(axis=1)

        return _in_pieces(measure, queries, found, self.X.nnz / self.X.shape[0])


class KernelFinder(_TileFinder):
    """k(x,x) − 2k(x,z) + k(z,z): 0 between equal `places`, and where it would be negative."""

    def __init__(self, gram: Gram, places: Ints, among: Ints) -> None:
        super().__init__(among, WIDE_TILE)
        self.gram, self.places = gram, places
        self.diagonal = gram.diagonal()
        _ = gram.scale  # refuses a kernel that overflows

    def bounds(self, queries: Ints, careful: bool) -> Iterable[Floats]:
        left = self.gram.take(queries)
        for points in self.tiles:
            tile = self.diagonal[queries, None] + self.diagonal[points]
            tile -= 2 * left.block(self.gram.take(points))
            tile[self.places[queries, None] == self.places[points]] = 0
            yield np.maximum(tile, 0, out=tile)

    def squares(self, queries: Ints, found: Ints, bounds: Floats) -> Floats:
        return bounds


def euclidean_finder(X: Any, among: Ints) -> Finder:
    """The quickest finder for these rows, dense or sparse."""
    if not isinstance(X, np.ndarray):
        return SparseFinder(X, among)
    tree_pays = len(among) >= 4 ** X.shape[1]
    return TreeFinder(X, among) if tree_pays else DenseFinder(X, among)
