"""Labeling a table that was read from a file or a DataFrame.

Labeling a data set: a prediction for each row, and a report on how far to trust them.

Predicting a data set's blank labels, with a confidence for each.
"""

import logging
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.utils import gen_batches

from stsemi.algorithms.auto import AutoSelfTraining
from stsemi.algorithms.suggest import suggest_rows
from stsemi.algorithms.trust.out_of_fold import out_of_fold_predictions
from stsemi.arrays import Bools, Floats, Ints
from stsemi.data.dataset import KIND_WORDS, Dataset
from stsemi.data.options import ReadOptions
from stsemi.data.read.added_columns import SUFFIXES, Origin, origins
from stsemi.data.read.table import Table, quoted, tidy
from stsemi.data.read.target import find_target
from stsemi.data.read.to_dataset import to_dataset
from stsemi.encoding import Encoder
from stsemi.errors import InputError
from stsemi.experiment.methods import make_algorithm
from stsemi.labeling.learn_from import Joined, join
from stsemi.labeling.new_columns import CONFIDENCE_DIGITS, Filling
from stsemi.labeling.report import (
    AUTO,
    USUAL_AUDIT,
    Findings,
    Prediction,
    Report,
    Settings,
    report_without_model,
)
from stsemi.labeling.write import check_added_columns

#: An algorithm other than auto learns from at most this many unlabeled rows.
MAX_UNLABELED = 5_000
_BATCH_ROWS = 20_000

_log = logging.getLogger(__name__)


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


class Numbered(NamedTuple):
    """A table, and the number by which the report identifies each row."""

    table: Table
    numbers: Ints


def target_of(table: Table, options: ReadOptions) -> int:
    """The column to fill in, which is never guessed."""
    if options.target is None and table.format != "keel":
        raise table.error("name the column to fill in with `target`")
    return find_target(table, options)


def label_table(
    to_fill: Numbered,
    options: ReadOptions,
    settings: Settings,
    note: Callable[[str], None],
    learned: Numbered | None = None,
    check: Callable[[Filling], None] | None = None,
) -> tuple[Filling, Report]:
    """Learn from the table's labels, and from those of `learned`.

    `check` is called before the fit with placeholder answers, to test that they can be written.
    """
    joined = _read(to_fill.table, learned, options, settings)
    table, target, data, own = joined.table, joined.target, joined.data, joined.own
    for line in _describe(joined, learned):
        note(line)
    if (data.y >= 0).all():
        raise table.error(
            f"there is nothing to fill in: every row has a label in {table.name(target)!r}. If "
            f"one of {quoted(data.classes)} means no label, name it with `unlabeled`"
        )
    trial = Filling.trial(
        table, target, data.y[own], joined.spellings, target == len(to_fill.table.header)
    )
    if check:
        check(trial)
    done = label_dataset(data, settings, joined.origins, own)
    filling = replace(
        trial,
        origins=done.origins[own],
        predicted=done.predicted[own],
        guess=done.guess[own],
        confidence=done.confidence[own],
    )

    report = done.report
    for entry in (*report["suggested"], *report["doubtful"]):
        source, place, labels_at = to_fill, joined.places[entry["row"]], target
        if learned and not own[entry["row"]]:
            source, labels_at = learned, target_of(learned.table, options)
            entry["file"] = str(learned.table.path)
        entry["row"] = int(source.numbers[place])
        # This cell, often an id, helps the user to find the row.
        entry["first_cell"] = str(source.table.columns[int(labels_at == 0)][place]).strip()
    report["audit"]["waiting"] = to_fill.numbers[joined.places[report["audit"]["waiting"]]].tolist()
    return filling, report | {
        "replaced": to_fill.numbers[filling.replaced_rows()].tolist(),
        "target": table.name(target),
        "left_out": _left_out(joined),
        "learned_from": str(learned.table.path) if learned else None,
    }


def _read(
    table: Table, learned: Numbered | None, options: ReadOptions, settings: Settings
) -> Joined:
    if learned:
        joined = join(table, learned.table, target_of(learned.table, options), options)
        check_added_columns(joined.table, joined.target)
        return joined
    try:
        target = target_of(table, options)
    except InputError as error:
        if not _is_new_name(table, options.target):
            raise
        if not settings.audit:
            advice = "To add it as a new column, and draw the first rows to label, use `audit`"
            raise InputError(f"{error}. {advice}") from None
        table, target = table.with_empty_column(tidy(str(options.target))), len(table.header)
        added = f"there is no column {table.name(target)!r}, so it is added"
        table = replace(table, notes=(*table.notes, added))
    places = np.arange(len(table.lines))
    check_added_columns(table, target)
    data = to_dataset(table, options, needs_classes=False)
    return Joined(table, target, data, origins(table, target), places >= 0, places, ())


def _is_new_name(table: Table, target: int | str | None) -> bool:
    """Whether `target` can name a new column: not a position, a typo or a second header line."""
    name = tidy(str(target or "")).casefold()
    if not name or name.lstrip("-").isdigit() or not table.header_line:
        return False
    # A header of several lines may have the name above or below the line that was read.
    nearby = [cell for row in table.other_rows.values() for cell in row]
    if table.format in ("delimited", "workbook"):
        nearby += [cell for cells in table.columns for cell in cells[:3]]
    is_nearby = any(tidy(cell).casefold() == name for cell in nearby)
    names = [known.casefold() for known in table.header]
    return not is_nearby and not get_close_matches(name, names, cutoff=0.75)


def _describe(joined: Joined, learned: Numbered | None) -> list[str]:
    data, own = joined.data, joined.own
    read = f"Read {own.sum():,} rows, {np.count_nonzero(data.y[own] >= 0):,} of them labeled"
    if learned:
        read += f", and {(~own).sum():,} labeled rows of {learned.table.path}"
    counts = {"number": 0, "category": 0} | Counter(map(str, data.kinds.values()))
    read += "; features: " + ", ".join(f"{n} {KIND_WORDS[kind]}" for kind, n in counts.items())
    left_out = [f"left out {name!r}: {reason}" for name, reason in _left_out(joined).items()]
    return [f"{read}.", *(f"Note: {line}" for line in (*left_out, *data.notes))]


def _left_out(joined: Joined) -> dict[str, str]:
    """The user's own columns that are not used, each with the reason."""
    added = [joined.table.name(joined.target) + suffix for suffix in SUFFIXES]
    return {name: reason for name, reason in joined.data.left_out.items() if name not in added}
