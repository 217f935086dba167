"""The self-training loop, with its hooks `select`, `admit` and `revise`.

L is the labeled set and U the unlabeled set. In each round the base classifier, trained on L,
predicts pseudo-labels for some rows of U, and the accepted rows move to L.
"""

import logging
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from copy import copy, deepcopy
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.metaestimators import available_if

from stsemi.algorithms.base import NEVER, Labels, Round, Wrapper, base_has, initial_labeled_iter
from stsemi.algorithms.learner import Learner
from stsemi.arrays import Bools, Floats, Ints, Rows
from stsemi.labels import UNLABELED

_log = logging.getLogger(__name__)


class Batch(NamedTuple):
    """Rows with their labels: a part of L, or candidates for it.

    Attributes
    ----------
    rows : ndarray of shape (n_rows,)
        Their row numbers.
    X : ndarray of shape (n_rows, n_features)
        Their feature values. `batch._replace(X=...)` moves them.
    y : ndarray of shape (n_rows,)
        Their class codes. `batch._replace(y=...)` relabels them.
    """

    rows: Ints
    X: Floats
    y: Ints

    def keep(self, mask: ArrayLike) -> "Batch":
        """The part of the batch where `mask` is true, or 1."""
        kept = np.asarray(mask, dtype=bool)
        if kept.shape != self.rows.shape or (kept != mask).any():
            raise ValueError(
                f"keep() takes a mask: true or false for each of the batch's {len(self.rows)} "
                "rows. For row numbers, use np.isin(batch.rows, numbers)."
            )
        return Batch(self.rows[kept], self.X[kept], self.y[kept])


def refuse_mask(rows: Ints, n_rows: int) -> None:
    """Raise an error for a mask of 0 and 1, which would be mistaken for rows 0 and 1."""
    if len(rows) == n_rows > 2 and rows.max() <= 1:
        raise ValueError("Give row numbers, not a mask of 0 and 1: use np.flatnonzero(mask).")


class State:
    """The current state of a self-training fit, as the hooks see it.

    Attributes
    ----------
    X : ndarray of shape (n_samples, n_features)
        Every training row, read-only.
    y : ndarray of shape (n_samples,)
        Each row's class code, or -1 while it is not in L.
    n_classes : int
        Classes are the codes 0 to `n_classes` - 1.
    rounds : ndarray of shape (n_samples,)
        The round in which each row joined L: 0 if its label was given, -1 if it has not.
    rng : numpy.random.RandomState
        The source of any randomness.
    """

    def __init__(self, learner: Learner, y: Ints, rng: np.random.RandomState):
        self.X = learner.X.view()
        self.X.flags.writeable = False
        self.y = y.copy()
        self.rounds = initial_labeled_iter(y)
        self.rng = rng
        self.n_classes = len(learner.classes)
        self._learner = learner
        self._all_rows = np.arange(len(y))
        # L is preallocated, so that a round copies only its new rows.
        self._buffer = Batch(np.empty_like(y), np.empty_like(self.X), np.empty_like(y))
        given = np.flatnonzero(y != UNLABELED)
        self._n_given = len(given)
        self._write(Batch(given, self.X[given], y[given]), 0)

    @property
    def labeled(self) -> Batch:
        """L, in the order in which its rows joined."""
        return self._part(0, self._size)

    @property
    def given(self) -> Batch:
        """The part of L whose labels were given."""
        return self._part(0, self._n_given)

    @property
    def pseudo_labeled(self) -> Batch:
        """The part of L whose labels were not given."""
        return self._part(self._n_given, self._size)

    @property
    def unlabeled(self) -> Ints:
        """The row numbers of U."""
        return np.flatnonzero(self.y == UNLABELED)

    @property
    def model(self) -> BaseEstimator:
        """The base classifier, trained on the current L. A method must not change it.

        With the configs' `svm`, `predict` takes a shortcut, while `model`, `confidence` and
        `ranked` cost a full refit in each round.
        """
        return self._learner.model

    @property
    def movable(self) -> Bools:
        """The columns of `X` in which a row may move: numbers that are not used as categories.

        A row cannot lie between site 2 and site 3, so these columns are left out:

        - columns of a DataFrame that are not numbers, which includes the dtype `category`;
        - columns that reach a categorical encoder or `CategoricalNB` in the base classifier, or
          that it lists in `categorical_features`. Finding them takes one more fit;
        - adjacent columns of an array that are already one-hot encoded.

        If a function of your own encodes a column, give that column the dtype `category`.
        """
        return self._learner.movable

    def predict(self, rows: Ints) -> Ints:
        """The current classifier's codes for these row numbers."""
        rows = self._check_rows(rows)
        return self._learner.predict(rows) if len(rows) else rows

    def confidence(self, rows: Ints) -> Floats:
        """The classifier's confidence in each row: its highest probability or decision value."""
        rows = self._check_rows(rows)
        return self._learner.confidence(rows) if len(rows) else np.empty(0)

    def ranked(self, rows: Ints) -> Ints:
        """These rows sorted by decreasing `confidence`. Tied rows keep their order."""
        return self._check_rows(rows)[np.argsort(-self.confidence(rows), kind="stable")]

    def with_batch(self, batch: Batch) -> tuple[Floats, Ints, Ints]:
        """The features and codes of L followed by `batch`, and the batch's indices in them."""
        return (
            np.concatenate([self.labeled.X, batch.X]),
            np.concatenate([self.labeled.y, batch.y]),
            self._size + np.arange(len(batch.rows)),
        )

    def _add(self, batch: Batch, round_number: int) -> None:
        self._check(batch, "admit", self.y == UNLABELED, "unlabeled")
        if len(batch.rows):
            self._write(batch, self._size)
            self.rounds[batch.rows] = round_number

    def _revise(self, kept: Batch) -> tuple[Labels, Labels]:
        """Keep only these pseudo-labels. Return the withdrawn labels and their replacements."""
        if isinstance(kept, Batch) and all(map(np.array_equal, kept, self.pseudo_labeled)):
            return [], []
        self._check(kept, "revise", self.rounds > 0, "pseudo-labeled")
        before, removed = self.y.copy(), np.setdiff1d(self.pseudo_labeled.rows, kept.rows)
        self.y[removed], self.rounds[removed] = UNLABELED, NEVER
        self._write(deepcopy(kept), self._n_given)  # it may be a view of L
        changed = np.flatnonzero(self.y != before)
        relabeled = np.setdiff1d(changed, removed)
        return [(changed, before[changed])], [(relabeled, self.y[relabeled])]

    def _check(self, batch: Batch, hook: str, allowed: Bools, kind: str) -> None:
        if not isinstance(batch, Batch):
            raise ValueError(
                f"{hook}() must return a Batch, such as batch.keep(mask), "
                f"not {type(batch).__name__}."
            )
        if not allowed[batch.rows].all() or len(np.unique(batch.rows)) < len(batch.rows):
            raise ValueError(f"{hook}() must return {kind} rows, each once.")
        if not set(np.ravel(batch.y).tolist()) <= set(range(self.n_classes)):
            raise ValueError(f"{hook}() must return class codes from 0 to {self.n_classes - 1}.")

    def _write(self, batch: Batch, start: int) -> None:
        self._size = start + len(batch.rows)
        for column, new in zip(self._buffer, batch, strict=True):
            column[start : self._size] = new
        self.y[batch.rows] = batch.y
        rows, X, y = self.labeled
        self._learner.set_training_data(rows, y, X)

    def _part(self, start: int, stop: int) -> Batch:
        (rows, X, y), part = self._buffer, slice(start, stop)
        return Batch(rows[part], X[part], y[part])

    def _check_rows(self, rows: Ints) -> Ints:
        chosen = self._all_rows[rows]
        if chosen.ndim != 1:
            raise ValueError(f"rows must be a list of row numbers, not of shape {chosen.shape}.")
        refuse_mask(chosen, len(self.X))
        return chosen


class SelfLabeling(Wrapper):
    """Base class of the self-training family.

    Each round takes the rows that `select` yields, labels them with the classifier trained on the
    current L, and adds to L what `admit` returns. Then `revise` may remove or change
    earlier pseudo-labels. A new method overrides any of the three.

    Parameters
    ----------
    estimator : classifier, default=None
        The base classifier, which is cloned. None means 3 nearest neighbors, or 1 if a class
        has a single label. A pipeline gets the DataFrame that `fit` was given.
    random_state : int, RandomState or None, default=None
        Seeds the method, and every nested `random_state` that is unset.

    Attributes
    ----------
    estimator_ : classifier
        The base classifier, trained on the final L.
    n_iter_ : int
        The number of rounds.
    classes_ : ndarray of shape (n_classes,)
        The classes among the labeled rows.
    transduction_ : ndarray of shape (n_samples,)
        Each training row's given label, else its pseudo-label, else the final prediction.
    labeled_iter_ : ndarray of shape (n_samples,)
        The round in which each row joined L: 0 if given, -1 if it is not in L.

    Notes
    -----
    A subclass needs a dense matrix without missing values, even if its parent class does not,
    because its hooks can read `state.X`. It needs no code of its own for `trace: true` to record
    its rounds.
    """

    @abstractmethod
    def select(self, state: State) -> Iterable[Ints]:
        """Yield the row numbers of each round, all of them unlabeled.

        Parameters
        ----------
        state : State
            The rows, L and the classifier. It is up to date after every yield.
        """

    def admit(self, state: State, batch: Batch) -> Batch:
        """Return what joins L: the batch, a part of it, or its rows moved or relabeled.

        Parameters
        ----------
        state : State
            As it is before the batch joins.
        batch : Batch
            The rows that `select` gave, with the classes that the classifier predicts.
        """
        return batch

    def revise(self, state: State, earlier: Batch) -> Batch:
        """After each round, return the pseudo-labeled rows that stay in L, relabeled or not.

        A row that is left out goes back to U.

        Parameters
        ----------
        state : State
            As it is after the round's rows have joined.
        earlier : Batch
            All pseudo-labeled rows in L, this round's too.
        """
        return earlier

    def _learn(self, X: Rows, codes: Ints) -> tuple[Ints, Ints]:
        rng = self._rng()
        learner = self._learner(X, codes, rng)
        state = State(learner, codes, rng)
        self.n_iter_ = 0
        # `revise` gets a copy of all pseudo-labeled rows, which is slow over thousands of rounds.
        overrides_revise = type(self).revise is not SelfLabeling.revise

        def report(proposed: Labels, admitted: Labels, withdrawn: Labels = ()) -> None:
            labeled = [(state.labeled.rows, state.labeled.y)]
            self._observer(Round(self.n_iter_, proposed, admitted, labeled, predict, withdrawn))

        def predict(table: Rows) -> NDArray:
            return _in_row_order(learner, state.labeled).model.predict(table.copy())

        report([], [])
        for selected in self.select(state) if len(state.unlabeled) else ():
            if not len(rows := _row_numbers(selected, state)):
                continue
            self.n_iter_ += 1
            labels = state.predict(rows)
            admitted = self.admit(state, Batch(rows.copy(), state.X[rows], labels.copy()))
            state._add(admitted, self.n_iter_)
            old: Labels = []
            new: Labels = []
            if overrides_revise:
                old, new = state._revise(self.revise(state, deepcopy(state.pseudo_labeled)))
            report([(rows, labels), *new], [(admitted.rows, admitted.y), *new], old)
            n_labeled = len(state.labeled.y)
            _log.info("round %d: %d of %d rows labeled", self.n_iter_, n_labeled, len(codes))
        final, labels = _in_row_order(learner, state.labeled), state.y.copy()
        self.estimator_ = final.model
        if len(remaining := state.unlabeled):
            labels[remaining] = final.predict(remaining)  # the learner may have a shortcut
        return labels, state.rounds

    def _predict(self, X: Rows) -> NDArray:
        return self.estimator_.predict(X.copy())  # a classifier may scale its input in place

    @available_if(base_has("predict_proba"))
    def predict_proba(self, X: ArrayLike) -> Floats:
        """The final classifier's probabilities, in the order of `classes_`."""
        rows = self._validated(X)
        return self.estimator_.predict_proba(rows.copy())

    @available_if(base_has("decision_function"))
    def decision_function(self, X: ArrayLike) -> Floats:
        """The final classifier's decision values."""
        rows = self._validated(X)
        return self.estimator_.decision_function(rows.copy())


def _in_row_order(learner: Learner, labeled: Batch) -> Learner:
    """A learner for L sorted by row, so that the order of the rounds has no effect."""
    order = np.argsort(labeled.rows)
    snapshot = copy(learner)
    snapshot.set_training_data(labeled.rows[order], labeled.y[order], labeled.X[order])
    return snapshot


def _row_numbers(selected: ArrayLike, state: State) -> Ints:
    refuse_mask(np.ravel(selected), len(state.X))
    rows = np.unique(selected)
    if len(rows) and (rows.dtype.kind not in "iu" or (state.y[rows] != UNLABELED).any()):
        raise ValueError("select() must yield the row numbers of unlabeled rows.")
    return rows


def until_none_joins(state: State) -> Iterator[Ints]:
    """Yield all of U in every round, until a round adds no row to L."""
    before = len(state.X)
    while 0 < len(rows := state.unlabeled) < before:
        before = len(rows)
        yield rows
