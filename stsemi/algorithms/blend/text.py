"""Candidates for tables with text, whose many weak terms must not be rescaled one by one."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array, hstack
from sklearn.linear_model import Ridge

from stsemi.algorithms.blend.kernels import leave_one_out, relevance_kernel
from stsemi.algorithms.blend.neighbours import spread_labels
from stsemi.algorithms.blend.problem import Fitted, Problem, Scorer, from_regression
from stsemi.algorithms.blend.views import Views
from stsemi.arrays import Floats
from stsemi.encoding import Texts

RIDGE = 0.5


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
    """Labels spread between texts of similar meaning. The nearest is little surer than the next."""
    return spread_labels(problem, _directions, decay=2.0)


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
