"""Many classes as two-class problems, and their decisions put together again."""

from functools import cache
from itertools import combinations

import numpy as np

from svmlab.arrays import Floats, Ints


def problems(codes: Ints, count: int, scheme: str) -> list[tuple[Ints | None, Floats]]:
    """Each problem's rows (None: all) and its targets, +1 for the later or the single class."""
    if scheme != "ovo":
        singles = [1] if scheme == "binary" else range(count)
        return [(None, np.where(codes == single, 1.0, -1.0)) for single in singles]
    members = [np.flatnonzero(codes == code) for code in range(count)]
    return [
        (np.concatenate([first, second]), np.repeat([-1.0, 1.0], [len(first), len(second)]))
        for first, second in combinations(members, 2)
    ]


@cache
def pairs_of(count: int) -> Ints:
    """For each class, the numbers of its problems against the others, in their order."""
    numbers = np.zeros((count, count), np.intp)
    numbers[np.triu_indices(count, 1)] = np.arange(count * (count - 1) // 2)
    return (numbers + numbers.T)[~np.eye(count, dtype=bool)].reshape(count, count - 1)


def vote(decisions: Floats, count: int) -> Floats:
    """Votes for each class, plus less than a third of a vote for its summed decision values.

    The problems are on the second last axis. A decision of exactly 0 is half a vote each way.
    """
    signs = np.where(np.arange(count - 1) < np.arange(count)[:, None], 1.0, -1.0)
    scores = np.empty((*decisions.shape[:-2], count, decisions.shape[-1]))
    for code, numbers in enumerate(pairs_of(count)):
        own = decisions[..., numbers, :]
        summed = signs[code] @ own
        votes = (signs[code] @ np.sign(own) + count - 1) / 2
        scores[..., code, :] = votes + summed / (3 * (np.abs(summed) + 1))
    return scores
