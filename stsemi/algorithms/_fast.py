"""Every shortcut, behind `learner_for`. None changes an answer, so a reader may skip them all.

An RBF machine's kernel by matrix products, where LIBSVM goes pair by pair.

An RBF kernel matrix on which LIBSVM takes the very steps that it takes on the rows themselves.

LIBSVM rounds each entry to single precision, and one entry rounded the other way can lead it to
another solution. So an entry that lies near such a rounding boundary is computed in LIBSVM's way.

A trained RBF machine's answers by matrix products, or None where rounding could change them.

An RBF machine's predictions without LIBSVM's slow steps: its kernel is a matrix product here.

Nearest neighbours' answers for a tiny wave without a refit. A deep tree has thousands.
"""

import math
from collections.abc import Iterator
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

#: Past this `kernel_error`, too much would have to be computed again in LIBSVM's way.
MAX_KERNEL_ERROR = 2e-9


def kernel_error(X: Floats, gamma: float) -> float:
    """How far rounding can set `kernel` apart from LIBSVM's on these rows, as a share of it."""
    largest_norm = float(np.einsum("ij,ij->i", X, X).max(initial=0))
    # Both sum products of this size, in different orders. The constant is for exp.
    return 2.0**-53 * (10 * (X.shape[1] + 3) * gamma * largest_norm + 16)


def is_precise(X: Floats, gamma: float) -> bool:
    """Whether these rows lie near enough to the origin for `kernel`."""
    return kernel_error(X, gamma) < MAX_KERNEL_ERROR


def is_fixed_rbf(estimator: BaseEstimator) -> bool:
    """Whether this is a plain RBF `SVC` whose kernel and weights are the same for any rows."""
    if type(estimator) is not SVC or estimator.kernel != "rbf" or estimator.break_ties:
        return False
    is_fixed = estimator.gamma == "auto" or isinstance(estimator.gamma, Real)
    return is_fixed and estimator.gamma != 0 and estimator.class_weight is None


def left_factor(X: Floats, gamma: float) -> Floats:
    """Rows (2gx/s, -g|x|², 1), with g for gamma. Times a `right_factor`'s: -g|x - y|²."""
    left = np.ones((len(X), X.shape[1] + 2))
    left[:, :-2] = 2 * (gamma / _scale(gamma)) * X
    left[:, -2] = -gamma * np.einsum("ij,ij->i", X, X)
    return left


def right_factor(Y: Floats, gamma: float) -> Floats:
    """Rows (sy, 1, -g|y|²)."""
    right = np.ones((len(Y), Y.shape[1] + 2))
    right[:, :-2], right[:, -1] = _scale(gamma) * Y, -gamma * np.einsum("ij,ij->i", Y, Y)
    return right


def _scale(gamma: float) -> float:
    """The s that keeps both factors in single precision's range. A power of two rounds nothing."""
    return 2.0 ** (math.frexp(gamma)[1] // 2)


def kernel(left: NDArray, right: NDArray) -> NDArray:
    """The kernel between the rows behind these two factors."""
    exponent = left @ right.T
    return np.exp(exponent, out=exponent)


_STRIP_ROWS = 32
#: Single precision drops a double's last 29 bits.
_DROPPED = 2**29
#: An entry below this is lost beside the gradient that it is added to.
_NEGLIGIBLE = np.finfo(np.float32).tiny


def fill(matrix: Floats, X: Floats, gamma: float, start: int = 0) -> None:
    """Put the kernel of `X` in the top left corner of `matrix`, which has its first rows'."""
    left, right = left_factor(X, gamma), right_factor(X, gamma)
    slack = math.ceil(kernel_error(X, gamma) * 2**53)  # in units of the last bit
    for first in range(start, len(X), _STRIP_ROWS):
        stop = min(first + _STRIP_ROWS, len(X))
        strip = kernel(left[first:stop], right[:stop])
        past_midpoint = strip.view(np.int64) + (slack - _DROPPED // 2)
        past_midpoint &= _DROPPED - 1
        cells = np.flatnonzero(past_midpoint <= 2 * slack)
        for cell in cells[strip.take(cells) > _NEGLIGIBLE].tolist():
            row, column = divmod(cell, stop)
            strip[row, column] = _libsvms_entry(X[first + row], X[column], gamma)
        matrix[first:stop, :stop], matrix[:stop, first:stop] = strip, strip.T
    np.fill_diagonal(matrix[: len(X), : len(X)], 1)  # LIBSVM keeps it in double precision


def _libsvms_entry(x: Floats, y: Floats, gamma: float) -> float:
    # scikit-learn's LIBSVM calls this same BLAS.
    return math.exp(-gamma * (ddot(x, x) + ddot(y, y) - 2 * ddot(x, y)))


#: Past this, single precision would leave most votes in doubt.
_MAX_ROUGH_ERROR = 2e-3
_BLOCK_PAIRS = 2**16
_IN_DOUBT = -1


@cache
def _pairs(n_classes: int) -> tuple[Ints, Ints]:
    return np.triu_indices(n_classes, 1)


class Solution(NamedTuple):
    """What decides a trained machine's predictions. The support vectors are grouped by class."""

    support: Floats
    sizes: Ints
    #: Row r holds a class's weights against the r-th of the other classes.
    weights: Floats
    intercepts: Floats
    gamma: float

    @classmethod
    def of(cls, machine: SVC, support: Floats, gamma: float) -> Self:
        return cls(support, machine.n_support_, machine.dual_coef_, machine.intercept_, gamma)

    def vote(self, queries: Floats) -> Ints | None:
        """Each query's place among the classes."""
        if (error := self._error(queries)) is None:
            return None
        winners = np.full(len(queries), _IN_DOUBT)
        rough = 2.0**29 * error  # single precision drops 29 bits
        if rough < _MAX_ROUGH_ERROR and len(self.support) * len(queries) >= _BLOCK_PAIRS:
            winners = self._vote(queries, rough, np.float32)
        if (in_doubt := winners == _IN_DOUBT).any():
            winners[in_doubt] = self._vote(queries[in_doubt], error, np.float64)
        return None if (winners == _IN_DOUBT).any() else winners

    def _error(self, queries: Floats) -> float | None:
        """The share by which a term of a decision can differ from LIBSVM's, if that is small."""
        error = kernel_error(np.concatenate([self.support, queries]), self.gamma)
        return error + 2.0**-51 * len(self.support) if error < MAX_KERNEL_ERROR else None

    def _vote(self, queries: Floats, error: float, precision: type[np.floating]) -> Ints:
        blocks = self._sums(queries, error, precision)
        return np.concatenate([self._winners(s + self.intercepts[:, None], d) for s, d in blocks])

    def _sums(
        self, queries: Floats, error: float, precision: type[np.floating]
    ) -> Iterator[tuple[Floats, Floats]]:
        """Blocks of the decisions without their intercepts, by pair and query, and their doubt."""
        left: NDArray = left_factor(self.support, self.gamma).astype(precision, copy=False)
        right: NDArray = right_factor(queries, self.gamma).astype(precision, copy=False)
        first, second = _pairs(len(self.sizes))
        ends = self.sizes.cumsum()
        members = list(map(slice, ends - self.sizes, ends))
        largest = np.abs(self.weights).max(axis=0)
        underflow = float(np.finfo(precision).tiny) * (largest.sum() + len(left))
        # The last row bounds the size of each class's terms.
        weights = np.vstack([self.weights, largest]).astype(precision, copy=False)
        step = max(1, _BLOCK_PAIRS // max(len(left), len(first)))
        for start in range(0, len(right), step):
            similar = kernel(left, right[start : start + step])
            pull = np.array([weights[:, own] @ similar[own] for own in members], dtype=float)
            doubt = error * (pull[first, -1] + pull[second, -1]) + underflow
            yield pull[first, second - 1] + pull[second, first], doubt

    def _winners(self, decisions: Floats, doubt: Floats) -> Ints:
        winners = self._ballots(decisions).argmax(axis=1)
        return np.where((np.abs(decisions) > doubt).all(axis=0), winners, _IN_DOUBT)

    def _ballots(self, decisions: Floats) -> Ints:
        n_classes = len(self.sizes)
        first, second = _pairs(n_classes)
        for_first = decisions < 0 if n_classes == 2 else decisions > 0  # scikit-learn flips two
        return tally(np.where(for_first, first[:, None], second[:, None]), n_classes)


#: The kernel matrix of this many rows takes 256 MB.
MAX_MATRIX_ROWS = 5_650
#: LIBSVM computes little more than its support vectors' columns, so with few it is quicker alone.
_MIN_SUPPORT_VECTORS = 100


class SvmLearner(Learner):
    """Solves the refits on one growing kernel matrix, and gives way wherever it is in doubt."""

    _solution: Solution | None = None
    _matrix: Floats | None = None
    #: The rows whose kernel is in the matrix's top left corner.
    _filled: Floats
    #: Of the latest solution. At first there is none, so the SVC itself checks its parameters.
    _n_support = 0

    def teach(self, rows: Ints, codes: Ints, positions: Floats | None = None) -> None:
        super().teach(rows, codes, positions)
        self._solution = None

    def predict(self, rows: Ints) -> Ints:
        if self._solution is None:
            self._solution = self._solve()
            self._n_support = len(self._solution.support)
        places = self._solution.vote(self.X[rows])
        return super().predict(rows) if places is None else np.unique(self._codes)[places]

    def _solve(self) -> Solution:
        gamma = 1 / self.X.shape[1] if self.estimator.gamma == "auto" else self.estimator.gamma
        X, size = self._positions, len(self.X)
        pays = not self.is_fitted and self._n_support >= _MIN_SUPPORT_VECTORS
        if not (pays and len(X) <= size <= MAX_MATRIX_ROWS and is_precise(X, gamma)):
            return Solution.of(self.model, self.model.support_vectors_, gamma)

        if self._matrix is None:
            self._matrix, self._filled = np.empty((size, size)), X[:0]
        matrix, kept = self._matrix, len(self._filled)
        fill(matrix, X, gamma, start=kept if np.array_equal(X[:kept], self._filled) else 0)
        self._filled = X.copy()
        # Rows of weight zero are left out of the problem, which spares copying the corner.
        codes, weights = np.full(size, self._codes[0]), np.zeros(size)
        codes[: len(X)], weights[: len(X)] = self._codes, 1
        machine = clone(self.estimator).set_params(kernel=lambda *_: matrix)
        machine.fit(matrix, codes, weights)
        return Solution.of(machine, X[machine.support_], gamma)


_FEW_ROWS = 4


def is_plain_knn(estimator: BaseEstimator) -> bool:
    """Whether this counts Euclidean neighbours, with every parameter but k at its default."""
    k = estimator.n_neighbors if type(estimator) in (KNN, KNeighborsClassifier) else None
    return type(k) is int and k > 0 and estimator.get_params() == KNN(k).get_params()


class NeighbourLearner(Learner):
    """Answers where every row that could be among the nearest has one class."""

    def predict(self, rows: Ints) -> Ints:
        k = self.estimator.n_neighbors
        if len(rows) > _FEW_ROWS or len(self._codes) < k:
            return super().predict(rows)
        squared = cdist(self.X[rows], self._positions, "sqeuclidean")
        slack = _rounding_slack(self._positions, self.X[rows])
        could_vote = squared <= np.partition(squared, k - 1)[:, k - 1, None] + slack
        nearest = self._codes[squared.argmin(axis=1)]
        is_disputed = (could_vote & (self._codes != nearest[:, None])).any()
        return super().predict(rows) if is_disputed else nearest


def _rounding_slack(reference: Floats, queries: Floats) -> float:
    """How far rounding can move two squared distances apart, in this search or any other."""
    size = sum(float(np.einsum("ij,ij->i", X, X).max(initial=0)) for X in (reference, queries))
    limits = np.finfo(float)
    share = 3 * float(limits.eps) + 2.0**-48
    return (queries.shape[1] + 4) * (share * size + float(limits.tiny))


def learner_for(estimator: BaseEstimator, classes: NDArray, table: Rows) -> Learner:
    """A `Learner`, or a subclass whose `predict` gives the same answers sooner."""
    if is_plain_knn(estimator):
        return NeighbourLearner(estimator, classes, table)
    return (SvmLearner if is_fixed_rbf(estimator) else Learner)(estimator, classes, table)
