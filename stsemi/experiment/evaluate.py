"""One fit: what a method is shown, and how its answers are counted."""

import random
import time
from functools import cache, partial
from typing import Any

import numpy as np

from stsemi.arrays import Bools, Floats, Ints
from stsemi.data.dataset import Dataset
from stsemi.data.noise import noisy_features, noisy_labels
from stsemi.data.splits import MODEL, NOISE, folds_of, stream, with_labels
from stsemi.encoding import Encoder
from stsemi.experiment.task import Fit, Fold, Record
from stsemi.labels import UNLABELED


class MethodError(Exception):
    """A method does not keep to what the runner needs of it."""


class PreparedFold:
    """A fold's rows, with noise and preparation fitted on the training part alone."""

    def __init__(self, dataset: Dataset, fold: Fold):
        self._dataset = dataset
        self._place = (fold.seed, fold.repeat, fold.fold)
        splits = folds_of(dataset, fold.folds, fold.seed, fold.repeat)
        self._split = splits[fold.fold - 1]
        X, self._truth = np.asarray(dataset.X[self._split.train]), dataset.y[self._split.train]
        self._shown, rng = self._truth, stream(NOISE, *self._place)
        if fold.noise_kind == "features":
            X = noisy_features(X, dataset.nominal, fold.noise, rng)
        elif fold.noise_kind == "labels":
            self._shown = noisy_labels(self._truth, len(dataset.classes), fold.noise, rng)
        test = dataset.X[self._split.test]
        if fold.scale != "none" or dataset.nominal.any() or not np.isfinite(dataset.X).all():
            train = dataset.typed(X)
            encoder = Encoder(fold.scale).fit(train)
            X, test = encoder.transform(train), encoder.transform(dataset.typed(test))
        self._train, self._test = np.ascontiguousarray(X), np.ascontiguousarray(test)
        self._seed = int(stream(MODEL, *self._place).integers(2**31 - 1))
        self._labeled_at = cache(partial(with_labels, self._split, dataset.y))

    def evaluate(self, fit: Fit) -> Record:
        split = self._labeled_at(fit.labeled_ratio, *self._place)
        assert split.labeled is not None
        y = np.where(fit.method.sees_all_labels or split.labeled, self._shown, UNLABELED)
        unlabeled = y == UNLABELED
        # For methods that draw from the global generators.
        random.seed(self._seed)
        np.random.seed(self._seed)  # noqa: NPY002
        model = fit.method.build(self._seed)

        # Copies, since the next fit uses the same rows and a method may change its input.
        started = time.perf_counter()
        model.fit(self._train.copy(), y.copy())
        seconds = time.perf_counter() - started
        _refuse_minus_one(getattr(model, "classes_", ()))

        n_classes = len(self._dataset.classes)
        confusion = np.zeros((n_classes, n_classes), dtype=int)
        np.add.at(
            confusion, (self._dataset.y[split.test], self._predict(model, self._test.copy())), 1
        )
        labels = self._transduction(model, unlabeled)
        hidden = unlabeled & (self._truth != UNLABELED)
        rounds, n_joined = getattr(model, "labeled_iter_", ()), None
        if np.shape(rounds) == y.shape:
            joined = unlabeled & (np.asarray(rounds) > 0)
            n_joined = np.bincount(labels[joined], minlength=n_classes).tolist()
        return Record(
            confusion.tolist(),
            n_labeled=int((~unlabeled).sum()),
            n_unlabeled=int(unlabeled.sum()),
            n_hidden=int(hidden.sum()),
            n_recovered=int((labels == self._truth)[hidden].sum()),
            n_joined=n_joined,
            seconds=seconds,
        )

    def _transduction(self, model: Any, unlabeled: Bools) -> Ints:
        """The method's own label for each unlabeled row, or else its prediction."""
        labels = np.full(len(unlabeled), UNLABELED)
        own = getattr(model, "transduction_", ())
        if np.shape(own) == labels.shape:
            labels[:] = own
        if (missing := unlabeled & (labels == UNLABELED)).any():
            labels[missing] = self._predict(model, self._train[missing])
        return labels

    def _predict(self, model: Any, X: Floats) -> Ints:
        answers = np.ravel(model.predict(X))
        _refuse_minus_one(answers)
        if len(answers) != len(X) or not np.isin(answers, range(len(self._dataset.classes))).all():
            raise MethodError("predict must return one of the classes in y for each row")
        return answers.astype(np.intp)


def _refuse_minus_one(labels: Any) -> None:
    if np.any(np.asarray(labels) == UNLABELED):
        raise MethodError(
            "it learned -1 as a class, so it is not semi-supervised: -1 marks an unlabeled row. "
            "List a supervised model under 'classifiers', with the algorithm 'supervised'."
        )
