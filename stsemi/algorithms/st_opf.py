"""Self-training along an optimum-path forest (Li and Zhu 2019)."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from stsemi.algorithms.self_labeling import SelfLabeling, State
from stsemi.arrays import Bools, Floats, Ints
from stsemi.geometry.density import waves
from stsemi.geometry.distances import Bounds, check_measurable, report_progress
from stsemi.labels import UNLABELED

#: After every so many rows, those whose cost cannot decrease are dropped from the search.
REFRESH_ROWS = 512


class STOPF(SelfLabeling):
    """Self-training along an optimum-path forest whose roots are the labeled rows.

    Parameters
    ----------
    estimator : classifier, default=None
        The base classifier, which is cloned. None means 3 nearest neighbors, or 1 if a class
        has a single label.
    random_state : int, RandomState or None, default=None
        Seeds every `random_state` in `estimator` that is unset.

    Notes
    -----
    This follows the MATLAB code at github.com/msgljn/STOPF. Many paths share their longest step.
    Rows are visited in order of that cost and then by row order, and a row keeps the first
    predecessor that offered its final cost. The forest takes quadratic time and linear memory.

    References
    ----------
    J. Li and Q. Zhu, "Semi-supervised self-training method based on an optimum-path forest", IEEE
    Access 7 (2019) 36388-36399, doi:10.1109/ACCESS.2019.2903839.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> from stsemi import STOPF
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> STOPF(SVC()).fit(X, [0, -1, -1, -1, -1, 1]).labeled_iter_.tolist()
    [0, 1, 2, 2, 1, 0]
    """

    def select(self, state: State) -> Iterable[Ints]:
        roots = state.y != UNLABELED
        return waves(optimum_path_forest(state.X, roots).parent, roots)


class Forest(NamedTuple):
    """Each row's predecessor on its best path (-1 for a root), and that path's longest step."""

    parent: Ints
    cost: Floats


def optimum_path_forest(X: Floats, roots: Bools) -> Forest:
    """Join every row to one of the `roots` by a path whose longest step is as short as can be.

    This is Dijkstra's algorithm for minimax paths. Equal costs go by row order, and of equally good
    predecessors a row keeps the first that was visited. Time is quadratic in the rows, and memory
    linear. A step is measured exactly only if its lower bound could improve a path.
    """
    check_measurable(X)
    parent = np.full(len(X), -1, dtype=np.intp)
    cost = np.where(roots, 0.0, np.inf)
    queue = cost.copy()
    bounds = Bounds(X)
    for n_visited in range(len(X)):
        row = queue.argmin()
        queue[row] = np.inf
        if n_visited % REFRESH_ROWS == 0:
            remaining = np.flatnonzero(cost > cost[row])
            lower_from, limit = bounds.lower_to(remaining), bounds.squared(cost[remaining])
        indices = np.flatnonzero(lower_from(np.array([row]))[0] <= limit)
        indices = indices[cost[remaining[indices]] > cost[row]]
        if len(indices):
            candidates = remaining[indices]
            new_cost = np.maximum(cdist(X[row : row + 1], X[candidates])[0], cost[row])
            is_better = new_cost < cost[candidates]
            improved, new_cost = candidates[is_better], new_cost[is_better]
            cost[improved], queue[improved], parent[improved] = new_cost, new_cost, row
            limit[indices[is_better]] = bounds.squared(new_cost)
        report_progress(n_visited + 1, len(X), pairs=len(X) ** 2, stage="optimum paths")
    return Forest(parent, cost)
