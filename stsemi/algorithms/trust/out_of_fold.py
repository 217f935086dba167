"""From out-of-fold predictions to accuracy estimates, for the ensemble or any other estimator."""

import logging
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone

from stsemi.algorithms.ensemble.stacking import is_singleton
from stsemi.algorithms.trust import calibration
from stsemi.algorithms.trust.calibration import HeldOutProbabilities, PriorCorrection, add_offsets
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

#: With unknown sampling, there is no estimate if any class share has a wider interval than this.
MAX_SHARE_WIDTH = 0.4
#: With more labels than this, five folds lose little and cost half as much as ten.
MAX_LABELS_TEN_FOLDS = 200
#: Cross-validation predicts at most this many unlabeled rows, to estimate the class shares.
MAX_PREDICTED = 5_000

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OutOfFold:
    """An estimator's predictions for the scored rows, fitted with and without unlabeled rows."""

    model: Predictions
    labeled_only: Predictions
    #: From cross-validation: the same folds' predictions for some unlabeled rows.
    unlabeled: Ints | None = None


@dataclass(frozen=True)
class Assessment:
    """The estimates for the unlabeled rows. The dicts are by class code, and omit unknown ones."""

    withheld: Withheld | None
    recall: dict[int, Interval] = field(default_factory=dict)
    precision: dict[int, Interval] = field(default_factory=dict)
    shares: dict[int, Interval] = field(default_factory=dict)
    trust: Trust | None = None
    #: The accuracy of the predictions that reach the minimum confidence.
    accuracy: Estimate | None = None
    balanced_accuracy: Interval | None = None


def assess(
    sample: Sample, intervals: Intervals, predictions: OutOfFold, confident: Bools | None = None
) -> Assessment:
    """Score out-of-fold predictions. Those that are not `confident` count as abstentions.

    Recall does not depend on the class shares, so it is given even if they are too uncertain for
    the other figures. A class with only one scored label has no recall.
    """
    y, model = intervals.y, predictions.model
    all_rows = np.ones(len(y), dtype=bool)
    confident = all_rows if confident is None else confident
    kept = Predictions(np.where(confident, model.codes, UNLABELED), model.optimistic & confident)
    recall = {label: intervals.recall(kept, label) for label in set(y[~is_singleton(y)])}

    share_width = max(high - low for _, low, high in intervals.shares)
    if not sample.is_random and share_width > MAX_SHARE_WIDTH:
        message = (
            "The accuracy depends on how common each class is in the unlabeled rows. The labels "
            "may have been chosen by class, and the model's predictions leave that too uncertain."
        )
        return Assessment(Withheld("unknown_shares", message), recall)

    def estimate(predicted: Predictions, subset: Bools = all_rows) -> Estimate:
        value, low, high = intervals.accuracy(predicted, subset)
        # Each suggestion may have taken one error out of the unlabeled rows.
        high += sample.n_suggested / max(sample.n_unlabeled, 1)
        return Estimate(value, low, min(high, 1.0))

    majority = np.full_like(y, np.bincount(y, intervals.weights).argmax())
    baselines = estimate(predictions.labeled_only), estimate(Predictions(majority, majority == y))
    trust = Trust(estimate(model), *baselines, len(y))
    predicted_classes = set(model.codes[confident])
    precision = {label: intervals.precision(kept.codes, label) for label in predicted_classes}
    result = Assessment(None, recall, precision, dict(enumerate(intervals.shares)), trust)
    if confident.sum() < MIN_LABELS:
        message = (
            f"An estimate needs {MIN_LABELS} scored labels that reach the minimum confidence, "
            f"and {confident.sum()} of {len(y):,} do. Lower the minimum."
        )
        return replace(result, withheld=Withheld("too_few_confident", message))
    balanced = intervals.balanced_accuracy(kept)
    return replace(result, accuracy=estimate(model, confident), balanced_accuracy=balanced)


@dataclass(eq=False, repr=False)
class Evidence:
    """An ensemble's calibration and accuracy estimate, fitted to its out-of-fold predictions."""

    #: The rows with an out-of-fold prediction, and those of them that the estimate is based on.
    rows: Ints
    sample: Sample
    #: The number of training labels in each class.
    n_labels: Ints
    #: True for the labeled rows of the table that were dropped as duplicates.
    duplicates: Bools
    #: The weight of equal probabilities in the confidence. It is 0 if there is an estimate.
    shrinkage: float = 0.0

    def fit(
        self,
        model: HeldOutProbabilities,
        labeled_only: HeldOutProbabilities,
        unlabeled: Floats,
        balanced: bool,
        rng: np.random.Generator,
    ) -> Self:
        """Calibrate and assess `model`. `unlabeled` has its probabilities for a random sample."""
        sample, self.y = self.sample, model.y
        # Without a valid sample there is no estimate, and all held-out rows are used to calibrate.
        self._scored = scored = np.isin(self.rows, self.rows if sample.withheld else sample.rows)
        self._intervals: Intervals | None = None
        self._inverse_temperature = model.inverse_temperature()
        model, labeled_only = (p.scaled(self._inverse_temperature) for p in (model, labeled_only))
        unlabeled = calibration.temperature_scale(unlabeled, self._inverse_temperature)

        # Labels that may have been chosen by class need an estimate of the true class shares.
        shift, weights = np.zeros(len(self.n_labels)), scored.astype(float)
        if not sample.withheld and not sample.is_random:
            # Under a uniform prior, the probabilities of rare classes count as much as others.
            uniform = -np.log(self.n_labels)
            both = add_offsets(model.nested[scored], uniform), add_offsets(unlabeled, uniform)
            self._intervals = LabelShiftIntervals(self.y[scored], *both, sample.n_unlabeled, rng)
            shift = calibration.label_shift_offsets(self.y[scored], self._intervals.share_draws)
            weights[scored] = self._intervals.weights

        self._prior = PriorCorrection(model, scored, shift, balanced)
        baseline = PriorCorrection(labeled_only, scored, shift, balanced)
        self._predictions = OutOfFold(self._prior.predictions, baseline.predictions)
        # `probabilities` are those of the held-out rows, calibrated out of fold.
        self._top_label, self.probabilities = calibration.cross_fit_top_label(
            self._prior.out_of_fold, self.y, model.folds, weights, self.n_labels
        )
        unlabeled = self._top_label(self._prior(unlabeled))
        self.class_shares = unlabeled.mean(axis=0)

        if not sample.withheld and sample.is_random:
            sizes = sample.n_unlabeled, sample.n_unanswered
            self._intervals = RandomSampleIntervals(
                self.y[scored], self.probabilities[scored], unlabeled, *sizes
            )
        self.assessment = self.assess()
        if withheld := self.assessment.withheld:
            self.shrinkage = calibration.shrinkage_without_estimate(withheld.code, len(sample.rows))
        return self

    def predict(self, probabilities: Floats) -> Ints:
        """The class codes for the ensemble's probabilities."""
        scaled = calibration.temperature_scale(probabilities, self._inverse_temperature)
        return self._prior.predict(scaled)

    def calibrate(self, probabilities: Floats, out_of_distribution: Floats) -> Floats:
        """Apply all steps of the calibration to the ensemble's probabilities."""
        scaled = calibration.temperature_scale(probabilities, self._inverse_temperature)
        calibrated = calibration.shrink(self._top_label(self._prior(scaled)), self.shrinkage)
        return calibration.shrink(calibrated, out_of_distribution[:, None])

    def assess(self, predictions: OutOfFold | None = None, min_confidence: float = 0) -> Assessment:
        """Assess the ensemble, or another estimator's `predictions` for the sample.

        In both cases, the confidence and the class shares come from the ensemble.
        """
        if self._intervals is None:
            return Assessment(self.sample.withheld)
        predictions = predictions or self._predictions
        probabilities = calibration.shrink(self.probabilities[self._scored], self.shrinkage)
        confidence = probabilities[np.arange(len(probabilities)), predictions.model.codes]
        return assess(self.sample, self._intervals, predictions, confidence >= min_confidence)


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
    ours, baseline = (
        Predictions(predicted[scored], ((predicted == codes) | is_singleton(codes))[scored])
        for predicted in (model, labeled_only)
    )
    return OutOfFold(ours, baseline, model[unlabeled])
