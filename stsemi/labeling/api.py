"""Labeling a file from start to end: read, predict, write a copy.

`stsemi.label`: labeling a DataFrame.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stsemi.data.options import ReadOptions, checked_options
from stsemi.data.read import is_parquet, read_table
from stsemi.data.read.frames import frame_table
from stsemi.errors import InputError, unknown_name
from stsemi.files import check_outputs
from stsemi.labeling.new_columns import Filling
from stsemi.labeling.pipeline import Numbered, label_table, target_of
from stsemi.labeling.report import AUTO, Report, Settings
from stsemi.labeling.summary import summarize
from stsemi.labeling.write import check_writable, converted_to, output_numbers, write_copy

_log = logging.getLogger(__name__)


def label_file(
    path: Path,
    out: Path,
    options: ReadOptions,
    settings: Settings,
    *,
    learn_from: Path | None = None,
    force: bool = False,
    note: Callable[[str], None] = _log.info,
) -> Report:
    """Write a copy of `path` to `out` with its blank labels filled in, and return the report."""
    inputs = [path, learn_from] if learn_from else [path]
    for folder in filter(Path.is_dir, list(inputs)):
        if not is_parquet(folder):
            raise InputError(f"{folder} is a folder; name one file, such as a partition's tra.dat")
        if out.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"`out` would become a part of the input {folder}; write it elsewhere")
        inputs += _files(folder)
    check_outputs([out], inputs, writer="label", source=path, force=force)
    version = _version(path)
    table, learned = read_table(path, options), None
    numbers, converted = output_numbers(table, out), converted_to(table, out)
    if learn_from:
        other = read_table(learn_from, options)
        if learn_from.samefile(path):
            raise InputError("`learn_from` names the file that is to be filled; leave it out")
        learned = Numbered(other, other.row_numbers(other.lines))
    check = partial(check_writable, options=options, out=out)
    filling, report = label_table(Numbered(table, numbers), options, settings, note, learned, check)
    if converted and table.format == "workbook":
        note(f"Note: {out} gets the values of the sheet {table.sheet!r}, and no other sheet")
    if converted == ".parquet" and table.format == "delimited" and table.notes:
        note(f"Note: {out} gets only the column names and the data rows")

    # Either file may have changed during the fit.
    writer = check_outputs([out], inputs, writer="label", source=path, force=force)
    if _version(path) != version:
        raise table.error("the file changed while it was being labeled; run the command again")
    write_copy(filling, options, out, writer)
    return report | {"converted": converted}


def _files(path: Path) -> list[Path]:
    """The file, or the parts in a Parquet folder."""
    if not path.is_dir():
        return [path] if path.exists() else []
    from stsemi.data.read.frames import parquet_parts  # pyarrow is slow to import

    return parquet_parts(path)


def _version(path: Path) -> list[tuple[int, int]]:
    return [(status.st_mtime_ns, status.st_size) for status in map(Path.stat, _files(path))]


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
    to_fill, learned = Numbered(frame_table(frame, options), np.arange(len(frame))), None
    if learn_from is not None:
        other = replace(frame_table(learn_from, options), path=Path("learn_from"))
        learned = Numbered(other, np.arange(len(learn_from)))
    notes: list[str] = []
    filling, report = label_table(to_fill, options, settings, notes.append, learned)
    column = None if filling.is_target_new else frame.iloc[:, filling.target]
    if learned:
        at = target_of(learned.table, options)
        rows = {cell: row for row, cell in enumerate(learned.table.columns[at].tolist())}
        # A class that only `frame` has is never copied from here.
        column = _extended(
            column, labeled.iloc[[rows.get(c, 0) for c in filling.borrowed], at], frame
        )
    if column is None or _is_untyped(column):
        column = pd.Series([None] * len(frame), dtype=object)
    return Labeled(_filled(frame, filling, column), report, notes)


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


def _is_untyped(column: pd.Series) -> bool:
    """Whether an empty column has a default type, which would reject the user's class names."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.categories.empty
    return column.dtype.kind == "f" and bool(column.isna().all())


def _extended(own: pd.Series | None, borrowed: pd.Series, frame: pd.DataFrame) -> pd.Series:
    """The target's values and then the `borrowed` ones, whose type a target without any takes."""
    if borrowed.dtype.kind in "iub":
        borrowed = borrowed.convert_dtypes()  # so that a blank does not turn 1 into 1.0
    if own is not None and own.notna().any():
        return pd.concat([own, borrowed])
    places = np.r_[np.full(len(frame), -1), np.arange(len(borrowed))]
    return borrowed.reset_index(drop=True).reindex(places)


def _filled(frame: pd.DataFrame, filling: Filling, column: pd.Series) -> pd.DataFrame:
    labels, sources, confidences, guesses = filling.written
    values, copy = column.array, frame.copy()
    for name in filling.new_names.values():
        copy[name] = None
    _, source_at, confidence_at, guess_at = filling.positions
    copy.isetitem(filling.target, values.take(labels, allow_fill=True))
    copy.isetitem(source_at, np.array([source or None for source in sources], dtype=object))
    copy.isetitem(confidence_at, confidences)
    copy.isetitem(guess_at, values.take(guesses, allow_fill=True))
    return copy
