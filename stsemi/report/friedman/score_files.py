"""Reading the scores to test from a file that was made elsewhere.

A score file is wide (one column per method or per data set) or long (one row per score). Its
columns are recognized by their headings. Where that, or the direction of the scores, is in doubt,
an error asks the user for the option that settles it.
"""

import json
import logging
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise, product
from pathlib import Path

import numpy as np
import pandas as pd

from stsemi.data.options import ReadOptions
from stsemi.data.read import read_table
from stsemi.data.read.cells import MISSING_NUMBER, decimal_mark, is_number, number
from stsemi.data.read.table import Table, quoted, tidy
from stsemi.data.read.text_file import read_text
from stsemi.errors import check_choice, unknown_name
from stsemi.experiment.fingerprint import PARTS, PATTERN
from stsemi.experiment.metrics import METRICS
from stsemi.experiment.result_files import (
    NO_CLASSIFIER,
    SETTINGS,
)
from stsemi.files import unescape_cell
from stsemi.report.experiment import value_label
from stsemi.report.friedman.analysis import (
    KEYS,
    NamedColumns,
    Options,
    Scores,
    score_table,
)

_log = logging.getLogger(__name__)
#: Headings for each role, as `_key` normalizes them, the most specific first.
_DATASET = ("dataset", "data", "problem", "task", "benchmark", "block")
_METHOD = ("algorithm", "method", "approach", "model", "estimator", "learner", "classifier")
_FOLD = ("fold", "split")
_REPEAT = ("repeat", "repetition", "rep", "run", "seed", "trial", "resample")
METRIC = ("metric", "measure")
_SETTING = ["classifier", "param", *METRIC]
_SETTING += [name.replace("_", "").removesuffix("s") for name in SETTINGS]
#: The row numbers that pandas, R or a spreadsheet's user puts first.
_INDEX = ("", "unnamed0", "index", "id", "no")
_SCORE = ("accuracy", "score", "value", "mar", "acc", "result")
#: What tables in papers put after a score: a spread, a rank or a mark of significance.
_ANNOTATION = re.compile(r"(?<=[\d%])\s*(?:(?:±|\+/?-)\s*[\d.,]+\s*%?|\([^()]*\)|[*†‡•◦ ])+$")


@dataclass(frozen=True)
class Columns:
    """The position of each role's column. In a wide table, the headings name one role's values."""

    dataset: int | None
    method: int | None
    fold: int | None
    repeats: list[int]
    #: Columns that separate the comparisons, if they vary for one method on one data set.
    settings: list[int]
    scores: list[int]
    #: Whether there is one score per row.
    long: bool


# Recognizing the columns


def strip_annotation(cell: str) -> str:
    """A score without what follows it, such as the ± 1.2 of 85.3 ± 1.2."""
    return _ANNOTATION.sub("", cell.strip())


def names_a_row(table: Table, name: str) -> bool:
    """Whether `name` is in the first column, as a method's is in a table with a row per method."""
    return name not in table.header and name in map(str.strip, table.columns[0])


def find_columns(table: Table, named: NamedColumns, metric: str | None) -> Columns:
    """Tell a long table from a wide one, or raise `InputError` where that would be a guess."""
    unassigned = [p for p, cells in enumerate(table.columns) if table.header[p] or any(cells)]
    text_columns = [position for position in unassigned if not _holds_scores(table, position)]

    def assign(position: int) -> int:
        if position in unassigned:
            unassigned.remove(position)
        return position

    def first(headings: tuple[str, ...], among: list[int]) -> int | None:
        free = [position for position in among if position in unassigned]
        found = (p for heading in headings for p in free if _key(table, p) == heading)
        return next(map(assign, found), None)

    for name in named.ignore:
        if not names_a_row(table, name):
            assign(table.find(name, "--ignore"))
    settings = [assign(table.find(name, "--by")) for name in named.by]
    dataset = assign(table.find(named.dataset, "--dataset-column")) if named.dataset else None
    method = assign(table.find(named.method, "--method-column")) if named.method else None
    dataset = first(_DATASET, unassigned) if dataset is None else dataset
    method = first(_METHOD, text_columns) if method is None else method
    # A method or data set may be called Split or seeds. But folds and repeats are never fractions,
    # and do not vary in a table that names each method or data set only once.
    names_once = any(p is not None and _all_differ(table, p) for p in (dataset, method))
    counts = [
        position
        for position in unassigned
        if not any(re.search(r"[.,]\d*[1-9]", cell) for cell in table.columns[position])
        and not (names_once and len(set(table.columns[position])) > 1)
    ]
    fold = first(_FOLD, counts)
    repeats = [assign(position) for position in counts if _key(table, position) in _REPEAT]
    settings += [assign(p) for p in list(unassigned) if _key(table, p) in _SETTING]
    names = [position for position in text_columns if position in unassigned]
    if dataset is None and len(names) == 1:
        dataset = assign(names.pop())
    if _key(table, 0) in _INDEX:
        assign(0)
    if method is None and dataset is not None and len(names) == 1 and len(unassigned) == 2:
        method = assign(names.pop())
    if method is None and dataset is not None and _all_differ(table, dataset):
        # With one row per data set, a column that has only words holds remarks.
        names = [position for position in names if not any(map(is_number, table.columns[position]))]
        if names:
            remarks = quoted([table.name(position) for position in names])
            _log.warning("Left out, because it holds no scores: %s", remarks)
    elif names and (method is None or dataset is None):
        raise table.error(
            f"cannot tell what the words in {quoted([table.name(p) for p in names])} are; "
            "name the columns with --dataset-column, --method-column, --by or --ignore"
        )
    unassigned = [position for position in unassigned if position not in names]
    long = method is not None and (dataset is not None or fold is not None or bool(repeats))
    if long:
        # A column of metrics' names is what --metric chooses from, if there is one.
        by_heading = metric and not any(_key(table, position) in METRIC for position in settings)
        score = table.find(str(metric), "--metric") if by_heading else first(_SCORE, unassigned)
        unassigned = unassigned if score is None else [score]
        if len(unassigned) > 1:
            found = quoted([table.name(position) for position in unassigned])
            raise table.error(
                f"choose the column of scores with --metric: {found}; or, if those are the "
                f"methods, add --by {table.name(method or 0)!r}"
            )
    elif unassigned:
        has_no_names = dataset is None and method is None and fold is None
        _check_wide(table, unassigned, has_no_names)
    if not unassigned:
        raise table.error("there is no column of scores")
    return Columns(dataset, method, fold, repeats, settings, unassigned, long)


def _key(table: Table, position: int) -> str:
    """A heading in the form of `_DATASET` and its like: "Data_sets" becomes "dataset"."""
    return re.sub(r"(?<=.)(?:name|id|s)$", "", _letters(table.header[position]))


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def _holds_scores(table: Table, position: int) -> bool:
    """Whether most cells are numbers. A word among them is reported later, with its line."""
    cells = [strip_annotation(cell).removesuffix("%") for cell in table.columns[position]]
    present = [cell for cell in cells if cell.casefold() not in MISSING_NUMBER]
    return 2 * sum(map(is_number, present)) >= len(present)


def _all_differ(table: Table, position: int) -> bool:
    return len(set(table.columns[position])) == len(table.lines)


def _check_wide(table: Table, scores: list[int], has_no_names: bool) -> None:
    headings = [table.header[position] for position in scores]
    for position, heading in zip(scores, headings, strict=True):
        if not heading:
            raise table.error(f"column {position + 1} has scores but no heading")
        if not any(table.columns[position]):
            raise table.error(f"{heading!r} has no scores; --ignore leaves a column out")
        if headings.count(heading) > 1:
            raise table.error(f"two columns are called {heading!r}")
    is_integer = [all(cell.strip().isdigit() for cell in table.columns[p]) for p in scores]
    if has_no_names and scores[0] == 0 and is_integer[0] and not all(is_integer):
        raise table.error(
            f"does {headings[0]!r} number the data sets, or hold a method's scores? Name the "
            "column of data sets with --dataset-column"
        )


# Cases in doubt: the direction of the scores, and columns that may not be methods

#: Words that say how a score was taken, but not what it measures.
_AFFIXES = (
    r"(?:(?:test|train|val|valid|validation|cv|mean|avg|average|median|overall|final|macro|micro"
    r"|weighted|balanced|transductive|inductive|pseudo|classification|ovr|ovo|top ?\d+|scores?"
    r"|values?|results?|performance|rate|(in )?percent|pct) ?)*"
)
_GENERIC = re.compile(_AFFIXES)
#: Must match the whole name, as another word may reverse the direction: "1 - AUC".
_HIGHER = re.compile(
    _AFFIXES + r"(accuracy|accuracies|b?acc|f ?(1|2|beta|measure|score)( measure)?|(roc|pr) ?auc"
    r"|auc( ?(roc|pr))?|auroc|auprc?|roc|(cohen ?s? )?kappa|mcc|matthews( corrcoef)?|precision"
    r"|recall|sensitivity|specificity|g ?mean|tpr|tnr|ppv|npv|m?ap|r ?2|m?iou|dice|jaccard|ari|nmi"
    r"|ndcg|mrr|bleu|rouge|reward|mar|(n )?correct|labeled) ?" + _AFFIXES
)
_LOWER = re.compile(
    r"\b(err|\w*errors?|\w*loss(es)?|(?<!real )\w*(?<!real)times?(?! ?series)|seconds|secs?|ms$"
    r"|duration|latency|memory|costs?|regret|r?mse|mae|s?mape|nll|entropy|brier|ece|perplexity"
    r"|deviance|distance|misclassifi\w+|incorrect|fpr|fnr|ranks?|std|sd)\b"
)
_DATA_FACT = re.compile(
    r"(n|nr|no|num|number|total)?(of)?(samples?|instances?|examples?|rows|observations|obs"
    r"|features?|attributes?|attrs?|variables|dim(ension)?s?|class(es)?|labell?ed|unlabell?ed)"
    r"(count|size)?|n(train|test)|(train|test|dataset)?size|imbalance(ratio)?|year|(dataset)?id"
)
#: A column whose median or maximum is this factor away from the typical one may not be a method.
_OTHER_SCALE = 2


def direction_in_doubt(metric: str, context: Sequence[str]) -> str | None:
    """The name that makes it doubtful that the highest score is the best, if there is one.

    `context`, such as the file's name, counts only if `metric` is a generic name like "score".
    """
    if _GENERIC.fullmatch(_words(metric)):
        return next((text for text in context if _LOWER.search(_words(text))), None)
    return None if _HIGHER.fullmatch(_words(metric)) else metric


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).casefold()))


def _check_method_columns(table: Table, rows: pd.DataFrame, keep: Collection[str]) -> None:
    """Ask about a method on another scale than the rest, or with a name such as "time"."""
    sizes = rows["score"].abs().groupby(rows["method"], sort=False).agg(["median", "max"])
    usual = sizes.median()
    other_scale = ((sizes > _OTHER_SCALE * usual) | (_OTHER_SCALE * sizes < usual)).any(axis=1)
    # A method may be called "focal loss", but hardly just "time".
    suspect = [name for name in sizes.index if other_scale[name] or _LOWER.fullmatch(_words(name))]
    if names := [name for name in suspect if name not in keep]:
        raise table.error(
            f"{quoted(names)} may hold something other than a method's scores, judging by name or "
            "scale; leave one out with --ignore, or rank it with --keep"
        )


# Reading the scores

_SUMMARY = re.compile(
    r"(?:(?:overall|mean|average|avg|median|total|sum|std|sd|dev|ranks?|ranking|accuracy|score"
    r"|wins?|ties?|loss(?:es)?|w/t/l)[\W_]*)+",
    re.IGNORECASE,
)
#: The prefix of a setting's column, so that it cannot clash with "dataset" and the others.
SETTING = "setting "


def score_rows(
    table: Table, columns: Columns, decimal: str | None, named: NamedColumns
) -> pd.DataFrame:
    """One row per score: dataset, method, repeat, fold, score, settings, and row and column."""
    rows = pd.DataFrame({"row": range(len(table.lines)), "repeat": 1, "fold": 1})
    keep, ignored = named.keep, [name for name in named.ignore if names_a_row(table, name)]
    for role in ("dataset", "method"):
        if (position := getattr(columns, role)) is not None:
            rows[role] = _names(table, position)
    rows = rows[[cell.strip() not in ignored for cell in table.columns[0]]]
    if "dataset" in rows:
        rows = _without_summaries(rows, "dataset")
    elif columns.fold is not None or columns.repeats:
        rows["dataset"] = ""
    elif columns.method is None:
        rows["dataset"] = pd.Series(f"line {line}" for line in table.lines)
    if columns.fold is not None:
        rows["fold"] = pd.Series(_names(table, columns.fold))
        rows = _without_summaries(rows, "fold")
    if columns.repeats:
        parts = (_names(table, position) for position in columns.repeats)
        rows["repeat"] = pd.Series(map("/".join, zip(*parts, strict=True)))
    for role in ("repeat", "fold"):
        if rows[role].astype(str).str.fullmatch(r"[0-9]{1,18}").all():
            rows[role] = rows[role].astype(int)
    for role, position in [("dataset", columns.dataset), ("method", columns.method)]:
        if position is not None and (blank := rows["row"][rows[role] == ""]).size:
            raise table.error(f"{table.name(position)!r} is empty", blank.iloc[0])
    for position in columns.settings:
        rows = rows.join(_settings(table, position).add_prefix(SETTING))
    rows = pd.concat(rows.assign(column=position) for position in columns.scores)
    if not columns.long:
        role = "method" if columns.method is None else "dataset"
        rows[role] = [table.header[position] for position in rows["column"]]
        if role == "dataset":
            rows = _without_summaries(rows, "dataset")
        names = dict.fromkeys([*rows[role], *rows["method"]])
        if facts := [n for n in names if _DATA_FACT.fullmatch(_letters(n)) and n not in keep]:
            note = "Left out, because it describes the data (--keep ranks it): %s"
            _log.warning(note, quoted(facts))
            rows = rows[~(rows[role].isin(facts) | rows["method"].isin(facts))]
    if rows.empty:
        raise table.error("there are no scores of methods on data sets")
    cells = list(zip(rows["column"], rows["row"], strict=True))
    rows = rows.assign(score=_scores(table, cells, decimal)).reset_index(drop=True)
    if not columns.long:
        rows = _without_summaries(rows, "method", _derived_methods(rows))
        _check_method_columns(table, rows, keep)
    return rows


def _names(table: Table, position: int) -> list[str]:
    return [unescape_cell(" ".join(tidy(cell).split())) for cell in table.columns[position]]


def _without_summaries(
    rows: pd.DataFrame, role: str, among: Iterable[str] | None = None
) -> pd.DataFrame:
    """Leave out names such as "Average" from the column `role`, with a note."""
    names = rows[role].unique() if among is None else among
    if summaries := list(filter(_SUMMARY.fullmatch, names)):
        _log.warning("Left out as a summary of the other scores: %s", quoted(summaries))
    return rows[~rows[role].isin(summaries)]


def _derived_methods(rows: pd.DataFrame) -> list[str]:
    """Those whose scores are the mean of the others'. A real method may be called Mean too."""
    by_method = {str(name): own["score"].to_numpy() for name, own in rows.groupby("method")}
    plain = [scores for name, scores in by_method.items() if not _SUMMARY.fullmatch(name)]
    if len(plain) < 2:
        return []
    mean = np.mean(plain, axis=0)
    return [n for n, scores in by_method.items() if np.allclose(scores, mean, 2e-3, equal_nan=True)]


def _settings(table: Table, position: int) -> pd.DataFrame:
    """The column itself, or a column for each key of the JSON objects of a folds.csv."""
    cells = _names(table, position)
    try:
        objects = [json.loads(cell or "{}").items() for cell in cells]
    except (ValueError, AttributeError):
        return pd.DataFrame({table.name(position): cells})
    return pd.DataFrame([{k: value_label(v) for k, v in items} for items in objects]).fillna("")


def _scores(table: Table, cells: list[tuple[int, int]], decimal: str | None) -> list[float]:
    texts = {
        (position, row): strip_annotation(table.columns[position][row]) for position, row in cells
    }
    present = {cell: text for cell, text in texts.items() if text.casefold() not in MISSING_NUMBER}
    percent = sum(text.endswith("%") for text in present.values())
    digits = {cell: text.removesuffix("%") for cell, text in present.items()}
    mark = decimal or decimal_mark(digits.values())
    separators = ".," if table.separator == ";" else ","
    scores = dict.fromkeys(cells, math.nan)
    for (position, row), text in present.items():
        scores[position, row] = number(digits[position, row], mark or ".")
        if not math.isfinite(scores[position, row]):
            problem = "is not a finite number" + (" with a decimal comma" if mark == "," else "")
        elif mark is None and any(character in text for character in separators):
            problem = "has a decimal mark or groups thousands; say which is the mark with --decimal"
        elif percent and not text.endswith("%"):
            problem = "has no % sign, but other scores have; write them all in one unit"
        else:
            continue
        raise table.error(f"{text!r} in {table.name(position)!r} {problem}", row)
    return list(scores.values())


# From files and folders to comparisons

#: More comparisons in one file than this mean that a setting is really a measurement.
_MAX_COMPARISONS = 1000
_USE_WITH = "join the result folders with --with, which checks the splits"
#: The columns by which a run sorts its folds.csv, and others that only such a file has.
_RUN_ORDER = ["dataset", "classifier", "algorithm"]
_RUN_COLUMNS = {*_RUN_ORDER, "n_labeled", "n_test", "n_correct"}


def file_scores(
    path: Path,
    options: Options,
    named: NamedColumns,
    reading: ReadOptions,
    algorithms: Sequence[str] = (),
) -> list[Scores]:
    """One comparison for each combination of the file's settings, or `InputError`."""
    table = read_table(path, reading)
    for note in table.notes:
        _log.warning("%s: %s", path, note)
    columns = find_columns(table, named, options.metric)
    rows = score_rows(table, columns, reading.decimal, named)
    metric = options.metric or (table.name(columns.scores[0]) if columns.long else "score")
    headings = [SETTING + word for word in METRIC]
    metrics = next((name for name in rows if str(name).casefold() in headings), None)
    if options.metric and metrics:
        if options.metric not in set(rows[metrics]):
            raise table.error(unknown_name("metric", options.metric, rows[metrics].unique()))
        rows = rows[rows[metrics] == options.metric]
    for name in algorithms:
        check_choice("method", name, list(rows["method"].unique()))
    if algorithms:
        rows = pd.concat(rows[rows["method"] == name] for name in dict.fromkeys(algorithms))
    splits = _split_evidence(table)
    context = _context_texts(table, columns, reading)
    found, doubts, measures = [], [], set()
    by = [table.name(table.find(name, "--by")) for name in named.by]
    for label, own in _comparisons(table, rows, by):
        _refuse_other_splits(table, own, splits)
        _refuse_duplicates(table, columns, own)
        methods = list(own["method"].unique())
        measure = str(own[metrics].iloc[0]) if metrics else metric
        measures.add(measure)
        # A file with fingerprints was written by stsemi, so its metrics are the built-in ones.
        known = None if splits is None else METRICS.get(measure)
        doubts.append(None if known else direction_in_doubt(measure, [label, *context]))
        scores = score_table(own, list(own["dataset"].unique()), methods)
        references = [name for name in methods if name == "all-labels"]
        over_folds = options.blocks == "folds"
        found.append(
            Scores(path.stem, label, metric, scores, references, over_folds, definition=known)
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


def _context_texts(table: Table, columns: Columns, reading: ReadOptions) -> list[str]:
    """The texts around the scores that may say what they measure."""
    context = [table.path.stem, table.sheet, table.header[0]]
    context += [cells[0] for cells in table.columns if len(set(cells)) == 1]
    if table.format == "delimited" and (above := (table.header_line or 1) - 1):
        context += map(str.strip, read_text(table.path, reading.encoding).lines[:above])
    headings = [table.header[position] for position in columns.scores]
    return context + (headings if all(_LOWER.search(_words(name)) for name in headings) else [])


def _comparisons(
    table: Table, rows: pd.DataFrame, by: list[str]
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Split the rows by their settings. A row that lacks a setting goes with each of its values."""
    axes, lacking = {}, {}
    for column in (str(name) for name in rows if str(name).startswith(SETTING)):
        name = column.removeprefix(SETTING)
        if name in by or rows.groupby(["dataset", "method"])[column].nunique().max() > 1:
            blanks = ["", NO_CLASSIFIER] if name == "classifier" else [""]
            lacking[name] = rows[column].isin(blanks)
            axes[name] = rows[column][~lacking[name]].unique()
    for count, values in enumerate(product(*axes.values())):
        if count == _MAX_COMPARISONS:
            raise table.error(
                f"{quoted(list(axes))} make over {_MAX_COMPARISONS} comparisons; --ignore some"
            )
        point = dict(zip(axes, values, strict=True))
        joined = pd.Series(True, rows.index)
        for name, value in point.items():
            joined &= lacking[name] | (rows[SETTING + name] == value)
        if all((joined & ~lacking[name]).any() for name in point):
            labels = (v if name == "classifier" else f"{name} {v}" for name, v in point.items())
            yield ", ".join(labels), rows[joined]


def _split_evidence(table: Table) -> dict[str, Sequence[object]]:
    """Values for each row that are equal for fits on one split, each under the reason to refuse.

    Only the folds.csv files of runs have such values.
    """
    columns = {name: _names(table, position) for position, name in enumerate(table.header)}
    is_valid = [re.fullmatch(PATTERN, cell) is not None for cell in columns.get("split", ())]
    if any(is_valid):
        if not all(is_valid):
            raise table.error(
                f"this row has no fingerprint in 'split', so its split may differ; {_USE_WITH}",
                is_valid.index(False),
            )
        hashes = zip(*(cell.split("-") for cell in columns["split"]), strict=True)
        return {f"they differ in the {part}": own for part, own in zip(PARTS, hashes, strict=True)}
    if not columns.keys() >= _RUN_COLUMNS:
        return {}
    # Formats 1 and 2 have no fingerprints, and nothing in them shows the seed or the scaling.
    message = "%s has no column 'split'. If it holds the results of several runs, %s"
    _log.warning(message, table.path, _USE_WITH)
    evidence: dict[str, Sequence[object]] = {
        f"they differ in {name!r}": columns[name]
        for name in (*SETTINGS, "n_test")
        if name in columns
    }
    if "g_mean" in columns:  # format 1 lacks it
        evidence["they are from different releases"] = [cell == "" for cell in columns["g_mean"]]
    names = list(zip(*(columns[name] for name in _RUN_ORDER), strict=True))
    reason = "the rows are not in the order of one run, and there is no column 'split'"
    evidence[reason] = list(accumulate((a > b for a, b in pairwise(names)), initial=0))
    return evidence


def _refuse_other_splits(
    table: Table, rows: pd.DataFrame, evidence: Mapping[str, Sequence[object]]
) -> None:
    """The scores of one fold are compared as a pair, so they must come from the same split."""
    if not evidence:
        return
    first_rows = rows.groupby(KEYS)["row"].transform("first")
    methods = dict(zip(rows["row"], rows["method"], strict=True))
    for first, row, dataset in zip(first_rows, rows["row"], rows["dataset"], strict=True):
        if reasons := [text for text, values in evidence.items() if values[first] != values[row]]:
            raise table.error(
                f"{methods[row]!r} on {dataset!r} cannot be compared with {methods[first]!r} on "
                f"line {table.lines[first]}: {'; '.join(reasons)}. Give the result folder in "
                f"place of this file, or {_USE_WITH}",
                row,
            )


def _refuse_duplicates(table: Table, columns: Columns, rows: pd.DataFrame) -> None:
    """Two scores of one cell may be two sweep points, which a mean would pool."""
    key = [*KEYS, "method"]
    repeated = rows[rows.duplicated(key)]
    if repeated.empty:
        return
    second = repeated.iloc[0]
    first = rows[(rows[key] == second[key]).all(axis=1)].iloc[0]
    differing = [
        table.name(position)
        for position, cells in enumerate(table.columns)
        if position not in columns.scores and cells[first["row"]] != cells[second["row"]]
    ]
    advice = (
        f"the rows differ in {quoted(differing)}, and --by tests each value of a column separately"
        if differing
        else "remove one, or tell them apart in a column called repeat or fold"
    )
    raise table.error(
        f"{second['method']!r} on {second['dataset']!r} already has a score on line "
        f"{table.lines[first['row']]}; {advice}",
        second["row"],
    )
