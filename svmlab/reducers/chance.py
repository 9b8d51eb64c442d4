"""The control: a stratified random subset."""

from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval

from svmlab.arrays import Features, Ints
from svmlab.errors import InputError
from svmlab.reducers.base import Consult, Reducer
from svmlab.reducers.strata import stratified

SHARE = Interval(Real, 0, 1, closed="right")


def rows_for(share: float, y: Ints) -> int:
    """The number of rows that `share` stands for: at least one for each class."""
    return max(round(share * len(y)), int(np.count_nonzero(np.bincount(y))))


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
