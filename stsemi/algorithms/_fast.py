"""Faster predictions for RBF SVMs and k-NN. They equal `Learner`'s, so a reader may skip this.

`SvmLearner` computes the kernel by matrix products, where LIBSVM computes one pair at a time.
`NeighbourLearner` predicts a few rows without a refit. Both fall back to the classifier itself
wherever rounding could change a prediction.
"""

import math
from functools import cache
from numbers import Real
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import ddot
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, clone
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from stsemi.algorithms.knn import KNN
from stsemi.algorithms.learner import Learner
from stsemi.arrays import Floats, Ints, Rows
from stsemi.geometry.neighbors import tally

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
_FEW_ROWS = 4
_UNDECIDED = -1


def learner_for(estimator: BaseEstimator, classes: NDArray, table: Rows) -> Learner:
    """A `Learner`, or a subclass whose `predict` gives the same result faster."""
    if is_plain_knn(estimator):
        return NeighbourLearner(estimator, classes, table)
    return (SvmLearner if is_fixed_rbf(estimator) else Learner)(estimator, classes, table)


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
    """Refits an RBF SVM on one precomputed kernel matrix, which grows with the training set."""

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
    """Whether this counts Euclidean neighbours, with every parameter but k at its default."""
    k = estimator.n_neighbors if type(estimator) in (KNN, KNeighborsClassifier) else None
    return type(k) is int and k > 0 and estimator.get_params() == KNN(k).get_params()


class NeighbourLearner(Learner):
    """Predicts a few rows without a refit, if all their possible neighbours have one class."""

    def predict(self, rows: Ints) -> Ints:
        k = self.estimator.n_neighbors
        if len(rows) > _FEW_ROWS or len(self._codes) < k:
            return super().predict(rows)
        squared = cdist(self.X[rows], self._features, "sqeuclidean")
        slack = _rounding_slack(self._features, self.X[rows])
        could_vote = squared <= np.partition(squared, k - 1)[:, k - 1, None] + slack
        nearest = self._codes[squared.argmin(axis=1)]
        is_ambiguous = (could_vote & (self._codes != nearest[:, None])).any()
        return super().predict(rows) if is_ambiguous else nearest


def _rounding_slack(reference: Floats, queries: Floats) -> float:
    """How far rounding can move two squared distances apart, in this search or any other."""
    size = sum(float(np.einsum("ij,ij->i", X, X).max(initial=0)) for X in (reference, queries))
    limits = np.finfo(float)
    share = 3 * float(limits.eps) + 2.0**-48
    return (queries.shape[1] + 4) * (share * size + float(limits.tiny))
