"""Predicting a data set's blank labels, with a confidence for each."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.utils import gen_batches

from stsemi.algorithms.auto import AutoSelfTraining
from stsemi.algorithms.trust.out_of_fold import Assessment, out_of_fold_predictions
from stsemi.arrays import Floats, Ints
from stsemi.data.dataset import Dataset
from stsemi.encoding import Encoder
from stsemi.experiment.registry import make_algorithm
from stsemi.labeling.settings import AUTO, Settings

#: An algorithm other than auto learns from at most this many unlabeled rows.
MAX_UNLABELED = 5_000
_BATCH_ROWS = 20_000

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prediction:
    """A class and a confidence for every row. A given label has confidence 1."""

    labels: Ints
    confidence: Floats
    #: The estimated accuracy and the figures for each class, or the reason why there are none.
    assessment: Assessment
    #: How many unlabeled rows the algorithm was given to learn from.
    unlabeled_used: int


def predict(
    data: Dataset, frame: pd.DataFrame, auto: AutoSelfTraining, settings: Settings
) -> Prediction:
    """Predict the unlabeled rows with the chosen algorithm. `auto` was fitted on `frame`."""
    evidence = auto.evidence_
    if settings.algorithm == AUTO:
        used = int((auto.labeled_iter_ > 0).sum())
        assessment = evidence.assess(min_confidence=settings.min_confidence)
        return Prediction(auto.transduction_, auto.confidence_, assessment, used)

    blank = np.flatnonzero(data.y < 0)
    offered = np.random.default_rng(settings.seed).permutation(blank)[:MAX_UNLABELED]
    rows = np.union1d(np.flatnonzero((data.y >= 0) & ~evidence.duplicates), offered)
    algorithm = make_algorithm(settings.algorithm, settings.classifier, settings.seed)
    model = make_pipeline(Encoder("standard"), algorithm)
    out_of_fold = None
    if not evidence.sample.withheld:
        out_of_fold = out_of_fold_predictions(model, frame, data.y, rows, evidence.sample.rows)
    assessment = evidence.assess(out_of_fold, settings.min_confidence)
    model.fit(frame.iloc[rows], data.y[rows])

    labels, confidence = data.y.copy(), np.ones(len(data.y))
    for batch in gen_batches(len(blank), _BATCH_ROWS):
        asked = blank[batch]
        labels[asked] = model.predict(frame.iloc[asked])
        # Self-trained models are overconfident, and some give no probabilities. Those of auto are
        # calibrated out of fold, so they serve as the confidence in any algorithm's predictions.
        probabilities = auto.predict_proba(frame.iloc[asked])
        confidence[asked] = probabilities[np.arange(len(asked)), labels[asked]]
        _log.info("labeling: %d%%", 100 * batch.stop / len(blank))
    return Prediction(labels, confidence, assessment, len(offered))
