"""What a refitted nearest-neighbour classifier would predict, from one scan of L."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator
from sklearn.neighbors import KNeighborsClassifier

from stsemi.arrays import Floats, Ints
from stsemi.geometry.vote import find_nearest, rounding_slack, tally

#: Past this many steps, scikit-learn's tree repays its overhead.
_MAX_WORK = 40_000_000
#: With more features than this it has no tree, and wins only past this many steps, by its threads.
_MAX_TREE_WIDTH, _MAX_WIDE_WORK = 15, 1_500_000_000
#: Each neighbour costs a pass over the distances, where scikit-learn keeps a heap.
MAX_LIST_LENGTH = 10
#: The exact distances of this many pairs take as long as a refit.
MAX_TIED_PAIRS = 500_000
#: For a deep tree's small waves, exact distances beat both a refit and a rough first pass.
_FEW_QUERIES = 4


def voters(estimator: BaseEstimator) -> int | None:
    """The k of a plain, Euclidean and unweighted `KNeighborsClassifier`."""
    if type(estimator) is not KNeighborsClassifier or estimator.metric_params:
        return None
    is_euclidean = estimator.metric == "euclidean" or (
        estimator.metric == "minkowski" and estimator.p == 2
    )
    is_plain = is_euclidean and estimator.weights == "uniform" and estimator.n_neighbors
    return int(estimator.n_neighbors) if is_plain else None


def neighbour_vote(k: int, X: Floats, y: Ints, queries: Floats) -> Ints | None:
    """The class that the `k` nearest rows of (`X`, `y`) give each query.

    None where that hangs on how equal distances are ordered, or would not be faster.
    """
    k, pairs, width = min(k, len(X)), len(queries) * len(X), X.shape[1]
    if len(queries) <= _FEW_QUERIES:
        return _settled(k, X, y, queries)
    most = _MAX_WORK if width <= _MAX_TREE_WIDTH or k > MAX_LIST_LENGTH else _MAX_WIDE_WORK
    if pairs * (width + 8 * k + 16) > most:
        return None
    nearest = find_nearest(X, queries, k + 1, np.float32)
    winners = tally(y[nearest.rows[:k]], y.max() + 1).argmax(axis=1)
    if (tied := nearest.is_tied).any():
        if tied.sum() > _FEW_QUERIES and tied.sum() * len(X) > MAX_TIED_PAIRS:
            return None
        if (settled := _settled(k, X, y, queries[tied])) is None:
            return None
        winners[tied] = settled
    return winners


def _settled(k: int, X: Floats, y: Ints, queries: Floats) -> Ints | None:
    """The winners, if they are the same for any order of nearly equal distances."""
    squared, slack = cdist(queries, X, "sqeuclidean"), rounding_slack(X, queries, np.float64)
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
    contenders = most >= fewest.max(axis=1, keepdims=True)
    return fewest.argmax(axis=1) if (contenders.sum(axis=1) == 1).all() else None
