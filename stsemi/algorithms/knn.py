"""The k-nearest-neighbors classifier that configs call `knn`."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.neighbors import KNeighborsClassifier

from stsemi.arrays import Floats
from stsemi.geometry.neighbors import vote_shares


class KNN(KNeighborsClassifier):
    """scikit-learn's nearest neighbors, with ties going to the class of the nearest neighbor.

    scikit-learn gives a tie to the first class, and with one label per class every vote is a tie.
    The configs' `knn` is `KNN(3)`. The parameters below are inherited from `KNeighborsClassifier`,
    as are those of its search: `algorithm`, `leaf_size`, `p`, `metric`, `metric_params` and
    `n_jobs`.

    Parameters
    ----------
    n_neighbors : int, default=5
        The number of neighbors that vote.
    weights : {"uniform", "distance"} or callable, default="uniform"
        How much each vote counts. With unequal weights the predictions are scikit-learn's.

    Examples
    --------
    >>> from stsemi import KNN
    >>> KNN(3).fit([[0], [5], [9]], ["a", "b", "c"]).predict([[1], [8]]).tolist()
    ['a', 'c']
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Remember the rows `X` and their classes `y`."""
        super().fit(X, y)
        self._codes = (
            None if self.outputs_2d_ else np.searchsorted(self.classes_, np.asarray(y).ravel())
        )
        return self

    def predict(self, X: ArrayLike) -> NDArray:
        """The class with the most votes."""
        if not self._has_uniform_votes():
            return super().predict(X)
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's share of the votes, in the order of `classes_`."""
        if not self._has_uniform_votes():
            return super().predict_proba(X)
        assert self._codes is not None
        votes = self._codes[self.kneighbors(X, return_distance=False).T]
        return vote_shares(votes, len(self.classes_))

    def _has_uniform_votes(self) -> bool:
        return self.weights in ("uniform", None) and getattr(self, "_codes", None) is not None
