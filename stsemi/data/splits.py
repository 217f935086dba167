"""Stratified folds, and the choice of the training rows that keep their label."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stsemi.arrays import Bools, Ints
from stsemi.data.dataset import Dataset, Split
from stsemi.labels import UNLABELED

_FOLDS, _LABELS, NOISE, MODEL, _ORDER = range(5)


def stream(purpose: int, seed: int, repeat: int, fold: int = 0) -> np.random.Generator:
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
    shuffled = stream(_FOLDS, seed, repeat).permutation(np.flatnonzero(y != UNLABELED))
    # Classes go in order of first appearance, so that renaming them changes nothing.
    _, first, place = np.unique(y[shuffled], return_index=True, return_inverse=True)
    fold_of = np.full(len(y), -1)
    fold_of[shuffled[np.argsort(first[place], kind="stable")]] = np.arange(len(shuffled)) % folds
    return [Split(np.flatnonzero(fold_of != k), np.flatnonzero(fold_of == k)) for k in range(folds)]


def folds_of(dataset: Dataset, folds: int, seed: int, repeat: int) -> list[Split]:
    """The data set's own folds if it brings any, else stratified ones, with shuffled rows."""
    return _shuffled(
        dataset.splits or stratified_folds(dataset.y, folds, seed, repeat), seed, repeat
    )


def _shuffled(splits: Sequence[Split], seed: int, repeat: int) -> list[Split]:
    """In a file that is sorted by class, a row's place would tell its hidden label."""
    shuffled = []
    for fold, split in enumerate(splits, start=1):
        rng = stream(_ORDER, seed, repeat, fold)
        order = rng.permutation(len(split.train))
        labeled = None if split.labeled is None else split.labeled[order]
        shuffled.append(Split(split.train[order], rng.permutation(split.test), labeled))
    return shuffled


def with_labels(split: Split, y: Ints, ratio: float, seed: int, repeat: int, fold: int) -> Split:
    """`split` with its labeled rows drawn, unless it brings its own."""
    if split.labeled is not None:
        return split
    rows = np.sort(split.train)
    drawn = draw_labeled(y[rows], ratio, stream(_LABELS, seed, repeat, fold))
    return replace(split, labeled=np.isin(split.train, rows[drawn]))


def make_splits(
    y: Ints, folds: int = 10, ratio: float = 0.1, seed: int = 0, repeat: int = 1
) -> list[Split]:
    """The runner's splits for these labels, with `labeled` set."""
    splits = _shuffled(stratified_folds(y, folds, seed, repeat), seed, repeat)
    return [with_labels(split, y, ratio, seed, repeat, k) for k, split in enumerate(splits, 1)]
