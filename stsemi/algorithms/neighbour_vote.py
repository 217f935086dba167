"""What a refitted nearest-neighbour classifier would predict, from one scan of L."""

import numpy as np
from scipy.spatial.distance import cdist

from stsemi.arrays import Floats, Ints

#: Past this many coordinate differences, scikit-learn's neighbour search repays its overhead.
_MAX_VOTE_WORK = 4_000_000


class NeighbourVote:
    """The nearest neighbours' vote, unless it hangs on how equal distances are ordered."""

    def __init__(self, k: int, n_classes: int, tolerance: float):
        self._k = k
        self._n_classes = n_classes
        self._tolerance = tolerance

    def predict(self, rows: Ints, X: Floats, y: Ints, queries: Floats) -> Ints | None:
        if len(queries) > 4 and len(queries) * len(X) * (X.shape[1] + 8) > _MAX_VOTE_WORK:
            return None
        k = min(self._k, len(X))
        squared = cdist(queries, X, "sqeuclidean")
        kth = np.partition(squared, k - 1, axis=1)[:, k - 1]
        query, row = np.divmod(np.flatnonzero(squared <= (kth + self._tolerance)[:, None]), len(X))
        on_border = squared[query, row] >= kth[query] - self._tolerance
        counts = np.zeros((2, len(queries), self._n_classes))
        np.add.at(counts, (on_border.astype(np.intp), query, y[row]), 1)
        inside, border = counts

        # The border's rows compete for the remaining seats. A draw goes to the first class.
        seats = k - inside.sum(axis=1, keepdims=True)
        rivals = border.sum(axis=1, keepdims=True) - border
        inside -= np.arange(self._n_classes) / self._n_classes
        fewest = inside + np.maximum(seats - rivals, 0)
        most = inside + np.minimum(seats, border)
        contenders = most >= fewest.max(axis=1, keepdims=True)
        return fewest.argmax(axis=1) if contenders.sum() == len(queries) else None
