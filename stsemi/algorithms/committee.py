"""The vote of several classifiers."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stsemi.algorithms.learner import Model, predict
from stsemi.arrays import Bools, Floats, Ints


def poll(members: Sequence[Model], classes: NDArray, X: Floats) -> Ints:
    """Each member's class code for each row, of shape (members, rows)."""
    return np.searchsorted(classes, [predict(member, X) for member in members])


def ballots(opinions: Ints, n_classes: int) -> Bools:
    """Whether each member chose each class, of shape (members, rows, classes)."""
    return opinions[:, :, None] == np.arange(n_classes)
