"""The papers' claims, each with a rule that turns records into a verdict."""

import math
import operator
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from svmlab.report import scores, statistics
from svmlab.report.statistics import Estimate
from svmlab.report.summary import paired_test
from svmlab.report.table import DASH, Table, cells, interval, number
from svmlab.spec.metrics import METRICS
from svmlab.store.results import Results

HOLDS, FAILS, UNDECIDED = "holds", "does not hold", "undecided"
RULES = [
    "A claim holds if the whole 95% interval meets its rule, does not hold if no part of it does, "
    "and is otherwise undecided. So is a claim with a failed or missing fit. Intervals are not "
    "adjusted for the number of claims. Two equal methods leave a claim that one is better "
    "undecided; the interval then shows how large the advantage could be.",
    "On one data set the interval is over the splits, with Nadeau and Bengio's correction for "
    "accuracy. Over several, each set gives one mean difference, and the interval is Student's "
    "over the sets. Times are compared as ratios, by their geometric mean. They are times of our "
    "implementations on this machine, and say nothing of the authors' programs: the faster the "
    "SVM's solver, the less a reducer or a twin machine can save.",
    "The BP-SVM paper's claims are measured on the sets that it makes them of, or else on its six "
    "benchmark sets; the one about noise uses those of the study label-noise. The papers give no "
    "margins. Ours are a quarter for “far fewer” and one point for “comparable”. A “control” is "
    "our question, not a paper's claim.",
]
_SIX = ["banana", "breast", "thyroid", "heart", "titanic", "diabetis"]
_TESTS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


@dataclass(frozen=True)
class Claim:
    """That `metric` of one method against another meets `rule`, such as ">= -1".

    The methods are labels of reducers, or of solvers. The measure is their difference, in points
    for a percentage, or their ratio for a time. `where` narrows the records, by column.
    """

    text: str
    experiment: str
    metric: str
    methods: tuple[str, str]
    rule: str
    where: Mapping[str, list] = field(default_factory=dict)

    @property
    def ratio(self) -> bool:
        return self.metric.endswith("_s")

    def measure(self, results: Results) -> Estimate:
        first, second = (self._records(results, label) for label in self.methods)
        paired = first.merge(second, on=["dataset", *results.vary, "split"], suffixes=("", "_b"))
        values = paired[[self.metric, f"{self.metric}_b"]].where(
            paired.status.isin(scores.SCORED) & paired.status_b.isin(scores.SCORED), axis=0
        )
        if paired.empty or values.isna().any(axis=None):
            return Estimate(math.nan)
        a, b = (values[column] for column in values)
        metric = METRICS[self.metric]
        gaps = np.log(a / b) if self.ratio else (a - b) * scores.scale(metric)
        by_set = gaps.groupby(paired.dataset).mean()
        found = statistics.t_test(by_set) if len(by_set) > 1 else paired_test(paired, gaps, metric)
        return Estimate._make([*np.exp(found[:3]), found.p]) if self.ratio else found

    def verdict(self, found: Estimate) -> str:
        if math.isnan(found.low):
            return UNDECIDED
        sign, bound = self.rule.split()
        ends = [_TESTS[sign](end, float(bound)) for end in (found.low, found.high)]
        return HOLDS if all(ends) else UNDECIDED if any(ends) else FAILS

    def _records(self, results: Results, label: str) -> pd.DataFrame:
        records = scores.planned(results)
        role = "reducer" if label in results.reducers else "solver"
        wanted = {role: [label], "permutation": [0], **self.where}
        return records[records.reindex(columns=list(wanted)).isin(wanted).all(axis=1)]


def _bp(text: str, metric: str, against: str, rule: str, dataset: str = "") -> Claim:
    where = {"dataset": [dataset] if dataset else _SIX}
    return Claim(text, "bp-svm", metric, ("bp", against), rule, where)


def _knn_keeps(place: str, sets: list[str]) -> Claim:
    text = f"{place}, NN deletes support vectors that KNN keeps"
    return Claim(text, "bp-svm", "sv_recall", ("knn", "nn"), "> 0", {"dataset": sets})


def _twin(kernel: str) -> list[Claim]:
    def claim(text: str, metric: str, against: str, rule: str, own: str = "BUTWSVCM") -> Claim:
        return Claim(text, f"twin-{kernel}", metric, (own, against), rule)

    return [
        claim("Chebyshev 2 is more accurate than the dual", "accuracy", "DUTWSVCM", "> 0"),
        claim("Chebyshev 2 is more accurate than Bernstein 5", "accuracy", "BETWSVCM", "> 0"),
        claim("Chebyshev 2 fits faster than the dual", "fit_s", "DUTWSVCM", "< 1"),
        claim("Chebyshev 2 fits faster than Bernstein 5", "fit_s", "BETWSVCM", "< 1"),
        claim("The dual fits four times as fast as an SVM", "fit_s", "SVM", "<= 0.25", "DUTWSVCM"),
        claim("Control: the quadratic form fits faster", "fit_s", "DUTWSVCM", "< 1", "Quadratic"),
        claim("Control: fitness weights raise accuracy", "accuracy", "No fitness", "> 0"),
    ]


def _order(text: str, family: str, first: int, second: int) -> Claim:
    methods = (f"{family} {first}", f"{family} {second}")
    return Claim(text, "twin-orders", "accuracy", methods, "> 0")


def _at_scale(text: str, metric: str, methods: tuple[str, str], rule: str) -> Claim:
    return Claim(text, "reduction-at-scale", metric, methods, rule)


CLAIMS = {
    "BP-SVM paper": [
        _bp("BP trains on far fewer points than the SVM", "kept_share", "none", "<= -25"),
        _bp("BP trains on fewer points than NN", "kept_share", "nn", "< 0"),
        _bp("BP trains on fewer points than KNN", "kept_share", "knn", "< 0"),
        _bp("BP's accuracy is comparable to the SVM's", "accuracy", "none", ">= -1"),
        _bp("On Breast, BP is at or above the SVM", "accuracy", "none", ">= 0", "breast"),
        _bp("On Thyroid, BP is at or above the SVM", "accuracy", "none", ">= 0", "thyroid"),
        _bp("BP costs less than the SVM: the fit alone", "fit_s", "none", "< 1"),
        _bp("BP costs less than the SVM: reducer and fit", "train_s", "none", "< 1"),
        _bp("BP costs less than the SVM: reducer, tuning and fit", "total_s", "none", "< 1"),
        _knn_keeps("On Gaussian", ["gaussian"]),
        _knn_keeps("On Banana", ["banana"]),
        _knn_keeps("Control: on all six sets", _SIX),
        Claim(
            text="BP removes noisy rows, with 10% of labels flipped",
            experiment="label-noise",
            metric="noise_removed",
            methods=("bp", "random"),
            rule="> 0",
            where={"noise": [0.1]},
        ),
        _bp("Control: BP is more accurate than as many random rows", "accuracy", "random", "> 0"),
        _bp("Control: BP keeps more support vectors than chance", "sv_recall", "random", "> 0"),
    ],
    "twin paper, linear kernel": _twin("linear"),
    "twin paper, RBF kernel": _twin("rbf"),
    "twin paper, orders": [
        _order("Order 5 (equal to 4) is Bernstein's best", "Bernstein", 5, 2),
        _order("Order 2 (equal to 3) is Chebyshev's best", "Chebyshev", 2, 4),
    ],
    "our own, on large sets": [
        _at_scale("BP beats as many random rows", "accuracy", ("bp", "random-bp"), "> 0"),
        _at_scale(
            "Margin at 25% beats as many random rows", "accuracy", ("margin-25", "random-25"), "> 0"
        ),
        _at_scale("BP saves time, reducer counted", "train_s", ("bp", "none"), "< 1"),
        _at_scale(
            "Margin at 25% saves time, reducer counted", "train_s", ("margin-25", "none"), "< 1"
        ),
    ],
}


def claim_tables(experiments: Mapping[str, Results]) -> list[Table]:
    header = ["Claim", "Rule", "Measured", "95% interval", "Verdict"]
    return [
        Table(f"Claims: {source}", header, [cells(_line(claim, experiments)) for claim in claims])
        for source, claims in CLAIMS.items()
    ]


def _line(claim: Claim, experiments: Mapping[str, Results]) -> list[str]:
    if not (results := experiments.get(claim.experiment)):
        return [claim.text, DASH, "not run", DASH, UNDECIDED]
    headers = {reducer: name for (reducer, _), name in scores.method_names(results).items()}
    names = [headers.get(label, label) for label in claim.methods]
    title = scores.title(METRICS[claim.metric]).replace("Seconds", "Time")
    rule = f"{title}: {(' / ' if claim.ratio else ' minus ').join(names)} {claim.rule}"
    found, sign = claim.measure(results), "" if claim.ratio else "+"
    shown = [number(found.mean, 2, sign), interval(found.low, found.high, 2, sign)]
    return [claim.text, rule, *shown, claim.verdict(found)]
