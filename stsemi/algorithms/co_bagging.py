"""Co-Bagging: co-training by a bagged committee (Hady and Schwenker 2008)."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar
from sklearn.utils.metaestimators import available_if

from stsemi.algorithms.base import (
    Seed,
    Wrapper,
    base_has,
    class_quotas,
    first_of_each_class,
    initial_labeled_iter,
)
from stsemi.algorithms.learner import Learner, member_predictions
from stsemi.arrays import Floats, Ints, Rows
from stsemi.geometry.neighbors import break_ties, winners
from stsemi.labels import UNLABELED, class_order


class CoBagging(Wrapper):
    """Co-training by committee (CoBC) with bagging: members choose pseudo-labels for each other.

    Parameters
    ----------
    estimator : classifier, default=None
        The base classifier, which is cloned. None means 3 nearest neighbors, or 1 if a class
        has a single label. It needs `predict_proba` or `decision_function`.
    n_estimators : int, default=3
        The number of members, at least 2.
    rounds : int, default=40
        The maximum number of rounds.
    pool_size : int, default=100
        The number of rows in a pool.
    random_state : int, RandomState or None, default=None
        Seeds the samples, the pools, and every nested `random_state` that is unset.

    Attributes
    ----------
    estimators_ : list of classifiers
        The members, or one plain classifier if every row was labeled.
    classes_ : ndarray of shape (n_classes,)
        The classes among the labeled rows.
    transduction_ : ndarray of shape (n_samples,)
        Each training row's given label, else its pseudo-label, else the final prediction.
    labeled_iter_ : ndarray of shape (n_samples,)
        The round in which a member was trained on each row: 0 if given, -1 if never.

    Notes
    -----
    - The defaults are KEEL's. As in the R package ssc, a bootstrap sample holds two rows of every
      class that has two.
    - A row gets only its predicted class. ssc also has the first committee confirm each label,
      which KEEL and sslearn do not.
    - Members without probabilities vote. In choosing rows, a vote is weighted by the logistic
      function of its decision value.
    - A tie goes to the earlier member, and then to the class with more given labels.

    References
    ----------
    M. F. A. Hady and F. Schwenker, "Co-training by committee: a new semi-supervised learning
    framework", ICDM Workshops 2008, 563-572, doi:10.1109/ICDMW.2008.27.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> from stsemi import CoBagging
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> CoBagging(SVC(), random_state=0).fit(X, [0, -1, -1, -1, -1, 1]).transduction_.tolist()
    [0, 0, 0, 1, 1, 1]
    """

    _reads_features = False

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        n_estimators: int = 3,
        rounds: int = 40,
        pool_size: int = 100,
        random_state: Seed = None,
    ):
        super().__init__(estimator, random_state=random_state)
        self.n_estimators = n_estimators
        self.rounds = rounds
        self.pool_size = pool_size

    def check_parameters(self) -> None:
        check_scalar(self.n_estimators, "n_estimators", Integral, min_val=2)
        check_scalar(self.rounds, "rounds", Integral, min_val=1)
        check_scalar(self.pool_size, "pool_size", Integral, min_val=1)

    def _learn(self, X: Rows, codes: Ints) -> tuple[Ints, Ints]:
        rng, labels, rounds = self._rng(), codes.copy(), initial_labeled_iter(codes)
        given = np.flatnonzero(codes != UNLABELED)
        quotas, self._class_order = class_quotas(codes[given]), class_order(codes)
        samples = [given]
        if len(given) < len(codes):
            samples = [_bootstrap(given, codes, rng) for _ in range(self.n_estimators)]
        members = [self._learner(X, codes, rng) for _ in samples]
        report_round = self._round_reporter(members)

        added: list[tuple[Ints, Ints]] = []
        for number in range(self.rounds + 1):
            if number:  # round 0 trains on the bootstrap samples only
                added = self._pseudo_label(members, labels, quotas, rng)
                if not added:
                    break
            for index, (rows, _) in enumerate(added):
                samples[index] = np.concatenate([samples[index], rows])
                rounds[rows] = number
            for member, sample in zip(members, samples, strict=True):
                rows = np.sort(sample)  # in class order, the classes' names would matter
                member.train(rows, labels[rows])
            report_round(number, added, added)
        self.estimators_ = [member.model for member in members]
        return labels, rounds

    def _pseudo_label(
        self,
        members: list[Learner],
        labels: Ints,
        quotas: Ints,
        rng: np.random.RandomState,
    ) -> list[tuple[Ints, Ints]]:
        """For each member, the rows that the others label. Also writes them to `labels`."""
        added = []
        for member in members:
            if not len(unlabeled := np.flatnonzero(labels == UNLABELED)):
                break
            pool = rng.choice(unlabeled, min(self.pool_size, len(unlabeled)), replace=False)
            scores = self._average([_class_scores(m, pool) for m in members if m is not member])
            ranked = np.argsort(-scores.max(axis=1), kind="stable")
            chosen = ranked[first_of_each_class(scores.argmax(axis=1)[ranked], quotas)]
            rows = pool[chosen]
            labels[rows] = scores[chosen].argmax(axis=1)
            added.append((rows, labels[rows]))
        return added

    def _predict(self, X: Rows) -> NDArray:
        if hasattr(self, "predict_proba"):
            return self.classes_[self._mean_probabilities(X).argmax(axis=1)]
        return self.classes_[
            winners(member_predictions(self.estimators_, self.classes_, X), len(self.classes_))
        ]

    @available_if(base_has("predict_proba"))
    def predict_proba(self, X: ArrayLike) -> Floats:
        """The mean of the members' probabilities, in the order of `classes_`."""
        return self._mean_probabilities(self._validated(X))

    def _mean_probabilities(self, X: Rows) -> Floats:
        return self._average([member.predict_proba(X.copy()) for member in self.estimators_])

    def _average(self, probabilities: list[Floats]) -> Floats:
        """The mean, with just enough more weight on the earlier members to break a tie."""
        weights = 1 + 1e-7 * 0.7 ** np.arange(len(probabilities))
        return break_ties(np.average(probabilities, axis=0, weights=weights), self._class_order)


def _class_scores(member: Learner, rows: Ints) -> Floats:
    """A member's probabilities, or else its weighted vote, of shape (rows, classes)."""
    if member.has_probabilities:
        return member.probabilities(rows)
    votes = np.eye(len(member.classes))[member.predict(rows)]
    return votes * expit(member.confidence(rows))[:, None]


def _bootstrap(rows: Ints, codes: Ints, rng: np.random.RandomState) -> Ints:
    """Two rows of each class, so that every member knows them all, and the rest at random."""
    shuffled = rng.permutation(rows)
    required = shuffled[first_of_each_class(codes[shuffled], np.full(codes.max() + 1, 2))]
    return np.concatenate([required, rng.choice(rows, len(rows) - len(required))])
