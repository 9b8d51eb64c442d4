"""Scores of held-out predictions, for any number of candidates at once.

Leading axes of `predicted` run over candidates. A score that the rows cannot give, such as
sensitivity without a positive row, is NaN.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmlab.arrays import Array, Bools, Floats, Ints

CLASSIFICATION = (
    "accuracy",
    "error",
    "balanced_accuracy",
    "sensitivity",
    "specificity",
    "precision",
    "f1",
    "auc",
    "mcc",
)
REGRESSION = ("rmse", "mae", "r2")


def score(
    name: str, y: Array, predicted: Array, decisions: Floats | None, positive: int | None
) -> Floats:
    """One score for each candidate. `positive` is a class code, or None for macro averages.

    `decisions` has the shape of `predicted`, positive for class 1, or a last axis over classes.
    """
    return getattr(_scorer(name in REGRESSION, y, predicted, decisions, positive), name)()


def score_all(
    task: str, y: Array, predicted: Array, decisions: Floats | None, positive: int | None
) -> dict[str, float]:
    """Every score of the task, for one vector of predictions."""
    regression = task == "regression"
    scorer = _scorer(regression, y, predicted, decisions, positive)
    names = REGRESSION if regression else CLASSIFICATION
    return {name: float(getattr(scorer, name)()) for name in names}


def _scorer(
    regression: bool, y: Array, predicted: Array, decisions: Floats | None, positive: int | None
) -> _Residuals | _Labels:
    if regression:
        return _Residuals(y, predicted - y)
    return _Labels(np.asarray(y, int), np.asarray(predicted, int), decisions, positive)


def _ratio(top: Array, bottom: Array | float, otherwise: float) -> Floats:
    return np.where(bottom > 0, top / np.where(bottom > 0, bottom, 1), otherwise)


def _known_mean(values: Floats) -> Floats:
    return _ratio(np.nansum(values, axis=-1), (~np.isnan(values)).sum(axis=-1), np.nan)


def _auc(members: Bools, values: Floats) -> Floats:
    """The chance that a member outranks another row; ties count half."""
    inside, outside = values[..., members], np.sort(values[..., ~members])
    wins = np.empty(values.shape[:-1])
    for at in np.ndindex(wins.shape):
        wins[at] = sum(outside[at].searchsorted(inside[at], s).sum() for s in ("left", "right"))
    return _ratio(wins, 2 * inside.shape[-1] * outside.shape[-1], np.nan)


@dataclass
class _Residuals:
    y: Floats
    residuals: Floats

    def rmse(self) -> Floats:
        return np.sqrt(np.mean(self.residuals**2, axis=-1))

    def mae(self) -> Floats:
        return np.mean(np.abs(self.residuals), axis=-1)

    def r2(self) -> Floats:
        return 1 - _ratio(self.rmse() ** 2, self.y.var() if np.ptp(self.y) else 0.0, np.nan)


@dataclass
class _Labels:
    y: Ints
    predicted: Ints
    decisions: Floats | None
    positive: int | None

    @cached_property
    def counts(self) -> tuple[Ints, Ints, Ints]:
        """For each class: its rows, the rows given to it, and those that are both."""
        k = max(self.y.max(), self.predicted.max(), self.positive or 0) + 1
        lead = self.predicted.shape[:-1]
        offsets = k * np.arange(np.prod(lead, dtype=int)).reshape(*lead, 1)
        cells = self.predicted + offsets
        given, hits = (
            np.bincount(chosen, minlength=k * offsets.size).reshape(*lead, k)
            for chosen in (cells.ravel(), cells[self.predicted == self.y])
        )
        return np.bincount(self.y, minlength=k), given, hits

    def _summary(self, by_class: Floats) -> Floats:
        """The positive class's value, or the mean over the classes that occur or are predicted."""
        if self.positive is not None:
            return by_class[..., self.positive]
        true, given, _ = self.counts
        return _known_mean(np.where(true + given > 0, by_class, np.nan))

    def accuracy(self) -> Floats:
        return np.mean(self.predicted == self.y, axis=-1)

    def error(self) -> Floats:
        return np.mean(self.predicted != self.y, axis=-1)

    def balanced_accuracy(self) -> Floats:
        true, _, hits = self.counts
        return _known_mean(_ratio(hits, true, np.nan))

    def sensitivity(self) -> Floats:
        true, _, hits = self.counts
        return self._summary(_ratio(hits, true, np.nan))

    def specificity(self) -> Floats:
        true, given, hits = self.counts
        others = len(self.y) - true
        return self._summary(_ratio(others - given + hits, others, np.nan))

    def precision(self) -> Floats:
        _, given, hits = self.counts
        return self._summary(_ratio(hits, given, 0.0))

    def f1(self) -> Floats:
        true, given, hits = self.counts
        return self._summary(_ratio(2 * hits, true + given, 0.0))

    def mcc(self) -> Floats:
        true, given, hits = (count / len(self.y) for count in self.counts)
        spread = (1 - np.sum(true**2)) * (1 - np.sum(given**2, axis=-1))
        return _ratio(hits.sum(axis=-1) - np.sum(true * given, axis=-1), np.sqrt(spread), 0.0)

    def auc(self) -> Floats:
        if self.decisions is None:
            return np.full(self.predicted.shape[:-1], np.nan)
        if self.decisions.ndim == self.predicted.ndim:
            return _auc(self.y == 1, self.decisions)
        columns = np.moveaxis(self.decisions, -1, 0)
        areas = [_auc(self.y == code, column) for code, column in enumerate(columns)]
        return _known_mean(np.stack(areas, axis=-1))
