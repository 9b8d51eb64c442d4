"""What every format's reader gives: named columns whose cells are numbers or text."""

from __future__ import annotations

import difflib
import io
import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO, TypeAlias

from svmlab.data.dataset import listing
from svmlab.errors import InputError

Column: TypeAlias = str | int  # a name, or a position from 1 (from the end if negative)
Text: TypeAlias = bytes | Path  # given a path, pandas reads on all cores

NO_TEXT = ("", "?", "<null>")
NOT_AVAILABLE = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "NULL", "null")
NO_NUMBER = (*NO_TEXT, *NOT_AVAILABLE, "na", "None", "none", "-", ".")

# Meant as a number, even if written in a way that is refused: 1,234.5 or 12% or $3.
looks_numeric = re.compile(
    r"[-+−]?[$€£]?([.,]?\d[\d.,'\s]*([eE][-+]?\d+)?|[Ii]nf(inity)?)\s?[%$€£]?"
).fullmatch
is_code = re.compile(r"0\d+").fullmatch  # such as 007, which must keep its zeros


def open_text(data: Text) -> TextIO:
    file = data.open("rb") if isinstance(data, Path) else io.BytesIO(data)
    return io.TextIOWrapper(file, encoding="utf-8-sig")


def tidy(text: str) -> str:
    """One spelling for text that looks the same."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def unique_names(header: Sequence[str]) -> list[str]:
    """Column names, with blank and repeated ones told apart by their position."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = tidy(cell) or f"column {position}"
        while name in names:
            name = f"{name} ({position})"
        names[name] = None
    return list(names)


@dataclass
class Table:
    """`load(text)` gives a DataFrame indexed by line, with the columns in `text` left as text.

    Sparse formats keep their features in `matrix`; `names` then covers only the other columns.
    """

    source: str
    names: list[str]
    load: Callable[[Collection[str]], Any]
    named: bool = True  # whether the names come from the file
    target: str | None = None  # the one that the format declares
    categories: Collection[str] = ()  # likewise
    unused: Collection[str] = ()  # likewise
    matrix: Any = None
    first_index: int | None = None  # LIBSVM only: 0 if the file uses index 0, else 1
    decimal: str = "."
    unit: str = "line"
    notes: list[str] = field(default_factory=list)
    gaps: Sequence[int] = ()  # the empty rows between others, once loaded

    def error(self, line: int, message: str) -> InputError:
        return InputError(f"{self.source}, {self.unit} {line}: {message}")

    def note(self, message: str) -> None:
        self.notes.append(f"{self.source}: {message}")

    def match(self, names: Sequence[str]) -> dict[str, str]:
        """This table's spelling of each of the names that it has, in any letter case."""
        exact, others = set(self.names), set(self.names) - set(names)
        folded = {name.casefold(): name for name in reversed(self.names) if name in others}
        found = {name: name if name in exact else folded.get(name.casefold()) for name in names}
        return {name: spelling for name, spelling in found.items() if spelling}

    def find(self, column: Column, key: str) -> str:
        """The name of the column that the user gave under `key`."""
        name, count = tidy(str(column)), len(self.names)
        is_position = isinstance(column, int) and -count <= column <= count
        if not is_position and (found := self.match([name])):
            return found[name]
        if self.matrix is not None:
            raise InputError(
                f"{key}: {self.source} is sparse, and only {listing(self.names)} can be named"
            )
        if not re.fullmatch(r"-?\d{1,9}", name):
            near = difflib.get_close_matches(name, self.names, 1)
            hint = f"did you mean {near[0]!r}?" if near else f"it has {listing(self.names)}"
            hint = hint if self.named else "it has no header, so give a position from 1"
            raise InputError(f"{key}: {self.source} has no column {name!r}; {hint}")
        if not 1 <= abs(position := int(name)) <= count:
            raise InputError(
                f"{key}: {self.source} has no column {position}; "
                f"positions run from 1 to {count}, or back from -1"
            )
        return self.names[position - (position > 0)]
