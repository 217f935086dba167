"""Comparisons from a table of scores that was made elsewhere, wide or long."""

import logging
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import pandas as pd

from stsemi.data.options import ReadOptions
from stsemi.data.read import read_table
from stsemi.data.read.table import Table, quoted
from stsemi.data.read.text import read_text
from stsemi.errors import unknown_name
from stsemi.experiment.results import NO_CLASSIFIER
from stsemi.report.friedman.options import Options
from stsemi.report.friedman.score_cells import SETTING, score_rows
from stsemi.report.friedman.score_columns import METRIC, Columns, Named, find_columns
from stsemi.report.friedman.score_doubts import doubtful_name, says_lower
from stsemi.report.friedman.scores import KEYS, Scores, score_table

#: Comparisons in one file. More means that a setting is really a measurement.
_MOST_COMPARISONS = 1000


def file_scores(path: Path, options: Options, named: Named, reading: ReadOptions) -> list[Scores]:
    """One comparison for each combination of the file's settings, or `InputError`."""
    table = read_table(path, reading)
    for note in table.notes:
        logging.getLogger(__name__).warning("%s: %s", path, note)
    columns = find_columns(table, named, options.metric)
    rows = score_rows(table, columns, reading.decimal, named)
    metric = options.metric or (table.name(columns.scores[0]) if columns.long else "score")
    headings = [SETTING + word for word in METRIC]
    metrics = next((name for name in rows if str(name).casefold() in headings), None)
    if options.metric and metrics:
        if options.metric not in set(rows[metrics]):
            raise table.error(unknown_name("metric", options.metric, rows[metrics].unique()))
        rows = rows[rows[metrics] == options.metric]
    clues = _clues(table, columns, reading)
    found, doubts, measures = [], [], set()
    for label, own in _split(table, rows, [table.name(table.find(by, "--by")) for by in named.by]):
        _refuse_duplicates(table, columns, own)
        methods = list(own["method"].unique())
        measured = str(own[metrics].iloc[0]) if metrics else metric
        measures.add(measured)
        doubts.append(doubtful_name(measured, [label, *clues]))
        scores = score_table(own, list(own["dataset"].unique()), methods)
        references = [name for name in methods if name == "all-labels"]
        found.append(
            Scores(path.stem, label, metric, scores, references, options.blocks == "folds")
        )
    if doubt := next(filter(None, doubts), None):
        if len(measures) > 1 and not all(doubts):
            raise table.error(
                f"{quoted(sorted(measures))} may rank in opposite ways; choose one with --metric"
            )
        if options.lower_is_better is None:
            raise table.error(
                f"is the lowest or the highest score the best, given {doubt!r}? Say which with "
                "--lower-is-better or --higher-is-better"
            )
    return found


def _clues(table: Table, columns: Columns, reading: ReadOptions) -> list[str]:
    """The texts around the scores that may say what they measure."""
    clues = [table.path.stem, table.sheet, table.header[0]]
    clues += [cells[0] for cells in table.columns if len(set(cells)) == 1]
    if table.format == "delimited" and (above := (table.header_line or 1) - 1):
        clues += map(str.strip, read_text(table.path, reading.encoding).lines[:above])
    headings = [table.header[place] for place in columns.scores]
    return clues + headings * all(map(says_lower, headings))


def _split(table: Table, rows: pd.DataFrame, by: list[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    """A row that lacks a setting, as one without a base classifier does, joins all its values."""
    axes, lacking = {}, {}
    for column in (str(name) for name in rows if str(name).startswith(SETTING)):
        name = column.removeprefix(SETTING)
        if name in by or rows.groupby(["dataset", "method"])[column].nunique().max() > 1:
            blanks = ["", NO_CLASSIFIER] if name == "classifier" else [""]
            lacking[name] = rows[column].isin(blanks)
            axes[name] = rows[column][~lacking[name]].unique()
    for count, values in enumerate(product(*axes.values())):
        if count == _MOST_COMPARISONS:
            raise table.error(
                f"{quoted(list(axes))} make over {_MOST_COMPARISONS} comparisons; --ignore some"
            )
        point = dict(zip(axes, values, strict=True))
        joined = pd.Series(True, rows.index)
        for name, value in point.items():
            joined &= lacking[name] | (rows[SETTING + name] == value)
        if all((joined & ~lacking[name]).any() for name in point):
            labels = (v if name == "classifier" else f"{name} {v}" for name, v in point.items())
            yield ", ".join(labels), rows[joined]


def _refuse_duplicates(table: Table, columns: Columns, rows: pd.DataFrame) -> None:
    """Two scores of one cell may be two sweep points, which a mean would pool."""
    key = [*KEYS, "method"]
    repeated = rows[rows.duplicated(key)]
    if repeated.empty:
        return
    second = repeated.iloc[0]
    first = rows[(rows[key] == second[key]).all(axis=1)].iloc[0]
    differing = [
        table.name(place)
        for place, cells in enumerate(table.columns)
        if place not in columns.scores and cells[first["row"]] != cells[second["row"]]
    ]
    advice = (
        f"the rows differ in {quoted(differing)}, and --by tests a column's values apart"
        if differing
        else "remove one, or tell them apart in a column called repeat or fold"
    )
    raise table.error(
        f"{second['method']!r} on {second['dataset']!r} already has a score on line "
        f"{table.lines[first['row']]}; {advice}",
        second["row"],
    )
