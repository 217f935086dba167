"""Kernel ridge regression on one-hot targets, whose leave-one-out scores have a closed form."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import euclidean_distances

from stsemi.algorithms.ensemble.features import (
    Embedding,
    Features,
    FittedMember,
    TrainingData,
    project,
    regression_scores,
)
from stsemi.arrays import Floats

#: With more classes, a formula whose cost hardly depends on their number is faster than a loop.
MAX_LOOPED_CLASSES = 20

Distance = Callable[[Floats, Floats], Floats]
_squared_euclidean: Distance = partial(euclidean_distances, squared=True)
_manhattan: Distance = partial(cdist, metric="cityblock")


def smooth_kernel(data: TrainingData) -> FittedMember:
    """Kernel ridge with a wide RBF kernel on normal scores, which is close to a quadratic model."""
    return _kernel_ridge(data, attrgetter("normal"), relative_gamma=0.5, ridge=0.1)


def whitened_kernel(data: TrainingData) -> FittedMember:
    """Kernel ridge with an RBF kernel, after PCA whitening of labeled and unlabeled rows."""
    axes = data.pool_axes
    embed = partial(project, "standard", axes.directions / np.sqrt(axes.variances + 0.1))
    return _kernel_ridge(data, embed, relative_gamma=2.0, ridge=0.3)


def principal_kernel(data: TrainingData) -> FittedMember:
    """Kernel ridge with an RBF kernel on the principal components that stand out from noise."""
    axes = data.pool_axes
    n_rows, n_features = data.pool.standard.shape
    # The Marchenko–Pastur edge: the largest variance to expect of uncorrelated features.
    edge = axes.variances.sum() / n_features * (1 + np.sqrt(n_features / n_rows)) ** 2
    n_components = max(1, (axes.variances > 1.03 * edge).sum())
    embed = partial(project, "standard", axes.directions[:, :n_components])
    return _kernel_ridge(data, embed, relative_gamma=1.0, ridge=0.3)


def relevance_kernel(data: TrainingData) -> FittedMember:
    """Kernel ridge with a Laplacian kernel on ranks, and a learned relevance weight per feature."""
    rows, targets = data.held_out.ranks, data.held_out_targets
    out_of_fold = np.empty_like(targets)
    # The weights depend on the labels, so each fold learns its own. The last fit uses all labels.
    for train in data.train_masks[:, : data.n_held_out]:
        weights = _feature_weights(rows[train], targets[train])
        distances = _manhattan(rows * weights, rows[train] * weights)
        gamma = 1 / _mean_distance(distances)
        kernel = _kernel(distances, gamma)
        dual_coef = np.linalg.solve(kernel[train] + 0.1 * np.eye(train.sum()), targets[train])
        out_of_fold[~train] = kernel[~train] @ dual_coef
    embed = partial(_weighted_ranks, weights)
    score = partial(_score, embed, _manhattan, rows * weights, gamma, dual_coef)
    return FittedMember(regression_scores(out_of_fold), score)


def leave_one_out(kernel: Floats, targets: Floats, ridge: float) -> tuple[Floats, Floats]:
    """Fit kernel ridge. Return the dual coefficients and the leave-one-out predictions."""
    inverse = np.linalg.inv(kernel + ridge * np.eye(len(kernel)))
    dual_coef = inverse @ targets
    return dual_coef, targets - dual_coef / inverse.diagonal()[:, None]


def _kernel_ridge(
    data: TrainingData, embed: Embedding, relative_gamma: float, ridge: float
) -> FittedMember:
    rows = embed(data.held_out)
    distances = _squared_euclidean(rows, rows)
    gamma = relative_gamma / _mean_distance(distances)
    dual_coef, out_of_fold = leave_one_out(_kernel(distances, gamma), data.held_out_targets, ridge)
    score = partial(_score, embed, _squared_euclidean, rows, gamma, dual_coef)
    return FittedMember(regression_scores(out_of_fold), score)


def _feature_weights(rows: Floats, targets: Floats) -> Floats:
    """Gradient-based feature weights: the RMS partial derivative of an RBF model, fitted twice."""
    weights = np.ones(rows.shape[1])
    for _ in range(2):
        points = rows * weights
        lengths = (points**2).sum(axis=1)
        distances = lengths[:, None] + lengths - 2 * points @ points.T
        kernel = np.exp(distances / -_mean_distance(distances))
        dual_coef = np.linalg.solve(kernel + 1 + 0.3 * np.eye(len(rows)), targets)
        importance = _squared_gradients(kernel, dual_coef, points) * weights**2 + 1e-12
        weights = np.sqrt(importance / importance.mean())
    return weights


def _squared_gradients(kernel: Floats, dual_coef: Floats, points: Floats) -> Floats:
    """An RBF model's squared partial derivatives, up to a factor, summed over rows and classes."""
    if dual_coef.shape[1] <= MAX_LOOPED_CLASSES:
        slopes = (
            kernel @ (d[:, None] * points) - (kernel @ d)[:, None] * points for d in dual_coef.T
        )
        return np.sum([(slope**2).sum(axis=0) for slope in slopes], axis=0)
    # Expanding the square gives a quadratic form, in which the classes are already summed.
    predicted = kernel @ dual_coef
    form = (kernel.T @ kernel) * (dual_coef @ dual_coef.T) - 2 * kernel * (predicted @ dual_coef.T)
    form[np.diag_indices_from(form)] += (predicted**2).sum(axis=1)
    return np.maximum((points * (form @ points)).sum(axis=0), 0)


def _mean_distance(distances: Floats) -> float:
    return max(float(distances.mean()), 1e-9)


def _kernel(distances: Floats, gamma: float) -> Floats:
    """Compute exp(−gamma × distances) + 1 in place. The added 1 gives the model an intercept."""
    distances *= -gamma
    np.exp(distances, out=distances)
    distances += 1
    return distances


def _weighted_ranks(weights: Floats, features: Features) -> Floats:
    return features.ranks * weights


def _score(
    embed: Embedding,
    distance: Distance,
    rows: Floats,
    gamma: float,
    dual_coef: Floats,
    features: Features,
) -> Floats:
    return regression_scores(_kernel(distance(embed(features), rows), gamma) @ dual_coef)
