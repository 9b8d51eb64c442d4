"""`bp`: the boundary points of Li, Wang, Zhang and Zhou's BP-SVM."""

from math import ceil
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval, StrOptions

from svmlab.arrays import Bools, Floats, Ints
from svmlab.reducers.editing import NeighbourReducer, pruned
from svmlab.reducers.neighbours import SLACK, Neighbours


def _within(distances: Floats, counts: Ints, quantile: float, theta: float | None) -> Bools:
    """Which distances are at most `theta`, or else the rows' `inverted_cdf` quantile."""
    if theta is None:
        of_rows = distances.repeat(counts)
        rank = max(ceil(quantile * len(of_rows)) - 1, 0)
        theta = np.partition(of_rows, rank)[rank]
    return distances <= theta * SLACK


class BoundaryReducer(NeighbourReducer):
    """Prunes as `KNNReducer` does, then keeps rows near both their own class and another.

    A row stays when its mean distance to the k nearest rows of its class is at most `theta1`,
    and to the k nearest of other classes at most `theta2`. By default these are each class's
    `own_quantile` and `other_quantile` of those distances. A class that would vanish is left
    whole. `prune="last"` prunes afterwards, as the paper does.
    """

    _parameter_constraints: ClassVar = {
        **NeighbourReducer._parameter_constraints,
        "own_quantile": [Interval(Real, 0, 1, closed="both")],
        "other_quantile": [Interval(Real, 0, 1, closed="both")],
        "theta1": [Interval(Real, 0, np.inf, closed="both"), None],
        "theta2": [Interval(Real, 0, np.inf, closed="both"), None],
        "prune": [StrOptions({"first", "last"})],
    }

    def __init__(
        self,
        k: int = 3,
        *,
        threshold: float = 0.5,
        own_quantile: float = 0.95,
        other_quantile: float = 0.70,
        theta1: float | None = None,
        theta2: float | None = None,
        prune: str = "first",
        kernel: Any = "rbf",
        gamma: Any = "scale",
        degree: int = 3,
        coef0: float = 0.0,
    ) -> None:
        super().__init__(kernel=kernel, gamma=gamma, degree=degree, coef0=coef0)
        self.k = k
        self.threshold = threshold
        self.own_quantile = own_quantile
        self.other_quantile = other_quantile
        self.theta1 = theta1
        self.theta2 = theta2
        self.prune = prune

    def choose(self, points: Neighbours) -> Ints:
        everything = np.arange(len(points))
        if self.prune == "last":
            return pruned(points, self._boundary(points, everything), self.k, self.threshold)
        return self._boundary(points, pruned(points, everything, self.k, self.threshold))

    def _boundary(self, points: Neighbours, among: Ints) -> Ints:
        labels = points.labels[among]
        keep = np.empty(len(among), bool)
        for label in np.flatnonzero(np.bincount(labels)):
            mine = labels == label
            own, others = among[mine], among[~mine]
            counts = points.counts[own]
            a = points.mean_distance(own, own, self.k)
            b = points.mean_distance(own, others, self.k)
            near = _within(a, counts, self.own_quantile, self.theta1)
            near &= _within(b, counts, self.other_quantile, self.theta2)
            keep[mine] = near if near.any() else True
        return among[keep]
