"""Cheaper ways to get what a refitted classifier would predict, for the papers' two slow ones.

A shortcut answers None where it is not sure or not faster, and the classifier is then refitted.
"""

from typing import Protocol

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.neighbors import KNeighborsClassifier

from stsemi.algorithms.gram import GrowingGram, gram_gamma
from stsemi.algorithms.neighbour_vote import NeighbourVote
from stsemi.arrays import Floats, Ints


class Shortcut(Protocol):
    def predict(self, rows: Ints, X: Floats, y: Ints, queries: Floats) -> Ints | None:
        """Predict `queries` from L = (`rows`, `X`, `y`), which only ever grows at its end."""


def shortcut_for(estimator: BaseEstimator, X: Floats, n_classes: int) -> Shortcut | None:
    """A shortcut that is valid for exactly this classifier and these training rows, if any."""
    if type(estimator) is KNeighborsClassifier:
        is_euclidean = estimator.metric == "euclidean" or (estimator.metric, estimator.p) == (
            "minkowski",
            2,
        )
        if is_euclidean and estimator.weights == "uniform" and not estimator.metric_params:
            corner = np.maximum(X.max(axis=0), -X.min(axis=0))  # of the rows' bounding box
            return NeighbourVote(estimator.n_neighbors, n_classes, 1e-12 * (corner**2).sum())
    gamma = gram_gamma(estimator, X)
    return None if gamma is None else GrowingGram(estimator, gamma, X)
