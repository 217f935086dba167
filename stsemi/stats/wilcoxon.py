"""Wilcoxon's signed-rank test of two methods."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from stsemi.arrays import Floats
from stsemi.stats.ties import differences, tied_ranks

#: Up to this many untied blocks the p-value is exact; scipy's is not once differences tie.
EXACT_LIMIT = 50


@dataclass(frozen=True)
class SignedRanks:
    """The first method's record against the second, and the rank sums of its wins and losses."""

    wins: int
    ties: int
    losses: int
    r_plus: float
    r_minus: float
    p_value: float

    @property
    def record(self) -> str:
        return f"{self.wins}/{self.ties}/{self.losses}"


def wilcoxon(first: Floats, second: Floats) -> SignedRanks:
    """The two-sided test, without the tied blocks. A win is a higher score."""
    gaps = differences(first, second)
    untied = gaps != 0
    magnitudes = np.maximum(np.abs(first), np.abs(second))[untied]
    ranks = tied_ranks(np.abs(gaps[untied]), magnitudes)
    won = gaps[untied] > 0
    r_plus, r_minus = float(ranks[won].sum()), float(ranks[~won].sum())
    if len(ranks) <= EXACT_LIMIT:
        p_value = _exact(ranks, min(r_plus, r_minus))
    else:
        p_value = float(stats.wilcoxon(np.where(won, ranks, -ranks), method="asymptotic").pvalue)
    return SignedRanks(
        int(won.sum()), int((~untied).sum()), int((~won).sum()), r_plus, r_minus, p_value
    )


def _exact(ranks: Floats, smaller_sum: float) -> float:
    """Twice the chance that coin-flip signs give a rank sum this small, counted in half ranks."""
    chances = np.ones(1)
    for step in np.rint(2 * ranks).astype(int):
        chances = (np.pad(chances, (0, step)) + np.pad(chances, (step, 0))) / 2
    return min(1.0, 2 * float(chances[: round(2 * smaller_sum) + 1].sum()))
