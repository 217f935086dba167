"""Labeling a data set: an answer for each row, and a report on how far to trust them."""

import warnings
from dataclasses import dataclass

import numpy as np

from stsemi.algorithms.auto import AutoSelfTraining
from stsemi.algorithms.suggest import suggest_rows
from stsemi.arrays import Bools, Floats, Ints
from stsemi.data.dataset import Dataset
from stsemi.data.read.provenance import Origin
from stsemi.errors import InputError
from stsemi.labeling.filling import CONFIDENCE_DIGITS
from stsemi.labeling.predict import predict
from stsemi.labeling.report import Findings, Report
from stsemi.labeling.settings import Settings


@dataclass(frozen=True)
class Labeling:
    """What became of each row of a data set. Classes are places in its `classes`."""

    #: Each row's `Origin`. A blank row that is AUDIT or SUGGESTED waits for the user's label.
    origins: Ints
    #: The class to fill in, or -1 for a row that has a label or stays blank.
    predicted: Ints
    #: The given class or the model's answer, and its confidence.
    guess: Ints
    confidence: Floats
    #: Plain values only, ready for JSON.
    report: Report


def label_dataset(
    data: Dataset, settings: Settings, origins: Ints | None = None, own: Bools | None = None
) -> Labeling:
    """Fill in the blank labels of `data`.

    `origins` are those of an earlier labeling, if there was one. Rows that are not `own` are
    labeled ones of another table. The report calls a row by its position.
    """
    if settings.text_model is not None and "text" not in data.rich.values():
        raise InputError("`text_model` has nothing to read, as no column is text; leave it out")
    blank = data.y < 0
    origins = np.full(len(blank), Origin.GIVEN) if origins is None else origins
    # An audit row waits until it is labeled. A suggestion that was passed over lapses.
    origins = np.where(blank & (origins != Origin.AUDIT), Origin.GIVEN, origins)
    audit = origins == Origin.AUDIT
    origins[_draw_audit(blank & ~audit, settings)] = Origin.AUDIT

    frame = data.typed(data.X)
    with warnings.catch_warnings():
        # scikit-learn takes few labels a class for a continuous target, which the reader refuses.
        warnings.filterwarnings("ignore", "The number of unique classes", UserWarning)
        auto = AutoSelfTraining(
            settings.seed,
            balanced=settings.balanced,
            text_model=settings.text_model,
            sampling=settings.sampling,
        )
        chosen = np.isin(origins, [Origin.SUGGESTED, Origin.CORRECTED])
        auto.fit(frame, data.y, audit=audit, suggested=chosen)
        prediction = predict(data, frame, auto, settings)
    suggested = np.empty(0, dtype=np.intp)
    if settings.suggest:
        skip = origins == Origin.AUDIT
        suggested = suggest_rows(auto, frame, settings.suggest, settings.seed, skip=skip)
        origins[suggested] = Origin.SUGGESTED

    # The minimum applies to the figure that the user will see.
    confidence = prediction.confidence.round(CONFIDENCE_DIGITS)
    filled = blank & (origins == Origin.GIVEN) & (confidence >= settings.min_confidence)
    own = np.ones_like(blank) if own is None else own
    findings = Findings(data, settings, auto, prediction, origins, filled, suggested, own)
    predicted = np.where(filled, prediction.labels, -1)
    return Labeling(origins, predicted, prediction.labels, confidence, findings.report())


def _draw_audit(open_rows: Bools, settings: Settings) -> Ints:
    rows = np.flatnonzero(open_rows)
    if settings.audit and settings.audit >= len(rows):
        raise InputError(f"`audit` must be less than the {len(rows):,} rows there are to fill in")
    # A stream of its own, unrelated to the draw of the given labels or of an earlier audit.
    rng = np.random.default_rng([settings.seed, len(rows), *b"audit"])
    return rng.choice(rows, settings.audit, replace=False)
