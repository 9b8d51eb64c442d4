"""The `datasets` and `methods` commands."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from svmlab.errors import InputError

if TYPE_CHECKING:
    from svmlab.spec.catalogue import MethodSpec


def _table(rows: list[list[Any]], header: list[str], **layout: Any) -> str:
    from tabulate import tabulate

    return tabulate(rows, header, disable_numparse=True, **layout)


def datasets() -> None:
    """List the bundled data sets."""
    from svmlab.data.bundled import CATALOGUE

    rows = [
        [name, one.rows, one.columns, one.classes or "regression", one.train_size or "", one.about]
        for name, one in CATALOGUE.items()
    ]
    header = ["Name", "Rows", "Columns", "Classes", "Train size", "About"]
    print(_table(rows, header, colalign=["left", *["right"] * 4, "left"]))


def _defaults(spec: "MethodSpec", long: bool) -> dict[str, str]:
    from svmlab.spec.entries import spelled
    from svmlab.spec.method import Method
    from svmlab.spec.ranges import default_ranges

    shown = {key: "" if value is None else spelled(value) for key, value in spec.defaults.items()}
    for key in Method(spec.name).ranged:
        shown[key] = f"tuned over {default_ranges(spec.name)[key]}" if long else "tuned"
    return shown


def _in_brief(spec: "MethodSpec") -> str:
    from textwrap import fill

    keys = [f"{key}={value}" if value else key for key, value in _defaults(spec, False).items()]
    indent = " " * 20
    lines = fill(", ".join(keys), 100, initial_indent=indent, subsequent_indent=indent)
    return f"  {spec.name:18}{spec.summary}\n{lines}".rstrip()


def _in_full(spec: "MethodSpec") -> str:
    from svmlab.spec.catalogue import KERNELS

    rows = []
    for key, default in _defaults(spec, True).items():
        found = spec.parameters[key]
        only = "" if found.kernels == KERNELS else f" ({', '.join(found.kernels)})"
        rows.append([key, default, found.kind.words, found.help + only])
    header, widths = ["Key", "Default", "Values", "Meaning"], [None, 20, 27, 33]
    keys = _table(rows, header, maxcolwidths=widths) if rows else "It has no parameters."
    return f"{spec.name}: {spec.summary}\n\n{keys}"


def methods(
    name: Annotated[str | None, typer.Argument(help="One method, to see it in full.")] = None,
) -> None:
    """List the reducers and solvers, with their parameters and defaults."""
    from svmlab.spec.catalogue import METHODS, REDUCERS, SOLVERS
    from svmlab.spec.document import suggestion

    if name is not None:
        if name.lower() not in METHODS:
            raise InputError(f"unknown method {name!r}. {suggestion(name, METHODS)}")
        print(_in_full(METHODS[name.lower()]))
        return
    for title, catalogue in (("Reducers", REDUCERS), ("Solvers", SOLVERS)):
        print(title, *map(_in_brief, catalogue.values()), "", sep="\n")
    print("`svmlab methods NAME` gives each key's meaning, limits and tuning range.")
    print("Your own class: {estimator: module.Class, params: {...}, candidates: {...}}")
