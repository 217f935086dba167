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
        What `stsemi label --format json` prints. Its keys are listed below.
    notes : list of str
        How the frame was read, and which columns were left out.

    Notes
    -----
    In the report, proportions are between 0 and 1, and intervals are at 95%. A figure that is not
    known is None. A row is given by its position from 0, as for `iloc`. The command numbers the
    rows as a spreadsheet does.

    The estimate:

    - `estimate`: the `accuracy` of the filled rows, with `low` and `high`.
    - `withheld`: a message that says why there is no estimate.
    - `withheld_code`: the same for scripts. It is `unknown_shares`, `selection_bias`, `audit_bias`,
      `too_few_labels`, `too_few_classes`, `too_few_confident`, `too_few_blank` or `nothing_filled`.
    - `basis`: what was scored. Its `kind` is `given`, `audit`, or `pooled` for both. `rows` counts
      the scored rows, and `borrowed` those of them that come from `learn_from`.
    - `lags_suggestions`: True if the estimate misses what suggested and corrected labels add,
      because there is no audit.
    - `baselines`: the estimates of `labeled_only` and `majority` for all blank rows.
    - `balanced_accuracy`: the mean recall, with `value`, `low` and `high`.
    - `classes`: for each class, the counts `given` and `predicted`, and its `share` of the whole
      table, `precision` and `recall`. Each of the last three has `value`, `low` and `high`. If a
      class has few labels, rely on the interval and not on the value.

    The rows:

    - `counts`: how many rows were `blank`, `filled`, `held_back` (below `min_confidence`),
      `unreached` (unlike any labeled row) and `copies` (ignored as duplicates). `unlabeled_used`
      counts the unlabeled rows that were learned from, and `suggested_labels` the suggested or
      corrected rows that have a label.
    - `audit`: how many audit rows are `labeled`, which rows are `waiting` for a label, and how many
      more are `needed` for an up-to-date estimate.
    - `suggested`: the rows to label next, best first. Each has `row`, `first_cell`, `guess` and
      `confidence`.
    - `doubtful`: the given labels to check, most suspect first. Each has `row`, `first_cell`,
      `label`, the `likely` class, and whether it looks like a `typo`. A row of `learn_from` also
      has its `file`. A label is suspect if another class has an out-of-fold probability of 0.9 or
      more, and a likelihood ratio of over 15 against the label.
    - `replaced`: the rows whose earlier prediction changed, in a table without a guess column.

    The run:

    - `target`: the name of the column that was filled in.
    - `learned_from`: the file of `learn_from`.
    - `columns`: for each feature, whether it is a `number`, `category`, `date` or `text`.
    - `left_out`: for each unused column, the reason.
    - `settings`: the options.
    - `weights`: the weights of the members of `auto`.
    - `converted` (command only): the output's suffix, if its format is not the input's.
    - `commands` (command only): the commands to run next, where they apply. `random` adds
      `--sampling random`, `audit` draws an audit, and `again` labels the output again.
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
        class. "random" states that they are a random sample of the rows. Then even a weak model
        gets an estimate.
    audit : int, default=0
        Leave this many random rows for you to label. The next call measures its accuracy on them.
        That needs labels for at least ten of them, and for at least four fifths of them.
        This also draws the first sample if there are no labels, or no target column, yet.
        A new name that is close to another column's is refused as a typo; add that column yourself.
    suggest : int, default=0
        Leave this many rows for you to label, at most 1,000: those that would help the model most.
        A suggested row that you skip is predicted next time, while an audit row stays marked.
    min_confidence : float, default=0
        Leave rows with a lower confidence blank. The estimate and the precision are then for the
        filled rows, and a row that stays blank counts against recall.
    balanced : bool, default=False
        Aim at balanced accuracy, which finds more of the rare classes. The confidence is still the
        probability that the label is right, and can be under 0.5. Only for `auto`.
    text_model : str or Path, optional
        A pretrained sentence model for the text columns, in ONNX format: a folder, or a name on the
        Hugging Face Hub, which is then downloaded. It needs the extra `text`. Only for `auto`.
    algorithm : str, default="auto"
        A name from `stsemi list`, except `all-labels`.
    classifier : str, optional
        The algorithm's base classifier, if it takes one. The default is nearest neighbors.
    seed : int, default=0
        The seed of all random choices. The same seed gives the same labels.
    **reading
        How to read the columns: `drop`, `keep`, `nominal`, `missing`, `unlabeled`, `classes`,
        `decimal` and `date_order`.

    Returns
    -------
    Labeled

    Raises
    ------
    InputError
        If the frame or an argument is wrong or ambiguous, or the target has over 500 classes.
        Options for files, such as `encoding`, are refused. So is `groups`, because the estimate
        treats each row separately.

    Notes
    -----
    These rules also hold for the command `stsemi label`.

    **Learning from another table.** The model learns from the labels of both tables, but not from
    their predictions or from the other table's blank rows. The estimate, the shares and `audit` are
    for the table that is filled in, and the estimate needs ten blank rows there.

    - Columns are matched by name. Extra ones are copied but not used. A missing feature is an
      error, unless you `drop` it.
    - Two files may differ in format, decimal mark and date format. A reading option applies to
      both, and a column's position counts in `learn_from`.
    - Categories that the other table's labeled rows lack are listed, and count as a difference
      between the tables. Dates outside the labeled period give only their weekday and hour. A
      column that only says when a row was recorded, such as a year, is left out.
    - The other table's audit is scored until this table has its own.
    - `sampling="random"` states that the labeled rows and this table are random samples of the
      same population.

    **Other algorithms** get the same checks as `auto` and their own estimate, but no prior
    correction. They learn from at most 5,000 unlabeled rows. The confidence always comes from
    `auto`, so it is low where `auto` would predict another class.

    **Many labels.** At most 1,500 labels are scored and checked for mistakes.

    **Text models.** A model needs the files `tokenizer.json` and `onnx/model.onnx`. Its maximum
    length, pooling and prefix come from its sentence-transformers files, or from those of the
    `base_model` on its model card. The defaults are 512 tokens and mean pooling, with the usual
    prefix for E5 and Nomic models. A model is refused if it needs layers that are not in the ONNX
    file. stsemi turns off onnxruntime's telemetry with `ORT_DISABLE_TELEMETRY=1`. Set that variable
    yourself if your program imports onnxruntime first. A fitted `AutoSelfTraining` keeps the text
    model's revision, also after pickling, and refuses to predict if its files have changed.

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
