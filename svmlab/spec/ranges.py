"""The candidates that are tuned when a config leaves a key out."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Range:
    """Candidates, as multiples of a unit that each training part supplies.

    The units are `scale`, 1 over the sum of the column variances; `√scale`; `1/length²`, 1 over
    the rows' mean squared length; and `limit`, the largest ν that the class sizes allow.
    """

    values: tuple[float, ...]
    unit: str = ""
    text: str = ""

    def __str__(self) -> str:
        text = self.text or ", ".join(f"{value:g}" for value in self.values)
        return f"({text}) × {self.unit}" if self.unit else text


def _powers(low: int, high: int, unit: str = "") -> Range:
    values = tuple(2.0**power for power in range(low, high + 1, 2))
    gap = " …" if len(values) > 3 else ","
    return Range(values, unit, f"2^{low}, 2^{low + 2}{gap} 2^{high}")


_KERNELS = {
    "rbf": {"gamma": _powers(-5, 3, "scale")},
    "exponential": {"gamma": _powers(-4, 2, "√scale")},
    "poly": {"gamma": _powers(-4, 0, "1/length²"), "coef0": Range((1.0,))},
    "sigmoid": {"gamma": _powers(-5, -1, "1/length²"), "coef0": Range((-1.0,))},
}
_SOLVERS = {
    "smo": {"C": _powers(-1, 9)},
    "nu-svc": {"nu": Range((0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9), "limit")},
    "svr": {"C": _powers(-1, 7), "epsilon": _powers(-5, -1)},
    "nu-svr": {"C": _powers(-1, 7), "nu": Range((0.3, 0.7))},
    "one-class": {"nu": Range((0.01, 0.05, 0.1, 0.2, 0.35, 0.5))},
    "twsvm": {"C": _powers(-7, 1)},
}
_SQUARED_TWIN = {"C": _powers(-5, 5)}  # lstsvm and the smooth machines


def default_ranges(solver: str, kernel: str = "rbf") -> dict[str, Range]:
    """The default range of each key that has one. `coef0`'s applies only along with `gamma`'s."""
    if solver == "majority":
        return {}
    ranges = _SOLVERS.get(solver, _SQUARED_TWIN) | _KERNELS.get(kernel, {})
    if kernel == "linear" and solver in ("smo", "svr", "nu-svr"):
        ranges["C"] = _powers(-4, 8, "scale")  # no gamma takes up the size of the features
    return ranges
