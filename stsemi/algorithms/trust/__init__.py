"""Estimating a semi-supervised classifier's accuracy on the unlabeled rows, and calibrating it."""

import logging

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.utils import check_consistent_length, check_random_state

from stsemi.algorithms.base import Seed
from stsemi.algorithms.ensemble.features import FeatureTransformer
from stsemi.algorithms.trust.intervals import (
    Estimate,
    LabelShiftIntervals,
    RandomSampleIntervals,
    Trust,
)
from stsemi.algorithms.trust.out_of_fold import assess, out_of_fold_predictions
from stsemi.algorithms.trust.selection_bias import (
    MAX_COMPARED,
    LabelSources,
    SelectionBiasTest,
    select_sample,
    shuffled_rows,
    surplus_duplicates,
)
from stsemi.encoding import Columns
from stsemi.labels import encode_labels

__all__ = ["Estimate", "Trust", "cross_validated_trust"]

_log = logging.getLogger(__name__)


def cross_validated_trust(
    estimator: BaseEstimator,
    X: ArrayLike,
    y: ArrayLike,
    random_state: Seed = None,
    *,
    audit: ArrayLike | None = None,
    suggested: ArrayLike | None = None,
    sampling: str = "unknown",
) -> Trust | None:
    """Estimate any semi-supervised classifier's accuracy on the unlabeled rows by cross-validation.

    Parameters
    ----------
    estimator : estimator
        A classifier that takes -1 in `y` as unlabeled. It is cloned for each fold.
    X, y : array-like
        All rows and their labels. The integer -1 marks an unlabeled row.
    random_state : int, RandomState or None, default=None
        Controls the folds, the selection-bias test and the bootstrap.
    audit, suggested : array-like of bool, optional
        As in `AutoSelfTraining.fit`.
    sampling : {"unknown", "random"}, default="unknown"
        As in `AutoSelfTraining`.

    Returns
    -------
    Trust or None
        The estimates `model`, `labeled_only` and `majority`, each with `accuracy`, `low` and
        `high`. None if the labels are too few, are not representative, or leave the class shares
        too uncertain. The reason is then logged.
    """
    classes, codes = encode_labels(y)
    table = X if isinstance(X, pd.DataFrame) else np.asarray(X)
    check_consistent_length(table, codes)
    sources = LabelSources.from_masks(codes, audit, suggested, sampling)
    rng = np.random.default_rng(check_random_state(random_state).randint(2**31))

    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(np.reshape(table, (len(codes), -1)))
    with config_context(transform_output="default"):
        columns = Columns(frame)
        duplicates = surplus_duplicates(columns.numbers(frame), codes, sources.given)
        labeled, unlabeled = shuffled_rows(codes, duplicates, sources.audit, rng)
        held_out = labeled[:MAX_COMPARED]
        compared = frame.take(np.r_[held_out, unlabeled[:MAX_COMPARED]])
        test = SelectionBiasTest(frame, columns, codes, FeatureTransformer(compared, columns), rng)
        sample = select_sample(held_out, sources, test)
    if sample.withheld:
        _log.warning("%s", sample.withheld.message)
        return None

    used = np.flatnonzero(~duplicates)
    predictions = out_of_fold_predictions(estimator, table, codes, used, sample.rows)
    one_hot = np.eye(len(classes))
    scored = one_hot[predictions.model.codes]
    others = one_hot[predictions.unlabeled] if sample.n_unlabeled else scored
    data = codes[sample.rows], scored, others, sample.n_unlabeled
    if sample.is_random:
        result = assess(sample, RandomSampleIntervals(*data, sample.n_unanswered), predictions)
    else:
        result = assess(sample, LabelShiftIntervals(*data, rng), predictions)
    if result.withheld:
        _log.warning("%s", result.withheld.message)
    return result.trust
