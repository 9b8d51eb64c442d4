"""Users' files as data sets: settling which column is what."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from svmlab.arrays import Array
from svmlab.data import columns
from svmlab.data.dataset import Dataset, Raw, as_labels, is_frame, is_sparse, listing
from svmlab.data.formats import read_table, reading
from svmlab.data.layout import Layout, Part, conform, load_cells, read_like, rows_of, widen
from svmlab.data.table import Column, Table
from svmlab.errors import InputError

MAX_INDICATORS = 250_000_000  # cells of the 0/1 columns that categories become


@dataclass(frozen=True)
class Options:
    """The keys of a data set entry that say how to read its file."""

    target: Column | None = None
    id: Column | None = None
    group: Column | None = None
    ignore: Sequence[Column] = ()
    keep: Sequence[Column] = ()  # features, even if they look like ids
    categories: Sequence[Column] = ()  # categories, even if they look like numbers
    header: bool | None = None
    sheet: str | None = None


def read_dataset(
    path: str | Path, *, task: str = "classification", test: str | Path | None = None, **keys: Any
) -> Dataset:
    """A file, with the rows of `test` after its own. `keys` are the fields of `Options`."""
    options = Options(**{key: value for key, value in keys.items() if value is not None})
    with reading(path := Path(path)):
        table = read_table(path, options.header, options.sheet)
        layout, frame = _settle(table, options)
    if test is not None:
        with reading(test := Path(test)):
            other = read_like(test, layout, options.header, options.sheet)
            layout = widen(layout, other)
            tested = conform(other, layout, task)
    parts = [rows_of(table, frame, layout, task)]
    if test is not None:
        _note_mismatch(other, parts[0], tested, layout, task)
        parts.append(tested)
    features = _stack([part.features for part in parts])
    if is_sparse(features) and 2 * features.nnz >= features.shape[0] * features.shape[1]:
        features = features.toarray()
    sizes = [part.features.shape[0] for part in parts]
    groups = None
    if parts[0].groups is not None:  # a test file is one side of the only split, so one group
        codes = parts[0].groups.codes.astype(int)
        groups = np.pad(codes, (0, sum(sizes[1:])), constant_values=sizes[0])
    dataset = Dataset(
        name=Path(re.sub(r"(?i)\.(gz|bz2|xz|zip)$", "", path.name)).stem,
        features=features,
        y=_join([part.y for part in parts], sizes),
        columns=tuple(layout.features),
        target=str(layout.target),
        ids=_join([part.ids for part in parts], sizes) if layout.id else None,
        groups=groups,
        n_test=sum(sizes[1:]),
        notes=tuple(note for part in parts for note in part.notes),
        layout=asdict(layout),
    )
    return dataset.for_task(task)


def _note_mismatch(test: Table, learned: Part, tested: Part, layout: Layout, task: str) -> None:
    """Says what would make the test file's score too high or too low."""
    if tested.groups is not None and (both := sorted({*tested.groups} & {*learned.groups})):
        test.note(f"{layout.group!r} = {listing(both, 5)} also in training, which flatters scores")
    if task == "classification":
        count = learned.features.shape[0]
        y = as_labels(_join([learned.y, tested.y], [count, tested.features.shape[0]]))
        if len(new := np.setdiff1d(y[count:], y[:count])):
            test.note(f"has classes that the training file lacks: {listing(new, 5)}")


def _roles(table: Table, options: Options) -> dict[str, list[str]]:
    """The columns that each key names."""
    roles: dict[str, list[str]] = {}
    for key in ("id", "group", "ignore", "keep", "categories", "target"):
        given = getattr(options, key)
        wanted = [given] if isinstance(given, Column) else given or []
        roles[key] = [table.find(column, key) for column in wanted]
    taken = {name: key for key in ("id", "group", "ignore") for name in roles[key]}
    free = [name for name in table.names if name not in taken] or table.names
    roles["target"] = roles["target"] or [table.target or free[-1]]
    if (target := roles["target"][0]) in taken:
        raise InputError(f"{table.source}: {target!r} is both the target and in `{taken[target]}`")
    return roles


def _settle(table: Table, options: Options) -> tuple[Layout, Any]:
    """Decides what each column of the training file is."""
    roles = _roles(table, options)
    target, id, group = (next(iter(roles[key]), None) for key in ("target", "id", "group"))
    layout = Layout(table.names, table.named, [], [], target, id, group)
    declared = {*table.categories, *roles["categories"]}
    frame = load_cells(table, layout, declared)
    if table.matrix is not None:
        first = table.first_index or 0
        return replace(layout, width=table.matrix.shape[1] - first, first_index=first), frame
    levels: dict[str, list[str]] = {}
    asked = {*roles["keep"], *roles["categories"]}
    wanted = asked | declared
    skipped = {target, id, group, *roles["ignore"], *(set(table.unused) - asked)}
    for name, column in frame.items():
        if name in skipped:
            continue
        numeric = name not in declared and columns.is_numeric(column)
        if name not in wanted and (why := columns.why_no_feature(column, numeric)):
            table.note(f"left out the column {name!r}, which {why}")
            continue
        layout.features.append(name)
        if not numeric:
            layout.categories.append(name)
            levels[name] = list(columns.categories(column).categories)
            columns.note_spellings(table, name, levels[name])
    _check_levels(table, levels, len(frame))
    if not layout.features:
        raise InputError("\n".join([f"{table.source} has no column to learn from", *table.notes]))
    return layout, frame


def _check_levels(table: Table, levels: dict[str, list[str]], rows: int) -> None:
    sizes = {name: len(found) for name, found in levels.items()}
    if (
        max(sizes.values(), default=0) > columns.MAX_LEVELS
        or rows * sum(sizes.values()) > MAX_INDICATORS
    ):
        name = max(sizes, key=lambda name: sizes[name])
        raise InputError(
            f"{table.source}: too many categories, {sizes[name]:,} of them in {name!r}; the limits "
            f"are {columns.MAX_LEVELS:,} a column and {MAX_INDICATORS:,} for rows × categories. "
            "Name it in `ignore`, or merge rare ones"
        )


def _stack(features: list[Raw]) -> Raw:
    if len(features) == 1:
        return features[0]
    if is_sparse(features[0]):
        return sparse.vstack(features, format="csr")
    if not is_frame(features[0]):
        return np.vstack(features)
    categories = dict.fromkeys(features[0].select_dtypes("category"), "category")
    return pd.concat(features, ignore_index=True).astype(categories)


def _join(parts: list[Array | None], sizes: list[int]) -> Array:
    """One array for both files, as text if either is, and blank where a file had no such column."""
    pairs = zip(parts, sizes, strict=True)
    return np.concatenate([np.full(size, "") if part is None else part for part, size in pairs])
