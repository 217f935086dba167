"""An RBF machine's kernel and predictions by matrix products, where LIBSVM goes pair by pair."""

from functools import cache
from numbers import Real
from typing import NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.svm import SVC

from stsemi.arrays import Floats, Ints

#: Past this `kernel_error`, too much would have to be computed again in LIBSVM's way.
_MAX_KERNEL_ERROR = 2e-9
_BLOCK_PAIRS = 2**16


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


def factors(X: Floats, gamma: float) -> tuple[Floats, Floats]:
    """Two matrices with (2gx, -g|x|², 1) · (y, 1, -g|y|²) = -g|x - y|², where g is gamma."""
    left, right = np.ones((2, len(X), X.shape[1] + 2))
    left[:, :-2], right[:, :-2] = 2 * gamma * X, X
    left[:, -2] = right[:, -1] = -gamma * np.einsum("ij,ij->i", X, X)
    return left, right


def kernel(left: Floats, right: Floats) -> Floats:
    """The kernel between the rows behind these two `factors`."""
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
        n_classes, ends = len(self.sizes), self.sizes.cumsum()
        first, second = _pairs(n_classes)
        members = list(map(slice, ends - self.sizes, ends))
        doubt = 2 * _MAX_KERNEL_ERROR * np.abs(self.weights).sum()
        left, right = factors(self.support, self.gamma)[0], factors(queries, self.gamma)[1]
        winners, step = [], max(1, _BLOCK_PAIRS // max(len(left), len(first)))
        for start in range(0, len(queries), step):
            similar = kernel(left, right[start : start + step])
            pull = np.array([self.weights[:, own] @ similar[own] for own in members])
            decisions = pull[first, second - 1] + pull[second, first] + self.intercepts[:, None]
            if np.abs(decisions).min() <= doubt:
                return None
            for_first = decisions < 0 if n_classes == 2 else decisions > 0  # scikit-learn flips two
            votes = np.where(for_first, first[:, None], second[:, None])
            votes += n_classes * np.arange(votes.shape[1])
            tally = np.bincount(votes.ravel(), minlength=n_classes * votes.shape[1])
            winners.append(tally.reshape(-1, n_classes).argmax(axis=1))
        return np.concatenate(winners)
