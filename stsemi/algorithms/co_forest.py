"""Co-Forest: co-training in a random forest (Li and Zhou 2007)."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import count
from math import ceil
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import Tags, check_random_state, check_scalar

from stsemi.algorithms.base import NEVER, Seed, SemiSupervisedClassifier, initial_labeled_iter
from stsemi.algorithms.learner import seeded
from stsemi.arrays import Bools, Floats, Ints
from stsemi.geometry.neighbors import break_ties
from stsemi.labels import UNLABELED, class_order


@dataclass(frozen=True)
class WeightedUpdate:
    """The error and the total confidence of a tree's latest set of pseudo-labels."""

    error: Fraction
    weight: float

    def sample_size(self, error: Fraction, available: int) -> int:
        """How many rows of U may be sampled so that error × weight must decrease."""
        if error >= self.error:
            return 0
        if error == 0:
            return available
        return min(available, ceil(self.error / error * Fraction(self.weight)) - 1)


class CoForest(SemiSupervisedClassifier):
    """Co-Forest: each tree of a random forest learns from the others' confident predictions.

    Parameters
    ----------
    n_estimators : int, default=6
        The number of trees.
    threshold : float, default=0.75
        A prediction is confident if the other trees' mean probability for a class exceeds this.
    random_state : int, RandomState or None, default=None
        Seeds the samples and the trees.

    Attributes
    ----------
    estimators_ : list of DecisionTreeClassifier
        The trees, which predict indices into `classes_`. A tree's own `classes_` gives the order of
        its probabilities.
    classes_ : ndarray of shape (n_classes,)
        The classes among the labeled rows.
    transduction_ : ndarray of shape (n_samples,)
        Each training row's given label, or else the final vote.
    labeled_iter_ : ndarray of shape (n_samples,)
        The first round in which a tree was trained on each row: 0 if given, -1 if never.

    Notes
    -----
    This follows the authors' Java code. `X` may be sparse, or dense with NaN.

    - The other trees' error is measured on the labeled rows that they predict confidently. An
      updated tree has seen all of L, so later errors are optimistic.
    - The first update is compared with an error of 1/2 and a weight of min(|U| / 10, 100). An
      update must have more rows than the last one's weight.
    - Weka's random tree is interpreted as an unpruned entropy tree that tries
      floor(log2(features)) + 1 features at a split.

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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True  # as for its trees
        return tags

    def check_parameters(self) -> None:
        check_scalar(self.n_estimators, "n_estimators", Integral, min_val=2)
        if not 0 <= check_scalar(self.threshold, "threshold", Real) < 1:
            raise ValueError(f"threshold must be at least 0 and below 1, not {self.threshold!r}.")

    def _learn(self, X: Floats, codes: Ints) -> tuple[Ints, Ints]:
        rng = check_random_state(self.random_state)
        given, unlabeled = np.flatnonzero(codes != UNLABELED), np.flatnonzero(codes == UNLABELED)
        rounds, self._class_order = initial_labeled_iter(codes), class_order(codes)
        tree = DecisionTreeClassifier(criterion="entropy", max_features=X.shape[1].bit_length())
        # As weights, a bootstrap sample that misses a class still gives that class a column.
        bags = rng.multinomial(len(given), np.full(len(given), 1 / len(given)), self.n_estimators)
        self.estimators_ = [self._fit(seeded(tree, rng), X[given], codes[given], b) for b in bags]

        updates = [WeightedUpdate(Fraction(1, 2), min(len(unlabeled) / 10, 100))] * len(bags)
        labeled = [(given, codes[given])] * len(bags)
        self._report_round(0, [], [], labeled)
        for round_number in count(1):
            probabilities, proposed, admitted = self._tree_probabilities(X), [], []
            for member, last_update in enumerate(updates):
                others = np.arange(len(bags)) != member
                error = out_of_bag_error(
                    probabilities[:, given][others][..., self._class_order],
                    bags[others] == 0,
                    np.argsort(self._class_order)[codes[given]],
                    self.threshold,
                )
                size = last_update.sample_size(error, len(unlabeled))
                sample = rng.permutation(unlabeled)[:size]
                mean = probabilities[:, sample][others].mean(axis=0)
                confident = mean.max(axis=1) > self.threshold
                added, weights = sample[confident], mean[confident].max(axis=1)
                predicted = break_ties(mean, self._class_order).argmax(axis=1)
                proposed.append((sample, predicted))
                if len(added) > last_update.weight:
                    rows, labels = np.r_[given, added], np.r_[codes[given], predicted[confident]]
                    row_weights = np.r_[np.ones(len(given)), weights]
                    self._fit(self.estimators_[member], X[rows], labels, row_weights)
                    admitted.append((added, predicted[confident]))
                    labeled[member] = rows, labels
                    rounds[added[rounds[added] == NEVER]] = round_number
                    updates[member] = WeightedUpdate(error, weights.sum())
            self._report_round(round_number, proposed, admitted, labeled)
            if not admitted:
                break
        return codes, rounds

    def _fit(
        self, tree: DecisionTreeClassifier, X: Floats, codes: Ints, weights: NDArray
    ) -> DecisionTreeClassifier:
        # Rounding in the sum over the classes decides between equally good splits. So the classes
        # are numbered in an order that does not depend on their names.
        tree.fit(X, np.argsort(self._class_order)[codes], weights)
        tree.classes_ = self._class_order
        return tree

    def _tree_probabilities(self, X: Floats) -> Floats:
        """Of shape (trees, rows, classes), in the order of `classes_`."""
        columns = np.argsort(self._class_order)
        return np.array([tree.predict_proba(X).take(columns, axis=1) for tree in self.estimators_])

    def _probabilities(self, X: Floats) -> Floats:
        return break_ties(self._tree_probabilities(X).mean(axis=0), self._class_order)

    def _predict(self, X: Floats) -> NDArray:
        return self.classes_[self._probabilities(X).argmax(axis=1)]

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The mean of the trees' probabilities, in the order of `classes_`."""
        return self._probabilities(self._validated(X))


def out_of_bag_error(
    probabilities: Floats, out_of_bag: Bools, codes: Ints, threshold: float
) -> Fraction:
    """The error rate of the confident out-of-bag predictions, or 1 if there are none.

    `probabilities` has shape (trees, rows, classes), and `out_of_bag` (trees, rows).
    """
    summed = (probabilities * out_of_bag[:, :, None]).sum(axis=0)
    confident = summed.max(axis=1) > threshold * out_of_bag.sum(axis=0)
    wrong = (summed.argmax(axis=1) != codes)[confident]
    return Fraction(int(wrong.sum()), len(wrong)) if len(wrong) else Fraction(1)
