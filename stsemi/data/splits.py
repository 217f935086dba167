"""Stratified folds, and the choice of the training rows that keep their label."""

from enum import IntEnum

import numpy as np

from stsemi.arrays import Bools, Floats, Ints
from stsemi.data.dataset import Split
from stsemi.labels import UNLABELED


class Purpose(IntEnum):
    FOLDS, LABELS, NOISE, MODEL, ORDER = range(5)


def stream(purpose: Purpose, seed: int, repeat: int, fold: int = 0) -> np.random.Generator:
    """Random numbers that depend on these four values and nothing else."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose, repeat, fold)))


def draw_labeled(
    y: Ints,
    ratio: float | None,
    rng: np.random.Generator,
    count: int | None = None,
    groups: Ints | None = None,
) -> Bools:
    """Choose `count` rows of each class, else max(1, round(ratio × size)). More only adds rows.

    With `groups`, one group's rows are used up before the next one's, in a random order.
    """
    shuffled = rng.permutation(len(y))
    if groups is not None:
        turn = rng.permutation(groups.max() + 1)[groups]
        shuffled = shuffled[np.argsort(turn[shuffled], kind="stable")]
    labeled = np.zeros(len(y), dtype=bool)
    for code in np.unique(y[y != UNLABELED]):
        members = shuffled[y[shuffled] == code]
        labeled[members[: count if ratio is None else max(1, round(ratio * len(members)))]] = True
    return labeled


def stratified_folds(
    y: Ints, folds: int, seed: int, repeat: int, groups: Ints | None = None
) -> list[Split]:
    """Shuffled, stratified folds. A row without a label is in every training part.

    With `groups`, a group is tested whole, and none of its rows is then trained on.
    scikit-learn's splitters refuse data whose classes are all smaller than the number of folds.
    """
    rng, has_label = stream(Purpose.FOLDS, seed, repeat), y != UNLABELED
    shuffled = rng.permutation(np.flatnonzero(has_label))
    # Classes go in order of first appearance, so that renaming them changes nothing.
    _, first, place = np.unique(y[shuffled], return_index=True, return_inverse=True)
    if groups is None:
        fold_of = np.full(len(y), -1)
        fold_of[shuffled[np.argsort(first[place], kind="stable")]] = np.arange(len(place)) % folds
    else:
        counts = np.zeros((groups.max() + 1, len(first)))
        np.add.at(counts, (groups[shuffled], first.argsort().argsort()[place]), 1)
        fold_of = _dealt(counts, folds, rng)[groups]
    return [
        Split(np.flatnonzero(fold_of != k), np.flatnonzero((fold_of == k) & has_label))
        for k in range(folds)
    ]


def _dealt(counts: Floats, folds: int, rng: np.random.Generator) -> Ints:
    """Each group's fold: the one that has least of its classes so far. -1 if it has no label."""
    sizes, shares = counts.sum(axis=1), counts / counts.sum(axis=0)
    # Large groups go first, which evens the folds out; but only roughly, so that repeats differ.
    order = np.argsort(-sizes * rng.uniform(1, 3, len(sizes)))[: np.count_nonzero(sizes)]
    fold_of, held = np.full(len(counts), -1), np.zeros((folds, counts.shape[1]))
    for group in order:
        fold_of[group] = np.lexsort([held.sum(axis=1), held @ shares[group]])[0]
        held[fold_of[group]] += counts[group]
    return fold_of
