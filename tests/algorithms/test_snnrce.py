"""SNNRCE on cases worked out on paper."""

import numpy as np
import pytest

from stsemi import SNNRCE


def fit(positions, y, **params):
    return SNNRCE(**params).fit(np.array(positions)[:, None], y)


def test_the_first_two_steps():
    # Step 1: on a line, a row is joined to the next given row on each side, so 1 and 30 touch one
    # class, and the other four touch both. Step 2 has 1/3 × 4 turns, rounded up to 2. In the first,
    # class 0 takes 4 and class 1 takes 19. In the second, class 0 takes 6, and no row is nearer to
    # class 1. The row at 9 is left to its nearest neighbor.
    model = fit([0, 2, 20, 1, 30, 4, 6, 9, 19], [0, 0, 1] + [-1] * 6, alpha=0.01)
    assert model.labeled_iter_.tolist() == [0, 0, 0, 1, 1, 2, 2, -1, 2]
    assert model.transduction_.tolist() == [0, 0, 1, 0, 1, 0, 0, 0, 1]


def test_a_taken_row_draws_the_next_one_to_its_class():
    # 11 is nearer to 20 than to 0, but not once class 0 has taken 4 and 8, and class 1 19 and 18.
    model = fit([0, 20, 4, 8, 11, 18, 19], [0, 1] + [-1] * 5, alpha=0.01)
    assert model.transduction_.tolist() == [0, 1, 0, 0, 0, 1, 1]


@pytest.mark.parametrize(("alpha", "label"), [(0.35, 1), (0.33, 0)])
def test_the_third_step_changes_pseudo_labels_only(alpha, label):
    # The row at 3 joins class 0. Its edges weigh 1/3 and, cut, 1/4: a share of 3/7. The given row
    # at 6 has 1/4 of 1/4 + 1/4, and the rest have 0. The mean is 0.186 and the deviation 0.256, so
    # the two lie 0.95 and 1.23 deviations above it. For the two levels, z is 0.93 and 0.97.
    model = fit([0, 1, 6, 9, 3], [0, 0, 1, 1, -1], alpha=alpha)
    assert model.transduction_.tolist() == [0, 0, 1, 1, label]


def test_the_third_step_gives_the_class_that_the_cut_edges_lead_to():
    # As above, with a third class far away. The row at 3 now lies 1.3 deviations above the mean.
    model = fit([0, 1, 6, 9, 1000, 1001, 3], [0, 0, 2, 2, 1, 1, -1], alpha=0.35)
    assert model.transduction_[-1] == 2


def test_the_most_confident_row_is_not_the_nearest_but_has_the_widest_margin():
    # There is one turn. The distances to the two classes are 3 and 7, and 3.8 and 9.2.
    model = SNNRCE(alpha=0.01).fit([[0, 0], [10, 0], [3, 0], [1.5, 3.5]], [0, 1, -1, -1])
    assert model.labeled_iter_.tolist() == [0, 0, -1, 2]


def test_a_row_as_near_to_two_classes_is_not_trained_on():
    assert fit([0, 0, 2, 0, 1], [0, 1, 2, -1, -1]).labeled_iter_[3:].tolist() == [-1, -1]


def test_a_bad_level_is_named():
    with pytest.raises(ValueError, match="alpha"):
        SNNRCE(alpha=0).check_parameters()
