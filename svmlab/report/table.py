"""A table as plain, unescaped text, before it takes the form of a terminal, a page or a paper."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

DASH = "–"


@dataclass(frozen=True)
class Cell:
    """`marks` holds one character for each footnote that applies; `bold` is the best of a row."""

    text: str
    marks: str = ""
    bold: bool = False


@dataclass(frozen=True)
class Table:
    """The first `stubs` columns name a row; the last `footers` rows sum up those above."""

    title: str
    header: list[str]
    rows: list[list[Cell]]
    notes: list[str] = field(default_factory=list)
    stubs: int = 1
    footers: int = 0

    def explained(self, bold: str = "The best of a row is bold.") -> list[str]:
        """The notes, the first of them with what bold means if any cell is."""
        if not any(cell.bold for row in self.rows for cell in row):
            return self.notes
        return [" ".join([bold, *self.notes[:1]]), *self.notes[1:]]


def cells(values: Iterable[object]) -> list[Cell]:
    return [Cell(str(value)) for value in values]


def number(value: float, decimals: int, sign: str = "") -> str:
    """A fixed-point number, or a dash for none. `sign="+"` writes a difference."""
    return DASH if math.isnan(value) else f"{value:{sign}z.{decimals}f}"


def interval(low: float, high: float, decimals: int, sign: str = "+") -> str:
    if math.isnan(low):
        return DASH
    return f"[{number(low, decimals, sign)}, {number(high, decimals, sign)}]"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else number(p, 3)


def p_phrase(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p_value(p)}"
