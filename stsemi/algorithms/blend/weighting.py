"""A temperature and a weight for each candidate, from its scores on held-out rows."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls
from scipy.special import log_softmax, softmax

from stsemi.arrays import Bools, Floats, Ints

#: The factors that a candidate's scores may be multiplied by, as logarithms.
LOG_SHARPNESS = np.linspace(-1.5, 1.5, 13)
#: The pull towards equal weights, in units of summed Brier score. Many labels overcome it.
EVENNESS = 8.0
#: The classes' shares are corrected as if so many more labels a class agreed with the blend.
AGREEING = 10


@dataclass(frozen=True)
class Blend:
    """Each candidate's inverse temperature and weight, and a factor for each class."""

    sharpness: Floats
    weights: Floats
    factors: Floats

    def __call__(self, scores: Floats) -> Floats:
        """Probabilities from scores indexed by candidate, row and class."""
        mixed = np.tensordot(self.weights, _probabilities(scores, self.sharpness), axes=1)
        return mixed * self.factors / (mixed @ self.factors)[:, None]


def weigh(scores: Floats, codes: Ints, folds: Ints) -> tuple[Blend, Floats]:
    """Fit a blend to held-out scores. Also give each row's answer from a blend fitted without it.

    The blend's own fit to these rows would flatter it; the second result does not.
    """
    rows = np.arange(len(codes))
    losses = np.stack(
        [-log_softmax(scores * factor, axis=2)[:, rows, codes] for factor in np.exp(LOG_SHARPNESS)]
    )

    def fit(used: Bools) -> Blend:
        used = used & has_classmate(codes)
        penalized = losses[..., used].sum(axis=2) + 2 * LOG_SHARPNESS[:, None] ** 2
        sharpness = np.exp(LOG_SHARPNESS[penalized.argmin(axis=0)])
        answers = _probabilities(scores[:, used], sharpness)
        targets = np.eye(scores.shape[2])[codes[used]]
        weights = _weights((answers - targets).reshape(len(scores), -1))
        return Blend(sharpness, weights, _factors(weights @ answers.sum(axis=1), targets))

    nested = np.empty(scores.shape[1:])
    for fold in np.unique(folds):
        nested[folds == fold] = fit(folds != fold)(scores[:, folds == fold])
    return fit(np.ones(len(codes), dtype=bool)), nested


def has_classmate(codes: Ints) -> Bools:
    """A class's only label cannot be predicted once hidden, so it is no evidence on a candidate."""
    return np.bincount(codes)[codes] > 1


def _probabilities(scores: Floats, sharpness: Floats) -> Floats:
    return softmax(scores * sharpness[:, None, None], axis=2)


def _weights(errors: Floats) -> Floats:
    """Minimize |w'errors|² + EVENNESS |w|² over the weights w that are ≥ 0 and sum to 1."""
    root = np.linalg.cholesky(errors @ errors.T + EVENNESS * np.eye(len(errors)))
    # The minimum of w'Aw − 2Σw over w ≥ 0 is a multiple of the constrained one.
    weights, _ = nnls(root.T, np.linalg.solve(root, np.ones(len(errors))))
    return weights / weights.sum()


def _factors(expected: Floats, targets: Floats) -> Floats:
    """Averaging flattens the classes' shares. These move them back towards the labels' own."""
    counts = targets.sum(axis=0)
    trust = len(targets) / (len(targets) + AGREEING * len(counts))
    # A class with no held-out label gives no evidence.
    ratios = np.where(counts > 0, counts / (expected + 1e-9), 1.0)
    return (1 + trust * (ratios - 1)) ** 1.5
