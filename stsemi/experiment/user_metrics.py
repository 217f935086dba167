"""The user's own metrics: loading the functions of a config's `metrics`, and calling them.

They are computed in every run from the stored confusion matrices, so an edit needs no new fit.
"""

from ast import literal_eval
from collections.abc import Callable
from contextlib import suppress
from math import isinf
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stsemi.arrays import Ints
from stsemi.errors import InputError
from stsemi.experiment.cache_key import MethodLoader
from stsemi.experiment.config import MetricEntry
from stsemi.experiment.metrics import TIME, Confusion
from stsemi.experiment.result_files import FOLD_COLUMNS, ROUND_COLUMNS
from stsemi.experiment.user_code import describe_error

#: The names that already have a meaning in the result files.
_RESERVED = {*FOLD_COLUMNS, *ROUND_COLUMNS, TIME, "class", "error"}


class UserMetric(NamedTuple):
    """A function of the true and the predicted classes, and the name of its column."""

    name: str
    function: Callable[[NDArray, NDArray], Any]

    def score(self, labels: NDArray, y_true: Ints, y_pred: Ints, where: object) -> float:
        """Call the function on the `labels` with these codes. An error mentions `where`."""
        try:
            value = self.function(labels[y_true], labels[y_pred])
        except (Exception, SystemExit) as error:
            cause = describe_error(error)
            raise InputError(f"the metric {self.name!r} failed for {where}: {cause}") from error
        if not isinstance(value, Real | np.bool_) or isinf(value):
            raise InputError(
                f"the metric {self.name!r} must return one finite number, or NaN for no score, "
                f"but returned {value!r:.60} for {where}"
            )
        return float(value)


def load_metric(entry: MetricEntry, loader: MethodLoader) -> UserMetric:
    if entry.name in _RESERVED:
        raise InputError(f"the results already have a column {entry.name!r}; give another 'name'")
    function = loader.load_function(entry.use) if isinstance(entry.use, str) else entry.use
    return UserMetric(entry.name, function)


def class_labels(classes: tuple[str, ...]) -> NDArray:
    """The classes as the user knows them: numbers or booleans if all are, and otherwise text."""
    with suppress(ValueError, SyntaxError, TypeError):
        labels = np.array([literal_eval(name) for name in classes])
        if labels.dtype.kind in "bif" and tuple(map(str, labels.tolist())) == classes:
            return labels
    return np.array(classes)


def rows_of(confusion: Confusion) -> tuple[Ints, Ints]:
    """The true and the predicted class of each row that a confusion matrix counts."""
    cells = np.repeat(np.arange(np.size(confusion)), np.ravel(confusion))
    return cells // len(confusion), cells % len(confusion)
