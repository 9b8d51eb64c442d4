"""Tests of significance. SciPy loads with the first test, so plain tables do not wait for it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

ALPHA = 0.05
TIE_DECIMALS = 10  # means closer than this differ only in the order of their sums


class Estimate(NamedTuple):
    """A mean with its 95% interval and two-sided p-value, which are NaN where no test applies."""

    mean: float
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan


def t_test(differences: ArrayLike, overlap: float = 0.0) -> Estimate:
    """Student's test that paired differences have mean 0.

    With `overlap` = test rows / training rows it is Nadeau and Bengio's corrected resampled test:
    splits share rows, so the variance of the mean is (1/n + overlap)·s² and not s²/n.
    """
    from scipy.special import stdtr, stdtrit

    values = np.asarray(differences, dtype=float)
    n = len(values)
    mean = float(values.mean()) if n else math.nan
    if n < 2:
        return Estimate(mean)
    if np.ptp(values) <= 10.0**-TIE_DECIMALS * abs(mean):  # no spread to estimate an error from
        return Estimate(mean) if mean else Estimate(0.0, 0.0, 0.0, 1.0)
    error = math.sqrt((1 / n + overlap) * values.var(ddof=1))
    reach = float(stdtrit(n - 1, 1 - ALPHA / 2)) * error
    return Estimate(mean, mean - reach, mean + reach, float(2 * stdtr(n - 1, -abs(mean) / error)))


def holm(p: pd.Series) -> pd.Series:
    """Holm's step-down adjustment of one family of p-values. NaN is no member of it."""
    ordered = p.dropna().sort_values()
    adjusted = (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1)
    return adjusted.reindex(p.index)


def permutation_p(real: float, permuted: ArrayLike, higher: bool = True) -> float:
    """The share of all runs, the real one included, that score at least as well as the real one."""
    gains = np.round(np.asarray(permuted) - real, TIE_DECIMALS) * (1 if higher else -1)
    return (1 + int((gains >= 0).sum())) / (1 + len(gains))


def row_ranks(scores: pd.DataFrame, higher: bool = True) -> pd.DataFrame:
    """Each column's rank within each complete row: 1 is best, and ties share their ranks.

    A column with no score at all is left out, or else no row would be complete.
    """
    complete = scores.dropna(axis=1, how="all").dropna(how="all").dropna()
    scale = complete.abs().max(axis=1).replace(0, 1)
    return complete.div(scale, axis=0).round(TIE_DECIMALS).rank(axis=1, ascending=not higher)


@dataclass(frozen=True)
class Ranking:
    """Mean ranks over `sets` data sets. What does not apply to so few sets or methods is None."""

    ranks: pd.Series
    sets: int
    statistic: float | None = None
    p: float | None = None
    critical_difference: float | None = None

    @property
    def differ(self) -> bool:
        """Nemenyi's test follows only where Friedman's has found some difference."""
        return self.p is not None and self.p < ALPHA

    def nemenyi_p(self, first: str, second: str) -> float:
        from scipy.stats import studentized_range

        k = len(self.ranks)
        gap = abs(self.ranks[first] - self.ranks[second])
        return float(studentized_range.sf(gap / _rank_error(k, self.sets), k, np.inf))


def friedman(scores: pd.DataFrame, higher: bool = True) -> Ranking:
    """Friedman's test, corrected for ties, and Nemenyi's critical difference.

    `scores` has a row for each data set and a column for each method. Two methods get the exact
    sign test, which is what Friedman's becomes; the statistic is then the first one's wins.
    """
    from scipy import stats

    ranks = row_ranks(scores, higher)
    n, k = ranks.shape
    if n < 2 or k < 2:
        return Ranking(ranks.mean(), n)
    if k == 2:
        wins, losses = (ranks == 1).sum()
        p = stats.binomtest(wins, wins + losses).pvalue if wins + losses else 1.0
        return Ranking(ranks.mean(), n, float(wins), float(p))
    all_tied = (ranks.nunique(axis=1) == 1).all()
    statistic, p = (0.0, 1.0) if all_tied else stats.friedmanchisquare(*ranks.to_numpy().T)
    critical = stats.studentized_range.ppf(1 - ALPHA, k, np.inf) * _rank_error(k, n)
    return Ranking(ranks.mean(), n, float(statistic), float(p), float(critical))


def _rank_error(methods: int, sets: int) -> float:
    return math.sqrt(methods * (methods + 1) / (12 * sets))
