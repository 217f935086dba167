"""The base classes of all estimators, and the class-wise sampling that several methods share."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.pipeline import Pipeline
from sklearn.utils import check_consistent_length, check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from stsemi.algorithms._fast import learner_for
from stsemi.algorithms.knn import KNN
from stsemi.algorithms.learner import Learner, seeded
from stsemi.arrays import Ints, Rows
from stsemi.labels import UNLABELED, encode_labels, given_labels

_log = logging.getLogger(__name__)

Seed = int | np.random.RandomState | None
#: The `labeled_iter_` of a row that was never added to the labeled set.
NEVER = -1
#: Pairs of row indices and their class codes. An ensemble has one pair for each member.
Labels = Sequence[tuple[Ints, Ints]]


class Round(NamedTuple):
    """The state of a fit after one round. Round 0 uses only the given labels."""

    number: int
    #: The pseudo-labels that were considered, and those that were accepted.
    proposed: Labels
    admitted: Labels
    #: The current training set.
    labeled: Labels
    #: Predicts with the current model. Like the arrays, it is valid until the observer returns.
    predict: Callable[[Any], NDArray]
    #: The pseudo-labels that `revise` removed.
    withdrawn: Labels = ()


def observe(model: "SemiSupervisedClassifier", observer: Callable[[Round], None]) -> None:
    """Have `model` call `observer` after each round of its later fits, if it has rounds."""
    model._observer = observer  # type: ignore[method-assign, assignment]


class SemiSupervisedClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A classifier that learns from labeled rows and from rows whose label is -1.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes among the labeled rows.
    transduction_ : ndarray of shape (n_samples,)
        A label for every training row: the given one, else the pseudo-label that it was trained
        with, else the final model's prediction.
    labeled_iter_ : ndarray of shape (n_samples,)
        The round in which each row was labeled: 0 if given, -1 if it was never trained on.
    """

    def _observer(self, done: Round) -> None:
        """Called after each round. Does nothing by default; see `observe`."""

    def _report_round(
        self, number: int, proposed: Labels, admitted: Labels, labeled: Labels
    ) -> None:
        """Log a round of an ensemble method, and pass it to the observer."""
        if number:
            _log.info("round %d", number)
        self._observer(Round(number, proposed, admitted, labeled, self._predict))

    def check_parameters(self) -> None:
        """Raise `ValueError` or `TypeError` for a bad parameter. Needs no data."""

    @abstractmethod
    def _learn(self, X: Any, codes: Ints) -> tuple[Ints, Ints]:
        """Fit on class codes. Return each row's code (or `UNLABELED`) and its round."""

    @abstractmethod
    def _predict(self, X: Any) -> NDArray:
        """Predict the labels of rows that are already validated."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from labeled and unlabeled rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Numbers. Where the base classifier is a pipeline, a DataFrame may also hold text.
        y : array-like of shape (n_samples,)
            Each row's class, or the integer -1 if it is unlabeled.
        """
        self.check_parameters()
        rows = self._as_rows(X, reset=True)
        self.classes_, given = encode_labels(y)
        check_consistent_length(rows, given)
        codes, self.labeled_iter_ = self._learn(rows, given)
        self.transduction_ = self.classes_[codes]
        if len(remaining := np.flatnonzero(codes == UNLABELED)):
            self.transduction_[remaining] = self._predict(rows.take(remaining, axis=0))
        return self

    def predict(self, X: ArrayLike) -> NDArray:
        """Predict a class for each row of `X`."""
        return self._predict(self._validated(X))

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy on the rows of `X`, weighted by `sample_weight`, whose `y` is not -1."""
        check_consistent_length(X, y, sample_weight)
        given, known = given_labels(y)
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return accuracy_score(given, self.predict(X)[known], sample_weight=weights)

    def _keeps_frames(self) -> bool:
        """Whether `_learn` and `_predict` get a DataFrame as it is, and not as a matrix."""
        return False

    def _validated(self, X: ArrayLike) -> Any:
        check_is_fitted(self, "labeled_iter_")
        return self._as_rows(X, reset=False)

    def _as_rows(self, X: ArrayLike, reset: bool) -> Any:
        if isinstance(X, pd.DataFrame) and self._keeps_frames():
            return validate_data(self, X, reset=reset, skip_check_array=True)
        finite = "allow-nan" if get_tags(self).input_tags.allow_nan else True
        return validate_data(
            self, X, reset=reset, dtype=np.float64, order="C", ensure_all_finite=finite
        )


class Wrapper(SemiSupervisedClassifier):
    """A semi-supervised method around any base classifier, by default nearest neighbours."""

    def __init__(self, estimator: BaseEstimator | None = None, *, random_state: Seed = None):
        self.estimator = estimator
        self.random_state = random_state

    def _rng(self) -> np.random.RandomState:
        return check_random_state(self.random_state)

    def _keeps_frames(self) -> bool:
        return has_pipeline(self.estimator)

    def _learner(self, table: Rows, codes: Ints, rng: np.random.RandomState) -> Learner:
        if self.estimator is not None:
            return learner_for(seeded(self.estimator, rng), self.classes_, table)
        # With 3 neighbours, a class with one labeled row would always lose to a larger class.
        has_single = np.bincount(codes[codes != UNLABELED]).min() == 1
        return learner_for(KNN(1 if has_single else 3), self.classes_, table)


def has_pipeline(estimator: Any) -> bool:
    """Whether a classifier is or holds a pipeline, whose steps may pick columns by name."""
    parts = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    return any(isinstance(part, Pipeline) for part in (estimator, *parts))


def base_has(method: str) -> Callable[[Wrapper], bool]:
    """For `available_if`: whether the base classifier offers `method`."""
    return lambda wrapper: hasattr(
        KNN() if wrapper.estimator is None else wrapper.estimator, method
    )


def given_rounds(codes: Ints) -> Ints:
    """`labeled_iter_` before any row is pseudo-labeled."""
    return np.where(codes == UNLABELED, NEVER, 0)


def check_share(value: object, name: str, whole: float = 1) -> None:
    """Require a number above 0 and at most `whole`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) <= whole:
        raise ValueError(f"{name} must be a number above 0 and at most {whole}, not {value!r}.")


def class_quotas(given: Ints) -> Ints:
    """How many rows to select per class: 1 for the rarest, and proportionally more for others."""
    sizes = np.bincount(given)
    return np.rint(sizes / sizes.min()).astype(np.intp)


def first_of_each_class(codes: Ints, quotas: Ints) -> Ints:
    """The indices of each class's first entries in `codes`, up to its quota."""
    return np.concatenate([np.flatnonzero(codes == code)[:n] for code, n in enumerate(quotas)])


def class_members(labels: Ints, classes: Ints, ranks: Ints) -> Ints:
    """For each class in `classes`, the index in `labels` of its member number `ranks`, from 0."""
    sizes = np.bincount(labels)
    return np.argsort(labels, kind="stable")[(np.cumsum(sizes) - sizes)[classes] + ranks]
