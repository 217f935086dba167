"""The two shortcuts of `density_peaks(approximate=True)`: a sample, and an inverted-file index.

Densities are estimated from a random sample of the rows. Parents are searched for in the few
nearest k-means clusters (Jégou, Douze and Schmid, "Product quantization for nearest neighbor
search", 2011, without the quantization). The seed is fixed and every comparison is decided by exact
distances, so the number of threads has no effect.
"""

import math
from collections.abc import Iterator

import numpy as np

from stsemi.arrays import Floats, Ints
from stsemi.geometry.distances import (
    TILE_COLUMNS,
    TILE_ROWS,
    Pairs,
    map_blocks,
    split,
    tile_distances,
)
from stsemi.geometry.neighbors import nearest_rows

#: How many of its nearest clusters a row is compared with.
PROBES = 32
_KMEANS_ROWS_PER_CLUSTER = 40
_KMEANS_ITERATIONS = 5


def sample_rows(n_rows: int, size: int) -> Ints:
    """At most `size` different row numbers, in random order but always the same."""
    return np.random.default_rng(0).choice(n_rows, min(size, n_rows), replace=False)


def estimate_closer(pairs: Pairs, cutoff: float, sample: Ints) -> Ints:
    """For each row, how many others are closer than `cutoff`, scaled up from the `sample`."""
    X, bounds = pairs.X, pairs.bounds
    # A tile takes the largest error bound of its columns, so outliers are kept together.
    parts = split(sample[np.argsort(bounds.slack[sample])], TILE_COLUMNS)
    tiles = [(part, bounds.lower_to(part), bounds.slack[part].max()) for part in parts]
    ceiling = bounds.squared(cutoff)

    def count(rows: Ints) -> Ints:
        counts = np.zeros(len(rows), dtype=np.intp)
        for columns, lower_from, slack in tiles:
            lower = lower_from(rows)
            closer = lower < (ceiling - slack - bounds.slack[rows])[:, None]
            cells = np.flatnonzero((lower <= ceiling) ^ closer)
            closer.put(cells, tile_distances(X, rows, columns, cells) < cutoff)
            counts += np.bitwise_count(np.packbits(closer, axis=1)).sum(1, np.intp)
        return counts

    blocks = split(np.arange(len(X)), TILE_ROWS)
    counted = map_blocks(count, blocks, pairs=len(X) * len(sample), stage="density")
    # Subtract one for the row itself.
    return (np.concatenate(list(counted)) * len(X) // len(sample) - 1).clip(min=0)


class InvertedFile:
    """The rows of X, grouped into about √n k-means clusters."""

    def __init__(self, X: Floats) -> None:
        self._X = X
        self._centres = _kmeans(X, math.isqrt(len(X)))
        self._members = self._rows_by_cluster(nearest_rows(self._centres, 1, X)[0])

    def candidates(self, rows: Ints) -> Iterator[tuple[Ints, Ints]]:
        """For each cluster, yield those of `rows` that are near it, and its members, ascending."""
        probed, _ = nearest_rows(self._centres, min(PROBES, len(self._centres)), self._X[rows])
        for near, members in zip(self._rows_by_cluster(probed), self._members, strict=True):
            yield rows[near], members

    def _rows_by_cluster(self, clusters: Ints) -> list[Ints]:
        """For each cluster, the rows of the table `clusters` that name it."""
        rows = np.argsort(clusters, axis=None, kind="stable") // clusters.shape[1]
        sizes = np.bincount(clusters.ravel(), minlength=len(self._centres))
        return np.split(rows, sizes.cumsum()[:-1])


def _kmeans(X: Floats, n_clusters: int) -> Floats:
    """Centers from Lloyd's algorithm on a sample. Those of scikit-learn vary with the threads."""
    sample = X[sample_rows(len(X), _KMEANS_ROWS_PER_CLUSTER * n_clusters)]
    centres = sample[:n_clusters]
    for _ in range(_KMEANS_ITERATIONS):
        cluster = nearest_rows(centres, 1, sample)[0][:, 0]
        sums, sizes = np.zeros_like(centres), np.bincount(cluster, minlength=len(centres))
        np.add.at(sums, cluster, sample)
        centres = sums[sizes > 0] / sizes[sizes > 0, None]
    # Rounding must not take a mean beyond the values that distances can be measured between.
    return centres.clip(sample.min(), sample.max())
