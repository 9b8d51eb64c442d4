"""The critical-difference diagram (Demšar, 2006)."""

import math
from collections.abc import Iterator, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from svmlab.report.canvas import COLOURS, GREY, WIDTH, Drawing, Look, blank, fit
from svmlab.report.evidence import ranking
from svmlab.report.panels import main_metric
from svmlab.report.scores import gaps
from svmlab.report.statistics import ALPHA
from svmlab.report.table import p_phrase
from svmlab.store.results import Results

_MARGIN = 2.1  # inches on each side, for names
_BAR, _ROW = 0.08, 0.29  # inches between bars, and between names


def groups(ranks: Sequence[float], critical: float) -> list[tuple[int, int]]:
    """First and last place of each longest run of sorted ranks within the critical difference."""
    ends = [sum(other - rank <= critical for other in ranks) - 1 for rank in ranks]
    return [
        (start, end)
        for start, end in enumerate(ends)
        if end > start and (start == 0 or end > ends[start - 1])
    ]


def ranks(results: Results) -> Iterator[Drawing]:
    metric = main_metric(results)
    found = ranking(results, metric)
    if found.critical_difference is None or found.p is None:
        return
    ordered, critical = found.ranks.sort_values(kind="stable"), found.critical_difference
    count, places = len(ordered), ordered.tolist()
    runs = groups(places, critical) if found.differ else [(0, count - 1)]
    first_name = 0.25 + _BAR * len(runs)
    figure, axes = _ruler(count, first_name + _ROW * math.ceil(count / 2))
    for row, (start, end) in enumerate(runs):
        span, depth = [places[start], places[end]], 0.12 + _BAR * row
        axes.plot(span, [depth] * 2, color=COLOURS[1], linewidth=2.5, clip_on=False, zorder=3)
    for place, (name, rank) in enumerate(ordered.items()):
        depth = first_name + _ROW * min(place, count - 1 - place)
        _name(axes, f"{name} ({rank:.2f})", (rank, depth), left=2 * place < count)
    _difference(axes, critical, count)
    title = f"{metric.title}: mean ranks over {found.sets} data sets (Friedman {p_phrase(found.p)})"
    figure.suptitle(title)
    caption = (
        f"{title}; 1 is best. A thick bar joins methods that are not shown to differ, by "
        f"Friedman's test and then Nemenyi's at {ALPHA}."
    )
    yield Drawing(metric.name, caption + gaps(results), figure)


def _ruler(count: int, depth: float) -> tuple[Figure, Axes]:
    """An axis of ranks along the top. Down the page, the unit is an inch."""
    height = depth + 0.85
    figure = blank(WIDTH, height, layout=None)
    axes = figure.add_axes((_MARGIN / WIDTH, 0, 1 - 2 * _MARGIN / WIDTH, depth / height))
    axes.set(xlim=(1, count), ylim=(depth, 0), yticks=[])
    axes.set_xticks(range(1, count + 1, math.ceil(count / 16)))
    axes.xaxis.tick_top()
    axes.spines[["left", "right", "bottom"]].set_visible(False)
    return figure, axes


def _name(axes: Axes, text: str, corner: tuple[float, float], left: bool) -> None:
    (rank, depth), (low, high) = corner, axes.get_xlim()
    edge = low - 0.03 * (high - low) if left else high + 0.03 * (high - low)
    axes.plot([rank, rank, edge], [0, depth, depth], color=GREY, linewidth=0.8, clip_on=False)
    axes.annotate(
        fit(text, _MARGIN - 0.25, 2),
        (edge, depth),
        (-3 if left else 3, 0),
        textcoords="offset points",
        ha="right" if left else "left",
        va="center",
        annotation_clip=False,
    )


def _difference(axes: Axes, critical: float, count: int) -> None:
    text = f"critical difference {critical:.2f}"
    if critical <= count - 1:
        look: Look = {"color": "black", "linewidth": 0.8, "marker": "|", "clip_on": False}
        axes.plot([1, 1 + critical], [-0.3, -0.3], **look)
    else:
        text += ", longer than the axis"
    axes.text(1, -0.37, text)
