"""Users' files as data sets: which column is what, and more rows of the same kind."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from svmlab.arrays import Array
from svmlab.data import columns
from svmlab.data.dataset import Dataset, Raw, is_frame, is_sparse, listing
from svmlab.data.formats import read_table, reading
from svmlab.data.table import Column, Table
from svmlab.errors import InputError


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
    groups: Array | None
    notes: list[str]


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
            other = read_table(test, options.header, options.sheet)
            layout = _widen(layout, other)
            tested = _conform(other, replace(layout, group=None), task)
    parts = [_part(table, frame, layout, task), *([] if test is None else [tested])]
    features = _stack([part.features for part in parts])
    if is_sparse(features) and 2 * features.nnz >= features.shape[0] * features.shape[1]:
        features = features.toarray()
    sizes = [part.features.shape[0] for part in parts]
    groups = None
    if parts[0].groups is not None:  # a test file is one side of the only split, so one group
        groups = np.pad(parts[0].groups, (0, sum(sizes[1:])), constant_values=sizes[0])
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
        return _conform(read_table(path, sheet=sheet), layout, None, id)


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
    frame = _load(table, layout, declared)
    if table.matrix is not None:
        first = table.first_index or 0
        return replace(layout, width=table.matrix.shape[1] - first, first_index=first), frame
    asked = {*roles["keep"], *roles["categories"]}
    skipped = {target, id, group, *roles["ignore"], *(set(table.unused) - asked)}
    for name in (name for name in table.names if name not in skipped):
        numeric = name not in declared and columns.is_numeric(frame[name])
        if name not in {*asked, *declared} and (
            why := columns.why_no_feature(frame[name], numeric)
        ):
            table.note(f"left out the column {name!r}, which {why}")
            continue
        layout.features.append(name)
        if not numeric:
            layout.categories.append(name)
            _check_levels(table, name, list(columns.categories(frame[name]).categories))
    if not layout.features:
        raise InputError("\n".join([f"{table.source} has no column to learn from", *table.notes]))
    return layout, frame


def _check_levels(table: Table, name: str, levels: list[str]) -> None:
    if len(levels) > columns.MAX_LEVELS:
        raise InputError(
            f"{table.source}: the column {name!r} has {len(levels):,} categories, over the limit "
            f"of {columns.MAX_LEVELS:,}; name it in `ignore`"
        )
    columns.note_spellings(table, name, levels)


def _load(table: Table, layout: Layout, categories: Collection[str]) -> Any:
    text = {name for name in (layout.id, layout.group, *categories) if name}
    frame = table.load(text)
    if layout.target and frame[layout.target].dtype.kind == "f" and frame[layout.target].hasnans:
        return table.load({*text, layout.target})  # `None` is a missing number, but a class
    return frame


def _widen(layout: Layout, test: Table) -> Layout:
    """A pair of LIBSVM files shares one first index and one width."""
    if layout.width is None or test.first_index is None:
        return layout
    first = min(layout.first_index, test.first_index)
    end = max(layout.first_index + layout.width, test.matrix.shape[1])
    return replace(layout, width=end - first, first_index=first)


def _conform(table: Table, layout: Layout, task: str | None, id: Column | None = None) -> Part:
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
        group=None,
    )
    part = _part(table, _load(table, local, local.categories), local, task)
    if is_frame(part.features):
        part.features.columns = layout.features
    return part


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


def _part(table: Table, frame: Any, layout: Layout, task: str | None) -> Part:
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
    groups = columns.categories(frame[layout.group]).codes.astype(int) if layout.group else None
    if groups is not None and groups.min() < 0:
        raise table.error(frame.index[groups.argmin()], f"no {layout.group!r} to group the row by")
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
