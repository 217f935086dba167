"""Dates and times of day as people write them."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

DateOrder = Literal["dmy", "mdy"]
Times = NDArray[np.datetime64]

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_HALF = r"\s?[ap]\.?m\.?"
_CLOCK = rf"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:{_HALF})?"
_TIME = rf"{_CLOCK}|\d\d?\.\d\d(?:\.\d\d)?|\d\d?{_HALF}"
# 1.2.10 is a version.
_YEAR_LAST = r"(?!\d\.\d\d?\.\d\d\b|\d\d\.\d\.\d\d\b)(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b"
_DAY = (
    rf"\d{{4}}[-/.](?:\d\d?|{_MONTH})[-/.]\d\d?|{_YEAR_LAST}"
    rf"|\d\d?[-/. ]+{_MONTH}[-/, ]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
)
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_ZONE = r" ?(?:[a-z]{1,4}|[a-z]+/[a-z_/]+)? ?(?:[-+]\d\d?(?::?\d\d)?)?"
_DATE = re.compile(
    rf"(?:{_WEEKDAY})?(?P<day>{_DAY})(?:(?:[ T,:]+| at | - )(?P<time>{_TIME}){_ZONE})?"
    rf"|(?P<alone>{_CLOCK})",
    re.IGNORECASE,
)
#: Other spellings, each with the one that `_DATE` knows.
_SPELLINGS = [
    (re.compile(pattern, re.IGNORECASE), usual)
    for pattern, usual in [
        (r"(?<=\d)(?:st|nd|rd|th)\b(?: of)?", ""),
        (r"^(\d\d?)\. (\d\d?)\. (?=\d{4})", r"\1.\2."),
        (r"^(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일]", r"\1-\2-\3"),
        (r"^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)", r"\1-\2-\3T\4:\5:\6"),
        (rf"^(\d\d)({_MONTH})(?=\d{{4}})", r"\1 \2 "),
        (rf"^{_WEEKDAY}({_MONTH} \d\d?) ({_CLOCK}){_ZONE} (\d{{4}})$", r"\1 \3 \2"),
    ]
]


class UnknownOrderError(ValueError):
    """Nothing tells the day from the month."""


def are_dates(values: Sequence[str]) -> bool:
    """Whether most of a column's different values are written as dates or times."""
    some = values[:: len(values) // 200 + 1]
    return 2 * sum(bool(_as_date(value)) for value in some) > len(some)


def date_order(values: Sequence[str], given: DateOrder | None = None) -> DateOrder | None:
    """The order that the values show, or else the `given` one. None if it makes no difference."""
    found = (date for date in map(_as_date, values) if date and date["day"])
    days = filter(None, (re.fullmatch(_YEAR_LAST, date["day"]) for date in found))
    pairs = {(int(day[1]), int(day[2])): day[0] for day in days}
    day_first, month_first = (sum(pair[at] > 12 for pair in pairs) for at in (0, 1))
    doubtful = [date for (a, b), date in pairs.items() if a != b and max(a, b) <= 12]
    # A typo neither settles the order, nor unsettles it, nor overrules the user.
    fewer, more = sorted([day_first, month_first])
    if more > max(10 * fewer, len(doubtful) / 10, 2 if given else 0):
        return "dmy" if day_first > month_first else "mdy"
    if doubtful and not given:
        raise UnknownOrderError(f"{doubtful[0]!r} may have the day or the month first")
    return given


def parse_dates(values: Sequence[str], order: DateOrder | None) -> Times:
    """The time on the local clock, whatever the zone, to the second. NaT where a value is none."""
    texts = pd.Series([_year_first(value, order) for value in values], dtype=object)
    times = np.full(len(texts), "NaT", "datetime64[s]")
    for form in ("ISO8601", "mixed"):  # the second reads months' names, but slowly
        rest = np.isnat(times)
        times[rest] = pd.to_datetime(texts[rest], format=form, errors="coerce").to_numpy(
            times.dtype
        )
    return times


def _as_date(value: str) -> re.Match[str] | None:
    if date := _DATE.fullmatch(value := " ".join(value.split())):
        return date
    for pattern, usual in _SPELLINGS:
        value = pattern.sub(usual, value)
    return _DATE.fullmatch(value)


def _year_first(value: str, order: DateOrder | None) -> str | None:
    if not (date := _as_date(value)):
        return None
    day = date["day"] or "1970-01-01"
    if numbers := re.fullmatch(_YEAR_LAST, day):
        first, second, year = map(int, numbers.groups())
        year += 0 if year > 99 else 1900 if year > 68 else 2000
        is_day_first = first > 12 or (order == "dmy" and second <= 12)
        day = f"{year}-{second:02}-{first:02}" if is_day_first else f"{year}-{first:02}-{second:02}"
    time = date["time"] or date["alone"] or "00:00"
    return f"{day} {time.replace('.', ':') if time[-1].isdigit() and ':' not in time else time}"
