"""Calibration: temperature scaling, prior correction, top-label calibration, and a discount for
rows that are out of distribution. Only prior correction can change a row's most probable class.
"""

import numpy as np
from scipy.special import expit, log_softmax, logit, softmax
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neighbors import NearestNeighbors

from stsemi.algorithms.ensemble.stacking import in_non_singleton_class
from stsemi.arrays import Floats, Ints

LOG_INVERSE_TEMPERATURES = np.linspace(-2, 2, 81)
#: Prior standard deviations for the class offsets, from no correction to a complete one.
OFFSET_PRIORS = (0.01, 0.1, 0.5, 1.0, 2.0, 4.0)
#: Prior standard deviations of top-label calibration: for all classes, and for each one.
INTERCEPT, SLOPE, CLASS_INTERCEPT, CLASS_SLOPE = 0.2, 0.1, 0.3, 0.25
#: A class's log-odds start out multiplied by this power of its size relative to an equal share,
RARITY_POWER = 0.6
#: and halved if it has this many labels.
FEW_LABELS = 4
NEWTON_STEPS = 8
#: The chance that random labels leave any region of a table so empty of labels.
UNLABELED_REGION_LEVEL = 0.01


def temperature_scale(probabilities: Floats, inverse_temperature: float) -> Floats:
    """Sharpen (above 1) or flatten probabilities."""
    return softmax(inverse_temperature * np.log(probabilities + 1e-300), axis=1)


def fit_inverse_temperature(probabilities: Floats, y: Ints) -> float:
    """Minimize the log loss of the top probability as a forecast of being right."""
    used, grid = in_non_singleton_class(y), LOG_INVERSE_TEMPERATURES
    correct = (probabilities.argmax(axis=1) == y)[used]
    top = np.array([temperature_scale(probabilities[used], t).max(axis=1) for t in np.exp(grid)])
    losses = -np.log(np.where(correct, top, 1 - top) + 1e-3).sum(axis=1)
    return float(np.exp(grid[(losses + 2 * grid**2).argmin()]))


def correct_prior(probabilities: Floats, offsets: Floats) -> Floats:
    """Add an offset to each class's log-probability."""
    return softmax(np.log(probabilities + 1e-300) + offsets, axis=1)


def fit_prior_offsets(probabilities: Floats, y: Ints) -> Floats:
    """The offsets that fit out-of-fold probabilities to their labels, averaged over priors.

    Each prior is weighted by its marginal likelihood (Laplace's approximation), so a small sample
    corrects a class balance that is clearly wrong, and leaves a plausible one nearly alone.
    """
    logs = np.log(probabilities + 1e-12)
    counts = np.bincount(y, minlength=logs.shape[1])
    offsets, fits, likelihoods = np.zeros(len(counts)), [], []
    for variance in np.square(OFFSET_PRIORS):
        for _ in range(NEWTON_STEPS):
            p = softmax(logs + offsets, axis=1)
            hessian = variance * (np.diag(p.sum(axis=0)) - p.T @ p) + np.eye(len(counts))
            step = np.linalg.solve(hessian, variance * (counts - p.sum(axis=0)) - offsets)
            offsets = offsets + step / max(1, 2 * np.abs(step).max())  # damped
        fit = log_softmax(logs + offsets, axis=1)[np.arange(len(y)), y].sum()
        fits.append(offsets)
        likelihoods.append(fit - (offsets @ offsets / variance + np.linalg.slogdet(hessian)[1]) / 2)
    return softmax(likelihoods) @ np.array(fits)


def label_shift_offsets(y: Ints, share_draws: Floats) -> Floats:
    """Offsets from the class shares of `y` to those of the unlabeled rows (Saerens et al. 2002).

    A share moves only to the nearest end of its 80% interval. Moving it all the way would cost
    accuracy where the labels are random, as the estimate is then noisier than their own shares.
    """
    prior = np.bincount(y, minlength=share_draws.shape[1]) / len(y)
    shares = np.clip(prior, *np.quantile(share_draws, [0.1, 0.9], axis=0))
    return np.log((shares + 1e-3) / (prior + 1e-3)) * (prior > 0)


class TopLabelCalibration:
    """A Bayesian logistic regression of being right on the predicted class and its log-odds.

    Predictions of a class with few labels are overconfident, and too few to show it. So their
    log-odds start out discounted, and all are lowered by half their posterior standard deviation.
    `n_labels` counts each class's training labels.
    """

    def __init__(self, out_of_fold: Floats, y: Ints, weights: Floats, n_labels: Ints):
        sizes = np.bincount(y, minlength=len(n_labels)) + 0.5
        self._discount = np.minimum(sizes / sizes.mean(), 1) ** RARITY_POWER
        self._discount *= n_labels**2 / (n_labels**2 + FEW_LABELS**2)
        log_odds, design = self._design(out_of_fold)
        correct = out_of_fold.argmax(axis=1) == y
        self._coef = np.zeros(design.shape[1])
        for _ in range(NEWTON_STEPS):
            p = expit(log_odds + design @ self._coef)
            hessian = (design.T * (weights * p * (1 - p))) @ design + np.eye(design.shape[1])
            step = np.linalg.solve(hessian, design.T @ (weights * (correct - p)) - self._coef)
            self._coef += step / max(1, np.abs(design @ step).max(initial=0))  # damped
        self._covariance = np.linalg.inv(hessian)

    def __call__(self, probabilities: Floats) -> Floats:
        """Mix each row with a one-hot or a uniform one until its top probability is calibrated."""
        log_odds, design = self._design(probabilities)
        log_odds = log_odds + design @ self._coef
        deviation = np.sqrt(((design @ self._covariance) * design).sum(axis=1))
        wanted = expit(log_odds - np.clip(log_odds, 0, deviation / 2))[:, None]
        top, uniform = probabilities.max(axis=1, keepdims=True), 1 / probabilities.shape[1]
        kept = np.clip((wanted - uniform) / (top - uniform + 1e-12), 1e-3, 1)
        added = np.clip((wanted - top) / (1 - top + 1e-12), 0, 1)
        one_hot = np.eye(probabilities.shape[1])[probabilities.argmax(axis=1)]
        return (1 - added) * (uniform + kept * (probabilities - uniform)) + added * one_hot

    def _design(self, probabilities: Floats) -> tuple[Floats, Floats]:
        """The discounted log-odds, and a design matrix whose coefficients have unit priors."""
        predicted = probabilities.argmax(axis=1)
        log_odds = logit(np.clip(probabilities.max(axis=1), 1e-3, 1 - 1e-3))
        log_odds = np.minimum(log_odds, log_odds * self._discount[predicted])
        one_hot = np.eye(probabilities.shape[1])[predicted]
        return log_odds, np.c_[
            np.full(len(log_odds), INTERCEPT),
            SLOPE * log_odds,
            CLASS_INTERCEPT * one_hot,
            CLASS_SLOPE * one_hot * log_odds[:, None],
        ]


class OutOfDistributionScore:
    """A nearest-neighbor score: 0 among the labeled rows, and nearly 1 far from all of them.

    It is also nearly 1 in a region of `unlabeled` rows that `n_random` random labels would hardly
    have missed. Out-of-fold predictions say nothing about the accuracy in either place.
    """

    def __init__(self, labeled: Floats, unlabeled: Floats, n_random: int):
        distinct = np.unique(labeled, axis=0)
        self._labeled, self._radius = _nearest_neighbor(distinct), 1.0
        if len(distinct) > 1:
            gap = np.quantile(self._labeled.kneighbors()[0], 0.95)
            self._radius = max(1.5 * gap, np.sqrt(distinct.var(axis=0).sum()), 1e-6)

        self._isolated = None
        if n := len(unlabeled):
            # With random labels, each row nearer than the nearest label could have been labeled.
            distances = self._labeled.kneighbors(unlabeled)[0]
            n_nearer = (euclidean_distances(unlabeled) < distances - 1e-4).sum(axis=1) - 1
            isolated = (n / (n + n_random)) ** n_nearer < UNLABELED_REGION_LEVEL / n
            self._isolated = _nearest_neighbor(unlabeled[isolated]) if isolated.any() else None

    def __call__(self, rows: Floats) -> Floats:
        distances = self._labeled.kneighbors(rows)[0][:, 0]
        scores = 1 - 1 / (1 + np.maximum(distances / self._radius - 1, 0) ** 2)
        if self._isolated is not None:
            scores[self._isolated.kneighbors(rows)[0][:, 0] < distances] = 1
        return np.minimum(scores, 0.999)  # keeps the order of the classes


def _nearest_neighbor(rows: Floats) -> NearestNeighbors:
    return NearestNeighbors(n_neighbors=1, algorithm="brute").fit(rows)
