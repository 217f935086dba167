"""A refitted nearest-neighbour classifier's answers, from lists updated wave by wave."""

import numpy as np
from scipy.spatial.distance import cdist

from stsemi.algorithms.neighbour_vote import MAX_LIST_LENGTH, MAX_TIED_PAIRS, neighbour_vote
from stsemi.arrays import Floats, Ints
from stsemi.geometry.vote import Nearest, find_nearest, pop_smallest, tally

#: Past this, scikit-learn's tree can beat the lists.
_MAX_LIST_ROWS = 10_000


class NeighbourLists:
    """The training rows' nearest rows of L, which only meet the part of L that is new to them."""

    def __init__(self, k: int, X: Floats):
        self._k, self._X = k, X
        self._is_useful = len(X) <= _MAX_LIST_ROWS and k <= MAX_LIST_LENGTH
        shape = (k + 1, len(X) if self._is_useful else 0)
        self._lists = Nearest(np.zeros(shape, dtype=np.intp), np.zeros(shape), 0)
        self._met = np.zeros(shape[1], dtype=np.intp)

    def predict(self, rows: Ints, X: Floats, y: Ints, queries: Ints) -> Ints | None:
        return neighbour_vote(self._k, X, y, self._X[queries])  # a wave is asked about only once

    def judge(self, rows: Ints, X: Floats, y: Ints, queries: Ints) -> tuple[Floats, Ints] | None:
        if not self._is_useful or len(X) < self._k:
            return None
        nearest = self._updated(X, queries)
        if not self._are_ties_harmless(X, y, queries, nearest):
            self._is_useful = False  # such data has ties in most rounds
            return None
        counts = tally(y[nearest.rows[: self._k]], y.max() + 1)
        return counts.max(axis=1) / self._k, counts.argmax(axis=1)

    def _are_ties_harmless(self, X: Floats, y: Ints, queries: Ints, nearest: Nearest) -> bool:
        """Whether the rows that compete for a list's last seat all have one class."""
        tied = nearest.is_tied
        if tied.sum() * len(X) > MAX_TIED_PAIRS:
            return False
        squared = cdist(self._X[queries[tied]], X, "sqeuclidean")
        kth = np.partition(squared, self._k - 1, axis=1)[:, self._k - 1, None]
        seated = y[nearest.rows[self._k - 1, tied, None]]
        return bool(((abs(squared - kth) > nearest.slack) | (y == seated)).all())

    def _updated(self, X: Floats, rows: Ints) -> Nearest:
        met = self._met[rows]
        start = met[0] if met[0] < len(X) and (met == met[0]).all() else 0
        places, keys, slack = find_nearest(X[start:], self._X[rows], self._k + 1, np.float64)
        if start:
            both = np.concatenate([self._lists.rows[:, rows], start + places])
            merged = np.concatenate([self._lists.keys[:, rows], keys])
            best, keys = pop_smallest(merged.T.copy(), self._k + 1)
            places = np.take_along_axis(both, best, axis=0)
        self._lists.rows[:, rows], self._lists.keys[:, rows] = places, keys
        self._lists = self._lists._replace(slack=max(slack, self._lists.slack))
        self._met[rows] = len(X)
        return Nearest(places, keys, self._lists.slack)
