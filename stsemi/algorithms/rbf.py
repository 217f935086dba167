"""An RBF machine's kernel and predictions by matrix products, where LIBSVM goes pair by pair."""

from functools import cache
from numbers import Real
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.svm import SVC

from stsemi.arrays import Floats, Ints
from stsemi.geometry.vote import tally

#: Past this `kernel_error`, too much would have to be computed again in LIBSVM's way.
_MAX_KERNEL_ERROR = 2e-9
#: Past this, single precision would leave most votes in doubt.
_MAX_ROUGH_ERROR = 2e-3
_BLOCK_PAIRS = 2**16
_IN_DOUBT = -1


def kernel_error(X: Floats, gamma: float) -> float:
    """How far rounding can set `kernel` apart from LIBSVM's on these rows, as a share of it."""
    largest_norm = float(np.einsum("ij,ij->i", X, X).max(initial=0))
    # Both sum products of this size, in different orders. The constant is for exp.
    return 2.0**-53 * (10 * (X.shape[1] + 3) * gamma * largest_norm + 16)


def fixed_gamma(estimator: BaseEstimator, X: Floats) -> float | None:
    """The gamma of a plain RBF `SVC`, if it is the same for any rows and `kernel` suits these."""
    if type(estimator) is not SVC or estimator.kernel != "rbf" or estimator.break_ties:
        return None
    gamma = 1 / X.shape[1] if estimator.gamma == "auto" else estimator.gamma
    if not isinstance(gamma, Real) or float(gamma) <= 0:
        return None
    return float(gamma) if kernel_error(X, float(gamma)) < _MAX_KERNEL_ERROR else None


def left_factor(X: Floats, gamma: float) -> Floats:
    """Rows (2gx, -g|x|², 1), where g is gamma. Times a `right_factor`'s, they give -g|x - y|²."""
    left = np.ones((len(X), X.shape[1] + 2))
    left[:, :-2], left[:, -2] = 2 * gamma * X, -gamma * np.einsum("ij,ij->i", X, X)
    return left


def right_factor(Y: Floats, gamma: float) -> Floats:
    """Rows (y, 1, -g|y|²)."""
    right = np.ones((len(Y), Y.shape[1] + 2))
    right[:, :-2], right[:, -1] = Y, -gamma * np.einsum("ij,ij->i", Y, Y)
    return right


def kernel(left: NDArray, right: NDArray) -> NDArray:
    """The kernel between the rows behind these two factors."""
    exponent = left @ right.T
    return np.exp(exponent, out=exponent)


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

    @property
    def nbytes(self) -> int:
        return self.support.nbytes + self.weights.nbytes

    def vote(self, queries: Floats) -> Ints | None:
        """Each query's place among the classes, or None if rounding could change a vote."""
        error = kernel_error(np.concatenate([self.support, queries]), self.gamma)
        if not error < _MAX_KERNEL_ERROR:
            return None
        left, right = left_factor(self.support, self.gamma), right_factor(queries, self.gamma)
        winners = np.full(len(queries), _IN_DOUBT)
        # Single precision drops 29 bits, in the kernel and in a sum over the support vectors.
        rough = 2.0**29 * error + 2.0**-23 * len(left)
        if rough < _MAX_ROUGH_ERROR and len(left) * len(right) >= _BLOCK_PAIRS:
            winners = self._vote(left.astype(np.float32), right.astype(np.float32), rough)
        if (in_doubt := winners == _IN_DOUBT).any():
            winners[in_doubt] = self._vote(left, right[in_doubt], 0)
        return None if (winners == _IN_DOUBT).any() else winners

    def _vote(self, left: NDArray, right: NDArray, error: float) -> Ints:
        """The winners, where these factors give each term of a decision to within `error`."""
        n_classes, ends = len(self.sizes), self.sizes.cumsum()
        first, second = _pairs(n_classes)
        members = list(map(slice, ends - self.sizes, ends))
        magnitudes = np.abs(self.weights)
        least_doubt = 2 * _MAX_KERNEL_ERROR * magnitudes.sum()
        # The last row sums the doubt that each class's terms bring.
        weights = np.vstack([self.weights, error * magnitudes.max(axis=0)]).astype(left.dtype)
        winners, step = [], max(1, _BLOCK_PAIRS // max(len(left), len(first)))
        for start in range(0, len(right), step):
            similar = kernel(left, right[start : start + step])
            pull = np.array([weights[:, own] @ similar[own] for own in members], dtype=float)
            decisions = pull[first, second - 1] + pull[second, first] + self.intercepts[:, None]
            is_sure = np.abs(decisions) > least_doubt + pull[first, -1] + pull[second, -1]
            for_first = decisions < 0 if n_classes == 2 else decisions > 0  # scikit-learn flips two
            votes = tally(np.where(for_first, first[:, None], second[:, None]), n_classes)
            winners.append(np.where(is_sure.all(axis=0), votes.argmax(axis=1), _IN_DOUBT))
        return np.concatenate(winners)
