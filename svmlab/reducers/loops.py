"""The neighbour search's two compiled loops."""

from numba import uint64

from svmlab.arrays import Floats, Ints
from svmlab.kernels.compiling import compiled

RUN = 64  # entries tested at once; in a long search most runs hold nothing new


@compiled
def keep_smallest(tile: Floats, first: int, values: Floats, columns: Ints) -> None:
    """Merge each row of `tile`, whose columns count from `first`, into that row's max-heap."""
    width, size = tile.shape[1], values.shape[1]
    for i in range(tile.shape[0]):
        for start in range(0, width, RUN):
            stop = min(start + RUN, width)
            largest = values[i, 0]
            found = False
            for j in range(start, stop):
                found |= tile[i, uint64(j)] < largest  # unsigned, or the loop is not vectorised
            if not found:
                continue
            for j in range(start, stop):
                value = tile[i, uint64(j)]
                if value >= largest:
                    continue
                node, child = 0, 1
                while child < size:
                    if child + 1 < size:
                        child += values[i, child + 1] > values[i, child]
                    if values[i, child] <= value:
                        break
                    values[i, node], columns[i, node] = values[i, child], columns[i, child]
                    node, child = child, 2 * child + 1
                values[i, node], columns[i, node] = value, first + j
                largest = values[i, 0]


@compiled
def tally(
    queries: Ints, found: Ints, distances: Floats, points: Ints, k: int, slack: float, out: Floats
) -> None:
    """From each query's candidates, nearest first, write its k-th distance, its mean distance
    and its own class's share of the votes. `points` holds a count and a label for each point."""
    for i in range(len(queries)):
        query = queries[i]
        taken, total, last = 0, 0.0, 0.0
        voters, own = 0, 0
        for j in range(found.shape[1]):
            if taken == k and distances[i, j] > last * slack:
                break
            point = found[i, j]
            rows = points[point, 0] - (point == query)
            voters += rows
            own += rows * (points[point, 1] == points[query, 1])
            needed = min(rows, k - taken)
            if needed:
                last = distances[i, j]
                taken += needed
                total += needed * last
        out[i, 0] = last
        out[i, 1] = total / taken if taken else 0.0
        out[i, 2] = own / voters if voters else 1.0
