"""Expected values are worked by hand, taken from published tables, or found by brute force."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from svmlab.report.statistics import friedman, holm, permutation_p, row_ranks, t_test


def test_corrected_test_matches_the_closed_form_for_two_degrees_of_freedom():
    # Mean 3, variance 7, so the corrected variance is (1/3 + 2/3)·7 = 7. With 2 degrees of
    # freedom p = 1 − t/√(2 + t²), and the 97.5% point is 4.302653.
    found = t_test([1, 2, 6], overlap=2 / 3)
    t = 3 / math.sqrt(7)
    assert found.p == pytest.approx(1 - t / math.sqrt(2 + t * t))
    assert found[:3] == pytest.approx((3, 3 - 4.302653 * 7**0.5, 3 + 4.302653 * 7**0.5))


def test_without_overlap_it_is_the_paired_t_test():
    a, b = np.random.default_rng(0).normal(size=(2, 12))
    expected = stats.ttest_rel(a, b)
    assert t_test(a - b)[1:] == pytest.approx((*expected.confidence_interval(), expected.pvalue))


@pytest.mark.parametrize("differences", [[], [0.1], [0.3 - 0.2, 0.2 - 0.1, 0.1]])
def test_no_spread_gives_no_p_value(differences):
    found = t_test(differences, 0.5)
    assert np.isnan([found.low, found.high, found.p]).all()


def test_identical_methods_do_not_differ():
    assert t_test([0, 0, 0], 0.5) == (0, 0, 0, 1)


def test_holm_steps_down_and_skips_untested_methods():
    # Sorted: 0.005·4, 0.01·3, 0.03·2, then 0.04·1 raised to the one before it.
    found = holm(pd.Series([0.01, 0.04, math.nan, 0.03, 0.005]))
    np.testing.assert_allclose(found, [0.03, 0.06, math.nan, 0.06, 0.02])
    assert holm(pd.Series([0.6, 0.9])).tolist() == [1, 1]


def test_friedman_by_hand():
    # Ranks (1,2,3), (1,3,2), (1,2,3), (1.5,1.5,3) sum to 4.5, 8.5, 11, so the plain statistic is
    # 213.5/4 − 48 = 5.375. One tie of two divides it by 1 − 6/96. For 2 degrees p = exp(−x/2).
    scores = pd.DataFrame([[9, 8, 7], [9, 7, 8], [5, 4, 3], [6, 6, 1], [1, math.nan, 2]])
    found = friedman(scores)
    assert found.sets == 4
    assert found.ranks.tolist() == [1.125, 2.125, 2.75]
    assert found.statistic == pytest.approx(5.375 / 0.9375)
    assert found.p == pytest.approx(math.exp(-5.375 / 0.9375 / 2))


@pytest.mark.parametrize(("methods", "q"), [(3, 2.343), (4, 2.569), (10, 3.164)])
def test_critical_difference_matches_the_tabulated_values(methods, q):
    scores = pd.DataFrame(np.random.default_rng(0).random((14, methods)))
    expected = q * math.sqrt(methods * (methods + 1) / (6 * 14))
    assert friedman(scores).critical_difference == pytest.approx(expected, rel=5e-4)


def test_nemenyi_p_is_the_tail_of_a_range_of_normal_variables():
    found = friedman(pd.DataFrame([[3, 2, 1]] * 4, columns=list("abc")))
    ranges = np.ptp(np.random.default_rng(0).normal(size=(200_000, 3)), axis=1)
    assert found.nemenyi_p("a", "c") == pytest.approx((ranges > 4).mean(), abs=1e-3)


def test_two_methods_get_the_sign_test():
    found = friedman(pd.DataFrame([[2, 1]] * 5 + [[1, 2], [1, 1]]))
    as_uneven = [abs(sum(coins) - 3) >= 2 for coins in itertools.product([0, 1], repeat=6)]
    assert found.p == pytest.approx(np.mean(as_uneven))
    assert found.critical_difference is None


def test_one_data_set_gets_no_test_and_equal_methods_no_difference():
    assert friedman(pd.DataFrame([[1, 2, 3]])).p is None
    assert friedman(pd.DataFrame([[1, 1, 1]] * 3)).p == 1


def test_ranks_by_accuracy_and_by_error_agree():
    accuracy = pd.DataFrame([[(0.7 + 0.1) / 2, (0.6 + 0.2) / 2, 0.9], [0.5, 0.6, 0.7]])
    assert row_ranks(accuracy).to_numpy().tolist() == [[2.5, 2.5, 1], [3, 2, 1]]
    assert row_ranks(1 - accuracy, higher=False).equals(row_ranks(accuracy))


def test_permutation_p_counts_ties_and_the_real_run():
    assert permutation_p(0.8, [0.5, 0.7 + 0.1, 0.9, 0.6]) == 3 / 5
    assert permutation_p(1.0, [2, 3, 4], higher=False) == 1 / 4
