"""`stsemi.label`: filling in the blank labels of a DataFrame."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stsemi.data.options import ReadOptions, checked_options
from stsemi.errors import InputError, unknown_name
from stsemi.labeling.new_columns import NewColumns
from stsemi.labeling.pipeline import label_table
from stsemi.labeling.report import AUTO, Report, Settings
from stsemi.labeling.summary import summarize

#: Reading options that have no meaning for a DataFrame.
_FILE_OPTIONS = {"features", "header", "separator", "encoding", "sheet"}


@dataclass(frozen=True, repr=False, eq=False)
class Labeled:
    """What `label` returns. It prints as the command's summary.

    Attributes
    ----------
    table : DataFrame
        A copy of the frame with its blank labels filled in, and the columns `<target>_source`,
        `<target>_confidence` and `<target>_guess`. Add or correct labels, and pass it in again.
    report : dict
        What `stsemi label --format json` prints, such as `estimate`, `withheld` and `classes`.
        Rows are identified by their position from 0, as `iloc` does.
    notes : list of str
        How the frame was read, and which columns were left out.
    """

    table: pd.DataFrame
    report: Report
    notes: list[str]

    def __repr__(self) -> str:
        return "\n".join([*self.notes, "", summarize(self.report)])


def label(
    frame: pd.DataFrame,
    target: str | int,
    *,
    learn_from: pd.DataFrame | None = None,
    sampling: str = "unknown",
    audit: int = 0,
    suggest: int = 0,
    min_confidence: float = 0.0,
    balanced: bool = False,
    text_model: str | Path | None = None,
    algorithm: str = AUTO,
    classifier: str | None = None,
    seed: int = 0,
    **reading: Any,
) -> Labeled:
    """Fill in a DataFrame's blank labels, and say how far to trust them.

    Columns are cleaned as by `stsemi label`, so ids and columns that leak the label are left out.

    Parameters
    ----------
    frame : DataFrame
        It is not changed, and its index is not used as a feature.
    target : str or int
        The column to fill in: its name, or its position from 1. NaN, None and "" are blank.
    learn_from : DataFrame, optional
        Also learn from its labels. `frame` needs the same features, in any order, but no target.
    sampling : {"unknown", "random"}, default="unknown"
        How the labeled rows were chosen. "unknown" assumes nothing about the number of labels per
        class. "random" states that they are a random sample of the rows, for narrower intervals.
    audit : int, default=0
        Leave this many random rows for you to label. The next call measures its accuracy on them.
        This also draws the first sample if there are no labels, or no target column, yet.
    suggest : int, default=0
        Leave this many rows for you to label: those that would help the model most.
    min_confidence : float, default=0
        Leave rows with a lower confidence blank.
    balanced : bool, default=False
        Find more of the rare classes, at a cost in accuracy.
    text_model : str or Path, optional
        A pretrained sentence model for the text columns, in ONNX format: a folder, or a name on the
        Hugging Face Hub, which is then downloaded. It needs the extra `text`.
    algorithm : str, default="auto"
        A name from `stsemi list`.
    classifier : str, optional
        The algorithm's base classifier, if it takes one.
    seed : int, default=0
        The seed of all random choices.
    **reading
        How to read the columns: `drop`, `keep`, `nominal`, `missing`, `unlabeled`, `classes`,
        `decimal` and `date_order`.

    Returns
    -------
    Labeled

    Raises
    ------
    InputError
        If the frame or an argument is wrong or ambiguous.

    Examples
    --------
    >>> import pandas as pd, stsemi
    >>> pets = pd.DataFrame({"kg": [3.5, 4.1, 30.2, 28.7], "kind": ["cat", None, "dog", None]})
    >>> stsemi.label(pets, target="kind").table["kind"].tolist()
    ['cat', 'cat', 'dog', 'dog']
    """
    labeled = frame if learn_from is None else learn_from
    for name, given in (("frame", frame), ("learn_from", labeled)):
        if not isinstance(given, pd.DataFrame):
            raise InputError(f"`{name}` must be a DataFrame, not {type(given).__name__}")
    settings = Settings(
        algorithm, classifier, seed, min_confidence, suggest, audit, balanced, text_model, sampling
    )
    options = _read_options(labeled, target, reading)
    notes: list[str] = []
    columns, report, training = label_table(frame, learn_from, options, settings, notes.append)
    training_values = None
    if training:
        rows = {label: row for row, label in enumerate(training.labels.tolist())}
        # A class that only `frame` has is never copied from here, so any row will do for it.
        training_values = labeled.iloc[[rows.get(c, 0) for c in training.classes], training.target]
    return Labeled(_labeled_copy(frame, columns, training_values), report, notes)


def _read_options(frame: pd.DataFrame, target: object, reading: dict[str, Any]) -> ReadOptions:
    """Check the target and the remaining keyword arguments."""
    valid = [key for key in ReadOptions.model_fields if key not in (*_FILE_OPTIONS, "groups")]
    for key in reading:
        if key == "groups":
            raise InputError(
                "`groups` is not supported when labeling, as the accuracy estimate treats each row "
                "separately. Leave that column out with `drop`, and use `audit` to measure the "
                "accuracy on the unlabeled rows"
            )
        if key in _FILE_OPTIONS:
            raise InputError(f"`{key}` applies only to files, not to a DataFrame; leave it out")
        if key not in valid:
            others = ["learn_from", *(field.name for field in fields(Settings))]
            raise InputError(unknown_name("argument", key, others + valid))
    # Where the columns are called 0, 1, ..., a number is a name and not a position.
    if pd.api.types.is_hashable(target) and not isinstance(target, slice) and target in frame:
        return checked_options(reading | {"target": str(target)})
    if isinstance(target, bool) or not isinstance(target, str | int | np.integer):
        kind = type(target).__name__
        raise InputError(f"`target` must be one column's name or position, not {kind}")
    return checked_options(reading | {"target": target if isinstance(target, str) else int(target)})


def _labeled_copy(
    frame: pd.DataFrame, columns: NewColumns, training_values: pd.Series | None
) -> pd.DataFrame:
    """A copy of `frame` with the new columns. `training_values` has one value for each class."""
    copy = frame.copy()
    for name in columns.new_names.values():
        copy[name] = None
    # `values` becomes `columns.cells`, but with the user's dtype.
    values = copy.iloc[:, columns.target]
    if training_values is not None:
        if training_values.dtype.kind in "iub":
            training_values = training_values.convert_dtypes()  # a blank must not turn 1 into 1.0
        if values.isna().all():  # an empty target takes the dtype of the training labels
            values = training_values.iloc[:0].reset_index(drop=True).reindex(range(len(frame)))
        values = pd.concat([values, training_values])
    if _has_default_dtype(values):
        values = pd.Series([None] * len(frame), dtype=object)

    target, source, confidence, guess = columns.positions
    copy.isetitem(target, values.array.take(columns.labels, allow_fill=True))
    copy.isetitem(source, np.array([text or None for text in columns.sources], dtype=object))
    copy.isetitem(confidence, columns.confidences)
    copy.isetitem(guess, values.array.take(columns.guesses, allow_fill=True))
    return copy


def _has_default_dtype(column: pd.Series) -> bool:
    """Whether a column is empty and has a dtype that would reject the user's class names."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.categories.empty
    return column.dtype.kind == "f" and bool(column.isna().all())
