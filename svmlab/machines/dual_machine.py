"""What the machines that SMO solves share. Each one states its dual and reads the answer."""

from __future__ import annotations

from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval

from svmlab.arrays import Array, Floats, Ints, Shifted
from svmlab.kernels.gram import Gram
from svmlab.machines.base import POSITIVE, Machine, Settings
from svmlab.machines.path import Path, Planes
from svmlab.solvers import smo
from svmlab.solvers.dual import Answer, Dual

SHARE = Interval(Real, 0, 1, closed="right")


def column(settings: Settings, key: str) -> Floats:
    return np.array([setting[key] for setting in settings], np.float64)[:, None]


def signed_box(bounds: Floats, signs: Floats) -> tuple[Floats, Floats]:
    """0 ≤ α ≤ bounds, for β = signs·α."""
    signed = bounds * signs
    return np.minimum(signed, 0.0), np.maximum(signed, 0.0)


class DualMachine(Machine):
    tol: float
    max_iter: int
    balanced: ClassVar[bool] = True  # the coefficients sum to 0, so only the bias sees a shift
    local: ClassVar[bool] = False  # no constraint counts the rows, so one with α = 0 is idle
    _parameter_constraints: ClassVar[dict[str, Any]] = Machine._parameter_constraints | {
        "tol": [POSITIVE],
        "max_iter": [Interval(Integral, -1, None, closed="left")],
    }

    def dual(self, targets: Floats, weights: Floats, settings: Settings) -> Dual:
        """The problem at each setting. `weights` has one row, or one for each setting."""
        raise NotImplementedError

    def optimise(self, gram: Gram, dual: Dual, start: Floats | None, chain: bool) -> Answer:
        return smo.solve(gram, dual, self.tol, self.max_iter, start, chain)

    def read(self, answer: Answer, planes: Planes, weights: Floats, settings: Settings) -> None:
        """Adjust the planes, which hold Σβ for each row and the mean bias, and note any faults.

        `weights` carry the targets' signs.
        """

    def solve(
        self,
        gram: Gram,
        targets: Floats,
        weights: Floats,
        settings: Settings,
        start: Planes | None,
        chain: bool = True,
    ) -> Planes:
        """Unless `chain`, every setting begins at `start`, and may have a row of weights."""
        index, n, centre = gram.rows.index, len(gram), None
        linear = gram.kernel.name == "linear"
        if linear and self.balanced:  # far from the origin, dot products drown their differences
            centre = gram.rows.mean()
            gram = Gram(gram.rows.shifted(-centre), gram.kernel)
        dual = self.dual(targets, weights.reshape(-1, n), settings)
        begin = None if start is None else _carry_over(start, index, settings[0])
        answer = self.optimise(gram, dual, begin, chain)
        beta = answer.beta.reshape(len(settings), -1, n)
        planes = Planes(
            index,
            beta.sum(axis=1, keepdims=True),
            answer.bias.sum(axis=1, keepdims=True) / answer.bias.shape[1],
            answer.violation <= self.tol,
            answer.steps,
            answer.algorithm,
            state=(beta, settings),
            violation=answer.violation,
        )
        self.read(answer, planes, targets * weights, settings)
        if linear:
            planes.primal = gram.rows.transposed_times(planes.coef[:, 0].T).T[:, None]
            if centre is not None:
                planes.intercept -= planes.primal @ centre
        return planes

    def _keep(self, path: Path, y: Array, weights: Floats | None) -> None:
        super()._keep(path, y, weights)
        self.kkt_violation_ = float(np.max([part.violation for part in path.parts]))

    def _as_libsvm(self, values: Floats) -> Floats:
        """Among more than two classes, LIBSVM's positive one is the first of the pair."""
        return -values[0, 0] if self.solution_.expansion.scheme == "ovo" else values[0, 0]

    @property
    def support_(self) -> Ints:
        return self.solution_.support

    @property
    def support_vectors_(self) -> Any:
        vectors = self.solution_.vectors
        if vectors is None:
            return np.empty((0, 0))
        return vectors.matrix if isinstance(vectors, Shifted) else vectors

    @property
    def n_support_(self) -> Ints:
        return np.diff(self.solution_.expansion.starts)

    @property
    def dual_coef_(self) -> Floats:
        return self._as_libsvm(self.solution_.expansion.coef)

    @property
    def intercept_(self) -> Floats:
        return self._as_libsvm(self.solution_.expansion.intercept)

    @property
    def coef_(self) -> Floats:
        if self.solution_.expansion.primal is None:
            raise AttributeError("coef_ exists only for the linear kernel")
        return self._as_libsvm(self.solution_.expansion.primal)

    @property
    def fit_status_(self) -> int:
        return int(not self.converged_)


def _carry_over(start: Planes, index: Ints, setting: dict[str, Any]) -> Floats:
    """The solution of `start` at this setting, or else its last, scaled, on the rows `index`."""
    betas, settings = start.state
    s = settings.index(setting) if setting in settings else -1
    beta, before = betas[s], settings[s]
    everywhere = np.zeros((len(beta), max(start.rows.max(), index.max()) + 1))
    everywhere[:, start.rows] = beta
    ratio = setting.get("C", 1.0) / before.get("C", 1.0)
    return everywhere[:, index].ravel() * (ratio if 0 < ratio < np.inf else 1.0)
