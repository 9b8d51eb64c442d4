"""What a column holds: numbers, categories, labels, or something that is no feature."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from svmlab.arrays import Array, Floats
from svmlab.data.dataset import as_labels
from svmlab.data.table import NO_NUMBER, NO_TEXT, NOT_AVAILABLE, Table, looks_numeric, tidy

MAX_LEVELS = 1000
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[/.]\d\d?[/.]\d\d(\d\d)?|\d\d?-\d\d?-\d{4}"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d\d(\d\d)?|[A-Za-z]{3,9} \d\d?, \d{4})([ T]\d\d?:.*)?"
).fullmatch
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|index)($|[\W_]))|[a-z]I[Dd]$").search


def _holds_numbers(column: Any) -> bool:
    return column.dtype.kind in "iuf"


def _spell(value: object) -> str:
    return tidy(value) if isinstance(value, str) else str(value).removesuffix(".0")


def categories(column: Any) -> Any:
    """The column as a Categorical of text, with sorted levels."""
    codes, distinct = pd.factorize(column)
    texts = [_spell(value) for value in distinct.tolist()]
    levels = sorted(set(texts) - set(NO_TEXT))
    places = {level: place for place, level in enumerate(levels)}
    recoded = np.array([*(places.get(text, -1) for text in texts), -1], dtype=np.int32)
    return pd.Categorical.from_codes(recoded[codes], pd.Index(levels, dtype=object))


def identifiers(column: Any) -> Array:
    """The column as text, as it was written."""
    spell = _spell if _holds_numbers(column) else str.strip
    return column.map(spell, na_action="ignore").fillna("").to_numpy(dtype=str)


def numbers(table: Table, column: Any) -> Floats:
    """The column as floats, with NaN for missing ones. Any other word is an error."""
    if _holds_numbers(column):
        values = column.to_numpy(dtype=float)
        bad = np.isinf(values)
    else:
        cells = categories(column)
        levels = pd.Series([*cells.categories, ""], dtype=object)
        swap = {"−": "-", **({",": ".", ".": ","} if table.decimal == "," else {})}
        parsed = pd.to_numeric(levels.str.translate(str.maketrans(swap)), errors="coerce")
        values = parsed.to_numpy(dtype=float)[cells.codes]
        bad = ~np.isfinite(values) & ~levels.isin(NO_NUMBER).to_numpy()[cells.codes]
    if bad.any():
        place = int(bad.argmax())
        cell = str(column.iloc[place]).strip()
        if np.isinf(values[place]):
            remedy = "correct it, or leave the cell empty"
        elif looks_numeric(cell):
            remedy = "write numbers like 1234.5, with no thousands separator or unit"
        else:
            remedy = (
                "correct it, delete a row of units, or list the column in `categories` or `ignore`"
            )
        found = f"{cell[:40]!r} in the column {column.name!r} is not a finite number"
        raise table.error(column.index[place], f"{found}; {remedy}")
    return values


def labels(table: Table, column: Any, task: str) -> tuple[Array, Array]:
    """The target's values, and which rows have one. `NA` is a class unless the rest are numbers."""
    if _holds_numbers(column) or (task == "regression" and is_numeric(column)):
        values = numbers(table, column)
        return values, ~np.isnan(values)
    cells = categories(column)
    levels = list(cells.categories)
    absent = np.isin([*levels, "NA"], NOT_AVAILABLE)
    rest = [level for level in levels if level not in NOT_AVAILABLE]
    if len(rest) > 1 and all(map(looks_numeric, rest)):
        levels = [level.replace(table.decimal, ".") for level in levels]
    else:
        absent[:-1] = False
    note_spellings(table, column.name, levels)
    names = np.array([*levels, ""])
    if not absent.all():
        names = as_labels(np.where(absent, names[absent.argmin()], names))
    return names[cells.codes], ~absent[cells.codes]


def note_spellings(table: Table, name: str, levels: list[str]) -> None:
    """`Yes` and `yes` stay apart, as the genotypes `Aa` and `aa` must, but the user is told."""
    counts = Counter(level.casefold() for level in levels)
    if twins := [level for level in levels if counts[level.casefold()] > 1]:
        alike = " and ".join(repr(text) for text in twins if text.casefold() == twins[0].casefold())
        table.note(f"{alike} in the column {name!r} differ only in letter case, and stay apart")


def is_numeric(column: Any) -> bool:
    """Numbers, perhaps with stray words, as opposed to categories such as 2, 4, `more`."""
    if _holds_numbers(column):
        return True
    counts = _level_counts(column).drop(list(NO_NUMBER), errors="ignore")
    numeric = np.array([bool(looks_numeric(text)) and not _DATE(text) for text in counts.index])
    if not numeric.any():
        return False
    figures, words = counts[numeric].sum(), counts[~numeric].sum()
    return numeric.sum() > 10 or words <= max(1, figures / 10)


def _level_counts(column: Any) -> Any:
    cells = categories(column)
    sizes = np.bincount(cells.codes + 1, minlength=len(cells.categories) + 1)
    return pd.Series(sizes[1:], index=cells.categories)


def why_no_feature(column: Any, numeric: bool) -> str | None:
    """What is wrong with learning from this column, if anything."""
    is_id = "; name it as `id`, or in `ignore` or `keep`"
    if _holds_numbers(column):
        values = column.to_numpy()
        if np.isnan(values[:1]).all() and np.isnan(values).all():
            return "is empty"
        return f"numbers the rows{is_id}" if _numbers_rows(column.name, values) else None
    counts = _level_counts(column)
    if counts.index.isin(NO_NUMBER).all() and len(counts) < 2:
        return "is empty"
    if numeric:
        return None
    if 2 * sum(map(bool, map(_DATE, counts.index[:100]))) > len(counts[:100]):
        return "holds dates; turn them into numbers, or name it in `ignore`"
    if len(counts) == len(column) > 2:
        return f"is different in every row{is_id}"
    if len(counts) > MAX_LEVELS or len(counts) > max(20, counts.sum() / 2):
        return f"has {len(counts):,} different texts{is_id}"
    return None


def _numbers_rows(name: str, values: Array) -> bool:
    """Whole numbers, all different, that count the rows or are called an id."""
    for part in (values[:100], values):  # the first rows rule out nearly every column
        if np.any(part != np.round(part)) or len(pd.unique(part)) < len(part):
            return False
    count, span, steps = len(values), np.ptp(values) + 1, np.diff(values.astype(float))
    in_order = bool(np.all(steps > 0) or np.all(steps < 0))
    if _ID_NAME(name) and (in_order or count >= 20 or "id" in name.lower()):
        return True
    if count >= 20:
        return span == count or (in_order and span < 2 * count)
    return count >= 4 and in_order and span == count and values.min() in (0, 1)
