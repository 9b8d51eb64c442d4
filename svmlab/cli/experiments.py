"""The `run` and `init` commands."""

import sys
from contextlib import redirect_stdout
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from svmlab.errors import InputError


def run(
    configs: Annotated[list[Path], Argument(metavar="CONFIG...", help="YAML files.")],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The folder, in place of results/<name>/.")
    ] = None,
    set: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUE", help="Override a key, such as solver.C=1; repeatable."),
    ] = None,
    jobs: Annotated[
        int | None, Option("--jobs", "-j", metavar="N", help="Cores to use; by default, all.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    timing: Annotated[
        bool, Option("--timing", help="One fit at a time, for times fit to publish.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check everything and print the plan; fit nothing.")
    ] = False,
    fresh: Annotated[
        bool, Option("--fresh", help="Delete the saved records and start again.")
    ] = False,
) -> None:
    """Run experiments, save them and print their tables. Finished records are reused."""
    from svmlab.experiment import runner
    from svmlab.experiment.plan import make_plan

    options = runner.Options(jobs, timing, fresh, scheduler)
    if out and len(configs) > 1:
        raise InputError("--out is one experiment's own folder. Give one config, or leave it out.")
    with redirect_stdout(sys.stderr):  # what a user's class prints is no result
        plans = [make_plan(config, set or ()) for config in configs]
    folders = [out or runner.default_folder(plan) for plan in plans]
    for folder in folders:
        if folders.count(folder) > 1:
            raise InputError(f"two configs would share {folder}. Give one another `name`.")
    failed = False
    for plan, folder in zip(plans, folders, strict=True):
        if plan is not plans[0]:
            print()
        if dry_run:
            print(runner.preview(plan, folder, options))
            continue
        try:
            with redirect_stdout(sys.stderr):
                results = runner.execute(plan, folder, options)
        except KeyboardInterrupt:
            again = "run it again" + ", without --fresh," * fresh
            print(f"Stopped. Finished records are saved: {again} to go on.", file=sys.stderr)
            raise
        from svmlab.report.tables import render

        print(render(results).rstrip("\n"), flush=True)
        failed |= bool((results.records["status"] == "failed").any())
    raise typer.Exit(int(failed))


def init(
    path: Annotated[Path, Argument(help="The file to write.")] = Path("config.yaml"),
) -> None:
    """Write a commented config to start from."""
    text = (files("svmlab.cli") / "starter.yaml").read_text(encoding="utf-8")
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give another name: svmlab init FILE") from None
    print(f"Wrote {path}. Next: svmlab run {path}", file=sys.stderr)
