"""Evaluating one method on one fold: preprocessing, tuning, fitting, and counting its errors."""

import hashlib
import random
import time
import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from stsemi.algorithms.base import SemiSupervisedClassifier, observe
from stsemi.arrays import Bools, Floats, Ints, Rows
from stsemi.data.dataset import Dataset
from stsemi.data.protocol import INNER_FOLDS, inner_validation_rows
from stsemi.encoding import Encoder
from stsemi.experiment.methods import MethodSpec, parameters_of
from stsemi.experiment.metrics import ClassScores, scores_to_store
from stsemi.experiment.task import FitResult, Fold
from stsemi.experiment.trace import Recorder, count_correct, score_rounds
from stsemi.labels import UNLABELED


class MethodError(Exception):
    """A method does not behave as a semi-supervised classifier must, or cannot be tuned."""


class PreparedFold:
    """A fold's rows. Noise is added to the training set only, and preprocessing is fitted on it."""

    def __init__(self, dataset: Dataset, fold: Fold):
        protocol, numbers = fold.protocol, (fold.repeat, fold.fold)
        self._dataset, self._scale, self._seed = dataset, fold.scale, protocol.model_seed(*numbers)
        self._split = protocol.split(dataset, *numbers)
        self._y_true = dataset.y[self._split.train]
        train, self._y_noisy = protocol.training_rows(dataset, self._split, *numbers)
        #: In the transductive protocol, the indices of the test rows in the training set, or -1
        #: for those that `unlabeled_ratio` withholds.
        self._test_index: Ints | None = None
        if protocol.is_transductive:
            self._test_index = pd.Index(self._split.train).get_indexer(pd.Index(self._split.test))
        self._raw = [train, protocol.test_rows(dataset, self._split, *numbers)]

    @cached_property
    def _matrices(self) -> list[Floats]:
        dataset = self._dataset
        if self._scale == "none" and not dataset.nominal.any() and np.isfinite(dataset.X).all():
            return [np.ascontiguousarray(rows) for rows in self._raw]
        tables = [dataset.typed(rows) for rows in self._raw]
        encoder = Encoder(self._scale).fit(tables[0])
        return [encoder.transform(table) for table in tables]

    @cached_property
    def _frames(self) -> list[pd.DataFrame]:
        """The rows as DataFrames, with the nominal features as categorical columns."""
        numeric, frames = ~self._dataset.nominal, []
        for raw, matrix in zip(self._raw, self._matrices, strict=True):
            rows = np.array(raw)
            rows[:, numeric] = matrix[:, : numeric.sum()]
            frames.append(self._dataset.spelled_out(rows))
        return frames

    def rows(self, method: MethodSpec) -> Sequence[Rows]:
        """The training rows and the test rows, in the form that the method takes."""
        return self._frames if method.takes_frames else self._matrices

    def evaluate(self, method: MethodSpec, trace: bool = False) -> FitResult:
        """Fit the method, and compare its predictions and pseudo-labels with the truth."""
        split = self._split
        assert split.labeled is not None
        y = np.where(method.sees_all_labels or split.labeled, self._y_noisy, UNLABELED)
        started = time.perf_counter()
        method = self._tune(method, y) if method.candidates else method
        tuning_seconds = time.perf_counter() - started
        train, test = self.rows(method)
        n_classes, unlabeled = len(self._dataset.classes), y == UNLABELED
        recorder = Recorder(y.copy(), n_classes, test if trace else None, self._test_index)
        model, seconds = self._fit(method, train, y, recorder)

        # The unlabeled rows that are scored: those whose true class is known.
        hidden = unlabeled & (self._y_true != UNLABELED) & (not method.sees_all_labels)
        if self._test_index is None:
            predicted = self._predict(model, test.copy())
            labels = self._transduction(model, train, unlabeled)
        else:
            labels = self._transduction(model, train, unlabeled)
            predicted, hidden = labels[self._test_index], np.isin(split.train, split.test)
            if (withheld := self._test_index < 0).any():
                predicted[withheld] = self._predict(model, test[withheld])
        y_test = self._dataset.y[split.test]
        n_pseudo, n_pseudo_right, traced = 0, 0, []
        if history := recorder.history(model, labels):
            n_pseudo, n_pseudo_right = count_correct(history.last, self._y_true, among=unlabeled)
            traced = score_rounds(history, self._y_true, y_test, predicted) if trace else []
        labeled_iter, n_joined = getattr(model, "labeled_iter_", ()), None
        if np.shape(labeled_iter) == y.shape:
            pseudo_labeled = unlabeled & (np.asarray(labeled_iter) > 0)
            n_joined = np.bincount(labels[pseudo_labeled], minlength=n_classes).tolist()
        # This comes last, so that it cannot affect a prediction.
        class_scores = _class_scores(model, test, y_test)
        return FitResult(
            _confusion(y_test, predicted, n_classes),
            n_labeled=int((~unlabeled).sum()),
            n_unlabeled=int(unlabeled.sum()),
            n_hidden=int(hidden.sum()),
            n_recovered=int((labels == self._y_true)[hidden].sum()),
            n_joined=n_joined,
            seconds=tuning_seconds + seconds - recorder.seconds,
            tuned=method.tuned,
            n_pseudo=n_pseudo,
            n_pseudo_right=n_pseudo_right,
            rounds=traced if trace else None,
            predictions=_checksum(predicted, labels[unlabeled]),
            hidden_confusion=_confusion(self._y_true[hidden], labels[hidden], n_classes),
            scores=scores_to_store(class_scores) if class_scores else {},
        )

    def _fit(
        self, method: MethodSpec, train: Rows, y: Ints, recorder: Recorder | None = None
    ) -> tuple[Any, float]:
        """The fitted model, and the seconds that it took."""
        # For methods that draw from the global generators.
        random.seed(self._seed)
        np.random.seed(self._seed)  # noqa: NPY002
        model = method.build(self._seed)
        if recorder and isinstance(model, SemiSupervisedClassifier):
            observe(model, recorder)

        # Copies, since the next fit uses the same rows and a method may change its input.
        started = time.perf_counter()
        model.fit(train.copy(), y.copy())
        seconds = time.perf_counter() - started
        _check_no_unlabeled_class(getattr(model, "classes_", ()))
        return model, seconds

    def _tune(self, method: MethodSpec, y: Ints) -> MethodSpec:
        """Choose by inner cross-validation on the labeled rows. A tie goes to the first.

        Hidden labels are compared with predictions, or in the transductive protocol with the
        method's transduction.
        """
        groups = None if self._dataset.groups is None else self._dataset.groups[self._split.train]
        if not (folds := inner_validation_rows(y, groups, self._seed)):
            unit = "row" if groups is None else "group"
            raise MethodError(
                f"too few labels to tune: it must hide {INNER_FOLDS} labels of at least two "
                f"classes, and never hides a class's only labeled {unit}. Give more labels, or a "
                "value in place of 'tune'."
            )

        def n_correct(candidate: MethodSpec, hidden: Bools) -> int:
            train, _ = self.rows(candidate)
            model, _ = self._fit(candidate, train, np.where(hidden, UNLABELED, y))
            if self._test_index is None:
                return int((self._predict(model, train[hidden]) == y[hidden]).sum())
            return int((self._transduction(model, train, hidden) == y)[hidden].sum())

        masks = [np.isin(np.arange(len(y)), rows) for rows in folds]
        return max(method.candidates, key=lambda c: sum(n_correct(c, mask) for mask in masks))

    def _transduction(self, model: Any, train: Rows, unlabeled: Bools) -> Ints:
        """The method's own label for each unlabeled row, or else its prediction."""
        labels = np.full(len(unlabeled), UNLABELED)
        own = getattr(model, "transduction_", ())
        if np.shape(own) == labels.shape:
            labels[:] = own
            if labels.min() < UNLABELED or labels.max() >= len(self._dataset.classes):
                raise MethodError("transduction_ must hold one of the classes in y, or -1")
        if (missing := unlabeled & (labels == UNLABELED)).any():
            labels[missing] = self._predict(model, train[missing])
        return labels

    def _predict(self, model: Any, X: Rows) -> Ints:
        predicted, classes = np.ravel(model.predict(X)), range(len(self._dataset.classes))
        _check_no_unlabeled_class(predicted)
        if len(predicted) != len(X) or not np.isin(predicted, classes).all():
            raise MethodError("predict must return one of the classes in y for each row")
        return predicted.astype(np.intp)


def _confusion(y_true: Ints, y_pred: Ints, n_classes: int) -> list[list[int]]:
    counts = np.bincount(y_true * n_classes + y_pred, minlength=n_classes**2)
    return counts.reshape(n_classes, n_classes).tolist()


def _class_scores(model: Any, X: Rows, y_true: Ints) -> ClassScores | None:
    """The model's probabilities, or else its decision values, if it has one for each class."""
    name = next((n for n in ("predict_proba", "decision_function") if hasattr(model, n)), None)
    if name is None or len(classes := np.asarray(getattr(model, "classes_", ()))) == 0:
        return None
    try:
        values = np.asarray(getattr(model, name)(X.copy()), float)
    except Exception as error:  # the predictions are valid, so the fit keeps its other scores
        message = f"{name} failed, so the metrics that need it are blank: {error}"
        warnings.warn(message, stacklevel=1)
        return None
    are_probabilities = name == "predict_proba"
    if not are_probabilities and values.ndim == 1:  # of two classes, the second one's score
        values = np.column_stack([-values, values])
    if values.shape != (len(y_true), len(classes)) or not np.isfinite(values).all():
        return None
    # Three classes have three pairs, so the shape does not reveal one-vs-one decision values.
    if not are_probabilities and len(classes) == 3 and _is_one_vs_one(model):
        return None
    columns = np.union1d(classes, y_true)
    padded = np.zeros((len(y_true), len(columns)))
    padded[:, columns.searchsorted(classes)] = values
    return ClassScores(padded, columns.searchsorted(y_true), are_probabilities)


def _is_one_vs_one(model: Any) -> bool:
    parameters = parameters_of(model).items()
    return any(key.endswith("decision_function_shape") and v == "ovo" for key, v in parameters)


def _checksum(*predictions: Ints) -> str:
    return hashlib.sha256(np.concatenate(predictions).astype("<i8").data).hexdigest()


def _check_no_unlabeled_class(labels: Any) -> None:
    if np.any(np.asarray(labels) == UNLABELED):
        raise MethodError(
            "it learned -1 as a class, so it is not semi-supervised: -1 marks an unlabeled row. "
            "List a supervised model under 'classifiers', with the algorithm 'supervised'."
        )
