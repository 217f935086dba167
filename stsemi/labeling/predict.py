"""Predicting a data set's blank labels, with a confidence for each."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.utils import gen_batches

from stsemi.algorithms.auto import AutoSelfTraining
from stsemi.algorithms.trust.cross_validation import held_out_answers
from stsemi.algorithms.trust.estimates import Answers, Trust
from stsemi.arrays import Floats, Ints
from stsemi.data.dataset import Dataset
from stsemi.encoding import Encoder
from stsemi.experiment.registry import make_algorithm
from stsemi.labeling.settings import AUTO, Settings

#: The unlabeled rows that an algorithm other than auto learns from, at most.
MAX_UNLABELED = 5_000
_BATCH_ROWS = 20_000

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prediction:
    """A class and a confidence for every row. A given label has confidence 1."""

    labels: Ints
    confidence: Floats
    #: The answers for auto's sample of labeled rows, and their score. None if it gives no estimate.
    held_out: Answers | None
    trust: Trust | None
    #: How many unlabeled rows were offered for learning.
    unlabeled_used: int


def predict(
    data: Dataset, frame: pd.DataFrame, auto: AutoSelfTraining, settings: Settings
) -> Prediction:
    """Answer for the unlabeled rows by the chosen algorithm. `auto` was fitted on `frame`."""
    evidence = auto.evidence_
    if settings.algorithm == AUTO:
        used = int((auto.labeled_iter_ > 0).sum())
        held_out = evidence.answers if auto.trust_ else None
        return Prediction(auto.transduction_, auto.confidence_, held_out, auto.trust_, used)

    blank = np.flatnonzero(data.y < 0)
    offered = np.random.default_rng(settings.seed).permutation(blank)[:MAX_UNLABELED]
    rows = np.union1d(np.flatnonzero((data.y >= 0) & ~evidence.copies), offered)
    algorithm = make_algorithm(settings.algorithm, settings.classifier, settings.seed)
    model = make_pipeline(Encoder("standard"), algorithm)
    held_out, trust, sample = None, None, evidence.judged.sample
    if not sample.reasons:
        held_out, labeled_only = held_out_answers(model, frame, data.y, rows, sample.rows)
        trust = sample.tally.trust(held_out, labeled_only)
    model.fit(frame.iloc[rows], data.y[rows])

    labels, confidence = data.y.copy(), np.ones(len(data.y))
    for batch in gen_batches(len(blank), _BATCH_ROWS):
        asked = blank[batch]
        labels[asked] = model.predict(frame.iloc[asked])
        # A self-trained model is sure of its own mistakes, and some give no probabilities.
        # auto's are calibrated on held-out labels, so it rates the other algorithm's answers.
        probabilities = auto.predict_proba(frame.iloc[asked])
        confidence[asked] = probabilities[np.arange(len(asked)), labels[asked]]
        _log.info("labeling: %d%%", 100 * batch.stop / len(blank))
    return Prediction(labels, confidence, held_out, trust, len(offered))
