"""How time and memory grow at ten times the size."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import svmlab
from benchmarks.checks import certify
from benchmarks.harness import OURS, Case, Row, Suite, race, shape
from benchmarks.sets import Pair, overlapping, regression
from svmlab.arrays import Array


def _near_best(model: Any, X: Array, y: Array) -> tuple[str, bool]:
    score = model.score(X[:20_000], y[:20_000])
    return f"accuracy {score:.4f}; the true boundary expects 0.894", score >= 0.88


def _growth(machine: str, data: Callable[[], Pair], **settings: Any) -> Iterator[Row]:
    X, y = data()
    model, tenth = getattr(svmlab, machine)(**settings), slice(len(y) // 10)
    small = race(partial(model.fit, X[tenth], y[tenth])).seconds[OURS]
    result = race(partial(model.fit, X, y), warm=True)
    check = _near_best if "Twin" in machine else certify
    figures = {"times a tenth's": result.seconds[OURS] / small, "peak GB": result.peak_gb}
    yield Row(*check(model, X, y), shape(X), result.seconds, figures)


def _case(
    name: str, machine: str, data: Callable[[], Pair], tags: str = "", **settings: Any
) -> Case:
    return Case(name, partial(_growth, machine, data, **settings), tags, fresh=True)


_rows = partial(overlapping, 200_000, 10)

SUITES = {
    "growth": Suite(
        "Ten times the size",
        "Overlapping Gaussians, or Friedman's problem for `SVR`; C = 1, γ = 0.1. The time is "
        "also given as a multiple of that for a tenth of the rows: 10 is linear, 100 quadratic.",
        [
            _case("SVC, RBF", "SVC", _rows, "huge", gamma=0.1),
            _case("SVC, linear", "SVC", _rows, kernel="linear"),
            _case("SVR, RBF", "SVR", partial(regression, 30_000), gamma=0.1),
            _case("TwinSVC, linear", "TwinSVC", _rows, kernel="linear"),
            _case("SmoothTwinSVC, linear", "SmoothTwinSVC", _rows, kernel="linear"),
        ],
    )
}
