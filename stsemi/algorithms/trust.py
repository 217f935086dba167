"""How far to trust a model, estimated from labeled rows that it was not shown."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import binomtest
from sklearn.base import BaseEstimator, clone
from sklearn.utils import check_consistent_length, check_random_state

from stsemi.algorithms.base import Seed
from stsemi.arrays import Ints
from stsemi.labels import UNLABELED, encode_labels

MIN_LABELS = 10
#: With more labels than this, five folds lose little and cost half as much as ten.
FEW_LABELS = 200


@dataclass(frozen=True)
class Estimate:
    """An accuracy between 0 and 1, with its 95% interval."""

    accuracy: float
    low: float
    high: float

    @classmethod
    def of(cls, answers: Ints, truth: Ints, at_best: int = 0) -> "Estimate":
        """Score held-out answers. A hopeful count of right ones can raise the upper end alone."""
        n = len(truth)
        # Hiding a label tips the class balance against it, so a learner with nothing else to go on
        # misses every time. On new rows it would do as well as its answers do when shuffled.
        by_chance = np.bincount(truth, minlength=answers.max() + 1)[answers].sum() // n
        right = int(max((answers == truth).sum(), by_chance))
        return cls(right / n, _wilson(right, n)[0], _wilson(max(right, at_best), n)[1])


@dataclass(frozen=True)
class Trust:
    """Accuracy to expect on unlabeled rows, if the labeled rows are a random sample of all rows."""

    model: Estimate
    #: The same learner without the unlabeled rows.
    labeled_only: Estimate
    #: Always answering the most frequent class.
    majority: Estimate
    #: How many labeled rows the estimates rest on.
    n_held_out: int

    @classmethod
    def of(cls, codes: Ints, model: Estimate, labeled_only: Estimate) -> "Trust":
        """Add the majority's estimate, from the true classes of the held-out rows."""
        majority = Estimate.of(np.full_like(codes, np.bincount(codes).argmax()), codes)
        return cls(model, labeled_only, majority, len(codes))


def can_estimate(codes: Ints) -> bool:
    """Whether there are enough labels, and most of them leave one of their class when hidden."""
    return len(codes) >= MIN_LABELS and bool(2 * (np.bincount(codes) == 1).sum() < len(codes))


def cross_validated_trust(
    estimator: BaseEstimator, X: ArrayLike, y: ArrayLike, random_state: Seed = None
) -> Trust | None:
    """Estimate any semi-supervised classifier's accuracy, or give None with too few labels.

    Each fold's labels are replaced by -1 and a clone is fitted on all rows. For the labeled-only
    estimate, another clone is fitted on just the rows that kept their label.
    """
    _, codes = encode_labels(y)
    table = X if isinstance(X, pd.DataFrame) else np.asarray(X)
    check_consistent_length(table, codes)
    labeled = check_random_state(random_state).permutation(np.flatnonzero(codes != UNLABELED))
    if not can_estimate(codes[labeled]):
        return None

    # Dealing class by class spreads even a rare class over the folds.
    labeled = labeled[np.argsort(codes[labeled], kind="stable")]
    n_folds = 10 if len(labeled) <= FEW_LABELS else 5
    model, labeled_only = codes.copy(), codes.copy()
    for fold in range(n_folds):
        hidden = labeled[fold::n_folds]
        shown = codes.copy()
        shown[hidden] = UNLABELED
        kept = np.flatnonzero(shown != UNLABELED)
        if np.ptp(shown[kept]) == 0:
            model[hidden] = labeled_only[hidden] = shown[kept[0]]
            continue
        asked = table.take(hidden, axis=0)
        model[hidden] = clone(estimator).fit(table, shown).predict(asked)
        alone = clone(estimator).fit(table.take(kept, axis=0), shown[kept])
        labeled_only[hidden] = alone.predict(asked)
        logging.getLogger(__name__).info("estimating accuracy: %d%%", 100 * (fold + 1) / n_folds)
    estimates = (Estimate.of(answers[labeled], codes[labeled]) for answers in (model, labeled_only))
    return Trust.of(codes[labeled], *estimates)


def _wilson(right: int, n: int) -> tuple[float, float]:
    interval = binomtest(right, n).proportion_ci(method="wilson")
    return float(interval.low), float(interval.high)
