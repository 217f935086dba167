"""What each column of a table holds: numbers, categories, dates or text."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype

from stsemi.arrays import Bools, Floats, Rows
from stsemi.encoding.dates import DateOrder, UnknownOrderError, are_dates, date_order, parse_dates
from stsemi.encoding.sentences import SentenceModel
from stsemi.encoding.text import TextEncoder, Texts, are_text

Kind = Literal["number", "category", "date", "text"]


class Columns:
    """Learns a table's columns from their types and values. An array is all numbers.

    The dtype `category` is always categories. Other strings may also be dates or text.
    """

    def __init__(self, table: Rows, text_model: str | Path | None = None):
        self.kinds: list[Kind] = ["number"] * table.shape[1]
        self._categories: dict[int, pd.Index] = {}
        self._orders: dict[int, DateOrder | None] = {}
        self._calendars: dict[int, Any] = {}
        self._text: TextEncoder | None = None
        if not isinstance(table, pd.DataFrame):
            return
        for at, (_, column) in enumerate(table.items()):
            self.kinds[at] = self._learn(at, typed(column))
            if self.kinds[at] == "date":
                self._calendars[at] = _calendar().fit(self._times(table, at))
        if "text" in self.kinds:
            model = None if text_model is None else SentenceModel(text_model)
            self._text = TextEncoder(self._strings(table), model)

    def are(self, *kinds: Kind) -> Bools:
        """Which columns are of one of these kinds."""
        return np.isin(self.kinds, kinds)

    def numbers(self, table: Rows) -> Floats:
        """One number a cell: a date's seconds, a category's place, a text's hash.

        A missing value is NaN, and an unseen category -1.
        """
        if not isinstance(table, pd.DataFrame):
            if not self.are("number").all():
                raise ValueError("X must be a DataFrame, as it was in fit: not all are numbers.")
            return table
        numbers = np.empty(table.shape)
        for at, (_, column) in enumerate(table.items()):
            if self.kinds[at] == "category":
                places, values = pd.factorize(column)
                codes = self._categories[at].get_indexer(_as_text(values))
                numbers[:, at] = np.append(codes, np.nan)[places]
            elif self.kinds[at] == "text":
                texts = np.array([text.casefold() for text in strings(column)], dtype=object)
                numbers[:, at] = np.where(texts == "", np.nan, pd.util.hash_array(texts) >> 11)
            elif self.kinds[at] == "date":
                numbers[:, at] = _seconds(self._times(table, at))
            elif (column := typed(column)).dtype.kind in "mM":
                numbers[:, at] = _seconds(column)
            else:
                numbers[:, at] = pd.to_numeric(column).to_numpy(float, na_value=np.nan)
        return numbers

    def category(self, column: int, place: int) -> str:
        """The value that `numbers` gives this place."""
        return str(self._categories[column][place])

    def cycles(self, table: Rows) -> Floats:
        """Each date's month, weekday and hour, as points on circles."""
        parts = [np.empty((len(table), 0))]
        for at, calendar in self._calendars.items():
            points = calendar.transform(self._times(pd.DataFrame(table), at))
            # Rounding leaves sin(pi) no spread to be scaled up.
            parts.append(points.filter(regex="_(month|weekday|hour)_").to_numpy(float).round(5))
        return np.hstack(parts)

    def texts(self, table: Rows) -> Texts | None:
        """The text columns, if there are any."""
        return self._text(self._strings(pd.DataFrame(table))) if self._text else None

    def _learn(self, at: int, column: pd.Series) -> Kind:
        if is_numeric_dtype(column) or column.dtype.kind == "m":
            return "number"
        if column.dtype.kind == "M":
            return "date"
        if isinstance(column.dtype, pd.CategoricalDtype):
            used = column.cat.remove_unused_categories().cat.categories
            self._categories[at] = _as_text(used).unique()
            return "category"
        filled = [text for text in strings(column) if text]
        values = list(dict.fromkeys(filled))
        if are_dates(values):
            try:
                self._orders[at] = date_order(values)
            except UnknownOrderError as error:
                advice = "convert the column with pandas.to_datetime"
                raise ValueError(f"In {column.name!r}, {error}; {advice}.") from None
            if 2 * np.isnat(parse_dates(values[:200], self._orders[at])).sum() < len(values[:200]):
                return "date"
        if are_text(values, len(filled)):
            return "text"
        self._categories[at] = _as_text(column.dropna().unique()).unique().sort_values()
        return "category"

    def _times(self, table: pd.DataFrame, at: int) -> pd.Series:
        column = typed(table.iloc[:, at])
        if column.dtype.kind == "M":
            return column.dt.tz_localize(None).rename("date").reset_index(drop=True)
        places, values = pd.factorize(np.array(strings(column), dtype=object))
        order = self._orders.get(at) or date_order(values.tolist())
        return pd.Series(parse_dates(values.tolist(), order)[places], name="date")

    def _strings(self, table: pd.DataFrame) -> list[list[str]]:
        return [strings(table.iloc[:, at]) for at in np.flatnonzero(self.are("text")).tolist()]


def strings(column: pd.Series) -> list[str]:
    """Each cell as text, which is empty where the value is missing."""
    return [str(cell).strip() for cell in np.where(column.isna(), "", column.to_numpy(object))]


def typed(column: pd.Series) -> pd.Series:
    """Databases and Parquet give numbers and dates as Python objects, which are no categories."""
    if column.dtype != object:
        return column
    kind = infer_dtype(column.dropna())
    if kind in ("date", "datetime"):
        clock = column.map(lambda time: pd.Timestamp(time).tz_localize(None), na_action="ignore")
        return pd.to_datetime(clock)
    if kind in ("decimal", "integer", "floating", "mixed-integer-float"):
        return pd.to_numeric(column)
    return column.infer_objects()


def _calendar() -> Any:
    from skrub import DatetimeEncoder  # slow to import

    return DatetimeEncoder(add_weekday=True, add_total_seconds=False, periodic_encoding="circular")


def _seconds(times: pd.Series) -> Floats:
    return np.where(times.isna(), np.nan, times.dt.as_unit("us").astype("int64") / 1e6)


def _as_text(values: Iterable[object]) -> pd.Index:
    """A category is its text, so that 1, 1.0, True and "1" are one, whatever type they come in."""
    texts = (re.sub(r"^(-?\d+)\.0+$", r"\1", str(value)) for value in values)
    return pd.Index([{"False": "0", "True": "1"}.get(text, text) for text in texts], dtype=object)
