"""Democratic co-learning on cases worked out on paper."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin

from stsemi import Democratic
from stsemi.algorithms.democratic import effective_size, majority, vote_scores


class Cut(ClassifierMixin, BaseEstimator):
    """Predicts 1 above `at` whatever it is trained on, and remembers what that was."""

    def __init__(self, threshold):
        self.threshold = threshold

    def fit(self, X, y):
        self.trained_on_ = dict(zip(X[:, 0].tolist(), y.tolist(), strict=True))
        return self

    def predict(self, X):
        return (X[:, 0] > self.threshold).astype(int)


def committee(per_class):
    X = np.r_[-1 - np.arange(per_class), 10 + np.arange(per_class), 1, 3, 5][:, None]
    return Democratic([Cut(2), Cut(4), Cut(6)]).fit(X, [0] * per_class + [1] * per_class + [-1] * 3)


def test_only_the_outvoted_member_is_updated():
    model = committee(20)
    added = [{x: c for x, c in m.trained_on_.items() if 0 < x < 10} for m in model.estimators_]
    assert added == [{3: 0}, {}, {5: 1}]
    assert model.labeled_iter_[-3:].tolist() == [-1, 1, 1]
    # With 40 of 40 right, Wilson's interval runs from 40 / (40 + 1.96²) to 1.
    assert model.weights_ == pytest.approx((1 + 40 / 43.8415) / 2, abs=1e-5)


def test_an_update_that_is_too_noisy_is_refused():
    # With 4 of 4 right the lower bound is 0.51, and 5 × (1 - 2 × 0.49 / 5)² = 3.2 is less than 4.
    assert committee(2).labeled_iter_.max() == 0


def test_a_majority_leads_in_votes_and_in_weight():
    predictions = np.array([[1, 0, 0], [1, 1, 1], [0, 1, 2]])
    assert majority(predictions, np.array([0.9, 0.4, 0.4]), 3).tolist() == [1, -1, -1]


def test_effective_size():
    assert effective_size(np.full(4, 100), np.array([0, 25, 50, 100])).tolist() == [100, 25, 0, 0]


@pytest.mark.parametrize(
    ("weights", "scores"),
    [
        ([0.8, 0.6, 0.9], [2.5 / 3 * 0.7, 1.5 / 2 * 0.9]),
        ([0.8, 0.5, 0.9], [1.5 / 2 * 0.8, 1.5 / 2 * 0.9]),
        ([0.4, 0.2, 0.3], [2.5 / 3 * 0.3, 1.5 / 2 * 0.3]),
    ],
    ids=["all-vote", "a-weak-member-abstains", "all-are-weak"],
)
def test_final_vote(weights, scores):
    assert vote_scores(np.array([[0], [0], [1]]), np.array(weights), 2)[0] == pytest.approx(scores)


@pytest.mark.parametrize("members", [[Cut(0)] * 2, Cut(0), ["svm", "knn", "cart"]])
def test_bad_members_are_named(members):
    with pytest.raises((ValueError, TypeError), match="estimators must"):
        Democratic(members).check_parameters()
