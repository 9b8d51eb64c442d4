"""Tables as terminal text, Markdown and LaTeX, and frames as CSV. Users' text stays text in all."""

import math
import re
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import replace

import pandas as pd
from tabulate import SEPARATING_LINE, tabulate

from svmlab.report.table import DASH, Cell, Table, cells

TERMINAL_WIDTH = 100
LABEL_WIDTH = 26  # longer headers and row names wrap in a terminal
PAGE_WIDTH, PAGE_ROWS = 84, 40  # what a small-print LaTeX table can hold, in characters and rows
WAITING_FLOATS = 16  # LaTeX stops when too many floats wait for a page, so we flush them

_LATEX = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    | {char: "{" + char + "}" for char in "[]*"}  # else read as arguments of the \\ before them
    | {char: f"${char}$" for char in "<>|"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"±": r"$\pm$", "×": r"$\times$", "²": "$^2$", "−": "$-$", "≤": r"$\le$", "≥": r"$\ge$"}
    | {"γ": r"$\gamma$", "ν": r"$\nu$", "ε": r"$\varepsilon$", DASH: r"\textendash{}"}
)
_MARKUP = re.compile(r"[\\`*_|&~$]|\](?=[(\[:])|\[(?=\^)|<(?! |= |0\.001$)|^[#>+-](?!\d)")
_FORMULA = re.compile(r"(?![+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\Z)\s*[=+\-@]|[\t\r]")


def as_text(table: Table) -> str:
    """Aligned columns, continued below where they pass the terminal's width."""
    lines = [_wrap(table.title)]
    shown = _written(table, _text_cell)
    for part in _narrow_parts(shown, TERMINAL_WIDTH):
        rows: list = [[cell.text for cell in row] for row in part.rows]
        if part.footers:
            rows.insert(-part.footers, SEPARATING_LINE)
        lines += [tabulate(rows, part.header, disable_numparse=True), ""]
    return "\n".join([*lines[:-1], *map(_wrap, table.explained("* Best of its row."))])


def as_markdown(table: Table) -> str:
    shown = _written(table, _markdown_cell)
    rows = [[cell.text for cell in row] for row in shown.rows]
    body = tabulate(rows, shown.header, "github", disable_numparse=True)
    notes = [markdown_text(note) for note in table.explained()]
    return "\n\n".join([f"**{markdown_text(table.title)}**", body, *notes])


def as_latex(tables: list[Table]) -> str:
    """Floating booktabs tables, as many as it takes to fit on pages."""
    parts = [r"% Needs \usepackage{booktabs}."]
    for count, page in enumerate(page for table in tables for page in _pages(table)):
        if count and count % WAITING_FLOATS == 0:
            parts.append(r"\clearpage")
        parts.append(_latex_float(page))
    return "\n\n".join(parts)


def write(tables: list[Table], format: str) -> str:
    if format == "latex":
        return as_latex(tables)
    return "\n\n".join(map({"text": as_text, "markdown": as_markdown}[format], tables))


def to_csv(frame: pd.DataFrame) -> str:
    """CSV in which text that a spreadsheet would run as a formula starts with an apostrophe."""
    safe = frame.rename(columns=_inert)
    for position, kind in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(kind):
            safe.isetitem(position, frame.iloc[:, position].map(_inert))
    return safe.to_csv(index=False, lineterminator="\n")


def plain(frame: pd.DataFrame) -> list[dict]:
    """The rows as JSON can hold them: what is undefined or infinite is None."""
    defined = frame.notna() & ~frame.isin([math.inf, -math.inf])
    return frame.astype(object).where(defined, None).to_dict("records")


def markdown_text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text))


def latex_text(text: str) -> str:
    escaped = re.sub(r"(?<![\w-])-(?=\d)", "−", one_line(text)).translate(_LATEX)
    return re.sub(r"-(?=-)", "-{}", escaped)


def _inert(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def one_line(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text).strip()


def _wrap(text: str, width: int = TERMINAL_WIDTH) -> str:
    return textwrap.fill(one_line(text), width, break_on_hyphens=False)


def _footnotes(cell: Cell) -> str:
    return f" ({cell.marks})" if cell.marks else ""


def _text_cell(cell: Cell) -> str:
    return _wrap(cell.text, LABEL_WIDTH) + "*" * cell.bold + _footnotes(cell)


def _markdown_cell(cell: Cell) -> str:
    text = markdown_text(cell.text)
    return (f"**{text}**" if cell.bold else text) + _footnotes(cell)


def _latex_cell(cell: Cell) -> str:
    text = latex_text(cell.text)
    marks = rf"$^{{\mathrm{{{cell.marks}}}}}$" if cell.marks else ""
    return (rf"\textbf{{{text}}}" if cell.bold else text) + marks


def _written(table: Table, show: Callable[[Cell], str]) -> Table:
    """The table with marks, emphasis and escapes written into its text."""
    header = [show(cell) for cell in cells(table.header)]
    return replace(table, header=header, rows=[cells(map(show, row)) for row in table.rows])


def _latex_float(table: Table) -> str:
    shown = _written(table, _latex_cell)
    rows = [" & ".join(cell.text for cell in row) + r" \\" for row in shown.rows]
    if table.footers:
        rows.insert(-table.footers, r"\midrule")
    columns = "l" * table.stubs + "r" * (len(table.header) - table.stubs)
    notes = " ".join(map(latex_text, table.notes))
    return "\n".join(
        [
            r"\begin{table}[htbp]\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{latex_text(table.title)}}}",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            " & ".join(shown.header) + r" \\",
            r"\midrule",
            *rows,
            r"\bottomrule",
            r"\end{tabular}",
            *([rf"\par\smallskip\parbox{{\linewidth}}{{{notes}}}"] if notes else []),
            r"\end{table}",
        ]
    )


def _pages(table: Table) -> Iterator[Table]:
    pages = [page for part in _narrow_parts(table, PAGE_WIDTH) for page in _short_parts(part)]
    for index, page in enumerate(pages):
        title = table.title + (" (continued)" if index else "")
        yield replace(page, title=title, notes=table.explained() if page is pages[-1] else [])


def _narrow_parts(table: Table, limit: int) -> Iterator[Table]:
    """The table cut between columns into parts that fit, each with the rows' names."""
    widths = [
        2 + max(_width(name) + 2, *(_width(row[index].text) for row in table.rows), 0)
        for index, name in enumerate(table.header)
    ]
    stubs = list(range(table.stubs))
    parts = [stubs.copy()]
    for index in range(table.stubs, len(widths)):
        if parts[-1] != stubs and sum(widths[i] for i in [*parts[-1], index]) - 2 > limit:
            parts.append(stubs.copy())
        parts[-1].append(index)
    for part in parts:
        rows = [[row[i] for i in part] for row in table.rows]
        yield replace(table, header=[table.header[i] for i in part], rows=rows)


def _short_parts(table: Table) -> Iterator[Table]:
    body = len(table.rows) - table.footers
    for start in range(0, max(body, 1), PAGE_ROWS):
        if start + PAGE_ROWS < body:
            yield replace(table, rows=table.rows[start : start + PAGE_ROWS], footers=0)
        else:
            yield replace(table, rows=table.rows[start:])


def _width(text: str) -> int:
    return max(map(len, text.split("\n")))
