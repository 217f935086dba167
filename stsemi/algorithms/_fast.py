"""Faster learners for RBF SVMs, k-NN and decision trees. A reader may skip this module.

Their predictions equal `Learner`'s, and the fitted model is always the plain classifier. A subclass
of one of these classifiers takes the general path, which is how the tests compare the two.

`SvmLearner` computes the kernel by matrix products, where LIBSVM computes one pair at a time.
`NeighborLearner` updates each row's nearest labeled rows, where the classifier would search them
all again. Both fall back to the classifier itself wherever rounding could change a prediction.
`TreeLearner` only saves repeated checks of the input.
"""

import math
from collections.abc import Callable
from functools import cache, cached_property
from numbers import Real
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import ddot
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from stsemi.algorithms.knn import KNN
from stsemi.algorithms.learner import Learner
from stsemi.arrays import Floats, Ints, Rows
from stsemi.geometry.distances import split
from stsemi.geometry.neighbors import (
    IncrementalNeighbors,
    pop_smallest,
    rounding_slack,
    tally,
    vote_shares,
    winners,
)

#: Above this `kernel_error`, too many entries would have to be recomputed with LIBSVM's formula.
MAX_KERNEL_ERROR = 2e-9
#: Above this error, single precision would leave most predictions undecided.
_MAX_SINGLE_ERROR = 2e-3
#: The kernel matrix of this many rows takes 256 MB.
MAX_MATRIX_ROWS = 5_650
#: LIBSVM computes little more than its support vectors' columns, so with few it is faster alone.
_MIN_SUPPORT_VECTORS = 100
#: Single precision drops the last 29 bits of a double.
_DROPPED = 2**29
#: A kernel entry below this does not change the gradient that it is added to.
_NEGLIGIBLE = np.finfo(np.float32).tiny
_STRIP_ROWS = 32
_BLOCK_PAIRS = 2**16
#: So few rows are quicker to compare with every labeled row than to search for.
_FEW_ROWS = 4
#: The search takes one pass over the distances for each neighbor.
_MAX_NEIGHBORS = 15
#: From this many rows times 2 ** features, the classifier's k-d tree beats a search of all pairs.
_TREE_FROM = 32
#: Exact distances for a larger share of a query would take longer than the classifier.
_MAX_UNCERTAIN_SHARE = 0.1
_UNDECIDED = -1


def learner_for(estimator: BaseEstimator, classes: NDArray, table: Rows) -> Learner:
    """A `Learner`, or a subclass whose `predict` gives the same result faster."""
    if is_plain_knn(estimator) and np.abs(table).max() < 1e100:  # so that no square overflows
        return NeighborLearner(estimator, classes, table)
    if type(estimator) is DecisionTreeClassifier and _fits_float32(table):
        return TreeLearner(estimator, classes, table)
    return (SvmLearner if is_fixed_rbf(estimator) else Learner)(estimator, classes, table)


def _fits_float32(X: Rows) -> bool:
    """Whether every value is finite in single precision, which scikit-learn's trees work in."""
    return bool(np.abs(X).max() <= np.finfo(np.float32).max)


class TreeLearner(Learner):
    """Skips a decision tree's checks, which take up to a third of a round on small data."""

    _are_parameters_checked = False

    def _fit(self, model: BaseEstimator, training_set: Callable[[], Rows]) -> BaseEstimator:
        X, labels = training_set(), self.classes[self._codes]
        with config_context(skip_parameter_validation=self._are_parameters_checked):
            if _fits_float32(X):  # a method may have moved the rows anywhere
                model.fit(X.astype(np.float32), labels, check_input=False)
            else:
                model.fit(X, labels)
        self._are_parameters_checked = True
        return model

    def predict(self, rows: Ints) -> Ints:
        labels = self.model.predict(self.X[rows].astype(np.float32), check_input=False)
        return self.classes.searchsorted(labels)

    def probabilities(self, rows: Ints) -> Floats:
        return self.model.predict_proba(self.X[rows].astype(np.float32), check_input=False)


def kernel_error(X: Floats, gamma: float) -> float:
    """A bound on the relative difference between `kernel` and LIBSVM's kernel on these rows."""
    largest_norm = float(np.einsum("ij,ij->i", X, X).max(initial=0))
    # Both sum products of this size, in different orders. The constant is for exp.
    return 2.0**-53 * (10 * (X.shape[1] + 3) * gamma * largest_norm + 16)


def is_fixed_rbf(estimator: BaseEstimator) -> bool:
    """Whether this is a plain RBF `SVC` whose kernel and weights are the same for any rows."""
    if type(estimator) is not SVC or estimator.kernel != "rbf" or estimator.break_ties:
        return False
    is_fixed = estimator.gamma == "auto" or isinstance(estimator.gamma, Real)
    return is_fixed and estimator.gamma != 0 and estimator.class_weight is None


def kernel_factors(X: Floats, Y: Floats, gamma: float) -> tuple[Floats, Floats]:
    """Two matrices such that `left @ right.T` is -gamma |x - y|² for all rows of X and Y."""
    # This keeps both factors in single precision's range. A power of two causes no rounding.
    scale = 2.0 ** (math.frexp(gamma)[1] // 2)
    left, right = np.ones((len(X), X.shape[1] + 2)), np.ones((len(Y), Y.shape[1] + 2))
    left[:, :-2], left[:, -2] = 2 * (gamma / scale) * X, -gamma * np.einsum("ij,ij->i", X, X)
    right[:, :-2], right[:, -1] = scale * Y, -gamma * np.einsum("ij,ij->i", Y, Y)
    return left, right


def kernel(left: NDArray, right: NDArray) -> NDArray:
    """The RBF kernel, from rows of the two `kernel_factors`."""
    exponent = left @ right.T
    return np.exp(exponent, out=exponent)


def fill(matrix: Floats, X: Floats, gamma: float, start: int = 0) -> None:
    """Write the kernel of `X` to the top left of `matrix`, where `start` rows are already done.

    LIBSVM rounds each entry to single precision, and one entry rounded the other way can lead to
    another solution. So entries near a rounding boundary are recomputed with LIBSVM's formula.
    """
    left, right = kernel_factors(X, X, gamma)
    slack = math.ceil(kernel_error(X, gamma) * 2**53)  # in units of the last bit
    for first in range(start, len(X), _STRIP_ROWS):
        stop = min(first + _STRIP_ROWS, len(X))
        strip = kernel(left[first:stop], right[:stop])
        past_midpoint = strip.view(np.int64) + (slack - _DROPPED // 2)
        past_midpoint &= _DROPPED - 1
        cells = np.flatnonzero(past_midpoint <= 2 * slack)
        for cell in cells[strip.take(cells) > _NEGLIGIBLE].tolist():
            row, column = divmod(cell, stop)
            x, y = X[first + row], X[column]  # scikit-learn's LIBSVM calls the same BLAS
            strip[row, column] = math.exp(-gamma * (ddot(x, x) + ddot(y, y) - 2 * ddot(x, y)))
        matrix[first:stop, :stop], matrix[:stop, first:stop] = strip, strip.T
    np.fill_diagonal(matrix[: len(X), : len(X)], 1)  # LIBSVM keeps it in double precision


@cache
def _pairs(n_classes: int) -> tuple[Ints, Ints]:
    return np.triu_indices(n_classes, 1)


class Solution(NamedTuple):
    """The parameters of a trained SVM. The support vectors are grouped by class."""

    support: Floats
    sizes: Ints
    #: Row r holds a class's weights against the r-th of the other classes.
    weights: Floats
    intercepts: Floats
    gamma: float

    @classmethod
    def of(cls, svm: SVC, support: Floats, gamma: float) -> Self:
        return cls(support, svm.n_support_, svm.dual_coef_, svm.intercept_, gamma)

    def vote(self, queries: Floats) -> Ints | None:
        """Each query's class index by one-vs-one voting, or None if rounding could change one."""
        error = kernel_error(np.concatenate([self.support, queries]), self.gamma)
        if not error < MAX_KERNEL_ERROR:
            return None
        error += 2.0**-51 * len(self.support)  # for the sum over the support vectors
        winners, single_error = np.full(len(queries), _UNDECIDED), _DROPPED * error
        if single_error < _MAX_SINGLE_ERROR and len(self.support) * len(queries) >= _BLOCK_PAIRS:
            winners = self._vote(queries, single_error, np.float32)
        if (undecided := winners == _UNDECIDED).any():
            winners[undecided] = self._vote(queries[undecided], error, np.float64)
        return None if (winners == _UNDECIDED).any() else winners

    def _vote(self, queries: Floats, error: float, dtype: type[np.floating]) -> Ints:
        """Vote in this precision. A decision value within its error bound gives `_UNDECIDED`."""
        factors = kernel_factors(self.support, queries, self.gamma)
        left, right = (factor.astype(dtype, copy=False) for factor in factors)
        n_classes, ends = len(self.sizes), self.sizes.cumsum()
        first, second = _pairs(n_classes)
        by_class = list(map(slice, ends - self.sizes, ends))
        largest = np.abs(self.weights).max(axis=0)
        underflow = float(np.finfo(dtype).tiny) * (largest.sum() + len(left))
        # The last row bounds the size of each class's terms.
        weights = np.vstack([self.weights, largest]).astype(dtype, copy=False)
        step = max(1, _BLOCK_PAIRS // max(len(left), len(first)))
        winners = []
        for start in range(0, len(right), step):
            block = kernel(left, right[start : start + step])
            sums = np.array([weights[:, own] @ block[own] for own in by_class], dtype=float)
            decisions = sums[first, second - 1] + sums[second, first] + self.intercepts[:, None]
            bound = error * (sums[first, -1] + sums[second, -1]) + underflow
            # scikit-learn flips the sign if there are two classes.
            for_first = decisions < 0 if n_classes == 2 else decisions > 0
            votes = tally(np.where(for_first, first[:, None], second[:, None]), n_classes)
            is_decided = (np.abs(decisions) > bound).all(axis=0)
            winners.append(np.where(is_decided, votes.argmax(axis=1), _UNDECIDED))
        return np.concatenate(winners)


class SvmLearner(Learner):
    """Refits an RBF SVM on one precomputed kernel matrix, which grows with the training set.

    Gamma must be fixed, so a default `SVC()` does not qualify: "scale" changes with the rows. The
    data must be near the origin: `MAX_KERNEL_ERROR` keeps gamma × the largest squared norm ×
    (features + 3) below 1.8 million.

    No refit starts from the previous solution. That would be faster, but would end elsewhere within
    LIBSVM's tolerance, and so change some pseudo-labels.
    """

    _solution: Solution | None = None
    _matrix: Floats | None = None
    #: The rows whose kernel is in the matrix's top left corner.
    _filled: Floats
    #: The latest fit's number of support vectors. It starts at 0, so that the first fit is by the
    #: SVC itself, which checks its parameters.
    _n_support = 0

    def set_training_data(self, rows: Ints, codes: Ints, features: Floats | None = None) -> None:
        super().set_training_data(rows, codes, features)
        self._solution = None

    def predict(self, rows: Ints) -> Ints:
        if self._solution is None:
            self._solution = self._solve()
            self._n_support = len(self._solution.support)
        indices = self._solution.vote(self.X[rows])
        return super().predict(rows) if indices is None else np.unique(self._codes)[indices]

    def _solve(self) -> Solution:
        gamma = 1 / self.X.shape[1] if self.estimator.gamma == "auto" else self.estimator.gamma
        X, size = self._features, len(self.X)
        is_faster = self._model is None and self._n_support >= _MIN_SUPPORT_VECTORS
        fits_in_matrix = len(X) <= size <= MAX_MATRIX_ROWS
        if not (is_faster and fits_in_matrix and kernel_error(X, gamma) < MAX_KERNEL_ERROR):
            return Solution.of(self.model, self.model.support_vectors_, gamma)

        if self._matrix is None:
            self._matrix, self._filled = np.empty((size, size)), X[:0]
        matrix, kept = self._matrix, len(self._filled)
        fill(matrix, X, gamma, start=kept if np.array_equal(X[:kept], self._filled) else 0)
        self._filled = X.copy()
        # Rows of weight zero are left out of the problem, which avoids copying the corner.
        codes, weights = np.full(size, self._codes[0]), np.zeros(size)
        codes[: len(X)], weights[: len(X)] = self._codes, 1
        svm = clone(self.estimator).set_params(kernel=lambda *_: matrix)
        svm.fit(matrix, codes, weights)
        return Solution.of(svm, X[svm.support_], gamma)


def is_plain_knn(estimator: BaseEstimator) -> bool:
    """Whether this is an unfitted k-NN classifier, with every parameter but k at its default."""
    k = estimator.n_neighbors if type(estimator) in (KNN, KNeighborsClassifier) else None
    return type(k) is int and k > 0 and vars(estimator) == vars(KNN(k))


class NeighborLearner(Learner):
    """Votes without a refit, and keeps each row's nearest labeled rows from round to round.

    If a tie could change the vote on any row, the classifier gets the whole query: how its brute
    force search rounds a row's distances may depend on the other rows. So data with many ties, such
    as small integers, gains little. The classifier also predicts if k is large, if a method has
    moved the labeled rows, or if there are so few features that its k-d tree is faster.
    """

    has_probabilities = True
    #: False once a search had to be left to the classifier, as such data will have more ties.
    _use_search = True
    _is_search_current = False

    def set_training_data(self, rows: Ints, codes: Ints, features: Floats | None = None) -> None:
        super().set_training_data(rows, codes, features)
        self._is_search_current = False

    def train(self, rows: Ints, codes: Ints) -> None:
        self.set_training_data(rows, codes)  # a fitted model would not speed up the predictions

    def predict(self, rows: Ints) -> Ints:
        if (votes := self._votes(rows)) is None:
            return super().predict(rows)
        if type(self.estimator) is KNN:
            return winners(votes, len(self.classes))
        return tally(votes, len(self.classes)).argmax(axis=1)

    def probabilities(self, rows: Ints) -> Floats:
        if (votes := self._votes(rows)) is None:
            return super().probabilities(rows)
        present = np.flatnonzero(np.bincount(self._codes))
        if type(self.estimator) is KNN:
            return vote_shares(votes, len(self.classes)).take(present, axis=1)
        return tally(votes, len(self.classes)).take(present, axis=1) / len(votes)

    @cached_property
    def _search(self) -> IncrementalNeighbors:
        return IncrementalNeighbors(self.X, self.estimator.n_neighbors)

    def _votes(self, rows: Ints) -> Ints | None:
        """The codes of the neighbors as (k, rows), nearest first, or None to ask the model."""
        k, (n_labeled, n_features) = self.estimator.n_neighbors, self._features.shape
        if n_labeled < k or not len(rows):
            return None
        if len(rows) <= _FEW_ROWS:
            return self._exact_votes(rows)
        is_tree_faster = min(len(rows), n_labeled) > _TREE_FROM * 2**n_features
        if is_tree_faster or k > _MAX_NEIGHBORS or not self._use_search:
            return None
        votes = self._searched_votes(rows)
        self._use_search = votes is not None
        return votes

    def _searched_votes(self, rows: Ints) -> Ints | None:
        if not self._is_search_current:
            self._copies = np.bincount(self._rows, minlength=len(self.X))
            self._code_of = np.zeros(len(self.X), dtype=np.intp)
            self._code_of[self._rows] = self._codes
            has_moved = (self.X.take(self._rows, axis=0) != self._features).any()
            if has_moved or (self._code_of[self._rows] != self._codes).any():
                return None
            self._search.set_reference(self._copies > 0)
            self._is_search_current = True

        nearest, is_certain = self._search.query(rows)
        votes = self._code_of[nearest]
        if self._copies.max() > 1:
            votes = _repeat_votes(votes, self._copies[nearest])
        uncertain = np.flatnonzero(~is_certain)
        if len(uncertain) > _FEW_ROWS + _MAX_UNCERTAIN_SHARE * len(rows):
            return None
        for block in split(uncertain, max(1, _BLOCK_PAIRS // len(self._codes))):
            if (exact := self._exact_votes(rows[block])) is None:
                return None
            votes[:, block] = exact
        return votes

    def _exact_votes(self, rows: Ints) -> Ints | None:
        """`_votes` from all the distances. Ties within one class change no vote."""
        queries = self.X[rows]
        squared = cdist(queries, self._features, "sqeuclidean")
        nearest, smallest = pop_smallest(squared, self.estimator.n_neighbors)
        votes, slack = self._codes[nearest], rounding_slack(queries, smallest[:, -1])[:, None]
        if not np.isfinite(slack).all():
            return None
        could_swap = smallest[:, 1:] <= smallest[:, :-1] + slack
        could_enter = squared <= smallest[:, -1:] + slack
        is_ambiguous = (could_swap & (votes[:, 1:] != votes[:, :-1])).any() or (
            could_enter.any() and (could_enter & (self._codes != votes[:, -1:])).any()
        )
        return None if is_ambiguous else votes.T


def _repeat_votes(votes: Ints, copies: Ints) -> Ints:
    """The first k votes, where a neighbor votes once for each of its copies in a sample."""
    repeated, ranks = votes[0], np.arange(len(votes))[:, None]
    for vote, first_rank in zip(votes, copies.cumsum(axis=0) - copies, strict=True):
        repeated = np.where(ranks >= first_rank, vote, repeated)
    return repeated
