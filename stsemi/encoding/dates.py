"""Dates, times of day and durations: parsing them from text, and their numeric features."""

import re
from collections.abc import Iterable, Sequence
from datetime import date as calendar_date
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stsemi.arrays import Floats, Ints
from stsemi.encoding.text import sample_evenly

DateOrder = Literal["dmy", "mdy", "ymd"]
Times = NDArray[np.datetime64]

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_AM_PM = r"\s?[ap]\.?m\.?"
_CLOCK = rf"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:{_AM_PM})?"
_TIME = rf"{_CLOCK}|\d\d?\.\d\d(?:\.\d\d)?|\d\d?{_AM_PM}"
# The lookahead excludes version numbers such as 1.2.10.
_YEAR_LAST = r"(?!\d\.\d\d?\.\d\d\b|\d\d\.\d\.\d\d\b)(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b"
_DAY = (
    rf"\d{{4}}[-/.](?:\d\d?|{_MONTH})[-/.]\d\d?|{_YEAR_LAST}"
    rf"|\d\d?[-/. ]+{_MONTH}[-/, ]+'?\d{{2,4}}"
    rf"|{_MONTH}[-/ ]\d\d?(?:,? |[-/])(?:\d{{4}}|'?\d\d(?!:))"
)
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_ZONE = r" ?(?:[a-z]{1,4}|[a-z]+/[a-z_/]+)? ?(?:[-+]\d\d?(?::?\d\d)?)?"
_DATE = re.compile(
    rf"(?:{_WEEKDAY})?(?P<day>{_DAY})(?:(?:[ T,:]+| at | - )(?P<time>{_TIME}){_ZONE})?"
    rf"|(?P<alone>{_CLOCK})",
    re.IGNORECASE,
)
#: Regular expressions that rewrite other formats as one that `_DATE` matches.
_SPELLINGS = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in [
        (r"(?<=\d)(?:st|nd|rd|th)\b(?: of)?", ""),
        (r"^(\d\d?)\. (\d\d?)\. (?=\d{4})", r"\1.\2."),
        (r"^(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일]", r"\1-\2-\3"),
        (r"^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)", r"\1-\2-\3T\4:\5:\6"),
        (rf"^({_MONTH})[-/, ]+(\d{{4}})$", r"1 \1 \2"),
        (r"^(0[1-9]|1[0-2])/((?:19|20)\d\d)$", r"\2-\1-01"),
        (rf"^(\d\d)({_MONTH})(?=\d\d)", r"\1 \2 "),
        (rf"^{_WEEKDAY}({_MONTH} \d\d?) ({_CLOCK}){_ZONE} (\d{{4}})$", r"\1 \3 \2"),
    ]
]
_SHORT_YEAR = re.compile(r"(?!\d{4})(.*[^\d'])'?(\d\d)")
#: A date such as 20-11-05, in which the year may be first or last.
_ALL_SHORT = re.compile(r"(\d\d)[-/.](\d\d?)[-/.](\d\d)")
_AMOUNT = r"(\d+(?:\.\d+)?) ?"
#: As pandas, Python, spreadsheets and ISO 8601 write them: 1 days 04:30:00, 28:30, P1DT4H, 4h 30m.
_DURATION = re.compile(
    rf"(-)?P?(?:{_AMOUNT}d(?:ays?)?,? ?)?(?:(\+)?(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?"
    rf"|T?(?:{_AMOUNT}h(?:ours?|rs?)?,? ?)?(?:{_AMOUNT}m(?:inutes?|ins?)?,? ?)?"
    rf"(?:{_AMOUNT}s(?:econds?|ecs?)?)?)",
    re.IGNORECASE,
)
#: Regular expressions that rewrite other formats as one that `_DURATION` matches.
_DURATION_SPELLINGS = [
    (re.compile(r"\s+(?:and\s+)?"), " "),
    (re.compile(r"^(-?\d+)[.:](?=\d\d:\d\d:\d\d)"), r"\1d "),  # 3.14:04:00
    (re.compile(r"^(-?\d+):([0-5]\d\.\d+)$"), r"\1m \2s"),  # 1:21.5
    (re.compile(r"(?<=\dh)(\d\d)$"), r"\1m"),  # 1h30
]
_TIME_OF_DAY = re.compile(r"(?:[01]?\d|2[0-3]):\d\d(?::\d\d(?:\.\d+)?)?")
#: These alone may also be metres, millions, decades or the names of rooms.
_AMBIGUOUS_DURATION = re.compile(r"-?P?[\d.]+ ?[dhms]", re.IGNORECASE)


class AmbiguousDateError(ValueError):
    """The values do not show the order of day, month and year."""

    def __init__(self, message: str, choices: str = "dmy or mdy"):
        super().__init__(message)
        self.choices = choices


def are_dates(values: Sequence[str]) -> bool:
    """Whether most of a column's unique values are valid dates or times."""
    sample = sample_evenly(values)
    orders: list[DateOrder] = ["dmy", "ymd"]  # "dmy" also reads a date that can only be "mdy"
    return any(2 * np.isnat(parse_dates(sample, order)).sum() < len(sample) for order in orders)


def infer_format(
    values: Sequence[str], given: DateOrder | None = None
) -> tuple[DateOrder | None, int | None]:
    """The arguments `order` and `last_year` of `parse_dates`, for a column's unique values."""
    order = date_order(values, given)
    return order, _column_century_end(values, order)


def date_order(values: Sequence[str], given: DateOrder | None = None) -> DateOrder | None:
    """The order that the values show, or else the `given` one. None if it makes no difference."""
    found = (date for date in map(_match_date, values) if date and date["day"])
    days = list(filter(None, (re.fullmatch(_YEAR_LAST, date["day"]) for date in found)))
    if given in (None, "ymd") and days and all(len(day[3]) == 2 for day in days):
        sample = sample_evenly(sorted({day[0] for day in days}))
        if given and np.isnat(parse_dates(sample, "ymd")).mean() <= 0.1:
            return "ymd"
        log_odds = _log_likelihood(sample, "dmy") - _log_likelihood(sample, "ymd")
        if len(sample) > 1 and log_odds < np.log(3):
            if given:
                return "ymd"
            message = f"{days[0][0]!r} may have the year first or last"
            raise AmbiguousDateError(message, "ymd, dmy or mdy")
    # The user's "ymd" does not apply to a column that is invalid in it, so columns may differ.
    given = None if given == "ymd" else given
    pairs = {(int(day[1]), int(day[2])): day[0] for day in days}
    day_first, month_first = (sum(pair[field] > 12 for pair in pairs) for field in (0, 1))
    ambiguous = [date for (a, b), date in pairs.items() if a != b and max(a, b) <= 12]
    # A clear majority is needed, so that a typing error cannot decide the order.
    fewer, more = sorted([day_first, month_first])
    if more > max(10 * fewer, len(ambiguous) / 10, 2 if given else 0):
        return "dmy" if day_first > month_first else "mdy"
    if ambiguous and not given:
        raise AmbiguousDateError(f"{ambiguous[0]!r} may have the day or the month first")
    return given


def _log_likelihood(days: Sequence[str], order: DateOrder) -> float:
    """The log-likelihood of dates that are uniform over their range of years, in this order.

    Days vary over the whole month, but years usually vary less, so the right order tends to give
    the shorter range. An invalid date is as unlikely as any three numbers from 0 to 99.
    """
    times = pd.DatetimeIndex(parse_dates(days, order)).dropna()
    years = np.unique(times.year % 100)
    n_years = 101 - np.diff(np.r_[years, years[:1] + 100]).max(initial=1)  # 99 is next to 00
    is_monthly = times.is_month_start.all() or times.is_month_end.all()
    n_possible = n_years * (12 if is_monthly else 365)
    return float(-len(times) * np.log(n_possible) - (len(days) - len(times)) * np.log(100**3))


def parse_dates(
    values: Sequence[str], order: DateOrder | None, last_year: int | None = None
) -> Times:
    """Parse dates as local times, to the second, ignoring time zones. An invalid one gives NaT.

    Two-digit years fall in the hundred years up to `last_year`, by default the current year.
    """
    texts = pd.Series([_to_iso(value, order) for value in values], dtype=object)
    times = np.full(len(texts), "NaT", "datetime64[s]")
    for form in ("ISO8601", "mixed"):  # the second reads months' names, but slowly
        rest = np.isnat(times)
        parsed = pd.to_datetime(texts[rest], format=form, errors="coerce")
        times[rest] = parsed.to_numpy(times.dtype)
    is_short = np.array([_two_digit_year(value, order) is not None for value in values], dtype=bool)
    return np.where(is_short, in_century(times, last_year), times)


def add_centuries(times: Times, centuries: Ints | int) -> Times:
    months = times.astype("M8[M]")
    return (months + 1200 * centuries).astype(times.dtype) + (times - months)


def in_century(times: Times, last_year: int | None) -> Times:
    """Shift each time by whole centuries, into the 100 years up to `last_year` or this year."""
    last_year = last_year or calendar_date.today().year
    years = np.where(np.isnat(times), last_year, times.astype("M8[Y]").astype(np.int64) + 1970)
    return add_centuries(times, (last_year - years) // 100)


def century_end(years: Iterable[int]) -> int | None:
    """The pivot for two-digit `years`: the last year of the 100-year window that they fall in.

    Each is taken as the latest such year that is not in the future. That would split a range which
    includes the present, such as 24 to 31 in 2027, so such a range starts after its longest gap.
    The window is centered on the column, so that later rows can continue it.
    """
    now = calendar_date.today().year
    past = np.unique([now - (now - year) % 100 for year in years])
    if not past.size:
        return None
    first, last, gaps = past[0], past[-1], np.diff(past)
    if first + 100 - last <= 5 and gaps.max() > 10:
        first, last = past[gaps.argmax() + 1] - 100, past[gaps.argmax()]
    return int(first + last) // 2 + 50


def _column_century_end(values: Sequence[str], order: DateOrder | None) -> int | None:
    """`century_end` for a column of dates, in which some years may also have four digits."""
    short = two_digit_years(values, order)
    last_year = century_end(short)
    if last_year is None:
        return None
    days = (date["day"] or "" for date in map(_match_date, values) if date)
    written = {int(year) for day in days for year in re.findall(r"\d{4}", day)}
    # 2031 shows what 31 means. A single year shows nothing, as it may be a placeholder.
    shown = [year for year in written if year % 100 in short]
    return int(np.median(shown)) + 50 if len(shown) > 2 and max(shown) > last_year else last_year


def two_digit_years(values: Iterable[str], order: DateOrder | None = None) -> list[int]:
    """The years of those dates that give only two digits."""
    return [year for value in values if (year := _two_digit_year(value, order)) is not None]


def are_durations(values: Sequence[str]) -> bool:
    """Whether most of a column's unique values are durations, and not all times of day."""
    sample = sample_evenly(values)
    n_invalid = np.isnan(parse_durations(sample)).sum()
    # A few answers such as "1 day", "2 days" and "never" are categories.
    if 2 * n_invalid >= len(sample) or (n_invalid and len(values) <= 12):
        return False
    found = (value.strip() for value in values if value.strip() and _match_duration(value))
    return any(not (_TIME_OF_DAY.fullmatch(v) or _AMBIGUOUS_DURATION.fullmatch(v)) for v in found)


def parse_durations(values: Sequence[str]) -> Floats:
    """Each duration in seconds, or NaN. Beside 1:02:03, 59:30 is minutes and seconds."""
    found = [_match_duration(value) for value in values]
    has_seconds = any(match and match[6] for match in found)
    seconds = np.full(len(values), np.nan)
    for index, match in enumerate(found):
        if not (match and any(map(str.isdigit, match[0]))):
            continue
        minus, days, _, *parts = match.groups()
        rest = np.dot([float(part or 0) for part in parts], [3600, 60, 1] * 2)
        if has_seconds and match[4] and not (match[6] or days):
            rest /= 60
        sign = -1 if minus else 1
        # Python and pandas write minus one hour as -1 day plus 23:00:00.
        seconds[index] = (
            sign * 86_400 * float(days or 0) + (1 if days and match[4] else sign) * rest
        )
    return seconds


def cyclical_features(times: pd.Series) -> Floats:
    """The sine and cosine of each time's month, hour and weekday. NaN where it is missing."""
    fractions = np.c_[times.dt.month / 12, times.dt.hour / 24, (times.dt.day_of_week + 1) / 7]
    angles = 2 * np.pi * fractions
    # Without rounding, sin(pi) would differ from sin(0), and scaling would magnify that.
    return np.stack([np.sin(angles), np.cos(angles)], axis=2).reshape(len(times), 6).round(5)


class GapLimiter:
    """A monotone transform of times that is robust to placeholders such as 9999-12-31.

    No gap between consecutive training times counts for more than the median absolute deviation
    of the distinct times. A placeholder then lies just beyond the real times, however far away and
    however frequent it is. The order of the times is kept.
    """

    def __init__(self, seconds: Floats):
        times = np.unique(seconds[~np.isnan(seconds)])
        times = times if len(times) else np.zeros(1)
        limit = max(float(np.median(np.abs(times - np.median(times)))), 1.0)
        self._times = np.r_[times[0] - limit, times, times[-1] + limit]
        removed = np.r_[0, np.maximum(np.diff(self._times) - limit, 0).cumsum()]
        self._limited = self._times - removed + removed[len(removed) // 2]

    def __call__(self, seconds: Floats) -> Floats:
        return np.interp(seconds, self._times, self._limited)


def _match_date(value: str) -> re.Match[str] | None:
    if date := _DATE.fullmatch(value := " ".join(value.split())):
        return date
    for pattern, replacement in _SPELLINGS:
        value = pattern.sub(replacement, value)
    return _DATE.fullmatch(value)


def _match_duration(value: str) -> re.Match[str] | None:
    value = value.strip()
    for pattern, replacement in _DURATION_SPELLINGS:
        value = pattern.sub(replacement, value)
    return _DURATION.fullmatch(value)


def _two_digit_year(value: str, order: DateOrder | None) -> int | None:
    date = _match_date(value)
    day = (date and date["day"]) or ""
    if order == "ymd" and _ALL_SHORT.fullmatch(day):
        return int(day[:2])
    return int(short[2]) if (short := _SHORT_YEAR.fullmatch(day)) else None


def _to_iso(value: str, order: DateOrder | None) -> str | None:
    if not (date := _match_date(value)):
        return None
    day = date["day"] or "1970-01-01"
    if order == "ymd" and _ALL_SHORT.fullmatch(day):
        day = _ALL_SHORT.sub(r"20\1-\2-\3", day)
    numbers = re.fullmatch(_YEAR_LAST, day)
    if short := _SHORT_YEAR.fullmatch(day):
        day = f"{short[1]}20{short[2]}"  # `in_century` corrects this
    if numbers:
        first, second, year = int(numbers[1]), int(numbers[2]), day[-4:]
        is_day_first = first > 12 or (order == "dmy" and second <= 12)
        day = f"{year}-{second:02}-{first:02}" if is_day_first else f"{year}-{first:02}-{second:02}"
    time = date["time"] or date["alone"] or "00:00"
    return f"{day} {time.replace('.', ':') if time[-1].isdigit() and ':' not in time else time}"
