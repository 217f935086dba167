"""Friedman's test of several methods over blocks, and Iman and Davenport's F form of it."""

from dataclasses import dataclass

import numpy as np
from scipy import stats
from scipy.special import gammaln

from stsemi.arrays import Floats


@dataclass(frozen=True)
class ChiSquare:
    """One form of Friedman's statistic. `f` is None where all blocks agree: it is infinite."""

    chi2: float
    p_value: float
    f: float | None
    f_p_value: float


@dataclass(frozen=True)
class RankTest:
    z: float
    p_value: float


def friedman(ranks: Floats, *, tie_correction: bool = True) -> ChiSquare:
    """Test ranks of shape (blocks, methods), at least two of each. All tied gives p = 1."""
    n, k = ranks.shape
    centred = ranks - (k + 1) / 2
    # Midranks are multiples of 1/2, so these sums and the comparisons of them are exact.
    between = float((centred.sum(axis=0) ** 2).sum())
    total = float((centred**2).sum()) if tie_correction else n * k * (k * k - 1) / 12
    if between == 0:
        return ChiSquare(0.0, 1.0, 0.0, 1.0)
    chi2 = (k - 1) * between / total
    p_value = float(stats.chi2.sf(chi2, k - 1))
    if between == n * total:
        return ChiSquare(chi2, p_value, None, _chance_of_agreement(ranks))
    f = (n - 1) * between / (n * total - between)
    return ChiSquare(chi2, p_value, f, float(stats.f.sf(f, k - 1, (k - 1) * (n - 1))))


def nemenyi_distance(n_blocks: int, n_methods: int, alpha: float) -> float:
    """Nemenyi's critical difference between two mean ranks."""
    q = stats.studentized_range.ppf(1 - alpha, n_methods, np.inf) / np.sqrt(2)
    return float(q * _rank_error(n_blocks, n_methods))


def dunn_distance(n_blocks: int, n_methods: int, alpha: float) -> float:
    """The Bonferroni–Dunn critical difference between a control's mean rank and another."""
    return float(stats.norm.isf(alpha / 2 / (n_methods - 1)) * _rank_error(n_blocks, n_methods))


def rank_test(lead: float, n_blocks: int, n_methods: int) -> RankTest:
    """The two-sided normal test of a difference between two mean ranks (Demšar 2006)."""
    z = lead / _rank_error(n_blocks, n_methods)
    return RankTest(z, 2 * float(stats.norm.sf(abs(z))))


def _rank_error(n_blocks: int, n_methods: int) -> float:
    """The standard error of a difference between two mean ranks."""
    return (n_methods * (n_methods + 1) / (6 * n_blocks)) ** 0.5


def _chance_of_agreement(ranks: Floats) -> float:
    """The probability that every block repeats the first block's order by chance."""
    n, k = ranks.shape
    _, tied = np.unique(ranks[0], return_counts=True)
    return float(np.exp((n - 1) * (gammaln(tied + 1).sum() - gammaln(k + 1))))
