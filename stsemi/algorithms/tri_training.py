"""Tri-training: three classifiers label rows for each other (Zhou and Li 2005)."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import count
from math import ceil, floor

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.metaestimators import available_if

from stsemi.algorithms.base import NEVER, Wrapper, base_has, initial_labeled_iter
from stsemi.algorithms.learner import member_predictions
from stsemi.arrays import Floats, Ints, Rows
from stsemi.geometry.neighbors import vote_shares, winners
from stsemi.labels import UNLABELED


@dataclass
class Update:
    """The error and size of a member's latest set of pseudo-labels: e' and l' in the paper."""

    error: Fraction = Fraction(1, 2)
    size: int = 0

    def next_size(self, error: Fraction, n_candidates: int) -> int:
        """How many candidates to add so that error × size decreases; 0 for no update."""
        if error >= self.error:
            return 0
        break_even = error / (self.error - error)
        if self.size == 0:
            self.size = floor(break_even + 1)
        if n_candidates <= self.size:
            return 0
        if error * n_candidates < self.error * self.size:
            return n_candidates
        return ceil(self.error * self.size / error - 1) if self.size > break_even else 0


class TriTraining(Wrapper):
    """Tri-training: each of three classifiers learns from the rows on which the others agree.

    Parameters
    ----------
    estimator : classifier, default=None
        The base classifier, which is cloned. None means 3 nearest neighbors, or 1 if a class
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
        The first round in which a member was trained on each row: 0 if given, -1 if never.

    Notes
    -----
    Each bootstrap sample holds at least two classes. A three-way tie goes to the first member.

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

    _reads_features = False

    def _learn(self, X: Rows, codes: Ints) -> tuple[Ints, Ints]:
        rng = self._rng()
        given, unlabeled = np.flatnonzero(codes != UNLABELED), np.flatnonzero(codes == UNLABELED)
        rounds = initial_labeled_iter(codes)
        if not len(unlabeled):
            learner = self._learner(X, codes, rng)
            learner.set_training_data(given, codes)
            self.estimators_ = [learner.model]
            return codes, rounds

        learners = [self._learner(X, codes, rng) for _ in range(3)]
        predictions = np.empty((3, len(codes)), dtype=np.intp)

        def train(member: int, rows: Ints, labels: Ints) -> None:
            learners[member].train(rows, labels[rows])
            predictions[member] = learners[member].predict(np.arange(len(codes)))

        for member in range(3):
            train(member, _bootstrap(given, codes, rng), codes)
        updates = [Update() for _ in range(3)]
        report_round = self._round_reporter(learners)
        report_round(0, [], [])
        for round_number in count(1):
            before, proposed, admitted = predictions.copy(), [], []
            for member, last_update in enumerate(updates):
                first, second = np.delete(before, member, axis=0)
                agree = first == second
                agreed_labeled, candidates = given[agree[given]], unlabeled[agree[unlabeled]]
                if not len(agreed_labeled):
                    continue
                error = Fraction(
                    int((first[agreed_labeled] != codes[agreed_labeled]).sum()), len(agreed_labeled)
                )
                proposed.append((candidates, first[candidates]))
                if size := last_update.next_size(error, len(candidates)):
                    added = rng.choice(candidates, size, replace=False)
                    train(member, np.union1d(given, added), np.where(rounds == 0, codes, first))
                    rounds[added[rounds[added] == NEVER]] = round_number
                    updates[member] = Update(error, size)
                    admitted.append((added, first[added]))
            report_round(round_number, proposed, admitted)
            if not admitted:
                break
        self.estimators_ = [learner.model for learner in learners]
        return np.where(rounds == 0, codes, winners(predictions, len(self.classes_))), rounds

    def _predict(self, X: Rows) -> NDArray:
        return self.classes_[
            winners(member_predictions(self.estimators_, self.classes_, X), len(self.classes_))
        ]

    @available_if(base_has("predict_proba"))
    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's share of the vote, or the plain classifier's probabilities."""
        rows = self._validated(X)
        if len(self.estimators_) == 1:
            return self.estimators_[0].predict_proba(rows.copy())
        return vote_shares(
            member_predictions(self.estimators_, self.classes_, rows), len(self.classes_)
        )


def _bootstrap(rows: Ints, codes: Ints, rng: np.random.RandomState) -> Ints:
    """A bootstrap sample that holds at least two classes, as a classifier needs."""
    while True:
        sample = rng.choice(rows, len(rows))
        if np.ptp(codes[sample]):
            return sample
