"""The self-labeling loop and its two seams: which rows come next, and which of them join L."""

import logging
from abc import abstractmethod
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from stsemi.algorithms.base import Wrapper, base_has
from stsemi.algorithms.labels import UNLABELED
from stsemi.algorithms.learner import fitted, predict
from stsemi.algorithms.state import Batch, State, refuse_mask
from stsemi.arrays import Floats, Ints

_log = logging.getLogger(__name__)


class SelfLabeling(Wrapper):
    """Base class of the self-training family.

    Each round takes the rows that `select` yields, labels them with the classifier trained on the
    current L, and adds to L what `admit` returns. A new method overrides one or both.

    Parameters
    ----------
    estimator : classifier, default=None
        The base classifier, which is cloned. None means 3 nearest neighbours, or 1 if a class
        has a single label.
    random_state : int, RandomState or None, default=None
        Seeds the method, and every nested `random_state` that is unset.

    Attributes
    ----------
    estimator_ : classifier
        The base classifier, trained on the final L.
    n_iter_ : int
        The number of rounds.
    classes_, transduction_, labeled_iter_
        As in `SemiSupervisedClassifier`.
    """

    @property
    def estimator_(self) -> BaseEstimator:
        check_is_fitted(self)
        return fitted(self._model)

    @estimator_.setter
    def estimator_(self, estimator: BaseEstimator) -> None:
        self._model = estimator

    @abstractmethod
    def select(self, state: State) -> Iterable[Ints]:
        """Yield the row numbers of each round. `state` is up to date after every yield."""

    def admit(self, state: State, batch: Batch) -> Batch:
        """Return what joins L: the batch, a part of it, or its rows moved or relabeled."""
        return batch

    def _learn(self, X: Floats, codes: Ints) -> tuple[Ints, Ints]:
        rng = self._rng()
        state = State(X, codes, self._learner(codes, rng), rng)
        self.n_iter_ = 0
        for selected in self.select(state) if len(state.unlabeled) else ():
            refuse_mask(np.ravel(selected), len(X))
            rows = np.unique(selected)
            if not len(rows):
                continue
            if rows.dtype.kind not in "iu" or (state.y[rows] != UNLABELED).any():
                raise ValueError("select() must yield the row numbers of unlabeled rows.")
            self.n_iter_ += 1
            state.add(self.admit(state, Batch(rows, X[rows], state.predict(rows))), self.n_iter_)
            _log.info("round %d: %d of %d rows labeled", self.n_iter_, len(state.labeled.y), len(X))
        self._model = state.final_model()
        return state.y, state.rounds

    def _predict(self, X: Floats) -> NDArray:
        return predict(self._model, X)

    @available_if(base_has("predict_proba"))
    def predict_proba(self, X: ArrayLike) -> Floats:
        """The final classifier's probabilities, in the order of `classes_`."""
        rows = self._validated(X)
        return self.estimator_.predict_proba(rows)

    @available_if(base_has("decision_function"))
    def decision_function(self, X: ArrayLike) -> Floats:
        """The final classifier's decision values."""
        rows = self._validated(X)
        return self.estimator_.decision_function(rows)
