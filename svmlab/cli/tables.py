"""The `table` and `reproduce` commands."""

from collections import Counter
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from svmlab.errors import InputError
from svmlab.store.results import Results, find_experiments, load


class Format(StrEnum):
    text = "text"
    markdown = "markdown"
    csv = "csv"
    latex = "latex"
    json = "json"


def table(
    path: Annotated[Path, typer.Argument(help="An experiment's folder, or a folder of them.")],
    metric: Annotated[
        list[str] | None,
        typer.Option(help="A score, count or time; repeatable.", show_default="the config's"),
    ] = None,
    format: Annotated[Format, typer.Option(case_sensitive=False)] = Format.text,
    baseline: Annotated[
        str | None, typer.Option(metavar="LABEL", help="Test every method against this one.")
    ] = None,
    ranks: Annotated[
        bool, typer.Option("--ranks", help="Test the methods' ranks over the data sets.")
    ] = False,
    raw: Annotated[bool, typer.Option("--raw", help="Print the records themselves.")] = False,
    predictions: Annotated[
        bool, typer.Option("--predictions", help="Print the held-out predictions, by id.")
    ] = False,
) -> None:
    """Print the tables of saved results."""
    from svmlab.report import listings, tables

    if raw + predictions + bool(baseline or ranks) > 1 or (predictions and metric):
        raise InputError(
            "--raw and --predictions list rows, so they go neither with each other nor with "
            "--baseline or --ranks; and predictions have no --metric. Ask for one at a time."
        )
    experiments = _experiments(path)
    metrics = [name.strip() for names in metric or [] for name in names.split(",")]
    if raw:
        print(listings.write(listings.raw(experiments, metrics), "Records", format))
    elif predictions:
        print(listings.write(listings.predictions(experiments), "Held-out predictions", format))
    else:
        print(tables.render_all(experiments, tables.Request(metrics, baseline, ranks), format))


def _experiments(path: Path) -> list[Results]:
    """Those that share a name, as a run and its reference copy do, are named by their folders."""
    found = [load(folder) for folder in find_experiments(path)]
    uses = Counter(results.name for results in found)
    return [
        replace(r, name=r.folder.relative_to(path).as_posix()) if uses[r.name] > 1 else r
        for r in found
    ]


def reproduce() -> None:
    """Run the papers' experiments."""
