"""Reading a column as dates or durations: from text, from numbers, or in a declared format."""

import re

import numpy as np
import pandas as pd

from stsemi.arrays import Floats, Ints
from stsemi.data.read.identifiers import name_words
from stsemi.data.read.table import Table, distinct, quoted
from stsemi.encoding.dates import (
    DateOrder,
    Times,
    UnknownOrderError,
    are_dates,
    century_end,
    column_century_end,
    date_order,
    in_century,
    parse_dates,
)

_DATE_WORDS = {"date", "datetime", "timestamp"}
#: A spreadsheet's days, and Unix time: the range, the seconds in a unit, and the count in 1970.
_COUNTS = [(1e4, 8e4, 86_400, 25_569), (1e8, 9e9, 1, 0), (1e11, 9e12, 0.001, 0)]
#: The fields of Java's SimpleDateFormat, each with its code in `strptime` and what it matches.
_JAVA_FIELDS = {
    "yy": ("%y", r"\d\d"),
    "y+": ("%Y", r"\d{4}"),
    "M{3,}": ("%b", r"[a-z]{3}"),
    "M+": ("%m", r"\d\d?"),
    "d+": ("%d", r"\d\d?"),
    "D+": ("%j", r"\d{1,3}"),
    "[Hk]+": ("%H", r"\d\d?"),
    "h+": ("%I", r"\d\d?"),
    "m+": ("%M", r"\d\d?"),
    "s+": ("%S", r"\d\d?"),
    "a+": ("%p", r"[ap]m"),
    # Fractions of a second, weekdays and zones are not needed.
    "S+": ("", r"\d+"),
    "E+": ("", r"[a-z]+"),
    "[zZX]+": ("", r"[a-z]*(?:[-+][\d:]+)?"),
}


def from_words(
    table: Table, column: int, levels: list[str], codes: Ints, order: DateOrder | None
) -> tuple[Times, str | None] | None:
    """Each row's time and a note, if most of the `levels` that `codes` point to are dates."""
    if not are_dates(levels):
        return None
    name = table.name(column)
    try:
        times = parse_dates(levels, date_order(levels, order), column_century_end(levels))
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
    # A few placeholders, such as 0 and 99991231, may lie outside the range of the real dates.
    different = np.unique(values[~np.isnan(values)])
    skipped = int(len(different) >= 5) + len(different) // 50
    low, high = different[skipped], different[-1 - skipped]
    if low >= 1800_01_01 and high <= 2200_01_01:
        digits = pd.Series(values).map("{:08.0f}".format)
        return pd.to_datetime(digits, format="%Y%m%d", errors="coerce").to_numpy("M8[s]")
    for least, most, unit, start in _COUNTS:
        if least <= low and high <= most:
            return ((values - start) * unit).round().clip(-6e10, 2.5e11).astype("M8[s]")
    return None


def from_declared(table: Table, column: int, java_format: str) -> Times:
    """Each row's time, in the format that an ARFF header declares, such as yy-MM-dd."""
    name, codes, pattern = table.name(column), [], ""
    for token, letter in re.findall(r"('[^']*'|([a-zA-Z])\2*|.)", java_format):
        fields = [field for key, field in _JAVA_FIELDS.items() if re.fullmatch(key, token)]
        if not letter:
            pattern += re.escape(token.strip("'") or "'")
        elif not fields:
            raise table.error(f"{token!r} in the date format of {name!r} is not supported")
        else:
            code, matched = fields[0]
            codes += [code] if code else []
            pattern += f"({matched})" if code else matched
            pattern += "[a-z]*" if code == "%b" else ""
    values, rows = distinct(table.columns[column])
    found = [re.fullmatch(pattern, value, re.IGNORECASE) for value in values]
    texts = pd.Series([" ".join(match.groups()) if match else None for match in found])
    times = pd.to_datetime(texts, format=" ".join(codes), errors="coerce").to_numpy("M8[s]")
    if (is_wrong := np.isnat(times) & (np.array(values) != "")).any():
        wrong = int(is_wrong.argmax())
        message = f"{values[wrong][:40]!r} in {name!r} is not a date in the format {java_format!r}"
        raise table.error(f"{message} that the header declares", int((rows == wrong).argmax()))
    if "%y" in codes:
        times = in_century(times, century_end(pd.DatetimeIndex(times).dropna().year))
    return times[rows]
