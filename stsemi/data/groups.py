"""Rows that belong together: a user's groups, and twins, which have the same features."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from stsemi.arrays import Floats, Ints
from stsemi.data.dataset import Dataset


def twin_codes(X: Floats) -> Ints:
    """A number for each row, which equal rows share. A missing value equals a missing value."""
    table = pd.DataFrame(X)
    return np.asarray(table.groupby(list(table), dropna=False, sort=False).ngroup(), np.intp)


def with_twins_together(dataset: Dataset) -> Dataset:
    """The data set with twins in one group. Groups that share a twin become one."""
    groups, n_rows = twin_codes(dataset.X), len(dataset.y)
    if dataset.groups is not None:
        links = coo_array((np.ones(n_rows), (groups, n_rows + dataset.groups)), (2 * n_rows,) * 2)
        groups = pd.factorize(connected_components(links, directed=False)[1][groups])[0]
    return replace(dataset, groups=groups)
