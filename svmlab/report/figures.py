"""Every kind of figure, and writing those for which an experiment has the data."""

import logging
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import matplotlib

from svmlab.errors import InputError
from svmlab.report import canvas, draw_predictions, draw_scores, draw_theory
from svmlab.report.canvas import Drawing
from svmlab.report.draw_boundaries import boundaries
from svmlab.report.draw_ranks import ranks
from svmlab.report.draw_tuning import tuning
from svmlab.spec.metrics import CAPACITY
from svmlab.store.results import Results

FORMATS = ("png", "pdf")
DPI = 300
_UNDATED = {"png": {"Software": None}, "pdf": {"CreationDate": None}}  # so that files repeat
_NAME_BYTES = 120


def _smoothing(results: Results) -> Iterator[Drawing]:
    if any(solver["name"].startswith("stwsvm") for solver in results.solvers.values()):
        yield draw_theory.smoothing()


def _vc(results: Results) -> Iterator[Drawing]:
    if {*results.config["metric"], results.config["tune"]["score"]} & set(CAPACITY):
        yield draw_theory.vc_confidence()


KINDS: dict[str, Callable[[Results], Iterator[Drawing]]] = {
    "boundaries": boundaries,
    "kept": draw_scores.kept,
    "vary": draw_scores.vary,
    "ranks": ranks,
    "tuning": tuning,
    "confusion": draw_predictions.confusion,
    "regression": draw_predictions.regression,
    "smoothing": _smoothing,
    "vc": _vc,
}


@dataclass(frozen=True)
class Rendered:
    """A figure as the content of a file in each format. `name` is safe as a file's stem."""

    name: str
    kind: str
    caption: str
    inches: float
    files: dict[str, bytes]


@dataclass(frozen=True)
class Saved:
    name: str
    kind: str
    caption: str
    paths: list[Path]

    @property
    def path(self) -> Path:
        return self.paths[0]


def drawings(results: Results, kinds: Iterable[str] = KINDS) -> Iterator[tuple[str, Drawing]]:
    """The figures that the results have data for, each with its kind. Use in `canvas.style()`."""
    return ((kind, drawing) for kind in kinds for drawing in KINDS[kind](results))


def render(
    found: Iterator[tuple[str, Drawing]], formats: Sequence[str] = FORMATS, dpi: int = DPI
) -> list[Rendered]:
    rendered: dict[str, Rendered] = {}
    with canvas.style(), warnings.catch_warnings(record=True) as caught:
        for kind, drawing in found:
            name = _unused(file_stem(f"{kind} {drawing.subject}"), rendered)
            figure = canvas.settle(drawing.figure)
            files = {}
            for format in formats:
                figure.savefig(file := BytesIO(), format=format, dpi=dpi, metadata=_UNDATED[format])
                files[format] = file.getvalue()
            rendered[name] = Rendered(name, kind, drawing.caption, figure.get_figwidth(), files)
    for message in dict.fromkeys(_explained(str(warning.message)) for warning in caught):
        logging.getLogger(__name__).warning("Warning: %s", message)
    return list(rendered.values())


def _explained(warning: str) -> str:
    """Matplotlib warns of each missing letter; once is enough."""
    if "missing from font" not in warning:
        return warning
    return (
        "some letters of the labels are in no installed font, and appear in figures as boxes. "
        "For Chinese, Japanese and Korean, install Noto Sans CJK and delete Matplotlib's list of "
        f"fonts in {matplotlib.get_cachedir()}; or change the labels."
    )


def file_stem(text: str) -> str:
    """Lower-case letters, digits, _ and -, so that no label is read as a path or an option."""
    stem = re.sub(r"\W+", "-", text.lower())
    return stem.encode()[:_NAME_BYTES].decode(errors="ignore").strip("-")


def _unused(stem: str, taken: dict[str, Rendered]) -> str:
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    return name


def write_file(path: Path, content: bytes) -> Path:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}. Try --out.") from None
    return path


def _save(rendered: list[Rendered], folder: Path) -> list[Saved]:
    return [
        Saved(
            one.name,
            one.kind,
            one.caption,
            [write_file(folder / f"{one.name}.{end}", data) for end, data in one.files.items()],
        )
        for one in rendered
    ]


def write_figures(
    results: Results,
    folder: Path | None = None,
    formats: Sequence[str] = FORMATS,
    kinds: Iterable[str] = KINDS,
    dpi: int = DPI,
) -> list[Saved]:
    """Write an experiment's figures, by default into its folder `figures`."""
    rendered = render(drawings(results, kinds), formats, dpi)
    return _save(rendered, folder or results.folder / "figures")


def write_theory(folder: Path, formats: Sequence[str] = FORMATS, dpi: int = DPI) -> list[Saved]:
    """Write the figures that need no results: the smoothing functions and the VC confidence."""
    makers = {"smoothing": draw_theory.smoothing, "vc": draw_theory.vc_confidence}
    return _save(render(((kind, make()) for kind, make in makers.items()), formats, dpi), folder)
