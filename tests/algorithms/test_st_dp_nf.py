"""ST-DP-NF's filter on cases worked out on paper."""

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier

from stsemi import KNN, STDPNF


class OneWave(STDPNF):
    """Offers the last row alone."""

    def select(self, state):
        yield np.array([len(state.X) - 1])


def joins(positions, y, label):
    model = OneWave(DummyClassifier(strategy="constant", constant=label))
    return model.fit(np.array(positions)[:, None], y).labeled_iter_[-1] == 1


# Beside rows at 0, 1 and 3, the search stops at k = 3 with 500 still picked by nobody. The natural
# neighbors of 1 are then 0 and 3.
FAR = [100, 101, 103, 500]


@pytest.mark.parametrize(
    ("neighbors", "label", "expected"),
    [([0, 0], 0, True), ([0, 0], 1, False), ([0, 1], 0, True), ([0, 1], 1, True)],
)
def test_a_row_joins_unless_it_is_outvoted(neighbors, label, expected):
    assert joins([*FAR, 0, 3, 1], [1, 1, 1, 1, *neighbors, -1], label) == expected


def test_an_outlier_stays_out():
    assert not joins([0, 1, 3, *FAR], [0, 0, 0, 1, 1, 1, -1], 1)


def test_a_rejected_row_sits_out_one_wave():
    class ThreeWaves(STDPNF):
        def select(self, state):
            return [[8], [9], [10]]

    # With k = 3, the rows at 50 and 54 are each other's only natural neighbors.
    # 1. 50 is nearest to 7 and takes class 0. 54 votes as 50, 100 and 100.5 do, and so against it.
    # 2. Without 50, 54 is nearest to 100 and takes class 1. 50 outvotes it, and joins L.
    # 3. 54 joins L. The row at -400 has no natural neighbor, and there is no later wave.
    X = np.array([0, 1, 6, 7, 100, 100.5, 106, 107, 50, 54, -400])[:, None]
    model = ThreeWaves(KNN(1)).fit(X, [0] * 4 + [1] * 4 + [-1] * 3)
    assert model.transduction_[8:].tolist() == [0, 1, 0]
    assert model.labeled_iter_[8:].tolist() == [2, 3, -1]


def test_unlabeled_neighbors_vote():
    # The row at 1 has only unlabeled neighbors. They follow the known rows at 1, 100 and 101.
    assert joins([*FAR, 0, 3, 1], [1, 1, 1, 0, -1, -1, -1], 1)
    assert not joins([*FAR, 0, 3, 1], [0, 0, 1, 0, -1, -1, -1], 1)


def test_every_copy_of_a_row_votes():
    assert not joins([*FAR, 0, 0, 3, 1], [1, 1, 1, 1, 0, 0, 1, -1], 1)
    assert joins([*FAR, *[1] * 9], [0, 0, 0, 0, *[1] * 8, -1], 1)


def test_many_equal_rows_still_get_provisional_labels():
    y = np.r_[1, 1, 1, 0, [-1] * 296]
    model = STDPNF(DummyClassifier(strategy="constant", constant=1))
    model.fit(np.ones((300, 16)), np.random.default_rng(0).permutation(y))
    assert (model.labeled_iter_ >= 0).all()
