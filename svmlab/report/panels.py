"""Which records, means and details go into which panel of a figure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from svmlab.report import scores
from svmlab.report.canvas import columns_for, pages, shown
from svmlab.report.summary import summarise
from svmlab.spec.metrics import DEFAULT_SCORE, METRICS, Metric
from svmlab.store.results import Results

_ROWS = {1: 1, 2: 3, 3: 4, 4: 5, 5: 5}  # of panels that fit on a page, by its columns


@dataclass(frozen=True)
class Panel:
    """One method on one data set, at one combination of `vary`."""

    method: str
    setting: list[str]
    records: pd.DataFrame

    @property
    def title(self) -> list[str]:
        return [self.method, *self.setting]


def metrics(results: Results) -> list[Metric]:
    return [METRICS[name] for name in results.config["metric"]]


def main_metric(results: Results) -> Metric:
    """The first score of the test part that the config lists, or else its task's default."""
    return next(filter(scores.held_out, metrics(results)), METRICS[DEFAULT_SCORE[results.task]])


def means(results: Results, metric: Metric) -> pd.DataFrame:
    """The numbers of the metric's table, in the units shown, without cells that have none."""
    cells = summarise(results, metric, {})
    cells[["mean", "sd"]] *= scores.scale(metric)
    return cells[cells["mean"].abs() < float("inf")]


def varied(results: Results) -> dict[str, list[Any]]:
    """The keys of `vary` that take several values, with those as the records hold them."""
    values = {key: [series["vary"][key] for series in results.plan] for key in results.vary}
    return {key: list(dict.fromkeys(found)) for key, found in values.items() if len(set(found)) > 1}


def setting(keys: Sequence[str], values: Sequence[Any]) -> list[str]:
    names = (key.removeprefix("solver.") for key in keys)
    return [f"{name} = {shown(value)}" for name, value in zip(names, values, strict=True)]


def by_dataset(results: Results) -> Iterator[tuple[str, list[Panel]]]:
    """Each data set that has a scored record, with its panels in the order of the tables."""
    names, keys = scores.method_names(results), list(varied(results))
    usable = scores.usable(results)
    for dataset, records in usable.groupby("dataset", sort=False):
        panels = []
        for values, part in records.groupby(["dataset", *keys], sort=False, dropna=False):
            cells = dict(iter(part.groupby(scores.METHOD)))
            at = setting(keys, values[1:])
            panels += [
                Panel(name, at, cells[pair]) for pair, name in names.items() if pair in cells
            ]
        yield str(dataset), panels


def sheets(
    results: Results, items: Sequence[Any], most: int = 5
) -> Iterator[tuple[str, Sequence[Any], int]]:
    """Pages of panels and their columns, which follow the config's lists where those fit."""
    lists = [results.reducers, results.solvers, *reversed(varied(results).values())]
    period = next((len(values) for values in lists if len(values) > 1), 1)
    columns = columns_for(len(items), min(most, 4)) if items else 1
    if 3 <= period <= most and len(items) > period and len(items) % period == 0:
        columns = period
    for suffix, page in pages(items, columns * _ROWS[columns]):
        yield suffix, page, columns
