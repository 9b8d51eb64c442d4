"""The problem that SMO solves, and its answer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from svmlab.arrays import Floats, Ints

Box: TypeAlias = tuple[Floats, Floats, Ints]  # lower, upper, group


@dataclass
class Dual:
    """A path of problems: minimise ½βᵀKβ − targetᵀβ with lower ≤ β ≤ upper, and Σβ fixed in each
    group. Arrays have a row for each problem; `target` may have one row for all.

    With β = yα this is the usual dual, and Σβᵢk(xᵢ, x) + bias is the fitted function.
    """

    target: Floats
    lower: Floats  # at most 0
    upper: Floats  # at least 0
    totals: Floats  # a column for each group
    group: Ints  # each variable's, 0 or 1
    rows: Ints | None = None  # each variable's row of the kernel matrix, if not its own number

    def box(self, s: int) -> Box:
        return self.lower[s], self.upper[s], self.group

    def target_of(self, s: int) -> Floats:
        return self.target[min(s, len(self.target) - 1)]

    def only(self, s: int) -> Dual:
        one = slice(s, s + 1)
        arrays = self.target_of(s)[None], self.lower[one], self.upper[one], self.totals[one]
        return Dual(*arrays, self.group, self.rows)


@dataclass
class Answer:
    beta: Floats
    bias: Floats  # a column for each group
    violation: Floats  # recomputed from beta in float64, over all variables
    steps: Ints
    algorithm: str = "smo"
    unbounded: Sequence[int] = ()  # the problems that have no minimum
