"""Standard self-training: the most confident rows first (Yarowsky 1995)."""

from collections.abc import Iterator
from math import ceil

import numpy as np
from sklearn.base import BaseEstimator

from stsemi.algorithms.base import Seed, check_share
from stsemi.algorithms.self_labeling import SelfLabeling, State
from stsemi.arrays import Ints


class SelfTraining(SelfLabeling):
    """Self-training: the most confident predictions join L as pseudo-labels, until none is left.

    Parameters
    ----------
    estimator : classifier, default=None
        The base classifier, which is cloned. None means 3 nearest neighbors, or 1 if a class
        has a single label. It needs `predict_proba` or `decision_function`.
    share : float, default=0.1
        The share of the initial U that joins in each round, rounded up. Equally confident rows
        go in row order.
    random_state : int, RandomState or None, default=None
        Seeds every `random_state` in `estimator` that is unset.

    References
    ----------
    D. Yarowsky, "Unsupervised word sense disambiguation rivaling supervised methods", ACL 1995.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from stsemi import SelfTraining
    >>> model = SelfTraining(LogisticRegression()).fit([[0], [4], [8], [9]], [0, -1, -1, 1])
    >>> model.labeled_iter_.tolist()
    [0, 2, 1, 0]
    """

    _reads_features = False

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        share: float = 0.1,
        random_state: Seed = None,
    ):
        super().__init__(estimator, random_state=random_state)
        self.share = share

    def check_parameters(self) -> None:
        check_share(self.share, "share")

    def select(self, state: State) -> Iterator[Ints]:
        per_round = max(1, ceil(round(self.share * len(state.unlabeled), 9)))
        remaining = state.unlabeled
        while len(remaining) > per_round:
            ranked = state.ranked(remaining)
            yield ranked[:per_round]
            remaining = np.sort(ranked[per_round:])
        yield remaining
