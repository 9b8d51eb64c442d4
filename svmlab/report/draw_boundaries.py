"""Kept points, support vectors, decision boundaries and twin planes of sets with two columns."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from scipy.ndimage import gaussian_filter

from svmlab.arrays import Floats
from svmlab.report.canvas import DASHES, Drawing, Sheet, mark
from svmlab.report.panels import Panel, by_dataset, sheets
from svmlab.store.results import Results

Picture = dict[str, Any]

_TWINS = ("twsvm", "lstsvm", "stwsvm")
_DROPPED = "#A8A8A8"
_RING = {"marker": "o", "color": "black", "markerfacecolor": "none"}


def boundaries(results: Results) -> Iterator[Drawing]:
    for dataset, panels in by_dataset(results):
        found = [(panel, picture) for panel in panels if (picture := _picture(results, panel))]
        for suffix, page, columns in sheets(results, found):
            sheet = Sheet([_title(panel) for panel, _ in page], columns, aspect=0.95)
            key: dict[str, Any] = {}
            for axes, (_, picture) in zip(sheet.axes, page, strict=True):
                key |= _draw(axes, picture, sheet.panel)
            sheet.title(dataset)
            across, up = page[0][1]["columns"]
            extents = {(axes.get_xlim(), axes.get_ylim()) for axes in sheet.axes}
            sheet.label(across, up, shared="xy" if len(extents) == 1 else "")
            sheet.legend(dict(sorted(key.items(), key=lambda item: item[0][:5] != "class")))
            yield Drawing(dataset + suffix, _caption(dataset, *page[0]), sheet.figure)


def _picture(results: Results, panel: Panel) -> Picture | None:
    record = panel.records.iloc[0]
    picture = results.details(record.key).get("picture")
    if picture and results.solvers[record.solver]["name"].startswith(_TWINS):
        picture["support"] = []  # every row shapes a twin plane
    return picture


def _title(panel: Panel) -> list[str]:
    record = panel.records.iloc[0]
    rows = f"{record.n_kept:,.0f} of {record.n_train:,.0f} rows"
    return [*panel.title, rows]


def _caption(dataset: str, panel: Panel, picture: Picture) -> str:
    text = f"Training rows and decision boundaries on the first split of {dataset}."
    if (count := len(picture["points"])) < panel.records.n_train.iloc[0]:
        text += f" A random {count:,} of the rows are drawn."
    return text


def _draw(axes: Axes, picture: Picture, inches: float) -> dict[str, Any]:
    """Draw one panel, and return what its key should list."""
    key = _points(axes, picture, inches)
    x, y = picture["x"], picture["y"]
    for code, lead in _leads(picture).items():
        colour = mark(code)["color"]
        axes.contourf(x, y, lead, [0, np.inf], colors=[colour], alpha=0.09, zorder=0)
        if code and lead.min() < 0 < lead.max():
            axes.contour(x, y, lead, [0], colors="black", linewidths=0.9, zorder=4)
            key["boundary"] = Line2D([], [], color="black", linewidth=0.9)
    if picture.get("planes") is not None:
        for code, plane, dashes in zip((1, 0), picture["planes"], DASHES[1:3], strict=True):
            if plane.min() < 0 < plane.max():
                colour = mark(code)["color"]
                axes.contour(x, y, plane, [0], colors=colour, linewidths=0.9, linestyles=dashes)
                name = f"plane of {picture['classes'][code]}"
                key[name] = Line2D([], [], color=colour, linestyle=dashes)
    axes.set(xlim=(x[0], x[-1]), ylim=(y[0], y[-1]))
    return key


def _leads(picture: Picture) -> dict[int, Floats]:
    """For each predicted class, a field over the grid that is positive where it is predicted."""
    if (decision := picture.get("decision")) is not None:
        return {0: -decision, 1: decision}
    predicted = picture["predicted"]
    # Labels alone would give a staircase; a blur of under one grid step evens it out.
    near = {code: gaussian_filter(1.0 * (predicted == code), 0.8) for code in np.unique(predicted)}
    floor = [np.zeros(predicted.shape)]
    return {
        int(code): own - np.max(floor + [near[other] for other in near if other != code], axis=0)
        for code, own in near.items()
    }


def _points(axes: Axes, picture: Picture, inches: float) -> dict[str, Any]:
    points, codes = picture["points"], picture["codes"]
    size = float(np.clip(28 * inches / np.sqrt(len(points)), 1.0, 4.0))
    kept = np.isin(np.arange(len(points)), picture["kept"])
    key: dict[str, Any] = {}

    def scatter(name: str, rows: Any, size: float, **look: Any) -> None:
        if len(points[rows]):
            axes.plot(*points[rows].T, linestyle="", markersize=size, **look)
            key[name] = Line2D([], [], linestyle="", **look)
            key[name].set_markeredgewidth(0.6)

    scatter("left out", ~kept, size, marker="x", color=_DROPPED, markeredgewidth=size / 8)
    for code, label in enumerate(picture["classes"]):
        scatter(f"class {label}", kept & (codes == code), size, markeredgewidth=0, **mark(code))
    scatter("support vector", picture["support"], 1.7 * size, markeredgewidth=size / 10, **_RING)
    return key
