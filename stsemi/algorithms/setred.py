"""Self-training with editing (Li and Zhou 2005)."""

from collections.abc import Iterator
from math import ceil
from numbers import Integral

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar

from stsemi.algorithms.base import Seed, check_share
from stsemi.algorithms.self_labeling import SelfLabeling
from stsemi.algorithms.st_dp_cew import agreeing_with_neighbours
from stsemi.algorithms.state import Batch, State
from stsemi.arrays import Ints


class SETRED(SelfLabeling):
    """Self-training in which a confident row joins L only if it has significantly few cut edges.

    Each round draws a pool from U and proposes its surest rows of each class, in the proportions
    of the given labels. A rejected row stays in U and may be proposed again.

    Parameters
    ----------
    estimator : classifier, default=None
        The base classifier, which is cloned. None means 3 nearest neighbours, or 1 if a class
        has a single label. It needs `predict_proba` or `decision_function`.
    theta : float, default=0.1
        The level of the one-sided test, at most 0.5.
    rounds : int, default=40
        The most rounds. Each proposes 1 / `rounds` of the initial U, and at least a row a class.
    pool : float, default=0.25
        The size of the pool, as a share of the initial U.
    random_state : int, RandomState or None, default=None
        Seeds the pools, and every `random_state` in `estimator` that is unset.

    Notes
    -----
    The paper was not at hand; this follows the descriptions in the R package ssc (`theta`) and in
    sslearn (`rounds`, `pool`). The readings: the number of rows proposed, on which implementations
    differ; a pool drawn anew in each round; and the graph, weights and class shares of `STDPCEW`.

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
        pool: float = 0.25,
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
        initial = len(state.unlabeled)
        shares = np.bincount(state.labeled.y) / len(state.labeled.y)
        quotas = [max(1, round(share * initial / self.rounds)) for share in shares]
        for _ in range(self.rounds):
            pool = state.rng.permutation(state.unlabeled)[: ceil(self.pool * initial)]
            if not len(pool):
                return
            pool = state.ranked(pool)
            codes = state.predict(pool)
            yield np.concatenate([pool[codes == code][:quota] for code, quota in enumerate(quotas)])

    def admit(self, state: State, batch: Batch) -> Batch:
        return agreeing_with_neighbours(state, batch, self.theta, "left")
