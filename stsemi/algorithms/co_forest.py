"""Co-Forest: trees that teach each other (Li and Zhou 2007)."""

import logging
from dataclasses import dataclass
from fractions import Fraction
from itertools import count
from math import ceil
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_random_state, check_scalar

from stsemi.algorithms.base import NEVER, Round, Seed, SemiSupervisedClassifier, given_rounds
from stsemi.algorithms.learner import seeded
from stsemi.arrays import Bools, Floats, Ints
from stsemi.geometry.neighbors import break_ties
from stsemi.labels import UNLABELED, class_order

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WeightedLesson:
    """The error and the total confidence of the last pseudo-labels that a tree was taught."""

    error: Fraction
    weight: float

    def draws(self, error: Fraction, available: int) -> int:
        """How many rows of U may be drawn so that error × weight is sure to fall."""
        if error >= self.error:
            return 0
        if error == 0:
            return available
        return min(available, ceil(self.error / error * Fraction(self.weight)) - 1)


class CoForest(SemiSupervisedClassifier):
    """A small random forest in which each tree is taught the rows that the others are sure of.

    Parameters
    ----------
    n_estimators : int, default=6
        The number of trees.
    threshold : float, default=0.75
        The other trees are sure of a row if their mean probability for a class exceeds this.
    random_state : int, RandomState or None, default=None
        Seeds the samples and the trees.

    Attributes
    ----------
    estimators_ : list of DecisionTreeClassifier
        The trees, which predict places in `classes_`.
    classes_ : ndarray of shape (n_classes,)
        The classes among the labeled rows.
    transduction_ : ndarray of shape (n_samples,)
        Each training row's given label, or else the final vote.
    labeled_iter_ : ndarray of shape (n_samples,)
        The first round in which a tree was taught each row: 0 if given, -1 if never.

    Notes
    -----
    The paper was not at hand; this follows the authors' Java code. The other trees' error is
    measured out of bag, on the labeled rows of which they are sure. The first lesson is compared
    with an error of 1/2 and a weight of min(|U| / 10, 100). A taught tree is regrown on all of L,
    so later errors are optimistic. Weka's random tree is read as an unpruned entropy tree that
    tries floor(log2(features)) + 1 features at a split. A tie goes to the class with more given
    labels.

    References
    ----------
    M. Li and Z.-H. Zhou, "Improve computer-aided diagnosis with machine learning techniques using
    undiagnosed samples", IEEE Transactions on Systems, Man, and Cybernetics A 37 (2007) 1088-1098,
    doi:10.1109/TSMCA.2007.904745.

    Examples
    --------
    >>> from stsemi import CoForest
    >>> X = [[0], [1], [2], [3], [10], [11], [12], [13]]
    >>> CoForest(random_state=0).fit(X, [0, -1, 0, -1, -1, 1, -1, 1]).transduction_.tolist()
    [0, 0, 0, 0, 1, 1, 1, 1]
    """

    def __init__(
        self, *, n_estimators: int = 6, threshold: float = 0.75, random_state: Seed = None
    ):
        self.n_estimators = n_estimators
        self.threshold = threshold
        self.random_state = random_state

    def check_parameters(self) -> None:
        check_scalar(self.n_estimators, "n_estimators", Integral, min_val=2)
        if not 0 <= check_scalar(self.threshold, "threshold", Real) < 1:
            raise ValueError(f"threshold must be at least 0 and below 1, not {self.threshold!r}.")

    def _learn(self, X: Floats, codes: Ints) -> tuple[Ints, Ints]:
        rng = check_random_state(self.random_state)
        given, unlabeled = np.flatnonzero(codes != UNLABELED), np.flatnonzero(codes == UNLABELED)
        rounds, self._class_order = given_rounds(codes), class_order(codes)
        tree = DecisionTreeClassifier(criterion="entropy", max_features=X.shape[1].bit_length())
        # As weights, a bootstrap sample that misses a class still gives that class a column.
        bags = rng.multinomial(len(given), np.full(len(given), 1 / len(given)), self.n_estimators)
        self.estimators_ = [self._grow(seeded(tree, rng), X[given], codes[given], b) for b in bags]

        lessons = [WeightedLesson(Fraction(1, 2), min(len(unlabeled) / 10, 100))] * len(bags)
        labeled = [(given, codes[given])] * len(bags)
        self._observer(Round(0, [], [], labeled, self._predict))
        for round_number in count(1):
            _log.info("round %d", round_number)
            beliefs, proposed, admitted = self._beliefs(X), [], []
            for member, lesson in enumerate(lessons):
                others = np.arange(len(bags)) != member
                error = out_of_bag_error(
                    beliefs[:, given][others][..., self._class_order],
                    bags[others] == 0,
                    np.argsort(self._class_order)[codes[given]],
                    self.threshold,
                )
                drawn = rng.permutation(unlabeled)[: lesson.draws(error, len(unlabeled))]
                belief = beliefs[:, drawn][others].mean(axis=0)
                sure = belief.max(axis=1) > self.threshold
                taught, weights = drawn[sure], belief[sure].max(axis=1)
                proposed.append(
                    (drawn, guesses := break_ties(belief, self._class_order).argmax(axis=1))
                )
                if len(taught) > lesson.weight:
                    rows, labels = np.r_[given, taught], np.r_[codes[given], guesses[sure]]
                    row_weights = np.r_[np.ones(len(given)), weights]
                    self._grow(self.estimators_[member], X[rows], labels, row_weights)
                    admitted.append((taught, guesses[sure]))
                    labeled[member] = rows, labels
                    rounds[taught[rounds[taught] == NEVER]] = round_number
                    lessons[member] = WeightedLesson(error, weights.sum())
            self._observer(Round(round_number, proposed, admitted, labeled, self._predict))
            if not admitted:
                break
        return codes, rounds

    def _grow(
        self, tree: DecisionTreeClassifier, X: Floats, codes: Ints, weights: NDArray
    ) -> DecisionTreeClassifier:
        # Rounding in the sum over the classes decides between equally good splits. So the tree is
        # grown on classes in an order that ignores their names, and its leaves are then reordered.
        ranks = np.argsort(self._class_order)
        tree.fit(X, ranks[codes], weights)
        tree.tree_.value[:] = tree.tree_.value[..., ranks]
        return tree

    def _probabilities(self, X: Floats) -> Floats:
        return break_ties(self._beliefs(X).mean(axis=0), self._class_order)

    def _beliefs(self, X: Floats) -> Floats:
        return np.array([tree.predict_proba(X) for tree in self.estimators_])

    def _predict(self, X: Floats) -> NDArray:
        return self.classes_[self._probabilities(X).argmax(axis=1)]

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The mean of the trees' probabilities, in the order of `classes_`."""
        return self._probabilities(self._validated(X))


def out_of_bag_error(beliefs: Floats, unseen: Bools, codes: Ints, threshold: float) -> Fraction:
    """The error on the rows of which the trees that did not see them are sure; 1 if there is none.

    `beliefs` has shape (trees, rows, classes), and `unseen` (trees, rows).
    """
    summed = (beliefs * unseen[:, :, None]).sum(axis=0)
    sure = summed.max(axis=1) > threshold * unseen.sum(axis=0)
    wrong = summed.argmax(axis=1) != codes
    return Fraction(int(wrong[sure].sum()), int(sure.sum())) if sure.any() else Fraction(1)
