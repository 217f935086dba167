"""A score file's cells as one row a score."""

import json
import logging
import math
import re

import numpy as np
import pandas as pd

from stsemi.data.read.numerals import MISSING_NUMBER, decimal_mark, number
from stsemi.data.read.table import Table, quoted, tidy
from stsemi.files import unescape_cell
from stsemi.report.comparisons import value_label
from stsemi.report.friedman.score_columns import Columns, Named, bare_score, names_a_row
from stsemi.report.friedman.score_doubts import describes_data, refuse_unlike_methods

_SUMMARY = re.compile(
    r"(?:(?:overall|mean|average|avg|median|total|sum|std|sd|dev|ranks?|ranking|accuracy|score"
    r"|wins?|ties?|loss(?:es)?|w/t/l)[\W_]*)+",
    re.IGNORECASE,
)
#: Settings have their heading after this, so that none can take the name of another column.
SETTING = "setting "
_log = logging.getLogger(__name__)


def score_rows(table: Table, columns: Columns, decimal: str | None, named: Named) -> pd.DataFrame:
    """Columns dataset, method, repeat, fold, score, row (in `table`), and one a setting."""
    rows = pd.DataFrame({"row": range(len(table.lines)), "repeat": 1, "fold": 1})
    keep, ignored = named.keep, [name for name in named.ignore if names_a_row(table, name)]
    for role in ("dataset", "method"):
        if (place := getattr(columns, role)) is not None:
            rows[role] = _names(table, place)
    rows = rows[[cell.strip() not in ignored for cell in table.columns[0]]]
    if "dataset" in rows:
        rows = _without(rows, "dataset", [n for n in rows["dataset"].unique() if _summarises(n)])
    elif columns.fold is not None or columns.repeats:
        rows["dataset"] = ""
    elif columns.method is None:
        rows["dataset"] = pd.Series(f"line {line}" for line in table.lines)
    if columns.fold is not None:
        rows["fold"] = pd.Series(_names(table, columns.fold))
        rows = _without(rows, "fold", [n for n in rows["fold"].unique() if _summarises(n)])
    if columns.repeats:
        parts = (_names(table, place) for place in columns.repeats)
        rows["repeat"] = pd.Series(map("/".join, zip(*parts, strict=True)))
    for role in ("repeat", "fold"):
        if rows[role].astype(str).str.fullmatch(r"[0-9]{1,18}").all():
            rows[role] = rows[role].astype(int)
    for role, place in [("dataset", columns.dataset), ("method", columns.method)]:
        if place is not None and (blank := rows["row"][rows[role] == ""]).size:
            raise table.error(f"{table.name(place)!r} is empty", blank.iloc[0])
    for place in columns.settings:
        rows = rows.join(_settings(table, place).add_prefix(SETTING))
    places = columns.scores
    if not columns.long:
        heading = "method" if columns.method is None else "dataset"
        summaries = [p for p in places if heading == "dataset" and _summarises(table.header[p])]
        _note([table.header[place] for place in summaries])
        names = [*(table.header[place] for place in places), *rows.get("method", ())]
        if facts := [n for n in dict.fromkeys(names) if describes_data(n) and n not in keep]:
            _log.warning("Left out, as it describes the data (--keep ranks it): %s", quoted(facts))
        rows = rows[~rows["method"].isin(facts)] if "method" in rows else rows
        places = [p for p in places if p not in summaries and table.header[p] not in facts]
        if places:
            rows = pd.concat(rows.assign(**{heading: table.header[place]}) for place in places)
    if rows.empty or not places:
        raise table.error("there are no scores of methods on data sets")
    cells = [(place, row) for place in places for row in rows["row"].unique().tolist()]
    rows = rows.assign(score=_scores(table, cells, decimal)).reset_index(drop=True)
    if not columns.long:
        rows = _without(rows, "method", _derived_methods(rows))
        refuse_unlike_methods(table, rows, keep)
    return rows


def _names(table: Table, place: int) -> list[str]:
    return [unescape_cell(" ".join(tidy(cell).split())) for cell in table.columns[place]]


def _summarises(name: str) -> bool:
    return bool(_SUMMARY.fullmatch(name))


def _note(summaries: list[str]) -> None:
    if summaries:
        _log.warning("Left out as a summary of the other scores: %s", quoted(summaries))


def _without(rows: pd.DataFrame, role: str, summaries: list[str]) -> pd.DataFrame:
    _note(summaries)
    return rows[~rows[role].isin(summaries)]


def _derived_methods(rows: pd.DataFrame) -> list[str]:
    """A method may be called Mean, so such a column goes only if it is the others' mean."""
    by_method = {str(name): own["score"].to_numpy() for name, own in rows.groupby("method")}
    plain = [scores for name, scores in by_method.items() if not _summarises(name)]
    return [
        name
        for name, scores in by_method.items()
        if len(plain) > 1
        and _summarises(name)
        and np.allclose(scores, np.mean(plain, axis=0), rtol=2e-3, equal_nan=True)
    ]


def _settings(table: Table, place: int) -> pd.DataFrame:
    """The column itself, or a column for each key of the JSON objects of a folds.csv."""
    cells = _names(table, place)
    try:
        objects = [json.loads(cell or "{}").items() for cell in cells]
    except (ValueError, AttributeError):
        return pd.DataFrame({table.name(place): cells})
    return pd.DataFrame([{k: value_label(v) for k, v in items} for items in objects]).fillna("")


def _scores(table: Table, cells: list[tuple[int, int]], decimal: str | None) -> list[float]:
    texts = {(place, row): bare_score(table.columns[place][row]) for place, row in cells}
    present = {cell: text for cell, text in texts.items() if text.casefold() not in MISSING_NUMBER}
    percent = sum(text.endswith("%") for text in present.values())
    digits = {cell: text.removesuffix("%") for cell, text in present.items()}
    mark = decimal or decimal_mark(digits.values())
    doubtful = ".," if table.separator == ";" else ","
    scores = dict.fromkeys(cells, math.nan)
    for (place, row), text in present.items():
        scores[place, row] = number(digits[place, row], mark or ".")
        if not math.isfinite(scores[place, row]):
            fault = "is not a finite number" + " with a decimal comma" * (mark == ",")
        elif mark is None and any(character in text for character in doubtful):
            fault = "has a decimal mark or groups thousands; say which is the mark with --decimal"
        elif percent and not text.endswith("%"):
            fault = "has no % sign, but other scores have; write them all in one unit"
        else:
            continue
        raise table.error(f"{text!r} in {table.name(place)!r} {fault}", row)
    return list(scores.values())
