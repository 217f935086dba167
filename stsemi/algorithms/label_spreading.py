"""Label spreading on a neighbor graph (Zhou et al. 2004)."""

import logging
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array, diags_array, eye_array
from scipy.sparse.csgraph import dijkstra
from sklearn.utils import check_scalar

from stsemi.algorithms.base import NEVER, SemiSupervisedClassifier
from stsemi.arrays import Bools, Floats, Ints
from stsemi.geometry.distances import distinct_rows
from stsemi.geometry.neighbors import break_ties, nearest_rows
from stsemi.labels import UNLABELED, class_order

_log = logging.getLogger(__name__)

# scikit-learn's own limits stop after a few edges, and before convergence if alpha is large.
_MAX_STEPS = 100_000
_TOLERANCE_PER_ROW = 1e-12


class SafeLabelSpreading(SemiSupervisedClassifier):
    """Label spreading on a neighbor graph, completed where no label arrives.

    Parameters
    ----------
    n_neighbors : int, default=7
        The neighbors of a row, itself included. At most half of the rows are used, because with
        all of them every new row would get the same prediction.
    alpha : float, default=0.2
        How much a row takes from its neighbors at each step, between 0 and 1.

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

    Notes
    -----
    - Without equal distances, a row that a label reaches gets what scikit-learn's `LabelSpreading`
      converges to.
    - Any other row copies the reached row that is nearest along the graph of distinct rows. If its
      part of that graph holds no label, it copies the nearest in space.
    - A new row gets the mean distribution of its `n_neighbors` nearest training rows.
    - Duplicate rows count equally as neighbors, and all get the mean of their distributions, so
      every label among them is used.
    - Distances are exact, and the rows' values settle ties, so the order of the rows has no effect.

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
        # The graph is over the unique rows, sorted by value, so the row order has no effect.
        first, group = distinct_rows(X)
        self._unique, self._counts = X[first], np.bincount(group)
        self._k = min(self.n_neighbors, len(X) // 2)
        others, lengths = nearest_rows(self._unique, min(self._k, len(first)) - 1)

        given = codes != UNLABELED
        self._class_order = class_order(codes[np.argsort(group, kind="stable")])
        initial = np.zeros((len(first), len(self.classes_)))
        np.add.at(initial, (group[given], codes[given]), 1 / self._counts[group[given]])
        spread = self._spread(self._neighbor_counts(np.c_[np.arange(len(first)), others]), initial)
        source, rounds = self._complete(spread.sum(axis=1) > 0, self._sparse(others, lengths))

        self._distributions = spread[source] / spread[source].sum(axis=1, keepdims=True)
        self.label_distributions_ = break_ties(self._distributions, self._class_order)[group]
        predicted = self.label_distributions_.argmax(axis=1)
        return np.where(given, codes, predicted), np.where(given, 0, rounds[group])

    def _sparse(self, nearest: Ints, values: NDArray) -> csr_array:
        """A sparse matrix with one column per unique row, and `values` in columns `nearest`."""
        starts = nearest.shape[1] * np.arange(len(nearest) + 1)
        shape = len(nearest), len(self._unique)
        return csr_array((values.ravel(), nearest.ravel(), starts), shape=shape)

    def _neighbor_counts(self, nearest: Ints) -> csr_array:
        """How many of each row's k nearest neighbors are duplicates of each unique row."""
        filled = self._counts[nearest].cumsum(axis=1).clip(max=self._k)
        return self._sparse(nearest, np.diff(filled, prepend=0))

    def _spread(self, neighbors: csr_array, initial: Floats) -> Floats:
        """The fixed point of Zhou's iteration over rows, averaged over duplicate rows."""
        edges = neighbors - eye_array(len(initial))  # a row is its own first neighbor
        degrees = self._counts @ edges / self._counts
        scale = diags_array(np.where(degrees > 0, degrees, 1) ** -0.5)
        step, spread = self.alpha * scale @ edges @ scale, initial
        for _ in range(_MAX_STEPS):
            previous, spread = spread, step @ spread + (1 - self.alpha) * initial
            if np.abs(spread - previous).sum() < _TOLERANCE_PER_ROW * len(initial):
                break
        return spread

    def _complete(self, is_reached: Bools, lengths: csr_array) -> tuple[Ints, Ints]:
        """For each unique row, the row whose distribution it takes, and its `labeled_iter_`."""
        reached = np.flatnonzero(is_reached)
        *_, source = dijkstra(
            lengths, directed=False, indices=reached, return_predecessors=True, min_only=True
        )
        rounds = np.select([is_reached, source >= 0], [1, 2], NEVER)
        linked, cut_off = np.flatnonzero(source >= 0), np.flatnonzero(source < 0)
        if n_rows := self._counts[cut_off].sum():
            _log.info("%d rows have no path to a label and copy the nearest row", n_rows)
            nearest, _ = nearest_rows(self._unique[linked], 1, self._unique[cut_off])
            source[cut_off] = source[linked[nearest[:, 0]]]
        return source, rounds

    def _probabilities(self, X: Floats) -> Floats:
        nearest, _ = nearest_rows(self._unique, min(self._k, len(self._unique)), X)
        mean = self._neighbor_counts(nearest) @ self._distributions / self._k
        return break_ties(mean, self._class_order)

    def _predict(self, X: Floats) -> NDArray:
        return self.classes_[self._probabilities(X).argmax(axis=1)]

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The mean distribution of each row's nearest training rows, in the order of `classes_`."""
        return self._probabilities(self._validated(X))
