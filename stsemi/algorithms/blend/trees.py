"""Tree ensembles: a random forest, extremely randomized trees and gradient boosting."""

from functools import partial

import numpy as np
from sklearn import config_context
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from stsemi.algorithms.blend.problem import Fitted, Problem, Scorer, from_shares
from stsemi.algorithms.blend.views import Axes, Views
from stsemi.arrays import Floats, Ints

#: Every round grows one tree for each part. A bootstrap would hide 37% of the scarce labels.
PARTS = 5
EXTRA_AXES = 8
#: Boosting scans every feature for every class in every round, so wider data is screened first.
MAX_BOOSTED_FEATURES = 100


def random_forest(problem: Problem) -> Fitted:
    """Best splits on single features."""
    no_axes = np.empty((problem.labeled.standard.shape[1], 0))
    return _forest(problem, no_axes, rounds=16, splitter="best", max_features="sqrt")


def extra_trees(problem: Problem) -> Fitted:
    """Random splits, also along the labeled rows' main axes, which gives slanted boundaries."""
    axes = Axes.of(problem.judged.standard).directions[:, :EXTRA_AXES]
    return _forest(problem, axes, rounds=16, splitter="random", max_features=1 / 3)


def gradient_boosting(problem: Problem) -> Fitted:
    """Histogram-based gradient boosting of shallow trees, with five-fold cross-validation."""
    rows, targets, n_judged = problem.labeled, problem.targets, problem.n_judged
    # With labels to spare, one fit can leave out all the held-out rows at once.
    n_folds = PARTS if len(targets) <= 2 * n_judged else 1
    folds, held_out = problem.folds % n_folds, np.empty_like(problem.judged_targets)
    for fold in range(n_folds):
        test = np.flatnonzero(folds == fold)
        train = np.delete(np.arange(len(targets)), test)
        score = _boost(rows.standard[train], targets[train], problem.seed)
        held_out[test] = score(problem.judged)[test]
    return Fitted(held_out, _boost(rows.standard, targets, problem.seed))


def _boost(X: Floats, targets: Floats, seed: int) -> Scorer:
    selected = np.argsort(-_correlation_ratio(X, targets), kind="stable")[:MAX_BOOSTED_FEATURES]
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
    model: HistGradientBoostingClassifier, selected: Ints, n_classes: int, views: Views
) -> Floats:
    with threadpool_limits(1, "openmp"):
        predicted = model.predict_proba(views.standard[:, selected])
    # A training fold can lack a rare class. If it has only one, a second column is still returned.
    probabilities = np.zeros((len(predicted), n_classes))
    probabilities[:, model.classes_] = predicted[:, : len(model.classes_)]
    return from_shares(probabilities)


def _forest(problem: Problem, axes: Floats, rounds: int, **settings: object) -> Fitted:
    rng = np.random.RandomState(problem.seed)
    rows, targets = _features(problem.labeled, axes), problem.targets
    trees, votes = [], np.zeros_like(targets)
    with config_context(skip_parameter_validation=True):
        for _ in range(rounds):
            parts = rng.permutation(len(rows)) % PARTS
            for part in range(min(PARTS, len(rows))):
                hidden = parts == part
                # Squared error on 0/1 targets is the Gini index, and no class can go missing.
                tree = DecisionTreeRegressor(random_state=rng, **settings)
                tree.fit(rows[~hidden], targets[~hidden], check_input=False)
                votes[hidden] += tree.predict(rows[hidden], check_input=False)
                trees.append(tree)
    return Fitted(from_shares(votes[: problem.n_judged] / rounds), partial(_score, trees, axes))


def _features(views: Views, axes: Floats) -> np.ndarray:
    return np.ascontiguousarray(np.c_[views.standard, views.standard @ axes], dtype=np.float32)


def _score(trees: list[DecisionTreeRegressor], axes: Floats, views: Views) -> Floats:
    rows = _features(views, axes)
    votes = sum(tree.predict(rows, check_input=False) for tree in trees)
    return from_shares(np.asarray(votes) / len(trees))
