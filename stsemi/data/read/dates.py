"""Reading a column as dates, whether they are written out or are numbers."""

import numpy as np
import pandas as pd

from stsemi.arrays import Floats, Ints
from stsemi.data.read.identifiers import name_words
from stsemi.data.read.table import Table, quoted
from stsemi.encoding.dates import (
    DateOrder,
    Times,
    UnknownOrderError,
    are_dates,
    date_order,
    parse_dates,
)

_DATE_WORDS = {"date", "datetime", "timestamp"}
#: A spreadsheet's days, and Unix time: the range, the seconds in a unit, and the count in 1970.
_COUNTS = [(1e4, 8e4, 86_400, 25_569), (1e8, 9e9, 1, 0), (1e11, 9e12, 0.001, 0)]


def from_words(
    table: Table, column: int, levels: list[str], codes: Ints, order: DateOrder | None
) -> tuple[Times, str | None] | None:
    """Each row's time and a note, if most of the `levels` that `codes` point to are dates."""
    if not are_dates(levels):
        return None
    name = table.name(column)
    try:
        times = parse_dates(levels, date_order(levels, order))
    except UnknownOrderError as error:
        raise table.error(f"in {name!r}, {error}; set `date_order` to dmy or mdy") from None
    strays = [levels[at] for at in np.flatnonzero(np.isnat(times))]
    if 2 * len(strays) >= len(levels):
        return None
    note = f"{quoted(strays)} among the dates of {name!r} count as missing" if strays else None
    return np.append(times, np.array("NaT", times.dtype))[codes], note


def from_numbers(name: str, values: Floats) -> Times | None:
    """Each row's time, if the name and size of the numbers say so. "Sales to date" are none."""
    words = name_words(name)
    if not {words[0], words[-1]} & _DATE_WORDS or "to" in words or np.isnan(values).all():
        return None
    low, high = np.nanmin(values), np.nanmax(values)
    if low >= 1800_01_01 and high <= 2200_01_01:
        digits = pd.Series(values).map("{:.0f}".format)
        return pd.to_datetime(digits, format="%Y%m%d", errors="coerce").to_numpy("M8[s]")
    for least, most, unit, start in _COUNTS:
        if least <= low and high <= most:
            return pd.to_datetime(((values - start) * unit).round(), unit="s").to_numpy("M8[s]")
    return None
