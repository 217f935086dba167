"""Stacking (Wolpert 1992): a weighted average of members, fitted to their out-of-fold scores."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls
from scipy.special import log_softmax, softmax

from stsemi.arrays import Bools, Floats, Ints

#: The search grid for temperature scaling.
LOG_INVERSE_TEMPERATURES = np.linspace(-1.5, 1.5, 13)
#: Shrinks the weights towards equality. It is added to the summed Brier score, so it matters less
#: as labels increase.
L2_PENALTY = 8.0
#: The prior correction is shrunk as if this many more labels per class needed no correction.
PSEUDO_COUNT = 10


@dataclass(frozen=True)
class Stacker:
    """The final estimator: temperature scaling, a weighted average, then a prior correction."""

    #: One value per member.
    inverse_temperatures: Floats
    #: One value per member. They are non-negative and sum to 1.
    weights: Floats
    #: One factor per class.
    prior_correction: Floats

    def __call__(self, scores: Floats) -> Floats:
        """Class probabilities from scores of shape (n_members, n_rows, n_classes)."""
        probabilities = _temperature_scaled(scores, self.inverse_temperatures)
        average = np.tensordot(self.weights, probabilities, axes=1)
        return average * self.prior_correction / (average @ self.prior_correction)[:, None]


def fit_stacker(scores: Floats, codes: Ints, folds: Ints) -> tuple[Stacker, Floats]:
    """Fit a stacker to out-of-fold scores of shape (n_members, n_rows, n_classes).

    Also return its cross-validated probabilities: each row's come from a stacker fitted to the
    other folds. The final stacker's own probabilities for these rows would be optimistic.
    """
    rows, grid = np.arange(len(codes)), LOG_INVERSE_TEMPERATURES
    log_losses = np.stack(
        [-log_softmax(scores * factor, axis=2)[:, rows, codes] for factor in np.exp(grid)]
    )

    def fit(train: Bools) -> Stacker:
        train = train & ~is_singleton(codes)
        penalized = log_losses[..., train].sum(axis=2) + 2 * grid[:, None] ** 2
        inverse_temperatures = np.exp(grid[penalized.argmin(axis=0)])
        probabilities = _temperature_scaled(scores[:, train], inverse_temperatures)
        targets = np.eye(scores.shape[2])[codes[train]]
        weights = _fit_weights((probabilities - targets).reshape(len(scores), -1))
        correction = _prior_correction(weights @ probabilities.sum(axis=1), targets)
        return Stacker(inverse_temperatures, weights, correction)

    cross_validated = np.empty(scores.shape[1:])
    for fold in np.unique(folds):
        cross_validated[folds == fold] = fit(folds != fold)(scores[:, folds == fold])
    return fit(np.ones(len(codes), dtype=bool)), cross_validated


def is_singleton(codes: Ints) -> Bools:
    """Mark each row that is the only one of its class. It cannot be predicted out of fold."""
    return np.bincount(codes + 1)[codes + 1] == 1  # the code of an unlabeled row is -1


def _temperature_scaled(scores: Floats, inverse_temperatures: Floats) -> Floats:
    return softmax(scores * inverse_temperatures[:, None, None], axis=2)


def _fit_weights(errors: Floats) -> Floats:
    """Ridge regression on the simplex: minimize |w'errors|² + L2_PENALTY |w|², w ≥ 0, Σw = 1."""
    root = np.linalg.cholesky(errors @ errors.T + L2_PENALTY * np.eye(len(errors)))
    # The minimizer of w'Aw − 2Σw over w ≥ 0 is a multiple of the one on the simplex.
    weights, _ = nnls(root.T, np.linalg.solve(root, np.ones(len(errors))))
    return weights / weights.sum()


def _prior_correction(predicted_counts: Floats, targets: Floats) -> Floats:
    """Factors that move predicted class frequencies, which averaging flattens, to the observed."""
    counts = targets.sum(axis=0)
    strength = len(targets) / (len(targets) + PSEUDO_COUNT * len(counts))
    # A class with no held-out label is left uncorrected.
    ratios = np.where(counts > 0, counts / (predicted_counts + 1e-9), 1.0)
    return (1 + strength * (ratios - 1)) ** 1.5
