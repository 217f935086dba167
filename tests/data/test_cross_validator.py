"""`LabeledKFold` with groups."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import config_context
from sklearn.model_selection import cross_validate

from stsemi import LabeledKFold, Supervised

X, Y = np.arange(24.0)[:, None], np.tile([0, 1, -1], 8)
GROUPS = np.repeat(list("abcdef"), 4)


@given(st.lists(st.tuples(st.integers(-1, 2), st.integers(-3, 6))), st.integers(0, 99))
def test_no_row_of_a_tested_group_is_trained_on(rows, seed):
    y, groups = np.array([(0, 0), (1, 1), (1, 2), *rows]).T
    folds = list(LabeledKFold(3, random_state=seed).split(y[:, None], y, groups))
    assert sorted(np.concatenate([test for _, test in folds])) == np.flatnonzero(y != -1).tolist()
    for train, test in folds:
        assert len(test)
        assert np.array_equal(train, np.flatnonzero(~np.isin(groups, groups[test])))


@pytest.mark.parametrize("routing", [False, True])
def test_cross_validation_passes_the_groups(routing):
    arguments = {"params": {"groups": GROUPS}} if routing else {"groups": GROUPS}
    with config_context(enable_metadata_routing=routing):
        result = cross_validate(
            Supervised(), X, Y, cv=LabeledKFold(3), return_indices=True, **arguments
        )
    for train, test in zip(result["indices"]["train"], result["indices"]["test"], strict=True):
        assert not set(GROUPS[train]) & set(GROUPS[test])


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (GROUPS[1:], "inconsistent numbers"),
        ([np.nan, *GROUPS[1:]], "Give every row a group"),
        (Y, "2 groups with labeled rows cannot fill"),
    ],
)
def test_bad_groups_are_named(groups, message):
    with pytest.raises(ValueError, match=message):
        next(LabeledKFold(3).split(X, Y, groups))
