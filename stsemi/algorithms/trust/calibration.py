"""Probability calibration, in the order in which its steps are applied.

1. Temperature scaling.
2. Prior correction. It is the only step that can change a prediction.
3. Top-label calibration, by a Bayesian logistic regression.
4. Shrinkage towards equal probabilities, where out-of-fold predictions cannot check the confidence.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit, log_softmax, logit, softmax
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neighbors import NearestNeighbors

from stsemi.algorithms.ensemble.stacking import is_singleton
from stsemi.algorithms.trust.intervals import Predictions
from stsemi.arrays import Bools, Floats, Ints

LOG_INVERSE_TEMPERATURES = np.linspace(-2, 2, 81)
#: Prior standard deviations for the class offsets, from no correction to a complete one.
OFFSET_PRIORS = (0.01, 0.1, 0.5, 1.0, 2.0, 4.0)
#: Prior standard deviations of top-label calibration: for all classes, and for each one.
INTERCEPT, SLOPE, CLASS_INTERCEPT, CLASS_SLOPE = 0.2, 0.1, 0.3, 0.25
#: A rare class's log-odds are multiplied by this power of its size relative to the mean size.
RARITY_POWER = 0.6
#: The log-odds of a class with this many labels are halved.
FEW_LABELS = 4
NEWTON_STEPS = 8
#: The significance level at which a region of the table has too few labels to be chance.
UNLABELED_REGION_LEVEL = 0.01


@dataclass(frozen=True)
class HeldOutProbabilities:
    """An ensemble's probabilities for the held-out rows, from its members' out-of-fold scores."""

    y: Ints
    folds: Ints
    #: With stacking weights that were fitted without the row. Pessimistic, as labels are missing.
    nested: Floats
    #: With the final weights, which were fitted to these rows. Optimistic.
    in_sample: Floats

    def inverse_temperature(self) -> float:
        """The geometric mean of the pessimistic and the optimistic fit."""
        fits = [fit_inverse_temperature(p, self.y) for p in (self.nested, self.in_sample)]
        return float(np.sqrt(np.prod(fits)))

    def scaled(self, inverse_temperature: float) -> Self:
        nested = temperature_scale(self.nested, inverse_temperature)
        in_sample = temperature_scale(self.in_sample, inverse_temperature)
        return replace(self, nested=nested, in_sample=in_sample)


def temperature_scale(probabilities: Floats, inverse_temperature: float) -> Floats:
    """Sharpen (above 1) or flatten probabilities."""
    return softmax(inverse_temperature * np.log(probabilities + 1e-300), axis=1)


def fit_inverse_temperature(probabilities: Floats, y: Ints) -> float:
    """Minimize the penalized log loss of the top probability as a forecast of being correct."""
    used, grid = ~is_singleton(y), LOG_INVERSE_TEMPERATURES
    correct = (probabilities.argmax(axis=1) == y)[used]
    top = np.array([temperature_scale(probabilities[used], t).max(axis=1) for t in np.exp(grid)])
    losses = -np.log(np.where(correct, top, 1 - top) + 1e-3).sum(axis=1)
    return float(np.exp(grid[(losses + 2 * grid**2).argmin()]))


class PriorCorrection:
    """An offset for each class's log-probability: the label `shift`, plus a cross-fitted one.

    The second is needed if the model also learned from rows that are not `scored`, as they distort
    its class prior. With `balanced`, a prediction maximizes probability / class share.
    """

    def __init__(self, model: HeldOutProbabilities, scored: Bools, shift: Floats, balanced: bool):
        y, nested = model.y, model.nested
        self._offsets, self.out_of_fold = shift, add_offsets(nested, shift)
        if not scored.all():
            used = scored & ~is_singleton(y)
            self._offsets = shift + fit_prior_offsets(nested[used], y[used])
            for fold in np.unique(model.folds):
                test = model.folds == fold
                offsets = shift + fit_prior_offsets(nested[used & ~test], y[used & ~test])
                self.out_of_fold[test] = add_offsets(nested[test], offsets)
        shares = np.average(self.out_of_fold, axis=0, weights=np.exp(shift[y]) * scored)
        self._divisors = shares + 1e-9 if balanced else 1.0

        codes = (self.out_of_fold / self._divisors).argmax(axis=1)
        optimistic = (self.predict(model.in_sample) == y) | is_singleton(y)
        self.predictions = Predictions(codes[scored], optimistic[scored])

    def __call__(self, probabilities: Floats) -> Floats:
        return add_offsets(probabilities, self._offsets)

    def predict(self, probabilities: Floats) -> Ints:
        return (self(probabilities) / self._divisors).argmax(axis=1)


def add_offsets(probabilities: Floats, offsets: Floats) -> Floats:
    """Add an offset to each class's log-probability, and normalize."""
    return softmax(np.log(probabilities + 1e-300) + offsets, axis=1)


def fit_prior_offsets(probabilities: Floats, y: Ints) -> Floats:
    """The offsets that fit out-of-fold probabilities to their labels, averaged over priors.

    Each prior is weighted by its marginal likelihood (Laplace's approximation), so a small sample
    corrects a class prior that is clearly wrong, and hardly changes a plausible one.
    """
    log_p = np.log(probabilities + 1e-12)
    counts = np.bincount(y, minlength=log_p.shape[1])
    offsets, fits, likelihoods = np.zeros(len(counts)), [], []
    for variance in np.square(OFFSET_PRIORS):
        for _ in range(NEWTON_STEPS):
            p = softmax(log_p + offsets, axis=1)
            hessian = variance * (np.diag(p.sum(axis=0)) - p.T @ p) + np.eye(len(counts))
            step = np.linalg.solve(hessian, variance * (counts - p.sum(axis=0)) - offsets)
            offsets = offsets + step / max(1, 2 * np.abs(step).max())  # damped
        fit = log_softmax(log_p + offsets, axis=1)[np.arange(len(y)), y].sum()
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
    """A Bayesian logistic regression that predicts correctness from the class and its log-odds.

    Predictions of a class with few labels are overconfident, and too few to reveal it. So their
    log-odds are discounted first, and all are lowered by half their posterior standard deviation.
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
        target = expit(log_odds - np.clip(log_odds, 0, deviation / 2))[:, None]
        top, uniform = probabilities.max(axis=1, keepdims=True), 1 / probabilities.shape[1]
        own_weight = np.clip((target - uniform) / (top - uniform + 1e-12), 1e-3, 1)
        one_hot_weight = np.clip((target - top) / (1 - top + 1e-12), 0, 1)
        one_hot = np.eye(probabilities.shape[1])[probabilities.argmax(axis=1)]
        flattened = uniform + own_weight * (probabilities - uniform)
        return (1 - one_hot_weight) * flattened + one_hot_weight * one_hot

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


def cross_fit_top_label(
    probabilities: Floats, y: Ints, folds: Ints, weights: Floats, n_labels: Ints
) -> tuple[TopLabelCalibration, Floats]:
    """The calibration fitted to all rows, and each row as calibrated by the other folds."""

    def fit(train: Bools) -> TopLabelCalibration:
        train = train & (weights > 0) & ~is_singleton(y)
        # Importance weights must sum to their effective sample size (Kish).
        scale = weights[train].sum() / max(weights[train] @ weights[train], 1e-12)
        return TopLabelCalibration(probabilities[train], y[train], scale * weights[train], n_labels)

    calibrated = np.empty_like(probabilities)
    for fold in np.unique(folds):
        calibrated[folds == fold] = fit(folds != fold)(probabilities[folds == fold])
    return fit(weights > 0), calibrated


def shrink(probabilities: Floats, weight: Floats | float) -> Floats:
    """Mix with equal probabilities, which get this weight."""
    return (1 - weight) * probabilities + weight / probabilities.shape[1]


def shrinkage_without_estimate(withheld_code: str, n_scored: int) -> float:
    """The weight of equal probabilities where there is no accuracy estimate.

    A weight of one half limits the confidence to 0.75 for two classes. It then only ranks the rows.
    """
    if withheld_code == "too_few_labels":
        # By Laplace's rule of succession, n labels support (n + 1) / (n + 2) between two classes.
        return min(0.5, 2 / (n_scored + 2))
    return 0.5 if withheld_code == "unknown_shares" else 2 / 3


class OutOfDistributionScore:
    """A nearest-neighbor score: 0 among the labeled rows, and nearly 1 far from all of them.

    It is also nearly 1 in a region of `unlabeled` rows that `n_random` random labels would hardly
    have missed. Out-of-fold predictions say nothing about the accuracy in either case. The score is
    the weight of equal probabilities in a row's confidence. Above 0.5, the row is reported as
    unlike any labeled row.
    """

    def __init__(self, labeled: Floats, unlabeled: Floats, n_random: int):
        distinct = np.unique(labeled, axis=0)
        self._labeled, self._radius = _nearest_neighbor(distinct), 1.0
        if len(distinct) > 1:
            spacing = np.quantile(self._labeled.kneighbors()[0], 0.95)
            self._radius = max(1.5 * spacing, np.sqrt(distinct.var(axis=0).sum()), 1e-6)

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
