"""Input that could be taken for something else is read as meant, or refused."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.model_selection import cross_val_score

from stsemi import STDP, AutoSelfTraining, Batch, LabeledKFold, SelfLabeling
from stsemi.encoding import Encoder

BATCH = Batch(np.array([7, 8, 9]), np.eye(3), np.array([0, 1, 0]))


@pytest.mark.parametrize("mask", [[0, 1, 1], [False, True, True], np.array([0.0, 1, 1])])
def test_keep_takes_any_mask(mask):
    assert BATCH.keep(mask).rows.tolist() == [8, 9]


@pytest.mark.parametrize("numbers", [[0, 1, 2], [1], [0.2, 0.9, 1], True])
def test_keep_refuses_what_is_no_mask(numbers):
    with pytest.raises(ValueError, match="takes a mask"):
        BATCH.keep(numbers)


@pytest.mark.parametrize("ask", [lambda _, mask: mask, lambda state, mask: state.ranked(mask)])
def test_a_mask_is_not_taken_for_rows_0_and_1(ask):
    class Masking(SelfLabeling):
        def select(self, state):
            yield ask(state, (state.y < 0).astype(int))

    with pytest.raises(ValueError, match="not a mask"):
        Masking().fit(np.eye(5), [-1, -1, -1, 0, 1])


@pytest.mark.parametrize("container", [list, np.array, pd.Series])
@pytest.mark.parametrize("blank", ["", " "])
def test_empty_text_is_no_class(container, blank):
    with pytest.raises(ValueError, match='the text ""'):
        STDP().fit(np.eye(3), container(["a", "b", blank]))


def test_an_unseen_category_counts_as_a_rare_one():
    column = pd.DataFrame({"town": np.r_[np.repeat(np.arange(63), 2), 100:200].astype(str)})
    rare, unseen = Encoder().fit(column).transform(pd.DataFrame({"town": ["150", "999"]}))
    assert rare.any()
    assert np.array_equal(unseen, rare)


def test_a_category_is_the_same_as_number_and_as_text_and_unseen_is_not_missing():
    X = pd.DataFrame({"ward": pd.Categorical([1, 2, None] * 8)})
    model = AutoSelfTraining(random_state=0).fit(X, list("abc") * 8)
    for wards in (["2", "1", None], [2.0, 1.0, np.nan]):
        assert model.predict(pd.DataFrame({"ward": wards})).tolist() == list("bac")
    unseen, missing = model.standardize(pd.DataFrame({"ward": ["9", None]}))
    assert not np.array_equal(unseen, missing)


@pytest.mark.parametrize("names", [np.arange(2), np.array(["no", "yes"], dtype=object)])
def test_labeled_folds_score_only_labeled_rows(names):
    X, truth = make_blobs(100, centers=[[0, 0], [9, 9]], random_state=0)
    y = np.where(np.arange(100) < 20, names[truth], -1)
    folds = list(LabeledKFold(4).split(X, y))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(20))
    assert all(sorted([*train, *test]) == list(range(100)) for train, test in folds)
    assert cross_val_score(STDP(), X, y, cv=LabeledKFold(4), scoring="accuracy").tolist() == [1] * 4


def test_labeled_folds_need_a_label_each():
    with pytest.raises(ValueError, match="2 labeled rows cannot fill"):
        next(LabeledKFold().split(np.eye(9), [0, 1] + [-1] * 7))


def test_truth_values_are_the_same_as_numbers():
    encoder = Encoder().fit(pd.DataFrame({"smokes": [True, False, None]}))
    assert encoder.transform(pd.DataFrame({"smokes": [1, 0]})).tolist() == [[0, 1, 0], [1, 0, 0]]
