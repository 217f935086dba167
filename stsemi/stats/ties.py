"""Ranks, means and differences in which floating-point noise is a tie."""

import numpy as np

from stsemi.arrays import Floats

#: Scores that agree to this relative precision are equal.
TOLERANCE = 1e-10


def tied_ranks(values: Floats, magnitudes: Floats) -> Floats:
    """Midranks, smallest first. `magnitudes` sets the scale of each value's rounding error."""
    order = np.argsort(values, kind="stable")
    tolerance = TOLERANCE * magnitudes[order]
    is_increase = np.diff(values[order]) > np.maximum(tolerance[1:], tolerance[:-1])
    levels = np.zeros(len(values), dtype=np.intp)
    levels[order[1:]] = np.cumsum(is_increase)
    counts = np.bincount(levels)
    return (np.cumsum(counts) - (counts - 1) / 2)[levels]


def rank_blocks(scores: Floats) -> Floats:
    """Rank the methods (columns) within each block (row). The highest score has rank 1."""
    return np.array([tied_ranks(-block, np.abs(block)) for block in scores])


def differences(first: Floats, second: Floats) -> Floats:
    """`first - second`, and exactly 0 where the two are tied."""
    gaps = first - second
    tolerance = TOLERANCE * np.maximum(np.abs(first), np.abs(second))
    return np.where(np.abs(gaps) <= tolerance, 0.0, gaps)


def mean(values: Floats) -> float:
    """The mean, and exactly 0 where the values cancel, as kappas around chance do."""
    total = float(values.mean())
    return 0.0 if abs(total) <= TOLERANCE * np.abs(values).mean() else total
