"""What a column holds: numbers, categories, labels, or something that is no feature."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from svmlab.arrays import Array, Floats
from svmlab.data.dataset import as_labels
from svmlab.data.table import NO_NUMBER, NO_TEXT, NOT_AVAILABLE, Table, is_code, looks_numeric, tidy

MAX_LEVELS = 1000
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[/.]\d\d?[/.]\d\d(\d\d)?|\d\d?-\d\d?-\d{4}"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d\d(\d\d)?|[A-Za-z]{3,9} \d\d?, \d{4})([ T]\d\d?:.*)?"
).fullmatch
_ID_NAME = re.compile(r"(?i:(^|[\W_])id($|[\W_]))|[a-z]I[Dd]$").search
_INDEX_NAME = re.compile(r"(?i)(^|[\W_])index($|[\W_])").search
_WITH_UNIT = r"^[-+]?[\d.,]+ ?([^\d\s]+)$"
FEW = 10  # so many different numbers, beside words or with a unit, may still be categories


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
        elif looks_numeric(cell) or re.match(_WITH_UNIT, cell):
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
        units = counts.index.str.extract(_WITH_UNIT)[0]
        return len(units) > FEW and units.notna().all() and units.nunique() == 1
    figures, words = counts[numeric].sum(), counts[~numeric].sum()
    return numeric.sum() > FEW or words <= max(1, figures / 10)


def _level_counts(column: Any) -> Any:
    cells = categories(column)
    sizes = np.bincount(cells.codes + 1, minlength=len(cells.categories) + 1)
    return pd.Series(sizes[1:], index=cells.categories)


def why_no_feature(column: Any, numeric: bool) -> str | None:
    """What is wrong with learning from this column, if anything."""
    is_id = "; name it as `id`, or in `ignore` or `keep`"
    if _ID_NAME(column.name) and FEW <= column.nunique() < column.count():
        return "looks like an id that repeats; name it as `group` or `id`, or in `ignore` or `keep`"
    if numeric:
        if pd.isna(column.iloc[0]) and column.isna().all():
            return "is empty"
        return f"numbers the rows{is_id}" if _numbers_rows(column) else None
    counts = _level_counts(column)
    if counts.index.isin(NO_NUMBER).all() and len(counts) < 2:
        return "is empty"
    if 2 * sum(map(bool, map(_DATE, counts.index[:100]))) > len(counts[:100]):
        return "holds dates; turn them into numbers, or name it in `ignore`"
    if len(counts) == len(column) > 2:
        return f"is different in every row{is_id}"
    if len(counts) > MAX_LEVELS or len(counts) > max(20, counts.sum() / 2):
        return f"has {len(counts):,} different texts{is_id}"
    return None


def _numbers_rows(column: Any) -> bool:
    """Whole numbers that count the rows or are called an id. One in 20 may be absent or repeat."""
    name, plain = column.name, _holds_numbers(column)
    values = (column if plain else pd.to_numeric(column, errors="coerce")).to_numpy()
    for part in (values[:100], values):  # the first rows rule out nearly every column
        present = part[~np.isnan(part)]
        if np.any(present != np.round(present)):
            return False
        distinct = pd.unique(present)
        if len(distinct) < 0.95 * len(part):
            return False
    count, span, steps = len(distinct), np.ptp(distinct) + 1, np.diff(distinct.astype(float))
    in_order = bool(np.all(steps > 0) or np.all(steps < 0))
    padded = not plain and any(map(is_code, identifiers(column)))
    if padded or _ID_NAME(name) or (_INDEX_NAME(name) and (in_order or count >= 20)):
        return True
    if count >= 20:
        return span <= len(values) or (in_order and span < 2 * count)
    return count >= 4 and in_order and span == count and distinct.min() in (0, 1)
