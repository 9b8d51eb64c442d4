"""The numbers of a table: one row for each of its cells."""

import re

import pandas as pd

from svmlab.report import statistics
from svmlab.report.scores import METHOD, SCORED, held_out, method_names, planned, usable
from svmlab.spec.metrics import Metric
from svmlab.store.results import Results

PROBLEMS = ["failed", "not_converged", "missing"]
BETWEEN_NOTES = " | "

Pair = tuple[str, str]


def row_keys(results: Results) -> list[str]:
    return ["dataset", *results.vary]


def note_kind(note: str) -> str:
    """Notes that differ only in their numbers say the same thing."""
    return re.sub(r"\d[\d.,e+-]*", "", note)


def summarise(results: Results, metric: Metric, baselines: dict[Pair, Pair]) -> pd.DataFrame:
    """Mean, deviation and counts of each cell, then its tests where they were asked for."""
    keys = row_keys(results) + METHOD
    records = planned(results)
    real = records[records.permutation == 0]
    marked = real[[*keys, "notes"]].assign(
        value=real[metric.name].where(real.status.isin(SCORED)),
        undefined=real.status.isin(SCORED) & real[metric.name].isna(),
        **{status: real.status == status for status in PROBLEMS},
    )
    groups = marked.groupby(keys, sort=False, dropna=False)
    cells = groups.value.agg(mean="mean", sd="std", n="count")
    counts = groups[[*PROBLEMS, "undefined"]].sum()
    cells = cells.join(counts).join(groups.notes.agg(_distinct)).reset_index()
    pairs, names = list(zip(cells.reducer, cells.solver, strict=True)), method_names(results)
    cells.insert(len(keys), "method", [names[pair] for pair in pairs])
    cells.insert(len(keys) + 1, "metric", metric.name)
    cells["tuned"] = [
        results.reducers[reducer]["tuned"] or results.solvers[solver]["tuned"]
        for reducer, solver in pairs
    ]
    if baselines:
        cells["baseline"] = [names[baselines[pair]] for pair in pairs]
        cells = cells.merge(_comparisons(results, metric, baselines), how="left", on=keys)
    if records.permutation.any():
        cells = cells.merge(_permutations(records, metric, keys), how="left", on=keys)
    return cells


def find_baselines(results: Results, label: str) -> dict[Pair, Pair]:
    """What each method is compared with; empty if the label names nothing here.

    A reducer's label compares within each solver, a solver's within each reducer, and the name
    of one method compares all with that one.
    """
    names = method_names(results)
    for fold in (str, str.casefold):
        for reducer in results.reducers if len(results.reducers) > 1 else []:
            if fold(reducer) == fold(label):
                return {pair: (reducer, pair[1]) for pair in names}
        for solver in results.solvers if len(results.solvers) > 1 else []:
            if fold(solver) == fold(label):
                return {pair: (pair[0], solver) for pair in names}
        for chosen, name in names.items():
            aliases = [name, " + ".join(chosen), "+".join(chosen)]
            if chosen[0] == "none":
                aliases.append(chosen[1])
            if len(names) > 1 and fold(label) in map(fold, aliases):
                return dict.fromkeys(names, chosen)
    return {}


def paired_test(records: pd.DataFrame, gaps: pd.Series, metric: Metric) -> statistics.Estimate:
    """The t-test of differences on the splits that `records` describe.

    Nadeau and Bengio's correction is for the sampling error of test rows, so only scores of the
    test part get it.
    """
    overlap = records.n_test.mean() / records.n_train.mean()
    return statistics.t_test(gaps, overlap if held_out(metric) else 0.0)


def test_name(metric: Metric) -> str:
    return "the corrected resampled t-test" if held_out(metric) else "Student's t-test"


def _distinct(notes: pd.Series) -> str:
    """One example of each kind of note in a cell's records."""
    return BETWEEN_NOTES.join({note_kind(note): note for note in notes.unique() if note}.values())


def _comparisons(results: Results, metric: Metric, baselines: dict[Pair, Pair]) -> pd.DataFrame:
    """Paired differences from the baseline. The methods on one table row are one Holm family."""
    rows, records = row_keys(results), usable(results).dropna(subset=metric.name)
    links = pd.DataFrame(
        [(*pair, *base) for pair, base in baselines.items() if pair != base],
        columns=[*METHOD, "base_reducer", "base_solver"],
    )
    bases = records[[*rows, "split", *METHOD, metric.name]].set_axis(
        [*rows, "split", "base_reducer", "base_solver", "base"], axis=1
    )
    paired = records.merge(links).merge(bases)
    tests = pd.DataFrame(
        [
            (*key, len(cell), *paired_test(cell, cell[metric.name] - cell.base, metric))
            for key, cell in paired.groupby(rows + METHOD, sort=False, dropna=False)
        ],
        columns=[*rows, *METHOD, "pairs", "difference", "low", "high", "p"],
    ).astype(records.dtypes[rows + METHOD].to_dict() | {"p": float})
    tests["p_holm"] = tests.groupby(rows, dropna=False).p.transform(statistics.holm)
    better = (tests.difference > 0) == metric.higher_is_better
    outcome = better.map({True: "win", False: "loss"}).where(tests.p_holm < statistics.ALPHA, "tie")
    return tests.assign(outcome=outcome.where(tests.p.notna()))


def _permutations(records: pd.DataFrame, metric: Metric, keys: list[str]) -> pd.DataFrame:
    """Y-randomisation. A run counts only if all its splits were scored."""
    values = records[metric.name].where(records.status.isin(SCORED))
    runs = values.groupby([records[key] for key in [*keys, "permutation"]], dropna=False)
    means = runs.mean().where(runs.count() == runs.size()).unstack("permutation")
    real, permuted = means[0], means.drop(columns=0)
    p = [
        statistics.permutation_p(score, others.dropna(), metric.higher_is_better)
        for score, (_, others) in zip(real, permuted.iterrows(), strict=True)
    ]
    count = permuted.count(axis=1)
    return pd.DataFrame(
        {
            "permutations": count,
            "permuted_mean": permuted.mean(axis=1),
            "permuted_sd": permuted.std(axis=1),
            "permutation_p": pd.Series(p, means.index).where(real.notna() & (count > 0)),
        }
    ).reset_index()
