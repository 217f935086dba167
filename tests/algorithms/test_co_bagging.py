"""Co-Bagging on cases worked out on paper."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from stsemi import CoBagging
from stsemi.algorithms.base import observe


def rounds_of(model, X, y):
    told = []
    observe(model, told.append)
    model.fit(X, y)
    return told


def listed(labels):
    return [(rows.tolist(), codes.tolist()) for rows, codes in labels]


@pytest.mark.parametrize("estimator", [LogisticRegression(), RidgeClassifier()])
def test_members_take_the_most_confident_rows_in_turn_and_in_the_given_proportions(estimator):
    # Every sample is all of L, and a row is the surer the farther out it is. With labels 2 to 1,
    # the first member gets -7, -6 and 6, the second -5, -4 and 5, and the first then the rest.
    X = np.array([-2, -1, 1, -3, -4, -5, -6, -7, 4, 5, 6])[:, None]
    model = CoBagging(estimator, n_estimators=2, random_state=0)
    _, first, second = rounds_of(model, X, [0, 0, 1] + [-1] * 8)
    assert listed(first.admitted) == [([7, 6, 10], [0, 0, 1]), ([5, 4, 9], [0, 0, 1])]
    assert listed(second.admitted) == [([3, 8], [0, 1])]
    trained_on = [sorted(rows) for rows, _ in listed(second.labeled)]
    assert trained_on == [[0, 1, 2, 3, 6, 7, 8, 10], [0, 1, 2, 4, 5, 9]]
    assert model.labeled_iter_.tolist() == [0, 0, 0, 2, 1, 1, 1, 1, 2, 1, 1]


class Stubborn(ClassifierMixin, BaseEstimator):
    """Gives class 1 a probability that is fixed by its seed."""

    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit(self, X, y):
        self.belief_ = self.random_state / 2**31
        return self

    def predict_proba(self, X):
        return np.tile([1 - self.belief_, self.belief_], (len(X), 1))


def test_a_member_does_not_choose_its_own_rows_but_counts_in_the_final_mean():
    X, y = np.arange(6)[:, None], [0, 1, -1, -1, -1, -1]
    disagreed = 0
    for seed in range(8):
        model = CoBagging(Stubborn(), n_estimators=2, rounds=1, random_state=seed)
        added = rounds_of(model, X, y)[1].admitted
        first, second = (member.belief_ for member in model.estimators_)
        assert [codes for _, codes in listed(added)] == [[second > 0.5], [first > 0.5]]
        assert model.predict_proba([[0]])[0, 1] == pytest.approx((first + second) / 2)
        disagreed += (first > 0.5) != (second > 0.5)
    assert disagreed


def test_the_names_of_the_classes_change_nothing():
    X, truth = make_blobs(200, centers=5, cluster_std=6, random_state=0)
    known, model = (
        np.arange(200) < 30,
        CoBagging(DecisionTreeClassifier(), rounds=5, random_state=0),
    )
    answers = model.fit(X, np.where(known, truth, -1)).predict(X + 1)
    assert np.array_equal(model.fit(X, np.where(known, 4 - truth, -1)).predict(X + 1), 4 - answers)


def test_members_start_from_different_samples_and_vote_without_probabilities():
    X, y = make_blobs(200, centers=2, cluster_std=8, random_state=0)
    y[20:] = -1
    model = CoBagging(SVC(C=100), rounds=1, random_state=0)
    samples = {tuple(rows) for rows, _ in listed(rounds_of(model, X, y)[0].labeled)}
    assert [len(sample) for sample in samples] == [20] * 3
    votes = np.array([member.predict(X) for member in model.estimators_])
    assert np.array_equal(model.predict(X), votes.sum(axis=0) >= 2)
    assert (model.predict(X) != votes[0]).any()


def test_pseudo_labeled_rows_come_from_the_pool():
    X, y = make_blobs(60, centers=2, random_state=0)
    y[10:] = -1
    model = CoBagging(rounds=4, pool_size=1, random_state=0).fit(X, y)
    assert np.bincount(model.labeled_iter_[model.labeled_iter_ > 0]).tolist() == [0, 3, 3, 3, 3]


def test_every_member_knows_a_class_with_one_label():
    X, truth = make_blobs(100, centers=20 * np.eye(5), shuffle=False, random_state=0)
    y = np.where(np.arange(100) % 20 == 0, truth, -1)
    y[:10] = 0
    model = CoBagging(SVC(C=100, decision_function_shape="ovo"), random_state=0).fit(X, y)
    assert np.array_equal(model.predict(X), truth)


@pytest.mark.parametrize(("name", "value"), [("n_estimators", 1), ("rounds", 0), ("pool_size", 0)])
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        CoBagging(**{name: value}).check_parameters()
