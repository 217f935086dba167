"""Density peaks: each row's density, and the tree that links it to a denser row."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from stsemi.arrays import Floats, Ints
from stsemi.errors import InputError
from stsemi.geometry.cutoff import find_cutoff
from stsemi.geometry.parents import find_parents
from stsemi.geometry.tiles import Pairs, Tile

SPATIAL_FEATURES = 5
SPATIAL_ROWS = 4000


@dataclass(frozen=True, eq=False)
class DensityTree:
    """The result of `density_peaks`.

    Attributes
    ----------
    cutoff : float
        The distance within which rows count as neighbours; 0 if all rows are equal.
    rho : ndarray of shape (n_samples,)
        How many other rows are strictly closer than `cutoff`.
    delta : ndarray of shape (n_samples,)
        The distance to the parent; for the root, to the farthest row.
    parent : ndarray of shape (n_samples,)
        The nearest higher-ranked row; -1 for the root.
    """

    cutoff: float
    rho: Ints
    delta: Floats
    parent: Ints


def density_peaks(X: ArrayLike, percent: float = 2.0) -> DensityTree:
    """Link each row to its nearest denser row, which joins all rows in one tree.

    Rows are ranked by density, highest first. Ties in density and in distance go to the earlier
    row. Distances are Euclidean, and X is not scaled.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        Finite numbers.
    percent : float, default=2.0
        Sets the cutoff, in (0, 100]. Of M pair distances, it is the k-th smallest, where
        k = max(1, floor(M * percent / 100)); if that is 0, it is the smallest positive one.
        Above 20,000 rows the M pairs are a fixed random sample of a million.

    Returns
    -------
    DensityTree
        With `cutoff`, `rho`, `delta` and `parent`.

    Notes
    -----
    Memory is linear in the rows. Given the cutoff, the result is that of comparing all rows by
    direct differences. Large inputs use as many threads as the BLAS is allowed (see
    `threadpoolctl`), which never changes the result.

    References
    ----------
    A. Rodriguez and A. Laio, "Clustering by fast search and find of density peaks",
    Science 344(6191), 2014.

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
    if isinstance(percent, bool) or not (isinstance(percent, Real) and 0 < float(percent) <= 100):
        raise InputError(f"percent must be a number above 0 and at most 100, not {percent!r}")
    return build_tree(_pairs(X), float(percent))


def count_neighbours(X: Floats, percent: float) -> Ints:
    """The `rho` of `density_peaks`."""
    pairs = _pairs(X)
    return _count_closer(pairs, find_cutoff(pairs, percent))


def nearest_denser(X: Floats, density: ArrayLike) -> Ints:
    """The `parent` of `density_peaks` under any density. Equal rows count as the first of them."""
    density = np.asarray(density, dtype=float)
    if density.shape != (len(X),) or np.isnan(density).any():
        raise ValueError(f"A density must be one number for each of the {len(X)} rows.")
    return find_parents(_pairs(X), density)[0]


def _pairs(X: ArrayLike) -> Pairs:
    points = check_array(X, dtype=np.float64, order="C", input_name="X")
    if max(points.max(), -points.min()) > 1e150:
        raise InputError("X has values beyond ±1e150, too large to measure distances between")

    n_rows, n_features = points.shape
    return Pairs(points, spatial=n_features <= SPATIAL_FEATURES and n_rows >= SPATIAL_ROWS)


def build_tree(pairs: Pairs, percent: float) -> DensityTree:
    """Do the work of `density_peaks`, once the input is checked and the path is chosen."""
    cutoff = find_cutoff(pairs, percent)
    rho = _count_closer(pairs, cutoff)
    parent, delta = find_parents(pairs, rho)
    return DensityTree(cutoff, rho, delta, parent)


def _count_closer(pairs: Pairs, cutoff: float) -> Ints:
    def digest(strip: Iterator[Tile]) -> list[tuple[Ints, np.ndarray]]:
        counts = []
        for rows, columns, closer, cells, distances in strip:
            closer.put(cells, distances < cutoff)
            # Both are several times faster than summing booleans.
            counts.append((rows, np.bitwise_count(np.packbits(closer, axis=1)).sum(1, np.intp)))
            counts.append((columns, closer.view(np.uint8).sum(axis=0, dtype=np.uint8)))
        return counts

    rho = np.zeros(len(pairs.X), dtype=np.intp)
    if cutoff > 0:
        for counts in pairs.scan(cutoff, cutoff, digest, "density"):
            for rows, count in counts:
                rho[rows] += count
    return rho
