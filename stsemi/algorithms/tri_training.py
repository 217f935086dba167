"""Three classifiers that teach each other (Zhou and Li 2005)."""

import logging
from dataclasses import dataclass
from fractions import Fraction
from itertools import count
from math import ceil, floor

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.metaestimators import available_if

from stsemi.algorithms.base import NEVER, Round, Wrapper, base_has, given_rounds
from stsemi.algorithms.learner import poll
from stsemi.arrays import Floats, Ints, Rows
from stsemi.geometry.neighbors import vote_shares, winners
from stsemi.labels import UNLABELED

_log = logging.getLogger(__name__)


@dataclass
class Lesson:
    """The error and the size of the last set of pseudo-labels that a member was taught."""

    error: Fraction = Fraction(1, 2)
    size: int = 0

    def next_size(self, error: Fraction, offered: int) -> int:
        """How many of the offered rows to take so that error × size falls; 0 for no update."""
        if error >= self.error:
            return 0
        break_even = error / (self.error - error)
        if self.size == 0:
            self.size = floor(break_even + 1)
        if offered <= self.size:
            return 0
        if error * offered < self.error * self.size:
            return offered
        return ceil(self.error * self.size / error - 1) if self.size > break_even else 0


class TriTraining(Wrapper):
    """Three classifiers, each taught the unlabeled rows on which the other two agree.

    Parameters
    ----------
    estimator : classifier, default=None
        The base classifier, which is cloned. None means 3 nearest neighbours, or 1 if a class
        has a single label.
    random_state : int, RandomState or None, default=None
        Seeds the samples, and every nested `random_state` that is unset.

    Attributes
    ----------
    estimators_ : list of classifiers
        The three members, or one plain classifier if every row was labeled.
    classes_ : ndarray of shape (n_classes,)
        The classes among the labeled rows.
    transduction_ : ndarray of shape (n_samples,)
        Each training row's given label, or else the final vote.
    labeled_iter_ : ndarray of shape (n_samples,)
        The first round in which a member was taught each row: 0 if given, -1 if never.

    References
    ----------
    Z.-H. Zhou and M. Li, "Tri-training: exploiting unlabeled data using three classifiers", IEEE
    Transactions on Knowledge and Data Engineering 17 (2005) 1529-1541.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> from stsemi import TriTraining
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> TriTraining(SVC(), random_state=0).fit(X, [0, -1, -1, -1, -1, 1]).transduction_.tolist()
    [0, 0, 0, 1, 1, 1]
    """

    def _learn(self, X: Rows, codes: Ints) -> tuple[Ints, Ints]:
        rng = self._rng()
        given, unlabeled = np.flatnonzero(codes != UNLABELED), np.flatnonzero(codes == UNLABELED)
        rounds = given_rounds(codes)
        if not len(unlabeled):
            learner = self._learner(X, codes, rng)
            learner.teach(given, codes)
            self.estimators_ = [learner.model]
            return codes, rounds

        learners = [self._learner(X, codes, rng) for _ in range(3)]
        self.estimators_ = [None] * 3
        opinions = np.empty((3, len(X)), dtype=np.intp)

        def train(member: int, rows: Ints, labels: Ints) -> None:
            learners[member].teach(rows, labels[rows])
            self.estimators_[member] = learners[member].model
            opinions[member] = learners[member].predict(np.arange(len(X)))

        for member in range(3):
            train(member, _bootstrap(given, codes, rng), codes)
        lessons = [Lesson() for _ in range(3)]
        self._observer(Round(0, [], [], [one.labeled for one in learners], self._predict))
        for round_number in count(1):
            _log.info("round %d", round_number)
            before, proposed, admitted = opinions.copy(), [], []
            for member, lesson in enumerate(lessons):
                first, second = np.delete(before, member, axis=0)
                agree = first == second
                checked, offered = given[agree[given]], unlabeled[agree[unlabeled]]
                if not len(checked):
                    continue
                error = Fraction(int((first[checked] != codes[checked]).sum()), len(checked))
                proposed.append((offered, first[offered]))
                if size := lesson.next_size(error, len(offered)):
                    taught = rng.choice(offered, size, replace=False)
                    train(member, np.union1d(given, taught), np.where(rounds == 0, codes, first))
                    rounds[taught[rounds[taught] == NEVER]] = round_number
                    lessons[member] = Lesson(error, size)
                    admitted.append((taught, first[taught]))
            labeled = [learner.labeled for learner in learners]
            self._observer(Round(round_number, proposed, admitted, labeled, self._predict))
            if not admitted:
                break
        return np.where(rounds == 0, codes, winners(opinions, len(self.classes_))), rounds

    def _predict(self, X: Rows) -> NDArray:
        return self.classes_[winners(poll(self.estimators_, self.classes_, X), len(self.classes_))]

    @available_if(base_has("predict_proba"))
    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's share of the vote, or the plain classifier's probabilities."""
        rows = self._validated(X)
        if len(self.estimators_) == 1:
            return self.estimators_[0].predict_proba(rows.copy())
        return vote_shares(poll(self.estimators_, self.classes_, rows), len(self.classes_))


def _bootstrap(rows: Ints, codes: Ints, rng: np.random.RandomState) -> Ints:
    """A bootstrap sample that holds at least two classes, as a classifier needs."""
    while True:
        sample = rng.choice(rows, len(rows))
        if np.ptp(codes[sample]):
            return sample
