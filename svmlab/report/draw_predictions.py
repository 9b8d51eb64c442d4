"""Held-out predictions against the truth: confusion matrices, and scatter plots for regression."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from svmlab.arrays import Array, Ints
from svmlab.report.canvas import COLOURS, GREY, Drawing, Sheet, heat_map, name_ticks, write_cells
from svmlab.report.panels import Panel, by_dataset, sheets
from svmlab.spec.catalogue import REGRESSION
from svmlab.store.results import Results

MOST_POINTS = 5000  # in one scatter plot


def confusion(results: Results) -> Iterator[Drawing]:
    if results.task == REGRESSION:
        return
    for dataset, panels in by_dataset(results):
        classes = results.datasets[dataset]["classes"]
        inches = 1.2 + 0.2 * len(classes)
        counted = ((panel, count_confusion(results, panel, classes)) for panel in panels)
        found = [(panel, counts) for panel, counts in counted if counts.any()]
        for suffix, page, columns in sheets(results, found, max(1, min(5, 18 // len(classes)))):
            sheet = Sheet([panel.title for panel, _ in page], columns, 0.9, inches)
            for axes, (_, counts) in zip(sheet.axes, page, strict=True):
                image = _matrix(axes, counts, classes, 0.7 * sheet.panel)
            sheet.title(dataset)
            sheet.label("Predicted", "True class", shared="xy")
            sheet.colour_bar(image, "% of true class")
            caption = (
                f"Confusion matrices on {dataset}, pooled over the test parts of all splits. "
                "Each row is in percent of its true class."
            )
            yield Drawing(dataset + suffix, caption, sheet.figure)


def regression(results: Results) -> Iterator[Drawing]:
    if results.task != REGRESSION:
        return
    for dataset, panels in by_dataset(results):
        pooled = ((panel, list(_held_out(results, panel))) for panel in panels)
        found = [(panel, np.hstack(parts)) for panel, parts in pooled if parts]
        for suffix, page, columns in sheets(results, found, most=4):
            titles = [[*p.title, f"mean RMSE {p.records.rmse.mean():.4g}"] for p, _ in page]
            sheet = Sheet(titles, columns, aspect=0.95)
            truth, predicted = np.hstack([pairs for _, pairs in page])
            room = np.ptp(truth) / 2 or np.inf
            shown = np.r_[truth, predicted].clip(truth.min() - room, truth.max() + room)
            limits = shown.min(), shown.max()
            for axes, (_, pairs) in zip(sheet.axes, page, strict=True):
                _scatter(axes, pairs, limits)
            sheet.title(dataset)
            sheet.label("True value", "Predicted value", shared="xy")
            caption = f"Held-out predictions on {dataset}, pooled over all splits."
            if (predicted.clip(*limits) != predicted).any():
                caption += " Crosses at the edges are predictions beyond the axis."
            if any(pairs.shape[1] > MOST_POINTS for _, pairs in page):
                caption += f" A random {MOST_POINTS:,} are drawn in each panel."
            yield Drawing(dataset + suffix, caption, sheet.figure)


def _held_out(results: Results, panel: Panel) -> Iterator[Array]:
    """For each split that has them, the true values above the predicted ones."""
    for key in panel.records.key:
        if found := results.details(key).get("predictions"):
            yield np.array([found["truth"], found["predicted"]])


def count_confusion(results: Results, panel: Panel, classes: list[str]) -> Ints:
    """Counts with a row for each true class and a column for each predicted one."""
    size, order = len(classes), np.argsort(classes)
    counts = np.zeros(size * size, dtype=int)
    for labels in _held_out(results, panel):
        truth, predicted = order[np.searchsorted(classes, labels, sorter=order)]
        counts += np.bincount(truth * size + predicted, minlength=size * size)
    return counts.reshape(size, size)


def _matrix(axes: Axes, counts: Ints, classes: list[str], inches: float) -> Any:
    with np.errstate(invalid="ignore"):  # a class that was never tested stays blank
        shares = 100 * counts / counts.sum(axis=1, keepdims=True)
    image = heat_map(axes, shares, cmap="Blues", vmin=0, vmax=100)
    axes.invert_yaxis()
    write_cells(image, shares, 1 if len(classes) < 4 else 0, inches)
    name_ticks(axes, "x", classes, inches)
    name_ticks(axes, "y", classes, inches)
    return image


def _scatter(axes: Axes, pairs: Array, limits: tuple[float, float]) -> None:
    drawn = np.random.default_rng(0).permutation(pairs.shape[1])[:MOST_POINTS]
    x, y = pairs[:, drawn]
    far = y.clip(*limits) != y
    axes.plot(x[~far], y[~far], "o", color=COLOURS[0], markersize=2.5, markeredgewidth=0, alpha=0.5)
    axes.plot(x[far], y[far].clip(*limits), "x", color=COLOURS[1], markersize=3)
    axes.plot(limits, limits, color=GREY, linewidth=0.8)
