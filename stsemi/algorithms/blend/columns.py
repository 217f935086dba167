"""A DataFrame's columns as numbers."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype


def find_categories(frame: pd.DataFrame) -> dict[int, pd.Index]:
    """The values of each nominal column, by the column's position."""
    columns = (_typed(column) for _, column in frame.items())
    return {
        place: _as_text(column.dropna().unique()).unique()
        for place, column in enumerate(columns)
        if not is_numeric_dtype(column) and column.dtype.kind not in "mM"
    }


def as_numbers(frame: pd.DataFrame, categories: dict[int, pd.Index]) -> pd.DataFrame:
    """Number the categories and the dates. A missing value becomes NaN, an unseen category -1."""
    numbers = frame.copy(deep=False)
    for place, (_, column) in enumerate(frame.items()):
        if place in categories:
            places, values = pd.factorize(column)
            codes = categories[place].get_indexer(_as_text(values))
            numbers.isetitem(place, np.append(codes, np.nan)[places])
        elif (typed := _typed(column)).dtype.kind in "mM":
            seconds = typed.dt.as_unit("us").astype("int64") / 1e6
            numbers.isetitem(place, np.where(typed.isna(), np.nan, seconds))
        elif column.dtype == object:
            numbers.isetitem(place, pd.to_numeric(typed).to_numpy(float, na_value=np.nan))
    return numbers


def _as_text(values: Iterable[object]) -> pd.Index:
    """A category is its text, so that 1, 1.0 and "1" are one whatever type a file gave them."""
    return pd.Index([re.sub(r"^(-?\d+)\.0+$", r"\1", str(value)) for value in values], dtype=object)


def _typed(column: pd.Series) -> pd.Series:
    """Databases and Parquet give numbers and dates as Python objects, which are no categories."""
    if column.dtype != object:
        return column
    kind = infer_dtype(column.dropna())
    if kind in ("date", "datetime"):
        return pd.to_datetime(column, utc=True)
    if kind in ("decimal", "integer", "floating", "mixed-integer-float"):
        return pd.to_numeric(column)
    return column.infer_objects()
