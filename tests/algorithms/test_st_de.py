"""ST-DE's mutation: its donors, its range, and classes with few labels."""

from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier

from stsemi import STDE
from stsemi.algorithms.st_de import _three_distinct


class OneWave(STDE):
    """Offers all of U at once, under the classes 0, 0, 1, 1, and notes where it ends up."""

    def select(self, state):
        yield state.unlabeled

    def admit(self, state, batch):
        batch = super().admit(state, batch._replace(y=np.array([0, 0, 1, 1])))
        self.moved_ = batch.X[:, 0]
        return batch


def moved(zeros, ones, seed):
    X = np.array([*zeros, *ones, 6, 7, 3, 4])[:, None]
    y = [0] * len(zeros) + [1] * len(ones) + [-1] * 4
    return OneWave(DummyClassifier(), random_state=seed).fit(X, y).moved_.tolist()


@pytest.mark.parametrize("seed", range(3))
def test_rows_move_towards_their_class_as_far_as_the_wave_reaches(seed):
    # The wave's classes lie the wrong way round, so its vote gets all of L wrong. Equal donors
    # leave x + K (r1 - x), which is outside the wave's range of 3 to 7 unless K is below 1e-8.
    # So the first trial is 3, 3, 7, 7, which gets all of L right.
    assert moved([-1e9] * 3, [1e9] * 3, seed) == [3, 3, 7, 7]


def test_a_class_with_two_labels_stays_where_it_is():
    # Class 1 goes to 7. The left of L then hears 6 and the first two 7s, and so is right.
    assert moved([-1e9] * 2, [1e9] * 3, 0) == [6, 7, 7, 7]
    assert moved([-1e9] * 2, [1e9], 0) == [6, 7, 3, 4]


@pytest.mark.parametrize("size", [3, 5])
def test_donors_are_distinct_and_every_triple_is_as_likely(size):
    triples = list(permutations(range(size), 3))
    sample_size = _three_distinct(np.full(1000 * len(triples), size), np.random.RandomState(0))
    assert Counter(zip(*sample_size, strict=True)) == pytest.approx(
        dict.fromkeys(triples, 1000), abs=130
    )
