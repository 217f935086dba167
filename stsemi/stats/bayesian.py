"""Bayesian comparison of two methods (Benavoli, Corani, Demšar and Zaffalon 2017).

Differences within the region of practical equivalence, from -`rope` to `rope`, count as no
difference. Each test gives the posterior probabilities of the three possible outcomes.

Both agree with the package baycomp, the signed-rank test up to a sampling error of about 0.005.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy

from stsemi.arrays import Floats
from stsemi.stats import ties
from stsemi.stats.ttest import Estimate

N_SAMPLES = 50_000
#: The weight of the Dirichlet process's prior, which is one pseudo-observation of no difference.
PRIOR_STRENGTH = 0.5


class Posterior(NamedTuple):
    p_a_better: float
    p_equivalent: float
    p_b_better: float


def bayesian_signed_rank(a: Floats, b: Floats, rope: float) -> Posterior:
    """The Bayesian signed-rank test of two methods' scores on the same data sets.

    Each posterior sample gives the probability that the mean of two differences lies above, within
    or below the rope. The result is the share of the samples in which each is the most probable.
    """
    # Sorted, so that the seeded result does not depend on the order of the data sets.
    differences = np.r_[0.0, np.sort(ties.differences(a, b))]
    means = (differences[:, None] + differences) / 2
    weights = _dirichlet_weights(len(differences))

    def probability_above_rope(values: Floats) -> Floats:
        # A mean that lies exactly on the edge counts half.
        is_above = np.heaviside(ties.differences(values, np.asarray(rope)), 0.5)
        return np.einsum("si,si->s", weights @ is_above, weights)

    above, below = probability_above_rope(means), probability_above_rope(-means)
    samples = np.array([above, 1 - above - below, below])
    is_most_probable = samples >= samples.max(axis=0) - ties.TOLERANCE
    return Posterior(*(is_most_probable / is_most_probable.sum(axis=0)).mean(axis=1).tolist())


@lru_cache(maxsize=1)  # all pairs of one comparison use the same weights
def _dirichlet_weights(n: int) -> Floats:
    return np.random.default_rng(0).dirichlet([PRIOR_STRENGTH] + [1] * (n - 1), N_SAMPLES)


def bayesian_t_test(difference: Estimate, rope: float) -> Posterior:
    """The Bayesian correlated t-test on one data set: the mean difference has a t posterior."""
    margins = np.array([difference.mean - rope, -difference.mean - rope])
    if difference.error:
        above, below = scipy.special.stdtr(difference.df, margins / difference.error).tolist()
    else:
        above, below = np.heaviside(margins, 0.5).tolist()
    return Posterior(above, max(0.0, 1 - above - below), below)
