"""Democratic co-learning (Zhou and Goldman 2004)."""

from collections.abc import Sequence
from itertools import count
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import binomtest
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_random_state

from stsemi.algorithms.base import (
    NEVER,
    Labels,
    Seed,
    SemiSupervisedClassifier,
    has_pipeline,
    initial_labeled_iter,
)
from stsemi.algorithms.knn import KNN
from stsemi.algorithms.learner import PassthroughLearner, member_predictions, seeded
from stsemi.arrays import Floats, Ints, Rows
from stsemi.geometry.neighbors import break_ties
from stsemi.labels import UNLABELED, class_order


class RecodedClassifier(ClassifierMixin, BaseEstimator):
    """Trains a classifier on class numbers that do not depend on the classes' names.

    scikit-learn's classifiers give a tie to the class whose name sorts first.
    """

    def __init__(self, estimator: BaseEstimator):
        self.estimator = estimator

    def fit(self, X: ArrayLike, y: NDArray) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self._order = class_order(codes)
        self.estimator_ = clone(self.estimator).fit(X, np.argsort(self._order)[codes])
        return self

    def predict(self, X: ArrayLike) -> NDArray:
        return self.classes_[self._order[self.estimator_.predict(X)]]

    def predict_proba(self, X: ArrayLike) -> Floats:
        return self.estimator_.predict_proba(X)[:, np.argsort(self._order)]


DEFAULT_MEMBERS = (
    RecodedClassifier(GaussianNB()),
    RecodedClassifier(DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2)),
    KNN(3),
)


class Democratic(SemiSupervisedClassifier):
    """Democratic co-learning: different classifiers learn the rows on which they are outvoted.

    Parameters
    ----------
    estimators : list of at least three classifiers, default=None
        The members, which are cloned. None means Gaussian naive Bayes, an entropy tree with at
        least two rows per leaf (in place of C4.5), and 3 nearest neighbors.
    random_state : int, RandomState or None, default=None
        Seeds every nested `random_state` that is unset.

    Attributes
    ----------
    estimators_ : list of classifiers
        The trained members.
    weights_ : ndarray of shape (n_members,)
        The middle of each member's 95% interval for its accuracy on the given labels.
    classes_ : ndarray of shape (n_classes,)
        The classes among the labeled rows.
    transduction_ : ndarray of shape (n_samples,)
        Each training row's given label, or else the final vote.
    labeled_iter_ : ndarray of shape (n_samples,)
        The first round in which a member was trained on each row: 0 if given, -1 if never.

    Notes
    -----
    - Accuracy is measured on rows that the member was trained on, which favors the tree.
    - A majority must lead both in votes and in weight, so a three-way tie gives no pseudo-label.
      A member takes a row once, and keeps that label.
    - Each row taken adds 1 - l to the estimated number of wrong labels, where l is the members'
      mean lower confidence limit for their accuracy on their own training sets. A training set
      in which half or more are estimated to be wrong scores 0.
    - In the final vote, a class with g voters scores their mean weight times (g + 0.5) / (g + 1).
      Members of weight 1/2 or less stay out of that vote, unless all are that weak.

    References
    ----------
    Y. Zhou and S. Goldman, "Democratic co-learning", ICTAI 2004, 594-602,
    doi:10.1109/ICTAI.2004.48.

    Examples
    --------
    >>> from stsemi import Democratic
    >>> X = [[0], [1], [2], [3], [10], [11], [12], [13]]
    >>> Democratic().fit(X, [0, -1, 0, -1, -1, 1, -1, 1]).transduction_.tolist()
    [0, 0, 0, 0, 1, 1, 1, 1]
    """

    def __init__(
        self, estimators: Sequence[BaseEstimator] | None = None, *, random_state: Seed = None
    ):
        self.estimators = estimators
        self.random_state = random_state

    def _members(self) -> Sequence[BaseEstimator]:
        return DEFAULT_MEMBERS if self.estimators is None else self.estimators

    def check_parameters(self) -> None:
        members = self._members()
        if not isinstance(members, list | tuple) or len(members) < 3:
            raise ValueError(f"estimators must list at least three classifiers, not {members!r}.")
        for member in members:
            if not hasattr(member, "fit"):
                raise TypeError(f"estimators must hold classifiers, not {member!r}.")

    def _keeps_frames(self) -> bool:
        return any(map(has_pipeline, self._members()))

    def _passes_input_to(self) -> Sequence[BaseEstimator]:
        return self._members()

    def _learn(self, X: Rows, codes: Ints) -> tuple[Ints, Ints]:
        rng = check_random_state(self.random_state)
        learners = [PassthroughLearner(seeded(m, rng), self.classes_, X) for m in self._members()]
        rounds, self._class_order = initial_labeled_iter(codes), class_order(codes)
        labels = np.tile(codes, (len(learners), 1))  # each member's own training labels
        n_errors = np.zeros(len(learners))
        predictions = np.empty_like(labels)
        self.estimators_ = [None] * len(learners)

        updated = np.ones(len(learners), dtype=bool)
        proposed: Labels = []
        admitted: Labels = []
        for round_number in count(1):
            known = labels != UNLABELED
            for member in np.flatnonzero(updated):
                rows = np.flatnonzero(known[member])
                learners[member].set_training_data(rows, labels[member, rows])
                self.estimators_[member] = learners[member].model
                predictions[member] = learners[member].predict(np.arange(len(codes)))
            self.weights_ = np.array([np.mean(_accuracy_interval(p, codes)) for p in predictions])
            labeled = [learner.labeled for learner in learners]
            self._report_round(round_number - 1, proposed, admitted, labeled)
            voted = majority(predictions, self.weights_, len(self.classes_))
            candidates = ~known & (voted != UNLABELED) & (predictions != voted)

            lower = [_accuracy_interval(*pair)[0] for pair in zip(predictions, labels, strict=True)]
            size, extra = known.sum(axis=1), candidates.sum(axis=1)
            expected = n_errors + (1 - np.mean(lower)) * extra
            updated = effective_size(size + extra, expected) > effective_size(size, n_errors)
            added = candidates & updated[:, None]
            proposed = [(np.flatnonzero(rows), voted[rows]) for rows in candidates]
            admitted = [(np.flatnonzero(rows), voted[rows]) for rows in added]
            if not updated.any():
                self._report_round(round_number, proposed, admitted, labeled)
                break
            labels = np.where(added, voted, labels)
            n_errors = np.where(updated, expected, n_errors)
            rounds[added.any(axis=0) & (rounds == NEVER)] = round_number
        return codes, rounds

    def _probabilities(self, X: Rows) -> Floats:
        votes = member_predictions(self.estimators_, self.classes_, X)
        scores = vote_scores(votes, self.weights_, len(self.classes_))
        return break_ties(scores / scores.sum(axis=1, keepdims=True), self._class_order)

    def _predict(self, X: Rows) -> NDArray:
        return self.classes_[self._probabilities(X).argmax(axis=1)]

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's share of the final vote's scores, in the order of `classes_`."""
        return self._probabilities(self._validated(X))


def majority(predictions: Ints, weights: Floats, n_classes: int) -> Ints:
    """For each row, the class that leads both in votes and in weight, or else `UNLABELED`."""
    votes = np.eye(n_classes, dtype=bool)[predictions]
    counts, weight = votes.sum(axis=0), (votes * weights[:, None, None]).sum(axis=0)
    leads = (counts > np.sort(counts)[:, [-2]]) & (weight > np.sort(weight)[:, [-2]])
    return np.where(leads.any(axis=1), leads.argmax(axis=1), UNLABELED)


def effective_size(size: Ints, n_errors: Floats) -> Floats:
    """The number of noise-free rows that a noisy training set equals: n (1 - 2 errors / n)²."""
    return size * np.maximum(1 - 2 * n_errors / size, 0) ** 2


def vote_scores(predictions: Ints, weights: Floats, n_classes: int) -> Floats:
    """Score each class by its voters' mean weight, discounted for a small group of voters."""
    voting = weights > 0.5 if (weights > 0.5).any() else weights > 0
    votes = np.eye(n_classes, dtype=bool)[predictions[voting]]
    counts, weight = votes.sum(axis=0), (votes * weights[voting, None, None]).sum(axis=0)
    return (counts + 0.5) / (counts + 1) * weight / np.maximum(counts, 1)


def _accuracy_interval(predicted: Ints, labels: Ints) -> tuple[float, float]:
    correct, known = int((predicted == labels).sum()), int((labels != UNLABELED).sum())
    return binomtest(correct, known).proportion_ci(0.95, method="wilson")
