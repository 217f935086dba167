"""The three successive confirmation rule (Wang et al. 2025)."""

from collections.abc import Iterator

import numpy as np

from stsemi.algorithms.self_labeling import Batch, SelfLabeling, State, until_none_joins
from stsemi.arrays import Bools, Ints
from stsemi.geometry.neighbors import count_in_balls

#: The radii of a row's balls, as multiples of its mean distance to L.
SCALES = np.array([1.25, 1.15, 1.05, 0.95, 0.85, 0.75])


class STTSC(SelfLabeling):
    """Self-training on the rows whose label is confirmed by the majority of L around them.

    Each round labels all of U. Six balls are drawn around a row, which shrink from 1.25 to 0.75
    times its mean distance to L. The first class to lead among the labeled rows of three balls in
    succession is confirmed, and the row joins L if that is its predicted class. The rounds end
    when no row joins.

    Parameters
    ----------
    estimator : classifier, default=None
        The base classifier, which is cloned. None means 3 nearest neighbours, or 1 if a class
        has a single label.
    random_state : int, RandomState or None, default=None
        Seeds every `random_state` in `estimator` that is unset.

    Notes
    -----
    The balls hold much of L, so they favour the largest class.

    The paper was not at hand; this follows its abstract and the MATLAB code at
    github.com/511lab/STTSC. The readings:

    - The base classifier takes the place of the authors' 3 nearest neighbours.
    - If no class leads three times, the smallest ball that is not empty decides, as in the code.
    - In a draw, every tied class leads. The code gives it to the first class, so that its result
      depends on the classes' names.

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
    thrice = leads[:-2] & leads[1:-1] & leads[2:]
    has_run = thrice.any(axis=2)
    in_first_run = thrice[has_run.argmax(axis=0), rows, labels]
    smallest = leads.any(axis=2).sum(axis=0) - 1
    return np.where(has_run.any(axis=0), in_first_run, leads[smallest, rows, labels])
