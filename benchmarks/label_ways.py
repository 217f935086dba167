"""Ways in which people choose the rows to label.

Each takes a fully labeled table and a number of labels. It gives the rows of the file, in the
file's order, and which of them are labeled.
"""

import numpy as np

from stsemi.data.dataset import Dataset

Choice = tuple[np.ndarray, np.ndarray]


def at_random(data: Dataset, n: int, rng: np.random.Generator) -> Choice:
    return _in_table_order(data, rng.choice(len(data.y), n, replace=False))


def from_the_top(data: Dataset, n: int, rng: np.random.Generator) -> Choice:
    """Sorted by the class or by a random column. Labeling goes on until a second class is met."""
    key = data.y if rng.random() < 1 / 3 else data.X[:, rng.integers(data.X.shape[1])]
    rows = rng.permutation(len(data.y))
    rows = rows[np.argsort(key[rows] * rng.choice([-1, 1]), kind="stable")]
    others = np.flatnonzero(data.y[rows] != data.y[rows[0]])
    return rows, np.arange(len(rows)) < max(n, others[4] + 1)


def by_class(data: Dataset, n: int, rng: np.random.Generator) -> Choice:
    """As many of each class, but at most half of it."""
    each = n // len(data.classes)
    members = (rng.permutation(np.flatnonzero(data.y == label)) for label in np.unique(data.y))
    return _in_table_order(
        data, np.concatenate([rows[: min(each, len(rows) // 2)] for rows in members])
    )


def uneven_by_class(data: Dataset, n: int, rng: np.random.Generator) -> Choice:
    """Counts that differ up to fourfold, whatever the class sizes, but at most half of a class."""
    shares = 4 ** rng.random(len(data.classes))
    counts = np.ceil(n * shares / shares.sum()).astype(int)
    members = (rng.permutation(np.flatnonzero(data.y == label)) for label in range(len(counts)))
    picks = [rows[: min(k, len(rows) // 2)] for rows, k in zip(members, counts, strict=True)]
    return _in_table_order(data, np.concatenate(picks))


def extra_rare(data: Dataset, n: int, rng: np.random.Generator) -> Choice:
    """Random rows, and a fifth as many more of the rarest class that has twice that many."""
    rows, given = at_random(data, n, rng)
    sizes = np.bincount(data.y[~given])
    rare = np.where(sizes >= min(2 * (n // 5), sizes.max()), sizes, np.inf).argmin()
    given[rng.permutation(np.flatnonzero(~given & (data.y == rare)))[: n // 5]] = True
    return rows, given


def mostly_one_class(data: Dataset, n: int, rng: np.random.Generator) -> Choice:
    """Nine in ten from one class, which has at least `n` rows if any has."""
    sizes = np.bincount(data.y)
    favoured = data.y == rng.choice(np.flatnonzero(sizes >= min(n, sizes.max())))
    many = rng.permutation(np.flatnonzero(favoured))[: min(n * 9 // 10, favoured.sum() * 3 // 4)]
    return _in_table_order(data, np.r_[many, rng.choice(np.flatnonzero(~favoured), n // 10, False)])


def entered_twice(data: Dataset, n: int, rng: np.random.Generator) -> Choice:
    rows, given = at_random(data, n, rng)
    copies = 1 + given
    return rows.repeat(copies), given.repeat(copies)


def _in_table_order(data: Dataset, chosen: np.ndarray) -> Choice:
    rows = np.arange(len(data.y))
    return rows, np.isin(rows, chosen)
