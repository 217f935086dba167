"""Density peaks (Rodriguez and Laio 2014), computed without storing the distance matrix.

`density_peaks` finds the cutoff distance, each row's density, and its parent: the nearest denser
row. `waves` gives the order in which ST-DP traverses the resulting tree.
"""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from numbers import Real
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist, pdist
from scipy.stats import rankdata
from sklearn.utils import check_array, check_scalar

from stsemi.arrays import Bools, Floats, Ints
from stsemi.errors import InputError
from stsemi.geometry.approximate import InvertedFile, estimate_closer, sample_rows
from stsemi.geometry.distances import (
    TILE_COLUMNS,
    TILE_ROWS,
    Bounds,
    Pairs,
    Tile,
    check_measurable,
    distinct_rows,
    map_blocks,
    paired_distances,
    split,
    tile_distances,
)

#: The percentage of pairs within the cutoff, or "auto" for a kernel density that needs none.
Percent = float | Literal["auto"]

#: The cutoff comes from `pdist` up to DIRECT_ROWS, and from a sample of pairs above EXACT_ROWS.
#: Up to EXACT_ROWS, `approximate` would save no time, and is ignored.
DIRECT_ROWS = 400
EXACT_ROWS = 20_000
SAMPLED_PAIRS = 1_000_000
SAMPLED_ROWS = 10_000
BRACKET_DEVIATIONS = 4.0
#: From so many rows, an exact run suggests `approximate`.
SLOW_ROWS = 200_000
#: With so few features and so many rows, a k-d tree finds most parents among SHORTLIST neighbors.
SPATIAL_FEATURES = 5
SPATIAL_ROWS = 4000
SHORTLIST = 10
_SHORTLIST_BLOCK = 4096
_CLUSTER_SEARCH_BLOCK = 16_384
_NO_ROW = np.iinfo(np.intp).max
_BLOCK_ROWS = 64
#: A column whose range is below this share of its values varies by rounding alone.
_ROUNDING = 1e-15
#: A term this far below the largest, in the exponent, adds nothing; and exp is slow to underflow.
_NEGLIGIBLE = -60.0
#: Logarithms that agree to this many decimals tie, so that rounding does not order them.
_DECIMALS = 8

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class DensityTree:
    """The result of `density_peaks`.

    Attributes
    ----------
    cutoff : float
        The distance within which rows count as neighbors; 0 if all rows are equal.
        Under "auto", the kernel's bandwidth, in standard deviations.
    rho : ndarray of shape (n_samples,)
        How many other rows are strictly closer than `cutoff`.
        Under "auto", how many rows have a lower density.
    delta : ndarray of shape (n_samples,)
        The distance to the parent; for the root, to the farthest row.
    parent : ndarray of shape (n_samples,)
        The nearest higher-ranked row; -1 for the root.
    """

    cutoff: float
    rho: Ints
    delta: Floats
    parent: Ints


def density_peaks(
    X: ArrayLike, percent: Percent = 2.0, *, approximate: bool = False
) -> DensityTree:
    """Link each row to its nearest denser row, which joins all rows in one tree.

    Rows are ranked by density, highest first. Ties in density and in distance go to the earlier
    row. Distances are Euclidean, and X is not scaled.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        Finite numbers.
    percent : float or "auto", default=2.0
        Sets the cutoff, in (0, 100]. Of M pair distances, it is the k-th smallest, where
        k = max(1, floor(M * percent / 100)); if that is 0, it is the smallest positive one.
        Above 20,000 rows the M pairs are a fixed random sample of a million, which is noisy for a
        `percent` far below 0.1.
        "auto" needs no cutoff: the density is Wang and Xu's sum of Gaussian kernels, over the
        p columns that vary, each in units of its standard deviation. For n rows the bandwidth
        is (4 / ((p + 2) n)) ** (1 / (p + 4)).
    approximate : bool, default=False
        Much faster for very many rows. Densities are estimated from a fixed random sample of
        10,000 rows, and a row's parent is the nearest denser row in the 32 nearest of about √n
        k-means clusters or, if they have none, among all rows. The result is still one tree,
        and the same in every run. Up to 20,000 rows, this option has no effect. A small `percent`
        leaves few neighbors in the sample, and so gives noisy densities. With very few features,
        the exact tree may be just as fast.

    Returns
    -------
    DensityTree
        With `cutoff`, `rho`, `delta` and `parent`.

    Notes
    -----
    Memory is linear in the rows. Given the cutoff, the exact result is that of comparing all rows
    by direct differences. Large inputs use as many threads as the BLAS is allowed (see
    `threadpoolctl`), which never changes the result.

    Under "auto", only the density uses standardized columns. Parents are found in `X` as given,
    where Wang and Xu's package ADPclust standardizes it. Densities whose logarithms agree to eight
    decimals tie. The exact sum takes quadratic time even with few features.

    References
    ----------
    A. Rodriguez and A. Laio, "Clustering by fast search and find of density peaks",
    Science 344(6191), 2014.

    X.-F. Wang and Y. Xu, "Fast clustering using adaptive density peak detection", Statistical
    Methods in Medical Research, 2015, doi:10.1177/0962280215609948.

    Examples
    --------
    >>> from stsemi import density_peaks
    >>> tree = density_peaks([[0], [1], [2], [6], [7]], percent=40)
    >>> tree.cutoff
    2.0
    >>> tree.rho
    array([1, 2, 1, 1, 1])
    >>> tree.parent
    array([ 1, -1,  1,  2,  3])
    """
    checked = check_percent(percent)
    check_scalar(approximate, "approximate", (bool, np.bool_))
    return build_tree(_pairs(X), checked, approximate)


def check_percent(percent: object) -> Percent:
    """Return `percent` as a float or "auto", or raise `InputError`."""
    if isinstance(percent, str) and percent == "auto":
        return "auto"
    if isinstance(percent, bool) or not (isinstance(percent, Real) and 0 < float(percent) <= 100):
        raise InputError(
            f"percent must be a number above 0 and at most 100, or 'auto', not {percent!r}"
        )
    return float(percent)


def local_density(X: Floats, percent: Percent, approximate: bool = False) -> Ints:
    """The `rho` of `density_peaks`."""
    return _density(_pairs(X), percent, approximate)[1]


def nearest_denser(X: Floats, density: ArrayLike, approximate: bool = False) -> Ints:
    """The `parent` of `density_peaks` under any density. Duplicates count as the first of them."""
    density = np.asarray(density, dtype=float)
    if density.shape != (len(X),) or np.isnan(density).any():
        raise ValueError(f"A density must be one number for each of the {len(X)} rows.")
    return find_parents(_pairs(X), density, approximate)[0]


def _pairs(X: ArrayLike) -> Pairs:
    points = check_array(X, dtype=np.float64, order="C", input_name="X")
    check_measurable(points)
    n_rows, n_features = points.shape
    return Pairs(points, spatial=n_features <= SPATIAL_FEATURES and n_rows >= SPATIAL_ROWS)


def build_tree(pairs: Pairs, percent: Percent, approximate: bool = False) -> DensityTree:
    """Do the work of `density_peaks`, once the input is checked and the path is chosen."""
    cutoff, rho = _density(pairs, percent, approximate)
    parent, delta = find_parents(pairs, rho, approximate)
    return DensityTree(cutoff, rho, delta, parent)


def _density(pairs: Pairs, percent: Percent, approximate: bool) -> tuple[float, Ints]:
    n_rows, stage = len(pairs.X), "density"
    if not approximate and n_rows >= SLOW_ROWS:
        _log.warning(
            f"Exact density peaks are slow for {n_rows:,} rows. "
            "ST-DP, its variants and density_peaks are much faster with approximate=True."
        )
        stage += " (approximate=True is faster)"  # the commands show only the latest message
    sampled = approximate and n_rows > EXACT_ROWS
    if percent == "auto":
        return kernel_ranks(pairs.X, sampled, stage)
    cutoff = find_cutoff(pairs, percent)
    if sampled and cutoff > 0:
        return cutoff, estimate_closer(pairs, cutoff, sample_rows(n_rows, SAMPLED_ROWS))
    return cutoff, _count_closer(pairs, cutoff, stage)


def find_cutoff(pairs: Pairs, percent: float) -> float:
    """The `percent` percentile of the pairwise distances or, if 0, the smallest positive one."""
    X = pairs.X
    if len(X) == 1:
        return 0.0
    if len(X) <= DIRECT_ROWS:
        cutoff = _quantile(pdist(X), percent)
    elif len(X) <= EXACT_ROWS:
        cutoff = _exact_quantile(pairs, percent)
    else:
        cutoff = _quantile(_sample(X, SAMPLED_PAIRS), percent)
    return cutoff or _smallest_positive(Pairs(X[distinct_rows(X)[0]], spatial=pairs.spatial))


def _rank(n_pairs: int, percent: float) -> int:
    # In decimal arithmetic: with floats, 4.1% of 3000 would round down to 122.
    return max(1, n_pairs * Fraction(str(percent)) // 100)


def _quantile(distances: Floats, percent: float) -> float:
    index = _rank(len(distances), percent) - 1
    return float(np.partition(distances, index)[index])


def _sample(X: Floats, size: int) -> Floats:
    """The distances of `size` random pairs, always the same ones."""
    rng = np.random.default_rng(0)
    first = rng.integers(len(X), size=size)
    second = (first + rng.integers(1, len(X), size=size)) % len(X)
    return paired_distances(X, first, second)


def _exact_quantile(pairs: Pairs, percent: float) -> float:
    """Bracket the quantile with a sample, then count the pairs below and sort those within."""
    n_pairs = math.comb(len(pairs.X), 2)
    rank = _rank(n_pairs, percent)
    # This size balances the cost of the sample against that of the pairs in the bracket.
    sample = np.sort(_sample(pairs.X, math.ceil(n_pairs ** (2 / 3))))
    limits = np.concatenate([[0.0], sample, [np.inf]])
    share = rank / n_pairs
    expected = share * len(sample)
    margin = BRACKET_DEVIATIONS * (math.sqrt(expected * (1 - share)) + 1)
    while True:
        ends = [math.floor(expected - margin), math.ceil(expected + margin)]
        low, high = limits.take(ends, mode="clip")
        below, values, counts = _count_in_range(pairs, low, high)
        if below < rank <= below + counts.sum():
            return float(values[np.searchsorted(below + counts.cumsum(), rank)])
        margin *= 4


def _count_in_range(pairs: Pairs, low: float, high: float) -> tuple[int, Floats, Ints]:
    """Count the pairs below `low`, and list the distances up to `high`, sorted, with counts."""

    def summarize(strip: Iterator[Tile]) -> tuple[int, list[tuple[Floats, Ints]]]:
        below = 0
        within: list[tuple[Floats, Ints]] = []
        for tile in strip:
            found = tile.distances
            below += int(np.count_nonzero(tile.closer) + np.count_nonzero(found < low))
            # Counted, because integer data can put most pairs at one distance.
            within.append(np.unique_counts(found[(low <= found) & (found <= high)]))
        return below, within

    belows, strips = zip(*pairs.scan(low, high, summarize, "cutoff"), strict=True)
    values, counts = map(np.concatenate, zip(*(t for strip in strips for t in strip), strict=True))
    order = np.argsort(values)
    return sum(belows), values[order], counts[order]


def _smallest_positive(pairs: Pairs) -> float:
    def smallest(distances: Floats) -> float:
        return float(distances.min(where=distances > 0, initial=np.inf))

    def summarize(strip: Iterator[Tile]) -> float:
        return min(smallest(tile.distances) for tile in strip)

    if len(pairs.X) == 1:
        return 0.0
    at_most = smallest(_sample(pairs.X, len(pairs.X)))
    found = min(pairs.scan(0.0, at_most, summarize, "cutoff"))
    return found if found < np.inf else 0.0


def find_parents(
    pairs: Pairs, rho: Ints | Floats, approximate: bool = False
) -> tuple[Ints, Floats]:
    """Each row's parent and the distance to it. Rows rank by `rho`, then by row order."""
    X = pairs.X
    first, group = distinct_rows(X)
    # A duplicate ranks below its first occurrence and is no nearer, so it is never a parent.
    ranked = first[np.lexsort((first, -rho[first]))]
    parent = np.full(len(X), _NO_ROW)
    delta = np.full(len(X), np.inf)

    if pairs.spatial and len(ranked) > SHORTLIST:
        _search_shortlists(X, ranked, parent, delta)
    if approximate and len(ranked) > EXACT_ROWS:
        _search_clusters(X, pairs.bounds, ranked, parent, delta)
    _search_all(X, pairs.bounds, ranked, parent, delta)

    original = first[group]
    duplicates = np.flatnonzero(original != np.arange(len(X)))
    original = original[duplicates]
    # Rows that differ can still be at distance 0, where the squares underflow.
    parent[duplicates] = np.minimum(original, np.where(delta[original], _NO_ROW, parent[original]))
    delta[duplicates] = 0

    parent[ranked[0]] = -1
    delta[ranked[0]] = cdist(X[ranked[:1]], X).max()
    return parent, delta


def _search_shortlists(X: Floats, ranked: Ints, parent: Ints, delta: Floats) -> None:
    """Fill in the rows whose parent is among their few nearest neighbors: nearly all of them."""
    tree = KDTree(X[ranked], balanced_tree=False)

    def search(ranks: Ints) -> None:
        tree_distances, near = tree.query(tree.data[ranks], SHORTLIST)
        rows, neighbors = ranked[ranks], ranked[near]
        distances = paired_distances(X, rows.repeat(SHORTLIST), neighbors.ravel())
        distances = np.where(near < ranks[:, None], distances.reshape(near.shape), np.inf)
        best = distances.min(axis=1)
        nearest = np.where(distances == best[:, None], neighbors, _NO_ROW).min(axis=1)
        # At the end of the list, an equally near row may have been left off.
        found = best < tree_distances[:, -1] * (1 - 1e-9)
        parent[rows[found]], delta[rows[found]] = nearest[found], best[found]

    blocks = split(tree.indices, _SHORTLIST_BLOCK)
    list(map_blocks(search, blocks, pairs=len(ranked) ** 2 // 2, stage="neighbors"))


def _search_clusters(X: Floats, bounds: Bounds, ranked: Ints, parent: Ints, delta: Floats) -> None:
    """Give each row that has no parent yet the nearest row above it in the clusters near it."""
    index = InvertedFile(X[ranked])

    def search(ranks: Ints) -> None:
        for near, members in index.candidates(ranks):
            for part in split(near, 2 * TILE_ROWS):
                _search_among(X, bounds, ranked, part, members, parent, delta)

    blocks = split(np.flatnonzero(parent[ranked] == _NO_ROW), _CLUSTER_SEARCH_BLOCK)
    list(map_blocks(search, blocks, pairs=len(ranked) ** 2 // 2, stage="parents"))


def _search_all(X: Floats, bounds: Bounds, ranked: Ints, parent: Ints, delta: Floats) -> None:
    """Fill in the rows that have no parent yet, by comparing each with every row above it."""
    every_rank = np.arange(len(ranked))

    def search(ranks: Ints) -> None:
        _search_among(X, bounds, ranked, ranks, every_rank, parent, delta)

    remaining = np.flatnonzero(parent[ranked] == _NO_ROW)[1:]  # the top row has no parent
    blocks = split(remaining, TILE_ROWS)
    list(map_blocks(search, blocks, pairs=int(remaining.sum()), stage="parents"))


def _search_among(
    X: Floats, bounds: Bounds, ranked: Ints, ranks: Ints, others: Ints, parent: Ints, delta: Floats
) -> None:
    """Update the parents of the rows at `ranks` with the higher rows at `others`. Both ascend."""
    block = ranked[ranks]
    for above in split(others[: others.searchsorted(ranks[-1])], TILE_COLUMNS):
        columns = ranked[above]
        lower = bounds.lower(block, columns)
        overlap = above.searchsorted(ranks[0])
        np.copyto(lower[:, overlap:], np.inf, where=above[overlap:] >= ranks[:, None])

        closest = lower.argmin(axis=1)
        least = lower[np.arange(len(block)), closest]
        candidates = np.flatnonzero(least <= bounds.squared(delta[block]))
        rows = block[candidates]
        best = np.minimum(delta[rows], paired_distances(X, rows, columns[closest[candidates]]))
        cells = np.flatnonzero(lower[candidates] <= bounds.squared(best)[:, None])
        distances = tile_distances(X, rows, columns, cells)
        row, column = np.divmod(cells, len(columns))

        np.minimum.at(best, row, distances)
        parent[rows[best < delta[rows]]] = _NO_ROW
        delta[rows] = best
        tied = distances == best[row]
        np.minimum.at(parent, rows[row[tied]], columns[column[tied]])


def kernel_ranks(X: Floats, sampled: bool = False, stage: str = "density") -> tuple[float, Ints]:
    """The bandwidth in standard deviations, and for each row how many are less dense."""
    Z = _standardized(X)
    n_rows, n_features = Z.shape
    if not n_features:
        return 0.0, np.zeros(n_rows, dtype=np.intp)
    # For normal data, this has the least asymptotic mean integrated squared error (AMISE).
    bandwidth = (4 / ((n_features + 2) * n_rows)) ** (1 / (n_features + 4))

    first, group = distinct_rows(Z)
    duplicates = np.bincount(group)
    counted = group[sample_rows(n_rows, SAMPLED_ROWS)] if sampled else group
    weights = np.bincount(counted, minlength=len(first)) * (n_rows / len(counted))
    weights[:2] = weights[:2].clip(min=1)  # no row's sum is empty, even if the sample is all equal
    others = _log_kernel_sums(Z[first] / bandwidth, weights, stage)
    # A row's own term is the same for all, and in many dimensions would dominate the sum.
    with np.errstate(divide="ignore"):
        total = np.logaddexp(others, np.log(duplicates - 1))
    # The terms of its duplicates can dominate too, so the other rows break ties.
    keys = np.c_[total, others].round(_DECIMALS)
    order = np.unique(keys, axis=0, return_inverse=True)[1]
    return bandwidth, rankdata(order[group], "min").astype(np.intp) - 1


def _standardized(X: Floats) -> Floats:
    """The columns that vary, with mean 0 and standard deviation 1."""
    spread = np.ptp(X, axis=0)
    varies = spread > _ROUNDING * np.abs(X).max(axis=0)
    Z = (X - X[0])[:, varies] / spread[varies]  # so that no square underflows, whatever the unit
    return (Z - Z.mean(axis=0)) / Z.std(axis=0, ddof=1) if varies.any() else Z


def _log_kernel_sums(Z: Floats, weights: Floats, stage: str) -> Floats:
    """For each row i, the logarithm of the sum over j ≠ i of weights[j] exp(-|Z[i] - Z[j]|²/2)."""
    half_norms = np.einsum("ij,ij->i", Z, Z) / 2
    columns = np.flatnonzero(weights)
    others, offsets = Z[columns], np.log(weights[columns]) - half_norms[columns]

    def log_sums(rows: Ints) -> Floats:
        # In place, which is several times faster than scipy's logsumexp.
        terms = Z[rows] @ others.T
        terms += offsets
        own = np.flatnonzero(weights[rows])
        terms[own, columns.searchsorted(rows[own])] = -np.inf
        largest = terms.max(axis=1)
        terms -= largest[:, None]
        np.exp(np.maximum(terms, _NEGLIGIBLE, out=terms), out=terms)
        return np.log(terms.sum(axis=1)) + largest - half_norms[rows]

    blocks = split(np.arange(len(Z)), _BLOCK_ROWS)
    sums = map_blocks(log_sums, blocks, pairs=len(Z) * len(columns), stage=stage)
    return np.concatenate(list(sums))


def _count_closer(pairs: Pairs, cutoff: float, stage: str) -> Ints:
    def summarize(strip: Iterator[Tile]) -> list[tuple[Ints, np.ndarray]]:
        counts = []
        for rows, columns, closer, cells, distances in strip:
            closer.put(cells, distances < cutoff)
            # Both are several times faster than summing booleans.
            counts.append((rows, np.bitwise_count(np.packbits(closer, axis=1)).sum(1, np.intp)))
            counts.append((columns, closer.view(np.uint8).sum(axis=0, dtype=np.uint8)))
        return counts

    rho = np.zeros(len(pairs.X), dtype=np.intp)
    if cutoff > 0:
        for counts in pairs.scan(cutoff, cutoff, summarize, stage):
            for rows, count in counts:
                rho[rows] += count
    return rho


def waves(parent: Ints, visited: Bools) -> list[Ints]:
    """Traverse a tree breadth-first from the `visited` rows. Return each step's rows, a wave.

    The traversal first ascends: a wave is every unvisited parent of a visited row. When no such
    parent is left it descends: a wave is every unvisited child of a visited row. A root's parent is
    -1. The time is linear in the rows, however many waves there are.
    """
    # Plain lists, because a deep tree has thousands of waves of one row.
    parent_of: list[int] = parent.tolist()
    seen: list[bool] = visited.tolist()
    found = []

    wave: list[int] = np.flatnonzero(visited).tolist()
    while wave := sorted(
        {above for row in wave if (above := parent_of[row]) >= 0 and not seen[above]}
    ):
        found.append(wave)
        for row in wave:
            seen[row] = True

    children: dict[int, list[int]] = {}
    for row, above in enumerate(parent_of):
        if not seen[row]:
            children.setdefault(above, []).append(row)
    wave = [row for row, was_seen in enumerate(seen) if was_seen]
    while wave := sorted(child for row in wave for child in children.get(row, ())):
        found.append(wave)

    return [np.array(wave, dtype=np.intp) for wave in found]
