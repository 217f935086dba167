"""Candidates that pass labels from row to row: along the density-peak tree, or over a graph."""

from functools import partial

import numpy as np
from scipy.linalg import cho_solve, cholesky
from sklearn.neighbors import NearestNeighbors

from stsemi.algorithms.blend.kernels import leave_one_out
from stsemi.algorithms.blend.problem import Fitted, Problem, from_regression, from_shares
from stsemi.algorithms.blend.views import Views
from stsemi.arrays import Floats
from stsemi.geometry.density import density_peaks
from stsemi.geometry.waves import waves

NEIGHBOURS = 7
#: A wave's row takes the vote of its `VOTERS` nearest labeled rows among its `SEARCHED` nearest.
VOTERS, SEARCHED = 3, 40


def density_peak_self_training(problem: Problem) -> Fitted:
    """ST-DP with nearest neighbours, keeping vote shares. All folds walk the same tree."""
    rows, n_judged = problem.pool.standard, problem.n_judged
    parent = density_peaks(rows).parent
    index = _index(rows)
    nearest = index.kneighbors(n_neighbors=min(SEARCHED, len(rows) - 1), return_distance=False)
    held_out = np.empty_like(problem.judged_targets)
    for seen in problem.visible[:, :n_judged]:
        shares = np.zeros((len(rows), held_out.shape[1]))
        shares[:n_judged][seen] = problem.judged_targets[seen]
        joined = shares.sum(axis=1) > 0
        for wave in waves(parent, joined):
            around = nearest[wave]
            votes = joined[around]
            votes &= votes.cumsum(axis=1) <= VOTERS
            count = votes.sum(axis=1, keepdims=True)
            shares[wave] = ((votes / np.maximum(count, 1))[:, None] @ shares[around])[:, 0]
            joined[wave] = count[:, 0] > 0
        held_out[~seen] = shares[nearest[:n_judged][~seen, :NEIGHBOURS]].mean(axis=1)
    return Fitted(from_shares(held_out), partial(_vote, index, shares))


def graph_spreading(problem: Problem) -> Fitted:
    """Kernel ridge whose kernel is diffusion over the nearest-neighbour graph of all rows."""
    rows, n_judged = problem.pool.standard, problem.n_judged
    index = _index(rows)
    distances, nearest = index.kneighbors()
    radius = distances[:, -1] + 1e-6
    edges = np.zeros((len(rows), len(rows)))
    np.put_along_axis(edges, nearest, closeness(distances, radius[nearest]), axis=1)
    edges = edges + edges.T
    # The graph Laplacian, with a leak that makes labels fade over long paths.
    laplacian = np.diag(1.02 * edges.sum(axis=1)) - edges
    # With the judged rows last, the factor's corner alone gives their block of the inverse.
    factor = cholesky(laplacian[::-1, ::-1], lower=True, check_finite=False)
    corner = factor[-n_judged:, -n_judged:]
    kernel = cho_solve((corner, True), np.eye(n_judged))[::-1, ::-1]
    unit = np.median(kernel.diagonal())
    duals, held_out = leave_one_out(kernel / unit + 1, problem.judged_targets, ridge=0.05)
    sources = np.pad(duals / unit, ((0, len(rows) - n_judged), (0, 0)))
    fitted = cho_solve((factor, True), sources[::-1])[::-1] + duals.sum(axis=0)
    return Fitted(from_regression(held_out), partial(_interpolate, index, radius, fitted))


def _index(rows: Floats) -> NearestNeighbors:
    return NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(rows) - 1), algorithm="brute").fit(rows)


def closeness(distances: Floats, their_radius: Floats) -> Floats:
    """Edge weights on each end's own scale. The floor keeps an outlier attached."""
    return np.exp(-2 * distances**2 / ((distances[:, -1:] + 1e-6) * their_radius)) + 1e-3


def _vote(index: NearestNeighbors, shares: Floats, views: Views) -> Floats:
    return from_shares(shares[index.kneighbors(views.standard, return_distance=False)].mean(axis=1))


def _interpolate(index: NearestNeighbors, radius: Floats, fitted: Floats, views: Views) -> Floats:
    distances, nearest = index.kneighbors(views.standard)
    weights = closeness(distances, radius[nearest])
    weights /= weights.sum(axis=1, keepdims=True)
    return from_regression((weights[:, None] @ fitted[nearest])[:, 0])
