"""The exact relative neighbourhood graph, for some rows at a time.

Rows i and j are joined unless a third row m, a witness, has max(d(i,m), d(j,m)) < d(i,j).
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from stsemi.arrays import Bools, Floats, Ints
from stsemi.geometry.distances import Bounds, Singles, paired_distances
from stsemi.geometry.threads import map_blocks
from stsemi.geometry.tiles import split
from stsemi.geometry.vote import pop_smallest

DIRECT_STEPS = 500_000
BLOCK_PAIRS = 2**17
ROUND_PAIRS = 2**16
MIN_CANDIDATES = 4
MAX_CANDIDATES = 16

_CLOSED = np.float32(1e38)


class Edges(NamedTuple):
    """Edges sorted by `source` (a position in `rows`), then by `target` (a row of X)."""

    source: Ints
    target: Ints
    length: Floats


def distinct_neighbours(X: Floats, rows: Ints) -> Edges:
    """Find the edges of `rows`, each with a loop to itself, where X has no equal rows."""
    if not len(rows):
        return Edges(rows, rows, np.empty(0))
    n_rows, n_features = X.shape
    if n_rows**2 * (len(rows) + n_features / 2) <= DIRECT_STEPS:
        return _try_every_witness(X, rows)

    bounds = Bounds(X)
    blocks = split(np.arange(len(rows)), max(4, BLOCK_PAIRS // n_rows))
    found = map_blocks(
        lambda block: block[0] * n_rows + _search(X, bounds, rows[block]),
        blocks,
        pairs=len(rows) * n_rows * 10,  # a row meets about ten candidates
        stage="neighbour graph",
    )
    source, target = np.divmod(np.sort(np.concatenate(list(found))), n_rows)
    return Edges(source, target, paired_distances(X, rows[source], target))


def _try_every_witness(X: Floats, rows: Ints) -> Edges:
    distances = cdist(X, X)
    away = distances[rows]
    source, target = np.nonzero(np.maximum(away[:, :, None], distances).min(axis=1) >= away)
    return Edges(source, target, away[source, target])


def _search(X: Floats, bounds: Bounds, rows: Ints) -> Ints:
    """Give the edges of `rows` as flat positions in the table `rows` × X.

    In each round a row takes its nearest open candidates. Each is tested against every witness,
    and is itself the witness that closes most of the candidates behind it.
    """
    slack = bounds.slack
    positions = np.arange(len(rows))
    found = [positions * len(X) + rows]
    away = bounds.lower(rows)
    away[positions, rows] = _CLOSED
    queue = away - slack
    queue[positions, rows] = _CLOSED

    while (going := queue.min(axis=1) < _CLOSED).any():
        if not going.all():
            rows, positions, away, queue = rows[going], positions[going], away[going], queue[going]
        count = min(max(ROUND_PAIRS // queue.size, MIN_CANDIDATES), MAX_CANDIDATES)
        candidates, is_open = _pop_nearest(queue, count)
        each = np.arange(len(rows))[:, None]
        length = away[each, candidates]
        margin = slack[rows, None] + slack[candidates]
        onward = bounds.lower(candidates.ravel()).reshape(*candidates.shape, len(X))

        reach = onward.min(axis=1)
        np.maximum(reach, length.max(axis=1, keepdims=True), out=reach)
        reach += margin.max(axis=1, keepdims=True)
        np.maximum(queue, (reach < queue) * _CLOSED, out=queue)

        detour = np.maximum(onward, away[:, None], out=onward)
        own = (each, np.arange(candidates.shape[1]))
        detour[*own, candidates] = _CLOSED
        witness = detour.argmin(axis=2)
        shortest = detour[*own, witness]
        joined = is_open & (shortest >= length + margin)
        unsure = is_open & ~joined & (shortest + margin + slack[witness] >= length)
        if unsure.any():
            asking = unsure.nonzero()[0]
            joined[unsure], shadowed = _test_exactly(X, rows[asking], candidates[unsure])
            # Where the bounds are too loose to close anything, this keeps the search short.
            starts = np.flatnonzero(np.diff(asking, prepend=-1))
            shadowed = np.logical_or.reduceat(shadowed, starts)
            queue[asking[starts]] = np.maximum(queue[asking[starts]], shadowed * _CLOSED)
        found.append((positions[:, None] * len(X) + candidates)[joined])
    return np.concatenate(found)


def _pop_nearest(queue: Singles, count: int) -> tuple[Ints, Bools]:
    """Close each row's `count` smallest entries. Give their columns, and which were open."""
    columns, values = pop_smallest(queue, count, float(_CLOSED))
    is_open = values < _CLOSED
    useful = is_open.any(axis=1)
    return columns[useful].T, is_open[useful].T


def _test_exactly(X: Floats, rows: Ints, candidates: Ints) -> tuple[Bools, Bools]:
    """Say whether each row is joined to its candidate, and which edges the candidate rules out."""
    ends, end = np.unique(np.concatenate([rows, candidates]), return_inverse=True)
    away, onward = cdist(X[ends], X)[end].reshape(2, len(rows), len(X))
    length = away[np.arange(len(rows)), candidates, None]
    joined = (np.maximum(away, onward) >= length).all(axis=1)
    return joined, np.maximum(length, onward) < away
