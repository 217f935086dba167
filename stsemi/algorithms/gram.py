"""An RBF machine solved on a kernel matrix that is computed once, for all of its refits."""

from copy import copy
from functools import cached_property

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.svm import SVC

from stsemi.algorithms.kernel_matrix import computed, copied, fill, matrix
from stsemi.algorithms.rbf import fixed_gamma
from stsemi.algorithms.sharing import is_sharing, settings, shared
from stsemi.algorithms.solution import Solution
from stsemi.arrays import Floats, Ints

#: The kernel matrix of this many rows takes 256 MB.
MAX_GRAM_ROWS = 5_650
#: Up to this many rows, the matrix costs less than the refits' overhead that it spares.
_CHEAP_GRAM_ROWS = 2_000
#: LIBSVM computes little more than its support vectors' columns, which is quicker below this share.
_FEW_SUPPORT_VECTORS = 0.15
#: Only probabilities depend on an SVC's seed, and a generator is slow to make from one.
_UNUSED_SEEDS = np.random.RandomState(0)


def gram_gamma(estimator: BaseEstimator, X: Floats) -> float | None:
    """The gamma with which one kernel matrix serves every fit on rows of `X`, if there is one."""
    gamma = fixed_gamma(estimator, X) if len(X) <= MAX_GRAM_ROWS else None
    # Class weights would count the rows that a fit leaves out.
    if gamma is None or estimator.class_weight is not None or settings(estimator) is None:
        return None
    return gamma


def outruns_gram(model: BaseEstimator, n_rows: int) -> bool:
    """Whether refits like the trained `model` are quicker without the matrix of `n_rows` rows."""
    if type(model) is not SVC or n_rows <= _CHEAP_GRAM_ROWS:
        return False
    return len(model.support_) < _FEW_SUPPORT_VECTORS * model.shape_fit_[0]


class _Refitted(SVC):
    """Checks its class codes only in its first fit, since that costs as much as a small refit."""

    # The hook is not public. Should scikit-learn drop it, every fit would simply check again.
    def _validate_targets(self, y: Ints) -> Floats:
        return y.astype(float) if hasattr(self, "classes_") else super()._validate_targets(y)


class GrowingGram:
    """Refits on a matrix in the order of L, since LIBSVM's answer depends on the rows' order."""

    def __init__(self, estimator: SVC, gamma: float, X: Floats):
        self._estimator, self._gamma, self._X = estimator, gamma, X
        self._gram = np.empty((len(X), len(X)))  # untouched pages take no memory
        self._filled = 0
        self._solved: dict[int, Solution | None] = {}
        is_by_rest = estimator.decision_function_shape == "ovr"
        self._can_judge = is_by_rest and not hasattr(estimator, "predict_proba")

    @cached_property
    def _whole(self) -> Floats:
        return _whole_gram(self._X, self._gamma)

    @cached_property
    def _machine(self) -> SVC:
        return _Refitted(**self._estimator.get_params())

    def predict(self, rows: Ints, X: Floats, y: Ints, queries: Ints) -> Ints | None:
        solution = self._solution(rows, X, y)
        return None if solution is None else solution.vote(self._X[queries])

    def judge(self, rows: Ints, X: Floats, y: Ints, queries: Ints) -> tuple[Floats, Ints] | None:
        if not self._can_judge or (solution := self._solution(rows, X, y)) is None:
            return None
        judged = solution.judge(self._X[queries])
        self._can_judge = judged is not None  # such data has near ties in most rounds
        return judged

    def _solution(self, rows: Ints, X: Floats, y: Ints) -> Solution | None:
        if len(rows) not in self._solved:  # L only grows, so its size tells which one it is
            self._solved = {len(rows): self._refit(rows, X, y)}
        return self._solved[len(rows)]

    def _refit(self, rows: Ints, X: Floats, y: Ints) -> Solution | None:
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
                return _solve(self._machine, self._gamma, self._gram, X, y)

        return shared(solve, "solution", settings(self._estimator), X, y)


def shared_solution(estimator: SVC, gamma: float, X: Floats, rows: Ints, y: Ints) -> Solution:
    """The machine trained on these rows of `X`, from the kernel matrix that the fold shares."""
    whole, chosen = _whole_gram(X, gamma), X[rows]

    def solve() -> Solution:
        is_all = np.array_equal(rows, np.arange(len(X)))
        gram = whole if is_all else matrix(len(rows), copied(whole, rows))
        return _solve(copy(estimator), gamma, gram, chosen, y)

    return shared(solve, "solution", settings(estimator), chosen, y)


def _solve(machine: SVC, gamma: float, gram: Floats, X: Floats, y: Ints) -> Solution:
    """Train `machine` on (`X`, `y`), whose kernel is the top left corner of `gram`."""
    # Rows of weight zero are left out of the problem, which spares copying the corner.
    labels, weights = np.zeros(len(gram), dtype=np.intp), np.zeros(len(gram))
    labels[: len(y)], weights[: len(y)] = y, 1
    machine.kernel = lambda *_: gram  # unlike "precomputed", this is not checked on each refit
    machine.random_state = _UNUSED_SEEDS
    chosen = machine.fit(gram, labels, weights).support_
    sizes = np.bincount(y[chosen], minlength=len(machine.classes_))
    return Solution(X[chosen], sizes, machine.dual_coef_, machine.intercept_, gamma)


def _whole_gram(X: Floats, gamma: float) -> Floats:
    return shared(lambda: matrix(len(X), computed(X, gamma)), "kernel", X, gamma)
