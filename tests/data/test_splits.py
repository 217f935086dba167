import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st

from stsemi.data.dataset import Dataset, Split
from stsemi.data.protocol import Protocol

labels = st.lists(st.integers(-1, 4), min_size=12, max_size=80).map(np.array)
seeds = st.integers(0, 2**40)


def make_splits(y, folds=10, ratio=0.1, seed=0, repeat=1):
    dataset = Dataset.of_numbers(np.zeros((len(y), 1)), y, range(5))
    return Protocol(folds, seed, ratio).splits(dataset, repeat)


@given(labels, st.integers(2, 10), st.floats(0.01, 1), seeds)
def test_folds_and_labels_are_stratified(y, folds, ratio, seed):
    assume((y != -1).sum() >= folds)
    splits = make_splits(y, folds, ratio, seed)
    assert sorted(np.concatenate([split.test for split in splits])) == list(np.flatnonzero(y != -1))
    per_class = np.array([np.bincount(y[split.test], minlength=5) for split in splits])
    assert np.ptp(per_class, axis=0).max() <= 1
    assert np.ptp(per_class.sum(axis=1)) <= 1
    for split in splits:
        assert sorted(split.train) == sorted(set(range(len(y))) - set(split.test))
        for code, size in zip(*np.unique(y[split.train], return_counts=True), strict=True):
            expected = 0 if code == -1 else max(1, round(ratio * size))
            assert split.labeled[y[split.train] == code].sum() == expected


@given(labels, seeds)
def test_renaming_classes_changes_nothing_and_more_labels_only_add(y, seed):
    assume((y != -1).sum() >= 3)
    renamed = np.where(y == -1, -1, 4 - y)
    for few, same, more in zip(
        make_splits(y, 3, 0.2, seed),
        make_splits(renamed, 3, 0.2, seed),
        make_splits(y, 3, 0.6, seed),
        strict=True,
    ):
        assert np.array_equal(few.test, same.test)
        assert np.array_equal(few.labeled, same.labeled)
        assert more.labeled[few.labeled].all()


def test_seed_and_repeat_each_change_the_folds():
    y = np.arange(100) % 2
    pairs = [(0, 1), (0, 2), (1, 1), (1, 2)]
    assert len({tuple(make_splits(y, seed=s, repeat=r)[0].test) for s, r in pairs}) == 4


def test_a_rows_position_says_nothing_of_its_class():
    y = np.repeat([0, 1], 1000)
    own = Split(np.arange(200, 1800), np.r_[:200, 1800:2000], np.arange(200, 1800) % 7 == 0)
    partition = Dataset(
        np.zeros((2000, 1)), y, ("a", "b"), ("x",), np.zeros(1, bool), splits=(own,)
    )
    shuffled = Protocol(folds=1).split(partition, repeat=1, fold=1)
    assert np.array_equal(shuffled.labeled, shuffled.train % 7 == 0)
    for split in [*make_splits(y, folds=5), shuffled]:
        for rows in (split.train, split.test):
            assert 0.4 < (y[rows][1:] == y[rows][:-1]).mean() < 0.6
