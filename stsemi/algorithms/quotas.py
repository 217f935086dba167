"""A round's rows in the proportions of the given labels, as SETRED and Co-Bagging take them."""

import numpy as np

from stsemi.arrays import Ints


def class_quotas(given: Ints) -> Ints:
    """One row for the rarest class among these codes, and in proportion for the others."""
    sizes = np.bincount(given)
    return np.rint(sizes / sizes.min()).astype(np.intp)


def first_of_each_class(codes: Ints, quotas: Ints) -> Ints:
    """The first places in `codes` of each class, up to its quota."""
    return np.concatenate([np.flatnonzero(codes == code)[:n] for code, n in enumerate(quotas)])


def class_members(labels: Ints, classes: Ints, ranks: Ints) -> Ints:
    """For each class in `classes`, the index in `labels` of its member number `ranks`, from 0."""
    sizes = np.bincount(labels)
    return np.argsort(labels, kind="stable")[(np.cumsum(sizes) - sizes)[classes] + ranks]
