import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import binomtest, norm

from stsemi.algorithms.trust.intervals import (
    VARIANCE_INFLATION,
    LabelShiftIntervals,
    Predictions,
    RandomSampleIntervals,
    Z,
)


def random_sample(y, n_unlabeled=0, n_unanswered=0):
    one_hot = np.eye(max(y) + 1)[y]
    return RandomSampleIntervals(np.array(y), one_hot, one_hot, n_unlabeled, n_unanswered)


def plain(codes):
    return Predictions(np.array(codes), np.zeros(len(codes), dtype=bool))


def proportion(hits, n, **sizes):
    return random_sample([1] * hits + [0] * (n - hits), **sizes).precision(np.ones(n), 1)


@given(st.integers(0, 30), st.integers(1, 30))
def test_a_proportion_has_wilsons_interval_widened_for_dependence(hits, misses):
    n, level = hits + misses, 2 * norm.cdf(Z * VARIANCE_INFLATION**0.5) - 1
    wilson = binomtest(hits, n).proportion_ci(level, method="wilson")
    assert proportion(hits, n) == pytest.approx((hits / n, *wilson), abs=1e-6)


def test_few_unlabeled_rows_add_their_own_variance():
    of_few_rows = proportion(16, 20, n_unlabeled=20 / VARIANCE_INFLATION)
    assert of_few_rows == pytest.approx(proportion(8, 10))


def test_unanswered_rows_may_be_all_wrong_or_all_right():
    expected = (0.75, proportion(6, 10).low, proportion(8, 10).high)
    assert proportion(6, 8, n_unanswered=2) == expected


def test_optimistic_predictions_raise_only_the_upper_end():
    intervals, rows = random_sample([0] * 10), np.arange(10)
    for n_optimistic, n_at_best in ((8, 8), (2, 5)):
        accuracy = intervals.accuracy(Predictions(rows // 5, rows < n_optimistic), rows >= 0)
        assert accuracy == (0.5, proportion(5, 10).low, proportion(n_at_best, 10).high)


def test_no_estimate_is_below_what_shuffled_predictions_would_score():
    y = np.arange(20) % 4
    assert random_sample(y).accuracy(plain((y + 1) % 4), y >= 0).value == 0.25


@pytest.mark.parametrize(("n", "is_shown"), [(2, False), (3, False), (5, False), (12, True)])
def test_a_few_missed_labels_do_not_show_that_most_of_a_class_is_missed(n, is_shown):
    recall = random_sample([0] * 50 + [1] * n).recall(plain([0] * (50 + n)), 1)
    assert (recall.value, recall.high < 0.5) == (0, is_shown)


def test_balanced_accuracy_is_the_mean_recall():
    intervals = random_sample([0] * 90 + [1] * 10)
    value, low, high = intervals.balanced_accuracy(plain([0] * 95 + [1] * 5))
    assert (value, low, high) == pytest.approx((0.75, 0.61, 0.92), abs=5e-3)


@pytest.mark.parametrize("share", [0.02, 0.3])
def test_a_share_is_covered_though_the_probabilities_are_biased(share):
    rng, covered = np.random.default_rng(0), []
    for _ in range(400):
        y = (rng.random(1060) < share).astype(int)
        p = 0.2 + 0.4 * y + 0.2 * rng.random(1060)
        p = np.c_[1 - p, p]
        _, low, high = RandomSampleIntervals(y[:60], p[:60], p[60:], 1000).shares[1]
        covered.append(low <= y[60:].mean() <= high)
        assert high - low < 0.25
    assert np.mean(covered) > 0.93


def label_shift(rng, separation):
    """40 labels per class, for unlabeled rows of which a tenth are of class 1."""
    y = np.r_[np.arange(80) % 2, rng.random(1000) < 0.1].astype(int)
    p = expit(2 * (rng.normal(size=len(y)) + separation * (y - 0.4)))
    p = np.c_[1 - p, p]
    return LabelShiftIntervals(y[:80], p[:80], p[80:], 1000, rng), y, p.argmax(axis=1)


def test_label_shift_intervals_cover_the_unlabeled_rows():
    rng, covered = np.random.default_rng(0), []
    for _ in range(40):
        intervals, y, codes = label_shift(rng, separation=3)
        stated = [
            intervals.shares[1],
            intervals.accuracy(plain(codes[:80]), np.ones(80, dtype=bool)),
            intervals.precision(codes[:80], 1),
        ]
        y, codes = y[80:], codes[80:]
        truths = [y.mean(), (codes == y).mean(), y[codes == 1].mean()]
        covered.append([s.low <= truth <= s.high for s, truth in zip(stated, truths, strict=True)])
        assert stated[0].high < 0.3
    assert np.mean(covered, axis=0).min() >= 0.9


def test_predictions_without_information_leave_the_shares_open():
    rng = np.random.default_rng(0)
    shares = [label_shift(rng, separation=0)[0].shares[1] for _ in range(10)]
    assert min(high - low for _, low, high in shares) > 0.4
