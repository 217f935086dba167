"""Multinomial logistic regression, with the cross-validation folds fitted together."""

from functools import partial

import numpy as np
from scipy.special import softmax
from sklearn.utils import gen_batches

from stsemi.algorithms.blend.problem import FittedMember, TrainingData, probability_scores
from stsemi.algorithms.blend.views import Features
from stsemi.arrays import Bools, Floats

L2_PENALTY = 2.0
N_ITER = 40
#: The value of the constant feature. It is large, so that the intercept is hardly penalized.
INTERCEPT_SCALING = 3.0
#: Folds are fitted together until folds × rows × classes reaches this size.
MAX_BATCH_SIZE = 5_000_000


def logistic_regression(data: TrainingData) -> FittedMember:
    """L2-penalized multinomial logistic regression on normal scores."""
    left, singular, right = np.linalg.svd(_design_matrix(data.labeled), full_matrices=False)
    X = left * singular
    # Böhning's bound on the Hessian holds for every fold, and is diagonal in this basis.
    curvature = singular**2 / 2 + L2_PENALTY
    batches = gen_batches(len(data.train_masks), max(1, MAX_BATCH_SIZE // data.targets.size))
    weights = np.concatenate(
        [_solve(X, data.targets, data.train_masks[batch], curvature) for batch in batches]
    )
    logits = data.select_out_of_fold(X[: data.n_held_out] @ weights.mT)
    out_of_fold = probability_scores(softmax(logits, axis=1))
    return FittedMember(out_of_fold, partial(_score, weights[-1] @ right))


def _solve(X: Floats, targets: Floats, train_masks: Bools, curvature: Floats) -> Floats:
    """Nesterov's accelerated gradient descent. The result has shape (fits, classes, features)."""
    weights = lookahead = np.zeros((len(train_masks), targets.shape[1], X.shape[1]))
    for step in range(N_ITER):
        errors = (softmax(lookahead @ X.T, axis=1) - targets.T) * train_masks[:, None, :]
        updated = lookahead - (errors @ X + L2_PENALTY * lookahead) / curvature
        weights, lookahead = updated, updated + step / (step + 3) * (updated - weights)
    return weights


def _design_matrix(features: Features) -> Floats:
    return np.c_[features.normal, np.full(len(features.normal), INTERCEPT_SCALING)]


def _score(weights: Floats, features: Features) -> Floats:
    return probability_scores(softmax(_design_matrix(features) @ weights.T, axis=1))
