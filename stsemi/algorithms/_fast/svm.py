"""An RBF machine's predictions without LIBSVM's slow steps: its kernel is a matrix product here."""

import numpy as np
from sklearn.base import clone

from stsemi.algorithms._fast.kernel_matrix import fill
from stsemi.algorithms._fast.rbf import is_precise
from stsemi.algorithms._fast.solution import Solution
from stsemi.algorithms.learner import Learner
from stsemi.arrays import Floats, Ints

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
