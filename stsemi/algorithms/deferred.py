"""A classifier's fit, put off for as long as a shortcut can give its predictions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from stsemi.arrays import Floats, Ints


@dataclass
class Deferred:
    """Predicts as `fit()` would, and calls it only where `vote` gives no places in `classes`."""

    fit: Callable[[], BaseEstimator]
    vote: Callable[[Floats], Ints | None]
    classes: NDArray

    @cached_property
    def fitted(self) -> BaseEstimator:
        return self.fit()

    @property
    def is_fitted(self) -> bool:
        return "fitted" in vars(self)
