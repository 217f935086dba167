"""The labeled set as it grows, and the classifier that is trained on it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.tree import DecisionTreeClassifier

from stsemi.algorithms.base import given_rounds
from stsemi.algorithms.labels import UNLABELED
from stsemi.algorithms.learner import Learner, Model, confidence, fitted
from stsemi.algorithms.shortcuts import shortcut_for
from stsemi.arrays import Floats, Ints


class Batch(NamedTuple):
    """Rows on their way into L: their row numbers, positions and predicted class codes."""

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
    """A 0 or a 1 for every row would be read as rows 0 and 1."""
    if len(rows) == n_rows > 2 and rows.max() <= 1:
        raise ValueError("Give row numbers, not a mask of 0 and 1: use np.flatnonzero(mask).")


class State:
    """What a self-labeling method may look at. Classes are the codes 0 to `n_classes` - 1.

    Attributes
    ----------
    X : ndarray
        Every training row, read-only.
    y : ndarray
        Each row's code, or -1 while it is not in L.
    rounds : ndarray
        The round in which each row joined L: 0 if its label was given, -1 if it has not.
    rng : numpy.random.RandomState
        The source of any randomness.
    """

    def __init__(self, X: Floats, y: Ints, learner: Learner, rng: np.random.RandomState):
        self.X = X.view()
        self.X.flags.writeable = False
        self.y = y.copy()
        self.rounds = given_rounds(y)
        self.rng = rng
        self.n_classes = len(learner.classes)
        self._learner = learner
        self._every_row = np.arange(len(X))
        # L is appended to in place, so that a round costs its own rows and not all of them.
        self._joined = Batch(np.empty_like(y), np.empty_like(X), np.empty_like(y))
        self._size = 0
        self._model: Model | None = None
        # What the current classifier was found to predict while it ranked rows.
        self._foreseen: Ints | None = None
        given = np.flatnonzero(y != UNLABELED)
        self.add(Batch(given, X[given], y[given]), 0)
        # The first fit checks the classifier's parameters, for the shortcut and the later fits.
        self._model = learner.fit_rows(X, given, y[given])
        self._shortcut = None if learner.is_quick_alone else shortcut_for(learner.estimator, X)

    @property
    def labeled(self) -> Batch:
        """L, in the order in which its rows joined."""
        rows, X, y = self._joined
        return Batch(rows[: self._size], X[: self._size], y[: self._size])

    @property
    def unlabeled(self) -> Ints:
        """The row numbers of U."""
        return np.flatnonzero(self.y == UNLABELED)

    @property
    def model(self) -> BaseEstimator:
        """The base classifier, trained on the current L. A method must not change it."""
        return fitted(self._trained())

    def _trained(self) -> Model:
        if self._model is None:
            with config_context(skip_parameter_validation=True):
                self._model = self._learner.fit(self.labeled.X, self.labeled.y)
        return self._model

    def predict(self, rows: Ints) -> Ints:
        """The current classifier's codes for these rows."""
        if not len(rows := self._numbers(rows)):
            return rows
        if self._foreseen is not None and (self._foreseen[rows] != UNLABELED).all():
            return self._foreseen[rows]
        if self._model is None and self._shortcut is not None:
            codes = self._shortcut.predict(*self.labeled, rows)
            if codes is not None:
                return codes
        return self._learner.predict(self._trained(), self.X[rows])

    def confidence(self, rows: Ints) -> Floats:
        """How sure the current classifier is of these rows. Higher is surer."""
        if not len(rows := self._numbers(rows)):
            return np.empty(0)
        return confidence(self.model, self.X[rows])

    def ranked(self, rows: Ints) -> Ints:
        """These rows by falling `confidence`. Equally sure ones keep their order."""
        if not len(rows := self._numbers(rows)):
            return rows
        # A shortcut's values are good only for their order, so they never leave this method.
        judged = None if self._shortcut is None else self._shortcut.judge(*self.labeled, rows)
        if judged is None and type(self.model) is DecisionTreeClassifier:
            probabilities = self.model.predict_proba(self.X[rows])
            judged = probabilities.max(axis=1), probabilities.argmax(axis=1)
        if judged is None:
            sureness = self.confidence(rows)
        else:
            self._foreseen = np.full(len(self.X), UNLABELED)
            sureness, self._foreseen[rows] = judged
        return rows[np.argsort(-sureness, kind="stable")]

    def _numbers(self, rows: Ints) -> Ints:
        chosen = self._every_row[rows]
        if chosen.ndim != 1:
            raise ValueError(f"rows must be a list of row numbers, not of shape {chosen.shape}.")
        refuse_mask(chosen, len(self.X))
        return chosen

    def with_batch(self, batch: Batch) -> tuple[Floats, Ints, Ints]:
        """The positions and codes of L followed by `batch`, and the batch's places among them."""
        return (
            np.concatenate([self.labeled.X, batch.X]),
            np.concatenate([self.labeled.y, batch.y]),
            self._size + np.arange(len(batch.rows)),
        )

    def add(self, batch: Batch, round_number: int) -> None:
        """Move `batch` into L. The loop calls this; a method does not."""
        if not len(batch.rows):
            return
        places = slice(self._size, self._size + len(batch.rows))
        for joined, new in zip(self._joined, batch, strict=True):
            joined[places] = new
        self._size = places.stop
        self.y[batch.rows] = batch.y
        self.rounds[batch.rows] = round_number
        self._model = self._foreseen = None

    def final_model(self) -> Model:
        """The base classifier, trained on L in the order of the rows."""
        if self._model is not None and not self.rounds[self.labeled.rows].any():
            return self._model
        order = np.argsort(self.labeled.rows)
        rows, X, y = self.labeled.rows[order], self.labeled.X[order], self.labeled.y[order]
        with config_context(skip_parameter_validation=True):
            if np.array_equal(X, self.X[rows]):
                return self._learner.fit_rows(self.X, rows, y)
            return self._learner.fit(X, y)
