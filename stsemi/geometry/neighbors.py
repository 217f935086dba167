"""Exact k-nearest-neighbor search in linear memory, and majority voting.

A row's nearest rows come from a shortlist that `Bounds` cannot rule out, measured again exactly.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from stsemi.arrays import Bools, Floats, Ints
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
#: What the progress messages call a search, unless the caller knows better.
_STAGE = "nearest rows"


def nearest_rows(
    reference: Floats, k: int, queries: Floats | None = None, stage: str = _STAGE
) -> tuple[Ints, Floats]:
    """Each query's `k` nearest rows of `reference` and their distances, as (queries, k).

    The nearest comes first, and equal distances go by row order. Without `queries`, it is each
    row's `k` nearest other rows. The distances are those of `cdist`, to the bit.
    """
    available = len(reference) - (queries is None)
    if not 0 <= k <= available:
        raise ValueError(f"Cannot find {k} nearest neighbors among {available} rows.")
    if queries is not None:
        return _nearest(reference, k, queries, stage)
    rows, distances = _nearest(reference, k + 1, reference, stage)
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


def _nearest(reference: Floats, k: int, queries: Floats, stage: str) -> tuple[Ints, Floats]:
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

    blocks = _blocks(np.arange(len(X) - len(queries), len(X)), len(columns), X.shape[1])
    found = map_blocks(search, blocks, pairs=len(queries) * len(columns), stage=stage)
    rows, distances = zip(*found, strict=True)
    return np.concatenate(rows), np.concatenate(distances)


def _blocks(rows: Ints, n_columns: int, n_features: int) -> list[Ints]:
    # A product with many features is only quick for many rows at once.
    return split(rows, max(BLOCK_PAIRS // n_columns, min(32 + n_features // 4, 256)))


def _limit_duplicates(X: Floats, count: int) -> Ints:
    """The indices of the rows, with only the first `count` of each group of duplicates."""
    group = distinct_rows(X)[1]
    order = np.argsort(group, kind="stable")
    before = np.arange(len(X)) - np.searchsorted(group[order], group[order])
    return np.sort(order[before < count])


def rounding_slack(queries: Floats, squared: Floats | float = 0) -> Floats:
    """How far any float64 search can move two squared distances of about this size apart."""
    # The error grows with both rows' squared norms, and |y|² <= 2 |x|² + 2 |x - y|².
    size = 3 * np.einsum("ij,ij->i", queries, queries) + 2 * squared
    return (queries.shape[1] + 4) * (2.0**-47 * size + 1e-300)


class IncrementalNeighbors:
    """Each row's `k` nearest rows in a reference set that grows. Both are rows of X.

    If a query's rows were all up to date at one time, only the rows added since are searched.
    Only the bounds on the distances are used, so the result says for which rows it is certain.
    """

    def __init__(self, X: Floats, k: int):
        self._bounds, self._n_features = Bounds(X), X.shape[1]
        self._slack = self._bounds.slack + self._bounds.squared(np.sqrt(rounding_slack(X)))
        self._reference = np.empty(0, dtype=np.intp)
        self._n_searched = np.zeros(len(X), dtype=np.intp)
        # Indices into `_reference`, and their lower bounds. One more than k shows a tie for last.
        self._nearest = np.zeros((k + 1, len(X)), dtype=np.intp)
        self._lower = np.zeros((k + 1, len(X)), dtype=np.float32)

    def set_reference(self, is_reference: Bools) -> None:
        """Make these rows the reference set. If a row has left it, all searches start again."""
        if not is_reference[self._reference].all():
            self._reference, self._n_searched[:] = self._reference[:0], 0
        is_new = is_reference.copy()
        is_new[self._reference] = False
        self._reference = np.concatenate([self._reference, np.flatnonzero(is_new)])

    def query(self, rows: Ints) -> tuple[Ints, Bools]:
        """The neighbors as (k, rows), nearest first, and where any search finds just these."""
        searched = self._n_searched[rows]
        start = searched[0] if (searched == searched[0]).all() else 0
        if start < len(self._reference):
            self._update(rows, start)
        nearest = self._reference[self._nearest[:-1].take(rows, axis=1)]
        lower = self._lower.take(rows, axis=1)
        upper = lower[:-1] + self._bounds.slack[nearest] + self._slack[rows]
        return nearest, np.all(upper < lower[1:], axis=0)

    def _update(self, rows: Ints, start: int) -> None:
        columns, count = self._reference[start:], len(self._nearest)
        lower_from = self._bounds.lower_to(columns)

        def search(block: Ints) -> tuple[Ints, NDArray]:
            nearest, lower = pop_smallest(lower_from(block), count)
            if not start:
                return nearest, lower
            known, known_lower = self._nearest[:, block].T, self._lower[:, block].T
            best, lower = pop_smallest(np.hstack([known_lower, lower]), count)
            return np.take_along_axis(np.hstack([known, nearest + start]), best, axis=1), lower

        blocks = _blocks(rows, len(columns), self._n_features)
        found = map_blocks(search, blocks, pairs=len(rows) * len(columns), stage=_STAGE)
        for block, (nearest, lower) in zip(blocks, list(found), strict=True):
            self._nearest[:, block], self._lower[:, block] = nearest.T, lower.T
        self._n_searched[rows] = len(self._reference)


def nearest_vote(
    reference: Floats, labels: Ints, queries: Floats, k: int, stage: str = _STAGE
) -> Ints:
    """The majority label of each query's `k` nearest rows. A tie goes to the nearest."""
    voters, _ = nearest_rows(reference, k, queries, stage)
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
