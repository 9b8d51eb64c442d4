"""What all figures share: a print style, panels, labels that fit, and marks told apart in grey."""

import logging
import math
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import matplotlib.style
import numpy as np
from matplotlib import font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import QuadMesh
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from svmlab.arrays import Floats
from svmlab.report.formats import one_line
from svmlab.report.table import number
from svmlab.spec.metrics import Metric

Item = TypeVar("Item")
Look = dict[str, Any]  # keywords of a line or a marker

WIDTH = 7.0  # inches: the text of a two-column page
LETTERS = 13  # to an inch, at the size of a label
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#000000", "#CC79A7", "#E69F00", "#56B4E9")  # Okabe-Ito
MARKERS = "o^sDvPX<>*p"
DASHES: tuple[Any, ...] = ("-", "--", "-.", ":")
GREY = "#767676"
_FALLBACK_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "WenQuanYi Zen Hei",
    "Microsoft YaHei",
    "PingFang SC",
)
_STYLE = {
    "text.parse_math": False,  # labels are users' text, in which $ is a dollar
    "font.size": 8,
    "axes.titlesize": 8,
    "figure.titlesize": 9,
    "figure.titleweight": "bold",
    "figure.labelsize": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "axes.linewidth": 0.6,
    "axes.titley": 1.0,  # spares a search for room at every draw
    "axes.formatter.useoffset": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
}


@dataclass(frozen=True)
class Drawing:
    """`subject` tells the figures of one kind apart, and may hold any text."""

    subject: str
    caption: str
    figure: Figure


@contextmanager
def style() -> Iterator[None]:
    """The context in which figures are both drawn and saved, whatever the user's matplotlibrc."""
    installed = {font.name for font in font_manager.fontManager.ttflist}
    fonts = ["DejaVu Sans", *(name for name in _FALLBACK_FONTS if name in installed)]
    log = logging.getLogger(font_manager.__name__)
    level = log.level
    log.setLevel(logging.ERROR)  # it reports each fallback font that has no bold, even if unused
    try:
        with matplotlib.style.context(["default", _STYLE | {"font.family": fonts}]):
            yield
    finally:
        log.setLevel(level)


def fit(text: object, inches: float, lines: int = 3) -> str:
    """Text wrapped to a width. If still too long it loses its middle, as labels differ at ends."""
    whole, width = one_line(str(text)), max(4, int(inches * LETTERS))
    width = max(4, round(width * len(whole) / max(1, _length(whole))))
    parts = textwrap.wrap(whole, width)
    if len(parts) > lines:
        tail = width - 1 if lines > 1 else (width - 1) // 2
        head = parts[: lines - 1] if lines > 1 else []
        parts = [*head, whole[: width - 1 - tail] + "…" + whole[-tail:]]
    return "\n".join(parts)


def _length(text: str) -> float:
    """The width of a line, in ordinary letters."""
    return sum(1.8 if char >= "\u2e80" else 1.2 if char.isupper() else 1 for char in text)


def _widest(labels: Sequence[str]) -> float:
    return max(_length(line) for label in labels for line in label.split("\n")) / LETTERS


def shown(value: object) -> str:
    """A setting's value: three digits, but whole numbers in full."""
    if not isinstance(value, float):
        return "null" if value is None else str(value)
    if math.isnan(value):  # how a column of numbers holds null
        return "null"
    return f"{value:.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}"


def mark(index: int) -> Look:
    """A colour and a marker, so that colour is never the only difference."""
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def pages(items: Sequence[Item], size: int) -> Iterator[tuple[str, Sequence[Item]]]:
    """Items in lots of at most `size`, each with the suffix of its figure's name."""
    count = math.ceil(len(items) / size)
    for page in range(count):
        yield (f" {page + 1}" if page else ""), items[page * size : (page + 1) * size]


def blank(width: float, height: float, layout: Any = "constrained") -> Figure:
    figure = Figure((width, height), layout=layout)
    FigureCanvasAgg(figure)
    return figure


def settle(figure: Figure) -> Figure:
    """Lay the figure out once, which saving it would otherwise do for each format."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)
    return figure


class Sheet:
    """A figure of titled panels in rows, as wide as a page at most."""

    def __init__(
        self, titles: Sequence[Sequence[str]], columns: int, aspect: float, panel: float = 2.6
    ) -> None:
        """Each title is a few paragraphs. A panel is `panel` inches wide if the page has room."""
        rows = math.ceil(len(titles) / columns)
        self.columns = columns = min(columns, len(titles))
        self.width = min(WIDTH, 1.0 + panel * columns)
        self.panel = (self.width - 0.6) / columns
        texts = ["\n".join(fit(part, self.panel - 0.1) for part in title) for title in titles]
        lines = 1 + max(text.count("\n") for text in texts)
        self.figure = blank(self.width, rows * (aspect * self.panel + 0.135 * lines) + 0.4)
        grid = self.figure.add_gridspec(rows, columns)
        self.axes = [self.figure.add_subplot(grid[place]) for place in range(len(titles))]
        for axes, text in zip(self.axes, texts, strict=True):
            axes.set_title(text, pad=4)
            axes.locator_params(nbins=6 if self.panel > 2.5 else 4)

    def _grow(self, inches: float) -> None:
        self.figure.set_figheight(self.figure.get_figheight() + inches)

    def title(self, text: str) -> None:
        wrapped = fit(text, 0.72 * self.width)
        self.figure.suptitle(wrapped)
        self._grow(0.25 + 0.15 * wrapped.count("\n"))

    def label(self, x: str, y: str, shared: str = "") -> None:
        """Name the axes along the outer edges. The `shared` ones (x, y) get ticks only there."""
        for place, axes in enumerate(self.axes):
            if place % self.columns == 0:
                axes.set_ylabel(fit(y, 0.8 * self.panel, 2))
            elif "y" in shared:
                axes.set_yticks([])
            if place + self.columns >= len(self.axes):
                axes.set_xlabel(fit(x, 0.9 * self.panel, 2))
            elif "x" in shared:
                axes.set_xticks([])
        ticks = self.axes[-1].get_xticklabels()
        if upright := [text.get_text() for text in ticks if text.get_rotation()]:
            self._grow(_widest(upright))

    def legend(self, handles: dict[str, Any]) -> None:
        """A key below the panels, in as many columns as fit."""
        labels = [fit(label, min(2.6, self.width - 0.8), 2) for label in handles]
        widest = _widest(labels)
        room = max(1, int(self.width / (widest + 0.5)))
        rows = math.ceil(len(labels) / room)
        self.figure.legend(
            list(handles.values()),
            labels,
            loc="outside lower center",
            ncols=math.ceil(len(labels) / rows),
            columnspacing=1.2,
            handletextpad=0.4,
        )
        self._grow(0.1 + rows * (0.3 if any("\n" in label for label in labels) else 0.17))

    def colour_bar(self, image: Any, label: str, extend: str = "neither") -> None:
        height = self.figure.get_figheight()
        shrink = min(1.0, 2.5 / height)
        bar = self.figure.colorbar(
            image, ax=self.axes, shrink=shrink, pad=0.02, aspect=22, extend=extend
        )
        bar.set_label(fit(label, 0.7 * shrink * height, 2))
        if isinstance(image.norm, LogNorm):
            log_ticks(bar.ax.yaxis)


def columns_for(count: int, most: int = 4) -> int:
    """Columns that leave the last row as full as can be."""
    return math.ceil(count / math.ceil(count / most))


def log_ticks(axis: Axis, inches: float = 3.0) -> None:
    """Plain numbers on a logarithmic axis, with 2 and 5 between the decades if it is short."""
    low, high = axis.get_view_interval()
    decades = math.log10(high / low)
    room = max(3, int(2 * inches))
    subs = (1.0, 2.0, 5.0) if 3 * decades <= room else (1.0, 3.0) if decades < 2 else (1.0,)
    wide = ticker.LogLocator(subs=subs, numticks=room)
    axis.set_major_locator(wide if decades > 0.8 else ticker.MaxNLocator(room, steps=[1, 2, 5]))
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axis.set_minor_locator(ticker.NullLocator())


def value_ticks(axes: Axes, values: Sequence[float], inches: float) -> None:
    """Move the ticks of an x axis of that length to the values, if their labels have room."""
    places = np.sort(axes.xaxis.get_transform().transform(np.array(values, dtype=float)))
    labels = [f"{value:g}" for value in values]
    if (inches * np.diff(places) > _widest(labels) * np.ptp(places)).all():
        axes.set_xticks(values, labels)


def name_ticks(axes: Axes, along: str, values: Sequence[Any], inches: float) -> None:
    """Label places 0, 1, ... of an axis of that length: wrapped, upright or thinned if crowded."""
    slot, across = inches / len(values), along == "x"
    if across and slot > 0.7:
        labels = [fit(shown(value), slot) for value in values]
    else:
        labels = [fit(shown(value), 1.1, 2 if slot > 0.3 else 1) for value in values]
    widest = _widest(labels)
    numbers = all(isinstance(value, int | float) for value in values)
    upright = across and not numbers and widest > slot
    step = math.ceil((widest + 0.05 * numbers if across and not upright else 0.13) / slot) or 1
    axis = axes.xaxis if across else axes.yaxis
    axis.set_ticks(range(0, len(labels), step), labels[::step], rotation=90 * upright)


def shades(metric: Metric) -> str:
    """A colour map that is lighter where the metric is better, also to a colour-blind reader."""
    return "cividis" if metric.higher_is_better else "cividis_r"


def heat_map(axes: Axes, grid: Floats, **colours: Any) -> QuadMesh:
    """Cell (i, j) is centred on x = j, y = i. One with no value stays white."""
    y, x = (np.arange(size + 1) - 0.5 for size in grid.shape)
    axes.tick_params(length=2)
    return axes.pcolormesh(x, y, grid, edgecolors="face", linewidth=0.3, **colours)  # no seams


def write_cells(image: Any, grid: Floats, decimals: int, inches: float) -> None:
    """Write a heat map's values into its cells, if they have room in a square of that side."""
    texts = {place: number(float(value), decimals) for place, value in np.ndenumerate(grid)}
    widest = max(map(len, texts.values()))
    size = min(8.0, 72 * inches / max(grid.shape[1] * (0.64 * widest + 0.3), 1.4 * len(grid)))
    if size < 5:
        return
    light = image.to_rgba(grid)[..., :3] @ [0.3, 0.6, 0.1] > 0.5
    for (row, column), text in texts.items():
        colour = "black" if light[row, column] or np.isnan(grid[row, column]) else "white"
        look = {"ha": "center", "va": "center", "in_layout": False}
        image.axes.text(column, row, text, color=colour, size=size, **look)
