"""Searches propose settings; a judge scores them; `ranked` says which won."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from math import inf, isfinite, isnan, nan
from typing import Any, TypeAlias

import numpy as np

from svmlab.errors import InputError
from svmlab.selection import simplex
from svmlab.selection.space import Axes, Setting, complexity, grid, rounded

CONTINUOUS = ("C", "C2", "gamma", "nu", "epsilon", "ridge", "sharpness")  # even if written as 1, 10
SIMPLEX_BUDGET = 40  # evaluations for each kernel


@dataclass
class Trial:
    """One setting's result. `merit` is its score, negated if a smaller score is better."""

    setting: Setting
    merit: float = nan
    loss: float = 0.0  # a continuous held-out loss, which breaks a simplex's ties
    problem: str | None = None  # why it failed (then merit is NaN), or is not to be trusted


Judge: TypeAlias = Callable[[list[Setting]], list[Trial]]


def ranked(trials: list[Trial]) -> list[Trial]:
    """The trials with a score, best first. Doubtful ones come last; ties go to the simpler."""
    scored = [trial for trial in trials if not isnan(trial.merit)]
    if not scored:
        why = next((t.problem for t in trials if t.problem), "the score is undefined on these rows")
        raise InputError(f"all {len(trials)} candidates failed: {why}")
    return sorted(
        scored,
        key=lambda t: (t.problem is not None, -round(t.merit, 12), t.loss, complexity(t.setting)),
    )


def grid_search(judge: Judge, branches: list[Axes]) -> list[Trial]:
    return judge([setting for axes in branches for setting in grid(axes)])


def simplex_search(judge: Judge, axes: Axes, budget: int | None) -> list[Trial]:
    """Search between the ends of each continuous axis, for each combination of the others.

    The combinations share the budget, but each is evaluated at least once.
    """
    spans = {
        key: (min(values), max(values))
        for key, values in axes.items()
        if _is_continuous(key, values)
    }
    combinations = grid({key: values for key, values in axes.items() if key not in spans})
    if not spans:
        return judge(combinations)
    trials: list[Trial] = []
    share = max((budget or SIMPLEX_BUDGET) // len(combinations), 1)

    def search(fixed: Setting) -> None:
        def objective(points: list[simplex.Point]) -> list[float]:
            found = judge([fixed | _setting_at(point, spans) for point in points])
            trials.extend(found)
            return [_height(trial) for trial in found]

        simplex.minimise(objective, len(spans), share)

    for fixed in combinations:
        search(fixed)
    return trials


def _is_continuous(key: str, values: list[Any]) -> bool:
    """Whether the values are the ends of a logarithmic axis, and not a list of choices."""
    kind = (int, float, np.number) if key.rpartition("__")[2] in CONTINUOUS else float
    return all(isinstance(v, kind) and 0 < v < inf for v in values) and len(set(values)) > 1


def _setting_at(point: simplex.Point, spans: dict[str, tuple[float, float]]) -> Setting:
    return {
        key: min(max(rounded(low * (high / low) ** share), low), high)
        for share, (key, (low, high)) in zip(point, spans.items(), strict=True)
    }


def _height(trial: Trial) -> float:
    """What the simplex descends. The loss is squeezed below any step of the score."""
    if trial.problem or isnan(trial.merit):
        return inf
    return -trial.merit + 1e-9 * (trial.loss / (1 + trial.loss) if isfinite(trial.loss) else 1)
