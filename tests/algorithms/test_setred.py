"""SETRED on cases worked out on paper."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, RidgeClassifier

from stsemi import KNN, SETRED


@pytest.mark.parametrize(("theta", "joined"), [(0.099, 1), (0.098, -1)])
def test_the_test_is_one_sided_with_the_shares_of_the_given_labels(theta, joined):
    # The row at 1 has an uncut edge of weight 1/2 and a cut one of weight 1/4, and p = 1/4.
    # So u = (1/4 - 3/4 × 3/4) / sqrt(3/16 × 5/16) = -1.291, whose left tail is 0.0984.
    X, y = [[0], [4], [5], [6], [1]], [0, 1, 1, 1, -1]
    assert SETRED(KNN(1), theta=theta).fit(X, y).labeled_iter_[-1] == joined


def test_a_row_without_cut_edges_passes_at_any_level():
    # One uncut edge and p = 1/2 give u = -1, whose left tail is 0.16.
    assert SETRED(KNN(1), theta=0.001).fit([[0], [9], [-1]], [0, 1, -1]).labeled_iter_[-1] == 1


def test_a_row_between_the_classes_is_proposed_once():
    model = SETRED(KNN(1)).fit([[0], [2], [10], [11], [12], [5]], [0, 0, 1, 1, 1, -1])
    assert (model.n_iter_, model.labeled_iter_[-1]) == (1, -1)


def test_the_most_confident_rows_of_each_class_go_first_in_the_given_proportions():
    # With labels 2 to 1, a round takes two rows of class 0 and one of class 1.
    X = np.array([-20, -10, 10, -11, -12, -13, -14, -15, 11, 12, 13])[:, None]
    model = SETRED(LogisticRegression(), rounds=2).fit(X, [0, 0, 1] + [-1] * 8)
    assert model.labeled_iter_[3:].tolist() == [-1, 2, 2, 1, 1, -1, 2, 1]


def test_a_class_is_found_at_the_bottom_of_the_ranking():
    X = np.r_[-10, 10, 11, np.arange(-300, -100)][:, None]
    model = SETRED(RidgeClassifier(), rounds=1).fit(X, [0, 1] + [-1] * 201)
    assert X[model.labeled_iter_ == 1, 0].tolist() == [11, -300]


def test_only_the_pool_is_proposed():
    X = np.r_[np.arange(21), np.arange(100, 121)][:, None]
    model = SETRED(LogisticRegression(), theta=0.5, rounds=5, pool=1 / 40, random_state=0)
    assert np.bincount(model.fit(X, [-1] * 20 + [0, 1] + [-1] * 20).labeled_iter_ + 1).tolist() == [
        35,
        2,
        1,
        1,
        1,
        1,
        1,
    ]


def test_equally_confident_rows_do_not_go_in_row_order():
    X, y = np.r_[np.arange(50), 99][:, None], [-1] * 49 + [0, 1]
    model = SETRED(KNN(1), rounds=5, random_state=0).fit(X, y)
    assert np.flatnonzero(model.labeled_iter_ > 0).max() > 4


@pytest.mark.parametrize(("name", "value"), [("theta", 0.9), ("rounds", 0), ("pool", 25)])
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        SETRED(**{name: value}).check_parameters()
