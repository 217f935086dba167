"""The folds on which `{tune: [...]}` chooses. They know only the labels that a method is given."""

import numpy as np

from stsemi.arrays import Ints
from stsemi.data.splits import stratified_folds
from stsemi.labels import UNLABELED

INNER_FOLDS = 5


def rows_to_hide(y: Ints, groups: Ints | None, seed: int) -> list[Ints]:
    """Each inner fold's labeled rows, or no folds if there are too few to choose on.

    A class's only labeled row, or only labeled group, is never hidden.
    """
    units, labeled = np.arange(len(y)) if groups is None else groups, y != UNLABELED
    classes, their_units = np.unique([y[labeled], units[labeled]], axis=1)
    needed = their_units[np.bincount(classes)[classes] == 1]
    spare = labeled & ~np.isin(units, needed)
    folds = min(INNER_FOLDS, len(np.unique(units[spare])))
    if spare.sum() < INNER_FOLDS or len(np.unique(y[spare])) < 2:
        return []
    splits = stratified_folds(np.where(spare, y, UNLABELED), folds, seed, 1, groups)
    return [split.test for split in splits]
