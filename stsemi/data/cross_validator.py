"""Cross-validation for scikit-learn's own tools, where some rows have no label."""

from collections.abc import Iterator
from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_consistent_length, check_random_state, check_scalar, column_or_1d

from stsemi.algorithms.base import Seed
from stsemi.arrays import Ints
from stsemi.data.protocol import stratified_folds
from stsemi.labels import UNLABELED, encode_labels


class LabeledKFold(BaseCrossValidator):
    """Stratified k-fold cross-validation that tests only on labeled rows.

    The folds are shuffled, and rows marked -1 are in every training set. scikit-learn's own
    splitters test them too, and a named scorer such as "accuracy" counts each as a mistake.

    With `groups`, a group's labeled rows are tested in one fold, and that fold trains on none of
    the group's rows, labeled or not.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds.
    random_state : int, RandomState or None, default=0
        The seed for the shuffling.

    Examples
    --------
    >>> from sklearn.model_selection import cross_val_score
    >>> from stsemi import STDP, LabeledKFold
    >>> X, y = [[0], [1], [2], [10], [11], [12]], [0, 0, -1, -1, 1, 1]
    >>> cross_val_score(STDP(), X, y, cv=LabeledKFold(2), scoring="accuracy").tolist()
    [1.0, 1.0]
    """

    # With metadata routing, ask for the groups by default, as `GroupKFold` does.
    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def __init__(self, n_splits: int = 5, *, random_state: Seed = 0):
        self.n_splits = check_scalar(n_splits, "n_splits", Integral, min_val=2)
        self.random_state = random_state

    def get_n_splits(self, X: object = None, y: object = None, groups: object = None) -> int:
        """The number of folds."""
        return self.n_splits

    def split(
        self, X: ArrayLike, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Iterator[tuple[Ints, Ints]]:
        """Yield the row numbers of each fold's training and test rows."""
        _, codes = encode_labels(y)
        check_consistent_length(X, codes, groups)
        if (labeled := np.count_nonzero(codes != UNLABELED)) < self.n_splits:
            raise ValueError(f"{labeled} labeled rows cannot fill n_splits={self.n_splits} folds.")
        group_codes = None if groups is None else self._encode_groups(groups, codes)
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        for split in stratified_folds(codes, self.n_splits, seed, repeat=1, groups=group_codes):
            yield split.train, split.test

    def _encode_groups(self, groups: ArrayLike, codes: Ints) -> Ints:
        group_codes, _ = pd.factorize(column_or_1d(np.asarray(groups, dtype=object)))
        if (group_codes < 0).any():
            raise ValueError("groups contains NaN or None. Give every row a group.")
        if (labeled := len(np.unique(group_codes[codes != UNLABELED]))) < self.n_splits:
            raise ValueError(
                f"{labeled} groups with labeled rows cannot fill n_splits={self.n_splits} folds."
            )
        return group_codes
