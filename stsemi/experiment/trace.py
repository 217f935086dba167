"""Recording the rounds of a self-training fit, and scoring their pseudo-labels afterwards.

A label that `revise` changes counts as withdrawn, and the new one as proposed and admitted. A round
of `st-dp-nf` can admit more rows than it proposes, as the rows that it deferred join then.
"""

import random
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stsemi.algorithms.base import Labels, Round
from stsemi.arrays import Bools, Ints, Rows
from stsemi.labels import UNLABELED

#: Shape (2, n): row indices and their labels. In an ensemble, a row occurs once per member.
Pairs = Ints
_NO_PAIRS = np.empty((2, 0), np.intp)


class Step(NamedTuple):
    """The record of one round."""

    number: int
    proposed: Pairs
    admitted: Pairs
    withdrawn: Pairs
    #: The number of labeled rows of each class.
    balance: Ints
    #: The predictions of this round's model for the test rows, if it can make them.
    predictions: NDArray | None


class History(NamedTuple):
    steps: list[Step]
    #: The labeled rows at the start, and at the end.
    first: Pairs
    last: Pairs


class Recorder:
    """A callback for each round of a fit on the labels `y`. `seconds` is its own running time.

    If `test` is given, each round's model predicts it. In the transductive protocol, `test_index`
    has the indices of those rows in `y`, or -1, and a row's pseudo-label counts as its prediction.
    """

    def __init__(self, y: Ints, n_classes: int, test: Rows | None, test_index: Ints | None):
        self._y, self._n_classes, self._test, self._test_index = y, n_classes, test, test_index
        self._classes = np.unique(y[y != UNLABELED])
        # A method may fit itself again, even within a round. Each fit has its own `predict`.
        self._fits: dict[Callable, History] = {}
        self.seconds = 0.0

    def __reduce__(self) -> tuple[type, tuple]:
        """A deep copy of the method, or one in another process, records nothing that is used."""
        return Recorder, (self._y, self._n_classes, None, None)

    def __call__(self, current: Round) -> None:
        started, labeled = time.perf_counter(), self._pairs(current.labeled)
        before = self._fits.pop(current.predict, None)
        steps, first, _ = before if before and current.number else History([], labeled, labeled)
        changes = map(self._pairs, (current.proposed, current.admitted, current.withdrawn))
        proposed, admitted, withdrawn = changes
        balance = np.bincount(labeled[1], minlength=self._n_classes)
        predictions = self._predict_test(current)
        steps.append(Step(current.number, proposed, admitted, withdrawn, balance, predictions))
        self._fits[current.predict] = History(steps, first, labeled)
        self.seconds += time.perf_counter() - started

    def _pairs(self, labels: Labels) -> Pairs:
        rows, codes = np.hstack([_NO_PAIRS, *map(np.vstack, labels)]).astype(np.intp)
        # A method's codes number only the classes that have a label. Codes beyond them come from
        # a fit on other labels, which `history` discards.
        return np.vstack([rows, self._classes.take(codes, mode="clip")])

    def _predict_test(self, current: Round) -> NDArray | None:
        # A subclass that changes its rows before `fit` may be unable to predict the test rows.
        if self._test is not None:
            with _without_side_effects(), suppress(Exception):
                predictions = np.array(current.predict(self._test.copy()))
                if self._test_index is not None and len(current.labeled) == 1:
                    rows, labels = self._pairs(current.labeled)
                    y = np.full_like(self._y, UNLABELED)
                    y[rows] = labels
                    pseudo_labels = np.where(self._test_index < 0, UNLABELED, y[self._test_index])
                    predictions = np.where(pseudo_labels == UNLABELED, predictions, pseudo_labels)
                return predictions.astype(np.min_scalar_type(self._n_classes))
        return None

    def history(self, model: Any, labels: Ints) -> History | None:
        """The rounds of the fitted `model`, or None if it has no `labeled_iter_`.

        `labels` is its transduction. Recorded rounds that contradict `labeled_iter_` come from a
        fit on other rows. The rounds are then derived from these two attributes.
        """
        y, labeled_iter = self._y, np.asarray(getattr(model, "labeled_iter_", ()))
        if labeled_iter.shape != y.shape:
            return None
        # 0 for a given label, -1 for a row that stayed unlabeled, else the round that labeled it.
        labeled_iter = np.select([y != UNLABELED, labeled_iter > 0], [0, labeled_iter], -1)
        labeled_iter = labeled_iter.astype(np.intp)
        for recorded in reversed(self._fits.values()):
            if np.array_equal(model.classes_, self._classes) and _agrees(recorded, labeled_iter):
                return recorded
        return _derive_history(labeled_iter, np.where(y == UNLABELED, labels, y), self._n_classes)


def count_correct(pairs: Pairs, y_true: Ints, among: Bools | bool = True) -> tuple[int, int]:
    """The number of these labels whose true class is known, and of those that are correct."""
    rows, labels = pairs
    known = (among & (y_true != UNLABELED))[rows]
    return int(known.sum()), int((labels == y_true[rows])[known].sum())


def score_rounds(history: History, y_true: Ints, y_test: Ints, final: Ints) -> list[dict]:
    """One record per round. `final` has the fitted method's predictions for the test rows."""
    last, records = history.steps[-1].predictions, []
    # Accuracy per round makes sense only if the method predicts with its last round's model.
    ends_in_final_model = last is not None and np.array_equal(last, final)
    for step in history.steps:
        record: dict[str, Any] = {"round": step.number, "balance": step.balance.tolist()}
        for name in ("proposed", "admitted", "withdrawn"):
            record[name], right = count_correct(getattr(step, name), y_true)
            record[f"{name}_wrong"] = record[name] - right
        if ends_in_final_model and step.predictions is not None:
            record["accuracy"] = 100 * float(np.mean(step.predictions == y_test))
        records.append(record)
    return records


def _agrees(history: History, labeled_iter: Ints) -> bool:
    """Whether the recorded rounds explain when each row got its label."""
    all_pairs = [history.first, history.last, *(step.proposed for step in history.steps)]
    has_other_rows = any((rows >= len(labeled_iter)).any() for rows, _ in all_pairs)
    if has_other_rows or labeled_iter[history.first[0]].any():
        return False
    explained = labeled_iter <= 0
    for step in history.steps:
        rows = step.admitted[0][step.admitted[0] < len(labeled_iter)]
        explained[rows[labeled_iter[rows] == step.number]] = True
    return bool(explained.all())


def _derive_history(labeled_iter: Ints, labels: Ints, n_classes: int) -> History:
    everything, steps = np.vstack([np.arange(len(labels)), labels]), []
    for number in range(labeled_iter.max() + 1):
        admitted = everything[:, (labeled_iter == number) & (number > 0)]
        is_labeled = (labeled_iter >= 0) & (labeled_iter <= number)
        balance = np.bincount(labels[is_labeled], minlength=n_classes)
        steps.append(Step(number, admitted, admitted, _NO_PAIRS, balance, None))
    return History(steps, everything[:, labeled_iter == 0], everything[:, labeled_iter >= 0])


@contextmanager
def _without_side_effects() -> Iterator[None]:
    """Silence warnings, and restore the global random generators afterwards."""
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
