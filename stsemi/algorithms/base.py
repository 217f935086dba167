"""The base classes of all estimators, and the class-wise sampling that several methods share."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, check_consistent_length, check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from stsemi.algorithms._fast import learner_for
from stsemi.algorithms.knn import KNN
from stsemi.algorithms.learner import Learner, PassthroughLearner, seeded
from stsemi.arrays import Ints, Rows, take_rows
from stsemi.labels import UNLABELED, encode_labels, given_labels

_log = logging.getLogger(__name__)

Seed = int | np.random.RandomState | None
#: The `labeled_iter_` of a row that was never added to the labeled set.
NEVER = -1
#: Pairs of row indices and their class codes. An ensemble has one pair for each member.
Labels = Sequence[tuple[Ints, Ints]]
#: How numeric input is converted.
_MATRIX: dict[str, Any] = {"dtype": np.float64, "order": "C", "accept_sparse": "csr"}


class Round(NamedTuple):
    """The state of a fit after one round. Round 0 uses only the given labels."""

    number: int
    #: The pseudo-labels that were considered, and those that were accepted.
    proposed: Labels
    admitted: Labels
    #: The current training set.
    labeled: Labels
    #: Predicts with the current model. Like the arrays, it is valid until the observer returns.
    #: It is the same in every round of a fit.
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

    Notes
    -----
    These rules hold for all estimators.

    - With strings as classes, `y` must be a list, a Series or an object array, so that -1 stays
      an integer. The string "-1", the empty string, None and NaN are refused.
    - `X` is never changed, even if the base classifier scales its input in place.
    - Without unlabeled rows, a method around a base classifier is just that classifier.
    - Renaming the classes changes no prediction, unless the base classifier depends on the names.
      scikit-learn's trees and SVMs do, as they give a tie to the name that sorts first.
    - Where a method has no other rule for a tie, the class with more given labels wins, and then
      the class that is labeled first.
    - A base classifier is trained on the labels of `y`, so its `class_weight` can name them. If it
      raises a `ValueError` on them, as XGBoost does unless they are 0, 1, 2, ..., it is fitted
      again on class numbers. Predictions still use the labels of `y`, and the classifier is then
      `estimator_.estimator_`. There is no second fit if `class_weight` is a dictionary.
    """

    #: Whether the base classifiers were fitted on input that is not a numeric matrix.
    _has_raw_input = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        classifiers = self._passes_input_to()
        if classifiers and all(isinstance(c, BaseEstimator) for c in classifiers):
            accepted = [get_tags(classifier).input_tags for classifier in classifiers]
            for name in ("sparse", "allow_nan", "string"):
                setattr(tags.input_tags, name, all(getattr(each, name) for each in accepted))
        return tags

    def _observer(self, done: Round) -> None:
        """Called after each round. Does nothing by default; see `observe`."""

    def _report_round(
        self,
        number: int,
        proposed: Labels,
        admitted: Labels,
        labeled: Labels,
        predict: Callable[[Any], NDArray] | None = None,
    ) -> None:
        """Log a round of an ensemble method, and pass it to the observer."""
        if number:
            _log.info("round %d", number)
        self._observer(Round(number, proposed, admitted, labeled, predict or self._predict))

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
            A dense matrix of numbers. A method that measures no distances takes whatever its
            base classifier takes, such as a sparse matrix, missing values or a list of texts.
            If the base classifier is or holds a pipeline, it gets a DataFrame as it is, text
            included. Distances are then measured on an encoded, unscaled copy of all columns.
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
            self.transduction_[remaining] = self._predict(take_rows(rows, remaining))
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

    def _passes_input_to(self) -> Sequence[BaseEstimator]:
        """The base classifiers, if only they read the features. They then decide what is valid."""
        return ()

    def _validated(self, X: ArrayLike) -> Any:
        check_is_fitted(self, "labeled_iter_")
        return self._as_rows(X, reset=False)

    def _as_rows(self, X: ArrayLike, reset: bool) -> Any:
        if reset:
            self._has_raw_input = False
            if hasattr(self, "n_features_in_"):  # a list of texts would not replace it
                del self.n_features_in_
        if isinstance(X, pd.DataFrame) and self._keeps_frames():
            return validate_data(self, X, reset=reset, skip_check_array=True)
        if not self._passes_input_to():
            return self._as_matrix(X, reset)
        # The tags of a pipeline do not say what it accepts, so nothing is refused here.
        if not self._has_raw_input:
            try:
                return validate_data(self, X, reset=reset, ensure_all_finite=False, **_MATRIX)
            except (TypeError, ValueError):
                if not reset:
                    raise
                self._has_raw_input = True
        rows = X if isinstance(X, pd.DataFrame | np.ndarray) else np.asarray(X, dtype=object)
        return validate_data(self, rows, reset=reset, skip_check_array=True)

    def _as_matrix(self, X: ArrayLike, reset: bool) -> Any:
        """`X` as numbers, or an error that names the preprocessing that it needs."""
        accepts, name = get_tags(self).input_tags, type(self).__name__
        if issparse(X) and not accepts.sparse:
            raise TypeError(
                f"{name} needs dense data, but X is sparse. Put TruncatedSVD before it in a "
                "pipeline, or pass X.toarray()."
            )
        try:
            rows = validate_data(self, X, reset=reset, ensure_all_finite="allow-nan", **_MATRIX)
        except ValueError as error:
            if "could not convert string" not in str(error):
                raise
            raise ValueError(
                f"{name} needs numbers, but X holds text. Put an encoder before it in a "
                "pipeline: TfidfVectorizer and TruncatedSVD for texts, or "
                "OneHotEncoder(sparse_output=False) for categories."
            ) from error
        if not accepts.allow_nan and np.isnan(rows).any():
            raise ValueError(
                f"{name} needs complete rows, but X contains NaN. Put SimpleImputer before it in "
                "a pipeline."
            )
        return rows


class Wrapper(SemiSupervisedClassifier):
    """A semi-supervised method around any base classifier, by default nearest neighbors."""

    #: Whether the method reads the features itself, and so needs a dense, complete matrix.
    _reads_features = True

    def __init_subclass__(cls, **kwargs: Any):
        super().__init_subclass__(**kwargs)
        # False is not inherited, because the hooks of a subclass may read `state.X`.
        cls._reads_features = vars(cls).get("_reads_features", True)

    def __init__(self, estimator: BaseEstimator | None = None, *, random_state: Seed = None):
        self.estimator = estimator
        self.random_state = random_state

    def _rng(self) -> np.random.RandomState:
        return check_random_state(self.random_state)

    def _keeps_frames(self) -> bool:
        return has_pipeline(self.estimator)

    def _passes_input_to(self) -> Sequence[BaseEstimator]:
        return () if self._reads_features else [KNN() if self.estimator is None else self.estimator]

    def _round_reporter(self, members: Sequence[Learner]) -> Callable[[int, Labels, Labels], None]:
        """`_report_round` for one fit of a committee. Members are fitted if the observer predicts.

        Every round has the same `predict`, by which an observer tells one fit from another.
        """

        def predict(table: Rows) -> NDArray:
            self.estimators_ = [member.model for member in members]
            return self._predict(table)

        def report(number: int, proposed: Labels, admitted: Labels) -> None:
            labeled = [member.labeled for member in members]
            self._report_round(number, proposed, admitted, labeled, predict)

        return report

    def _learner(self, table: Rows, codes: Ints, rng: np.random.RandomState) -> Learner:
        is_matrix = isinstance(table, np.ndarray) and not self._has_raw_input
        has_distances = self._reads_features or (is_matrix and np.isfinite(table).all())
        make = learner_for if has_distances else PassthroughLearner
        if self.estimator is not None:
            return make(seeded(self.estimator, rng), self.classes_, table)
        # With 3 neighbors, a class with one labeled row would always lose to a larger class.
        has_single = np.bincount(codes[codes != UNLABELED]).min() == 1
        return make(KNN(1 if has_single else 3), self.classes_, table)


def has_pipeline(estimator: Any) -> bool:
    """Whether a classifier is or holds a pipeline, whose steps may pick columns by name."""
    parts = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    return any(isinstance(part, Pipeline) for part in (estimator, *parts))


def base_has(method: str) -> Callable[[Wrapper], bool]:
    """For `available_if`: whether the base classifier offers `method`."""
    return lambda wrapper: hasattr(
        KNN() if wrapper.estimator is None else wrapper.estimator, method
    )


def initial_labeled_iter(codes: Ints) -> Ints:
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
