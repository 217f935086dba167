"""Self-training with the three successive confirmation rule (Wang et al. 2025)."""

from collections.abc import Iterator

import numpy as np

from stsemi.algorithms.self_labeling import Batch, SelfLabeling, State, until_none_joins
from stsemi.arrays import Bools, Floats, Ints
from stsemi.geometry.distances import RADIUS_TOLERANCE, check_measurable, map_blocks

#: The radii of a row's balls, as multiples of its mean distance to L.
SCALES = np.array([1.25, 1.15, 1.05, 0.95, 0.85, 0.75])
_BLOCK_PAIRS = 2**19


class STTSC(SelfLabeling):
    """Self-training on the rows whose label is confirmed by the majority of L around them.

    The labeled rows are counted in balls of decreasing radius, and a class must lead in three
    successive ones.

    Parameters
    ----------
    estimator : classifier, default=None
        The base classifier, which is cloned. None means 3 nearest neighbors, or 1 if a class
        has a single label.
    random_state : int, RandomState or None, default=None
        Seeds every `random_state` in `estimator` that is unset.

    Notes
    -----
    This follows the MATLAB code at github.com/511lab/STTSC.

    - If no class leads three times, the smallest ball that is not empty decides, as in the code.
    - In a tie, every tied class leads. The code gives it to the first class, so that its result
      depends on the classes' names.
    - A round takes time in proportion to |U| × |L|, and linear memory.

    References
    ----------
    J. Wang, W. Zhao, Q. Shang and F. Nie, "A parameter-free self-training algorithm based on the
    three successive confirmation rule", Engineering Applications of Artificial Intelligence 144
    (2025) 110165.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> from stsemi import STTSC
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> STTSC(SVC()).fit(X, [0, -1, -1, -1, -1, 1]).transduction_.tolist()
    [0, 0, 0, 1, 1, 1]
    """

    def select(self, state: State) -> Iterator[Ints]:
        return until_none_joins(state)

    def admit(self, state: State, batch: Batch) -> Batch:
        counts = count_in_balls(state.labeled.X, state.labeled.y, batch.X, SCALES)
        return batch.keep(is_confirmed(counts, batch.y))


def is_confirmed(counts: Ints, labels: Ints) -> Bools:
    """Whether each row's label is confirmed by `counts`, of shape (balls, rows, classes)."""
    rows, most = np.arange(len(labels)), counts.max(axis=2, keepdims=True)
    leads = (counts == most) & (most > 0)
    leads_three = leads[:-2] & leads[1:-1] & leads[2:]
    has_run = leads_three.any(axis=2)
    in_first_run = leads_three[has_run.argmax(axis=0), rows, labels]
    smallest = leads.any(axis=2).sum(axis=0) - 1
    return np.where(has_run.any(axis=0), in_first_run, leads[smallest, rows, labels])


def count_in_balls(X: Floats, labels: Ints, queries: Floats, scales: Floats) -> Ints:
    """Each class's rows in balls around each query, of shape (scales, queries, classes).

    The radii are `scales` times the query's mean distance to `X`. Every class must have a row.
    """
    check_measurable(X, queries)
    order = np.argsort(labels)
    starts = np.searchsorted(labels[order], np.arange(labels.max() + 1))
    # Center the data, because dot products are imprecise far from the origin.
    origin = np.median(X[:: max(1, len(X) // 32)], axis=0)
    rows = X[order] - origin
    norms = np.einsum("ij,ij->i", rows, rows)
    step = max(16, _BLOCK_PAIRS // len(X))

    def count(start: int) -> Ints:
        block = queries[start : start + step] - origin
        table = (-2 * block) @ rows.T
        table += norms
        table += np.einsum("ij,ij->i", block, block)[:, None]
        np.sqrt(table.clip(min=0, out=table), out=table)
        mean = table.mean(axis=1, keepdims=True) * RADIUS_TOLERANCE
        return np.array(
            [np.add.reduceat(table <= scale * mean, starts, 1, np.int32) for scale in scales]
        )

    blocks, pairs = range(0, len(queries), step), len(X) * len(queries)
    return np.hstack(list(map_blocks(count, blocks, pairs=pairs, stage="balls")))
