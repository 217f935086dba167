"""Self-training guided by semi-supervised fuzzy c-means (Gan et al. 2013)."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator

from stsemi.algorithms.base import Seed, check_share
from stsemi.algorithms.self_labeling import SelfLabeling, State
from stsemi.arrays import Floats, Ints
from stsemi.geometry.distances import check_measurable
from stsemi.labels import class_order

_MAX_STEPS = 100
_TOLERANCE = 1e-5
_THRESHOLD_STEP = 0.1


class STFCM(SelfLabeling):
    """Self-training on the rows that clearly belong to one fuzzy cluster.

    Parameters
    ----------
    estimator : classifier, default=None
        The base classifier, which is cloned. None means 3 nearest neighbors, or 1 if a class
        has a single label.
    threshold : float, default=None
        The membership that a row must reach. None means 1 / classes, which every row reaches.
    random_state : int, RandomState or None, default=None
        Seeds every `random_state` in `estimator` that is unset.

    Notes
    -----
    The fuzzifier is 2, and the centers start at the class means. J. Li's MATLAB code at
    github.com/msgljn/LC-SSC clusters differently: it starts from random centers, gives labeled rows
    no weight in them, and divides by distances where fuzzy c-means divides by their squares.

    References
    ----------
    H. Gan, N. Sang, R. Huang, X. Tong and Z. Dan, "Using clustering analysis to improve
    semi-supervised classification", Neurocomputing 101 (2013) 290-298.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> from stsemi import STFCM
    >>> model = STFCM(SVC(), threshold=0.9).fit([[0], [1], [5], [9], [10]], [0, -1, -1, -1, 1])
    >>> model.labeled_iter_.tolist()
    [0, 1, 2, 1, 0]
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        threshold: float | None = None,
        random_state: Seed = None,
    ):
        super().__init__(estimator, random_state=random_state)
        self.threshold = threshold

    def check_parameters(self) -> None:
        if self.threshold is not None:
            check_share(self.threshold, "threshold")

    def select(self, state: State) -> Iterator[Ints]:
        remaining = state.unlabeled
        if self.threshold is None or self.threshold <= 1 / state.n_classes:
            yield remaining  # memberships sum to 1, so the largest is at least 1 / classes
            return
        # Rounding in the sums over the classes must not depend on their names.
        ranks = np.argsort(class_order(state.given.y))
        while len(remaining):
            top = memberships(state.labeled.X, ranks[state.labeled.y], state.X[remaining]).max(
                axis=1
            )
            threshold = self.threshold
            while (below := top < threshold).all():
                threshold -= _THRESHOLD_STEP
            yield remaining[~below]
            remaining = remaining[below]


def memberships(labeled: Floats, labels: Ints, unlabeled: Floats) -> Floats:
    """Each unlabeled row's membership of each class's cluster, with fuzzifier 2.

    The centers start at the class means, and a labeled row belongs wholly to its class.
    """
    check_measurable(labeled, unlabeled)
    fixed = np.eye(labels.max() + 1)[labels]
    fixed_sums, fixed_weights = fixed.T @ labeled, fixed.sum(axis=0)
    current = _update_memberships(unlabeled, fixed_sums / fixed_weights[:, None])
    for _ in range(_MAX_STEPS):
        weights = current**2
        totals = fixed_weights + weights.sum(axis=1)
        centres = (fixed_sums + weights @ unlabeled) / totals[:, None]
        previous, current = current, _update_memberships(unlabeled, centres)
        if np.abs(current - previous).max() < _TOLERANCE:
            break
    return current.T


def _update_memberships(X: Floats, centres: Floats) -> Floats:
    squared = cdist(centres, X, "sqeuclidean")
    # A row that lies on a center belongs to it alone.
    closeness = np.divide(
        squared.min(axis=0), squared, out=np.ones_like(squared), where=squared > 0
    )
    return closeness / closeness.sum(axis=0)
