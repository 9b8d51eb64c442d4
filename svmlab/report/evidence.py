"""Tables of tests: differences from a baseline, ranks over data sets, and Y-randomisation."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from svmlab.report import scores, statistics
from svmlab.report.layout import row_header, row_name
from svmlab.report.summary import row_keys, test_name
from svmlab.report.table import DASH, Table, cells, interval, number, p_phrase, p_value
from svmlab.spec.metrics import Metric
from svmlab.store.results import Results


def difference_table(results: Results, metric: Metric, summary: pd.DataFrame) -> Table:
    compared = summary[summary.method != summary.baseline]
    unit = scores.unit(metric, summary["mean"])
    scale, places = unit.scale, unit.places + metric.percent

    def show(cell: Any) -> list[str]:
        return [
            number(cell.difference * scale, places, "+"),
            interval(cell.low * scale, cell.high * scale, places),
            p_value(cell.p_holm),
            DASH if pd.isna(cell.outcome) else cell.outcome,
        ]

    notes = []
    if compared.p.notna().any():
        notes.append(
            f"By {test_name(metric)} on paired splits. Each p is adjusted by Holm's method over "
            "the methods on its data set; intervals are not. A win or loss has p < 0.05."
        )
    if compared.pairs.isna().any():
        notes.append(f"{DASH} No split has a score for both the method and the baseline.")
    if (compared.pairs == 1).any():
        notes.append(f"{DASH} No test applies to one split or to leave-one-out: it needs repeats.")
    if (compared.p.isna() & (compared.pairs > 1)).any():
        notes.append(f"{DASH} No test applies where every split gives the same difference.")
    bases = compared.baseline.unique()
    base = bases[0] if len(bases) == 1 else f"the baseline ({', '.join(bases)})"
    header, rows = _listing(results, compared, show)
    return Table(
        f"{results.name}: {unit.title}, difference from {base}",
        [*header, "Difference", "95% interval", "p", "Outcome"],
        rows,
        notes,
        stubs=len(header),
    )


def permutation_table(results: Results, metric: Metric, summary: pd.DataFrame) -> Table:
    unit = scores.unit(metric, summary["mean"])

    def show(cell: Any) -> list[str]:
        return [
            unit.show(cell.mean),
            unit.show(cell.permuted_mean, cell.permuted_sd),
            number(cell.permutations, 0),
            p_value(cell.permutation_p),
        ]

    header, rows = _listing(results, summary, show)
    return Table(
        f"{results.name}: {unit.title}, Y-randomisation",
        [*header, "Real labels", "Shuffled labels", "Shuffles", "p"],
        rows,
        ["p = (1 + shuffles that score at least as well as the real labels) / (1 + shuffles)."],
        stubs=len(header),
    )


def ranking(results: Results, metric: Metric) -> statistics.Ranking:
    return statistics.friedman(scores.mean_scores(results, metric.name), metric.higher_is_better)


def rank_table(results: Results, metric: Metric) -> Table:
    found = ranking(results, metric)
    ranks = found.ranks.sort_values(kind="stable")
    header = ["Method", "Mean rank"]
    rows = [[method, number(rank, 2)] for method, rank in ranks.items()]
    if found.critical_difference is not None and found.differ:
        best = ranks.index[0]
        header.append(f"p against {best}")
        for row in rows:
            row.append(DASH if row[0] == best else p_value(found.nemenyi_p(best, row[0])))
    notes = [_ranking_note(found) + scores.gaps(results)]
    if unranked := [name for name in scores.method_names(results).values() if name not in ranks]:
        notes.append(f"Methods left out because they have no score: {', '.join(unranked)}.")
    if left_out := len(results.datasets) - found.sets:
        notes.append(f"Data sets left out because a method has no score on them: {left_out}.")
    if results.vary:
        notes.append(f"Scores are first averaged over {', '.join(results.vary)}.")
    title = f"{results.name}: {metric.title}, ranks over the data sets"
    return Table(title, header, [cells(row) for row in rows], notes)


def _ranking_note(found: statistics.Ranking) -> str:
    if found.p is None:
        return "No test of ranks applies: it needs two methods and two data sets or more."
    p = p_phrase(found.p)
    if found.critical_difference is None:
        return f"Sign test over {found.sets} data sets: {p}."
    test = f"Friedman's test over {found.sets} data sets: statistic {found.statistic:.2f}, {p}"
    if not found.differ:
        return f"{test}, so the methods are not shown to differ, and no pair is tested."
    return (
        f"{test}, so the methods differ. The pairwise p-values are Nemenyi's, whose critical "
        f"difference at 0.05 is {found.critical_difference:.2f} ranks."
    )


def _listing(
    results: Results, summary: pd.DataFrame, show: Callable[[Any], list[str]]
) -> tuple[list[str], list]:
    """The names of the leading columns, and a row for each cell of the summary."""
    names = summary[[*row_keys(results), "method"]].itertuples(index=False)
    pairs = zip(names, summary.itertuples(), strict=True)
    rows = [row_name(name) + cells(show(cell)) for name, cell in pairs]
    return [*row_header(results), "Method"], rows
