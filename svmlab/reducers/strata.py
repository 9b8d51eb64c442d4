"""Stratified sampling, with NumPy alone: planning a run draws its splits with it."""

import numpy as np

from svmlab.arrays import Ints


def stratified(y: Ints, size: int, random: np.random.RandomState | np.random.Generator) -> Ints:
    """`size` random rows, sorted, with the classes in proportion and none left out."""
    sizes = np.bincount(y)
    due = sizes * size / len(y)
    quotas = np.maximum(due.astype(int), sizes > 0)
    while (missing := size - quotas.sum()) > 0:
        quotas[np.argsort(quotas - due, kind="stable")[:missing]] += 1
    for _ in range(quotas.sum() - size):  # the larger classes pay for the rare ones' single rows
        quotas[np.argmax(np.where(quotas > 1, quotas - due, -np.inf))] -= 1
    shuffled = random.permutation(len(y))
    by_class = shuffled[np.argsort(y[shuffled], kind="stable")]
    ends = np.cumsum(sizes) - sizes + quotas
    return np.sort(by_class[np.arange(len(y)) < ends[y[by_class]]])
