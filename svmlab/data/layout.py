"""What a training file settled about its columns, and reading any file's rows by that."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from svmlab.arrays import Array
from svmlab.data import columns
from svmlab.data.dataset import Dataset, Raw, is_frame, listing
from svmlab.data.formats import read_table, reading
from svmlab.data.table import Column, Table
from svmlab.errors import InputError


@dataclass(frozen=True)
class Layout:
    """What the training file settled, by which test files and files to predict are read."""

    names: list[str]  # every column
    named: bool
    features: list[str]
    categories: list[str]
    target: str | None = None
    id: str | None = None
    group: str | None = None
    width: int | None = None  # sparse formats only
    first_index: int = 0


@dataclass(frozen=True)
class Part:
    """The rows of one file."""

    features: Raw
    y: Array | None
    ids: Array | None
    id_name: str | None
    groups: Any  # a Categorical, or None
    notes: list[str]


def layout_of(dataset: Dataset) -> Layout:
    """The layout of a data set's file, or of a bundled set as if it were a CSV file."""
    if dataset.layout:
        return Layout(**dataset.layout)
    names, raw = list(dataset.columns), dataset.features
    categories = list(raw.select_dtypes("category")) if is_frame(raw) else []
    return Layout([*names, dataset.target], True, names, categories, dataset.target)


def read_rows(
    path: str | Path, layout: Layout, id: Column | None = None, sheet: str | None = None
) -> Part:
    """Every row of a file to predict, with the training file's features. Labels are not read."""
    with reading(path := Path(path)):
        rows = conform(table := read_like(path, layout, None, sheet), layout, None, id)
    if table.gaps:
        table.note(f"no prediction for an empty row ({table.unit} {listing(table.gaps, 5)})")
    return rows


def read_like(path: Path, layout: Layout, header: bool | None, sheet: str | None) -> Table:
    """A further file, whose few rows may not show by themselves whether it has a header."""
    if header is None and not layout.named and layout.features == layout.categories:
        header = False
    table = read_table(path, header, sheet)
    if header is None and layout.named and not table.named:
        with suppress(InputError):
            named = read_table(path, True, sheet)
            if 2 * len(named.match(layout.features)) > len(layout.features):
                return named
    return table


def widen(layout: Layout, test: Table) -> Layout:
    """A pair of LIBSVM files shares one first index and one width."""
    if layout.width is None or test.first_index is None:
        return layout
    first = min(layout.first_index, test.first_index)
    end = max(layout.first_index + layout.width, test.matrix.shape[1])
    return replace(layout, width=end - first, first_index=first)


def conform(table: Table, layout: Layout, task: str | None, id: Column | None = None) -> Part:
    """A further file, with its columns matched to the training file's. No task means no labels."""
    if (table.matrix is None) != (layout.width is None):
        kind = "a table of columns" if layout.width is None else "sparse (LIBSVM or ARFF)"
        raise InputError(f"{table.source} must be {kind}, as the training file was")
    own_id = None if id is None else table.find(id, "id")
    spelling = _match(table, layout, own_id)
    needed = [*layout.features, *([str(layout.target)] if task else [])]
    if missing := [repr(name) for name in needed if name not in spelling]:
        noun = "columns" if len(missing) > 1 else "column"
        raise InputError(f"{table.source} lacks the {noun} {listing(missing)} of the training file")
    local = replace(
        layout,
        features=[spelling[name] for name in layout.features],
        categories=[spelling[name] for name in layout.categories],
        target=spelling[str(layout.target)] if task else None,
        id=own_id or spelling.get(str(layout.id)),
        group=spelling.get(str(layout.group)) if task else None,
    )
    part = rows_of(table, load_cells(table, local, local.categories), local, task)
    if is_frame(part.features):
        part.features.columns = layout.features
    return replace(part, id_name=own_id or layout.id)


def _match(table: Table, layout: Layout, own_id: str | None) -> dict[str, str]:
    """This file's name for each training column: by name if both have a header, else by place."""
    if table.matrix is not None:
        return {**table.match(layout.names), str(layout.target): table.target or table.names[0]}
    if table.named and layout.named:
        return table.match(layout.names)
    unlabelled = [name for name in layout.names if name != layout.target]
    present = [name for name in table.names if layout.id or name != own_id]
    for names in (layout.names, unlabelled, layout.features):
        if len(names) == len(present):
            if table.named != layout.named:
                table.note("matched the columns by position, as only one of the files has a header")
            return dict(zip(names, present, strict=True))
    raise InputError(
        f"{table.source} has {len(present)} columns; with no header to match, it needs the "
        f"training file's {len(layout.names)}, or its {len(layout.features)} features alone"
    )


def load_cells(table: Table, layout: Layout, categories: Collection[str]) -> Any:
    text = {name for name in (layout.id, layout.group, *categories) if name}
    frame = table.load(text)
    if layout.target and frame[layout.target].dtype.kind == "f" and frame[layout.target].hasnans:
        return table.load({*text, layout.target})  # `None` is a missing number, but a class
    return frame


def rows_of(table: Table, frame: Any, layout: Layout, task: str | None) -> Part:
    y, labelled = None, np.ones(len(frame), dtype=bool)
    if task:
        y, labelled = columns.labels(table, frame[layout.target], task)
        if not labelled.any():
            raise InputError(f"{table.source}: the target {layout.target!r} is empty; set `target`")
    if not labelled.all():
        lines, count = frame.index[~labelled], int((~labelled).sum())
        where = f"{table.unit}{'s' * (count > 1)} {listing(lines, 5)}"
        table.note(f"left out {count:,} row{'s' * (count > 1)} with no label ({where})")
        frame, y = frame[labelled], None if y is None else y[labelled]
    if table.matrix is None:
        features = _dense_features(table, frame, layout)
    else:
        features = _sparse_features(table, layout)[labelled]
    ids = columns.identifiers(frame[layout.id]) if layout.id else None
    groups = columns.categories(frame[layout.group]) if layout.group else None
    if groups is not None and len(lacking := frame.index[groups.isna()]):
        raise table.error(lacking[0], f"no {layout.group!r} to group the row by")
    return Part(features, y, ids, layout.id, groups, table.notes)


def _dense_features(table: Table, frame: Any, layout: Layout) -> Raw:
    categories = set(layout.categories)
    read = {
        name: columns.categories(frame[name])
        if name in categories
        else columns.numbers(table, frame[name])
        for name in layout.features
    }
    if categories:
        return pd.DataFrame(read)
    if all(kind.kind == "f" for kind in frame.dtypes[layout.features]):
        return frame[layout.features].to_numpy(float)  # a view, if pandas read them as one block
    return np.array(list(read.values())).T


def _sparse_features(table: Table, layout: Layout) -> Any:
    matrix, width = table.matrix, layout.width or 0
    if table.first_index is None and matrix.shape[1] != width:
        raise InputError(f"{table.source} has {matrix.shape[1]:,} features, not {width:,}")
    first = 0 if table.first_index is None else layout.first_index
    if (table.first_index or 0) < first:
        raise InputError(f"{table.source} uses index 0, but the training file began at 1")
    if beyond := int((matrix.indices >= first + width).sum()):
        table.note(
            f"ignored {beyond:,} values past index {first + width - 1}, the last in training"
        )
    matrix.resize(matrix.shape[0], first + width)
    matrix.eliminate_zeros()
    return matrix[:, first:]
