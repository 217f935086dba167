"""The self-labeling loop and its seams: which rows come next, which join L, and which stay."""

import logging
from abc import abstractmethod
from collections.abc import Iterable
from copy import copy, deepcopy

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.metaestimators import available_if

from stsemi.algorithms.base import Labels, Round, Wrapper, base_has
from stsemi.algorithms.learner import Learner
from stsemi.algorithms.state import Batch, State, refuse_mask
from stsemi.arrays import Floats, Ints, Rows
from stsemi.labels import UNLABELED

_log = logging.getLogger(__name__)


class SelfLabeling(Wrapper):
    """Base class of the self-training family.

    Each round takes the rows that `select` yields, labels them with the classifier trained on the
    current L, and adds to L what `admit` returns. Then `revise` may take back or change
    earlier pseudo-labels. A new method overrides any of the three.

    Parameters
    ----------
    estimator : classifier, default=None
        The base classifier, which is cloned. None means 3 nearest neighbours, or 1 if a class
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

        def report(proposed: Labels, admitted: Labels, withdrawn: Labels = ()) -> None:
            labeled = [(state.labeled.rows, state.labeled.y)]
            self._observer(Round(self.n_iter_, proposed, admitted, labeled, predict_now, withdrawn))

        def predict_now(table: Rows) -> NDArray:
            return _fitted(learner, state.labeled).predict(table.copy())

        report([], [])
        for selected in self.select(state) if len(state.unlabeled) else ():
            if not len(rows := _row_numbers(selected, state)):
                continue
            self.n_iter_ += 1
            labels = state.predict(rows)
            admitted = self.admit(state, Batch(rows.copy(), state.X[rows], labels.copy()))
            state._add(admitted, self.n_iter_)
            old, new = self._revise(state)
            report([(rows, labels), *new], [(admitted.rows, admitted.y), *new], old)
            _log.info("round %d: %d of %d rows labeled", self.n_iter_, len(state.labeled.y), len(X))
        self.estimator_ = _fitted(learner, state.labeled)
        return state.y, state.rounds

    def _revise(self, state: State) -> tuple[Labels, Labels]:
        if type(self).revise is SelfLabeling.revise:  # spares a deep tree a copy of L a round
            return [], []
        return state._revise(self.revise(state, deepcopy(state.pseudo_labeled)))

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


def _fitted(learner: Learner, labeled: Batch) -> BaseEstimator:
    """A classifier trained on L in the table's order, which does not depend on who joined first."""
    order = np.argsort(labeled.rows)
    aside = copy(learner)
    aside.teach(labeled.rows[order], labeled.y[order], labeled.X[order])
    return aside.model


def _row_numbers(selected: ArrayLike, state: State) -> Ints:
    refuse_mask(np.ravel(selected), len(state.X))
    rows = np.unique(selected)
    if len(rows) and (rows.dtype.kind not in "iu" or (state.y[rows] != UNLABELED).any()):
        raise ValueError("select() must yield the row numbers of unlabeled rows.")
    return rows
