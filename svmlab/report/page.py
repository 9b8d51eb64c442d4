"""One HTML file that needs no network and runs no script: tables, figures, config, environment."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import jinja2
import yaml

from svmlab import __version__
from svmlab.report import figures, scores, tables
from svmlab.report.table import Table, cells
from svmlab.store.results import Results

DPI = 150  # enough for a screen, and keeps the file small enough to send
MOST_FAILURES = 50
_HEADINGS = {
    "boundaries": "Kept points and boundaries",
    "kept": "Against the share kept",
    "vary": "Over the varied settings",
    "ranks": "Ranks",
    "tuning": "Tuning",
    "confusion": "Confusion matrices",
    "regression": "Predicted against true",
    "smoothing": "Smoothing functions",
    "vc": "VC confidence",
}


@dataclass(frozen=True)
class Section:
    name: str
    counts: dict[str, int]
    tables: list[Table]
    figures: dict[str, list[figures.Rendered]]  # by heading
    texts: dict[str, str]  # by heading


def page(
    experiments: Sequence[Results],
    baseline: str | None = None,
    kinds: Iterable[str] = figures.KINDS,
) -> str:
    request = tables.Request(baseline=baseline)
    request.check(experiments)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("svmlab.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    sections = [_section(results, request, kinds) for results in experiments]
    template = environment.get_template("page.html.jinja")
    return template.render(sections=sections, version=__version__)


def _section(results: Results, request: tables.Request, kinds: Iterable[str]) -> Section:
    drawn: dict[str, list[figures.Rendered]] = {}
    for figure in figures.render(figures.drawings(results, kinds), ["png"], DPI):
        drawn.setdefault(_HEADINGS[figure.kind], []).append(figure)
    resolved = {key: value for key, value in results.config.items() if key != "written"}
    texts = {
        "Config": results.config["written"],
        "Settings as resolved": resolved | {"reducer": results.reducers, "solver": results.solvers},
        "Environment": results.environment,
    }
    return Section(
        results.name,
        results.records.status.value_counts().to_dict(),
        [tables.dataset_table(results), *request.tables(results), *_failures(results)],
        drawn,
        {heading: _yaml(value) for heading, value in texts.items()},
    )


def _yaml(value: Any) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, default_flow_style=None)


def _failures(results: Results) -> list[Table]:
    failed = results.records[results.records.status == "failed"]
    names = scores.method_names(results)
    counts = failed.groupby(["dataset", *scores.METHOD, "message"], sort=False).size()
    rows = [
        cells([dataset, names[reducer, solver], message, count])
        for (dataset, reducer, solver, message), count in counts.head(MOST_FAILURES).items()
    ]
    notes = ["`svmlab table --raw` lists the rest."] if len(counts) > len(rows) else []
    header = ["Data set", "Method", "Cause", "Fits"]
    return [Table(f"{results.name}: Failed fits", header, rows, notes, stubs=3)] if rows else []
