"""What a refitted nearest-neighbour classifier would predict, from one scan of L."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator
from sklearn.neighbors import KNeighborsClassifier

from stsemi.arrays import Floats, Ints
from stsemi.geometry.vote import find_nearest, tally

#: Past this many steps, scikit-learn's neighbour search repays its overhead.
_MAX_VOTE_WORK = 25_000_000


def voters(estimator: BaseEstimator) -> int | None:
    """The k of a plain, Euclidean and unweighted `KNeighborsClassifier`."""
    if type(estimator) is not KNeighborsClassifier or estimator.metric_params:
        return None
    is_euclidean = estimator.metric == "euclidean" or (
        estimator.metric == "minkowski" and estimator.p == 2
    )
    return estimator.n_neighbors if is_euclidean and estimator.weights == "uniform" else None


def neighbour_vote(k: int, X: Floats, y: Ints, queries: Floats) -> Ints | None:
    """The class that the `k` nearest rows of (`X`, `y`) give each query.

    None where that hangs on how equal distances are ordered, or would not be faster.
    """
    k, n_classes = min(k, len(X)), y.max() + 1
    if len(queries) > 4 and len(queries) * len(X) * (X.shape[1] + 8 * k + 16) > _MAX_VOTE_WORK:
        return None
    nearest = find_nearest(X, queries, k + 1)
    winners = tally(y[nearest.rows[:k]], n_classes).argmax(axis=1)
    if (tied := nearest.is_tied).any():
        squared = cdist(queries[tied], X, "sqeuclidean")
        if not _is_decided(squared, y, k, nearest.slack):
            return None
    return winners


def _is_decided(squared: Floats, y: Ints, k: int, slack: float) -> bool:
    """Whether each query's winner is the same for any order of its nearly equal distances."""
    n_classes = y.max() + 1
    kth = np.partition(squared, k - 1, axis=1)[:, k - 1]
    query, row = np.divmod(np.flatnonzero(squared <= (kth + slack)[:, None]), len(y))
    on_border = squared[query, row] >= kth[query] - slack
    counts = np.zeros((2, len(squared), n_classes))
    np.add.at(counts, (on_border.astype(np.intp), query, y[row]), 1)
    inside, border = counts

    # The border's rows compete for the remaining seats. A draw goes to the first class.
    seats = k - inside.sum(axis=1, keepdims=True)
    rivals = border.sum(axis=1, keepdims=True) - border
    inside -= np.arange(n_classes) / n_classes
    fewest = inside + np.maximum(seats - rivals, 0)
    most = inside + np.minimum(seats, border)
    return bool((most >= fewest.max(axis=1, keepdims=True)).sum() == len(squared))
