"""Watching a fit's rounds without the truth, and scoring them against it afterwards."""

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

#: Two lines: row numbers, and the class of each. A committee has a row once for each member.
Pairs = Ints


class Step(NamedTuple):
    """What is kept of a round."""

    number: int
    proposed: Pairs
    admitted: Pairs
    withdrawn: Pairs
    #: The rows of each class in L.
    balance: Ints
    #: For the test rows, where the model of that round can be asked.
    answers: NDArray | None


class History(NamedTuple):
    steps: list[Step]
    #: What was trained on at the start, and at the end.
    first: Pairs
    last: Pairs


class Recorder:
    """The observer of a fit on the labels `y`. `seconds` is the time that it has taken itself.

    It asks each round's model about `test`, if given. Where those are training rows, `places`
    has their row numbers, and a pseudo-label is the answer.
    """

    def __init__(self, y: Ints, n_classes: int, test: Rows | None, places: Ints | None):
        self._y, self._n_classes, self._test, self._places = y, n_classes, test, places
        self._classes = np.unique(y[y != UNLABELED])
        # A method may fit itself again, even within a round. Each fit has its own `predict`.
        self._fits: dict[Callable, History] = {}
        self.seconds = 0.0

    def __reduce__(self) -> tuple[type, tuple]:
        """A deep copy of the method, or one in another process, reports to nobody."""
        return Recorder, (self._y, self._n_classes, None, None)

    def __call__(self, done: Round) -> None:
        started, labeled = time.perf_counter(), _pairs(done.labeled)
        before = self._fits.pop(done.predict, None)
        steps, first, _ = before if before and done.number else History([], labeled, labeled)
        proposed, admitted, withdrawn = map(_pairs, (done.proposed, done.admitted, done.withdrawn))
        balance = np.bincount(labeled[1], minlength=self._n_classes)
        steps.append(Step(done.number, proposed, admitted, withdrawn, balance, self._answers(done)))
        self._fits[done.predict] = History(steps, first, labeled)
        self.seconds += time.perf_counter() - started

    def _answers(self, done: Round) -> NDArray | None:
        # A subclass that changes its rows before `fit` may be unable to answer for ours.
        if self._test is not None:
            with _leaving_no_mark(), suppress(Exception):
                answers = np.array(done.predict(self._test.copy()))
                if self._places is not None and len(done.labeled) == 1:
                    [(rows, codes)], own = done.labeled, np.full_like(self._y, UNLABELED)
                    own[rows] = self._classes[codes]
                    answers = np.where(own[self._places] == UNLABELED, answers, own[self._places])
                return answers.astype(np.min_scalar_type(self._n_classes))
        return None

    def history(self, model: Any, labels: Ints) -> History | None:
        """The rounds that made `model`, or None if it does not tell of any.

        `labels` is its transduction. What it reported counts only if that agrees with its
        `labeled_iter_`; else it was of other rows, and the rounds follow from the attributes.
        """
        y, joined = self._y, np.asarray(getattr(model, "labeled_iter_", ()))
        if joined.shape != y.shape:
            return None
        joined = np.where(y == UNLABELED, np.where(joined > 0, joined, -1), 0).astype(np.intp)
        for reported in reversed(self._fits.values()):
            if np.array_equal(model.classes_, self._classes) and _agrees(reported, joined):
                return _in_classes(reported, self._classes)
        return _derived(joined, np.where(y == UNLABELED, labels, y), self._n_classes)


def count_right(pairs: Pairs, truth: Ints, among: Bools | bool = True) -> tuple[int, int]:
    """How many of these labels can be checked, and how many of those are right."""
    rows, labels = pairs
    known = (among & (truth != UNLABELED))[rows]
    return int(known.sum()), int((labels == truth[rows])[known].sum())


def scored_rounds(history: History, truth: Ints, test_truth: Ints, final: Ints) -> list[dict]:
    """A record a round. `final` has the fitted method's answers for the test rows."""
    last, records = history.steps[-1].answers, []
    # Else the rounds' models are not what the method answers with.
    are_its_own = last is not None and np.array_equal(last, final)
    for step in history.steps:
        record: dict[str, Any] = {"round": step.number, "balance": step.balance.tolist()}
        for name in ("proposed", "admitted", "withdrawn"):
            record[name], right = count_right(getattr(step, name), truth)
            record[f"{name}_wrong"] = record[name] - right
        if are_its_own and step.answers is not None:
            record["accuracy"] = 100 * float(np.mean(step.answers == test_truth))
        records.append(record)
    return records


def _pairs(labels: Labels) -> Pairs:
    return np.hstack([np.empty((2, 0)), *map(np.vstack, labels)]).astype(np.intp)


def _agrees(history: History, joined: Ints) -> bool:
    named = [history.first, history.last, *(step.proposed for step in history.steps)]
    if any((rows >= len(joined)).any() for rows, _ in named) or joined[history.first[0]].any():
        return False
    explained = joined <= 0
    for step in history.steps:
        rows = step.admitted[0][step.admitted[0] < len(joined)]
        explained[rows[joined[rows] == step.number]] = True
    return bool(explained.all())


def _in_classes(history: History, classes: Ints) -> History:
    """A method's codes count only the classes that have a label."""

    def named(pairs: Pairs) -> Pairs:
        return np.vstack([pairs[0], classes[pairs[1]]])

    steps = []
    for number, proposed, admitted, withdrawn, by_code, answers in history.steps:
        balance = np.zeros_like(by_code)
        balance[classes] = by_code[: len(classes)]
        proposed, admitted, withdrawn = map(named, (proposed, admitted, withdrawn))
        steps.append(Step(number, proposed, admitted, withdrawn, balance, answers))
    return History(steps, named(history.first), named(history.last))


def _derived(joined: Ints, labels: Ints, n_classes: int) -> History:
    everything, steps = np.vstack([np.arange(len(labels)), labels]), []
    for number in range(joined.max() + 1):
        admitted = everything[:, (joined == number) & (number > 0)]
        balance = np.bincount(labels[(joined >= 0) & (joined <= number)], minlength=n_classes)
        steps.append(Step(number, admitted, admitted, _pairs([]), balance, None))
    return History(steps, everything[:, joined == 0], everything[:, joined >= 0])


@contextmanager
def _leaving_no_mark() -> Iterator[None]:
    """Put the global generators back afterwards, and keep quiet."""
    pythons, numpys = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        random.setstate(pythons)
        np.random.set_state(numpys)  # noqa: NPY002
