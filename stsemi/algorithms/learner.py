"""The base classifier as the methods use it: cloned, seeded, and trained on rows of one table.

Methods work with class codes, which are indices into `classes`.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import parallel_config
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.naive_bayes import CategoricalNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.utils import check_random_state, gen_batches
from sklearn.utils.metaestimators import available_if

from stsemi.arrays import Bools, Floats, Ints, Rows, take_rows
from stsemi.encoding import Encoder

#: The parameters in which scikit-learn's boosting, LightGBM and CatBoost list categorical columns.
_CATEGORY_PARAMETERS = ("categorical_features", "categorical_feature", "cat_features")
_COLUMNS_PER_PROBE = 200


def seed_unset(estimator: BaseEstimator, rng: int | np.random.RandomState) -> None:
    """Draw every unset `random_state` of `estimator`, however deeply nested, from `rng`."""
    for name, value in sorted(estimator.get_params().items()):
        if name.rpartition("__")[2] == "random_state" and value is None:
            generator = rng = check_random_state(rng)  # slow to make, and seldom needed
            estimator.set_params(**{name: int(generator.randint(2**31 - 1))})


def seeded(estimator: BaseEstimator, rng: np.random.RandomState) -> BaseEstimator:
    """A clone of `estimator` with no seed left unset."""
    fresh = clone(estimator)
    seed_unset(fresh, rng)
    return fresh


def predict_codes(model: BaseEstimator, classes: NDArray, X: Rows) -> Ints:
    """A trained classifier's predictions, as indices into `classes`."""
    labels = model.predict(X.copy())  # a classifier may scale its input in place
    codes = np.searchsorted(classes, labels)
    if (unknown := classes.take(codes, mode="clip") != labels).any():
        raise ValueError(
            f"The base classifier must predict classes of y, but {type(model).__name__} "
            f"predicted {np.asarray(labels)[unknown][0]}."
        )
    return codes


def member_predictions(members: Sequence[BaseEstimator], classes: NDArray, X: Rows) -> Ints:
    """Each member's class code for each row, of shape (members, rows)."""
    return np.array([predict_codes(member, classes, X) for member in members])


class LabelEncodedClassifier(ClassifierMixin, BaseEstimator):
    """Label encoding for a classifier that requires the classes 0, 1, 2, ..., such as XGBoost."""

    def __init__(self, estimator: BaseEstimator):
        self.estimator = estimator

    def fit(self, X: Rows, y: NDArray) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.estimator_ = clone(self.estimator)
        self.estimator_.fit(X, codes)
        return self

    def predict(self, X: Rows) -> NDArray:
        return self.classes_[predict_codes(self.estimator_, np.arange(len(self.classes_)), X)]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Rows) -> Floats:
        return self.estimator_.predict_proba(X)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Rows) -> Floats:
        return self.estimator_.decision_function(X)


class Learner:
    """Trains `estimator` on some rows of the training `table`, and predicts other rows."""

    def __init__(self, estimator: BaseEstimator, classes: NDArray, table: Rows):
        self.estimator = estimator
        self.classes = classes
        self._table = table
        self._model: BaseEstimator | None = None
        self._extra_rows: tuple[Ints, Ints, Floats] | None = None

    @cached_property
    def X(self) -> Floats:
        """The training rows as a numeric matrix, in which a method can measure distances."""
        if isinstance(self._table, pd.DataFrame):
            return self._encoder.transform(self._table)
        return self._table

    @cached_property
    def movable(self) -> Bools:
        """Which columns of `X` are numbers, and not categories or their one-hot encoding."""
        if not isinstance(self._table, pd.DataFrame):
            return ~(self._categorical | _one_hot_columns(self._table))
        numbers = ~self._categorical[self._encoder.columns_.are("number")]
        return np.r_[numbers, np.zeros(self.X.shape[1] - len(numbers), dtype=bool)]

    def set_extra_rows(self, rows: Ints, codes: Ints, features: Floats) -> None:
        """Prepend synthetic examples of these rows to every later training set."""
        self._extra_rows = rows, codes, features

    def set_training_data(self, rows: Ints, codes: Ints, features: Floats | None = None) -> None:
        """Make these rows the training set. `features` defaults to their values in `X`."""
        data: Sequence[NDArray] = rows, codes, self.X[rows] if features is None else features
        if self._extra_rows:
            data = [np.concatenate(pair) for pair in zip(self._extra_rows, data, strict=True)]
        self._rows, self._codes, self._features = data
        self._model = None

    def train(self, rows: Ints, codes: Ints) -> None:
        """Set the training data and fit, for a committee member whose `model` may be final."""
        self.set_training_data(rows, codes)
        self._model = self.model

    @property
    def labeled(self) -> tuple[Ints, Ints]:
        """The training set's row numbers and codes."""
        return self._rows, self._codes

    @property
    def model(self) -> BaseEstimator:
        """The classifier, fitted on the training set when it is first asked for."""
        if self._model is None:
            self._model = self._fit(clone(self.estimator), self._training_set)
        return self._model

    def _fit(self, model: BaseEstimator, training_set: Callable[[], Rows]) -> BaseEstimator:
        """Fit on the user's labels, or on encoded labels if the classifier refuses those."""
        last_step = model.steps[-1][1] if hasattr(model, "steps") else model
        size = len(self._rows)
        if isinstance(last_step, KNeighborsClassifier) and (last_step.n_neighbors or 0) > size:
            last_step.set_params(n_neighbors=size)
        labels = self.classes[self._codes]
        try:
            model.fit(training_set(), labels)
            return model
        except ValueError:
            # No tag says which labels a classifier takes. Any other error will occur again below.
            present = np.unique(labels)
            if np.array_equal(present, np.arange(len(present))) or _has_weights_by_label(model):
                raise
        # The failed fit may have changed its input in place, so this one gets a new copy.
        return LabelEncodedClassifier(model).fit(training_set(), labels)

    def predict(self, rows: Ints) -> Ints:
        """The classifier's codes for these rows."""
        return predict_codes(self.model, self.classes, take_rows(self._table, rows))

    @property
    def has_probabilities(self) -> bool:
        """Whether the classifier has `predict_proba`."""
        return hasattr(self.model, "predict_proba")

    def probabilities(self, rows: Ints) -> Floats:
        """The classifier's probabilities, with a column for each class of the training set."""
        return self.model.predict_proba(take_rows(self._table, rows).copy())

    def confidence(self, rows: Ints) -> Floats:
        """Each row's highest probability, or else its highest decision value."""
        if self.has_probabilities:
            return np.asfortranarray(self.probabilities(rows)).max(axis=1)  # faster in column order
        if hasattr(model := self.model, "decision_function"):
            scores = model.decision_function(take_rows(self._table, rows).copy())
            return np.abs(scores) if scores.ndim == 1 else scores.max(axis=1)
        raise ValueError(
            f"This method ranks rows by confidence, but {type(model).__name__} has neither "
            "predict_proba nor decision_function."
        )

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder("none").fit(self._table)

    def _training_set(self) -> Rows:
        if not isinstance(self._table, pd.DataFrame):
            return self._features.copy()
        frame = self._table.take(self._rows).copy()  # taking every row makes no copy
        if np.array_equal(self._features, self.X[self._rows]):
            return frame
        moved = self._encoder.with_numeric_values(frame, self._features)
        for column in np.flatnonzero(self._categorical).tolist():
            moved.isetitem(column, frame.iloc[:, column].array)
        return moved

    @cached_property
    def _categorical(self) -> Bools:
        """Which numeric columns of the table the classifier treats as categories.

        Any steps may come before an encoder, so this is found by experiment. A copy of the
        classifier predicts pairs of rows that differ in one column. That column is categorical if
        an encoder receives different values for the two rows.
        """
        table, found = self._table, np.zeros(self._table.shape[1], dtype=bool)
        if not any(map(_takes_categories, _nested_estimators(self.estimator))):
            return found
        columns = np.arange(table.shape[1])
        if isinstance(table, pd.DataFrame):
            columns = columns[self._encoder.columns_.are("number")]
        numbers = self.X[:, : len(columns)]
        extremes = np.c_[numbers.argmin(axis=0), numbers.argmax(axis=0)]

        received: list[NDArray] = []
        probe = _recording_copy(self.estimator, received)
        with parallel_config(backend="sequential"):  # other processes could not record
            probe = self._fit(probe, lambda: take_rows(table, self._rows).copy())
            for batch in gen_batches(len(columns), _COLUMNS_PER_PROBE) if len(columns) else ():
                received.clear()
                probe.predict(_pairs_of_rows(table, columns[batch], extremes[batch]))
                for values in received:
                    found[columns[batch]] |= (values[::2] != values[1::2]).any(axis=1)
        return found


class PassthroughLearner(Learner):
    """Only selects rows of the table, which may therefore be sparse, incomplete or text."""

    @cached_property
    def X(self) -> Floats:
        """A matrix with no columns: there is nothing in which to measure distances."""
        return np.empty((self._table.shape[0], 0))

    def _training_set(self) -> Rows:
        return take_rows(self._table, self._rows).copy()


def _has_weights_by_label(estimator: BaseEstimator) -> bool:
    """Whether a `class_weight` names labels, and so would weight the wrong encoded classes."""
    parts = _nested_estimators(estimator)
    return any(isinstance(getattr(part, "class_weight", None), dict) for part in parts)


def _one_hot_columns(X: Floats) -> Bools:
    """The runs of adjacent columns in which every row has a single 1, and otherwise 0."""
    found, is_binary = np.zeros(X.shape[1], dtype=bool), ((X == 0) | (X == 1)).all(axis=0)
    start, total = 0, np.zeros(len(X))
    for column in range(X.shape[1]):
        if not is_binary[column]:
            start, total[:] = column + 1, 0
            continue
        total += X[:, column]
        while total.max() > 1:
            total -= X[:, start]
            start += 1
        if total.min() == 1:
            found[start : column + 1] = True
    return found


def _nested_estimators(estimator: BaseEstimator) -> list[BaseEstimator]:
    """An estimator and all those nested in it."""
    values = (estimator, *estimator.get_params().values())
    return [part for part in values if hasattr(part, "get_params") and not isinstance(part, type)]


def _takes_categories(part: BaseEstimator) -> bool:
    """Whether this is a categorical encoder, or a classifier that accepts categorical columns."""
    has_parameter = part.get_params(deep=False).keys() & {"handle_unknown", *_CATEGORY_PARAMETERS}
    return bool(has_parameter) or isinstance(part, TargetEncoder | CategoricalNB)


def _categories_in(X: Any, part: BaseEstimator) -> pd.DataFrame:
    """The columns of its input `X` that `part` takes as categories."""
    frame, parameters = pd.DataFrame(X), part.get_params(deep=False)
    for name in parameters.keys() & _CATEGORY_PARAMETERS:
        if parameters[name] is None or isinstance(parameters[name], str):
            return frame.select_dtypes("category")
        listed = list(parameters[name])
        return frame[listed] if any(isinstance(c, str) for c in listed) else frame.iloc[:, listed]
    return frame


def _recording_copy(estimator: BaseEstimator, received: list[NDArray]) -> BaseEstimator:
    """A copy whose parts append the categories that they receive to `received`, as text."""

    def recording(method: Any) -> Any:
        def record(part: BaseEstimator, X: Any, *args: Any, **kwargs: Any) -> Any:
            received.append(_categories_in(X, part).to_numpy(object).astype(str))
            return method(part, X, *args, **kwargs)

        return record

    probe = deepcopy(estimator)
    for part in _nested_estimators(probe):
        if isinstance(part, Pipeline):
            part.set_params(memory=None)  # a cached step would not record
        elif _takes_categories(part):
            # A subclass survives cloning by a meta-estimator. Changing the class of our private
            # copy, unlike building a new instance, keeps settings such as `set_output`.
            names = ("transform", "predict", "predict_proba", "decision_function")
            methods = {n: recording(getattr(type(part), n)) for n in names if hasattr(part, n)}
            part.__class__ = type(type(part).__name__, (type(part),), methods)
    return probe


def _pairs_of_rows(table: Rows, columns: Ints, sources: Ints) -> Rows:
    """For each column, the first row twice, with that column's values from two `sources` rows."""
    rows = np.zeros((2 * len(columns), table.shape[1]), dtype=np.intp)
    rows[np.arange(len(rows)), columns.repeat(2)] = sources.ravel()
    if not isinstance(table, pd.DataFrame):
        return np.take_along_axis(table, rows, axis=0)
    pairs = table.iloc[[0] * len(rows)].reset_index(drop=True)
    for column in columns.tolist():
        pairs.isetitem(column, table.iloc[rows[:, column], column].array)
    return pairs
