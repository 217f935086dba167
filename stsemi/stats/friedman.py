"""Friedman's test and its post-hoc tests, as Demšar (2006) describes them.

This has the chi-square, Iman–Davenport and permutation forms of the test, the critical differences
of Nemenyi and Bonferroni–Dunn, and Holm's and Finner's corrections.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import scipy

from stsemi.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class ChiSquare:
    """Friedman's chi-square and Iman and Davenport's F. `f` is None where it is infinite."""

    chi2: float
    p_value: float
    f: float | None
    f_p_value: float


@dataclass(frozen=True)
class RankTest:
    z: float
    p_value: float


def friedman(ranks: Floats, *, tie_correction: bool = True) -> ChiSquare:
    """Friedman's test on ranks of shape (blocks, methods). If all ranks are tied, p is 1.

    A block is usually a data set, and `rank_blocks` gives the ranks. The result has `chi2` and
    `p_value`, and Iman and Davenport's `f` and `f_p_value`.
    """
    n, k = ranks.shape
    centred = ranks - (k + 1) / 2
    # Midranks are multiples of 1/2, so these sums and the comparisons of them are exact.
    between = float((centred.sum(axis=0) ** 2).sum())
    total = float((centred**2).sum()) if tie_correction else n * k * (k * k - 1) / 12
    if between == 0:
        return ChiSquare(0.0, 1.0, 0.0, 1.0)
    chi2 = (k - 1) * between / total
    p_value = float(scipy.special.chdtrc(k - 1, chi2))
    if between == n * total:
        return ChiSquare(chi2, p_value, None, _probability_of_agreement(ranks))
    f = (n - 1) * between / (n * total - between)
    return ChiSquare(chi2, p_value, f, float(scipy.special.fdtrc(k - 1, (k - 1) * (n - 1), f)))


def nemenyi_distance(n_blocks: int, n_methods: int, alpha: float) -> float:
    """Nemenyi's critical difference between two mean ranks."""
    q = scipy.stats.studentized_range.ppf(1 - alpha, n_methods, np.inf) / np.sqrt(2)
    return float(q * _standard_error(n_blocks, n_methods))


def dunn_distance(n_blocks: int, n_methods: int, alpha: float) -> float:
    """The Bonferroni–Dunn critical difference between a control's mean rank and another."""
    return float(
        scipy.stats.norm.isf(alpha / 2 / (n_methods - 1)) * _standard_error(n_blocks, n_methods)
    )


def rank_test(rank_difference: float, n_blocks: int, n_methods: int) -> RankTest:
    """The two-sided normal test of a difference between two mean ranks (Demšar 2006)."""
    z = rank_difference / _standard_error(n_blocks, n_methods)
    return RankTest(z, 2 * float(scipy.special.ndtr(-abs(z))))


def _standard_error(n_blocks: int, n_methods: int) -> float:
    """The standard error of a difference between two mean ranks."""
    return (n_methods * (n_methods + 1) / (6 * n_blocks)) ** 0.5


def _probability_of_agreement(ranks: Floats) -> float:
    """The probability that every block repeats the first block's order by chance."""
    n, k = ranks.shape
    _, tied = np.unique(ranks[0], return_counts=True)
    return float(
        np.exp((n - 1) * (scipy.special.gammaln(tied + 1).sum() - scipy.special.gammaln(k + 1)))
    )


RESAMPLES = 99_999
_BATCHES = 9
#: The most rank-sum vectors that one step of the enumeration may hold.
_ENUMERATION_LIMIT = 200_000
_MAX_METHODS_ENUMERATED = 7


@dataclass(frozen=True)
class Permutation:
    p_value: float
    exact: bool


def friedman_permutation(ranks: Floats) -> Permutation:
    """Permutation test of Friedman's statistic, for too few blocks to trust the chi-square.

    The test is exact where that is quick, and otherwise uses a seeded Monte Carlo sample.
    """
    doubled = np.rint(2 * ranks).astype(np.intp)
    observed = int(_sum_of_squares(doubled.sum(axis=0)))
    blocks = np.array(sorted(np.sort(doubled, axis=1).tolist()))
    if (exact := _exact_p_value(blocks, observed)) is not None:
        return Permutation(exact, exact=True)
    return Permutation(_monte_carlo_p_value(blocks, observed), exact=False)


def _sum_of_squares(rank_sums: Ints) -> Ints:
    """The only term of Friedman's statistic that a permutation within blocks changes."""
    return (rank_sums**2).sum(axis=-1)


def _exact_p_value(blocks: Ints, observed: int) -> float | None:
    """Build the exact distribution of the rank sums block by block, or None if it is too large."""
    k = blocks.shape[1]
    if k > _MAX_METHODS_ENUMERATED:
        return None
    sums, probabilities = blocks[:1], np.ones(1)
    for block in blocks[1:]:
        orders = np.array(sorted(set(permutations(block.tolist()))))
        if len(sums) * len(orders) > _ENUMERATION_LIMIT:
            return None
        grown = np.sort((sums[:, None] + orders).reshape(-1, k), axis=1)
        keys = np.ravel_multi_index(tuple(grown.T), tuple(grown.max(axis=0) + 1))
        _, first, same = np.unique(keys, return_index=True, return_inverse=True)
        sums = grown[first]
        probabilities = np.bincount(
            same, np.repeat(probabilities / len(orders), len(orders))
        ).astype(float)
    extreme = _sum_of_squares(sums) >= observed
    return 1.0 if extreme.all() else float(probabilities[extreme].sum())


def _monte_carlo_p_value(blocks: Ints, observed: int) -> float:
    rng = np.random.default_rng(0)
    shape = (RESAMPLES // _BATCHES, blocks.shape[1])
    extreme = 0
    for _ in range(_BATCHES):
        sums = np.zeros(shape, dtype=np.intp)
        for block in blocks:
            sums += rng.permuted(np.broadcast_to(block, shape), axis=1)
        extreme += int((_sum_of_squares(sums) >= observed).sum())
    return (extreme + 1) / (RESAMPLES + 1)


def adjust_p_values(p_values: Sequence[float], correction: str = "holm") -> list[float]:
    """The step-down adjusted p-values of Holm (1979) or Finner (1993), in the order given."""
    order, n = np.argsort(p_values, kind="stable"), len(p_values)
    ascending, step = np.asarray(p_values)[order], np.arange(1, n + 1)
    if correction == "holm":
        stepped = ascending * (n + 1 - step)
    else:  # 1 - (1 - p) ** (n / step), without losing a tiny p to rounding
        stepped = -np.expm1(scipy.special.xlog1py(n / step, -ascending))
    adjusted = np.empty(n)
    adjusted[order] = np.minimum(1.0, np.maximum.accumulate(stepped))
    return adjusted.tolist()


def groups(not_different: Bools) -> list[tuple[int, ...]]:
    """Maximal cliques that cover every pair of methods that does not differ significantly.

    These are the bars of a critical-difference diagram. `not_different` is a symmetric matrix.
    """
    cliques = []
    # Growing one group for each uncovered pair is polynomial; listing all cliques is not.
    uncovered = np.triu(not_different, 1)
    while uncovered.any():
        members = np.argwhere(uncovered)[0].tolist()
        for candidate in range(len(not_different)):
            if candidate not in members and not_different[candidate, members].all():
                members.append(candidate)
        uncovered[np.ix_(members, members)] = False
        cliques.append(tuple(sorted(members)))
    return sorted(cliques)
