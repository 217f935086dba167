"""An RBF machine solved on a kernel matrix that is computed once, for all of its refits."""

from collections.abc import Callable
from copy import copy
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.svm import SVC

from stsemi.algorithms.kernel_matrix import computed, copied, fill, matrix
from stsemi.algorithms.rbf import Solution, fixed_gamma
from stsemi.algorithms.sharing import is_sharing, settings, shared
from stsemi.arrays import Floats, Ints

#: The kernel matrix of this many rows takes 256 MB.
MAX_GRAM_ROWS = 5_650
#: Only probabilities depend on an SVC's seed, and a generator is slow to make from one.
_UNUSED_SEEDS = np.random.RandomState(0)


def gram_gamma(estimator: BaseEstimator, X: Floats) -> float | None:
    """The gamma with which one kernel matrix serves every fit on rows of `X`, if there is one."""
    gamma = fixed_gamma(estimator, X) if len(X) <= MAX_GRAM_ROWS else None
    # Class weights would count the rows that a fit leaves out.
    if gamma is None or estimator.class_weight is not None or settings(estimator) is None:
        return None
    return gamma


class GrowingGram:
    """Refits on a matrix in the order of L, since LIBSVM's answer depends on the rows' order."""

    def __init__(self, estimator: SVC, gamma: float, X: Floats):
        self._estimator, self._gamma, self._X = estimator, gamma, X
        self._gram = np.empty((len(X), len(X)))  # untouched pages take no memory
        self._filled = 0

    @cached_property
    def _whole(self) -> Floats:
        return _whole_gram(self._X, self._gamma)

    def predict(self, rows: Ints, X: Floats, y: Ints, queries: Floats) -> Ints | None:
        if is_sharing() and np.array_equal(X, self._X[rows]):
            strips = copied(self._whole, rows)
        elif fixed_gamma(self._estimator, X) is not None:  # a method may move rows far away
            strips = computed(X, self._gamma)
        else:
            return None

        def solve() -> Solution:
            fill(self._gram, self._filled, len(X), strips)
            self._filled = len(X)
            with config_context(skip_parameter_validation=True):
                return _solve(self._estimator, self._gamma, self._gram, X, y)

        return shared(solve, "solution", settings(self._estimator), X, y).vote(queries)


class DeferredSVC:
    """Predicts as `fit()` would, from the shared matrix of `X`, and calls it only if it must."""

    def __init__(
        self,
        estimator: SVC,
        gamma: float,
        X: Floats,
        rows: Ints,
        labels: NDArray,
        fit: Callable[[], BaseEstimator],
    ):
        self._estimator, self._fit = estimator, fit
        self._classes, y = np.unique(labels, return_inverse=True)
        whole, chosen = _whole_gram(X, gamma), X[rows]

        def solve() -> Solution:
            is_all = np.array_equal(rows, np.arange(len(X)))
            gram = whole if is_all else matrix(len(rows), copied(whole, rows))
            return _solve(estimator, gamma, gram, chosen, y)

        self._solution = shared(solve, "solution", settings(estimator), chosen, y)

    @cached_property
    def fitted(self) -> BaseEstimator:
        return self._fit()

    def predict(self, X: Floats) -> NDArray:
        # Whoever has asked for the fitted machine may have changed it.
        if "fitted" not in vars(self) and fixed_gamma(self._estimator, X) is not None:
            places = self._solution.vote(X)
            if places is not None:
                return self._classes[places]
        return self.fitted.predict(X)


def _solve(estimator: SVC, gamma: float, gram: Floats, X: Floats, y: Ints) -> Solution:
    """Train on (`X`, `y`), whose kernel is the top left corner of `gram`."""
    # Rows of weight zero are left out of the problem, which spares copying the corner.
    labels, weights = np.zeros(len(gram), dtype=np.intp), np.zeros(len(gram))
    labels[: len(y)], weights[: len(y)] = y, 1
    machine = copy(estimator)
    machine.kernel = lambda *_: gram  # unlike "precomputed", this is not checked on each refit
    machine.random_state = _UNUSED_SEEDS
    return Solution.of(machine.fit(gram, labels, weights), X[machine.support_], gamma)


def _whole_gram(X: Floats, gamma: float) -> Floats:
    return shared(lambda: matrix(len(X), computed(X, gamma)), "kernel", X, gamma)
