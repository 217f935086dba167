"""Out-of-fold predictions, and the calibration and the estimates that follow from them."""

import logging
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone

from stsemi.algorithms.ensemble.stacking import in_non_singleton_class
from stsemi.algorithms.trust.calibration import (
    TopLabelCalibration,
    correct_prior,
    fit_prior_offsets,
    label_shift_offsets,
)
from stsemi.algorithms.trust.intervals import (
    Estimate,
    Interval,
    Intervals,
    LabelShiftIntervals,
    Predictions,
    RandomSampleIntervals,
    Trust,
)
from stsemi.algorithms.trust.selection_bias import MIN_LABELS, Sample, Withheld
from stsemi.arrays import Bools, Floats, Ints
from stsemi.labels import UNLABELED

#: With unknown class shares, no estimate is given if any share has a wider interval than this.
MAX_WIDTH = 0.4
#: With more labels than this, five folds lose little and cost half as much as ten.
MAX_LABELS_TEN_FOLDS = 200
#: The unlabeled rows that cross-validation predicts to estimate the class shares, at most.
MAX_PREDICTED = 5_000

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OutOfFold:
    """A learner's predictions for the scored rows, with and without the unlabeled rows."""

    model: Predictions
    labeled_only: Predictions
    #: From cross-validation: the same folds' predictions for some unlabeled rows.
    unlabeled: Ints | None = None


@dataclass(frozen=True)
class Assessment:
    """The estimates for the unlabeled rows. The lists have one entry for each class."""

    withheld: Withheld | None
    shares: list[Interval | None]
    precision: list[Interval | None]
    recall: list[Interval | None]
    trust: Trust | None = None
    #: The accuracy of the predictions that reach the minimum confidence.
    accuracy: Estimate | None = None
    balanced_accuracy: Interval | None = None


def assess(
    sample: Sample, intervals: Intervals, predictions: OutOfFold, confident: Bools | None = None
) -> Assessment:
    """Score out-of-fold predictions. Those that are not `confident` count as left unlabeled."""
    y, labels = intervals.y, range(len(intervals.shares))
    everything = np.ones(len(y), dtype=bool)
    confident = everything if confident is None else confident
    model = predictions.model
    kept = Predictions(np.where(confident, model.codes, UNLABELED), model.optimistic & confident)
    recall = [intervals.recall(kept, label) if (y == label).sum() > 1 else None for label in labels]

    width = max(high - low for _, low, high in intervals.shares)
    if not sample.is_random and width > MAX_WIDTH:
        message = (
            "The accuracy depends on how common each class is in the unlabeled rows. The labels "
            "may have been chosen by class, and the model's predictions leave that too uncertain."
        )
        missing: list[Interval | None] = [None for _ in labels]
        return Assessment(Withheld("unknown_shares", message), missing, missing, recall)

    def estimate(predicted: Predictions, among: Bools = everything) -> Estimate:
        value, low, high = intervals.accuracy(predicted, among)
        # Each suggestion may have taken one error out of the unlabeled rows.
        return Estimate(
            value, low, min(high + sample.n_suggested / max(sample.n_unlabeled, 1), 1.0)
        )

    largest = np.full_like(y, np.bincount(y, intervals.weights).argmax())
    baselines = estimate(predictions.labeled_only), estimate(Predictions(largest, largest == y))
    precision = [intervals.precision(kept.codes, label) for label in labels]
    trust = Trust(estimate(model), *baselines, len(y))
    result = Assessment(None, [*intervals.shares], precision, recall, trust)
    if confident.sum() < MIN_LABELS:
        message = (
            f"An estimate takes {MIN_LABELS} scored labels that reach the minimum confidence, "
            f"and {confident.sum()} of {len(y):,} do. Lower the minimum."
        )
        return replace(result, withheld=Withheld("too_few_confident", message))
    balanced = intervals.balanced_accuracy(kept)
    return replace(result, accuracy=estimate(model, confident), balanced_accuracy=balanced)


@dataclass(frozen=True)
class EnsembleProbabilities:
    """An ensemble's probabilities for the held-out rows, from its members' out-of-fold scores."""

    #: With ensemble weights that were fitted without the row. Pessimistic, as labels are missing.
    nested: Floats
    #: With the final weights, which were fitted to these rows. Optimistic.
    in_sample: Floats


class Evidence:
    """Fits an ensemble's prior correction and calibration to its held-out rows, and assesses it.

    Both are cross-fitted, so a row's own label is not used to correct or calibrate that row, except
    through the estimated class shares.

    Attributes
    ----------
    rows, y, probabilities : ndarray
        The held-out rows, their classes, and their calibrated out-of-fold probabilities.
    sample : Sample
        Those of them that are scored.
    class_shares : ndarray of shape (n_classes,)
        Each class's mean probability in the unlabeled rows.
    duplicates : ndarray of shape (n_samples,)
        True for the labeled rows that were dropped as duplicates.
    assessment : Assessment
        The estimates for all unlabeled rows.
    """

    def __init__(
        self,
        rows: Ints,
        folds: Ints,
        codes: Ints,
        duplicates: Bools,
        sample: Sample,
        balanced: bool,
    ):
        self.rows, self.y, self.sample, self.duplicates = rows, codes[rows], sample, duplicates
        self._folds, self._balanced = folds, balanced
        self._n_labels = np.bincount(codes[(codes != UNLABELED) & ~duplicates])
        self._scored = np.isin(rows, sample.rows)
        #: The rows to fit to: the sample, or all if there is no valid one.
        self._fitted = np.ones(len(rows), dtype=bool) if sample.withheld else self._scored

    def fit(
        self,
        model: EnsembleProbabilities,
        labeled_only: EnsembleProbabilities,
        unlabeled: Floats,
        rng: np.random.Generator,
    ) -> Self:
        """`unlabeled` holds the final model's probabilities for random unlabeled rows."""
        sample, scored, y = self.sample, self._scored, self.y[self._scored]
        self._intervals: Intervals | None = None
        shift = np.zeros(len(self._n_labels))
        if not sample.withheld and not sample.is_random:
            # Without the labels' prior, the probabilities of rare classes count as much as others.
            uniform = -np.log(self._n_labels)
            both = correct_prior(model.nested[scored], uniform), correct_prior(unlabeled, uniform)
            self._intervals = LabelShiftIntervals(y, *both, sample.n_unlabeled, rng)
            shift = label_shift_offsets(y, self._intervals.share_draws)

        self._offsets, self._costs, corrected, predictions = self._correct(model, shift)
        self._predictions = OutOfFold(predictions, self._correct(labeled_only, shift)[3])
        self.probabilities = np.empty_like(corrected)
        for fold in np.unique(self._folds):
            test = self._folds == fold
            self.probabilities[test] = self._calibration(corrected, ~test)(corrected[test])
        self._calibrate = self._calibration(corrected, self._fitted)

        calibrated = self.calibrate(unlabeled)
        self.class_shares = calibrated.mean(axis=0)
        if not sample.withheld and sample.is_random:
            self._intervals = RandomSampleIntervals(
                y, self.probabilities[scored], calibrated, sample.n_unlabeled, sample.n_unanswered
            )
        self.assessment = self.assess()
        return self

    def predict(self, probabilities: Floats) -> Ints:
        """The class codes for the ensemble's probabilities."""
        return (correct_prior(probabilities, self._offsets) / self._costs).argmax(axis=1)

    def calibrate(self, probabilities: Floats) -> Floats:
        """The ensemble's probabilities after prior correction and calibration."""
        return self._calibrate(correct_prior(probabilities, self._offsets))

    @property
    def shrinkage(self) -> float:
        """The weight of uniform probabilities in a confidence that no estimate supports."""
        if (withheld := self.assessment.withheld) is None:
            return 0.0
        # By Laplace's rule of succession, n labels support (n + 1) / (n + 2) between two classes.
        if withheld.code == "too_few_labels":
            return min(0.5, 2 / (len(self.sample.rows) + 2))
        return 0.5 if withheld.code == "unknown_shares" else 2 / 3

    def assess(self, predictions: OutOfFold | None = None, min_confidence: float = 0) -> Assessment:
        """Assess the ensemble, or another learner's `predictions` for the sample.

        Either way, the ensemble gives the confidence and the class shares.
        """
        if self._intervals is None:
            missing: list[Interval | None] = [None] * len(self._n_labels)
            return Assessment(self.sample.withheld, missing, missing, missing)
        predictions = predictions or self._predictions
        codes = predictions.model.codes
        confidence = self.probabilities[self._scored][np.arange(len(codes)), codes]
        if min_confidence:
            confidence += self.shrinkage * (1 / len(self._n_labels) - confidence)
        return assess(self.sample, self._intervals, predictions, confidence >= min_confidence)

    def _correct(
        self, probabilities: EnsembleProbabilities, shift: Floats
    ) -> tuple[Floats, Floats, Floats, Predictions]:
        """The final offsets and class costs, and the out-of-fold probabilities and predictions."""
        nested, offsets = probabilities.nested, shift
        corrected = correct_prior(nested, shift)
        if not self.sample.withheld and not self._scored.all():
            # The model also learned from labels outside the sample, which skew its class balance.
            used = self._scored & in_non_singleton_class(self.y)
            offsets = shift + fit_prior_offsets(nested[used], self.y[used])
            for fold in np.unique(self._folds):
                test = self._folds == fold
                fitted = fit_prior_offsets(nested[used & ~test], self.y[used & ~test])
                corrected[test] = correct_prior(nested[test], shift + fitted)
        costs = np.ones(len(shift))
        if self._balanced:
            weights = np.exp(shift[self.y]) * self._fitted
            costs = np.average(corrected, axis=0, weights=weights) + 1e-9
        in_sample = (correct_prior(probabilities.in_sample, offsets) / costs).argmax(axis=1)
        optimistic = (in_sample == self.y) | ~in_non_singleton_class(self.y)
        codes = (corrected / costs).argmax(axis=1)
        return offsets, costs, corrected, Predictions(codes[self._scored], optimistic[self._scored])

    def _calibration(self, corrected: Floats, among: Bools) -> TopLabelCalibration:
        used = among & self._fitted & in_non_singleton_class(self.y)
        # Importance weights for the shifted classes, scaled to their effective sample size.
        weights = (
            self._intervals.weights[used[self._scored]] if self._intervals else used[used] * 1.0
        )
        weights *= weights.sum() / max(weights @ weights, 1e-12)
        return TopLabelCalibration(corrected[used], self.y[used], weights, self._n_labels)


def out_of_fold_predictions(
    estimator: BaseEstimator, table: NDArray | pd.DataFrame, codes: Ints, used: Ints, scored: Ints
) -> OutOfFold:
    """Cross-validate on the `scored` rows, which are in random order, training on the `used` rows.

    Each fold's labels are replaced by -1. The baseline is fitted on just the rows with a label.
    """
    by_class = scored[np.argsort(codes[scored], kind="stable")]  # stratifies the folds
    unlabeled = np.random.default_rng(0).permutation(used[codes[used] == UNLABELED])[:MAX_PREDICTED]
    n_folds = 10 if len(scored) <= MAX_LABELS_TEN_FOLDS else 5
    model, labeled_only = codes.copy(), codes.copy()
    for fold in range(n_folds):
        visible = codes.copy()
        visible[by_class[fold::n_folds]] = UNLABELED
        labeled = used[visible[used] != UNLABELED]
        test = np.r_[by_class[fold::n_folds], unlabeled[fold::n_folds]]
        for predicted, train in ((model, used), (labeled_only, labeled)):
            if np.ptp(visible[labeled]) == 0:
                predicted[test] = visible[labeled[0]]
            else:
                fitted = clone(estimator).fit(table.take(train, axis=0), visible[train])
                predicted[test] = fitted.predict(table.take(test, axis=0))
        _log.info("estimating accuracy: %d%%", 100 * (fold + 1) / n_folds)
    is_singleton = np.bincount(codes[codes != UNLABELED])[codes[scored]] == 1
    ours, baseline = (
        Predictions(predicted[scored], (predicted == codes)[scored] | is_singleton)
        for predicted in (model, labeled_only)
    )
    return OutOfFold(ours, baseline, model[unlabeled])
