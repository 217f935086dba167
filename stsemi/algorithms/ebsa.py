"""Self-training with editing by a ball around each class mean (Li, Wang et al. 2023)."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar

from stsemi.algorithms.base import Seed
from stsemi.algorithms.self_labeling import Batch, SelfLabeling, State, until_none_joins
from stsemi.arrays import Bools, Floats, Ints
from stsemi.geometry.distances import RADIUS_TOLERANCE, check_measurable
from stsemi.labels import class_order


class EBSA(SelfLabeling):
    """Self-training on the rows that lie near the center of a class.

    A row joins L if it lies in the stable region of its predicted class, which is a ball around
    that class's mean.

    Parameters
    ----------
    estimator : classifier, default=None
        The base classifier, which is cloned. None means 3 nearest neighbors, or 1 if a class
        has a single label. The authors use a decision tree.
    edit : bool, default=False
        What becomes of a row in the stable region of another class than its predicted one. If
        false it stays in U, as in the authors' code. If true it joins L with the region's class.
    random_state : int, RandomState or None, default=None
        Seeds every `random_state` in `estimator` that is unset.

    Notes
    -----
    This follows the MATLAB code at github.com/511lab/EBSA.

    - The code has an editing step, but gives it only rows that already have the region's class.
    - On unbalanced data, `edit=True` can add many wrong rows to a rare class. A label in L is
      never edited.
    - A row at which two balls touch keeps its predicted class, if that is one of the two.
    - Classes with the same mean have balls of radius 0. The code measures to the next mean.

    References
    ----------
    B. Li, J. Wang, Z. Yang, J. Yi and F. Nie, "Fast semi-supervised self-training algorithm based
    on data editing", Information Sciences 626 (2023) 293-314.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> from stsemi import EBSA
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> EBSA(SVC()).fit(X, [0, -1, -1, -1, -1, 1]).transduction_.tolist()
    [0, 0, 0, 1, 1, 1]
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        edit: bool = False,
        random_state: Seed = None,
    ):
        super().__init__(estimator, random_state=random_state)
        self.edit = edit

    def check_parameters(self) -> None:
        check_scalar(self.edit, "edit", (bool, np.bool_))

    def select(self, state: State) -> Iterator[Ints]:
        return until_none_joins(state)

    def admit(self, state: State, batch: Batch) -> Batch:
        X, y, _ = state.with_batch(batch)
        inside = in_stable_balls(X, y, batch.X)
        agrees = inside[np.arange(len(inside)), batch.y]
        order = class_order(state.given.y)
        labels = np.where(agrees, batch.y, order[inside[:, order].argmax(axis=1)])
        return batch._replace(y=labels).keep(inside.any(axis=1) if self.edit else agrees)


def in_stable_balls(X: Floats, labels: Ints, queries: Floats) -> Bools:
    """Whether each query is in each class's stable region, of shape (queries, classes)."""
    check_measurable(X, queries)
    centres = np.array([X[labels == code].mean(axis=0) for code in range(labels.max() + 1)])
    gaps = cdist(centres, centres)
    np.fill_diagonal(gaps, np.inf)
    return cdist(queries, centres) <= gaps.min(axis=1) / 2 * RADIUS_TOLERANCE
