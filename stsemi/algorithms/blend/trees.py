"""Tree ensembles: a random forest, extremely randomized trees and gradient boosting."""

from functools import partial

import numpy as np
from sklearn import config_context
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from stsemi.algorithms.blend.problem import FittedMember, Scorer, TrainingData, probability_scores
from stsemi.algorithms.blend.views import Features, PrincipalAxes
from stsemi.arrays import Floats, Ints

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


def random_forest(data: TrainingData) -> FittedMember:
    """A random forest, with subsampling in place of the bootstrap."""
    no_axes = np.empty((data.labeled.standard.shape[1], 0))
    return _forest(data, no_axes, splitter="best", max_features="sqrt")


def extra_trees(data: TrainingData) -> FittedMember:
    """Extremely randomized trees. Added principal components give them oblique splits."""
    axes = PrincipalAxes.of(data.held_out.standard).directions[:, :N_COMPONENTS]
    return _forest(data, axes, splitter="random", max_features=1 / 3)


def gradient_boosting(data: TrainingData) -> FittedMember:
    """Histogram-based gradient boosting of shallow trees, with five-fold cross-validation."""
    rows, targets, n_held_out = data.labeled, data.targets, data.n_held_out
    # With this many labels, one fit can leave out all the held-out rows at once.
    n_folds = N_FOLDS if len(targets) <= 2 * n_held_out else 1
    folds, out_of_fold = data.folds % n_folds, np.empty_like(data.held_out_targets)
    for fold in range(n_folds):
        test = np.flatnonzero(folds == fold)
        train = np.delete(np.arange(len(targets)), test)
        score = _boost(rows.standard[train], targets[train], data.seed)
        out_of_fold[test] = score(data.held_out)[test]
    return FittedMember(out_of_fold, _boost(rows.standard, targets, data.seed))


def _boost(X: Floats, targets: Floats, seed: int) -> Scorer:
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
    return np.ascontiguousarray(
        np.c_[features.standard, features.standard @ axes], dtype=np.float32
    )


def _forest_scores(trees: list[DecisionTreeRegressor], axes: Floats, features: Features) -> Floats:
    rows = _tree_input(features, axes)
    votes = sum(tree.predict(rows, check_input=False) for tree in trees)
    return probability_scores(np.asarray(votes) / len(trees))
