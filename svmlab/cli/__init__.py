"""The `svmlab` command. Each command imports what it needs only when it runs."""

import gc
import sys
from typing import Annotated

import typer

import svmlab
from svmlab.cli import experiments, figures, listings, models, smoothing, tables
from svmlab.errors import InputError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for _command in (
    experiments.run,
    tables.table,
    figures.plot,
    figures.report,
    models.train,
    models.predict,
    experiments.init,
    listings.datasets,
    listings.methods,
    smoothing.smoothing,
    tables.reproduce,
    tables.export,
):
    app.command()(_command)


def _version(asked: bool) -> None:
    if asked:
        print(f"svmlab {svmlab.__version__}")
        raise typer.Exit


@app.callback()
def _svmlab(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Experiments with support vector machines. Start with `svmlab init`."""


def invoke(arguments: list[str] | None = None) -> int:
    """Run a command. The exit code is 0, 1 if some fits failed, 2 for bad input, or 130."""
    try:
        app(arguments, prog_name="svmlab")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    except SystemExit as end:
        return int(end.code or 0)
    return 0


def main() -> None:
    gc.set_threshold(50_000)  # importing the numerical libraries makes many objects, and frees few
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    code = invoke()
    gc.freeze()  # nor is there any need to collect them on the way out
    sys.exit(code)
