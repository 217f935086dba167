"""Density-peak self-training with synthetic examples (our own method)."""

from collections.abc import Iterable

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar

from stsemi.algorithms.base import Seed, class_members, first_of_each_class
from stsemi.algorithms.learner import Learner
from stsemi.algorithms.self_labeling import Batch, State
from stsemi.algorithms.st_dp import STDP
from stsemi.arrays import Bools, Floats, Ints, Rows
from stsemi.geometry.density import Percent
from stsemi.geometry.neighbors import nearest_rows
from stsemi.labels import UNLABELED

#: The share of the candidate rows that may join L.
_SHARE = 0.5
_NEIGHBORS = 3


class STDPSEG(STDP):
    """ST-DP that learns from synthetic examples, and from the most confident half of each wave.

    This is stsemi's own method, and not SEG-SSC. A row's synthetic example is a random point on the
    line from it to a given row of its class.

    Parameters
    ----------
    estimator : classifier, default=None
        The base classifier, which is cloned. None means 3 nearest neighbors, or 1 if a class
        has a single label.
    percent : float or "auto", default=2.0
        The percentage of all pairs of rows that lie within the density cutoff. "auto" uses a
        kernel density that needs no setting; see `density_peaks`.
    approximate : bool, default=False
        Above 20,000 rows, build an approximate tree, which is faster; see `density_peaks`.
    semi_supervised : bool, default=True
        False gives the control: the base classifier on the given rows and, for the same
        `random_state`, the same examples of them, with no unlabeled row.
    random_state : int, RandomState or None, default=None
        Seeds the examples, and every `random_state` in `estimator` that is unset.

    Notes
    -----
    - A row's confidence is higher the nearer it is to its class in L, relative to the nearest other
      class. Its distance to a class is the mean of those to the 3 nearest members. So the base
      classifier needs no probabilities.
    - A class's pseudo-labels are at most half its given share of all the candidates so far,
      rounded up. A rejected row is not offered again, and the traversal continues through it.
    - A class's only given row is its own example. Without unlabeled rows there are no examples.
    - Only numbers move. An example has its row's text, missing values and categories; see
      `State.movable`.
    - The given rows' examples appear in no attribute, count or trace. A row that joined L counts
      as itself.

    References
    ----------
    I. Triguero, S. García and F. Herrera, "SEG-SSC: a framework based on synthetic examples
    generation for self-labeled semi-supervised classification", IEEE Transactions on Cybernetics
    45(4) (2015) 622-634.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> from stsemi import STDPSEG
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> STDPSEG(SVC(), random_state=0).fit(X, [0, -1, -1, -1, -1, 1]).transduction_.tolist()
    [0, 0, 0, 1, 1, 1]
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        percent: Percent = 2.0,
        approximate: bool = False,
        semi_supervised: bool = True,
        random_state: Seed = None,
    ):
        super().__init__(
            estimator, percent=percent, approximate=approximate, random_state=random_state
        )
        self.semi_supervised = semi_supervised

    def check_parameters(self) -> None:
        super().check_parameters()
        check_scalar(self.semi_supervised, "semi_supervised", (bool, np.bool_))

    def _learn(self, X: Rows, codes: Ints) -> tuple[Ints, Ints]:
        self._was_candidate = np.zeros(len(codes), dtype=bool)
        return super()._learn(X, codes)

    def _learner(self, table: Rows, codes: Ints, rng: np.random.RandomState) -> Learner:
        learner = super()._learner(table, codes, rng)
        rows = np.flatnonzero(codes != UNLABELED)
        if len(rows) < len(codes):
            given = Batch(rows, learner.X[rows], codes[rows])
            learner.set_training_data(rows, given.y)  # `movable` may have to fit the classifier
            learner.set_extra_rows(rows, given.y, _synthesize(given, given, learner.movable, rng))
        return learner

    def select(self, state: State) -> Iterable[Ints]:
        return super().select(state) if self.semi_supervised else ()

    def admit(self, state: State, batch: Batch) -> Batch:
        if not self.semi_supervised:  # a subclass's `select` may offer rows all the same
            return batch.keep(np.zeros(len(batch.rows), dtype=bool))
        self._was_candidate[batch.rows] = True
        given, n_candidates = state.given, np.count_nonzero(self._was_candidate)
        allowed = np.ceil(_SHARE * n_candidates * np.bincount(given.y) / len(given.y))
        used = np.bincount(state.pseudo_labeled.y, minlength=state.n_classes)
        quotas = allowed.astype(int) - used

        batch = batch.keep(quotas[batch.y] > 0)
        # A deep tree has thousands of waves of one row, which need no ranking.
        if (np.bincount(batch.y, minlength=state.n_classes) > quotas).any():
            ranked = np.argsort(_uncertainty(batch, state), kind="stable")
            best = ranked[first_of_each_class(batch.y[ranked], quotas)]
            batch = batch.keep(np.isin(batch.rows, batch.rows[best]))
        return batch._replace(X=_synthesize(batch, given, state.movable, state.rng))


def _synthesize(batch: Batch, given: Batch, movable: Bools, rng: np.random.RandomState) -> Floats:
    """For each row, a point on the line to another row of its class in `given`, if there is one."""
    size = np.bincount(given.y)[batch.y]
    # A given row draws from all but the last of its class, which then stands in for the row itself.
    choices = np.maximum(size - np.isin(batch.rows, given.rows), 1)
    drawn, last = class_members(given.y, batch.y, np.array([rng.randint(choices), size - 1]))
    partners = np.where(given.rows[drawn] == batch.rows, last, drawn)
    steps = rng.uniform(size=(len(partners), 1)) * (given.X[partners] - batch.X)
    return np.where(movable, batch.X + steps, batch.X)


def _uncertainty(batch: Batch, state: State) -> Floats:
    """Increases with a row's distance to its class in L over that to the nearest other class."""
    labeled, distances = state.labeled, np.empty((len(batch.rows), state.n_classes))
    for code in range(state.n_classes):
        members = labeled.X[labeled.y == code]
        nearest = nearest_rows(members, min(_NEIGHBORS, len(members)), batch.X)[1]
        distances[:, code] = nearest.mean(axis=1)
    is_own = batch.y[:, None] == np.arange(state.n_classes)
    # The angle has the order of the ratio, and exists where a distance is 0.
    return np.arctan2(distances[is_own], distances.min(axis=1, where=~is_own, initial=np.inf))
