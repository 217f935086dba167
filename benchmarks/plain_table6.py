"""Table 6 as one would first write it: one process, scikit-learn, and one tree for each fold.

`python -m benchmarks.plain_table6 FOLDS` prints the mean accuracies. Only the data comes from
stsemi. The folds and the random draws are its own, so it agrees with stsemi within sampling noise.
"""

import math
import sys
from collections import defaultdict

import numpy as np
from scipy.spatial.distance import pdist, squareform
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from stsemi.data.catalog import waveform

CLASSIFIERS = {
    "svm": SVC(C=1, gamma="auto"),
    "knn": KNeighborsClassifier(3),
    "cart": DecisionTreeClassifier(min_samples_split=10, random_state=0),
}


def density_parents(X):
    pairs = pdist(X)
    rank = max(1, len(pairs) * 2 // 100) - 1
    distances = squareform(pairs)
    rho = (distances < np.partition(pairs, rank)[rank]).sum(axis=1)
    ranked = np.argsort(-rho, kind="stable")
    parent = np.full(len(X), -1)
    for rank in range(1, len(X)):
        above = ranked[:rank]
        parent[ranked[rank]] = above[distances[ranked[rank], above].argmin()]
    return parent


def tree_waves(parent, labeled):
    visited, waves = labeled.copy(), []
    for upward in (True, False):
        while True:
            if upward:
                next_to = np.isin(np.arange(len(parent)), parent[visited])
            else:
                next_to = visited[parent] & (parent >= 0)
            wave = np.flatnonzero(next_to & ~visited)
            if not len(wave):
                break
            visited[wave] = True
            waves.append(wave)
    return waves


def self_train(base, X, y, waves):
    y = y.copy()
    model = clone(base).fit(X[y >= 0], y[y >= 0])
    for wave in waves:
        y[wave] = model.predict(X[wave])
        model = clone(base).fit(X[y >= 0], y[y >= 0])
    return [model]


def tri_train(base, X, y, random):
    L, labels, U = X[y >= 0], y[y >= 0], X[y < 0]
    models = [clone(base).fit(L[b], labels[b]) for b in random.integers(len(L), size=(3, len(L)))]
    last_error, last_size = [0.5] * 3, [0] * 3
    while True:
        training_sets = {}
        for i in range(3):
            one, other = (model for j, model in enumerate(models) if j != i)
            predicted = one.predict(L)
            error = np.mean((predicted != labels)[predicted == other.predict(L)])
            if error >= last_error[i]:
                continue
            predicted = one.predict(U)
            agreed = np.flatnonzero(predicted == other.predict(U))
            break_even = error / (last_error[i] - error)
            last_size[i] = last_size[i] or math.floor(break_even + 1)
            if len(agreed) <= last_size[i]:
                continue
            if error * len(agreed) >= last_error[i] * last_size[i]:
                if last_size[i] <= break_even:
                    continue
                size = math.ceil(last_error[i] * last_size[i] / error - 1)
                agreed = random.choice(agreed, size, replace=False)
            new_labels = np.concatenate([labels, predicted[agreed]])
            training_sets[i] = np.vstack([L, U[agreed]]), new_labels
            last_error[i], last_size[i] = error, len(agreed)
        if not training_sets:
            return models
        for i, training_set in training_sets.items():
            models[i] = clone(base).fit(*training_set)


def main(folds):
    random = np.random.default_rng(0)
    data, truth = waveform(random)
    accuracies = defaultdict(list)
    for train, test in StratifiedKFold(folds, shuffle=True, random_state=0).split(data, truth):
        X, y = data[train], truth[train]
        _, hidden = train_test_split(np.arange(len(y)), train_size=0.1, stratify=y, random_state=0)
        y[hidden] = -1
        waves = tree_waves(density_parents(X), y >= 0)
        for classifier, base in CLASSIFIERS.items():
            fitted = {
                "supervised": self_train(base, X, y, []),
                "tri-training": tri_train(base, X, y, random),
                # At the paper's threshold every row passes, so clustering could change nothing.
                "st-fcm": self_train(base, X, y, [hidden]),
                "st-dp": self_train(base, X, y, waves),
            }
            for algorithm, models in fitted.items():
                votes = sum(np.eye(3)[model.predict(data[test])] for model in models)
                accuracy = np.mean(votes.argmax(axis=1) == truth[test])
                accuracies[classifier, algorithm].append(100 * accuracy)
    for cell, by_fold in accuracies.items():
        print(*cell, f"{np.mean(by_fold):.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]))
