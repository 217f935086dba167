"""The steps of `stsemi label` and `stsemi.label`. Start reading at `label_table`."""

import logging
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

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
from stsemi.data.read import read_table
from stsemi.data.read.added_columns import (
    SUFFIXES,
    AddedColumns,
    Origin,
    check_aligned,
    is_source_column,
    read_added_columns,
)
from stsemi.data.read.frames import frame_table
from stsemi.data.read.table import Table, casefolded, quoted, tidy
from stsemi.data.read.target import find_target
from stsemi.data.read.to_dataset import to_dataset
from stsemi.encoding import Encoder
from stsemi.errors import InputError
from stsemi.experiment.methods import make_algorithm
from stsemi.labeling.learn_from import TrainingTable
from stsemi.labeling.new_columns import CONFIDENCE_DIGITS, NewColumns
from stsemi.labeling.report import (
    AUTO,
    USUAL_AUDIT,
    Prediction,
    Report,
    Settings,
    build_report,
    report_without_model,
)
from stsemi.labeling.write import OutputFile, converted_to

#: An algorithm other than auto learns from at most this many unlabeled rows.
MAX_UNLABELED = 5_000
_BATCH_ROWS = 20_000

_log = logging.getLogger(__name__)


def label_table(
    source: Path | pd.DataFrame,
    learn_from: Path | pd.DataFrame | None,
    options: ReadOptions,
    settings: Settings,
    note: Callable[[str], None],
    out: OutputFile | None = None,
) -> tuple[NewColumns, Report, TrainingTable | None]:
    """Predict the blank labels of `source`, and write a labeled copy to `out` if it is given.

    `note` is called with each message about how the table was read.
    """
    # 1. Read the tables. The target column is added if it does not exist yet.
    table, training = _read(source, options), None
    n_rows, n_columns = len(table.lines), len(table.header)
    row_numbers = out.row_numbers(table) if out else _row_numbers(table)
    if learn_from is None:
        table, target = _find_or_add_target(table, options, settings)
    else:
        other = _read(learn_from, options, name="learn_from")
        training = TrainingTable(other, _named_target(other, options), options)
        table, target = training.find_or_add_target(table)

    # 2. If the table is an earlier output, tell its predictions from the user's labels.
    earlier = read_added_columns(table, target)
    check_added_columns(table, target, earlier)

    # 3. Make the data set. `rows` maps its rows to those of `table`; training rows are negative.
    if training:
        data, rows, origins = training.join(table, target, earlier)
    else:
        data = to_dataset(table, options, needs_classes=False, added=earlier)
        rows, origins = np.arange(n_rows), earlier.origins
    is_own = rows >= 0
    added = [table.name(target) + suffix for suffix in SUFFIXES]
    left_out = {name: reason for name, reason in data.left_out.items() if name not in added}
    for line in _describe(data, is_own, left_out, training):
        note(line)
    if (data.y >= 0).all():
        raise table.error(
            f"there is nothing to fill in: every row has a label in {table.name(target)!r}. If "
            f"one of {quoted(data.classes)} means no label, name it with `unlabeled`"
        )

    # 4. Check that the output can be written, and only then fit the model and predict.
    classes = training.classes if training else []
    columns = NewColumns(table, target, earlier, data.y[is_own], classes, target == n_columns)
    if out:
        out.check_writable(columns)
    result = label_dataset(data, settings, origins, is_own)
    origins, predicted = result.origins[is_own], result.predicted[is_own]
    columns.fill(origins, predicted, result.guess[is_own], result.confidence[is_own])

    # 5. Write the copy, and complete the report.
    report = result.report | {
        "replaced": row_numbers[columns.replaced_rows()].tolist(),
        "target": table.name(target),
        "left_out": left_out,
        "learned_from": str(training.table.path) if training else None,
    }
    _number_rows(report, rows, row_numbers, columns, training)
    if out:
        out.write(columns, note)
        report["converted"] = converted_to(table, out.path)
    return columns, report, training


def _read(source: Path | pd.DataFrame, options: ReadOptions, name: str = "the DataFrame") -> Table:
    if isinstance(source, Path):
        return read_table(source, options)
    return replace(frame_table(source, options), path=Path(name))


def _row_numbers(table: Table) -> Ints:
    """Positions from 0 for a DataFrame, and a spreadsheet's row numbers for a file."""
    is_frame = table.format == "frame"
    return np.arange(len(table.lines)) if is_frame else table.row_numbers(table.lines)


def _named_target(table: Table, options: ReadOptions) -> int:
    """The column to fill in. It is named by the user or by a KEEL header, and never guessed."""
    if options.target is None and table.format != "keel":
        raise table.error("name the column to fill in with `target`")
    return find_target(table, options)


def _find_or_add_target(
    table: Table, options: ReadOptions, settings: Settings
) -> tuple[Table, int]:
    try:
        return table, _named_target(table, options)
    except InputError as error:
        if not _is_new_name(table, options.target):
            raise
        if not settings.audit:
            advice = "To add it as a new column, and draw the first rows to label, use `audit`"
            raise InputError(f"{error}. {advice}") from None
    name = tidy(str(options.target))
    notes = (*table.notes, f"there is no column {name!r}, so it is added")
    return replace(table.with_empty_column(name), notes=notes), len(table.header)


def _is_new_name(table: Table, target: int | str | None) -> bool:
    """Whether `target` can name a new column: not a position, a typo or a second header line."""
    name = casefolded(str(target or ""))
    if not name or name.lstrip("-").isdigit() or not table.header_line:
        return False
    # A header of several lines may have the name above or below the line that was read.
    nearby = [cell for row in table.other_rows.values() for cell in row]
    if table.format in ("delimited", "workbook"):
        nearby += [cell for cells in table.columns for cell in cells[:3]]
    is_nearby = any(casefolded(cell) == name for cell in nearby)
    names = [known.casefold() for known in table.header]
    return not is_nearby and not get_close_matches(name, names, cutoff=0.75)


def check_added_columns(table: Table, target: int, earlier: AddedColumns) -> None:
    """Refuse columns that are named like the added ones, but are not from an earlier output."""
    names = [table.name(position) for position in earlier.positions if position is not None]
    source = earlier.positions[0]
    if names and (source is None or not is_source_column(table.columns[source])):
        raise table.error(
            f"the output adds columns of its own called {quoted(names)}; rename them. If they are "
            "left from an earlier output, delete them to accept its predictions as labels"
        )
    check_aligned(table, target, earlier)


def _describe(
    data: Dataset, is_own: Bools, left_out: dict[str, str], training: TrainingTable | None
) -> list[str]:
    read = f"Read {is_own.sum():,} rows, {np.count_nonzero(data.y[is_own] >= 0):,} of them labeled"
    if training:
        read += f", and {(~is_own).sum():,} labeled rows of {training.table.path}"
    counts = {"number": 0, "category": 0} | Counter(map(str, data.kinds.values()))
    read += "; features: " + ", ".join(f"{n} {KIND_WORDS[kind]}" for kind, n in counts.items())
    reasons = [f"left out {name!r}: {reason}" for name, reason in left_out.items()]
    return [f"{read}.", *(f"Note: {line}" for line in (*reasons, *data.notes))]


def _number_rows(
    report: Report, rows: Ints, numbers: Ints, columns: NewColumns, training: TrainingTable | None
) -> None:
    """Replace the data set's row indices in `report` with the row numbers that the user sees."""
    report["audit"]["waiting"] = numbers[rows[report["audit"]["waiting"]]].tolist()
    if training:
        numbers = np.r_[numbers, _row_numbers(training.table)]
    for entry in (*report["suggested"], *report["doubtful"]):
        row, table, target = rows[entry["row"]], columns.table, columns.target
        if training and row < 0:
            table, target = training.table, training.target
            entry["file"] = str(table.path)
        entry["row"] = int(numbers[row])
        # This cell, often an id, helps the user to find the row.
        entry["first_cell"] = str(table.columns[1 if target == 0 else 0][row]).strip()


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
    data: Dataset, settings: Settings, origins: Ints | None = None, is_own: Bools | None = None
) -> Labeling:
    """Fill in the blank labels of `data`.

    `origins` come from an earlier labeling, if there was one. Rows that are not `is_own` come from
    the training table. The report identifies a row by its position. With fewer than two
    classes no model is fitted, and only the audit is drawn.
    """
    if settings.text_model is not None and "text" not in data.rich.values():
        raise InputError("no column holds text, so `text_model` has no use; leave it out")
    blank = data.y < 0
    origins = np.full(len(blank), Origin.GIVEN) if origins is None else origins
    is_own = np.ones_like(blank) if is_own is None else is_own
    # An audit row stays marked until it is labeled. A suggested row that was skipped does not.
    origins = np.where(blank & (origins != Origin.AUDIT), Origin.GIVEN, origins)
    audit = origins == Origin.AUDIT
    origins[_draw_audit(blank & ~audit, settings)] = Origin.AUDIT
    if len(data.classes) < 2:
        return _label_without_model(data, settings, origins, is_own)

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
        prediction = _predict(data, frame, auto, settings)
    suggested = np.empty(0, dtype=np.intp)
    if settings.suggest:
        skip = origins == Origin.AUDIT
        suggested = suggest_rows(auto, frame, settings.suggest, settings.seed, skip=skip)
        origins[suggested] = Origin.SUGGESTED

    # The minimum applies to the rounded value that the user will see.
    confidence = prediction.confidence.round(CONFIDENCE_DIGITS)
    filled = blank & (origins == Origin.GIVEN) & (confidence >= settings.min_confidence)
    report = build_report(data, settings, auto, prediction, origins, filled, suggested, is_own)
    predicted = np.where(filled, prediction.labels, -1)
    return Labeling(origins, predicted, prediction.labels, confidence, report)


def _label_without_model(
    data: Dataset, settings: Settings, origins: Ints, is_own: Bools
) -> Labeling:
    """The result for a table with fewer than two classes: only the audit rows are marked."""
    report = report_without_model(data, settings, origins, is_own)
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


def _draw_audit(is_candidate: Bools, settings: Settings) -> Ints:
    rows = np.flatnonzero(is_candidate)
    if settings.audit and settings.audit >= len(rows):
        raise InputError(f"`audit` must be less than the {len(rows):,} rows that are blank")
    # A separate random stream, independent of the choice of the given labels or an earlier audit.
    rng = np.random.default_rng([settings.seed, len(rows), *b"audit"])
    return rng.choice(rows, settings.audit, replace=False)


def _predict(
    data: Dataset, frame: pd.DataFrame, auto: AutoSelfTraining, settings: Settings
) -> Prediction:
    """Predict the unlabeled rows with the chosen algorithm. `auto` was fitted on `frame`."""
    evidence = auto.evidence_
    if settings.algorithm == AUTO:
        used = int((auto.labeled_iter_ > 0).sum())
        assessment = evidence.assess(min_confidence=settings.min_confidence)
        return Prediction(auto.transduction_, auto.confidence_, assessment, used)

    blank = np.flatnonzero(data.y < 0)
    unlabeled = np.random.default_rng(settings.seed).permutation(blank)[:MAX_UNLABELED]
    rows = np.union1d(np.flatnonzero((data.y >= 0) & ~evidence.duplicates), unlabeled)
    algorithm = make_algorithm(settings.algorithm, settings.classifier, settings.seed)
    model = make_pipeline(Encoder("standard"), algorithm)
    out_of_fold = None
    if not evidence.sample.withheld:
        out_of_fold = out_of_fold_predictions(model, frame, data.y, rows, evidence.sample.rows)
    assessment = evidence.assess(out_of_fold, settings.min_confidence)
    model.fit(frame.iloc[rows], data.y[rows])

    labels, confidence = data.y.copy(), np.ones(len(data.y))
    for batch in gen_batches(len(blank), _BATCH_ROWS):
        batch_rows = blank[batch]
        labels[batch_rows] = model.predict(frame.iloc[batch_rows])
        # Self-trained models are overconfident, and some give no probabilities. Those of auto are
        # calibrated out of fold, so they serve as the confidence in any algorithm's predictions.
        probabilities = auto.predict_proba(frame.iloc[batch_rows])
        confidence[batch_rows] = probabilities[np.arange(len(batch_rows)), labels[batch_rows]]
        _log.info("labeling: %d%%", 100 * batch.stop / len(blank))
    return Prediction(labels, confidence, assessment, len(unlabeled))
