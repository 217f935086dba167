"""Gaussian discriminant analysis, supervised or by semi-supervised expectation-maximization (EM).

Each class is one Gaussian. A row enters only through its sufficient statistics, the moments
(1, x, xx'), so one matrix product makes a step for all cross-validation folds.
"""

from functools import partial

import numpy as np
from scipy.special import softmax

from stsemi.algorithms.ensemble.features import (
    Features,
    FittedMember,
    PrincipalAxes,
    TrainingData,
    probability_scores,
)
from stsemi.arrays import Floats

#: Wider data is reduced to this many principal axes.
MAX_AXES = 40
EM_ROUNDS = 5


def quadratic_discriminant(data: TrainingData) -> FittedMember:
    """Regularized quadratic discriminant analysis."""
    axes = PrincipalAxes.fit(data.held_out.standard)
    return _fit(data, axes, shared=False, shrinkage=0.02, unlabeled_weight=0.0)


def em_shared(data: TrainingData) -> FittedMember:
    """Semi-supervised EM for linear discriminant analysis, with a strongly shrunk covariance."""
    return _fit(data, data.pool_axes, shared=True, shrinkage=0.3, unlabeled_weight=0.3)


def em_separate(data: TrainingData) -> FittedMember:
    """Semi-supervised EM for quadratic discriminant analysis: one covariance per class."""
    return _fit(data, data.pool_axes, shared=False, shrinkage=0.02, unlabeled_weight=0.5)


def _fit(
    data: TrainingData, axes: PrincipalAxes, shared: bool, shrinkage: float, unlabeled_weight: float
) -> FittedMember:
    directions = axes.directions[:, :MAX_AXES]
    estimate = partial(
        _coefficients, n_axes=directions.shape[1], shared=shared, shrinkage=shrinkage
    )
    labeled = _moments(data.labeled, directions)
    # Indexed by fit, class and moment.
    sums = np.stack([(data.targets.T * train) @ labeled for train in data.train_masks])
    counts = sums[..., 0]
    log_prior = np.where(counts > 0, np.log(counts + 0.5), -np.inf)
    coefficients = estimate(sums)

    if unlabeled_weight:
        pool = _moments(data.pool, directions)
        # In its own fold's fit, a held-out row is treated as unlabeled.
        weights = np.full((len(sums), 1, len(pool)), unlabeled_weight)
        weights[:, 0, : data.n_held_out] *= ~data.train_masks[:, : data.n_held_out]
        for _ in range(EM_ROUNDS):
            responsibilities = _posterior(coefficients, log_prior, pool) * weights
            expected = responsibilities.reshape(-1, len(pool)) @ pool
            coefficients = estimate(sums + expected.reshape(sums.shape))

    out_of_fold = _posterior(coefficients, log_prior, labeled[: data.n_held_out]).mT
    score = partial(_score, directions, coefficients[-1], log_prior[-1])
    return FittedMember(probability_scores(data.select_out_of_fold(out_of_fold)), score)


def _moments(features: Features, directions: Floats) -> Floats:
    points = (features.standard @ directions).T
    products = (points[axis] * points[axis:] for axis in range(len(points)))
    return np.vstack([np.ones(points.shape[1]), points, *products]).T


def _coefficients(sums: Floats, n_axes: int, shared: bool, shrinkage: float) -> Floats:
    """The M-step: from each class's summed moments, their coefficients in its log-density."""
    first, second = np.triu_indices(n_axes)
    counts = sums[..., :1, None] + 1e-9
    means = sums[..., 1 : n_axes + 1, None] / counts
    scatter = np.empty((*sums.shape[:2], n_axes, n_axes))
    scatter[..., first, second] = scatter[..., second, first] = sums[..., n_axes + 1 :]
    scatter -= counts * means * means.mT

    total = counts.sum(axis=1, keepdims=True)
    covariance = scatter.sum(axis=1, keepdims=True) / total
    variance = np.trace(covariance, axis1=2, axis2=3)[..., None, None] / n_axes + 0.01
    intensity = np.maximum(shrinkage, n_axes / (n_axes + total))
    covariance = (1 - intensity) * covariance + intensity * variance * np.eye(n_axes)
    if not shared:
        # Shrink towards the pooled covariance, which has the weight of n_axes / 2 rows.
        covariance = (scatter + n_axes / 2 * covariance) / (counts + n_axes / 2)

    precision = np.linalg.inv(covariance)
    linear = (precision @ means)[..., 0]
    constant = -((linear * means[..., 0]).sum(axis=2) + np.linalg.slogdet(covariance)[1]) / 2
    quadratic = precision[..., first, second] * np.where(first == second, -0.5, -1.0)
    quadratic = np.broadcast_to(quadratic, (*sums.shape[:2], len(first)))
    return np.concatenate([constant[..., None], linear, quadratic], axis=2)


def _posterior(coefficients: Floats, log_prior: Floats, moments: Floats) -> Floats:
    """The E-step: class probabilities, with the classes on the second-last axis."""
    log_density = coefficients.reshape(-1, moments.shape[1]) @ moments.T
    return softmax(log_density.reshape(*log_prior.shape, -1) + log_prior[..., None], axis=-2)


def _score(
    directions: Floats, coefficients: Floats, log_prior: Floats, features: Features
) -> Floats:
    return probability_scores(_posterior(coefficients, log_prior, _moments(features, directions)).T)
