"""`margin`: grow a subset towards the rows that the machine itself finds nearest its boundary."""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import HasMethods, Interval

from svmlab import threads
from svmlab.arrays import Array, Features, Floats, Ints, Shifted
from svmlab.errors import InputError
from svmlab.kernels.rows import as_rows
from svmlab.machines.base import Classifier
from svmlab.machines.classifiers import SVC
from svmlab.reducers.base import Consult, Reducer
from svmlab.reducers.chance import SHARE, rows_for
from svmlab.reducers.consulting import consultant, margins
from svmlab.reducers.strata import stratified

START = 0.15  # the random first subset, as a share of the final one
SUPPORT = 1.01  # a row with a larger margin is no support vector
NOISY = 1 / 8  # the training error from which a wrong row counts for no more than a right one


def priorities(margin: Floats, kept: Ints, y: Ints) -> Floats:
    """Each row's claim to a place in the next subset: the least come first."""
    # Where the machine can fit its rows, its mistakes on the others are what it has yet to learn.
    # Where it cannot, they are noise, and only a band even on both sides keeps the boundary still.
    noise = min(np.mean(margin[kept] < 0) / NOISY, 1.0)
    claims = np.where(margin < 0, -noise * margin, margin)
    claims[kept[margin[kept] < SUPPORT]] = -1
    by_margin = kept[np.argsort(margin[kept], kind="stable")]
    claims[by_margin[np.unique(y[by_margin], return_index=True)[1]]] = -2  # no class vanishes
    return claims


class MarginReducer(Reducer):
    """Keeps `share` of the rows, chosen with the help of the machine that will be fitted on them.

    It starts from a small random subset. Each of `rounds` fits `estimator` (by default `SVC()`)
    on the subset, keeps its support vectors, and fills up with the rows nearest the boundary.
    If a random subset of the same size gets more of the rows right, that is kept instead.
    Give `estimator` the settings of the final machine.
    """

    consults = True
    _parameter_constraints: ClassVar = {
        "share": [SHARE],
        "rounds": [Interval(Integral, 1, None, closed="left")],
        "estimator": [HasMethods(["fit", "decision_function"]), None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        share: float = 0.25,
        *,
        rounds: int = 6,
        estimator: Any = None,
        random_state: Any = None,
    ) -> None:
        self.share = share
        self.rounds = rounds
        self.estimator = estimator
        self.random_state = random_state

    def count(self, X: Features, y: Ints) -> int:
        return rows_for(self.share, y)

    def select(self, X: Features, y: Ints, consult: Consult | None = None) -> Ints:
        random = check_random_state(self.random_state)
        final, classes = self.count(X, y), rows_for(0, y)
        if final == len(y) or classes == 1:
            return stratified(y, final, random)
        consult = consult or self._consultant(X, y)
        # The steps shrink, because no later round corrects the last one.
        shares = 1 - (1 - START) * np.linspace(1, 0, self.rounds + 1) ** 1.5
        sizes = np.maximum(shares * final, classes).astype(int)
        # A band of mixed rows can mislead a stiff machine, such as a linear one, altogether.
        subsets = self._grown(consult, y, sizes, random), stratified(y, final, random)
        return min(subsets, key=lambda kept: np.count_nonzero(consult(kept) <= 0))

    def _grown(self, consult: Consult, y: Ints, sizes: Ints, random: np.random.RandomState) -> Ints:
        kept = stratified(y, sizes[0], random)
        shuffled = random.permutation(len(y))  # ties must not favour the top of a sorted file
        for number, size in enumerate(sizes[1:], 1):
            threads.checkpoint(f"margin round {number} of {self.rounds}")
            claims = priorities(consult(kept), kept, y)
            kept = np.sort(shuffled[np.argsort(claims[shuffled], kind="stable")[:size]])
        return kept

    def _consultant(self, X: Features, labels: Array) -> Consult:
        estimator = SVC() if self.estimator is None else clone(self.estimator)
        if getattr(estimator, "kernel", None) == "precomputed":
            raise InputError("margin needs rows of features, not a precomputed kernel")
        if isinstance(estimator, Classifier):
            estimator._validate_params()
            return consultant(estimator, as_rows(X), labels)
        if "decision_function_shape" in estimator.get_params():
            estimator.set_params(decision_function_shape="ovr")
        rows = X.matrix if isinstance(X, Shifted) else X  # `fit` gives no offset
        codes = np.unique(labels, return_inverse=True)[1]
        return lambda kept: margins(
            estimator.fit(rows[kept], labels[kept]).decision_function(rows), codes
        )
