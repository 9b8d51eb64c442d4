"""A data set as it was read: raw features, a target, and what else belongs to each row."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from svmlab.arrays import Array, Ints
from svmlab.errors import InputError

# A float array, a DataFrame of float and category columns, or a CSR array. NaN means missing.
Raw: TypeAlias = Any

MAX_CLASSES = 1000


def is_frame(raw: Raw) -> bool:
    return hasattr(raw, "iloc")


def is_sparse(raw: Raw) -> bool:
    return hasattr(raw, "indptr")


def as_numbers(raw: Raw) -> tuple[Any, dict[int, list[str]]]:
    """The features with categories as codes, and the levels of each category column."""
    if not is_frame(raw):
        return raw, {}
    numbers, levels = np.empty(raw.shape), {}
    for place, (_, column) in enumerate(raw.items()):
        values = column.array
        if hasattr(values, "categories"):
            levels[place] = values.categories.tolist()
            values = np.where(values.codes < 0, np.nan, values.codes)
        numbers[:, place] = values
    return numbers, levels


def as_labels(values: Array) -> Array:
    """Labels as whole numbers, else numbers, else text: `+1`, `1` and `1.0` are one class."""
    if values.dtype == np.int64:
        return values
    if values.dtype.kind not in "iuf":
        values = values.astype(str)
        distinct = np.unique(values)
        if any("_" in text or (text[:1] == "0" and text[1:2].isdigit()) for text in distinct):
            return values  # codes such as 007 or 1_2, which float() would respell
        try:
            numbers = distinct.astype(float)
        except ValueError:
            return values
        if not np.isfinite(numbers).all():
            return values
        values = numbers[np.searchsorted(distinct, values)]
    whole = np.all((values == np.round(values)) & (np.abs(values) < 2**53))
    return values.astype(np.int64 if whole else np.float64)


def listing(names: Any, most: int = 8) -> str:
    """The first few names, for a message."""
    shown = ", ".join(str(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


@dataclass(frozen=True, eq=False)
class Dataset:
    """`y` holds labels (whole numbers or text) or, for regression, floats."""

    name: str
    features: Raw
    y: Array
    task: str = "classification"  # or "regression"
    columns: tuple[str, ...] = ()  # empty if the format has no names
    target: str = "label"
    ids: Array | None = None  # text
    groups: Ints | None = None  # codes
    n_test: int = 0  # the last rows, which came from a test file
    train_size: int | None = None  # the size that is standard in the literature
    notes: tuple[str, ...] = ()  # what the user should be told about the reading
    layout: dict[str, Any] = field(default_factory=dict)  # how to read more rows of this kind

    def __len__(self) -> int:
        return len(self.y)

    @property
    def width(self) -> int:
        return self.features.shape[1]

    @cached_property
    def classes(self) -> list[str]:
        """The labels as text, in the order of their codes."""
        return [] if self.task == "regression" else [str(label) for label in np.unique(self.y)]

    @cached_property
    def codes(self) -> Ints:
        """Each row's place in `classes`."""
        return np.unique(self.y, return_inverse=True)[1]

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the content, whatever file, format or column names it came with."""
        numbers, levels = as_numbers(self.features)
        parts = [self.y, self.ids, self.groups]
        if is_sparse(numbers):
            parts += [numbers.data, numbers.indices.astype(int), numbers.indptr.astype(int)]
        else:
            parts.append(numbers)
        digest = hashlib.sha256(repr((numbers.shape, levels, self.n_test)).encode())
        for part in parts:
            digest.update(b"|" if part is None else np.ascontiguousarray(part).view(np.uint8).data)
        return digest.hexdigest()[:32]

    def take(self, rows: Any) -> Raw:
        """The raw features of these rows."""
        return self.features.iloc[rows] if is_frame(self.features) else self.features[rows]

    def code_of(self, label: object, key: str = "class") -> int:
        """The code of a class that the user named under `key`."""
        for spelling in (label, as_labels(np.array([str(label)]))[0]):
            if str(spelling) in self.classes:
                return self.classes.index(str(spelling))
        raise InputError(
            f"{key}: {self.name} has no class {str(label)!r}; it has {listing(self.classes)}"
        )

    def for_task(self, task: str) -> Dataset:
        """This set with its target as `task` needs it. All tasks but regression have classes."""
        where = f"{self.name}: the target {self.target!r}"
        if task == "regression":
            if self.y.dtype.kind == "U":
                raise InputError(
                    f"{where} holds text ({listing(np.unique(self.y), 3)}), and regression needs "
                    "numbers; use a classifier such as smo, or name another `target`"
                )
            return replace(self, y=self.y.astype(float), task=task)
        labels = as_labels(self.y)
        sizes = np.unique(labels, return_counts=True)[1]
        if len(sizes) < 2 and task == "classification":
            raise InputError(f"{where} has only the class {labels[0]}; name another `target`")
        if _too_many_classes(labels, sizes):
            found = f"{len(sizes):,} different values in {len(self):,} rows"
            if labels.dtype.kind == "U":
                raise InputError(f"{where} has {found}, too many for classes; set `target`")
            raise InputError(
                f"{where} looks continuous ({found}); use the solver svr, or name another `target`"
            )
        return replace(self, y=labels, task="classification")

    def summary(self) -> str:
        """One line on what was read."""
        numbers, levels = as_numbers(self.features)
        missing = 0 if is_sparse(numbers) else int(np.isnan(numbers).sum())
        facts = ["sparse"] * is_sparse(numbers)
        facts += [f"{len(levels):,} of categories"] * bool(levels)
        facts += [f"{missing:,} missing value{'s' * (missing > 1)}"] * bool(missing)
        parts = [f"{len(self) - self.n_test:,} rows"]
        parts += [f"{self.n_test:,} test rows"] * bool(self.n_test)
        parts.append(f"{self.width:,} column{'s' * (self.width != 1)}")
        parts[-1] += f" ({', '.join(facts)})" if facts else ""
        if self.groups is not None:
            parts.append(f"{len(np.unique(self.groups[: len(self) - self.n_test])):,} groups")
        if self.task == "regression":
            values = f"from {self.y.min():g} to {self.y.max():g}"
        else:
            sizes = zip(self.classes, np.bincount(self.codes), strict=True)
            values = "with classes " + listing([f"{label} ({size:,})" for label, size in sizes])
        return f"{self.name}: {', '.join(parts)}; target {self.target!r} {values}"


def _too_many_classes(labels: Array, sizes: Ints) -> bool:
    count, mostly_unique = len(sizes), 2 * len(sizes) > len(labels)
    if count > MAX_CLASSES:
        return True
    if labels.dtype.kind == "f":
        return count > 10 or (count > 2 and mostly_unique)
    return count > 20 and (mostly_unique if labels.dtype.kind == "U" else sizes.min() == 1)
