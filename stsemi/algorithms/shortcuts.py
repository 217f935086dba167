"""Cheaper ways to get what a refitted classifier would predict, for the papers' two slow ones.

A shortcut answers None where it is not sure or not faster, and the classifier is then refitted.
"""

from collections.abc import Callable

from sklearn.base import BaseEstimator

from stsemi.algorithms.gram import GrowingGram, gram_gamma
from stsemi.algorithms.neighbour_vote import neighbour_vote, voters
from stsemi.arrays import Floats, Ints

#: Takes the rows, positions and codes of L, which only ever grows at its end, and the queries.
Shortcut = Callable[[Ints, Floats, Ints, Floats], Ints | None]


def shortcut_for(estimator: BaseEstimator, X: Floats) -> Shortcut | None:
    """A shortcut that is valid for exactly this classifier and these training rows, if any."""
    if k := voters(estimator):
        return lambda _, positions, y, queries: neighbour_vote(k, positions, y, queries)
    gamma = gram_gamma(estimator, X)
    return None if gamma is None else GrowingGram(estimator, gamma, X).predict
