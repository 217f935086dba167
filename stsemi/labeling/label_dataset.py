"""Labeling a data set: a prediction for each row, and a report on how far to trust them."""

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
from stsemi.labeling.report import USUAL_AUDIT, Findings, Report, report_without_model
from stsemi.labeling.settings import Settings


@dataclass(frozen=True)
class Labeling:
    """The result for each row of a data set. A class is an index into its `classes`."""

    #: Each row's `Origin`. A blank row that is AUDIT or SUGGESTED waits for the user's label.
    origins: Ints
    #: The class to fill in, or -1 for a row that has a label or stays blank.
    predicted: Ints
    #: The given class or the model's prediction, and its confidence; -1 and NaN without a model.
    guess: Ints
    confidence: Floats
    #: Plain values only, ready for JSON.
    report: Report


def label_dataset(
    data: Dataset, settings: Settings, origins: Ints | None = None, own: Bools | None = None
) -> Labeling:
    """Fill in the blank labels of `data`.

    `origins` come from an earlier labeling, if there was one. Rows that are not `own` are labeled
    rows of another table. The report identifies a row by its position. With fewer than two
    classes no model is fitted, and only the audit is drawn.
    """
    if settings.text_model is not None and "text" not in data.rich.values():
        raise InputError("no column holds text, so `text_model` has no use; leave it out")
    blank = data.y < 0
    origins = np.full(len(blank), Origin.GIVEN) if origins is None else origins
    own = np.ones_like(blank) if own is None else own
    # An audit row stays marked until it is labeled. A suggested row that was skipped does not.
    origins = np.where(blank & (origins != Origin.AUDIT), Origin.GIVEN, origins)
    audit = origins == Origin.AUDIT
    origins[_draw_audit(blank & ~audit, settings)] = Origin.AUDIT
    if len(data.classes) < 2:
        return _first_sample(data, settings, origins, own)

    frame = data.spelled_out(data.X)
    with warnings.catch_warnings():
        # scikit-learn suspects a continuous target here, but the reader has ruled that out.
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

    # The minimum applies to the rounded figure that the user will see.
    confidence = prediction.confidence.round(CONFIDENCE_DIGITS)
    filled = blank & (origins == Origin.GIVEN) & (confidence >= settings.min_confidence)
    findings = Findings(data, settings, auto, prediction, origins, filled, suggested, own)
    predicted = np.where(filled, prediction.labels, -1)
    return Labeling(origins, predicted, prediction.labels, confidence, findings.report())


def _first_sample(data: Dataset, settings: Settings, origins: Ints, own: Bools) -> Labeling:
    """The result for a table without labels, or with one class: only the audit rows are marked."""
    report = report_without_model(data, settings, origins, own)
    found = f"has only one class, {data.classes[0]!r}" if data.classes else "has no labels"
    problem = f"the target {found}, and a model needs labels of at least two classes"
    if not settings.audit:
        if waiting := report["audit"]["waiting"]:
            raise InputError(
                f"{problem}. Label the {len(waiting):,} blank rows marked 'audit' first"
            )
        size = min(USUAL_AUDIT, report["counts"]["blank"] // 2)
        advice = f"use `audit={size}` to draw random rows to label" if size else "label more rows"
        raise InputError(f"{problem}. To get them, {advice}")
    if settings.suggest:
        raise InputError(f"{problem}. Leave out `suggest` until you have labeled the audit rows")
    confidence = np.where(data.y < 0, np.nan, 1.0)
    return Labeling(origins, np.full_like(data.y, -1), data.y, confidence, report)


def _draw_audit(open_rows: Bools, settings: Settings) -> Ints:
    rows = np.flatnonzero(open_rows)
    if settings.audit and settings.audit >= len(rows):
        raise InputError(f"`audit` must be less than the {len(rows):,} rows that are blank")
    # A separate random stream, independent of the choice of the given labels or an earlier audit.
    rng = np.random.default_rng([settings.seed, len(rows), *b"audit"])
    return rng.choice(rows, settings.audit, replace=False)
