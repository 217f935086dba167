"""Wilcoxon's signed-rank test of two methods."""

from dataclasses import dataclass

import numpy as np
import scipy

from stsemi.arrays import Floats
from stsemi.stats.ties import differences, tied_ranks

#: Up to this many untied blocks the p-value is exact; scipy's is not once differences tie.
EXACT_LIMIT = 50


@dataclass(frozen=True)
class SignedRanks:
    """The first method's wins, ties and losses against the second, and the two rank sums."""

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
    """Wilcoxon's two-sided signed-rank test of two methods' scores on the same data sets.

    The result has `p_value`, the rank sums `r_plus` and `r_minus`, and the `wins`, `ties` and
    `losses` of `first`. A win is a higher score. Ties are left out, whereas Demšar (2006) splits
    them between the two sums. The p-value is exact for up to 50 untied data sets.
    """
    gaps = differences(first, second)
    untied = gaps != 0
    magnitudes = np.maximum(np.abs(first), np.abs(second))[untied]
    ranks = tied_ranks(np.abs(gaps[untied]), magnitudes)
    won = gaps[untied] > 0
    r_plus, r_minus = float(ranks[won].sum()), float(ranks[~won].sum())
    if len(ranks) <= EXACT_LIMIT:
        p_value = _exact_p_value(ranks, min(r_plus, r_minus))
    else:
        p_value = float(
            scipy.stats.wilcoxon(np.where(won, ranks, -ranks), method="asymptotic").pvalue
        )
    return SignedRanks(
        int(won.sum()), int((~untied).sum()), int((~won).sum()), r_plus, r_minus, p_value
    )


def _exact_p_value(ranks: Floats, smaller_sum: float) -> float:
    """The two-sided p-value from the exact null distribution. Doubling makes midranks whole."""
    steps = np.rint(2 * ranks).astype(int)
    probabilities = np.zeros(steps.sum() + 1)
    probabilities[0] = 1
    for step in steps:
        probabilities[step:] += probabilities[:-step]
        probabilities /= 2
    return min(1.0, 2 * float(probabilities[: round(2 * smaller_sum) + 1].sum()))
