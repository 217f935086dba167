"""Kernel ridge regression on 0/1 targets. Its leave-one-out answers have a closed form."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import euclidean_distances

from stsemi.algorithms.blend.problem import Embedding, Fitted, Problem, from_regression
from stsemi.algorithms.blend.views import Views
from stsemi.arrays import Floats

Distance = Callable[[Floats, Floats], Floats]
_squared: Distance = partial(euclidean_distances, squared=True)
_manhattan: Distance = partial(cdist, metric="cityblock")


def smooth_kernel(problem: Problem) -> Fitted:
    """A wide Gaussian kernel on normal scores: close to a quadratic model."""
    return _kernel_ridge(problem, attrgetter("normal"), sharpness=0.5, ridge=0.1)


def whitened_kernel(problem: Problem) -> Fitted:
    """A Gaussian kernel after the correlations that the unlabeled rows show are taken out."""
    axes = problem.pool_axes
    embed = partial(_projected, axes.directions / np.sqrt(axes.variances + 0.1))
    return _kernel_ridge(problem, embed, sharpness=2.0, ridge=0.3)


def principal_kernel(problem: Problem) -> Fitted:
    """A Gaussian kernel on the axes along which the unlabeled rows vary more than noise would."""
    axes = problem.pool_axes
    n_rows, n_features = problem.pool.standard.shape
    # The Marchenko–Pastur edge: the largest variance to expect of uncorrelated features.
    edge = axes.variances.sum() / n_features * (1 + np.sqrt(n_features / n_rows)) ** 2
    embed = partial(_projected, axes.directions[:, : max(1, (axes.variances > 1.03 * edge).sum())])
    return _kernel_ridge(problem, embed, sharpness=1.0, ridge=0.3)


def relevance_kernel(problem: Problem) -> Fitted:
    """A Laplace kernel on ranks, each stretched by how much the labels depend on it."""
    rows, targets = problem.judged.ranks, problem.judged_targets
    held_out = np.empty_like(targets)
    # The stretch is learned from labels, so it is learned anew in each fold.
    for seen in problem.visible[:, : problem.n_judged]:
        stretch = _relevance(rows[seen], targets[seen])
        distances = _manhattan(rows * stretch, rows[seen] * stretch)
        rate = 1 / _typical(distances)
        kernel = _similarity(distances, rate)
        duals = np.linalg.solve(kernel[seen] + 0.1 * np.eye(seen.sum()), targets[seen])
        held_out[~seen] = kernel[~seen] @ duals
    score = partial(_score, partial(_stretched, stretch), _manhattan, rows * stretch, rate, duals)
    return Fitted(from_regression(held_out), score)


def leave_one_out(kernel: Floats, targets: Floats, ridge: float) -> tuple[Floats, Floats]:
    """The dual coefficients, and what each row would be given if it were left out."""
    inverse = np.linalg.inv(kernel + ridge * np.eye(len(kernel)))
    duals = inverse @ targets
    return duals, targets - duals / inverse.diagonal()[:, None]


def _kernel_ridge(problem: Problem, embed: Embedding, sharpness: float, ridge: float) -> Fitted:
    rows = embed(problem.judged)
    distances = _squared(rows, rows)
    rate = sharpness / _typical(distances)
    duals, held_out = leave_one_out(_similarity(distances, rate), problem.judged_targets, ridge)
    return Fitted(from_regression(held_out), partial(_score, embed, _squared, rows, rate, duals))


def _relevance(rows: Floats, targets: Floats) -> Floats:
    """The root mean square slope of a kernel model along each feature, refined once."""
    stretch = np.ones(rows.shape[1])
    for _ in range(2):
        points = rows * stretch
        lengths = (points**2).sum(axis=1)
        distances = lengths[:, None] + lengths - 2 * points @ points.T
        kernel = np.exp(distances / -_typical(distances))
        duals = np.linalg.solve(kernel + 1 + 0.3 * np.eye(len(rows)), targets)
        slopes = (kernel @ (d[:, None] * points) - (kernel @ d)[:, None] * points for d in duals.T)
        energy = sum((slope**2).sum(axis=0) for slope in slopes) * stretch**2 + 1e-12
        stretch = np.sqrt(energy / energy.mean())
    return stretch


def _typical(distances: Floats) -> float:
    return max(float(distances.mean()), 1e-9)


def _similarity(distances: Floats, rate: float) -> Floats:
    """Overwrites `distances`. The added 1 is the intercept."""
    distances *= -rate
    np.exp(distances, out=distances)
    distances += 1
    return distances


def _projected(directions: Floats, views: Views) -> Floats:
    return views.standard @ directions


def _stretched(stretch: Floats, views: Views) -> Floats:
    return views.ranks * stretch


def _score(
    embed: Embedding, distance: Distance, rows: Floats, rate: float, duals: Floats, views: Views
) -> Floats:
    return from_regression(_similarity(distance(embed(views), rows), rate) @ duals)
