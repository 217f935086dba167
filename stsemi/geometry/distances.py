"""Euclidean distances in blocks: exact ones, and fast bounds that say when those are needed.

"Exact" means bit for bit what `scipy.spatial.distance.cdist` computes from direct differences.
A tile is a rectangular block of the distance matrix, and a cell is a flat index into a tile.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from threading import Lock
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from threadpoolctl import ThreadpoolController

from stsemi.arrays import Bools, Floats, Ints
from stsemi.errors import InputError

Floats32 = NDArray[np.float32]
Block = TypeVar("Block")
Result = TypeVar("Result")

_CHUNK_VALUES = 2**16
_FARTHEST = 1e12  # in typical deviations; keeps float32 squares finite
TILE_ROWS = 255  # a column's count must fit in a byte
TILE_COLUMNS = 2048
#: Multiplies a radius, so that a row on the sphere is inside however its distance was rounded.
RADIUS_TOLERANCE = 1 + 1e-9
#: From so many pairs of rows, a computation uses threads, and logs its progress.
THREADS_FROM = 4_000_000
PROGRESS_FROM = 400_000_000

_logger = logging.getLogger(__name__)
_blas_limit_lock = Lock()


def check_measurable(*tables: Floats) -> None:
    """Refuse values whose squares would overflow."""
    if not all(X.min() >= -1e150 and X.max() <= 1e150 for X in tables):
        raise InputError("X has values beyond ±1e150, too large to measure distances between")


def paired_distances(X: Floats, first: Ints, second: Ints) -> Floats:
    """The exact distance between rows `first[i]` and `second[i]`, for each i."""
    distances = np.empty(len(first))
    origin = np.zeros((1, X.shape[1]))
    step = max(1, _CHUNK_VALUES // X.shape[1])
    for start in range(0, len(first), step):
        part = slice(start, start + step)
        differences = X.take(first[part], axis=0) - X.take(second[part], axis=0)
        # numpy's own sums add in another order, and would round differently.
        distances[part] = cdist(origin, differences)[0]
    return distances


def tile_distances(X: Floats, rows: Ints, columns: Ints, cells: Ints) -> Floats:
    """The exact distances at the flat positions `cells` of the table `rows` × `columns`."""
    if len(cells) * 6 > len(rows) * len(columns):
        return cdist(X[rows], X[columns]).take(cells)
    row, column = np.divmod(cells, len(columns))
    return paired_distances(X, rows[row], columns[column])


def distinct_rows(X: Floats) -> tuple[Ints, Ints]:
    """The first row of each group of duplicate rows, and each row's group."""
    values = np.add(X, 0.0, order="C")  # turns -0.0 into 0.0
    as_bytes = values.view(f"V{values.itemsize * values.shape[1]}").ravel()
    _, first, group = np.unique(as_bytes, return_index=True, return_inverse=True)
    return first, group


class Bounds:
    """Bounds on the squared distances between the rows of X, from one float32 matrix product.

    With d the exact distance between rows i and j::

        lower(i, j) <= squared(d) <= lower(i, j) + slack[i] + slack[j]

    A row's slack, which is its error bound, grows with its own distance from the center, so an
    outlier loosens only its own bounds.
    """

    def __init__(self, X: Floats) -> None:
        n_rows, n_features = X.shape
        sample = X[:: max(1, n_rows // 32)]
        centred = X - np.sort(sample, axis=0)[len(sample) // 2]
        norms = np.einsum("ij,ij->i", centred, centred)
        typical = np.partition(norms, n_rows // 2)[n_rows // 2] or norms.max()
        # The floor lets the constant in `error` cover underflow in the exact distances too.
        self._unit = max(float(typical) ** 0.5, 1e-130)

        # Clipping only shortens distances: lower bounds hold, and upper ones are given up.
        limit = _FARTHEST * self._unit
        clipped = norms > limit * limit
        if clipped.any():
            centred = centred.clip(-limit, limit)
            norms = np.einsum("ij,ij->i", centred, centred)
        norms /= self._unit**2

        # Twice the worst rounding of the inputs and of a dot product summed in any order.
        error = 2 * (n_features + 8) * 2.0**-23 * norms + 1e-30
        self.slack: Floats32 = np.where(clipped, np.inf, 2 * error).astype(np.float32)

        # (x, |x|², 1) · (-2y, 1, |y|²) = |x - y|²
        self._left = np.ones((n_rows, n_features + 2), dtype=np.float32)
        np.divide(centred, self._unit, out=self._left[:, :-2])
        self._right = -2 * self._left
        self._right[:, -2] = 1
        self._left[:, -2] = self._right[:, -1] = norms - error

    def lower(self, rows: Ints, columns: Ints | slice = slice(None)) -> Floats32:
        """The table of lower bounds from `rows` to `columns` (by default, to every row)."""
        # `take` gathers rows much faster than indexing does.
        right = self._right[columns] if isinstance(columns, slice) else self._right.take(columns, 0)
        return self._left.take(rows, axis=0) @ right.T

    def lower_to(self, columns: Ints) -> Callable[[Ints], Floats32]:
        """Return `lower` for fixed `columns`, which are then gathered only once."""
        right = self._right.take(columns, axis=0).T
        return lambda rows: self._left.take(rows, axis=0) @ right

    def squared(self, distance: float | Floats) -> Floats32:
        """Put distances on the scale of the bounds. The result is finite, even for infinity."""
        return np.square(np.minimum(distance, 1e19 * self._unit) / self._unit).astype(np.float32)


def map_blocks(
    work: Callable[[Block], Result], blocks: Sequence[Block], *, pairs: int, stage: str
) -> Iterator[Result]:
    """Yield `work(block)` for each block, in order. `pairs` is the size of the whole job."""
    with ExitStack() as stack:
        results: Iterator[Result] = map(work, blocks)
        if pairs >= THREADS_FROM and (threads := _limit_blas_threads(stack)) > 1:
            pool = ThreadPoolExecutor(threads)
            stack.callback(pool.shutdown, cancel_futures=True)
            results = pool.map(work, blocks)
        for done, result in enumerate(results, start=1):
            report_progress(done, len(blocks), pairs=pairs, stage=stage)
            yield result


def report_progress(done: int, steps: int, *, pairs: int, stage: str) -> None:
    """Log each tenth of a large job. Call it after every one of the `steps`."""
    tenths = 10 * done // steps
    if pairs >= PROGRESS_FROM and tenths > 10 * (done - 1) // steps:
        _logger.info("%s: %d%%", stage, 10 * tenths)


def _limit_blas_threads(stack: ExitStack) -> int:
    """Return the number of BLAS threads, and limit it to one until `stack` closes."""
    # The limit is process-wide: of two callers at once, only one may change and restore it.
    with _blas_limit_lock:
        threads = min((library["num_threads"] for library in _blas().info()), default=1)
        if threads > 1:
            stack.enter_context(_blas().limit(limits=1))
    return threads


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class Tile(NamedTuple):
    """The pairs `rows` × `columns`, compared with a range of distances.

    `closer` marks pairs that are certainly below the range. `cells` are the flat positions of those
    that may be within it, and `distances` their exact distances. The rest are above it, or belong
    to another tile.
    """

    rows: Ints
    columns: Ints
    closer: Bools
    cells: Ints
    distances: Floats


class Pairs:
    """All pairs of the rows of X, as strips: a block of rows against itself and later blocks.

    If `spatial`, the blocks are the leaves of a k-d tree, and distant leaves are skipped.
    """

    def __init__(self, X: Floats, *, spatial: bool) -> None:
        self.X = X
        self.spatial = spatial
        self.bounds = Bounds(X)
        if spatial:
            self._blocks = _leaves(X, np.arange(len(X)))
            self._box_low = np.array([X[block].min(axis=0) for block in self._blocks])
            self._box_high = np.array([X[block].max(axis=0) for block in self._blocks])
        else:
            # A tile is as loose as its loosest row, so outliers are kept together.
            self._blocks = split(np.argsort(self.bounds.slack), TILE_ROWS)

    def scan(
        self, low: float, high: float, summarize: Callable[[Iterator[Tile]], Result], stage: str
    ) -> Iterator[Result]:
        """Compare all pairs with the range `low`..`high`, and yield a summary of each strip."""
        return map_blocks(
            lambda block: summarize(self._strip(block, low, high)),
            range(len(self._blocks)),
            pairs=len(self.X) ** 2 // 2,
            stage=stage,
        )

    def _strip(self, block: int, low: float, high: float) -> Iterator[Tile]:
        rows, slack = self._blocks[block], self.bounds.slack
        floor, ceiling = self.bounds.squared(np.array([low, high]))
        floor -= slack[rows].max()
        for index, columns in enumerate(split(self._partners(block, high), TILE_COLUMNS)):
            lower = self.bounds.lower(rows, columns)
            if index == 0:
                np.copyto(lower[:, : len(rows)], np.inf, where=np.tri(len(rows), dtype=bool))
            closer = lower < floor - slack[columns].max()
            undecided = lower <= ceiling
            undecided ^= closer
            cells = np.flatnonzero(undecided)
            yield Tile(rows, columns, closer, cells, tile_distances(self.X, rows, columns, cells))

    def _partners(self, block: int, radius: float) -> Ints:
        """The block's own rows, then those of later blocks that may be within `radius`."""
        if not self.spatial:
            return np.concatenate(self._blocks[block:])
        low, high = self._box_low[block:], self._box_high[block:]
        gaps = np.maximum(low - high[0], low[0] - high).clip(min=0)
        near = np.flatnonzero(np.linalg.norm(gaps, axis=1) <= radius * RADIUS_TOLERANCE) + block
        return np.concatenate([self._blocks[other] for other in near.tolist()])


def split(rows: Ints, size: int) -> list[Ints]:
    """Cut `rows` into runs of `size`; the last may be shorter."""
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def _leaves(X: Floats, rows: Ints) -> list[Ints]:
    """Halve `rows` along their widest feature until each part fits in a tile."""
    if len(rows) <= TILE_ROWS:
        return [rows]
    features = np.ascontiguousarray(X[rows].T)
    half = len(rows) // 2
    rows = rows[np.argpartition(features[np.ptp(features, axis=1).argmax()], half)]
    return _leaves(X, rows[:half]) + _leaves(X, rows[half:])
