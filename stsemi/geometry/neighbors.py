"""Exact k-nearest-neighbour search in linear memory, and majority voting."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from stsemi.arrays import Floats, Ints
from stsemi.geometry.distances import (
    Bounds,
    check_measurable,
    distinct_rows,
    map_blocks,
    split,
    tile_distances,
)

#: Up to this many coordinate differences, exact distances are quicker than bounds.
DIRECT_WORK = 1_000_000
BLOCK_PAIRS = 2**17
#: Added to the winner of a tie, so that `argmax` of the probabilities is the prediction.
_TIE_BREAK = 1e-9
#: Probabilities this close are equal: sums over the classes round differently in another order.
_ROUNDING = 1e-12


def nearest_rows(reference: Floats, k: int, queries: Floats | None = None) -> tuple[Ints, Floats]:
    """Each query's `k` nearest rows of `reference` and their distances, as (queries, k).

    The nearest comes first, and equal distances go by row order. Without `queries`, it is each
    row's `k` nearest other rows. The distances are those of `cdist`, to the bit.
    """
    available = len(reference) - (queries is None)
    if not 0 <= k <= available:
        raise ValueError(f"Cannot find {k} nearest neighbours among {available} rows.")
    if queries is not None:
        return _nearest(reference, k, queries)
    rows, distances = _nearest(reference, k + 1, reference)
    others = rows != np.arange(len(rows))[:, None]
    others[others.all(axis=1), -1] = False  # earlier duplicates displaced the row itself
    return rows[others].reshape(len(rows), k), distances[others].reshape(len(rows), k)


def pop_smallest(table: NDArray, count: int, fill_value: float = np.inf) -> tuple[Ints, NDArray]:
    """Overwrite each row's `count` smallest entries with `fill_value`. Return (columns, values)."""
    starts = np.arange(0, table.size, table.shape[1])
    columns = np.empty((count, len(table)), dtype=np.intp)
    values = np.empty(columns.shape, dtype=table.dtype)
    for rank in range(count):
        smallest = starts + table.argmin(axis=1, out=columns[rank])
        values[rank] = table.take(smallest)
        table.put(smallest, fill_value)
    return columns.T, values.T


def _nearest(reference: Floats, k: int, queries: Floats) -> tuple[Ints, Floats]:
    if not (k and len(queries)):
        return np.empty((len(queries), k), dtype=np.intp), np.empty((len(queries), k))
    check_measurable(reference, queries)
    if queries.size * len(reference) <= DIRECT_WORK:
        return pop_smallest(cdist(queries, reference), k)

    X = np.asarray(reference if queries is reference else np.vstack([reference, queries]), float)
    columns = _limit_duplicates(reference, k)
    bounds = Bounds(X)
    lower_from = bounds.lower_to(columns)
    depth = max(1, len(columns) // (8 * k + 128))
    width = len(columns) // depth
    slack = bounds.slack[columns[: depth * width]].reshape(depth, width).max(axis=0)

    def search(block: Ints) -> tuple[Ints, Floats]:
        lower = lower_from(block)
        # The k-th smallest of some groups' minima is at least the k-th smallest of all.
        upper = lower[:, : depth * width].reshape(-1, depth, width).min(axis=1) + slack
        radius = pop_smallest(upper, k)[1][:, -1] + bounds.slack[block]
        cells = np.flatnonzero(lower <= radius[:, None])
        query, column = np.divmod(cells, len(columns))
        starts = np.searchsorted(query, np.arange(len(block)))
        position = np.arange(len(cells)) - starts[query]
        shortlists = np.full((len(block), position.max() + 1), np.inf)
        shortlists[query, position] = tile_distances(X, block, columns, cells)
        positions, distances = pop_smallest(shortlists, k)
        return columns[column[starts[:, None] + positions]], distances

    # A product with many features is only quick for many rows at once.
    size = max(BLOCK_PAIRS // len(columns), min(32 + X.shape[1] // 4, 256))
    blocks = split(np.arange(len(X) - len(queries), len(X)), size)
    found = map_blocks(search, blocks, pairs=len(queries) * len(columns), stage="nearest rows")
    rows, distances = zip(*found, strict=True)
    return np.concatenate(rows), np.concatenate(distances)


def _limit_duplicates(X: Floats, count: int) -> Ints:
    """The indices of the rows, with only the first `count` of each group of duplicates."""
    group = distinct_rows(X)[1]
    order = np.argsort(group, kind="stable")
    before = np.arange(len(X)) - np.searchsorted(group[order], group[order])
    return np.sort(order[before < count])


def nearest_vote(reference: Floats, labels: Ints, queries: Floats, k: int) -> Ints:
    """The majority label of each query's `k` nearest rows. A tie goes to the nearest."""
    voters, _ = nearest_rows(reference, k, queries)
    return winners(labels[voters.T], labels.max() + 1)


def winners(votes: Ints, n_classes: int) -> Ints:
    """The majority class in each column of `votes`. A tie goes to the class that comes first."""
    columns = np.arange(votes.shape[1])
    support = tally(votes, n_classes)[columns, votes]
    return votes[support.argmax(axis=0), columns]


def vote_shares(votes: Ints, n_classes: int) -> Floats:
    """Each class's share of each column of `votes`. The largest is that of the `winners`."""
    counts = tally(votes, n_classes).astype(float)
    tied = (counts == counts.max(axis=1, keepdims=True)).sum(axis=1) > 1
    counts[tied, winners(votes[:, tied], n_classes)] += _TIE_BREAK
    return counts / (len(votes) + _TIE_BREAK * tied[:, None])


def tally(votes: Ints, n_classes: int) -> Ints:
    """How often each column of `votes` holds each class, of shape (columns, classes)."""
    size = n_classes * votes.shape[1]
    cells = votes + np.arange(0, size, n_classes)
    return np.bincount(cells.ravel(), minlength=size).reshape(-1, n_classes)


def break_ties(probabilities: Floats, order: Ints) -> Floats:
    """Where classes tie for the highest probability, put the earliest in `order` slightly ahead."""
    tied = probabilities >= probabilities.max(axis=1, keepdims=True) - _ROUNDING
    rows = np.flatnonzero(tied.sum(axis=1) > 1)
    adjusted = probabilities.copy()
    adjusted[rows, order[tied[rows][:, order].argmax(axis=1)]] += _TIE_BREAK
    adjusted[rows] /= 1 + _TIE_BREAK
    return adjusted
