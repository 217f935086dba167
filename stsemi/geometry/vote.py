"""Nearest neighbours and their vote, without scikit-learn's per-call overhead."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from stsemi.arrays import Bools, Floats, Ints

_BLOCK_PAIRS = 2**16
#: Up to this many coordinate differences, exact distances are quicker than a matrix product.
_DIRECT_WORK = 100_000
_CASTING_VOTE = 1e-9


class Nearest(NamedTuple):
    """Each query's nearest rows, as a column that starts with the nearest."""

    rows: Ints
    #: Squared distances, less the query's squared norm.
    keys: Floats
    #: Rounding can swap two keys that are this close.
    slack: float


def rounding_slack(reference: Floats, queries: Floats, precision: type[np.floating]) -> float:
    """How far rounding can move two squared distances apart, in this search or any other."""
    size = sum(float(np.einsum("ij,ij->i", X, X).max(initial=0)) for X in (reference, queries))
    limits = np.finfo(precision)
    share = 3 * float(limits.eps) + 2.0**-48
    return (queries.shape[1] + 4) * (share * size + float(limits.tiny))


def find_nearest(
    reference: Floats, queries: Floats, count: int, precision: type[np.floating]
) -> Nearest:
    """The `count` nearest rows of `reference`. Where it has fewer, the last keys are infinite."""
    slack = rounding_slack(reference, queries, precision)
    rows = np.zeros((count, len(queries)), dtype=np.intp)
    keys = np.zeros(rows.shape)
    if not slack < 1e-20 * float(np.finfo(precision).max):  # the products could overflow
        return Nearest(rows, keys, np.inf)
    width = queries.shape[1] + 1
    left = np.ones((len(queries), width), precision)
    right = np.empty((len(reference), width), precision)
    left[:, :-1], right[:, :-1] = -2 * queries, reference
    right[:, -1] = np.einsum("ij,ij->i", reference, reference)
    for block in _blocks(reference, queries):
        rows[:, block], keys[:, block] = pop_smallest(left[block] @ right.T, count)
    return Nearest(rows, keys, slack)


def nearest_vote(reference: Floats, labels: Ints, queries: Floats, k: int) -> Ints:
    """The commonest label of each query's `k` nearest rows, a draw going to the nearest."""
    if queries.size * len(reference) <= _DIRECT_WORK:
        voters = _exactly_nearest(reference, queries, k)
    else:
        nearest = find_nearest(reference, queries, k + 1, np.float32)
        voters = nearest.rows[:k]
        tied = ~(nearest.keys[1:] > nearest.keys[:-1] + nearest.slack).all(axis=0)
        voters[:, tied] = _exactly_nearest(reference, queries[tied], k)
    return winners(labels[voters], labels.max() + 1)


def winners(votes: Ints, n_classes: int) -> Ints:
    """The commonest class in each column of `votes`. A draw goes to the tied class voted first."""
    columns = np.arange(votes.shape[1])
    support = tally(votes, n_classes)[columns, votes]
    return votes[support.argmax(axis=0), columns]


def vote_shares(votes: Ints, n_classes: int) -> Floats:
    """Each class's share of each column of `votes`. The largest is that of the `winners`."""
    counts = tally(votes, n_classes).astype(float)
    drawn = (counts == counts.max(axis=1, keepdims=True)).sum(axis=1) > 1
    counts[drawn, winners(votes[:, drawn], n_classes)] += _CASTING_VOTE
    return counts / (len(votes) + _CASTING_VOTE * drawn[:, None])


def ballots(votes: Ints, n_classes: int) -> Bools:
    """Whether each vote is for each class, along a new last axis."""
    return votes[..., None] == np.arange(n_classes)


def tally(votes: Ints, n_classes: int) -> Ints:
    """How often each column of `votes` holds each class, of shape (columns, classes)."""
    size = n_classes * votes.shape[1]
    cells = votes + np.arange(0, size, n_classes)
    return np.bincount(cells.ravel(), minlength=size).reshape(-1, n_classes)


def pop_smallest(table: NDArray, count: int, spent: float = np.inf) -> tuple[Ints, NDArray]:
    """Overwrite each row's `count` smallest entries with `spent`. Give their columns and values."""
    starts = np.arange(0, table.size, table.shape[1])
    columns = np.empty((count, len(table)), dtype=np.intp)
    values = np.empty(columns.shape, dtype=table.dtype)
    for turn in range(count):
        smallest = starts + table.argmin(axis=1, out=columns[turn])
        values[turn] = table.take(smallest)
        table.put(smallest, spent)
    return columns, values


def _exactly_nearest(reference: Floats, queries: Floats, k: int) -> Ints:
    rows = np.empty((k, len(queries)), dtype=np.intp)
    for block in _blocks(reference, queries):
        rows[:, block] = pop_smallest(cdist(queries[block], reference, "sqeuclidean"), k)[0]
    return rows


def _blocks(reference: Floats, queries: Floats) -> list[slice]:
    step = max(1, _BLOCK_PAIRS // len(reference))
    return [slice(start, start + step) for start in range(0, len(queries), step)]
