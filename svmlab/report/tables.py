"""What `svmlab table` prints: the tables of one experiment or of several, in any format."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from svmlab.errors import InputError
from svmlab.report import evidence, formats, layout, scores
from svmlab.report.summary import find_baselines, summarise
from svmlab.report.table import DASH, Table, cells
from svmlab.spec.document import suggestion
from svmlab.spec.metrics import Metric
from svmlab.store.results import RECORDS, Results

JSON_FORMAT = 1
MOST_CLASSES_LISTED = 6
MOST_WHOLE = 3  # experiments that an overview shows with all their tables


@dataclass(frozen=True)
class Request:
    """No `metrics` means each config's own. A `baseline` brings the ranks with it."""

    metrics: Sequence[str] = ()
    baseline: str | None = None
    ranks: bool = False

    def chosen(self, results: Results) -> list[Metric]:
        names = self.metrics or results.config["metric"]
        metrics = dict.fromkeys(map(scores.find_metric, names))
        return [metric for metric in metrics if metric.task in (None, results.task)]

    def summary(self, results: Results, metric: Metric) -> pd.DataFrame:
        baselines = find_baselines(results, self.baseline) if self.baseline else {}
        return summarise(results, metric, baselines)

    def ranked(self, results: Results) -> bool:
        compared = self.baseline and find_baselines(results, self.baseline)
        return self.ranks or bool(compared and len(results.datasets) > 1)

    def tables(self, results: Results) -> list[Table]:
        tables = []
        for metric in self.chosen(results):
            summary = self.summary(results, metric)
            tables += layout.score_tables(results, metric, summary)
            if "baseline" in summary:
                tables.append(evidence.difference_table(results, metric, summary))
            if self.ranked(results):
                tables.append(evidence.rank_table(results, metric))
            if "permutation_p" in summary and metric.task:
                tables.append(evidence.permutation_table(results, metric, summary))
        return tables

    def frame(self, results: Results) -> pd.DataFrame:
        """A row for each cell, unrounded, with scores as fractions."""
        frame = pd.concat([self.summary(results, metric) for metric in self.chosen(results)])
        frame.insert(0, "experiment", results.name)
        if self.ranked(results):
            ranks = {m.name: evidence.ranking(results, m) for m in self.chosen(results)}
            named = list(zip(frame.metric, frame.method, strict=True))
            frame["mean_rank"] = [ranks[metric].ranks.get(method) for metric, method in named]
            frame["ranks_p"] = [ranks[metric].p for metric in frame.metric]
            frame["critical_difference"] = [ranks[m].critical_difference for m in frame.metric]
        return frame

    def check(self, experiments: Sequence[Results]) -> None:
        """Refuse a metric or a baseline that none of the experiments has."""
        for metric in map(scores.find_metric, self.metrics):
            having = [results for results in experiments if metric.task in (None, results.task)]
            if not having:
                raise InputError(f"--metric {metric.name} is for {metric.task}; this is not.")
            values = pd.concat([scores.usable(results)[metric.name] for results in having])
            if len(values) and values.isna().all():
                raise InputError(
                    f"--metric {metric.name}: no record has it. If it applies to these methods, "
                    "add it to the config's `metric` and run again."
                )
        if self.baseline and not any(find_baselines(r, self.baseline) for r in experiments):
            names = [list(scores.method_names(results).values()) for results in experiments]
            known = [name for found in names if len(found) > 1 for name in found]
            hint = suggestion(self.baseline, known) if known else "A comparison needs two methods."
            raise InputError(f"--baseline: cannot compare with {self.baseline!r}. {hint}")


def build(
    results: Results, metrics: Sequence[str] | None = None, baseline: str | None = None
) -> list[Table]:
    return Request(metrics or (), baseline).tables(results)


def render(
    results: Results,
    metrics: Sequence[str] | None = None,
    format: str = "text",
    baseline: str | None = None,
) -> str:
    return render_all([results], Request(metrics or (), baseline), format)


def render_all(experiments: Sequence[Results], request: Request, format: str) -> str:
    request.check(experiments)
    experiments = [results for results in experiments if request.chosen(results)]
    if format == "csv":
        return formats.to_csv(pd.concat(map(request.frame, experiments))).removesuffix("\n")
    if format == "json":
        found = [_as_json(results, request) for results in experiments]
        return json.dumps({"format": JSON_FORMAT, "experiments": found}, indent=1)
    tables = []
    for results in experiments:
        tables += [] if request.metrics else [dataset_table(results)]
        tables += request.tables(results)
    return formats.write(tables, format)


def overview(experiments: Sequence[Results]) -> tuple[str, list[Results]]:
    """Text for a look at a whole folder, and the experiments that it shortens or leaves out.

    Compact copies come first, so that the user's own runs end next to the prompt, and a copy whose
    run is here is left out. Of many runs, or many copies, each shows only its leading tables.
    """
    runs = [results for results in experiments if (results.folder / RECORDS).exists()]
    names = {results.folder.name for results in runs}
    copies = [r for r in experiments if r not in runs and r.folder.name not in names]
    whole = [results for group in (copies, runs) if len(group) <= MOST_WHOLE for results in group]
    texts = []
    for results in copies + runs:
        first, *rest = results.config["metric"]
        leading = [first, *{"n_kept"}.intersection(rest)]
        texts.append(render(results, () if results in whole else leading))
    return "\n\n".join(texts), [results for results in experiments if results not in whole]


def dataset_table(results: Results) -> Table:
    rows = [{"Data set": label} | _described(found) for label, found in results.datasets.items()]
    header = [name for name in rows[0] if any(row[name] != DASH for row in rows)]
    body = [cells(row[name] for name in header) for row in rows]
    varied = [key for key in results.vary if key.startswith(("dataset", "split"))]
    notes = [f"Shown for the first value of {', '.join(varied)}."] if varied else []
    return Table(f"{results.name}: Data sets", header, body, notes)


def _described(dataset: dict[str, Any]) -> dict[str, Any]:
    sizes = dataset.get("sizes") or []
    listed = "/".join(map(str, sizes))
    if len(sizes) > MOST_CLASSES_LISTED:
        listed = f"{len(sizes)} of {min(sizes)} to {max(sizes)}"
    kinds = {"kfold": f"{dataset.get('folds')}-fold", "loo": "leave-one-out", "test": "test file"}
    repeats = dataset.get("repeats") or 1
    split = kinds.get(dataset["split"], dataset["split"])
    return {
        "Rows": dataset["rows"],
        "Columns": dataset["columns"],
        "Class sizes": listed or DASH,
        "Positive": DASH if dataset.get("positive") is None else dataset["positive"],
        "Train": dataset["n_train"],
        "Test": dataset["n_test"],
        "Splits": f"{repeats} × {split}" if repeats > 1 else split,
    }


def _as_json(results: Results, request: Request) -> dict[str, Any]:
    frame = request.frame(results).drop(columns="experiment")
    return {"name": results.name, "datasets": results.datasets, "cells": formats.plain(frame)}
