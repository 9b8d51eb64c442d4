"""Nelder-Mead for step functions, such as a cross-validated accuracy."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import product
from typing import TypeAlias

import numpy as np
from scipy.optimize import minimize

from svmlab.arrays import Floats

Point: TypeAlias = tuple[float, ...]
Objective: TypeAlias = Callable[[list[Point]], Sequence[float]]

RESOLUTION = 64  # points lie on a lattice with this many steps along each side of the unit cube
STARTS = 3  # the cells of the coarse grid that a simplex may start from
WIDTHS = (1 / 4, 1 / 8, 1 / 16, 1 / 32)  # of the first simplex, and of each restart


def minimise(objective: Objective, dimensions: int, budget: int) -> dict[Point, float]:
    """Search the unit cube with at most `budget` evaluations; return them all, in order.

    `objective` takes a list of points, so that it can share work among those of the coarse grid.
    """
    search = _Search(objective, budget)
    search.visit(_coarse_grid(dimensions, budget))
    if dimensions:
        for start in sorted(search.seen, key=search.seen.__getitem__)[:STARTS]:
            search.descend(start, WIDTHS[0])
        for width in WIDTHS[1:]:
            search.descend(min(search.seen, key=search.seen.__getitem__), width)
    return search.seen


def _coarse_grid(dimensions: int, budget: int) -> list[Point]:
    """The centres of equal cells, as many as half the budget pays for, and 5 a side at most."""
    side = max(s for s in range(1, 6) if s == 1 or s**dimensions <= budget / 2)
    cells = product((np.arange(side) + 0.5) / side, repeat=dimensions)
    return [_on_lattice(np.array(cell)) for cell in cells]


def _on_lattice(x: Floats) -> Point:
    return tuple((np.round(np.clip(x, 0, 1) * RESOLUTION) / RESOLUTION).tolist())


class _SpentError(Exception):
    """The budget is used up."""


class _Search:
    def __init__(self, objective: Objective, budget: int) -> None:
        self.objective = objective
        self.budget = budget
        self.seen: dict[Point, float] = {}

    def visit(self, points: list[Point]) -> None:
        for point, value in zip(points, self.objective(points), strict=True):
            self.seen[point] = np.inf if np.isnan(value) else value

    def value(self, x: Floats) -> float:
        point = _on_lattice(x)
        if point not in self.seen:
            if len(self.seen) >= self.budget:
                raise _SpentError
            self.visit([point])
        return min(self.seen[point], 1e300)  # SciPy subtracts one value from another

    def descend(self, start: Point, width: float) -> None:
        """Run a simplex, which leans towards the centre, until it is a quarter of its width."""
        x = np.array(start)
        corners = np.vstack([x, x + np.diag(np.where(x <= 0.5, width, -width))])
        options = {"initial_simplex": corners, "xatol": width / 4, "fatol": np.inf}
        with suppress(_SpentError):
            minimize(self.value, x, method="Nelder-Mead", bounds=[(0, 1)] * len(x), options=options)
