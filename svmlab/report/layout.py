"""A summary laid out as the papers do: a row for each data set, a column for each method."""

import string
from typing import Any

import pandas as pd

from svmlab.report import scores, statistics
from svmlab.report.summary import BETWEEN_NOTES, note_kind, row_keys, test_name
from svmlab.report.table import DASH, Cell, Table, cells, number
from svmlab.spec.metrics import Metric
from svmlab.store.results import Results

_PROBLEMS = {
    "failed": ("F", "Failed fits, left out of the mean and explained by --raw"),
    "not_converged": ("U", "Unconverged fits, counted in the mean"),
    "missing": ("M", "Missing fits, which running the config again completes"),
    "undefined": ("N", "Fits for which this is not defined, left out of the mean"),
}
_OUTCOMES = {"win": "+", "loss": "-"}
_UNRANKED = ("n_train", "n_test")


def score_tables(results: Results, metric: Metric, summary: pd.DataFrame) -> list[Table]:
    """One table; or, when both reducers and solvers vary, a block for each solver."""
    unit = scores.unit(metric, summary["mean"])
    title = f"{results.name}: {unit.title}"
    if len(results.reducers) == 1 or len(results.solvers) == 1:
        return [_Block(results, metric, summary, unit).table(title)]
    tables = []
    for solver in results.solvers:
        block = summary[summary.solver == solver]
        if solver != "smo":
            block = block.assign(method=block.reducer)
        tables.append(_Block(results, metric, block, unit).table(f"{title}, {solver}"))
    tuned = pd.Series({label: solver["tuned"] for label, solver in results.solvers.items()})
    tables[-1].notes.extend(_tuning_note("solver", tuned))
    return tables


def row_header(results: Results) -> list[str]:
    return ["Data set", *results.vary]


def row_name(values: Any) -> list[Cell]:
    return cells(f"{value:.12g}" if isinstance(value, float) else value for value in values)


def _tuning_note(noun: str, tuned: pd.Series) -> list[str]:
    names = [f"“{name}”" for name in tuned.index[~tuned]]
    if len(names) in (0, len(tuned)):
        return []
    subject = f"The {noun}s {', '.join(names)} are" if names[1:] else f"The {noun} {names[0]} is"
    return [f"{subject} not tuned, unlike the others."]


class _Block:
    def __init__(self, results: Results, metric: Metric, summary: pd.DataFrame, unit: scores.Unit):
        self.results, self.metric, self.summary, self.unit = results, metric, summary, unit
        self.methods = list(summary.method.unique())
        self.remarks: dict[str, tuple[str, str]] = {}  # a kind of note -> its mark and text

    def table(self, title: str) -> Table:
        keys = row_keys(self.results)
        groups = [row for _, row in self.summary.groupby(keys, sort=False, dropna=False)]
        order = list(self.results.datasets)
        groups.sort(key=lambda row: order.index(row.dataset.iloc[0]))
        rows = [row_name(row[keys].iloc[0]) + self._row(row) for row in groups]
        footers = [
            cells([name, *[""] * (len(keys) - 1), *values])
            for name, values in self._footers().items()
        ]
        header = row_header(self.results) + self.methods
        return Table(title, header, rows + footers, self._notes(), len(keys), len(footers))

    def _row(self, row: pd.DataFrame) -> list[Cell]:
        """Only complete cells compete for bold, and only as precisely as they are shown."""
        whole = row[row.failed + row.missing == 0].set_index("method")["mean"].dropna()
        shown = whole.map(lambda mean: round(mean * self.unit.scale, self.unit.places))
        best = shown.max() if self.metric.higher_is_better else shown.min()
        winners = shown.index[shown == best] if shown.nunique() > 1 else []
        found = {
            cell.method: Cell(
                self.unit.show(cell.mean, cell.sd),
                self._marks(cell),
                cell.method in winners,
            )
            for cell in row.itertuples()
        }
        return [found.get(method, Cell(DASH)) for method in self.methods]

    def _marks(self, cell: Any) -> str:
        marks = [mark for status, (mark, _) in _PROBLEMS.items() if getattr(cell, status)]
        for note in filter(None, cell.notes.split(BETWEEN_NOTES)):
            letter = string.ascii_lowercase[min(len(self.remarks), 25)]
            marks.append(self.remarks.setdefault(note_kind(note), (letter, note))[0])
        return _OUTCOMES.get(getattr(cell, "outcome", ""), "") + "".join(dict.fromkeys(marks))

    def _footers(self) -> dict[str, list[str]]:
        footers = {}
        means = self.summary.groupby(["dataset", "method"])["mean"].mean().unstack()
        ranks = statistics.row_ranks(means[self.methods], self.metric.higher_is_better)
        if min(ranks.shape) > 1 and self.metric.name not in _UNRANKED:
            footers["Mean rank"] = [number(rank, 2) for rank in ranks.mean().reindex(self.methods)]
        if "outcome" in self.summary and self.summary.outcome.notna().any():
            outcomes = [self.summary.outcome[self.summary.method == name] for name in self.methods]
            footers["Win/tie/loss"] = [
                "/".join(str((found == kind).sum()) for kind in ("win", "tie", "loss"))
                if found.notna().any()
                else DASH
                for found in outcomes
            ]
        return footers

    def _notes(self) -> list[str]:
        summary, notes = self.summary, []
        if summary.sd.notna().any():
            planned = summary[["n", "failed", "missing", "undefined"]].sum(axis=1)
            splits = " to ".join(map(str, dict.fromkeys([planned.min(), planned.max()])))
            notes.append(f"Mean ± standard deviation over {splits} splits.")
        if "outcome" in summary and summary.outcome.notna().any():
            notes.append(
                f"A win (+) or loss (-) against {', '.join(summary.baseline.unique())} has "
                f"p < 0.05 by {test_name(self.metric)}, after Holm's adjustment."
            )
        for status, (mark, text) in _PROBLEMS.items():
            if count := summary[status].sum():
                notes.append(f"({mark}) {text}: {count:,} in all.")
        for mark, text in self.remarks.values():
            notes.append(f"({mark}) One such fit notes: {text.rstrip('.')}.")
        return notes + _tuning_note("column", summary.groupby("method", sort=False).tuned.any())
