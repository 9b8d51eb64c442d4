"""The settings that a search may try, from a method's lists and the default ranges."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from math import inf
from typing import Any, TypeAlias

from svmlab.spec.entries import spelled
from svmlab.spec.method import Method, Tune
from svmlab.spec.ranges import Range, default_ranges

Setting: TypeAlias = dict[str, Any]
Axes: TypeAlias = dict[str, list[Any]]

REDUCER = "reducer."  # the prefix of a reducer's keys
_SIMPLER = {"C": 1, "gamma": 1, "degree": 1, "C2": 1, "nu": -1, "epsilon": -1}  # 1: when smaller


@dataclass(frozen=True)
class Space:
    """One set of axes for each kernel, since each has its own keys and ranges."""

    branches: list[dict[str, list[Any] | Range]]

    @classmethod
    def of(cls, solver: Method, reducer: Method, tune: Tune) -> Space:
        reducing = {REDUCER + key: values for key, values in reducer.candidates.items()}
        if reducer.like:
            reducing |= {f"{REDUCER}like__{k}": v for k, v in reducer.like.candidates.items()}
        if solver.estimator:
            return cls([{**solver.candidates, **reducing}])
        kernels = solver.choices("kernel")
        return cls([_solver_axes(solver, tune, kernel) | reducing for kernel in kernels])

    @property
    def has_defaults(self) -> bool:
        return any(isinstance(axis, Range) for axes in self.branches for axis in axes.values())

    def resolve(self, unit: Callable[[str], float]) -> list[Axes]:
        """The axes as lists of values; `unit` gives what a default range's unit is worth."""

        def values(axis: list[Any] | Range) -> list[Any]:
            if not isinstance(axis, Range):
                return axis
            worth = unit(axis.unit) if axis.unit else 1.0
            return [rounded(value * worth) for value in axis.values]

        return [{key: values(axis) for key, axis in axes.items()} for axes in self.branches]


def _solver_axes(solver: Method, tune: Tune, kernel: str) -> dict[str, list[Any] | Range]:
    given = {*solver.settings, *solver.candidates}
    if "gamma" in given:
        given.add("coef0")
    asked = solver.name != "one-class" or tune.requested
    ranges = default_ranges(solver.name, kernel) if asked else {}
    axes: dict[str, list[Any] | Range] = (
        {"kernel": [kernel]} if "kernel" in solver.candidates else {}
    )
    axes |= {key: axis for key, axis in ranges.items() if key not in given}
    for key, values in solver.candidates.items():
        if key != "kernel" and solver.spec.applies(key, [kernel]):
            axes[key] = values
    return axes


def describe(solver: Method, reducer: Method, tune: Tune) -> dict[str, str]:
    """Each tuned key, with its candidates as text."""
    axes = merged(Space.of(solver, reducer, tune).branches)
    return {
        k: str(a) if isinstance(a, Range) else ", ".join(map(spelled, a)) for k, a in axes.items()
    }


def merged(branches: list[dict[str, Any]]) -> dict[str, Any]:
    """The branches as one mapping. With several kernels, a key is named like `rbf.gamma`."""
    if len(branches) == 1:
        return dict(branches[0])
    together: dict[str, Any] = {"kernel": [axes["kernel"][0] for axes in branches]}
    for kernel, axes in zip(together["kernel"], branches, strict=True):
        for key, axis in axes.items():
            if key != "kernel":
                together[key if key.startswith(REDUCER) else f"{kernel}.{key}"] = axis
    return together


def grid(axes: Axes) -> list[Setting]:
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def rounded(value: float) -> float:
    """Five digits: few enough to read and to type into a config."""
    return float(f"{value:.5g}")


def complexity(setting: Setting) -> list[float]:
    """Sorts simpler models first: smaller C, then smaller gamma, and so on."""
    values = ((setting.get(key, 0), sign) for key, sign in _SIMPLER.items())
    return [sign * value if isinstance(value, (int, float)) else inf for value, sign in values]
