"""The candidates that are tuned when a config leaves a key out."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Range:
    """Candidates, as multiples of a unit that each training part supplies.

    The units are `scale`, 1 over the sum of the column variances; `√scale`; and `limit`, the
    largest ν that the class sizes allow.
    """

    values: tuple[float, ...]
    unit: str = ""
    text: str = ""

    def __str__(self) -> str:
        text = self.text or ", ".join(f"{value:g}" for value in self.values)
        return f"({text}) × {self.unit}" if self.unit else text


def _powers(low: int, high: int, unit: str = "") -> Range:
    values = tuple(2.0**power for power in range(low, high + 1, 2))
    return Range(values, unit, f"2^{low}, 2^{low + 2} … 2^{high}")


_KERNELS = {
    "linear": {},
    "rbf": {"gamma": _powers(-5, 3, "scale")},
    "exponential": {"gamma": _powers(-4, 2, "√scale")},
    "poly": {"gamma": _powers(-4, 0, "scale"), "coef0": Range((1.0,))},
    "sigmoid": {"gamma": _powers(-5, 1, "scale"), "coef0": Range((-1.0,))},
}


def default_ranges(solver: str, kernel: str = "rbf") -> dict[str, Range]:
    """The default range of each key that has one. `coef0`'s applies only along with `gamma`'s."""
    if solver == "majority":
        return {}
    linear = kernel == "linear"
    penalty = _powers(-4, 8, "scale") if linear else _powers(-3, 9)
    own = {
        "smo": {"C": penalty},
        "nu-svc": {"nu": Range((0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95), "limit")},
        "svr": {"C": penalty, "epsilon": _powers(-5, -1)},
        "nu-svr": {"C": penalty, "nu": Range((0.3, 0.7))},
        "one-class": {"nu": Range((0.01, 0.05, 0.1, 0.2, 0.35, 0.5))},
    }
    twin = {"C": _powers(-7, 1 if linear and solver == "twsvm" else 3)}
    return own.get(solver, twin) | _KERNELS.get(kernel, {})
