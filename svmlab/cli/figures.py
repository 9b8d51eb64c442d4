"""The `plot` and `report` commands."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from svmlab.cli.tables import Folder, load_all
from svmlab.errors import InputError

Kind = StrEnum("Kind", "boundaries kept vary ranks tuning confusion regression smoothing vc")
Format = StrEnum("Format", "png pdf")

Only = Annotated[
    list[Kind] | None,
    typer.Option(
        metavar="KIND", help=f"Draw only this kind; repeatable. One of: {', '.join(Kind)}."
    ),
]


def plot(
    path: Folder = Path("results"),
    only: Only = None,
    format: Annotated[
        list[Format] | None,
        typer.Option(metavar="png|pdf", case_sensitive=False, help="Write one format, not both."),
    ] = None,
    dpi: Annotated[int, typer.Option(min=50, max=1200, help="Dots an inch in PNG files.")] = 300,
    out: Annotated[
        Path | None, typer.Option(help="Where to write.", show_default="<experiment>/figures")
    ] = None,
    theory: Annotated[
        bool, typer.Option("--theory", help="Draw the smoothing and VC curves, with no results.")
    ] = False,
) -> None:
    """Draw the figures of saved results, as PNG and PDF, and list the files."""
    from svmlab.report import figures

    formats = format or figures.FORMATS
    if theory:
        if only:
            raise InputError("--theory draws both of its figures; leave out --only.")
        for saved in figures.write_theory(out or path / "figures", formats, dpi):
            print(*saved.paths, sep="\n")
        return
    for results in load_all(path):
        folder = results.folder
        target = out / folder.relative_to(path) if out else None
        kinds = dict.fromkeys(only or Kind)
        written = figures.write_figures(results, target, formats, kinds, dpi)
        for saved in written:
            print(*saved.paths, sep="\n", flush=True)
        if not written:
            print(
                f"{folder}: the results hold nothing to draw{' of that kind' * bool(only)}.",
                file=sys.stderr,
            )


def report(
    path: Folder = Path("results"),
    only: Only = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="LABEL", help="Test each method against this one.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The file to write.", show_default="PATH/report.html")
    ] = None,
) -> None:
    """Write one offline HTML file with the tables, figures, config and environment."""
    from svmlab.report.figures import write_file
    from svmlab.report.page import page

    text = page(load_all(path), baseline, dict.fromkeys(only or Kind))
    print(write_file(out or path / "report.html", text.encode()))
