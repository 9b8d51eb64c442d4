"""The baseline that any classifier has to beat."""

import numpy as np

from svmlab.arrays import Floats
from svmlab.kernels.gram import Gram
from svmlab.machines.base import Classifier, Settings
from svmlab.machines.path import Planes


class Majority(Classifier):
    """Always the heaviest class. As a machine with flat planes, it is saved like any other."""

    path_keys = ()
    kernel, multiclass = "linear", "ovr"

    def solve(
        self, gram: Gram, targets: Floats, weights: Floats, settings: Settings, start: Planes | None
    ) -> Planes:
        count = len(settings)
        return Planes(
            gram.rows.index,
            coef=np.zeros((count, 1, 0)),
            intercept=np.full((count, 1), np.average(targets, weights=weights)),
            converged=np.ones(count, bool),
            n_iter=np.zeros(count, int),
            algorithm="majority",
            primal=np.zeros((count, 1, gram.rows.width)),
        )
