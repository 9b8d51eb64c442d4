"""What the search saw on the first split: the grid's surface, or the simplex's trace."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.lines import Line2D

from svmlab.report import canvas, scores
from svmlab.report.canvas import GREY, Drawing, Look, Sheet, fit, mark, name_ticks
from svmlab.report.panels import Panel, by_dataset, sheets
from svmlab.spec.metrics import METRICS, Metric
from svmlab.store.results import Results

_STAR: Look = {
    "marker": "*",
    "markersize": 9,
    "color": "white",
    "markeredgecolor": "black",
    "ls": "",
}


class Search:
    """Settings tried, one a row, with their scores in the units shown and the one chosen."""

    def __init__(self, title: list[str], trace: list[dict], chosen: dict, metric: Metric) -> None:
        self.title, self.trace, self.chosen, self.metric = title, trace, chosen, metric
        self.settings = pd.DataFrame([step["settings"] for step in trace], dtype=object)
        found = np.array([step["score"] for step in trace], dtype=float) * scores.scale(metric)
        self.scores = np.where(np.isfinite(found), found, np.nan)
        self.varied = [key for key, column in self.settings.items() if len(_levels(column)) > 1]
        self.picked = [i for i, step in enumerate(trace) if _within(step["settings"], chosen)][:1]

    @property
    def is_grid(self) -> bool:
        """Whether every combination was tried. A search along one parameter always counts."""
        sizes = [len(_levels(self.settings[key])) for key in self.varied]
        return math.prod(sizes) == len(self.trace)

    def by_kernel(self) -> list["Search"]:
        """A search for each kernel, if there are several and they have parameters to show."""
        if "kernel" not in self.varied or len(self.varied) == 1:
            return [self]
        parts: dict[str, list[dict]] = {}
        for step in self.trace:
            parts.setdefault(step["settings"]["kernel"], []).append(step)
        return [
            Search([*self.title, k], part, self.chosen, self.metric) for k, part in parts.items()
        ]


def _within(settings: dict, chosen: dict) -> bool:
    return all(chosen.get(key) == value for key, value in settings.items())


def _levels(column: pd.Series) -> list[Any]:
    values = list(dict.fromkeys(column))
    return sorted(values) if all(type(value) in (int, float) for value in values) else values


def tuning(results: Results) -> Iterator[Drawing]:
    for dataset, panels in by_dataset(results):
        alike: dict[tuple[str, ...], list[Search]] = {}
        for panel in panels:
            alike.setdefault(tuple(panel.setting), []).extend(_searches(results, panel))
        for setting, searches in alike.items():
            name = ", ".join([dataset, *setting])
            for suffix, sheet, caption in _sheets(results, searches):
                sheet.title(name)
                caption = (
                    f"Tuning on the first split of {name}, with scores from the training part "
                    f"alone. {caption}"
                )
                yield Drawing(name + suffix, caption, sheet.figure)


def _sheets(results: Results, searches: list[Search]) -> Iterator[tuple[str, Sheet, str]]:
    parts = [part for search in searches for part in search.by_kernel()]
    grids = all(part.is_grid for part in parts)
    found = [s for s in (parts if grids else searches) if s.varied and any(s.scores > -np.inf)]
    for suffix, page, columns in sheets(results, found, most=3):
        sheet = Sheet([search.title for search in page], columns, aspect=0.85)
        yield suffix, sheet, (_surfaces if grids else _traces)(sheet, page)


def _searches(results: Results, panel: Panel) -> list[Search]:
    key = panel.records.key.iloc[0]
    details = results.details(key)
    if not (trace := details.get("trace")):
        return []
    # On large data, later rounds score a few settings again on more rows: those do not compare.
    trace = [step for step in trace if step.get("rows") == trace[0].get("rows")]
    return [Search([panel.method], trace, results.stored[key]["params"], METRICS[details["score"]])]


def _traces(sheet: Sheet, searches: Sequence[Search]) -> str:
    key: dict[str, Any] = {}
    kernels: list[str] = []
    for axes, search in zip(sheet.axes, searches, strict=True):
        steps = np.arange(1, len(search.scores) + 1)
        names = search.settings.get("kernel", pd.Series("setting tried", search.settings.index))
        for name in names.unique():
            kernels += [name] * (name not in kernels)
            look: Look = mark(kernels.index(name)) | {
                "ls": "",
                "markersize": 3,
                "markeredgewidth": 0,
            }
            (key[name],) = axes.plot(steps[names == name], search.scores[names == name], **look)
        best = (np.fmax if search.metric.higher_is_better else np.fmin).accumulate(search.scores)
        (line,) = axes.step(steps, best, where="post", color=GREY, linewidth=0.8, zorder=1)
        axes.plot(steps[search.picked], search.scores[search.picked], **_STAR)
        axes.locator_params("x", integer=True)
        if not search.metric.higher_is_better and np.nanmax(search.scores) > 4 * best[-1] > 0:
            axes.set_yscale("log")  # or a few wild errors flatten all the rest
            canvas.log_ticks(axes.yaxis)
    sheet.label("Evaluation", scores.title(searches[0].metric))
    sheet.legend(key | {"best so far": line, "chosen": Line2D([], [], **_STAR)})
    return "Each point is a setting that the simplex search scored, in order."


def _surfaces(sheet: Sheet, searches: Sequence[Search]) -> str:
    metric, image = searches[0].metric, None
    mapped = [score for search in searches if len(search.varied) > 1 for score in search.scores]
    norm, beyond = _scale(pd.Series(mapped, dtype=float), metric)
    for axes, search in zip(sheet.axes, searches, strict=True):
        if len(search.varied) == 1:
            _curve(axes, search, 0.8 * sheet.panel)
        else:
            image = _surface(axes, search, norm, 0.6 * sheet.panel)
    curves = [axes for axes in sheet.axes if not axes.collections]
    for axes in curves[1:]:
        axes.sharey(curves[0])
        axes.autoscale(axis="y")
    caption = "The star is the setting chosen."
    if image is not None:
        sheet.colour_bar(image, scores.title(metric), beyond)
        caption += " Lighter is better."
    if any(len(search.varied) > 2 for search in searches):
        caption += " Each cell holds the best score over the parameters not shown."
    return caption


def _scale(found: pd.Series, metric: Metric) -> tuple[Normalize, str]:
    """A colour scale that a few wild scores cannot flatten, and the end that they pass, if any."""
    low, high = found.min(), found.max()
    reach = 3 * (high - found if metric.higher_is_better else found - low).quantile(0.75)
    if not 0 < reach < high - low:
        return Normalize(low, high), "neither"
    if metric.higher_is_better:
        return Normalize(high - reach, high), "min"
    return Normalize(low, low + reach), "max"


def _places(axes: Axes, along: str, column: pd.Series, inches: float) -> Any:
    """Put a parameter's values along an axis, and return the place of each row's."""
    levels = _levels(column)
    name_ticks(axes, along, levels, inches)
    axes.set(**{f"{along}label": fit(column.name, inches, 1)})
    return np.array([levels.index(value) for value in column])


def _curve(axes: Axes, search: Search, inches: float) -> None:
    x = _places(axes, "x", search.settings[search.varied[0]], inches)
    order = np.argsort(x)
    axes.plot(x[order], search.scores[order], markersize=3, **mark(0))
    axes.plot(x[search.picked], search.scores[search.picked], **_STAR)
    axes.set_ylabel(fit(scores.title(search.metric), inches, 2))


def _surface(axes: Axes, search: Search, norm: Normalize, inches: float) -> Any:
    across, up = sorted(search.varied, key=lambda key: (key != "C", key != "gamma"))[:2]
    x = _places(axes, "x", search.settings[across], inches)
    y = _places(axes, "y", search.settings[up], inches)
    grid = np.full((y.max() + 1, x.max() + 1), np.nan)
    (np.fmax if search.metric.higher_is_better else np.fmin).at(grid, (y, x), search.scores)
    image = canvas.heat_map(axes, grid, norm=norm, cmap=canvas.shades(search.metric))
    axes.plot(x[search.picked], y[search.picked], **_STAR)
    return image
