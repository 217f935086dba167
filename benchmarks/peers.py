"""Compare four methods with scikit-learn, sslearn and ModSSC on the same splits.

Run it in an environment of its own: pip install . modssc==1.2.2 sslearn==1.1.0
Usage: python benchmarks/peers.py [self-training] [tri-training] [democratic] [co-forest]
Each peer runs as it is, and with the differences that its source shows removed.
"""

import sys
from contextlib import ExitStack
from functools import partial
from math import ceil
from unittest.mock import patch

import numpy as np
from modssc.inductive.methods import democratic_co_learning as modssc_democratic
from modssc.inductive.types import DeviceSpec, InductiveDataset
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.tree import DecisionTreeClassifier
from sslearn.wrapper import CoForest as SslearnCoForest
from sslearn.wrapper import TriTraining as SslearnTriTraining
from tabulate import tabulate

from stsemi import CoForest, Democratic, SelfTraining, TriTraining
from stsemi.algorithms.democratic import DEFAULT_MEMBERS, majority
from stsemi.algorithms.learner import seeded
from stsemi.data.catalog import load_dataset
from stsemi.data.protocol import Protocol

DATASETS = ("iris", "wdbc", "ionosphere", "dermatology")
# Bootstrap samples of so few labels are noisy.
REPEATS = {"self-training": 2, "tri-training": 5, "democratic": 2, "co-forest": 5}


def seeded_fit(method, *base):
    return lambda X, y, seed: method(*base, random_state=seed).fit(X, y)


def self_training_peer(X, y, seed):
    """scikit-learn's, with our tenth of U per round."""
    tenth = ceil(np.sum(y == -1) / 10)
    return SelfTrainingClassifier(LogisticRegression(), criterion="k_best", k_best=tenth).fit(X, y)


def democratic_peer(X, y, seed, as_in_stsemi=False):
    """ModSSC's, with our three members, seeded alike."""
    rng = np.random.RandomState(seed)
    changes = {"build_classifier": {"side_effect": [seeded(m, rng) for m in DEFAULT_MEMBERS]}}
    if as_in_stsemi:
        changes["_accuracy_confidence_interval"] = {"new": wilson}
        changes["_weighted_majority_numpy"] = {"new": majority_by_count_too}
    with ExitStack() as stack:
        for name, change in changes.items():
            stack.enter_context(patch.object(modssc_democratic, name, **change))
        method = modssc_democratic.DemocraticCoLearningMethod()
        data = InductiveDataset(X[y != -1], y[y != -1], X[y == -1])
        return method.fit(data, device=DeviceSpec(dtype="float64"), seed=seed)


def wilson(right, total, confidence_level):
    return binomtest(right, total).proportion_ci(confidence_level, method="wilson")


def majority_by_count_too(predictions, weights, n_classes):
    voted = majority(predictions, weights, n_classes)
    return voted, voted != -1


def co_forest_peer(X, y, seed, as_in_stsemi=False):
    """sslearn's, by default with seven Gini trees that try every feature."""
    # sslearn seeds the trees only if it gets them as a list.
    trees = [DecisionTreeClassifier()] * 7
    if as_in_stsemi:
        features = X.shape[1].bit_length()
        trees = [DecisionTreeClassifier(criterion="entropy", max_features=features)] * 6
    forest = SslearnCoForest(trees, n_estimators=len(trees), random_state=seed)
    own_proba = DecisionTreeClassifier.predict_proba

    def others_proba(tree, rows):
        return np.mean([own_proba(t, rows) for t in forest.hypotheses if t is not tree], axis=0)

    # While it fits, sslearn asks a tree for probabilities only to label rows for that same tree.
    predict_proba = others_proba if as_in_stsemi else own_proba
    with (
        patch("sslearn.wrapper._co.mode", quick_mode),
        patch.object(DecisionTreeClassifier, "predict_proba", predict_proba),
    ):
        return forest.fit(X, y)


def quick_mode(predictions):
    """The commonest label and its count. sslearn's goes through pandas row by row."""
    counts = (predictions[:, :, None] == np.arange(predictions.max() + 1)).sum(axis=0)
    return counts.argmax(axis=1), counts.max(axis=1)


COMPARISONS = {
    "self-training": {
        "stsemi": seeded_fit(SelfTraining, LogisticRegression()),
        "scikit-learn": self_training_peer,
    },
    "tri-training": {
        "stsemi": seeded_fit(TriTraining, DecisionTreeClassifier()),
        "sslearn": seeded_fit(SslearnTriTraining, DecisionTreeClassifier()),
    },
    "democratic": {
        "stsemi": seeded_fit(Democratic),
        "ModSSC": democratic_peer,
        "ModSSC, our interpretation": partial(democratic_peer, as_in_stsemi=True),
    },
    "co-forest": {
        "stsemi": seeded_fit(CoForest),
        "sslearn": co_forest_peer,
        "sslearn, our interpretation": partial(co_forest_peer, as_in_stsemi=True),
    },
}


def folds(name, repeats):
    """Standardized training rows, their visible labels, test rows and test labels."""
    data = load_dataset(name)
    for repeat in range(1, repeats + 1):
        for split in Protocol().splits(data, repeat):
            X = StandardScaler().fit(data.X[split.train]).transform(data.X)
            visible = np.where(split.labeled, data.y[split.train], -1)
            yield X[split.train], visible, X[split.test], data.y[split.test]


def compare(fits, name, repeats):
    """Our accuracy, then each other fit's paired difference from it with its standard error."""
    scores = np.array(
        [
            [100 * np.mean(fit(X, y, seed).predict(X_test) == y_test) for fit in fits]
            for seed, (X, y, X_test, y_test) in enumerate(folds(name, repeats))
        ]
    )
    gaps = (scores[:, 1:] - scores[:, :1]).T
    cells = [
        f"{gap.mean():+.1f} ± {gap.std(ddof=1) / len(gap) ** 0.5:.1f}" if gap.any() else "equal"
        for gap in gaps
    ]
    return [name, f"{scores[:, 0].mean():.1f}", *cells]


if __name__ == "__main__":
    for method in sys.argv[1:] or COMPARISONS:
        fits = COMPARISONS[method]
        rows = [compare(fits.values(), name, REPEATS[method]) for name in DATASETS]
        print(tabulate(rows, [method, *fits], "github", disable_numparse=True), end="\n\n")
