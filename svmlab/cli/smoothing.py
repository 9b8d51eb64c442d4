"""The `smoothing` command."""

from enum import StrEnum
from typing import Annotated

import typer


class Layout(StrEnum):
    text = "text"
    markdown = "markdown"


def smoothing(
    order: Annotated[
        list[int] | None,
        typer.Option(help="An order from 1 to 16; repeatable.", show_default="1 to 5"),
    ] = None,
    epsilon: Annotated[
        float, typer.Option(help="List Remez's iterations until this near the best error.")
    ] = 1e-3,
    digits: Annotated[int, typer.Option(min=1, max=17, help="Significant digits.")] = 6,
    format: Annotated[Layout, typer.Option(help="How to lay out the tables.")] = Layout.text,
) -> None:
    """Print the polynomials that smooth max(0, x), their errors and Remez's iterations."""
    from tabulate import tabulate

    from svmlab.smoothing import tables

    style, width = ("simple", 36) if format is Layout.text else ("github", None)
    blocks = [
        f"{title}\n\n"
        + tabulate(rows, "keys", tablefmt=style, disable_numparse=True, maxcolwidths=width)
        for title, rows in tables(order or range(1, 6), epsilon, digits).items()
    ]
    print("\n\n".join(blocks))
