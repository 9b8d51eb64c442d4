"""The records of an experiment as the tables, tests and figures all read them."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from svmlab.errors import InputError
from svmlab.report.table import number
from svmlab.spec.document import suggestion
from svmlab.spec.metrics import CAPACITY, METRICS, Metric
from svmlab.store.results import Results

METHOD = ["reducer", "solver"]
SCORED = ["ok", "not_converged"]
_OF_TRAINING = ("train_accuracy", "noise_removed", "sv_recall", *CAPACITY)
_PAPER_NAMES = {"none": "SVM", "nn": "NN-SVM", "knn": "KNN-SVM", "bp": "BP-SVM"}


def find_metric(name: str) -> Metric:
    if name.lower() not in METRICS:
        raise InputError(f"--metric: there is no {name!r}. {suggestion(name, METRICS)}")
    return METRICS[name.lower()]


def held_out(metric: Metric) -> bool:
    """Whether it scores the test part, unlike a count, a time or a measure of the training part."""
    return metric.task is not None and metric.name not in _OF_TRAINING


def planned(results: Results) -> pd.DataFrame:
    """Every record of the plan, with the metrics that follow from its other columns."""
    records = results.records
    return records.assign(
        kept_share=records.n_kept / records.n_train,
        train_s=records.reduce_s + records.fit_s,
        total_s=records.reduce_s + records.tune_s + records.fit_s,
    )


def usable(results: Results) -> pd.DataFrame:
    """The records that were scored, on real labels."""
    records = planned(results)
    return records[(records.permutation == 0) & records.status.isin(SCORED)]


def gaps(results: Results) -> str:
    """A sentence to append, if the means rest on less than was planned."""
    status = results.records.status[results.records.permutation == 0]
    count = (~status.isin(SCORED)).sum()
    return f" Failed or missing fits are left out: {count:,} in all." if count else ""


def method_name(results: Results, reducer: str, solver: str) -> str:
    """The BP-SVM paper's header where there is one; else the labels that tell methods apart."""
    plain = results.reducers[reducer]["name"] == "none"
    if solver == "smo" and (len(results.reducers) > 1 or not plain):
        if reducer in _PAPER_NAMES:
            return _PAPER_NAMES[reducer]
        if reducer == results.reducers[reducer]["name"]:
            return f"{reducer.capitalize()}-SVM"
    if len(results.solvers) == 1 and len(results.reducers) > 1:
        return reducer
    return solver if reducer == "none" else f"{reducer} + {solver}"


def method_names(results: Results) -> dict[tuple[str, str], str]:
    """A different name for each (reducer, solver), in the order of the tables."""
    pairs = [(reducer, solver) for solver in results.solvers for reducer in results.reducers]
    names = {pair: method_name(results, *pair) for pair in pairs}
    if len(set(names.values())) < len(pairs):
        return {pair: " + ".join(pair) for pair in pairs}
    return names


def mean_scores(results: Results, metric: str) -> pd.DataFrame:
    """A row for each data set and a column for each method; `vary` is averaged over."""
    names = method_names(results)
    rows = usable(results).groupby(["dataset", *results.vary, *METHOD], dropna=False)[metric].mean()
    means = rows.groupby(["dataset", *METHOD]).mean().unstack(METHOD)
    scores = means.reindex(index=list(results.datasets), columns=pd.MultiIndex.from_tuples(names))
    return scores.set_axis(list(names.values()), axis=1)


def title(metric: Metric) -> str:
    return metric.title + (" (%)" if metric.percent else "")


def scale(metric: Metric) -> int:
    return 100 if metric.percent else 1


def decimals(metric: Metric, values: pd.Series) -> int:
    """One decimal for percentages and counts; else three significant digits in the smallest."""
    if metric.percent or metric.name.startswith("n_"):
        return 1
    sizes = values[np.isfinite(values) & (values != 0)].abs()
    if metric.name in ("mcc", "r2") or sizes.empty:
        return 3
    most = 4 if metric.name.endswith("_s") else 12
    return min(max(2 - math.floor(math.log10(sizes.min())), 0), most)


@dataclass(frozen=True)
class Unit:
    """How a table writes a metric's values."""

    title: str
    scale: int
    places: int

    def show(self, mean: float, deviation: float = math.nan) -> str:
        text = number(mean * self.scale, self.places)
        return text if math.isnan(deviation) else f"{text} ± {self.show(deviation)}"


def unit(metric: Metric, values: pd.Series) -> Unit:
    """Times that are mostly under a tenth of a second are written in milliseconds."""
    if metric.name.endswith("_s") and values.dropna().median() < 0.1:
        name = metric.title.replace("Seconds", "Milliseconds")
        return Unit(name, 1000, min(decimals(metric, 1000 * values), 2))
    return Unit(title(metric), scale(metric), decimals(metric, values))
