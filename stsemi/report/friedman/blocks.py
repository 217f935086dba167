"""From a comparison's scores to the complete blocks that a test needs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from stsemi.arrays import Floats
from stsemi.errors import InputError, unknown_name
from stsemi.report.friedman.options import Options
from stsemi.report.friedman.scores import NothingToTest, Scores
from stsemi.stats import ties

_MOST_NAMED = 5


@dataclass(frozen=True)
class Blocks:
    methods: list[str]
    #: Blocks by methods: each data set's mean, or the folds of the first repeat.
    scores: Floats
    #: Over folds only: the folds of every repeat by methods, and how many one repeat has.
    every_fold: Floats | None
    folds: int
    #: What was left out.
    references: list[str]
    dropped: list[str]


def complete_blocks(scores: Scores, options: Options) -> Blocks:
    """Raise `InputError` for a missing score, and `NothingToTest` where too little is left."""
    references = _references(scores, options)
    table = scores.table.drop(columns=references)
    methods = list(table.columns)
    if len(methods) < 2:
        raise NothingToTest("a test needs at least two methods")
    if options.control is not None and options.control not in methods:
        raise NothingToTest(unknown_name("control", options.control, methods))
    if table.isna().all(axis=None):
        raise NothingToTest(f"there are no values of {scores.metric}")
    missing = table.isna() if scores.over_folds else _by_dataset(table.isna()).any()
    if missing.any(axis=None) and not options.drop_incomplete:
        raise InputError(_refusal(missing, scores, options.spelled("drop_incomplete")))
    incomplete = missing.index[missing.any(axis=1)]
    dropped = [_block_name(key, missing.index) for key in incomplete]
    if scores.over_folds:
        repeats = table.index.get_level_values("repeat")
        folds = int(repeats.value_counts().max())
        complete = table.drop(incomplete)
        first = complete[complete.index.get_level_values("repeat") == repeats[0]]
        blocks = Blocks(methods, first.to_numpy(), complete.to_numpy(), folds, references, dropped)
    else:
        means = [
            [ties.mean(column) for column in own.to_numpy().T]
            for dataset, own in _by_dataset(table)
            if dataset not in incomplete
        ]
        blocks = Blocks(methods, np.array(means), None, 0, references, dropped)
    if scores.over_folds and blocks.folds == 1 and len(table) > 1:
        raise NothingToTest(
            "runs on one data set overlap by an unknown share, so they give no sound test; if they "
            "are the folds of a cross-validation, call their column fold"
        )
    if len(blocks.scores) < 2:
        raise NothingToTest("a test needs at least two complete data sets, or two folds of one")
    return blocks


def _references(scores: Scores, options: Options) -> list[str]:
    """The references to leave out: none that was asked for, or that a test cannot do without."""
    references = [name for name in scores.references if name != options.control]
    too_few = scores.table.shape[1] - len(references) < 2
    return [] if options.include_all_labels or too_few else references


def _by_dataset(table: pd.DataFrame) -> "pd.api.typing.DataFrameGroupBy":
    return table.groupby(level="dataset", sort=False)


def _block_name(key: object, index: pd.Index) -> str:
    if not isinstance(key, tuple):
        return str(key)
    _, repeat, fold = key
    return f"fold {fold}" + (f" of repeat {repeat}" if len(index.unique("repeat")) > 1 else "")


def _refusal(missing: pd.DataFrame, scores: Scores, way_out: str) -> str:
    cells = [
        f"{missing.columns[column]!r} on {_block_name(missing.index[row], missing.index)!r}"
        for row, column in np.argwhere(missing.to_numpy())
    ]
    more = f" and {len(cells) - _MOST_NAMED} more" if len(cells) > _MOST_NAMED else ""
    return (
        f"missing {scores.metric} for {', '.join(cells[:_MOST_NAMED])}{more}; "
        f"{way_out} leaves out such {'folds' if scores.over_folds else 'data sets'}"
    )
