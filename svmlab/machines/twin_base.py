"""A twin machine apart from its loss: two planes along a path of penalties, and their checks."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval, StrOptions

from svmlab.arrays import Floats, Ints
from svmlab.errors import InputError
from svmlab.kernels.gram import Gram
from svmlab.machines.base import POSITIVE, Classifier, Settings
from svmlab.machines.path import Planes
from svmlab.machines.twin_basis import Basis, kernel_basis, linear_basis
from svmlab.machines.twin_setup import fitness, problems
from svmlab.solvers.newton import Design, Result
from svmlab.threads import pmap


class Twin(Classifier):
    """Two planes, each near one class and away from the other. The nearer one names the class.

    C: the penalty of the plane near `classes_[1]`, and of the other unless C2 is given.
    ridge: δ in ½δ‖(w, b)‖², which is added to each plane's objective.
    fitness: give less weight to rows far from their class's mean.
    normalize: divide each plane by its norm before comparing them.
    rank: the most kernel rank to use. "auto" caps it only where the whole kernel is too large.
    """

    C: float
    C2: float | None
    ridge: float
    fitness: bool
    normalize: bool
    rank: int | str
    path_keys: ClassVar[tuple[str, ...]] = ("C", "C2")
    _parameter_constraints: ClassVar[dict[str, Any]] = Classifier._parameter_constraints | {
        "C": [POSITIVE],
        "C2": [POSITIVE, None],
        "ridge": [POSITIVE],
        "fitness": ["boolean"],
        "normalize": ["boolean"],
        "rank": [StrOptions({"auto"}), Interval(Integral, 1, None, closed="left")],
    }
    _method: str

    def _store(self, arguments: dict[str, Any]) -> None:
        for name in arguments.keys() - {"self"}:
            setattr(self, name, arguments[name])

    @property
    def _noise(self) -> float:
        """A plane whose values vary by no more than this is a constant."""
        return 1e-9

    def _along(self, design: Design, g: Floats, penalties: Floats) -> Iterator[Result]:
        """One plane's solution at each of the ascending penalties; g weighs the design's rows."""
        raise NotImplementedError

    def _check_settings(self) -> None:
        if self.kernel == "linear" and self.rank != "auto":
            raise InputError("the linear kernel has no rank to cap; leave rank out")

    def solve(
        self, gram: Gram, targets: Floats, weights: Floats, settings: Settings, start: Planes | None
    ) -> Planes:
        """`start` is not used: other rows or another kernel change the whole problem."""
        self._check_settings()
        _ = gram.scale  # refuses a kernel that overflows
        order = np.argsort(targets < 0, kind="stable")
        count = int((targets > 0).sum())
        sides = [slice(0, count), slice(count, None)]
        ordered, g = gram.take(order), weights[order]
        basis = self._basis(ordered, g)
        if self.fitness:
            g = g * np.concatenate(pmap(lambda side: fitness(ordered.take(side), g[side]), sides))
        planes = _as_planes(gram, order, basis, *self._solve_both(basis, sides, g, settings))
        planes.algorithm = f"{self._method} ({basis.name})"
        self._finish(planes, gram, heavier=int(weights @ targets > 0))
        return planes

    def _basis(self, gram: Gram, weights: Floats) -> Basis:
        if gram.kernel.name == "linear":
            return linear_basis(gram, weights, self.ridge)
        rank = None if self.rank == "auto" else int(self.rank)
        return kernel_basis(gram, weights, self.ridge, rank)

    def _solve_both(
        self, basis: Basis, sides: list[slice], g: Floats, settings: Settings
    ) -> tuple[Floats, Ints]:
        """Settings × 2 × the planes on the basis, and settings × 2 × (steps, converged)."""
        wanted = [[s["C"] for s in settings], [s["C2"] or s["C"] for s in settings]]
        both = problems(basis, sides, g, float(self.ridge))

        def plane(i: int) -> tuple[Floats, Ints]:
            penalties = sorted(set(wanted[i]))
            results = list(self._along(both[i].design, g[sides[1 - i]], np.array(penalties, float)))
            z = both[i].restore(np.array([result.x for result in results]))
            places = np.searchsorted(penalties, wanted[i])
            return (-z if i else z)[places], np.array([result[1:] for result in results])[places]

        z, status = zip(*pmap(plane, range(2)), strict=True)
        return np.stack(z, axis=1), np.stack(status, axis=1)

    def _finish(self, planes: Planes, gram: Gram, heavier: int) -> None:
        """Fold in `normalize`, and give the heavier class whatever rounding noise would decide."""
        weights = planes.coef if planes.primal is None else planes.primal
        values, norms = _measure(gram, weights)
        values += planes.intercept[:, :, None]
        spreads = np.ptp(values, axis=2)
        if not np.isfinite(spreads).all():
            raise InputError("overflow in the twin planes; scale the data, or lower C")
        flat = spreads <= self._noise
        if self.normalize:
            collapsed = (flat | (norms == 0)).any(axis=1)
            scales = 1 / np.where(collapsed[:, None], 1, norms)
        else:
            # The hinge puts rows exactly on a margin, and a row on both is a tie.
            collapsed, scales = flat.all(axis=1), np.ones_like(norms)
            tied = abs(abs(values) - 1).max(axis=1).min(axis=1) <= self._noise
            scales[tied, heavier] += self._noise  # that is the lighter class's plane
        weights *= scales[:, :, None]
        planes.intercept *= scales
        weights[collapsed], planes.intercept[collapsed] = 0, (1 - heavier, heavier)
        message = (
            f"{'a twin plane' if self.normalize else 'both twin planes'} collapsed to a constant, "
            "so the heavier class is predicted; lower C, or use another kernel"
        )
        planes.warned = dict.fromkeys(np.flatnonzero(collapsed).tolist(), message)

    def _fitted(self, name: str) -> Floats:
        """Planes × two-class problems × …, without the problems' axis if there are two classes."""
        array = getattr(self.solution_.expansion, name)
        if array is None:
            raise AttributeError("coef_ exists only for the linear kernel")
        return array[0, :, 0] if len(self.classes_) == 2 else array[0]

    coef_ = property(lambda self: self._fitted("primal"), doc="Each plane's w.")
    intercept_ = property(lambda self: self._fitted("intercept"), doc="Each plane's b.")
    dual_coef_ = property(lambda self: self._fitted("coef"), doc="Weights on K(x, support).")
    support_ = property(lambda self: self.solution_.support, doc="The rows that predictions need.")


def _as_planes(gram: Gram, order: Ints, basis: Basis, z: Floats, status: Ints) -> Planes:
    stacked = z.reshape(2 * len(z), -1)
    weights = np.ascontiguousarray(basis.expand(stacked)).reshape(len(z), 2, -1)
    intercept = basis.intercepts(stacked).reshape(-1, 2).copy()
    if gram.kernel.name == "linear":
        coef, primal = np.empty((len(z), 2, 0)), weights
    else:
        coef, primal = np.empty_like(weights), None
        coef[:, :, order] = weights
    converged, steps = status[:, :, 1].min(axis=1) > 0, status[:, :, 0].max(axis=1)
    return Planes(gram.rows.index, coef, intercept, converged, steps, "", primal, notes=basis.notes)


def _measure(gram: Gram, weights: Floats) -> tuple[Floats, Floats]:
    """For each plane, its values on the training rows, less b, and ‖w‖ or √(wᵀKw)."""
    w = weights.reshape(-1, weights.shape[-1]).T
    if gram.kernel.name == "linear":
        values, squares = gram.rows.times(w), (w * w).sum(axis=0)
    else:
        used = np.flatnonzero(w.any(axis=1))
        values = gram.dot(gram.take(used), w[used])
        squares = abs((w * values).sum(axis=0))  # a sigmoid kernel can make it negative
    values = np.ascontiguousarray(values.T).reshape(-1, 2, len(gram))
    return values, np.sqrt(squares).reshape(-1, 2)
