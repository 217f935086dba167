from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, norm

from stsemi.algorithms.trust.balance import fit_offsets
from stsemi.algorithms.trust.confidence import Calibration
from stsemi.algorithms.trust.estimates import DEPENDENCE, Answers, Tally, Z

TEN = Tally(np.zeros(10, dtype=int))


@given(st.lists(st.booleans(), min_size=1, max_size=60))
def test_a_rate_has_wilsons_interval_widened_for_dependence(hits):
    rate = Tally(np.zeros(60, dtype=int)).rate(np.array(hits))
    level = 2 * norm.cdf(Z * DEPENDENCE**0.5) - 1
    wilson = binomtest(sum(hits), len(hits)).proportion_ci(level, method="wilson")
    assert rate == pytest.approx((np.mean(hits), *wilson), abs=1e-6)


def test_few_blank_rows_add_their_own_chance():
    hits = np.arange(20) < 16
    of_few_rows = Tally(np.zeros(20, dtype=int), n_blank=20 / DEPENDENCE).rate(hits)
    assert of_few_rows == pytest.approx(TEN.rate(hits[::2]))


def test_unanswered_rows_may_be_all_wrong_or_all_right():
    rate = Tally(np.zeros(8, dtype=int), unanswered=2).rate(np.arange(8) < 6)
    assert rate == (0.75, TEN.rate(np.arange(10) < 6).low, TEN.rate(np.arange(10) < 8).high)


def test_a_hopeful_reading_raises_only_the_upper_end():
    codes = np.arange(10) // 5
    plain, hopeful = TEN.accuracy(Answers(codes)), TEN.accuracy(Answers(codes, np.arange(10) < 8))
    assert astuple(hopeful) == (plain.accuracy, plain.low, TEN.rate(np.arange(10) < 8).high)
    assert TEN.accuracy(Answers(codes, np.arange(10) < 2)) == plain


def test_no_estimate_is_below_what_shuffled_answers_would_score():
    truth = np.arange(20) % 4
    assert Tally(truth).accuracy(Answers((truth + 1) % 4)).accuracy == 0.25


def test_balanced_accuracy_is_the_mean_recall():
    truth = np.repeat([0, 1], [90, 10])
    value, low, high = Tally(truth).balanced_accuracy((np.arange(100) >= 95).astype(int))
    assert (value, low, high) == pytest.approx((0.75, 0.61, 0.89), abs=3e-3)


@pytest.mark.parametrize("share", [0.02, 0.3])
def test_a_share_is_covered_though_the_probabilities_are_biased(share):
    rng, covered = np.random.default_rng(0), []
    for _ in range(400):
        truth = (rng.random(1060) < share).astype(int)
        p = 0.2 + 0.4 * truth + 0.2 * rng.random(1060)
        _, low, high = Tally(truth[:60], 1000).share(1, p[:60], p[60:].mean())
        covered.append(low <= truth[60:].mean() <= high)
        assert high - low < 0.25
    assert np.mean(covered) > 0.93


def two_classes(n, offset=0.0):
    """Probabilities whose log-odds are too high by `offset`, and the classes."""
    rng = np.random.default_rng(0)
    odds = 2 * rng.normal(size=n)
    p = 1 / (1 + np.exp(-odds - offset))
    return np.c_[1 - p, p], (rng.logistic(size=n) < odds).astype(int)


@pytest.mark.parametrize("offset", [0, -2, 5])
def test_offsets_undo_a_wrong_balance(offset):
    assert np.diff(fit_offsets(*two_classes(400, offset))) == pytest.approx(-offset, abs=0.3)


def test_each_predicted_class_gets_its_own_confidence():
    held_out = np.repeat([[0.9, 0.1], [0.1, 0.9]], 1000, axis=0)
    truth = np.r_[np.arange(1000) < 30, np.arange(1000) < 700].astype(int)
    confidence = Calibration(held_out, truth)(held_out[[0, -1]]).diagonal()
    assert confidence == pytest.approx([0.97, 0.7], abs=0.02)


@given(st.integers(0, 1000), st.integers(2, 6))
def test_calibration_keeps_probabilities_and_their_top_class(seed, n_classes):
    rng = np.random.default_rng(seed)
    p = rng.dirichlet(np.full(n_classes, 0.3), size=50)
    calibrated = Calibration(p, rng.integers(n_classes, size=50))(p)
    assert (calibrated >= 0).all()
    assert calibrated.sum(axis=1) == pytest.approx(1)
    assert calibrated.argmax(axis=1).tolist() == p.argmax(axis=1).tolist()
