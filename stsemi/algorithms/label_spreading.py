"""Label spreading on a neighbour graph (Zhou et al. 2004)."""

import logging
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse.csgraph import dijkstra
from sklearn.metrics import pairwise_distances_argmin
from sklearn.neighbors import NearestNeighbors
from sklearn.semi_supervised import LabelSpreading
from sklearn.utils import check_scalar

from stsemi.algorithms.base import SemiSupervisedClassifier, given_rounds
from stsemi.arrays import Floats, Ints
from stsemi.labels import UNLABELED

_log = logging.getLogger(__name__)

# scikit-learn's own limits stop after a few edges, and before convergence if alpha is large.
_MAX_STEPS = 100_000
_TOLERANCE_PER_ROW = 1e-12


class SafeLabelSpreading(SemiSupervisedClassifier):
    """scikit-learn's label spreading on a neighbour graph, completed where no label arrives.

    scikit-learn gives such a row the first class, and NaN to new rows near it. Here it copies the
    class distribution of the reached row that is nearest along the graph or, if its part of the
    graph holds no label, nearest in space.

    Parameters
    ----------
    n_neighbors : int, default=7
        The neighbours of a row, itself included. At most half of the rows are used, because with
        all of them every new row would get the same answer.
    alpha : float, default=0.2
        How much a row takes from its neighbours at each step, between 0 and 1.

    Attributes
    ----------
    label_distributions_ : ndarray of shape (n_samples, n_classes)
        Each training row's class distribution.
    labeled_iter_ : ndarray of shape (n_samples,)
        0 if the label was given, 1 if it was spread, 2 if it was copied along the graph, and -1 if
        the row's part of the graph holds no label.
    classes_ : ndarray of shape (n_classes,)
        The classes among the labeled rows.
    transduction_ : ndarray of shape (n_samples,)
        Each training row's given label, or else its likeliest class.

    References
    ----------
    D. Zhou, O. Bousquet, T. N. Lal, J. Weston and B. Schölkopf, "Learning with local and global
    consistency", 2004, as implemented by `sklearn.semi_supervised.LabelSpreading`.

    Examples
    --------
    >>> from stsemi import SafeLabelSpreading
    >>> X = [[0], [1], [2], [10], [11], [12], [20], [21], [22]]
    >>> model = SafeLabelSpreading(n_neighbors=3).fit(X, [0, -1, -1, 1, -1, -1, -1, -1, -1])
    >>> model.transduction_.tolist(), model.labeled_iter_.tolist()
    ([0, 0, 0, 1, 1, 1, 1, 1, 1], [0, 1, 1, 0, 1, 1, -1, -1, -1])
    """

    def __init__(self, *, n_neighbors: int = 7, alpha: float = 0.2):
        self.n_neighbors = n_neighbors
        self.alpha = alpha

    def check_parameters(self) -> None:
        check_scalar(self.n_neighbors, "n_neighbors", Integral, min_val=1)
        if not 0 < check_scalar(self.alpha, "alpha", Real) < 1:
            raise ValueError(f"alpha must be above 0 and below 1, not {self.alpha!r}.")

    def _learn(self, X: Floats, codes: Ints) -> tuple[Ints, Ints]:
        k = min(self.n_neighbors, len(X) // 2)
        self._index = NearestNeighbors(n_neighbors=k).fit(X)
        spreading = LabelSpreading(
            "knn",
            n_neighbors=k,
            alpha=self.alpha,
            max_iter=_MAX_STEPS,
            tol=_TOLERANCE_PER_ROW * len(X),
        )
        spread = spreading.fit(X, codes).label_distributions_
        reached = np.flatnonzero(spread.any(axis=1))
        rounds, source = given_rounds(codes), np.arange(len(X))
        rounds[np.setdiff1d(reached, np.flatnonzero(rounds == 0))] = 1

        if len(reached) < len(X):
            graph = self._index.kneighbors_graph(X, mode="distance")
            *_, source = dijkstra(
                graph, directed=False, indices=reached, return_predecessors=True, min_only=True
            )
            source[reached] = reached  # equal rows are as near as the row itself
            linked, cut_off = np.flatnonzero(source >= 0), np.flatnonzero(source < 0)
            rounds[np.setdiff1d(linked, reached)] = 2
            if len(cut_off):
                _log.info("%d rows have no path to a label and copy the nearest row", len(cut_off))
                # The same distance as "euclidean", whose dot products fail far from the origin.
                nearest = pairwise_distances_argmin(X[cut_off], X[linked], metric="minkowski")
                source[cut_off] = source[linked[nearest]]

        self.label_distributions_ = spread[source]
        return np.where(codes == UNLABELED, spread[source].argmax(axis=1), codes), rounds

    def _shares(self, X: Floats) -> Floats:
        nearest = self._index.kneighbors(X, return_distance=False)
        return self.label_distributions_[nearest].mean(axis=1)

    def _predict(self, X: Floats) -> NDArray:
        return self.classes_[self._shares(X).argmax(axis=1)]

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The mean distribution of each row's nearest training rows, in the order of `classes_`."""
        return self._shares(self._validated(X))
