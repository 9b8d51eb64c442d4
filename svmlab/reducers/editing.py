"""`nn` and `knn`: drop the rows that their neighbours outvote."""

from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval, StrOptions

from svmlab.arrays import Features, Ints
from svmlab.kernels.functions import NAMES, Kernel
from svmlab.kernels.rows import as_rows
from svmlab.machines.base import Machine
from svmlab.reducers.base import Consult, Reducer
from svmlab.reducers.neighbours import Neighbours

EUCLIDEAN = ("linear", "rbf", "exponential")  # kernels with the input space's own neighbours


def pruned(points: Neighbours, among: Ints, k: int, threshold: float) -> Ints:
    """Those points whose class has at least `threshold` of their votes.

    A class that would keep fewer than k + 1 rows is left whole.
    """
    if threshold == 0:
        return among
    agrees = points.agreement(among, k) >= threshold
    labels = points.labels[among]
    left = np.bincount(labels, points.counts[among] * agrees)
    return among[agrees | (left <= k)[labels]]


class NeighbourReducer(Reducer):
    """A rule on nearest neighbours, in the input space or in a kernel's feature space."""

    _parameter_constraints: ClassVar = Machine._parameter_constraints | {
        "k": [Interval(Integral, 1, None, closed="left")],
        "threshold": [Interval(Real, 0, 1, closed="both")],
        "kernel": [StrOptions(set(NAMES)), callable],
    }

    def __init__(
        self, *, kernel: Any = "rbf", gamma: Any = "scale", degree: int = 3, coef0: float = 0.0
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0

    def choose(self, points: Neighbours) -> Ints:
        """The points to keep."""
        raise NotImplementedError

    def select(self, X: Features, y: Ints, consult: Consult | None = None) -> Ints:
        points = Neighbours(X, y, self._kernel(X))
        keep = np.zeros(len(points), bool)
        keep[self.choose(points)] = True
        return np.flatnonzero(keep[points.of_row])

    def _kernel(self, X: Features) -> Kernel | None:
        if self.kernel in EUCLIDEAN:
            return None
        return Machine.make_kernel(self, as_rows(X))  # it has the same parameters


class NNReducer(NeighbourReducer):
    """Drops each row whose nearest neighbour is of another class: `KNNReducer` with k = 1."""

    def choose(self, points: Neighbours) -> Ints:
        return pruned(points, np.arange(len(points)), 1, 0.5)


class KNNReducer(NeighbourReducer):
    """Drops each row whose own class has less than `threshold` of its k nearest rows' votes.

    Rows that tie with the k-th vote too, so the order of the rows does not matter. A class that
    would keep fewer than k + 1 rows is left whole.
    """

    def __init__(
        self,
        k: int = 5,
        *,
        threshold: float = 0.5,
        kernel: Any = "rbf",
        gamma: Any = "scale",
        degree: int = 3,
        coef0: float = 0.0,
    ) -> None:
        super().__init__(kernel=kernel, gamma=gamma, degree=degree, coef0=coef0)
        self.k = k
        self.threshold = threshold

    def choose(self, points: Neighbours) -> Ints:
        return pruned(points, np.arange(len(points)), self.k, self.threshold)
