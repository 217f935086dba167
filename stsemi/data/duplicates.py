"""Rows that must stay in one fold: a user's groups, and duplicate rows.

`duplicates: auto` counts the pairs of equal rows, without looking at the labels. It groups them if
a Poisson test at 0.1% finds more than twice the number that `pairs_by_chance` expects. The data
set's entry in the manifest then has "duplicates": "together".

The most common row is not grouped if it occurs over ten times, makes up over a tenth of the table,
and is over twice as common as any other row.
"""

from dataclasses import replace
from itertools import combinations
from math import comb, prod

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import pdtrc

from stsemi.arrays import Floats, Ints
from stsemi.data.dataset import Dataset
from stsemi.errors import InputError
from stsemi.labels import UNLABELED

#: A Poisson test at this level asks whether there are over this many times the expected pairs.
#: The margin allows for dependence between columns that the expectation misses.
_MARGIN, _LEVEL = 2, 0.001
#: An id that repeats in fewer of the labeled rows than this can hardly change a score.
_REPEATED_SHARE = 0.02


def unique_row_codes(X: Floats) -> Ints:
    """A number for each row, which equal rows share. A missing value equals a missing value."""
    codes = np.zeros(len(X), np.intp)
    for column in X.T:
        codes = _combined(codes, _codes(column))
        if codes.max(initial=0) == len(codes) - 1:
            break
    return codes


def group_duplicates(dataset: Dataset) -> Dataset:
    """The data set with duplicate rows in one group. Groups that share a row become one."""
    return replace(dataset, groups=_merged(unique_row_codes(dataset.X), dataset.groups))


def group_excess_duplicates(dataset: Dataset) -> Dataset:
    """Like `group_duplicates` if chance cannot explain the duplicates, else `dataset` itself."""
    codes = unique_row_codes(dataset.X)
    counts = np.bincount(codes)
    # One row that is far more common than any other, such as a row of zeros, is a usual value and
    # would not fit into a fold. Several such rows may be those of an oversampled class.
    second_largest = np.sort(counts)[:-1].max(initial=0)
    is_common = counts[codes] > max(10, len(codes) / 10, 2 * second_largest)
    if not _pairs(codes[~is_common]):
        return dataset
    expected = pairs_by_chance(dataset.X, list(dataset.kinds.values()))
    if pdtrc(_pairs(codes) - 1, _MARGIN * expected) > _LEVEL:  # a Poisson distribution's upper tail
        return dataset
    codes = _codes(np.where(is_common, len(codes) + np.arange(len(codes)), codes))
    groups = _merged(codes, dataset.groups)
    if dataset.groups is not None and _pairs(groups) == _pairs(dataset.groups):
        return dataset
    exception = ", except for the most common row" if is_common.any() else ""
    note = (
        f"{len(codes) - codes.max() - 1} of {len(codes)} rows repeat an earlier row's features, "
        f"which is more than chance explains, so equal rows stay in one fold{exception}; "
        "'duplicates: anywhere' turns this off"
    )
    return replace(dataset, groups=groups, notes=(*dataset.notes, note))


def pairs_by_chance(X: Floats, kinds: list[str]) -> float:
    """The expected number of pairs of equal rows, if every row is an independent observation.

    It is the larger of two estimates: one for independent columns, and one from the pairs of rows
    that are nearly equal, which allows for correlated columns.
    """
    distinct = np.unique(unique_row_codes(X), return_index=True)[1]
    columns = []
    for values, kind in zip(X.T, kinds, strict=True):
        codes, is_continuous = _codes(values), _is_continuous(values, kind)
        # In a continuous column, most ties would be those of the duplicates themselves.
        tie_probability = _tie_probability(codes[distinct] if is_continuous else codes)
        columns.append((tie_probability, codes, is_continuous))
    columns.sort(key=lambda column: column[0])

    # A column that follows from others, such as a total or the last one-hot column, is no evidence.
    informative, so_far = [], np.zeros(len(X), np.intp)
    for tie_probability, codes, is_continuous in columns:
        refined = _combined(so_far, codes)
        if is_continuous or refined.max() > so_far.max():
            informative.append((tie_probability, codes, is_continuous))
        so_far = refined
    if 4 * len(informative) >= len(columns):  # else they only seem redundant, as rows are few
        columns = informative
    if_independent = comb(len(X), 2) * prod(tie_probability for tie_probability, _, _ in columns)
    return max(if_independent, _pairs_from_near_duplicates([codes for _, codes, _ in columns]))


def _pairs_from_near_duplicates(columns: list[Ints], n_varied: int = 6) -> float:
    """A log-linear estimate, from the pairs that differ in only one or two of the last columns.

    Among pairs that agree in the other columns, agreement in columns a and b is taken to be
    independent, so that n(neither differs) = n(only a differs) n(only b differs) / n(both differ).
    """
    if len(columns) < 2:
        return 0
    fixed, varied = _combined(np.zeros_like(columns[0]), *columns[:-n_varied]), columns[-n_varied:]

    def equal_except(*ignored: int) -> float:
        return _pairs(_combined(fixed, *(c for i, c in enumerate(varied) if i not in ignored)))

    equal = equal_except()
    one = [equal_except(a) - equal for a in range(len(varied))]
    pairs = list(combinations(range(len(varied)), 2))
    two = sum(equal_except(a, b) - one[a] - one[b] - equal for a, b in pairs)
    return sum(one[a] * one[b] for a, b in pairs) / max(two, 1)


def _is_continuous(values: Floats, kind: str) -> bool:
    """Whether a column holds many values, and far more would be possible."""
    levels = np.unique(values[~np.isnan(values)])
    if kind == "category" or len(levels) < 20:
        return False
    return kind != "number" or bool(np.diff(levels).mean() > 3 * np.diff(levels).min())


def check_ids(dataset: Dataset) -> None:
    """Raise `InputError` if a column of ids has the same id in rows that the folds may separate."""
    has_label = dataset.y != UNLABELED
    group_ids = np.arange(len(has_label)) if dataset.groups is None else dataset.groups
    for name, ids in dataset.ids.items():
        rows = has_label & (ids >= 0)
        n_ids = len(np.unique(ids[rows]))
        n_units = len(np.unique(_combined(ids[rows], group_ids[rows])))
        if n_units - n_ids > _REPEATED_SHARE * has_label.sum():
            raise InputError(
                f"the column {name!r} looks like an id, and has {n_ids} values in {rows.sum()} "
                "labeled rows. If rows with the same id belong together, testing on one after "
                f"training on another inflates the scores: set 'groups: {name}' to keep them in "
                f"one fold. If they are independent, set 'drop: {name}', or 'keep: {name}' to use "
                "it as a feature"
            )


def _merged(codes: Ints, groups: Ints | None) -> Ints:
    """The connected components of rows that share a code or a group."""
    if groups is None:
        return codes
    n_rows = len(codes)
    links = coo_array((np.ones(n_rows), (codes, n_rows + groups)), (2 * n_rows,) * 2)
    return _codes(connected_components(links, directed=False)[1][codes])


def _codes(values: Floats | Ints) -> Ints:
    return pd.factorize(values, use_na_sentinel=False)[0]


def _combined(codes: Ints, *others: Ints) -> Ints:
    """A code for each combination of codes, in order of first appearance."""
    for other in others:
        codes = _codes(codes * (other.max(initial=0) + 1) + other)
    return codes


def _pairs(codes: Ints) -> float:
    """The number of pairs of rows with the same code."""
    counts = np.bincount(codes)
    return float(counts @ (counts - 1)) / 2


def _tie_probability(codes: Ints) -> float:
    """The probability that two random rows have the same code."""
    return _pairs(codes) / max(1, comb(len(codes), 2))
