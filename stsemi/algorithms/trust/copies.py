"""Labeled rows that were entered more than once."""

import numpy as np
import pandas as pd
from scipy.stats import fisher_exact

from stsemi.arrays import Bools, Floats, Ints
from stsemi.labels import UNLABELED

LEVEL = 0.001


def surplus_copies(X: Floats, codes: Ints, given: Bools) -> Bools:
    """The `given` rows to set aside, as a hidden row would otherwise be answered by its copy.

    There are none where blank rows have a labeled twin as often as labeled rows do: the model then
    has the same help in both. Otherwise a row keeps as many copies as its blank twins account for.
    """
    surplus, blank = np.zeros(len(codes), dtype=bool), codes == UNLABELED
    kinds = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(X, copy=False), index=False))[0]
    counts = np.bincount(kinds[given], minlength=len(codes))
    twinned, helped = (counts[kinds[given]] > 1).sum(), (counts[kinds[blank]] > 0).sum()
    # Twins come in pairs, so labeled rows are half as much evidence as blank ones.
    table = [[twinned // 2, (given.sum() - twinned) // 2], [helped, blank.sum() - helped]]
    if fisher_exact(table, alternative="greater").pvalue > LEVEL:
        return surplus

    rows = np.flatnonzero(given)
    earlier = pd.Series(rows).groupby([kinds[rows], codes[rows]]).cumcount().to_numpy()
    alike = pd.Series(rows).groupby([kinds[rows], codes[rows]]).transform("size").to_numpy()
    blank_twins = np.bincount(kinds[blank], minlength=len(codes))[kinds[rows]]
    # The share of rows that were labeled is read off those without a blank twin.
    lone_blank = max(blank.sum() - helped, 1)
    rate = ((earlier == 0) & (blank_twins == 0)).sum() / lone_blank
    surplus[rows] = earlier >= np.maximum(1, rate * blank_twins * alike / counts[kinds[rows]])
    return surplus
