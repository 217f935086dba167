"""`stsemi.label`: labeling a DataFrame."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from stsemi.data.options import checked_options
from stsemi.data.read.frame import frame_table
from stsemi.errors import InputError
from stsemi.labeling.copy import check_added_columns
from stsemi.labeling.filling import Filling
from stsemi.labeling.label_table import label_table, target_of
from stsemi.labeling.report import Report
from stsemi.labeling.settings import AUTO, Settings
from stsemi.labeling.summary import summarize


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
        It calls a row by its position from 0, as `iloc` does.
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
    audit: int = 0,
    suggest: int = 0,
    min_confidence: float = 0.0,
    balanced: bool = False,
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
        It is not changed, and its index is no feature.
    target : str or int
        The column to fill in: its name, or its position from 1. NaN, None and "" are blank.
    audit : int, default=0
        Leave so many random rows for you to label. The next estimate rests on them.
    suggest : int, default=0
        Leave so many of the rows most worth labeling for you to label.
    min_confidence : float, default=0
        Leave rows with a lower confidence blank.
    balanced : bool, default=False
        Find more of the rare classes, at a cost in accuracy.
    algorithm : str, default="auto"
        A name from `stsemi list`.
    classifier : str, optional
        The algorithm's base classifier, if it takes one.
    seed : int, default=0
        For every random draw.
    **reading
        The readers' keys, such as `drop`, `keep`, `nominal`, `missing` and `unlabeled`.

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
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"`frame` must be a DataFrame, not {type(frame).__name__}")
    settings = Settings(algorithm, classifier, seed, min_confidence, suggest, audit, balanced)
    # Where the columns are called 0, 1, ..., a number is a name.
    options = checked_options(reading | {"target": str(target) if target in frame else target})
    table = frame_table(frame, options)
    check_added_columns(table, target_of(table, options))
    notes: list[str] = []
    filling, report = label_table(table, options, settings, np.arange(len(frame)), notes.append)
    return Labeled(_filled(frame, filling), report, notes)


def _filled(frame: pd.DataFrame, filling: Filling) -> pd.DataFrame:
    labels, sources, confidences, guesses = filling.columns()
    values, copy = frame.iloc[:, filling.target].array, frame.copy()
    for name in filling.new_columns().values():
        copy[name] = None
    source_at, confidence_at, guess_at = filling.added_places()
    copy.isetitem(filling.target, values.take(labels, allow_fill=True))
    copy.isetitem(source_at, np.array(sources, dtype=object))
    copy.isetitem(confidence_at, np.array(confidences, dtype=float))
    copy.isetitem(guess_at, values.take(guesses, allow_fill=True))
    return copy
