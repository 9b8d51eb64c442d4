"""Imputing, encoding and scaling, all learned from the training part alone."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmlab.arrays import Array, Features, Floats, Shifted
from svmlab.data.dataset import Raw, as_numbers, is_sparse
from svmlab.errors import InputError

SCALES = ("standard", "minmax", "none")
_VECTORS = ("low", "high", "fill", "centre", "spread")


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """Turns raw rows into scaled numeric columns followed by a 0/1 column for each category.

    The vectors have an entry for each numeric column, which becomes (x − centre) / spread.
    """

    low: Floats
    high: Floats
    fill: Floats  # the mean, which stands in for a missing number
    centre: Floats
    spread: Floats
    levels: dict[int, list[str]]  # by raw column, sorted
    modes: dict[int, str]  # the commonest level, which stands in for a missing one

    @classmethod
    def fit(cls, raw: Raw, scale: str = "standard") -> Preprocessor:
        if scale not in SCALES:
            raise InputError(f"scale must be one of {', '.join(SCALES)}, not {scale!r}")
        numbers, known = as_numbers(raw)
        levels, modes = {}, {}
        for column, names in known.items():
            codes = numbers[:, column]
            seen, counts = np.unique(codes[codes >= 0].astype(int), return_counts=True)
            ranked = sorted(zip(-counts, (names[code] for code in seen), strict=True))
            levels[column] = sorted(name for _, name in ranked)
            modes[column] = ranked[0][1] if ranked else ""
        numbers = _without(numbers, known)
        low, high, mean, deviation = (_sparse_moments if is_sparse(raw) else _moments)(numbers)
        if scale == "standard":
            centre, spread = mean, deviation
        elif scale == "minmax":
            centre, spread = low / 2 + high / 2, high / 2 - low / 2
        else:
            centre = spread = np.zeros_like(mean)
        return cls(low, high, mean, centre, np.where(spread > 0, spread, 1.0), levels, modes)

    @property
    def width(self) -> int:
        """The number of columns that `transform` gives."""
        return len(self.centre) + sum(map(len, self.levels.values()))

    def transform(self, raw: Raw) -> Features:
        if is_sparse(raw):
            values = raw.data / self.spread[raw.indices]
            matrix = type(raw)((values, raw.indices, raw.indptr), shape=raw.shape)
            return Shifted(matrix, -self.centre / self.spread)
        numbers, known = as_numbers(raw)
        scaled = np.subtract(_without(numbers, known), self.centre, order="C")
        if (missing := np.isnan(scaled)).any():
            np.copyto(scaled, self.fill - self.centre, where=missing)
        scaled /= self.spread
        if not known:
            return scaled
        blocks = [self._indicators(at, numbers[:, at], names) for at, names in known.items()]
        return np.hstack([scaled, *blocks])

    def unscale(self, scaled: Floats) -> Floats:
        """Scaled numeric columns in their raw units."""
        return scaled * self.spread + self.centre

    def _indicators(self, column: int, codes: Floats, names: list[str]) -> Array:
        """One column for each training level. A level that training lacked sets none of them."""
        places = {name: place for place, name in enumerate(self.levels[column])}
        recoded = np.array([places.get(name, -1) for name in [*names, self.modes[column]]])
        return recoded[np.where(codes >= 0, codes, -1).astype(int), None] == np.arange(len(places))

    def to_arrays(self) -> dict[str, Array]:
        categories = [[column, names, self.modes[column]] for column, names in self.levels.items()]
        vectors = {name: getattr(self, name) for name in _VECTORS}
        return {**vectors, "categories": np.array(json.dumps(categories))}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Preprocessor:
        categories = json.loads(str(arrays["categories"]))
        return cls(
            **{name: arrays[name] for name in _VECTORS},
            levels={column: names for column, names, _ in categories},
            modes={column: mode for column, _, mode in categories},
        )


def _without(numbers: Any, categories: Mapping[int, object]) -> Any:
    return np.delete(numbers, list(categories), axis=1) if categories else numbers


def _moments(numbers: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Each column's least and largest value, mean and standard deviation, after imputing."""
    columns = np.array(numbers.T, dtype=float, order="C")  # reductions are quickest along rows
    low = columns.min(axis=1)
    if np.isnan(low).any():
        missing = np.isnan(columns)
        columns[missing] = 0
        mean = columns.sum(axis=1) / np.maximum((~missing).sum(axis=1), 1)
        np.copyto(columns, mean[:, None], where=missing)
        least, most = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
        low, high = np.nan_to_num(least), np.nan_to_num(most)
    else:
        high = columns.max(axis=1)
    mean = np.minimum(np.maximum(columns.sum(axis=1) / len(numbers), low), high)
    span = high - low
    columns -= mean[:, None]
    columns /= np.where(span > 0, span, 1.0)[:, None]  # so that no square overflows or vanishes
    return low, high, mean, span * np.sqrt(np.einsum("ij,ij->i", columns, columns) / len(numbers))


def _sparse_moments(matrix: Any) -> tuple[Floats, Floats, Floats, Floats]:
    """As `_moments`, touching only the stored values."""
    (rows, width), values, at = matrix.shape, matrix.data, matrix.indices
    zeros = rows - np.bincount(at, minlength=width)
    low, high = np.where(zeros, 0, np.inf), np.where(zeros, 0, -np.inf)
    np.minimum.at(low, at, values)
    np.maximum.at(high, at, values)
    mean = np.clip(np.bincount(at, values, width) / rows, low, high)
    unit = np.where(high > low, high - low, 1.0)
    squares = np.bincount(at, ((values - mean[at]) / unit[at]) ** 2, width)
    return low, high, mean, unit * np.sqrt((squares + zeros * (mean / unit) ** 2) / rows)
