"""Paired t-tests and t intervals, with Nadeau and Bengio's correction for cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from stsemi.arrays import Floats
from stsemi.stats import ties


@dataclass(frozen=True)
class Estimate:
    """A mean, its standard error, and the degrees of freedom of its t distribution."""

    mean: float
    error: float
    df: float

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """The two-sided confidence interval."""
        half_width = self.error * float(scipy.special.stdtrit(self.df, (1 + level) / 2))
        return self.mean - half_width, self.mean + half_width


@dataclass(frozen=True)
class CorrectedT:
    """`t` is None where every fold has the same difference; `p_value` is then a sign test's."""

    difference: Estimate
    t: float | None
    p_value: float


def independent_mean(values: Floats) -> Estimate:
    """The mean of two or more independent values."""
    return Estimate(ties.mean(values), _sd(values) / len(values) ** 0.5, len(values) - 1)


def cross_validated_mean(values: Floats, folds: int) -> Estimate:
    """The mean over the folds of one or more cross-validations, by Nadeau and Bengio (2003).

    Folds share training rows, so the variance of the mean is not s²/n but s²(1/n + test/train),
    which no number of repeats brings to zero.
    """
    variance_factor = 1 / values.size + 1 / (folds - 1)
    return Estimate(ties.mean(values), _sd(values) * variance_factor**0.5, values.size - 1)


def total(parts: Sequence[Estimate]) -> Estimate:
    """The sum of independent estimates, with Welch and Satterthwaite's degrees of freedom."""
    variance = sum(part.error**2 for part in parts)
    denominator = sum(part.error**4 / part.df for part in parts)
    df = variance**2 / denominator if denominator else min(part.df for part in parts)
    return Estimate(sum(part.mean for part in parts), variance**0.5, df)


def corrected_t_test(first: Floats, second: Floats, folds: int | None) -> CorrectedT:
    """Nadeau and Bengio's two-sided test of two methods' scores on the same folds.

    Without `folds` the scores are from independent draws, and it is the plain paired t-test.
    """
    differences = ties.differences(first, second)
    difference = (
        cross_validated_mean(differences, folds) if folds else independent_mean(differences)
    )
    if difference.mean == 0:
        return CorrectedT(difference, 0.0, 1.0)
    if difference.error <= ties.TOLERANCE * np.abs(first).max():
        return CorrectedT(difference, None, 2 * 0.5 ** min(folds or first.size, first.size))
    t = difference.mean / difference.error
    return CorrectedT(difference, t, 2 * float(scipy.special.stdtr(difference.df, -abs(t))))


def _sd(values: Floats) -> float:
    return float(values.std(ddof=1))
