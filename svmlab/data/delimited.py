"""Tables in text. The first rows settle the separator and header; pandas reads the rest."""

from __future__ import annotations

import csv
import re
import sys
import warnings
from collections import Counter
from collections.abc import Collection, Container, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from svmlab.data.table import (
    NO_NUMBER,
    Table,
    Text,
    is_code,
    looks_numeric,
    open_text,
    unique_names,
)
from svmlab.errors import InputError

Rows = dict[int, list[str]]  # by line; no blank ones

SAMPLE_ROWS = 200
SAMPLE_CELLS = 100_000
WIDE = 200  # columns from which telling pandas every spelling of a missing number costs too much
_DECIMAL_COMMA = re.compile(r"[-+]?(0,\d+|\d{4,},\d+|\d+,(\d\d?|\d{4,}))([eE][-+]?\d+)?").fullmatch
_DECIMAL_POINT = re.compile(r"[-+]?\d*\.\d+([eE][-+]?\d+)?").fullmatch
_TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE).fullmatch


def read_delimited(
    source: str, data: Text, header: bool | None = None, separator: str | None = None
) -> Table:
    """`header` says whether there is one; None leaves that to the look of the first rows."""
    separator = separator or _separator(data)
    rows = _sample(data, separator)
    if not rows:
        raise InputError(f"{source} is empty")
    width = _usual_width(rows.values())
    names, first_line = _find_header(rows, width, header)
    titles = [line for line in rows if line < first_line][: -1 if names else None]
    if names and set("".join(rows.get(first_line, ""))) == {"-"}:  # a rule, or units left blank
        first_line += 1
    body = [row for line, row in rows.items() if line >= first_line]
    if not body:
        raise InputError(f"{source} has a header but no rows")
    columns = _columns([names or [], *body], width)
    filled = [place for place, cells in enumerate(columns) if any(cells)] or [0]
    used = range(filled[0], filled[-1] + 1)
    cells = [cell for row in body for cell in row]
    comma = any(map(_DECIMAL_COMMA, cells)) and not any(map(_DECIMAL_POINT, cells))
    words = {place for place in used if not _is_numeric(columns[place][1:])}
    codes = {place for place in used if any(map(is_code, columns[place][1:]))}
    missing = NO_NUMBER if width <= WIDE else {"", *cells}.intersection(NO_NUMBER)
    reader = _Reader(data, separator, first_line, width, used, words, codes, list(missing))
    table = Table(
        source,
        unique_names([columns[place][0] for place in used]),
        lambda text: reader.load(table, text),
        named=names is not None,
        decimal="," if comma else ".",
    )
    if titles:
        table.note(f"skipped the text above the table, up to line {titles[-1]}")
    if header is None and names is None and any(_stands_out(cells[1:]) for cells in columns):
        table.note(f"took line {first_line} as data; if it names the columns, set `header: true`")
    return table


def _stands_out(cells: list[str]) -> bool:
    """Whether the first cell is a word that a column of a few repeated values never repeats."""
    first, rest = cells[0], cells[1:]
    is_word = first not in NO_NUMBER and not looks_numeric(first)
    return is_word and first not in rest and 4 * len(set(rest)) < len(rest)


def _split(data: Text, separator: str, wanted: Container[int]) -> Iterator[tuple[int, list[str]]]:
    """The number and cells of each wanted row."""
    with open_text(data) as file:
        lines = (text.replace("\t", " ").strip() for text in file) if separator == " " else file
        for line, text in enumerate(lines, 1):
            if line in wanted or '"' in text:  # a quoted cell may take further lines with it
                row = next(
                    csv.reader(chain([text], lines), delimiter=separator, skipinitialspace=True), []
                )
                if line in wanted:
                    yield line, [cell.strip() for cell in row]


def _sample(data: Text, separator: str) -> Rows:
    rows, cells = {}, 0
    for line, row in _split(data, separator, range(sys.maxsize)):
        if any(row):
            rows[line] = row
            cells += len(row)
        if len(rows) == SAMPLE_ROWS or (cells > SAMPLE_CELLS and len(rows) > 10):
            break
    return rows


def _usual_width(rows: Iterable[list[str]]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width))


def _separator(data: Text) -> str:
    """The one that cuts the most rows into equally many cells. Spaces are the last resort."""
    with open_text(data) as file:
        lines = list(islice(file, SAMPLE_ROWS))
    unquoted = [re.sub(r'"[^"]*"', "q", line) for line in lines if line.strip()]
    shares = {}
    for separator in "\t;,|":
        counts = Counter(line.count(separator) for line in unquoted)
        if 2 * counts.pop(0, 0) <= len(unquoted) and counts:
            shares[separator] = max(counts.values())
    if shares:
        return max(shares, key=lambda separator: shares[separator])
    return " " if 2 * sum(len(line.split()) > 1 for line in unquoted) > len(unquoted) else ","


def _columns(rows: list[list[str]], width: int) -> list[list[str]]:
    return [[row[place] if place < len(row) else "" for row in rows] for place in range(width)]


def _is_numeric(cells: list[str]) -> bool:
    present = [cell for cell in cells if cell not in NO_NUMBER]
    return 2 * sum(map(bool, map(looks_numeric, present))) > len(present)


def _find_header(rows: Rows, width: int, header: bool | None) -> tuple[list[str] | None, int]:
    """The column names, if any, and the first line of data. Rows half empty are titles."""
    fullest = max(sum(map(bool, row[:width])) for row in rows.values())
    full = (
        line
        for line, row in rows.items()
        if len(row) >= width and 2 * sum(map(bool, row)) > fullest and not any(row[width:])
    )
    top = next(full, min(rows))
    above = [line for line in rows if line < top]
    below = _columns([row for line, row in rows.items() if line > top], width)
    if header is not False:
        last = rows[above[-1]] if above else []
        if _is_header(rows[top], below) or (header and not last):
            return [rows[top][0].removeprefix("#"), *rows[top][1:]], top + 1
        if last[:1] == ["#"] and len(last) == width + 1:  # as numpy.savetxt writes it
            return last[1:], top
        if len(last) == width - 1 > 1 and not any(map(looks_numeric, last)):
            has_row_names = any(below[-1])  # as R writes it; or else rows end in a separator
            return ["", *last] if has_row_names else last, top
        if header:
            return rows[top], top + 1
    return None, next((line for line in above if any(map(looks_numeric, rows[line]))), top)


def _is_header(row: list[str], below: list[list[str]]) -> bool:
    pairs = list(zip(row, below, strict=False))
    words = [(cell, cells) for cell, cells in pairs if cell and not looks_numeric(cell)]
    over_numbers = sum(cell not in NO_NUMBER and _is_numeric(cells) for cell, cells in words)
    if over_numbers and 2 * over_numbers >= sum(map(_is_numeric, below)):
        return True
    if any(cell in cells or cell in NO_NUMBER for cell, cells in words):
        return False
    if len(words) == sum(map(bool, row)):
        return True
    # Numbers as names: wavelengths, years, or the 0, 1, 2, ... of an unnamed DataFrame.
    steps = np.diff(pd.to_numeric(pd.Series(row), errors="coerce").dropna().to_numpy())
    in_order = len(steps) > 1 and (np.all(steps > 0) or np.all(steps < 0))
    if not (in_order and (len(steps) > 6 or np.allclose(steps, steps[0]))):
        return False
    counting = [cell for cell in row if cell] == [str(at) for at in range(len(steps) + 1)]
    return counting or any(_is_numeric(cells) or len(set(cells)) < len(cells) for _, cells in words)


@dataclass
class _Reader:
    data: Text
    separator: str
    first_line: int
    width: int
    used: range  # the columns, without empty ones at the sides
    words: set[int]  # the columns that begin with text
    codes: set[int]  # those that begin with numbers such as 007, which must keep their zeros
    missing: list[str]  # any other spelling costs a second pass

    def load(self, table: Table, text: Collection[str]) -> Any:
        named = zip(self.used, table.names, strict=True)
        forced = self.codes | {place for place, name in named if name in text} - self.words
        self._check_rows(table, range(self.first_line, self.first_line + 2))
        frame = self._parse(table, forced)
        found = {at for at, kind in enumerate(frame.dtypes) if kind.kind not in "iuf"}
        pure = {at for at in self.words if pd.api.types.infer_dtype(frame[at]) == "string"}
        if surprises := (found | self.words) - pure - forced:
            frame = self._parse(table, forced | surprises)
        frame.index += self.first_line
        outside = frame.drop(columns=self.used).notna().any(axis=1)
        suspects = frame.index[(frame[self.used[-1]].isna() | outside).to_numpy()]
        if blank := self._check_rows(table, set(suspects)):
            frame = frame.drop(index=blank)
            last_line = frame.index.max()
            table.gaps = [line for line in blank if line < last_line]
        frame = frame[list(self.used)].set_axis(table.names, axis=1)
        first = frame.iloc[:, 0]
        if len(first) and _TOTAL(last := str(first.iloc[-1]).strip()) and (first == last).sum() < 2:
            raise table.error(frame.index[-1], f"{last!r} is a summary, not data; delete the row")
        return frame

    def _parse(self, table: Table, forced: set[int]) -> Any:
        text = forced | self.words
        try:
            with (
                open_text(self.data) as file,
                warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning),
            ):
                padded = f"{self.separator} " in file.read(2**20)  # skipping spaces slows pandas
                in_place = isinstance(self.data, Path) and file.newlines in ("\n", "\r\n")
                file.seek(0)
                return pd.read_csv(
                    self.data if in_place else file,  # pandas miscounts lines that end in a lone CR
                    compression=None,
                    sep=r"\s+" if self.separator == " " else self.separator,
                    decimal=table.decimal,
                    names=range(self.width),
                    index_col=False,
                    skiprows=self.first_line - 1,
                    skip_blank_lines=False,
                    skipinitialspace=padded or self.separator == " ",
                    dtype=dict.fromkeys(forced, object) or None,  # pandas is quicker without
                    keep_default_na=False,
                    na_values={
                        at: [""] if at in text else self.missing for at in range(self.width)
                    },
                )
        except pd.errors.ParserError as error:
            self._check_rows(table, range(self.first_line, sys.maxsize))
            cause = str(error).rpartition("error: ")[2].strip()
            raise InputError(f"{table.source}: {cause}; check separators and quotes") from None

    def _check_rows(self, table: Table, lines: Collection[int]) -> list[int]:
        """Refuses ragged rows among these lines, which pandas would pad. Returns the blank ones."""
        blank, start, stop = [], self.used.start, self.used.stop
        for line, row in islice(_split(self.data, self.separator, lines), len(lines)):
            if not any(row):
                blank.append(line)
            elif len(row) < stop or any(row[stop:]) or any(row[:start]):
                raise table.error(
                    line,
                    f"{len(row)} cell{'s' * (len(row) > 1)} where the table has {stop}, in the row "
                    f"that starts {row[0][:30]!r}; complete, quote or delete it",
                )
        return blank
