"""Self-training with editing (Li and Zhou 2005)."""

from collections.abc import Iterator
from math import ceil
from numbers import Integral
from statistics import NormalDist

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar

from stsemi.algorithms.base import Seed, check_share, class_quotas, first_of_each_class
from stsemi.algorithms.self_labeling import Batch, SelfLabeling, State
from stsemi.arrays import Ints
from stsemi.geometry.cut_edges import CutEdges

#: For each row to select, this many of the most confident rows are searched first.
_SHORTLIST = 50


class SETRED(SelfLabeling):
    """Self-training in which a confident row joins L only if it has significantly few cut edges.

    A cut edge joins two graph neighbors that have different labels.

    Parameters
    ----------
    estimator : classifier, default=None
        The base classifier, which is cloned. None means 3 nearest neighbors, or 1 if a class
        has a single label. It needs `predict_proba` or `decision_function`.
    theta : float, default=0.1
        The level of the one-sided test, at most 0.5.
    rounds : int, default=40
        The maximum number of rounds.
    pool : float, default=1.0
        Each round chooses among a random sample of this share of the initial U.
    random_state : int, RandomState or None, default=None
        Seeds the pools, the order of equally confident rows, and every `random_state` in
        `estimator` that is unset.

    Notes
    -----
    - The edge weights depend on the scale of the features.
    - The statistic, and the rule for a row with no cut edge, are those of the R package ssc.
      KEEL's observed value does not count cut edges.
    - The test is at the level `theta`, as in ModSSC. ssc halves it, so its 0.2 is our 0.1.
    - ssc has 50 rounds, and also stops once 70% of U is in L.
    - As in KEEL, a row is proposed only for its predicted class. ssc fills a class's quota even
      with rows that are predicted as another class.
    - With a single label per class, the first row that joins can make 3 nearest neighbors predict
      its class from then on.

    References
    ----------
    M. Li and Z.-H. Zhou, "SETRED: self-training with editing", PAKDD 2005, LNCS 3518, 611-621,
    doi:10.1007/11430919_71.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> from stsemi import SETRED
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> SETRED(SVC(), random_state=0).fit(X, [0, -1, -1, -1, -1, 1]).transduction_.tolist()
    [0, 0, 0, 1, 1, 1]
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        theta: float = 0.1,
        rounds: int = 40,
        pool: float = 1.0,
        random_state: Seed = None,
    ):
        super().__init__(estimator, random_state=random_state)
        self.theta = theta
        self.rounds = rounds
        self.pool = pool

    def check_parameters(self) -> None:
        check_share(self.theta, "theta", whole=0.5)
        check_scalar(self.rounds, "rounds", Integral, min_val=1)
        check_share(self.pool, "pool")

    def select(self, state: State) -> Iterator[Ints]:
        remaining, quotas = state.unlabeled, class_quotas(state.labeled.y)
        pool_size = ceil(self.pool * len(remaining))
        for _ in range(self.rounds):
            # Shuffled, or in a table sorted by class the ties would go to one class's rows.
            pool = state.rng.permutation(remaining)[:pool_size]
            proposed = _most_confident(state, pool, quotas)
            yield proposed
            if not len(remaining := np.setdiff1d(remaining, proposed, assume_unique=True)):
                return

    def admit(self, state: State, batch: Batch) -> Batch:
        given = state.given.y
        edges = CutEdges(*state.with_batch(batch))
        u = edges.statistic(np.bincount(given) / len(given))
        # With few edges, the normal approximation puts the critical weight below 0.
        return batch.keep((u <= NormalDist().inv_cdf(self.theta)) | (edges.cut_share() == 0))


def _most_confident(state: State, pool: Ints, quotas: Ints) -> Ints:
    """Each class's most confident rows. Usually only the top of the ranking must be predicted."""
    ranked = state.ranked(pool)
    indices = first_of_each_class(state.predict(ranked[: _SHORTLIST * quotas.sum()]), quotas)
    if len(indices) < quotas.sum():
        indices = first_of_each_class(state.predict(ranked), quotas)
    return ranked[indices]
