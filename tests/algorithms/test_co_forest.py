"""Co-Forest on cases worked out on paper."""

from fractions import Fraction

import numpy as np
import pytest

from stsemi import CoForest
from stsemi.algorithms.co_forest import WeightedUpdate, out_of_bag_error


@pytest.mark.parametrize(
    ("error", "expected"),
    # Error × weight was 5. At an error of 1/10, 50 rows would equal that and not lower it.
    [("1/10", 49), ("3/10", 16), ("1/100", 200), ("0", 200), ("1/2", 0)],
)
def test_the_sample_size_keeps_error_times_weight_falling(error, expected):
    assert WeightedUpdate(Fraction(1, 2), 10.0).sample_size(Fraction(error), 200) == expected


def test_error_counts_only_confident_out_of_bag_votes():
    # Row 0: right. Row 1: wrong out of bag. Row 2: a split vote. Row 3: in both bags.
    probabilities = np.eye(2)[[[0, 1, 0, 1], [0, 0, 1, 1]]]
    unseen = np.array([[1, 1, 1, 0], [1, 0, 1, 0]], dtype=bool)
    codes = np.zeros(4, dtype=int)
    assert out_of_bag_error(probabilities, unseen, codes, 0.75) == Fraction(1, 2)
    assert out_of_bag_error(probabilities, np.zeros_like(unseen), codes, 0.75) == 1


def test_an_error_free_forest_labels_all_of_u_once():
    X = np.r_[np.arange(30), np.arange(100, 130)][:, None]
    y = np.where(np.arange(60) % 3, -1, np.arange(60) // 30)
    model = CoForest(random_state=0).fit(X, y)
    assert np.array_equal(model.labeled_iter_, y == -1)
    assert [tree.tree_.weighted_n_node_samples[0] for tree in model.estimators_] == [60] * 6


def test_a_row_on_which_the_trees_are_split_is_not_pseudo_labeled():
    # Either feature tells the classes apart, and in the last row they contradict each other.
    X = [[0, 0], [9, 9]] * 30 + [[0, 9]]
    model = CoForest(n_estimators=30, random_state=0).fit(X, [0, 1] * 10 + [-1] * 41)
    assert model.labeled_iter_[20:].tolist() == [1] * 40 + [-1]


def test_a_forest_that_is_always_wrong_out_of_bag_labels_nothing():
    # Every labeled row is alone in its class.
    model = CoForest(random_state=0).fit(np.arange(40)[:, None], [*range(10)] + [-1] * 30)
    assert model.labeled_iter_.max() == 0


def test_each_tree_predicts_indices_into_the_forests_classes():
    X = np.r_[np.arange(10), np.arange(100, 130), np.arange(200, 220)][:, None]
    codes = X[:, 0] // 100
    model = CoForest(random_state=0).fit(X, np.array(["a", "b", "c"])[codes])
    for tree in model.estimators_:
        assert np.array_equal(tree.predict(X), codes)
        assert np.array_equal(tree.classes_[tree.predict_proba(X).argmax(axis=1)], codes)


@pytest.mark.parametrize(("name", "value"), [("n_estimators", 1), ("threshold", 1)])
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        CoForest(**{name: value}).check_parameters()
