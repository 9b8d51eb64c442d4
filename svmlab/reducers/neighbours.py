"""The one exact neighbour search.

A row is never its own neighbour, but its duplicates are, and every row within `SLACK` times
the k-th distance votes. Equal rows of one class are searched as one point with a count.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from svmlab import threads
from svmlab.arrays import Features, Floats, Ints, Shifted
from svmlab.kernels.distinct import ranks
from svmlab.kernels.functions import Kernel
from svmlab.kernels.gram import Gram
from svmlab.kernels.rows import as_rows
from svmlab.reducers.finders import Finder, KernelFinder, euclidean_finder
from svmlab.reducers.loops import tally

SLACK = 1 + 1e-9
CANDIDATES = 1 << 19  # held at once by one thread, however many rows tie
DENSE_FROM = 0.05  # the share of stored entries from which sparse rows are quicker dense


class Neighbours:
    """The distinct (row, class) points of a training set, in an order set by their content.

    `of_row` gives each row's point; `counts` and `labels` describe each point. Distances are
    Euclidean, or those of `kernel`'s feature space.
    """

    def __init__(self, X: Features, y: Ints, kernel: Kernel | None = None) -> None:
        matrix = _unshifted(X)
        places = ranks(matrix)
        repeats = places.max() + 1 < len(y)
        self.of_row = ranks((places * (y.max() + 1) + y)[:, None]) if repeats else places
        self.counts = np.bincount(self.of_row)
        rows = np.empty(len(self.counts), np.intp)
        rows[self.of_row] = np.arange(len(y))
        self.labels = y[rows]
        self._table = np.column_stack([self.counts, self.labels]).astype(np.intp, copy=False)
        self._finder: Callable[[Ints], Finder]
        if kernel is None:
            # A power of two changes no digit, and keeps squares clear of overflow and underflow.
            self._unit = 2.0 ** np.clip(np.frexp(abs(matrix).max())[1], -1000, 1000)
            self._finder = partial(euclidean_finder, matrix[rows] / self._unit)
        else:
            self._unit = 1.0
            self._finder = partial(KernelFinder, Gram(as_rows(X[rows]), kernel), places[rows])

    def __len__(self) -> int:
        return len(self.counts)

    def agreement(self, among: Ints, k: int) -> Floats:
        """For each of these points, the share of its voters among them that are of its class."""
        return self._search(among, among, k, ties=True)[:, 2]

    def mean_distance(self, queries: Ints, among: Ints, k: int) -> Floats:
        """Each query's mean distance to its k nearest rows in `among`; 0 if there are none."""
        return self._search(queries, among, k, ties=False)[:, 1] * self._unit

    def _search(self, queries: Ints, among: Ints, k: int, ties: bool) -> Floats:
        """Ask for a few candidates, and for more wherever an unseen point could still count."""
        answers = np.zeros((len(queries), 3))
        if not len(among):
            return answers
        finder = self._finder(among)
        k = min(int(k), len(self.of_row))

        def attempt(places: Ints, size: int, careful: bool) -> Ints:
            asked, out = queries[places], np.empty((len(places), 3))
            found, distances, floor = finder(asked, size, careful)
            tally(asked, found, distances, self._table, k, SLACK, out)
            answers[places] = out
            return places[floor <= out[:, 0] * SLACK if ties else floor < out[:, 0]]

        pending = np.arange(len(queries))
        size, careful = k + 1 + ties + finder.spare, False
        while len(pending):
            size = min(size, len(among))
            step = min(finder.block, CANDIDATES // size + 1)
            blocks = [pending[start : start + step] for start in range(0, len(pending), step)]
            with threads.limit(1 if len(queries) < 1000 else threads.thread_count()):
                unsure = threads.pmap(partial(attempt, size=size, careful=careful), blocks)
            if size == len(among):
                break
            pending, size, careful = np.concatenate(unsure), 4 * size, True
        return answers


def _unshifted(X: Features) -> Any:
    """Rows with the same Euclidean distances: sparse only where that saves much."""
    if not isinstance(X, Shifted):
        return X
    rows, columns = X.shape
    if columns <= 16 or X.matrix.nnz >= DENSE_FROM * rows * columns:
        return X.matrix.toarray()
    return X.matrix
