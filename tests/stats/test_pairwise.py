from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from stsemi.stats.friedman import adjust_p_values, groups
from stsemi.stats.ttest import Estimate, corrected_t_test, independent_mean, total
from stsemi.stats.wilcoxon import wilcoxon


@pytest.mark.parametrize("n", [2, 8, 30, 50, 51, 200])
def test_wilcoxon_agrees_with_scipy(n):
    first, second = np.random.default_rng(n).normal(size=(2, n))
    assert wilcoxon(first + 0.3, second).p_value == pytest.approx(
        stats.wilcoxon(first + 0.3, second).pvalue
    )


@given(st.lists(st.integers(-3, 3), min_size=1, max_size=9))
def test_wilcoxon_with_ties_and_noise_counts_every_choice_of_signs(steps):
    steps = np.array(steps)
    base = 0.1 * np.arange(1, len(steps) + 1) + 0.562
    test = wilcoxon(base + steps / 1000, np.nextafter(base, 2))
    ranks = stats.rankdata(np.abs(steps[steps != 0]))
    sums = np.array([np.dot(signs, ranks) for signs in product([-1, 1], repeat=len(ranks))])
    observed = np.sign(steps[steps != 0]) @ ranks
    assert test.p_value == pytest.approx((np.abs(sums) >= abs(observed)).mean())
    assert test.r_plus - test.r_minus == observed
    assert (test.wins, test.ties, test.losses) == (sum(steps > 0), sum(steps == 0), sum(steps < 0))


def test_holm_steps_down_and_stays_monotone():
    assert adjust_p_values([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert adjust_p_values([0.7, 0.8]) == [1, 1]


@given(arrays(bool, (7, 7), fill=st.nothing()))
def test_two_methods_share_a_group_exactly_if_alike(random):
    alike = np.triu(random, 1) | np.triu(random, 1).T
    joined = {pair for group in groups(alike) for pair in combinations(group, 2)}
    assert joined == {pair for pair in combinations(range(7), 2) if alike[pair]}


def test_corrected_t_widens_the_plain_t_by_the_overlap():
    first, second = np.random.default_rng(0).normal(80, 2, size=(2, 3, 10))
    plain = stats.ttest_rel(first.ravel(), second.ravel()).statistic
    test = corrected_t_test(first, second, folds=10)
    assert test.t == pytest.approx(plain / np.sqrt(1 + 30 / 9))
    assert test.p_value == pytest.approx(2 * stats.t.sf(abs(test.t), 29))


def test_corrected_t_without_variance():
    scores = np.linspace(0.6, 0.9, 10)
    assert corrected_t_test(scores, np.nextafter(scores, 1), folds=10).p_value == 1
    steady = corrected_t_test(scores + 0.01, scores, folds=10)
    assert (steady.t, steady.p_value) == (None, 2 / 1024)


def test_a_difference_of_independent_means_is_welchs():
    rng = np.random.default_rng(1)
    first, second = rng.normal(size=5), rng.normal(0, 3, size=9)
    ours = total([independent_mean(first), independent_mean(-second)])
    theirs = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert ours.interval() == pytest.approx(tuple(theirs))


def test_a_total_without_error_is_a_point():
    assert total([Estimate(1, 0, 9), Estimate(2, 0, 9)]).interval() == (3, 3)


def test_finners_correction():
    expected = [1 - 0.96 ** (4 / 3), 1 - 0.99**4, 1 - 0.97**2, 1]
    expected[0] = max(expected[0], expected[2])  # a larger p is never adjusted to a smaller value
    assert adjust_p_values([0.04, 0.01, 0.03, 1], "finner") == pytest.approx(expected)
    assert adjust_p_values([1e-20, 0.5], "finner")[0] == pytest.approx(2e-20, abs=0)
