"""Making the blend's confidence mean what it says. No step changes a row's most likely class."""

import numpy as np
from scipy.special import softmax

from stsemi.algorithms.blend.weighting import has_classmate
from stsemi.arrays import Floats, Ints

LOG_POWERS = np.linspace(-2, 2, 81)


def fit_power(probabilities: Floats, codes: Ints) -> float:
    """The power of held-out probabilities at which the top one best tells right from wrong."""
    used = has_classmate(codes)
    right = (probabilities.argmax(axis=1) == codes)[used]
    top = np.array([raised(probabilities[used], p).max(axis=1) for p in np.exp(LOG_POWERS)])
    losses = -np.log(np.where(right, top, 1 - top) + 1e-3).sum(axis=1)
    return float(np.exp(LOG_POWERS[(losses + 2 * LOG_POWERS**2).argmin()]))


def raised(probabilities: Floats, power: float) -> Floats:
    """Sharpen (power > 1) or flatten probabilities."""
    return softmax(power * np.log(probabilities + 1e-300), axis=1)
