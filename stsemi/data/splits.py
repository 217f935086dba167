"""Stratified folds, and the choice of the training rows that keep their label."""

from enum import IntEnum

import numpy as np

from stsemi.arrays import Bools, Ints
from stsemi.data.dataset import Split
from stsemi.labels import UNLABELED


class Purpose(IntEnum):
    FOLDS, LABELS, NOISE, MODEL, ORDER = range(5)


def stream(purpose: Purpose, seed: int, repeat: int, fold: int = 0) -> np.random.Generator:
    """Random numbers that depend on these four values and nothing else."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose, repeat, fold)))


def draw_labeled(y: Ints, ratio: float, rng: np.random.Generator) -> Bools:
    """Choose max(1, round(ratio × size)) rows of each class. A larger ratio only adds rows."""
    shuffled = rng.permutation(len(y))
    labeled = np.zeros(len(y), dtype=bool)
    for code in np.unique(y[y != UNLABELED]):
        members = shuffled[y[shuffled] == code]
        labeled[members[: max(1, round(ratio * len(members)))]] = True
    return labeled


def stratified_folds(y: Ints, folds: int, seed: int, repeat: int) -> list[Split]:
    """Shuffled, stratified folds. A row without a label is in every training part.

    scikit-learn's splitter refuses data whose classes are all smaller than the number of folds.
    """
    shuffled = stream(Purpose.FOLDS, seed, repeat).permutation(np.flatnonzero(y != UNLABELED))
    # Classes go in order of first appearance, so that renaming them changes nothing.
    _, first, place = np.unique(y[shuffled], return_index=True, return_inverse=True)
    fold_of = np.full(len(y), -1)
    fold_of[shuffled[np.argsort(first[place], kind="stable")]] = np.arange(len(shuffled)) % folds
    return [Split(np.flatnonzero(fold_of != k), np.flatnonzero(fold_of == k)) for k in range(folds)]
