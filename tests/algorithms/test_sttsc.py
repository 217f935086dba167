"""STTSC on cases worked out on paper."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs

from stsemi import KNN, STTSC
from stsemi.algorithms.sttsc import is_confirmed


def test_a_row_waits_until_the_balls_confirm_its_label():
    # Round 1. From 6 the distances are 6, 5 | 4, with a mean of 5. The radii 6.25, 5.75, 5.25,
    # 4.75, 4.25 and 3.75 hold 2:1, 1:1, 1:1, 0:1, 0:1 and 0:0. Class 0 is first to lead three
    # times, but 1-NN says 1, so 6 waits. From 9 they are 9, 8 | 1, with a mean of 6, and from 11
    # they are 11, 10 | 1, with a mean of 7.3. Their balls hold class 1 alone, and both join.
    # Round 2. From 6 they are 6, 5 | 3, 4, 5, with a mean of 4.6: 1:3, 1:3, 0:2. It joins.
    model = STTSC(KNN(1)).fit([[0], [1], [6], [9], [10], [11]], [0, 0, -1, -1, 1, -1])
    assert model.labeled_iter_.tolist() == [0, 0, 2, 1, 0, 1]
    assert model.transduction_.tolist() == [0, 0, 1, 1, 1, 1]


@pytest.mark.parametrize(("far", "joined"), [(1.15, -1), (1.2, 1)])
def test_the_third_ball_has_a_radius_of_1_05_mean_distances(far, joined):
    # Class 0 lies 1.15 / 1.1 = 1.045 or 1.2 / 1.133 = 1.059 mean distances away, so it leads in
    # three balls or in two.
    model = STTSC(KNN(1)).fit([[-far], [-far], [1], [0]], [0, 0, 1, -1])
    assert model.labeled_iter_[-1] == joined


def test_a_row_that_is_never_confirmed_is_left_to_the_classifier():
    model = STTSC(KNN(1)).fit([[0], [1], [6], [10]], [0, 0, -1, 1])
    assert (model.labeled_iter_[2], model.transduction_[2], model.n_iter_) == (-1, 1, 1)


@pytest.mark.parametrize(
    ("first", "second", "confirmed"),
    [
        ([9, 8, 7, 1, 1, 1], [5, 5, 5, 5, 5, 5], [True, False]),
        ([9, 8, 4, 4, 4, 4], [5, 5, 5, 5, 5, 1], [False, True]),
        ([9, 8, 4, 4, 2, 2], [5, 5, 5, 5, 1, 1], [True, False]),
        ([9, 8, 0, 0, 0, 0], [5, 5, 1, 0, 0, 0], [False, True]),
        ([2, 2, 2, 2, 2, 2], [2, 2, 2, 0, 0, 0], [True, True]),
    ],
    ids=["first-run", "later-run", "no-run", "empty-balls", "tie"],
)
def test_the_rule_on_the_counts_of_two_classes(first, second, confirmed):
    counts = np.column_stack([first, second])[:, None].repeat(2, axis=1)
    assert is_confirmed(counts, np.array([0, 1])).tolist() == confirmed


def test_the_names_of_the_classes_change_nothing():
    X, truth = make_blobs(200, 10, centers=5, cluster_std=8, shuffle=False, random_state=0)
    known = np.arange(200) % 20 == 0
    one, other = (STTSC().fit(X, np.where(known, y, -1)) for y in (truth, 4 - truth))
    assert np.array_equal(one.labeled_iter_, other.labeled_iter_)
    assert np.array_equal(one.transduction_, 4 - other.transduction_)
