"""Many classes as two-class problems, and their decisions put together again."""

import math
from functools import cache
from itertools import combinations

import numpy as np

from svmlab.arrays import Floats, Ints
from svmlab.kernels.compiling import compiled


def problems(codes: Ints, count: int, scheme: str) -> list[tuple[Ints | None, Floats]]:
    """Each problem's rows (None: all) and its targets, +1 for the later or the single class."""
    if scheme != "ovo":
        singles = [1] if scheme == "binary" else range(count)
        return [(None, np.where(codes == single, 1.0, -1.0)) for single in singles]
    members = [(codes == code).nonzero()[0] for code in range(count)]
    # Each pair's targets are a window on one array.
    n, signs = len(codes), np.repeat([-1.0, 1.0], len(codes))
    return [
        (np.concatenate([first, second]), signs[n - len(first) : n + len(second)])
        for first, second in combinations(members, 2)
    ]


@cache
def classes_of(count: int) -> tuple[Ints, Ints]:
    """Each pair's earlier class, and its later one."""
    return np.triu_indices(count, 1)


@cache
def pairs_of(count: int) -> Ints:
    """For each class, the numbers of its problems against the others, in their order."""
    numbers = np.zeros((count, count), np.intp)
    numbers[classes_of(count)] = np.arange(count * (count - 1) // 2)
    return (numbers + numbers.T)[~np.eye(count, dtype=bool)].reshape(count, count - 1)


def vote(decisions: Floats, count: int) -> Floats:
    """Votes for each class, plus less than a third of a vote for its summed decision values.

    The problems are on the second last axis. A decision of exactly 0 is half a vote each way.
    """
    *leading, pairs, rows = decisions.shape
    scores = _vote(np.ascontiguousarray(decisions).reshape(math.prod(leading), pairs, rows), count)
    return scores.reshape(*leading, count, rows)


@compiled
def _vote(decisions: Floats, count: int) -> Floats:
    settings, _, rows = decisions.shape
    scores, summed = np.empty((settings, count, rows)), np.empty(rows)
    for s in range(settings):
        for code in range(count):
            votes = scores[s, code]
            for row in range(rows):
                votes[row] = summed[row] = 0.0
            for other in range(count):
                if other == code:
                    continue
                first, second = min(code, other), max(code, other)
                values = decisions[s, first * (2 * count - first - 3) // 2 + second - 1]
                for row in range(rows):
                    value = values[row] if code == second else -values[row]
                    votes[row] += 1.0 if value > 0 else 0.5 if value == 0 else 0.0
                    summed[row] += value
            for row in range(rows):
                votes[row] += summed[row] / (3 * (abs(summed[row]) + 1))
    return scores
