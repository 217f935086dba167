"""Cheaper ways to get what a refitted classifier would answer, for the papers' two slow ones."""

from typing import Protocol

from sklearn.base import BaseEstimator

from stsemi.algorithms.gram import GrowingGram, gram_gamma
from stsemi.algorithms.neighbour_lists import NeighbourLists
from stsemi.algorithms.neighbour_vote import voters
from stsemi.arrays import Floats, Ints


class Shortcut(Protocol):
    """Answers for the training rows `queries` from L = (`rows`, `X`, `y`), which grows at its end.

    It answers None where it is not sure or not faster, and the classifier is then refitted.
    """

    def predict(self, rows: Ints, X: Floats, y: Ints, queries: Ints) -> Ints | None:
        """The classifier's codes."""

    def judge(self, rows: Ints, X: Floats, y: Ints, queries: Ints) -> tuple[Floats, Ints] | None:
        """Values with the order and ties of the classifier's confidence, and its codes."""


def shortcut_for(estimator: BaseEstimator, X: Floats) -> Shortcut | None:
    """A shortcut that is valid for exactly this classifier and these training rows, if any."""
    if k := voters(estimator):
        return NeighbourLists(k, X)
    gamma = gram_gamma(estimator, X)
    return None if gamma is None else GrowingGram(estimator, gamma, X)
