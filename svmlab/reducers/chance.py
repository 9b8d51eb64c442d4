"""The control: a stratified random subset."""

from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval

from svmlab.arrays import Features, Ints
from svmlab.errors import InputError
from svmlab.reducers.base import Consult, Reducer

SHARE = Interval(Real, 0, 1, closed="right")


def rows_for(share: float, y: Ints) -> int:
    """The number of rows that `share` stands for: at least one for each class."""
    return max(round(share * len(y)), int(np.count_nonzero(np.bincount(y))))


def stratified(y: Ints, size: int, random: np.random.RandomState) -> Ints:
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


class RandomReducer(Reducer):
    """Keeps a stratified random subset: what any other reducer has to beat.

    Its size is `share` of the rows, or as many as the reducer `like` keeps of the same rows.
    With neither, it is half of them.
    """

    _parameter_constraints: ClassVar = {
        "share": [SHARE, None],
        "like": [Reducer, None],
        "random_state": ["random_state"],
    }

    def __init__(
        self, share: float | None = None, *, like: Reducer | None = None, random_state: Any = None
    ) -> None:
        self.share = share
        self.like = like
        self.random_state = random_state

    def _validate_params(self) -> None:
        super()._validate_params()
        if self.like is not None:
            if self.share is not None:
                raise InputError("share and like both set the subset's size: give only one")
            self.like._validate_params()

    def count(self, X: Features, y: Ints) -> int:
        if self.like is None:
            return rows_for(self.share or 0.5, y)
        return rows_for(self.like.count(X, y) / len(y), y)

    def select(self, X: Features, y: Ints, consult: Consult | None = None) -> Ints:
        return stratified(y, self.count(X, y), check_random_state(self.random_state))
