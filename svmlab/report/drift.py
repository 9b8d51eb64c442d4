"""How far a fresh run lies from the reference copy of the same experiment."""

from collections.abc import Iterable
from pathlib import Path

from svmlab.report import scores
from svmlab.report.summary import row_keys
from svmlab.report.table import DASH, Table, cells, number
from svmlab.spec.metrics import DEFAULT_SCORE, METRICS
from svmlab.store.results import MANIFEST, Results, load


def drift_table(experiments: Iterable[Results], reference: Path) -> Table:
    header = ["Experiment", "Records", "In both", "Equal", "Score", "Largest change of a mean"]
    rows = []
    for fresh in experiments:
        folder = reference / fresh.name
        found = _compare(fresh, load(folder)) if (folder / MANIFEST).exists() else []
        rows.append(cells([fresh.name, len(fresh.records), *(found or [0, DASH, DASH, DASH])]))
    note = (
        "Records are equal if they have the same score and the same number of kept rows. All "
        "should be, given the same type of CPU, code and library versions. Times are not compared."
    )
    return Table("This run against the reference copy", header, rows, [note])


def _compare(fresh: Results, old: Results) -> list[object]:
    if (fresh.task, fresh.vary) != (old.task, old.vary):
        return []
    metric = METRICS[DEFAULT_SCORE[fresh.task]]
    cell, columns = [*row_keys(fresh), *scores.METHOD, "permutation"], [metric.name, "n_kept"]
    new, before = (
        records[records.status.isin(scores.SCORED)].set_index([*cell, "split"])[columns]
        for records in (fresh.records, old.records)
    )
    shared = new.index.intersection(before.index)
    if shared.empty:
        return []
    new, before = new.loc[shared], before.loc[shared]
    equal = (new == before).all(axis=1).sum()
    change = (new - before)[metric.name].groupby(cell, dropna=False).mean().abs().max()
    return [len(shared), equal, scores.title(metric), number(change * scores.scale(metric), 3)]
