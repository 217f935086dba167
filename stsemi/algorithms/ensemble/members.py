"""The ensemble's linear, tree and text members, and the table of all members by name.

The names are public, as the keys of `weights_`. To add a member, write a function from
`TrainingData` to `FittedMember`, and list it at the end of this module.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array, hstack
from scipy.special import softmax
from sklearn import config_context
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import gen_batches
from threadpoolctl import threadpool_limits

from stsemi.algorithms.ensemble import gaussians, graphs, kernels
from stsemi.algorithms.ensemble.features import (
    Features,
    FittedMember,
    PrincipalAxes,
    Scorer,
    TrainingData,
    probability_scores,
    regression_scores,
)
from stsemi.arrays import Bools, Floats, Ints
from stsemi.encoding import Texts

#: The penalty of the logistic regression, and the iterations of its solver.
L2_PENALTY = 2.0
N_ITER = 40
#: The value of the constant feature. It is large, so that the intercept is hardly penalized.
INTERCEPT_SCALING = 3.0
#: Folds are fitted together until folds × rows × classes reaches this size.
MAX_BATCH_SIZE = 5_000_000

#: Each tree leaves out one of these folds. A bootstrap sample would leave out 37% of the labels.
N_FOLDS = 5
#: A forest has N_REPEATS × N_FOLDS trees.
N_REPEATS = 16
#: The number of principal components that the extra trees may also split on.
N_COMPONENTS = 8
#: Every node stores a value per class, so a limit on leaves × classes bounds a tree's memory.
MAX_LEAF_VALUES = 400_000
#: Boosting scans every feature for every class in every round. It keeps the features most related
#: to the class, within these limits on their number and on features × classes.
MAX_BOOSTED_FEATURES, MAX_BOOSTED_SCANS = 100, 300
TEXT_RIDGE = 0.5


def logistic_regression(data: TrainingData) -> FittedMember:
    """L2-penalized multinomial logistic regression on normal scores, for all folds at once."""
    left, singular, right = np.linalg.svd(_design_matrix(data.labeled), full_matrices=False)
    X = left * singular
    # Böhning's bound on the Hessian holds for every fold, and is diagonal in this basis.
    curvature = singular**2 / 2 + L2_PENALTY
    batches = gen_batches(len(data.train_masks), max(1, MAX_BATCH_SIZE // data.targets.size))
    weights = np.concatenate(
        [_fit_logistic(X, data.targets, data.train_masks[batch], curvature) for batch in batches]
    )
    logits = data.select_out_of_fold(X[: data.n_held_out] @ weights.mT)
    out_of_fold = probability_scores(softmax(logits, axis=1))
    return FittedMember(out_of_fold, partial(_logistic_scores, weights[-1] @ right))


def _fit_logistic(X: Floats, targets: Floats, train_masks: Bools, curvature: Floats) -> Floats:
    """Nesterov's accelerated gradient descent. The result has shape (fits, classes, features)."""
    weights = lookahead = np.zeros((len(train_masks), targets.shape[1], X.shape[1]))
    for step in range(N_ITER):
        errors = (softmax(lookahead @ X.T, axis=1) - targets.T) * train_masks[:, None, :]
        updated = lookahead - (errors @ X + L2_PENALTY * lookahead) / curvature
        weights, lookahead = updated, updated + step / (step + 3) * (updated - weights)
    return weights


def _design_matrix(features: Features) -> Floats:
    return np.c_[features.normal, np.full(len(features.normal), INTERCEPT_SCALING)]


def _logistic_scores(weights: Floats, features: Features) -> Floats:
    return probability_scores(softmax(_design_matrix(features) @ weights.T, axis=1))


def random_forest(data: TrainingData) -> FittedMember:
    """A random forest, with subsampling in place of the bootstrap."""
    no_axes = np.empty((data.labeled.standard.shape[1], 0))
    return _forest(data, no_axes, splitter="best", max_features="sqrt")


def extra_trees(data: TrainingData) -> FittedMember:
    """Extremely randomized trees. Added principal components give them oblique splits."""
    axes = PrincipalAxes.fit(data.held_out.standard).directions[:, :N_COMPONENTS]
    return _forest(data, axes, splitter="random", max_features=1 / 3)


def _forest(data: TrainingData, axes: Floats, **tree_params: object) -> FittedMember:
    """Grow trees on repeated k-fold splits. Their out-of-bag votes are the out-of-fold scores."""
    rng = np.random.RandomState(data.seed)
    X, targets = _tree_input(data.labeled, axes), data.targets
    if targets.size > MAX_LEAF_VALUES:
        tree_params["max_leaf_nodes"] = max(2, MAX_LEAF_VALUES // targets.shape[1])
    trees, votes = [], np.zeros_like(targets)
    with config_context(skip_parameter_validation=True):
        for _ in range(N_REPEATS):
            folds = rng.permutation(len(X)) % N_FOLDS
            for fold in range(min(N_FOLDS, len(X))):
                test = folds == fold
                # Squared error on one-hot targets is the Gini index, and no class can go missing.
                tree = DecisionTreeRegressor(random_state=rng, **tree_params)
                tree.fit(X[~test], targets[~test], check_input=False)
                votes[test] += tree.predict(X[test], check_input=False)
                trees.append(tree)
    out_of_fold = probability_scores(votes[: data.n_held_out] / N_REPEATS)
    return FittedMember(out_of_fold, partial(_forest_scores, trees, axes))


def _tree_input(features: Features, axes: Floats) -> np.ndarray:
    columns = np.c_[features.standard, features.standard @ axes]
    return np.ascontiguousarray(columns, dtype=np.float32)


def _forest_scores(trees: list[DecisionTreeRegressor], axes: Floats, features: Features) -> Floats:
    rows = _tree_input(features, axes)
    votes = sum(tree.predict(rows, check_input=False) for tree in trees)
    return probability_scores(np.asarray(votes) / len(trees))


def gradient_boosting(data: TrainingData) -> FittedMember:
    """Histogram-based gradient boosting of shallow trees, with five-fold cross-validation."""
    rows, targets, n_held_out = data.labeled, data.targets, data.n_held_out
    # With this many labels, one fit can leave out all the held-out rows at once.
    n_folds = N_FOLDS if len(targets) <= 2 * n_held_out else 1
    folds, out_of_fold = data.folds % n_folds, np.empty_like(data.held_out_targets)
    for fold in range(n_folds):
        test = np.flatnonzero(folds == fold)
        train = np.delete(np.arange(len(targets)), test)
        score = _fit_boosting(rows.standard[train], targets[train], data.seed)
        out_of_fold[test] = score(data.held_out)[test]
    return FittedMember(out_of_fold, _fit_boosting(rows.standard, targets, data.seed))


def _fit_boosting(X: Floats, targets: Floats, seed: int) -> Scorer:
    n_features = min(MAX_BOOSTED_FEATURES, MAX_BOOSTED_SCANS // targets.shape[1])
    selected = np.argsort(-_correlation_ratio(X, targets), kind="stable")[:n_features]
    model = HistGradientBoostingClassifier(
        learning_rate=0.2,
        max_iter=60,
        max_leaf_nodes=8,
        min_samples_leaf=5,
        l2_regularization=1.0,
        max_features=0.5,
        early_stopping=False,
        random_state=seed,
    )
    # Trees this small gain nothing from threads, and wait for them on a busy machine.
    with threadpool_limits(1, "openmp"):
        model.fit(X[:, selected], targets.argmax(axis=1))
    return partial(_boosting_scores, model, selected, targets.shape[1])


def _correlation_ratio(X: Floats, targets: Floats) -> Floats:
    """Each feature's share of variance between classes. It ranks features as ANOVA does."""
    centered = X - X.mean(axis=0)
    between = (1 / np.maximum(targets.sum(axis=0), 1)) @ (targets.T @ centered) ** 2
    return between / ((centered**2).sum(axis=0) + 1e-12)


def _boosting_scores(
    model: HistGradientBoostingClassifier, selected: Ints, n_classes: int, features: Features
) -> Floats:
    with threadpool_limits(1, "openmp"):
        predicted = model.predict_proba(features.standard[:, selected])
    # A training fold can lack a rare class. If it has only one, a second column is still returned.
    probabilities = np.zeros((len(predicted), n_classes))
    probabilities[:, model.classes_] = predicted[:, : len(model.classes_)]
    return probability_scores(probabilities)


def text_regression(data: TrainingData) -> FittedMember:
    """Ridge regression on the TF-IDF terms, the text embedding and the table's other columns."""
    targets, n_held_out = data.targets, data.n_held_out
    terms, dense = _texts(data.labeled).tfidf, _dense(data.labeled)
    rows = hstack([terms, csr_array(dense)], format="csr")
    if len(targets) <= 2 * n_held_out:
        kernel = (terms @ terms.T).toarray() + dense @ dense.T
        dual_coef, out_of_fold = kernels.leave_one_out(kernel, targets, TEXT_RIDGE)
        weights = rows.T @ dual_coef
    else:  # too many labels for a kernel matrix, and enough for a single validation split
        model = Ridge(TEXT_RIDGE, fit_intercept=False, tol=1e-3)
        out_of_fold = model.fit(rows[n_held_out:], targets[n_held_out:]).predict(rows[:n_held_out])
        weights = model.fit(rows, targets).coef_.T
    score = partial(_text_scores, weights[: terms.shape[1]], weights[terms.shape[1] :])
    return FittedMember(regression_scores(out_of_fold[:n_held_out]), score)


def relevance_with_text(data: TrainingData) -> FittedMember:
    """Kernel ridge as in `relevance_kernel`, on the columns and the text's SVD components."""
    fitted = kernels.relevance_kernel(replace(data, labeled=data.labeled.with_text))
    return FittedMember(fitted.out_of_fold, partial(_score_with_text, fitted.decision_function))


def text_spreading(data: TrainingData) -> FittedMember:
    """Label spreading by the text embeddings' cosine, with slowly decaying edge weights."""
    return graphs.spread_labels(data, _unit_embeddings, decay=2.0)


def _text_scores(term_weights: Floats, dense_weights: Floats, features: Features) -> Floats:
    return regression_scores(
        _texts(features).tfidf @ term_weights + _dense(features) @ dense_weights
    )


def _score_with_text(score: Scorer, features: Features) -> Floats:
    return score(features.with_text)


def _texts(features: Features) -> Texts:
    assert features.texts is not None
    return features.texts


def _dense(features: Features) -> Floats:
    """The text embedding, the other columns scaled to half its norm, and an intercept column."""
    others = features.normal * 0.5 / np.sqrt(features.normal.shape[1])
    return np.c_[_texts(features).embedding, others, np.full(len(others), 0.3)]


def _unit_embeddings(features: Features) -> Floats:
    """Unit-length embeddings. Empty texts get their own axis, or they would be near every text."""
    embedding = _texts(features).embedding
    return np.c_[embedding, ~embedding.any(axis=1)]


Members = dict[str, Callable[[TrainingData], FittedMember]]

SUPERVISED: Members = {
    "random forest": random_forest,
    "extra trees": extra_trees,
    "logistic regression": logistic_regression,
    "Gaussian classes": gaussians.quadratic_discriminant,
    "smooth kernel": kernels.smooth_kernel,
    "relevance kernel": kernels.relevance_kernel,
}
SEMI_SUPERVISED: Members = {
    "graph, unscaled": graphs.unscaled_graph,
    "graph, whitened": graphs.whitened_graph,
    "graph of ranks": graphs.rank_graph,
    "EM, shared covariance": gaussians.em_shared,
    "EM, class covariances": gaussians.em_separate,
    "whitened kernel": kernels.whitened_kernel,
    "principal-axes kernel": kernels.principal_kernel,
}


def select_members(data: TrainingData) -> tuple[Members, Members]:
    """Return the supervised and the semi-supervised members that suit the columns and labels."""
    supervised, semi_supervised = dict(SUPERVISED), dict(SEMI_SUPERVISED)
    if uses_boosting(*data.targets.shape):
        supervised["gradient boosting"] = gradient_boosting
    # Only the text members see the text, so an irrelevant text column cannot harm the others.
    if data.labeled.texts is not None:
        if not data.pool.standard.any():  # the table has only text
            return {"text regression": text_regression}, {"text spreading": text_spreading}
        supervised["text regression"] = text_regression
        supervised["relevance kernel with text"] = relevance_with_text
        semi_supervised["text spreading"] = text_spreading
    return supervised, semi_supervised


def uses_boosting(n_labels: int, n_classes: int) -> bool:
    """Whether to include boosting, which gains little with few labels and fits trees per class."""
    return n_labels >= 500 + 100 * n_classes and n_classes <= 20
