"""Which rows train and which test. Outer splits and tuning folds both come from here."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from svmlab.arrays import Array, Bools, Floats, Ints
from svmlab.errors import InputError
from svmlab.reducers.strata import stratified

Split: TypeAlias = tuple[Ints, Ints]  # ascending row numbers: train, test
Seed: TypeAlias = int | Sequence[int]


@dataclass(frozen=True)
class Layout:
    """What a split must respect: class shares, groups that stay whole, and the order in time."""

    n: int
    classes: Ints | None = None  # codes from 0; None for regression
    groups: Array | None = None
    ordered: bool = False

    @property
    def strata(self) -> Ints:
        return np.zeros(self.n, int) if self.classes is None else self.classes

    @property
    def units(self) -> Ints:
        """A code for each row, shared by the rows that must stay together."""
        if self.groups is None:
            return np.arange(self.n)
        return np.unique(self.groups, return_inverse=True)[1]

    def take(self, rows: Ints) -> Layout:
        classes, groups = (None if a is None else a[rows] for a in (self.classes, self.groups))
        return Layout(len(rows), classes, groups, self.ordered)


def holdout(layout: Layout, train: float, seed: Seed) -> Split:
    """One split with `train` training rows (below 1, a share); with groups, about that many."""
    size = round(train * layout.n) if train < 1 else int(train)
    if not 0 < size < layout.n:
        raise InputError(
            f"train: {train} takes {size} of {layout.n} rows; "
            "leave at least one to train on and one to test"
        )
    if layout.ordered:
        return _past_and_future(layout, size, layout.n)
    rng = np.random.default_rng(seed)
    if layout.groups is not None:
        return _split(_deal_groups(layout, np.array([size, layout.n - size]), rng) == 1)
    if size < (classes := np.count_nonzero(np.bincount(layout.strata))):
        raise InputError(f"train: {train} takes {size} rows, too few for {classes} classes")
    tested = np.ones(layout.n, bool)
    tested[stratified(layout.strata, size, rng)] = False
    return _split(tested)


def kfold(layout: Layout, folds: int, seed: Seed) -> list[Split]:
    """Splits that test each row once. Ordered ones train on all the rows before each test block."""
    if not 2 <= folds <= layout.n - layout.ordered:
        raise InputError(f"{layout.n} rows cannot make {folds} folds; use fewer folds")
    if layout.ordered:
        cuts = [-(-layout.n * block // (folds + 1)) for block in range(1, folds + 2)]
        return [_past_and_future(layout, cuts[fold], cuts[fold + 1]) for fold in range(folds)]
    rng = np.random.default_rng(seed)
    if layout.groups is not None:
        parts = _deal_groups(layout, np.ones(folds), rng)
    else:
        parts, order = np.empty(layout.n, int), rng.permutation(layout.n)
        parts[order[np.argsort(layout.strata[order], kind="stable")]] = np.arange(layout.n) % folds
    return [_split(parts == fold) for fold in range(folds)]


def leave_one_out(layout: Layout) -> Iterator[Split]:
    """A split for each row, or for each group. Lazy, since together they hold n² numbers."""
    if layout.ordered:
        raise InputError("leave-one-out trains on later rows; with shuffle: false, use folds")
    units = layout.units
    if not units.any():
        raise InputError("leave-one-out needs at least two rows, or two groups")
    return (_split(units == unit) for unit in range(units.max() + 1))


def rare_classes(layout: Layout, folds: int) -> dict[int, int]:
    """The classes with fewer rows than `folds` (2 for leave-one-out), and their sizes."""
    if layout.classes is None:
        return {}
    counts = np.bincount(layout.classes).tolist()
    return {code: count for code, count in enumerate(counts) if 0 < count < folds}


def _split(tested: Bools) -> Split:
    return np.flatnonzero(~tested), np.flatnonzero(tested)


def _deal_groups(layout: Layout, shares: Floats, rng: np.random.Generator) -> Ints:
    """Each row's part. In random order, a group joins the part that most lacks its classes."""
    units = layout.units
    counts = np.zeros((units.max() + 1, layout.strata.max() + 1))
    if len(counts) < len(shares):
        raise InputError(f"{len(counts)} groups cannot fill {len(shares)} parts; use fewer folds")
    np.add.at(counts, (units, layout.strata), 1)
    counts /= np.maximum(counts.sum(axis=0), 1)
    filled = np.zeros((len(shares), counts.shape[1]))
    parts = np.empty(len(counts), int)
    for unit in rng.permutation(len(counts)):
        part = parts[unit] = np.lexsort((filled.sum(axis=1), filled @ counts[unit]))[0]
        filled[part] += counts[unit] / shares[part]
    return parts[units]


def _past_and_future(layout: Layout, start: int, stop: int) -> Split:
    """Test on rows start to stop, and train on the earlier ones, less those of a tested group."""
    train, test = np.arange(start), np.arange(start, stop)
    if layout.groups is not None:
        units = layout.units
        train = train[~np.isin(units[train], units[test])]
    if not len(train):
        raise InputError(
            "every group has rows in the later, tested part, so nothing is left to train on; "
            "drop `group` or `shuffle: false`"
        )
    return train, test
