"""The `table`, `reproduce` and `export` commands."""

import sys
from collections import Counter
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from svmlab.errors import InputError
from svmlab.store import results as store

Folder = Annotated[Path, typer.Argument(help="An experiment's folder, or a folder of them.")]


class Format(StrEnum):
    text = "text"
    markdown = "markdown"
    csv = "csv"
    latex = "latex"
    json = "json"


def table(
    path: Folder = Path("results"),
    metric: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Show this, not the config's metrics; repeatable."),
    ] = None,
    format: Annotated[
        Format, typer.Option(case_sensitive=False, help="CSV and JSON hold unrounded fractions.")
    ] = Format.text,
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
    experiments = load_all(path)
    metrics = [name.strip() for names in metric or [] for name in names.split(",")]
    if raw:
        print(listings.write(listings.raw(experiments, metrics), "Records", format))
    elif predictions:
        print(listings.write(listings.predictions(experiments), "Held-out predictions", format))
    elif metrics or baseline or ranks or format != Format.text:
        print(tables.render_all(experiments, tables.Request(metrics, baseline, ranks), format))
    else:
        text, abridged = tables.overview(experiments)
        print(text, flush=True)
        if abridged:
            print(
                f"\nThis overview shortens or leaves out {len(abridged)} of {len(experiments)} "
                f"experiments. For all the tables of one:\n  svmlab table {abridged[0].folder}",
                file=sys.stderr,
            )


def load_all(path: Path) -> list[store.Results]:
    """Those that share a name, as a run and its reference copy do, are named by their folders."""
    found = [store.load(folder) for folder in store.find_experiments(path)]
    uses = Counter(results.name for results in found)
    return [
        replace(r, name=r.folder.relative_to(path).as_posix()) if uses[r.name] > 1 else r
        for r in found
    ]


def reproduce(
    configs: Annotated[Path, typer.Argument(help="The checkout's configs.")] = Path("configs"),
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")] = Path("results"),
    jobs: Annotated[int | None, typer.Option(metavar="N", help="Cores to use.")] = None,
    timing: Annotated[bool, typer.Option("--timing", help="One fit at a time.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start again; do not resume.")] = False,
) -> None:
    """Run the papers' experiments, print their tables, and judge their claims in README.md."""
    from svmlab.experiment import runner
    from svmlab.experiment.plan import make_plan

    files = sorted(configs.glob("*.yaml"), key=lambda file: file.stem)
    if not files:
        raise InputError(f"{configs} holds no configs. Run this from the top of svmlab's checkout.")
    options, plans = runner.Options(jobs, timing, fresh), [make_plan(file) for file in files]
    _require_distinct([plan.config.name for plan in plans])

    from svmlab.report import papers

    papers.require_writable(out)
    done = {p.config.name: runner.execute(p, out / p.config.name, options) for p in plans}
    page = papers.Page(done, out)
    print(page.text())
    print(f"Wrote {page.save()}, with every table and figure.", file=sys.stderr)
    raise typer.Exit(any((r.records.status == "failed").any() for r in done.values()))


def export(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Experiments' folders.")],
    to: Annotated[Path, typer.Option(metavar="DIR", help="Each copy gets a folder in here.")],
) -> None:
    """Write compact copies of results, small enough to commit, for `table` to read."""
    folders = [folder.resolve() for path in paths for folder in store.find_experiments(path)]
    sources = [folder for folder in folders if to.resolve() not in folder.parents]
    if not sources:
        raise InputError(f"those results are already in {to}. Give --to another folder.")
    _require_distinct([folder.name for folder in sources])
    for folder in sources:
        if (to / folder.name / store.RECORDS).exists():
            raise InputError(f"{to / folder.name} holds a full run. Give --to another folder.")
    for folder in sources:
        try:
            store.export(store.load(folder), to / folder.name)
        except OSError as error:
            raise InputError(f"cannot write to {to / folder.name}: {error.strerror}.") from None
        print(to / folder.name)


def _require_distinct(names: list[str]) -> None:
    name, uses = Counter(names).most_common(1)[0]
    if uses > 1:
        raise InputError(f"{uses} experiments would share the folder {name!r}. Rename one.")
