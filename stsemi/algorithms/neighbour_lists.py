"""A refitted nearest-neighbour classifier's probabilities, from lists updated wave by wave."""

import numpy as np
from scipy.spatial.distance import cdist

from stsemi.arrays import Floats, Ints
from stsemi.geometry.vote import Nearest, find_nearest, pop_smallest, tally

#: Past these, scikit-learn's tree or heap can beat the lists.
_MAX_LIST_ROWS, _MAX_LIST_LENGTH = 10_000, 10


class NeighbourLists:
    """The training rows' nearest rows of L, which only meet the part of L that is new to them."""

    def __init__(self, k: int, X: Floats):
        self._k, self._X = k, X
        self._is_useful = len(X) <= _MAX_LIST_ROWS and k <= _MAX_LIST_LENGTH
        shape = (k + 1, len(X) if self._is_useful else 0)
        self._lists = Nearest(np.zeros(shape, dtype=np.intp), np.zeros(shape), 0)
        self._met = np.zeros(shape[1], dtype=np.intp)

    def probabilities(self, X: Floats, y: Ints, rows: Ints) -> Floats | None:
        """Each class's share of these rows' neighbours in L = (`X`, `y`), which only grows.

        None where that hangs on how equal distances are ordered, or would not be faster.
        """
        if not self._is_useful or len(X) < self._k or not len(rows):
            return None
        nearest = self._updated(X, rows)
        votes = y[nearest.rows[: self._k]]
        if (tied := nearest.is_tied).any():
            # The tie may reach past the list, to a row of any class.
            squared = cdist(self._X[rows[tied]], X, "sqeuclidean")
            kth = np.partition(squared, self._k - 1, axis=1)[:, self._k - 1, None]
            if not ((abs(squared - kth) > nearest.slack) | (y == votes[-1, tied, None])).all():
                self._is_useful = False  # such data has ties in most rounds
                return None
        return tally(votes, y.max() + 1) / self._k

    def _updated(self, X: Floats, rows: Ints) -> Nearest:
        met = self._met[rows]
        start = met[0] if met[0] < len(X) and (met == met[0]).all() else 0
        places, keys, slack = find_nearest(X[start:], self._X[rows], self._k + 1)
        if start:
            both = np.concatenate([self._lists.rows[:, rows], start + places])
            merged = np.concatenate([self._lists.keys[:, rows], keys])
            best, keys = pop_smallest(merged.T.copy(), self._k + 1)
            places = np.take_along_axis(both, best, axis=0)
        self._lists.rows[:, rows], self._lists.keys[:, rows] = places, keys
        self._lists = self._lists._replace(slack=max(slack, self._lists.slack))
        self._met[rows] = len(X)
        return Nearest(places, keys, self._lists.slack)
