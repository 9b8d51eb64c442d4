"""Saved rows as Markdown tables and one plot."""

import re
from pathlib import Path

import numpy as np
from tabulate import tabulate

from benchmarks import results
from benchmarks.harness import OURS, Case, Row
from benchmarks.suites import SUITES
from benchmarks.targets import FASTEST, SUMMARIES, TARGETS, Target

START, END = "<!-- benchmarks: start -->", "<!-- benchmarks: end -->"
Lines = list[tuple[Case, Row]]


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _duration(seconds: float) -> str:
    return f"{_number(seconds)} s" if seconds >= 1 else f"{_number(seconds * 1000)} ms"


def _peers(row: Row) -> dict[str, float]:
    """Each peer's seconds, at the fastest of its variants, which are named in brackets."""
    best: dict[str, float] = {}
    for name, seconds in row.seconds.items():
        peer = name.split(" (")[0]
        if peer != OURS:
            best[peer] = min(seconds, best.get(peer, seconds))
    return best


def _speed_ups(row: Row) -> dict[str, float]:
    ratios = {peer: seconds / row.seconds[OURS] for peer, seconds in _peers(row).items()}
    return ratios | {FASTEST: min(ratios.values())} if ratios else {}


def _values(target: Target, lines: Lines) -> tuple[list[float], int, bool]:
    """The figures of sound rows, the number of failed rows, and whether they are speed-ups."""
    tagged = [row for case, row in lines if target.tag in case.tags.split()]
    # A case that crashed has no data, and counts against its fit and its prediction alike.
    rows = [row for row in tagged if row.predicts == (target.tag == "predict") or not row.data]
    sound = [row for row in rows if row.ok]
    ratios = [each[target.figure] for each in map(_speed_ups, sound) if target.figure in each]
    others = [row.figures[target.figure] for row in sound if target.figure in row.figures]
    return ratios + others, len(rows) - len(sound), bool(ratios)


def _verdict(target: Target, lines: Lines) -> list[str]:
    values, failed, is_ratio = _values(target, lines)
    unit = "×" if is_ratio else ""
    figure = f"speed-up over {target.figure}" if is_ratio else target.figure
    bound = f"{'≤' if target.is_ceiling else '≥'} {target.bound:g}{unit}"
    if not values:
        return [target.work, figure, "", bound, "**not measured**"]
    value = SUMMARIES[target.summary](values)
    met = value <= target.bound if target.is_ceiling else value >= target.bound
    verdict = "met" if met else "**missed**"
    if failed:
        verdict = f"**{failed} of {failed + len(values)} cases failed or not run**"
    return [target.work, figure, _number(value) + unit, bound, verdict]


def _cells(case: Case, row: Row) -> dict[str, str]:
    cells = {"Case": f"{case.name}, {row.part}" if row.part else case.name, "Data": row.data}
    if OURS in row.seconds:
        cells[OURS] = _duration(row.seconds[OURS])
    for peer, seconds in _peers(row).items():
        ratio = seconds / row.seconds[OURS]
        lost = "**{}×, lost**" if ratio < 1 else "{}×"
        cells[peer] = f"{_duration(seconds)} ({lost.format(_number(ratio))})"
    cells |= {name: _number(value) for name, value in row.figures.items()}
    check = row.check.replace("|", "\\|")
    return cells | {"Check": check if row.ok else f"**Failed:** {check}"}


def _markdown(rows: list[list[str]], header: list[str]) -> str:
    return tabulate(rows, header, tablefmt="github", disable_numparse=True)


def table(lines: Lines) -> str:
    """A row for each case, and a column for each peer or figure that any of them has."""
    rows = [_cells(case, row) for case, row in lines]
    header = sorted({name: 0 for row in rows for name in row}, key=lambda name: name == "Check")
    return _markdown([[row.get(name, "") for name in header] for row in rows], header)


def summary(lines: Lines) -> str:
    """The targets that these rows count towards, each beside its measured figure."""
    tags = {tag for case, _ in lines for tag in case.tags.split()}
    verdicts = [_verdict(target, lines) for target in TARGETS if target.tag in tags]
    return _markdown(verdicts, ["Work", "Figure", "Measured", "Target", "Verdict"])


def _plot(lines: Lines, path: Path) -> None:
    from matplotlib.figure import Figure

    found = [
        (target, _values(target, lines))
        for target in TARGETS
        if target.tag not in ("six", "grid-six")
    ]
    shown = [(target, values) for target, (values, _, is_ratio) in found if is_ratio]
    figure = Figure(figsize=(9, 1.2 + 0.3 * len(shown)), layout="constrained")
    axes = figure.subplots()
    places = np.arange(len(shown))
    counts = [len(values) for _, values in shown]
    cases = [value for _, values in shown for value in values]
    summaries = [SUMMARIES[target.summary](values) for target, values in shown]
    axes.plot(cases, np.repeat(places, counts), ".", color="0.6", label="one case")
    axes.plot(summaries, places, "o", color="#0072B2", label="figure in the table")
    bounds = [target.bound for target, _ in shown]
    axes.plot(bounds, places, "|", color="#D55E00", markersize=13, mew=2, label="target")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(places, [f"{t.work} / {t.figure}".replace("`", "") for t, _ in shown])
    axes.set(xscale="log", xlabel="The peer's time ÷ svmlab's", ylim=(len(shown), -1))
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.grid(color="0.92")
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    figure.savefig(path, dpi=110)


def _sections(saved: dict[str, Lines]) -> list[str]:
    sections = []
    for name, lines in saved.items():
        suite, fits = SUITES[name], [line for line in lines if not line[1].predicts]
        sections += [f"### {suite.title} (`{name}`)", suite.note, table(fits)]
    if predictions := [line for lines in saved.values() for line in lines if line[1].predicts]:
        note = "The models of `fit` and `wide`, on up to 5,000 of their training rows."
        sections += ["### Prediction", note, table(predictions)]
    return sections


def write(page: Path) -> None:
    """Rewrite the marked region of `page`, or append one, and draw the plot beside it."""
    saved = {name: results.load(name) for name in SUITES}
    lines = [line for each in saved.values() for line in each]
    page.parent.mkdir(parents=True, exist_ok=True)
    _plot(lines, page.with_suffix(".png"))
    parts = [
        START,
        "## Results",
        *(f"Measured on {machine}." for machine in results.machines()),
        "A speed-up is the geometric mean over its cases, unless the row names the worst. "
        "Other figures are the worst case's, but simplex's points are the mean.",
        summary(lines),
        f"![Speed-ups beside their targets]({page.stem}.png)",
        "## Every case",
        "A peer's column gives its time and svmlab's speed-up over it. Scores are svmlab's, then "
        "the peer's. KKT is the largest violation, recomputed in NumPy; the tolerance is 1e-3.",
        *_sections(saved),
        END,
    ]
    text = page.read_text() if page.exists() else "# Speed\n"
    if START not in text:
        text += f"\n{START}\n{END}\n"
    region = "\n\n".join(parts)
    page.write_text(re.sub(f"{START}.*{END}", lambda _: region, text, flags=re.DOTALL))
