"""Members for tables with text. They do not standardize its many weak features one by one."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array, hstack
from sklearn.linear_model import Ridge

from stsemi.algorithms.blend.kernels import leave_one_out, relevance_kernel
from stsemi.algorithms.blend.neighbours import spread_labels
from stsemi.algorithms.blend.problem import FittedMember, Scorer, TrainingData, regression_scores
from stsemi.algorithms.blend.views import Features
from stsemi.arrays import Floats
from stsemi.encoding import Texts

RIDGE = 0.5


def text_regression(data: TrainingData) -> FittedMember:
    """Ridge regression on the TF-IDF terms, the text embedding and the table's other columns."""
    targets, n_held_out = data.targets, data.n_held_out
    terms, dense = _texts(data.labeled).terms, _dense(data.labeled)
    rows = hstack([terms, csr_array(dense)], format="csr")
    if len(targets) <= 2 * n_held_out:
        kernel = (terms @ terms.T).toarray() + dense @ dense.T
        duals, out_of_fold = leave_one_out(kernel, targets, RIDGE)
        weights = rows.T @ duals
    else:  # too many labels for a kernel matrix, and enough for a single validation split
        model = Ridge(RIDGE, fit_intercept=False, tol=1e-3)
        out_of_fold = model.fit(rows[n_held_out:], targets[n_held_out:]).predict(rows[:n_held_out])
        weights = model.fit(rows, targets).coef_.T
    score = partial(_regress, weights[: terms.shape[1]], weights[terms.shape[1] :])
    return FittedMember(regression_scores(out_of_fold[:n_held_out]), score)


def relevance_with_text(data: TrainingData) -> FittedMember:
    """Kernel ridge as in `relevance_kernel`, on the columns and the text's SVD components."""
    fitted = relevance_kernel(replace(data, labeled=data.labeled.with_text))
    return FittedMember(fitted.out_of_fold, partial(_score_with_text, fitted.decision_function))


def text_spreading(data: TrainingData) -> FittedMember:
    """Label spreading by the text embeddings' cosine, with slowly decaying edge weights."""
    return spread_labels(data, _unit_embeddings, decay=2.0)


def _regress(term_weights: Floats, dense_weights: Floats, features: Features) -> Floats:
    return regression_scores(
        _texts(features).terms @ term_weights + _dense(features) @ dense_weights
    )


def _score_with_text(score: Scorer, features: Features) -> Floats:
    return score(features.with_text)


def _texts(features: Features) -> Texts:
    assert features.texts is not None
    return features.texts


def _dense(features: Features) -> Floats:
    """The text embedding, the other columns scaled to half its norm, and an intercept column."""
    others = features.normal * 0.5 / np.sqrt(features.normal.shape[1])
    return np.c_[_texts(features).meaning, others, np.full(len(others), 0.3)]


def _unit_embeddings(features: Features) -> Floats:
    """Unit-length embeddings. Empty texts get their own axis, or they would be near every text."""
    embedding = _texts(features).meaning
    return np.c_[embedding, ~embedding.any(axis=1)]
