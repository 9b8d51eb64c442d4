import math

import pytest
from made_results import make_results

from svmlab.report.claims import FAILS, HOLDS, UNDECIDED, Claim
from svmlab.report.drift import drift_table
from svmlab.report.statistics import Estimate
from svmlab.store.results import export

METHODS = ("bp", "none")
T_2 = 4.302653  # the 97.5% point of Student's t with 2 degrees of freedom


@pytest.mark.parametrize(
    ("rule", "low", "high", "verdict"),
    [
        ("> 0", 0.1, 2, HOLDS),
        ("> 0", -1, 2, UNDECIDED),
        ("> 0", 0, 0, FAILS),
        (">= 0", 0, 0, HOLDS),
        (">= -1", -3, -1.1, FAILS),
        ("< 1", 0.5, 0.9, HOLDS),
        ("<= 0.25", 0.5, 0.9, FAILS),
        ("< 1", math.nan, math.nan, UNDECIDED),
    ],
)
def test_a_verdict_needs_the_whole_interval(rule, low, high, verdict):
    claim = Claim("", "a", "accuracy", METHODS, rule)
    assert claim.verdict(Estimate((low + high) / 2, low, high)) == verdict


def test_one_data_set_gets_the_corrected_interval_in_points(tmp_path):
    def score(cell):
        counted = (cell["reducer"], cell["dataset"], cell["noise"]) == ("bp", "x", 0.1)
        return {"accuracy": 0.5 + counted * [0.01, 0.02, 0.06][cell["split"]]}

    results = make_results(tmp_path / "a", score, "xy", METHODS, vary={"noise": [0, 0.1]})
    claim = Claim("", "a", "accuracy", METHODS, "> 0", {"dataset": ["x"], "noise": [0.1]})
    assert claim.measure(results)[:3] == pytest.approx((3, 3 - T_2 * 7**0.5, 3 + T_2 * 7**0.5))


def test_times_are_a_geometric_mean_over_the_sets_with_the_reducer_counted(tmp_path):
    def score(cell):
        return {"reduce_s": {"x": 0, "y": 1, "z": 3}[cell["dataset"]] * (cell["reducer"] == "bp")}

    results = make_results(tmp_path / "a", score, "xyz", METHODS)
    reach = 2 ** (T_2 / math.sqrt(3))  # ratios of 1, 2 and 4
    found = Claim("", "a", "train_s", METHODS, "< 1").measure(results)
    assert found[:3] == pytest.approx((2, 2 / reach, 2 * reach))


def test_a_missing_fit_leaves_a_claim_undecided(tmp_path):
    def score(cell):
        gain = (cell["reducer"] == "bp") * (0.3 + ord(cell["dataset"]) / 1e4)
        return None if cell["key"] == "s0.0.0" else {"accuracy": 0.5 + gain}

    claim = Claim("", "a", "accuracy", METHODS, "> 0")
    results = make_results(tmp_path / "a", score, "xyz", METHODS)
    assert claim.verdict(claim.measure(results)) == UNDECIDED


def test_drift_counts_the_records_that_changed(tmp_path):
    old = make_results(tmp_path / "old" / "a", lambda _: {"accuracy": 1 / 3}, "xy")
    export(old, tmp_path / "reference" / "a")

    def score(cell):
        return {"accuracy": 1 / 3 + 0.04 * (cell["key"] == "s0.0.0"), "fit_s": 9.0}

    fresh = [make_results(tmp_path / name, score, "xy", splits=4) for name in "ab"]
    rows = [[cell.text for cell in row] for row in drift_table(fresh, tmp_path / "reference").rows]
    assert rows == [["a", "8", "6", "5", "Accuracy (%)", "1.333"], ["b", "8", "0", "–", "–", "–"]]
