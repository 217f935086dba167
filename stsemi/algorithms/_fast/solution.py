"""A trained RBF machine's answers by matrix products, or None where rounding could change them."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.svm import SVC

from stsemi.algorithms._fast.rbf import (
    MAX_KERNEL_ERROR,
    kernel,
    kernel_error,
    left_factor,
    right_factor,
)
from stsemi.arrays import Floats, Ints
from stsemi.geometry.vote import tally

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
