"""The base classifier, as the algorithms use it: seeded, cloned, and spoken to in class codes."""

import pickle
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_random_state

from stsemi.algorithms.deferred import Deferred
from stsemi.algorithms.gram import gram_gamma, outruns_gram, shared_solution
from stsemi.algorithms.neighbour_vote import neighbour_vote
from stsemi.algorithms.rbf import fixed_gamma
from stsemi.algorithms.sharing import is_sharing, settings, shared
from stsemi.algorithms.solution import Solution
from stsemi.arrays import Floats, Ints

#: What can predict as the trained base classifier does.
Model: TypeAlias = BaseEstimator | Deferred
#: Their fits depend on the parameters and rows alone, and an unfitted copy is a quick clone.
_PLAIN = (SVC, KNeighborsClassifier, DecisionTreeClassifier)
#: A fit on more is not worth its room on the shelf.
_MAX_SHARED_BYTES = 1e6
#: On a smaller share of the rows, an SVC's own fit costs little beside their kernel matrix.
_MIN_DEFERRED_SHARE = 1 / 3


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


@dataclass
class Learner:
    """Fits clones of `estimator` on the user's own labels, which its `class_weight` may name."""

    estimator: BaseEstimator
    classes: NDArray
    #: Whether the latest `fit_rows` showed that a kernel matrix would not pay.
    is_quick_alone: bool = field(default=False, init=False)

    def fit(self, X: Floats, codes: Ints) -> BaseEstimator:
        def pickled_fit() -> memoryview:
            return memoryview(pickle.dumps(self._fit(X, codes)))

        is_worthwhile = is_sharing() and X.nbytes <= _MAX_SHARED_BYTES
        if is_worthwhile and type(self.estimator) in _PLAIN and (name := settings(self.estimator)):
            classes = repr(self.classes.tolist())
            # Pickled, so that its size is known and each user gets a copy.
            return pickle.loads(shared(pickled_fit, "fit", name, classes, X, codes))
        return self._fit(X, codes)

    def _fit(self, X: Floats, codes: Ints) -> BaseEstimator:
        model = (deepcopy if type(self.estimator) in _PLAIN else clone)(self.estimator)
        last_step = model.steps[-1][1] if hasattr(model, "steps") else model
        if isinstance(last_step, KNeighborsClassifier) and (last_step.n_neighbors or 0) > len(X):
            last_step.set_params(n_neighbors=len(X))
        model.fit(np.copy(X), self.classes[codes])  # a classifier may scale its input in place
        return model

    def fit_rows(self, X: Floats, rows: Ints, codes: Ints) -> Model:
        """`fit` on these rows of the training part. In the runner, a shortcut may stand in."""
        chosen = X[rows]
        fit = partial(self.fit, chosen, codes)
        if is_sharing() and _is_valid_vote(self.estimator):
            vote = partial(neighbour_vote, self.estimator.n_neighbors, chosen, codes)
            return Deferred(fit, vote, self.classes)
        is_costly = len(rows) >= _MIN_DEFERRED_SHARE * len(X) and not self.is_quick_alone
        if is_sharing() and is_costly and (gamma := gram_gamma(self.estimator, X)):
            present, y = np.unique(codes, return_inverse=True)
            solution = shared_solution(self.estimator, gamma, X, rows, y)
            return Deferred(fit, solution.vote, self.classes[present])
        model = fit()
        self.is_quick_alone = outruns_gram(model, len(X))
        return model

    def predict(self, model: Model, X: Floats) -> Ints:
        labels = predict(model, X)
        codes = np.searchsorted(self.classes, labels)
        if (strange := self.classes.take(codes, mode="clip") != labels).any():
            raise ValueError(
                f"The base classifier must predict classes of y, but {type(model).__name__} "
                f"predicted {np.asarray(labels)[strange][0]}."
            )
        return codes


def _is_valid_vote(estimator: BaseEstimator) -> bool:
    """Whether this is a plain KNN whose parameters need no fit to check them."""
    k = estimator.n_neighbors if type(estimator) is KNeighborsClassifier else None
    return type(k) is int and k > 0 and vars(estimator) == vars(KNeighborsClassifier(k))


def fitted(model: Model) -> BaseEstimator:
    """The trained base classifier itself."""
    return model.fitted if isinstance(model, Deferred) else model


def _predicts_likeliest(model: BaseEstimator) -> bool:
    """Whether `model` is known to predict the first class of the highest probability."""
    is_vote = type(model) is KNeighborsClassifier and model.weights == "uniform"
    return is_vote or type(model) is DecisionTreeClassifier


def predict(model: Model, X: Floats) -> NDArray:
    """`model.predict(X)` for validated rows, by a faster route to the same answer if any."""
    if isinstance(model, Deferred):
        # Whoever has asked for the fitted classifier may have changed it.
        places = None if model.is_fitted else model.vote(X)
        return predict(model.fitted, X) if places is None else model.classes[places]
    if _predicts_likeliest(model):
        return model.classes_[model.predict_proba(X).argmax(axis=1)]
    gamma = fixed_gamma(model, X)
    if gamma and (places := Solution.of(model, gamma).vote(X)) is not None:
        return model.classes_[places]
    return model.predict(np.copy(X))


def confidence(model: BaseEstimator, X: Floats) -> Floats:
    """How sure `model` is of each row: its top probability, or else its top decision value."""
    if hasattr(model, "predict_proba"):
        return model.predict_proba(X).max(axis=1)
    if hasattr(model, "decision_function"):
        scores = model.decision_function(X)
        return np.abs(scores) if scores.ndim == 1 else scores.max(axis=1)
    raise ValueError(
        f"This method ranks rows by confidence, but {type(model).__name__} has neither "
        "predict_proba nor decision_function."
    )
