"""The outer splits, and the two ways in which a study changes labels.

Each depends only on the seed, the data and its own settings, so every method sees the same.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from svmlab.arrays import Array, Ints
from svmlab.data.dataset import Dataset
from svmlab.errors import InputError
from svmlab.experiment.problem import Problem
from svmlab.selection import splits
from svmlab.spec.method import Split

_SPLITS, _NOISE, _PERMUTATION = range(1, 4)  # separate random streams


def settle(split: Split, data: Dataset) -> Split:
    """The split with this data set's defaults filled in."""
    if data.n_test:
        return Split("test", shuffle=split.shuffle)
    method = split.method or ("holdout" if data.train_size else "kfold")
    if method == "loo":
        return split
    if method == "kfold":
        return replace(split, method=method, folds=split.folds or 10, repeats=split.repeats or 1)
    train = split.train or data.train_size or 0.7
    if split.test:
        train = len(data) - (round(split.test * len(data)) if split.test < 1 else split.test)
        if not 0 < train < len(data):
            raise InputError(
                f"split.test: {split.test} leaves {train} of {len(data)} rows to train"
            )
    repeats = split.repeats or (10 if split.shuffle else 1)
    return replace(split, method=method, train=train, test=None, repeats=repeats)


def count(split: Split) -> int:
    """The records that a settled split gives."""
    return (split.folds or 1) * (split.repeats or 1)


def training_size(problem: Problem, split: Split) -> float:
    """About how many rows each fit learns from."""
    rows = len(problem.y) - problem.data.n_test
    share = split.train or (1 - 1 / split.folds if split.folds else rows)
    return share * rows if share < 1 else share


def layout(problem: Problem, split: Split) -> splits.Layout:
    classes = None if problem.regression else problem.y
    return splits.Layout(len(problem.y), classes, problem.data.groups, not split.shuffle)


def parts(problem: Problem, split: Split, seed: int, index: int) -> Iterable[tuple[Ints, Ints]]:
    """The training and test rows of one record: one pair, or many for leave-one-out."""
    if split.method == "test":
        train, test = np.split(np.arange(len(problem.y)), [-problem.data.n_test])
        return [(train, test)]
    rows = layout(problem, split)
    if split.folds:
        repeat, fold = divmod(index, split.folds)
        return [splits.kfold(rows, split.folds, [seed, repeat, _SPLITS])[fold]]
    if split.train:
        return [splits.holdout(rows, split.train, [seed, index, _SPLITS])]
    return splits.leave_one_out(rows)


def flipped(y: Ints, classes: int, share: float, seed: int, index: int) -> Ints:
    """`y` with a share of it changed to other classes. A larger share flips the same and more."""
    random = np.random.default_rng([seed, index, _NOISE])
    order, steps = random.permutation(len(y)), random.integers(1, classes, len(y))
    chosen = order[: round(share * len(y))]
    noisy = y.copy()
    noisy[chosen] = (y[chosen] + steps[chosen]) % classes
    return noisy


def permuted(problem: Problem, seed: int, permutation: int) -> Problem:
    """The problem with its targets shuffled; a test file's stay in it."""
    if not permutation:
        return problem
    random = np.random.default_rng([seed, permutation, _PERMUTATION])
    data, y = problem.data, problem.y.copy()
    for rows in np.split(np.arange(len(y)), [len(y) - data.n_test]):
        y[rows] = _shuffled(y[rows], rows if data.groups is None else data.groups[rows], random)
    return replace(problem, y=y)


def _shuffled(y: Array, groups: Ints, random: np.random.Generator) -> Array:
    """Groups that each have one target swap them. Other groups are shuffled inside."""
    _, first, member = np.unique(groups, return_index=True, return_inverse=True)
    if np.array_equal(y, y[first][member]):
        return random.permutation(y[first])[member]
    shuffled = np.empty_like(y)
    shuffled[np.argsort(member, kind="stable")] = y[np.lexsort((random.random(len(y)), member))]
    return shuffled
