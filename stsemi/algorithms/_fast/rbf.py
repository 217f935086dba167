"""An RBF machine's kernel by matrix products, where LIBSVM goes pair by pair."""

import math
from numbers import Real

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.svm import SVC

from stsemi.arrays import Floats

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
