"""Candidates for tables with text, whose many weak terms must not be rescaled one by one."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array, hstack
from sklearn.linear_model import Ridge
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from stsemi.algorithms.blend.kernels import leave_one_out, relevance_kernel
from stsemi.algorithms.blend.neighbours import closeness
from stsemi.algorithms.blend.problem import Fitted, Problem, Scorer, from_regression, from_shares
from stsemi.algorithms.blend.views import Views
from stsemi.arrays import Floats
from stsemi.encoding import Texts

RIDGE = 0.5
NEIGHBOURS = 10
#: The share of a label that is passed on at each step over the graph.
ONWARD = 0.97
#: Added to each class's count of labels, since few labels say little about the classes' sizes.
PRIOR = 3.0


def text_regression(problem: Problem) -> Fitted:
    """Ridge regression on the sparse terms, the text's meaning and the table's other columns."""
    targets, n_judged = problem.targets, problem.n_judged
    terms, dense = _texts(problem.labeled).terms, _dense(problem.labeled)
    rows = hstack([terms, csr_array(dense)], format="csr")
    if len(targets) <= 2 * n_judged:
        kernel = (terms @ terms.T).toarray() + dense @ dense.T
        duals, held_out = leave_one_out(kernel, targets, RIDGE)
        weights = rows.T @ duals
    else:  # too many for a kernel, and enough to hold out all judged rows at once
        model = Ridge(RIDGE, fit_intercept=False, tol=1e-3)
        held_out = model.fit(rows[n_judged:], targets[n_judged:]).predict(rows[:n_judged])
        weights = model.fit(rows, targets).coef_.T
    score = partial(_regress, weights[: terms.shape[1]], weights[terms.shape[1] :])
    return Fitted(from_regression(held_out[:n_judged]), score)


def relevance_with_text(problem: Problem) -> Fitted:
    """The relevance kernel on the columns and the text's main axes, which can act together."""
    fitted = relevance_kernel(replace(problem, labeled=problem.labeled.with_text))
    return Fitted(fitted.held_out, partial(_score_with_text, fitted.score))


def text_spreading(problem: Problem) -> Fitted:
    """Labels spread between texts of similar meaning. A class's total follows its label count."""
    rows, n_judged, targets = _directions(problem.pool), problem.n_judged, problem.judged_targets
    index = NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(rows) - 1), algorithm="brute")
    distances, nearest = index.fit(rows).kneighbors()
    radius = distances[:, -1] + 1e-6
    edges = np.zeros((len(rows), len(rows)))
    np.put_along_axis(edges, nearest, closeness(distances, radius[nearest]), axis=1)
    edges = edges + edges.T
    root = np.sqrt(edges.sum(axis=1))
    steps = np.eye(len(rows)) - ONWARD * edges / root / root[:, None]
    # What each row receives from each judged row.
    received = np.linalg.solve(steps, np.eye(len(rows), n_judged))
    sent = received.sum(axis=0)[:, None] * targets
    spread, totals, counts = received @ targets, sent.sum(axis=0), targets.sum(axis=0)
    # All three are sums over the labels, so a row is left out by subtracting its part.
    own = received.diagonal()[:, None] * targets
    held_out = _shares(spread[:n_judged] - own, totals - sent, counts - targets)
    score = partial(_interpolate, index, radius, _shares(spread, totals, counts))
    return Fitted(_scores(held_out), score)


def _shares(spread: Floats, totals: Floats, counts: Floats) -> Floats:
    """The floor gives a row that no label reaches the classes' sizes."""
    masses = (np.maximum(spread, 0) / (totals + 1e-9) + 1e-8) * (counts + PRIOR) * (counts > 0)
    return normalize(masses, norm="l1")


def _interpolate(index: NearestNeighbors, radius: Floats, shares: Floats, views: Views) -> Floats:
    distances, nearest = index.kneighbors(_directions(views))
    weights = normalize(closeness(distances, radius[nearest]), norm="l1")
    return _scores((weights[:, None] @ shares[nearest])[:, 0])


def _scores(shares: Floats) -> Floats:
    """Spreading blurs, so its shares understate the lead of the largest."""
    return 2 * from_shares(shares)


def _regress(term_weights: Floats, dense_weights: Floats, views: Views) -> Floats:
    return from_regression(_texts(views).terms @ term_weights + _dense(views) @ dense_weights)


def _score_with_text(score: Scorer, views: Views) -> Floats:
    return score(views.with_text)


def _texts(views: Views) -> Texts:
    assert views.texts is not None
    return views.texts


def _dense(views: Views) -> Floats:
    """The meaning, the other columns at half its length together, and the intercept's constant."""
    others = views.normal * 0.5 / np.sqrt(views.normal.shape[1])
    return np.c_[_texts(views).meaning, others, np.full(len(others), 0.3)]


def _directions(views: Views) -> Floats:
    """An empty text gets a direction of its own, or it would be everybody's neighbour."""
    meaning = _texts(views).meaning
    return np.c_[meaning, ~meaning.any(axis=1)]
