"""Draws of labels by class, the transductive protocol, noise on L, and groups."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from stsemi.data.dataset import Dataset
from stsemi.data.duplicates import group_duplicates, group_excess_duplicates, unique_row_codes
from stsemi.data.protocol import Protocol, stratified_folds
from stsemi.errors import InputError

DATA = Dataset.of_numbers(np.arange(240.0).reshape(120, 2), np.arange(120) % 3, "abc")
GROUPED = replace(DATA, groups=np.arange(120) // 8)
DRAWS = Protocol(folds=1, protocol="transductive")


def per_class(protocol, count):
    return replace(protocol, labeled_ratio=None, labels_per_class=count)


def labeled(split):
    return split.train[split.labeled]


@pytest.mark.parametrize("protocol", [Protocol(folds=4), DRAWS])
@pytest.mark.parametrize("dataset", [DATA, GROUPED])
def test_each_class_gets_its_count_and_more_labels_only_add(protocol, dataset):
    few, many = (labeled(per_class(protocol, n).split(dataset, 1, 1)) for n in (2, 7))
    assert np.bincount(DATA.y[few]).tolist() == [2, 2, 2]
    assert np.bincount(DATA.y[many]).tolist() == [7, 7, 7]
    assert set(few) < set(many)


def test_a_draw_trains_on_every_row_and_is_scored_on_the_known_rest():
    dataset = replace(DATA, y=np.where(np.arange(120) < 90, DATA.y, -1))
    first, second = (DRAWS.split(dataset, repeat, 1) for repeat in (1, 2))
    assert sorted(first.train) == list(range(120))
    assert sorted([*first.test, *labeled(first)]) == list(range(90))
    assert set(labeled(first)) != set(labeled(second))


def test_a_draw_is_scored_on_just_the_groups_without_a_label():
    split = DRAWS.split(GROUPED, 1, 1)
    touched = np.unique(GROUPED.groups[labeled(split)])
    assert len(touched) == 2  # 4 labels per class, of which a group has 2 or 3
    assert sorted(split.test) == list(np.flatnonzero(~np.isin(GROUPED.groups, touched)))


@given(
    st.lists(st.tuples(st.integers(-1, 3), st.integers(0, 12)), min_size=2),
    st.integers(2, 5),
    st.integers(0, 99),
)
def test_a_group_is_never_on_both_sides(rows, folds, seed):
    y, groups = np.array(rows).T
    assume(len(set(groups[y >= 0])) >= folds)
    splits = stratified_folds(y, folds, seed, 1, groups)
    assert sorted(np.concatenate([s.test for s in splits])) == list(np.flatnonzero(y >= 0))
    for split in splits:
        assert len(split.test)
        assert list(split.train) == list(np.flatnonzero(~np.isin(groups, groups[split.test])))


def test_grouped_folds_are_stratified_and_differ_between_repeats():
    groups = np.arange(120) // 4
    first, second = (stratified_folds(groups % 3, 5, 0, repeat, groups) for repeat in (1, 2))
    assert [np.bincount(groups[s.test] % 3).tolist() for s in first] == [[8, 8, 8]] * 5
    assert set(first[0].test) not in [set(split.test) for split in second]


RNG = np.random.default_rng(0)
LEVELS = RNG.integers(0, 3, (400, 4))
HONEST = {
    "one column": LEVELS[:, :1],
    "independent": LEVELS,
    "one-hot": np.eye(3)[LEVELS].reshape(400, -1),
    "with a total": np.c_[LEVELS, LEVELS.sum(axis=1)],
    "correlated": RNG.integers(0, 2, (400, 1)) ^ (RNG.random((400, 10)) < 0.1),
    "sparse": RNG.random((400, 20)) < 0.05,
    "many rows of zeros": RNG.normal(size=(400, 3)) * (RNG.random((400, 1)) < 0.7),
}
COPIED = {
    "continuous": RNG.normal(size=(100, 5)),
    "one continuous column": RNG.normal(size=(100, 1)).round(4),
    "with missing values": np.where(RNG.random((100, 5)) < 0.1, np.nan, RNG.normal(size=(100, 5))),
    "discrete": RNG.integers(0, 5, (100, 6)),
    "wide and sparse": RNG.random((100, 300)) < 0.03,
}


def of_rows(X):
    return Dataset.of_numbers(X.astype(float), np.arange(len(X)) % 2, "ab")


@pytest.mark.parametrize("name", HONEST)
def test_duplicates_by_chance_are_not_grouped(name):
    dataset = of_rows(HONEST[name])
    assert unique_row_codes(dataset.X).max() < 350
    assert group_excess_duplicates(dataset) is dataset


@pytest.mark.parametrize("name", COPIED)
def test_copies_are_grouped(name):
    groups = group_excess_duplicates(of_rows(np.r_[COPIED[name], COPIED[name][:40]])).groups
    assert (groups[100:] == groups[:40]).all()
    assert len(set(groups)) > 95


def test_the_copies_of_an_oversampled_class_are_grouped():
    X = COPIED["continuous"]
    groups = group_excess_duplicates(of_rows(np.r_[X, np.tile(X[:4], (25, 1))])).groups
    assert (groups[100:] == np.tile(groups[:4], 25)).all()


def test_twins_join_their_groups():
    X = np.array([[0, np.nan], [1, 1], [-0.0, np.nan], [2, 2], [3, 3]])
    dataset = Dataset.of_numbers(X, np.arange(5) % 2, "ab")
    assert (
        unique_row_codes(X).tolist() == group_duplicates(dataset).groups.tolist() == [0, 1, 0, 2, 3]
    )
    grouped = replace(dataset, groups=np.array([0, 0, 1, 1, 2]))
    assert group_duplicates(grouped).groups.tolist() == [0, 0, 0, 0, 1]


@pytest.mark.parametrize("kind", ["labels", "features"])
@pytest.mark.parametrize("protocol", [Protocol(folds=4), DRAWS])
def test_noise_hits_exactly_its_share_of_l_and_more_only_adds(protocol, kind):
    for fold in range(1, protocol.folds + 1):
        hits = []
        for noise in (0.1, 0.3):
            noisy = replace(
                per_class(protocol, 10), noise=noise, noise_kind=kind, noise_rows="labeled"
            )
            split = noisy.split(DATA, 1, fold)
            X, y = noisy.training_rows(DATA, split, 1, fold)
            hit = (DATA.X[split.train] != X).any(axis=1) | (y != DATA.y[split.train])
            hits.append(set(split.train[hit]))
        assert list(map(len, hits)) == [3, 9]
        assert hits[0] < hits[1] < set(labeled(split))


PARTITION = replace(DATA, splits=tuple(stratified_folds(DATA.y, 10, 0, 1)), labeled_ratio=0.1)


@pytest.mark.parametrize(
    ("protocol", "dataset", "message"),
    [
        (per_class(Protocol(folds=4), 31), DATA, "class 'a' has only 30 rows"),
        (per_class(DRAWS, 40), DATA, "none left to score"),
        (Protocol(folds=16), GROUPED, "15 groups"),
        (Protocol(noise=0.01, noise_rows="labeled"), DATA, "none of the 12 labeled rows"),
        (DRAWS, PARTITION, "must be inductive"),
        (per_class(Protocol(), 2), PARTITION, "in place of 'labels_per_class'"),
        (Protocol(), group_duplicates(PARTITION), "'groups' and 'duplicates'"),
    ],
)
def test_what_cannot_be_followed_is_refused(protocol, dataset, message):
    with pytest.raises(InputError, match=message):
        protocol.check(dataset, repeats=1)


def test_the_note_on_duplicates_says_if_the_most_common_row_is_not_grouped():
    X = np.random.default_rng(0).normal(size=(150, 5))
    for counts, is_exempt in [([70, 25], True), ([40, 40], False)]:
        [note] = group_excess_duplicates(of_rows(np.r_[X, X[:2].repeat(counts, axis=0)])).notes
        assert ("except for the most common row" in note) == is_exempt
