"""A solver or reducer with its settings, and how to tune it: what a config resolves to."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from svmlab.spec.catalogue import METHODS, SOLVERS, MethodSpec
from svmlab.spec.ranges import default_ranges


@dataclass(frozen=True)
class Method:
    """`settings` are fixed and `candidates` are tuned. So is any other key with a default range.

    A user's class has the name "estimator" and its import path in `estimator`. `like` is the
    reducer whose size a `random` control copies.
    """

    name: str
    settings: dict[str, Any] = field(default_factory=dict)
    candidates: dict[str, list[Any]] = field(default_factory=dict)
    estimator: str | None = None
    like: Method | None = None

    @property
    def spec(self) -> MethodSpec:
        if self.estimator:
            return MethodSpec(self.name, self.estimator, None, task=None)
        return METHODS[self.name]

    def choices(self, key: str) -> list[Any]:
        """The values that a key without a default range may take."""
        return self.candidates.get(key) or [self.settings.get(key, self.spec.defaults.get(key))]

    @cached_property
    def ranged(self) -> list[str]:
        """The keys left to their default range."""
        if self.name not in SOLVERS or self.name == "one-class":
            return []
        ranges = (default_ranges(self.name, kernel) for kernel in self.choices("kernel"))
        keys = dict.fromkeys(key for found in ranges for key in found)
        given = {*self.settings, *self.candidates}
        return [
            key for key in keys if key not in given | ({"coef0"} if "gamma" in given else set())
        ]

    @property
    def tuned(self) -> bool:
        return bool(self.candidates or self.ranged or (self.like and self.like.tuned))

    def resolved(self) -> dict[str, Any]:
        """Plain data with defaults filled in: the same however the method was written."""
        spec, ranged, kernels = self.spec, self.ranged, self.choices("kernel")
        tuned = {*ranged, *self.candidates}
        defaults = {
            key: default
            for key, default in spec.defaults.items()
            if spec.applies(key, kernels) and key not in tuned
        }
        settings = {key: value for key, value in defaults.items() if value is not None}
        return {
            "name": self.estimator or self.name,
            "settings": settings | self.settings,
            "candidates": self.candidates,
            "ranged": ranged,
            "tuned": self.tuned,
            "like": self.like.resolved() if self.like else None,
        }


@dataclass(frozen=True)
class Tune:
    search: str = "grid"  # or "simplex"
    folds: int | str = 5  # or "loo"
    score: str | None = None  # None: accuracy or RMSE
    budget: int | None = None  # the most settings that a simplex search evaluates
    rows: int | None = None  # the training rows of the first round of tuning on large data
    requested: bool = False  # the config has a `tune` key, so one-class is tuned too


@dataclass(frozen=True)
class Split:
    """What is None is settled for each data set."""

    method: str | None = None  # holdout | kfold | loo, or "test" for a data set's own test file
    train: int | float | None = None
    test: int | float | None = None
    folds: int | None = None
    repeats: int | None = None
    shuffle: bool = True
