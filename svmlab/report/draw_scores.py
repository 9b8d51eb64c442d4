"""Mean scores side by side: against the kept share, over `vary`, and as ranks."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.lines import Line2D

from svmlab.report import canvas, scores
from svmlab.report.canvas import DASHES, Drawing, Look, Sheet, columns_for, mark, name_ticks, pages
from svmlab.report.panels import main_metric, means, metrics, setting, sheets, varied
from svmlab.report.scores import gaps
from svmlab.report.summary import row_keys
from svmlab.spec.metrics import METRICS, Metric
from svmlab.store.results import Results

SETS_ON_A_PAGE = 12
_SIZES = ("n_train", "n_kept", "kept_share", "n_test")
_FILLS = ("full", "none", "left", "bottom", "right", "top")
_BARS = " Bars are one standard deviation over the splits."


def kept(results: Results) -> Iterator[Drawing]:
    """Each of the config's metrics against the share of training rows kept."""
    if all(reducer["name"] == "none" for reducer in results.reducers.values()):
        return
    if not all(key.startswith("reducer.") for key in varied(results)):
        return  # a line would credit the share with what another key did
    keys = [*row_keys(results), "method"]
    shares = means(results, METRICS["kept_share"]).rename(columns={"mean": "x"})[[*keys, "x"]]
    for metric in dict.fromkeys([main_metric(results), *metrics(results)]):
        if metric.name in _SIZES:
            continue
        cells = means(results, metric).merge(shares, on=keys)
        caption = f"{metric.title} against the share of training rows that each method kept."
        if results.vary:
            caption += f" Lines join a method's results over {', '.join(results.vary)}."
        caption += _notes(results, metric, cells)
        for suffix, sheet in _series(results, metric, cells):
            for axes in sheet.axes:
                axes.set(xlim=(-2, 106), xticks=[0, 25, 50, 75, 100])
            sheet.label("Rows kept (%)", scores.title(metric))
            yield Drawing(metric.name + suffix, caption, sheet.figure)


def vary(results: Results) -> Iterator[Drawing]:
    """Lines over one varied key; heat maps over the first two of several."""
    keys = list(varied(results))
    for metric in metrics(results) if keys else []:
        cells = means(results, metric)
        if len(keys) == 1:
            yield from _lines(results, metric, cells, keys[0])
        else:
            yield from _heat_maps(results, metric, cells, keys)


def _notes(results: Results, metric: Metric, cells: pd.DataFrame) -> str:
    cut = _logarithmic(metric, cells["mean"]) and (cells.sd > cells["mean"] * 2 / 3).any()
    bars = _BARS + " None is drawn below a third of its mean." * bool(cut)
    return bars * bool(cells.sd.notna().any()) + gaps(results)


def _logarithmic(metric: Metric, values: pd.Series) -> bool:
    return metric.name.endswith("_s") and bool((values > 0).all())


def _series(results: Results, metric: Metric, cells: pd.DataFrame) -> Iterator[tuple[str, Sheet]]:
    """A panel for each data set, in which each method's means are drawn against the column x."""
    looks = _looks(results)
    for suffix, page in pages(list(cells.groupby("dataset", sort=False)), SETS_ON_A_PAGE):
        sheet = Sheet([[name] for name, _ in page], columns_for(len(page)), aspect=0.85)
        for axes, (_, panel) in zip(sheet.axes, page, strict=True):
            log = _logarithmic(metric, panel["mean"])
            for method, line in panel.sort_values("x").groupby("method", sort=False):
                _line(axes, line, looks[method], log)
            if log:
                axes.set_yscale("log")
                canvas.log_ticks(axes.yaxis)
            axes.grid(color="#E4E4E4", linewidth=0.5)
        drawn = {method for _, panel in page for method in panel.method}
        sheet.legend({name: Line2D([], [], **looks[name]) for name in looks if name in drawn})
        yield suffix, sheet


def _looks(results: Results) -> dict[str, Look]:
    """Each method's style. If both vary, reducers get the shapes and solvers all else."""
    looks = {}
    for index, name in enumerate(scores.method_names(results).values()):
        colour, shape, fill = index, index, {}
        if len(results.reducers) > 1 and len(results.solvers) > 1:
            colour, shape = divmod(index, len(results.reducers))
            fill = {"fillstyle": _FILLS[colour % len(_FILLS)], "markerfacecoloralt": "white"}
        dashes = DASHES[colour % len(DASHES)] if results.vary else ""
        line = {"color": mark(colour)["color"], "linestyle": dashes, "markeredgewidth": 0.7}
        looks[name] = mark(shape) | fill | line
    return looks


def _line(axes: Axes, line: pd.DataFrame, look: Look, log: bool) -> None:
    x, y, spread = line[["x", "mean", "sd"]].to_numpy(float).T
    low = np.maximum(y - spread, y / 3) if log else y - spread  # a log axis has no room for 0
    axes.vlines(x, low, y + spread, color=look["color"], linewidth=0.6, alpha=0.5)
    axes.plot(x, y, **look)


def _lines(results: Results, metric: Metric, cells: pd.DataFrame, key: str) -> Iterator[Drawing]:
    values = varied(results)[key]
    numeric = all(type(value) in (int, float) and np.isfinite(value) for value in values)
    log = numeric and min(values) > 0
    log = log and (max(values) >= 10 * min(values) or _logarithmic(metric, cells["mean"]))
    cells = cells.assign(x=cells[key] if numeric else _places(cells[key], values))
    for suffix, sheet in _series(results, metric, cells):
        for axes in sheet.axes:
            if log:
                axes.set_xscale("log")
                canvas.log_ticks(axes.xaxis, sheet.panel)
            if numeric:
                canvas.value_ticks(axes, cells.x.unique().tolist(), 0.7 * sheet.panel)
            else:
                name_ticks(axes, "x", values, 0.75 * sheet.panel)
                axes.set_xlim(-0.4, len(values) - 0.6)
        sheet.label(key, scores.title(metric), shared="" if numeric else "x")
        caption = f"{metric.title} against {key}." + _notes(results, metric, cells)
        yield Drawing(metric.name + suffix, caption, sheet.figure)


def _places(column: pd.Series, values: Sequence[Any]) -> list[int]:
    return [values.index(None if pd.isna(value) else value) for value in column]


def _heat_maps(
    results: Results, metric: Metric, cells: pd.DataFrame, keys: list[str]
) -> Iterator[Drawing]:
    across, up = (varied(results)[key] for key in keys[:2])
    for dataset, part in cells.groupby("dataset", sort=False):
        panels = list(part.groupby([*keys[2:], "method"], sort=False, dropna=False))
        norm = LogNorm if _logarithmic(metric, part["mean"]) else Normalize
        scale = norm(part["mean"].min(), part["mean"].max())
        decimals = scores.decimals(metric, part["mean"])
        for suffix, page, columns in sheets(results, panels, most=3):
            sheet = Sheet([[at[-1], *setting(keys[2:], at[:-1])] for at, _ in page], columns, 0.8)
            for axes, (_, panel) in zip(sheet.axes, page, strict=True):
                grid = np.full((len(up), len(across)), np.nan)
                grid[_places(panel[keys[1]], up), _places(panel[keys[0]], across)] = panel["mean"]
                image = canvas.heat_map(axes, grid, norm=scale, cmap=canvas.shades(metric))
                canvas.write_cells(image, grid, decimals, 0.75 * sheet.panel)
                name_ticks(axes, "x", across, 0.75 * sheet.panel)
                name_ticks(axes, "y", up, 0.6 * sheet.panel)
            sheet.title(str(dataset))
            sheet.label(keys[0], keys[1], shared="xy")
            sheet.colour_bar(image, scores.title(metric))
            caption = (
                f"{metric.title} on {dataset} over {keys[0]} and {keys[1]}; lighter is better."
            )
            yield Drawing(f"{metric.name} {dataset}{suffix}", caption + gaps(results), sheet.figure)
