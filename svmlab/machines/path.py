"""What a machine gives for a list of settings: one problem's `Planes`, and the whole `Path`."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from svmlab.arrays import Array, Bools, Floats, Ints
from svmlab.kernels.gram import Gram
from svmlab.machines.multiclass import classes_of
from svmlab.machines.solution import Expansion, Solution


@dataclass
class Planes:
    """One two-class or regression problem, solved at each setting. Two functions are twins."""

    rows: Ints  # the training rows' numbers in the data
    coef: Floats  # settings × functions × rows; may have no rows if there is a `primal`
    intercept: Floats  # settings × functions
    converged: Bools
    n_iter: Ints
    algorithm: str
    primal: Floats | None = None  # settings × functions × columns
    refused: dict[int, str] = field(default_factory=dict)  # settings that have no solution
    warned: dict[int, str] = field(default_factory=dict)  # settings whose solution is degenerate
    notes: list[str] = field(default_factory=list)
    state: Any = None  # the machine's own, to start from
    violation: Floats | None = None  # the certificate, if the machine has one


@dataclass
class Path:
    """Every problem of a machine, solved at each setting on the rows of `gram`."""

    gram: Gram
    scheme: str
    classes: Array
    codes: Ints | None  # each row's place in `classes`
    members: list[Ints | None]  # each problem's rows of `gram`; None is all
    parts: list[Planes]

    def __len__(self) -> int:
        return len(self.parts[0].intercept)

    @cached_property
    def converged(self) -> Bools:
        return np.logical_and.reduce([part.converged for part in self.parts])

    @property
    def refused(self) -> dict[int, str]:
        return {s: why for part in self.parts for s, why in part.refused.items()}

    @property
    def warned(self) -> dict[int, str]:
        return {s: why for part in self.parts for s, why in part.warned.items()}

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for part in self.parts for note in part.notes))

    def _by_other_class(self, settings: slice) -> Floats:
        """Settings × functions × the other classes × rows, from the pairs' coefficients."""
        members: Any = self.members
        codes: Any = self.codes
        values = np.concatenate([part.coef[settings] for part in self.parts], axis=2)
        used = np.flatnonzero(values.any(axis=(0, 1)))
        pairs = np.cumsum([len(rows) for rows in members]).searchsorted(used, "right")
        rows, (first, second) = np.concatenate(members)[used], classes_of(len(self.classes))
        slots = np.where(codes[rows] == first[pairs], second[pairs] - 1, first[pairs])
        coef = np.zeros((*values.shape[:2], len(self.classes) - 1, len(self.gram)))
        coef[:, :, slots, rows] = values[:, :, used]
        return coef

    def _expansion(self, settings: slice) -> tuple[Expansion, Ints]:
        """These settings' functions, and their basis: the rows with a coefficient, by class."""
        first, count = self.parts[0], len(self.classes)

        def stack(name: str) -> Floats:
            arrays = [getattr(part, name)[settings, :, None] for part in self.parts]
            return arrays[0] if len(arrays) == 1 else np.concatenate(arrays, axis=2)

        coef = self._by_other_class(settings) if self.scheme == "ovo" else stack("coef")
        basis = np.flatnonzero(coef.any(axis=(0, 1, 2)))
        starts = np.array([0, len(basis)])
        if self.codes is not None:
            basis = basis[self.codes[basis].argsort(kind="stable")]
            starts = self.codes[basis].searchsorted(np.arange(count + 1))
        primal = None if first.primal is None else stack("primal")
        coef = coef.take(basis, axis=-1)
        return Expansion(self.scheme, self.classes, coef, starts, stack("intercept"), primal), basis

    @cached_property
    def _whole(self) -> tuple[Expansion, Gram]:
        expansion, basis = self._expansion(slice(None))
        return expansion, self.gram.take(basis)

    def margins(self, other: Gram) -> Floats:
        """Settings × problems × rows: each two-class problem's decision value."""
        return self._whole[0].margins(other, self._whole[1])

    def decide(self, other: Gram) -> Floats:
        """Settings × rows (× classes, if more than two), for another view of the same data."""
        return self._whole[0].decide(other, self._whole[1])

    def labels(self, decisions: Floats) -> Array:
        return self._whole[0].labels(decisions)

    def predict(self, other: Gram) -> Array:
        return self.labels(self.decide(other))

    def solution(self, setting: int) -> Solution:
        setting = range(len(self))[setting]
        expansion, basis = self._expansion(slice(setting, setting + 1))
        rows, kernel = self.gram.rows.take(basis), self.gram.kernel
        vectors = None if kernel.name == "precomputed" else rows.features()
        names = sorted({part.algorithm for part in self.parts})
        algorithm = ", ".join(names if len(names) < 4 else [*names[:2], "…"])
        converged = bool(self.converged[setting])
        return Solution(kernel, expansion, vectors, rows.index, converged, algorithm)
