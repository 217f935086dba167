"""Numbers as people write them: with either decimal mark, grouped digits, or a unit.

Cells as categories, for classes and nominal features alike.

Reading a column as dates or durations: from text, from numbers, or in a declared format.
"""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Self

import numpy as np
import pandas as pd

from stsemi.arrays import Floats, Ints
from stsemi.data.read.table import Cells, Table, distinct, name_words, quoted, tidy
from stsemi.encoding import Kind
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

#: What stands for a missing value in any feature, in lower case.
MISSING = frozenset({"", "?", "<null>", "na", "n/a", "#n/a", "<na>", "nan", "null"})
#: Among numbers, these do too. Among words they may be categories.
MISSING_NUMBER = MISSING | {"none", "-", "--", "–", "—", ".", "-nan"}
MISSING_NUMBER |= {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}

_GROUPING = {".": ", '’", ",": ". '’"}
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{grouping}]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:e[+-]?\d+)?|[+-]?inf(?:inity)?",
        re.IGNORECASE,
    )
    for mark, grouping in _GROUPING.items()
}
_TO_PYTHON = {
    mark: str.maketrans({mark: ".", **dict.fromkeys(grouping)})
    for mark, grouping in _GROUPING.items()
}
_UNIT = re.compile(r"^[+-]?([$€£¥₹])|\d ?([$€£¥₹%]|°?[^\W\d_]{1,6})$")


def _plain(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).replace("−", "-").strip()


def number(cell: str, mark: str) -> float:
    """Read one cell with `mark` as its decimal mark. NaN means that it is no number."""
    cell = _plain(cell)
    return float(cell.translate(_TO_PYTHON[mark])) if _NUMBER[mark].fullmatch(cell) else math.nan


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    cell = _plain(cell)
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most of the telling cells use: 1,5 tells, but 15 and 1,500 do not."""
    lead = 0
    for cell in map(_plain, cells):
        lead += bool(_NUMBER["."].fullmatch(cell)) - bool(_NUMBER[","].fullmatch(cell))
    return "." if lead > 0 else "," if lead < 0 else None


def unit_of(cell: str) -> str:
    """The currency sign or unit of a number such as $5 or 70 kg, or nothing."""
    found = _UNIT.search(cell.strip())
    unit = found[1] or found[2] if found else ""
    return unit if unit and is_number(cell.replace(unit, "")) else ""


def numbers(cells: Cells, mark: str) -> Floats:
    """Read a column, with NaN wherever a cell is no number."""
    # Most columns convert in one call. Python would read 1_0 as ten, and 1.000 always as one.
    misread = "_" if mark == "." else "_."
    if not any((np.strings.find(cells, character) >= 0).any() for character in misread):
        plain = cells.copy() if mark == "." else np.strings.replace(cells, ",", ".")
        for blank in ("", "?", "NA"):
            plain[plain == blank] = "nan"
        try:
            with np.errstate(over="ignore"):
                return plain.astype(np.float64)
        except ValueError:
            pass
    values, places = distinct(cells)
    return np.array([number(value, mark) for value in values])[places]


@dataclass(frozen=True)
class Feature:
    """A column as `Dataset.X` holds it."""

    #: One value for each row or, for a column of vectors, a row of numbers.
    values: Floats
    kind: Kind
    note: str | None = None
    levels: tuple[str, ...] = ()
    #: Whether the numbers are seconds, which are never ids although they may be whole and distinct.
    is_duration: bool = False

    @property
    def nominal(self) -> bool:
        return self.kind != "number"

    @property
    def contents(self) -> str:
        """What a column of numbers or dates holds, in words."""
        if self.values.ndim > 1:
            return f"lists of {self.values.shape[1]} numbers"
        return "durations" if self.is_duration else f"{self.kind}s"

    @classmethod
    def of_dates(cls, times: Times, note: str | None = None) -> Self:
        """The levels are in the order of time."""
        places, levels = pd.factorize(times, sort=True)
        values = np.where(places < 0, np.nan, places)
        return cls(values, "date", note, tuple(np.datetime_as_string(levels, "s").tolist()))

    @property
    def times(self) -> Times:
        """Each row's time, if these are dates."""
        return np.array([*self.levels, ""], "M8[s]")[np.nan_to_num(self.values, nan=-1).astype(int)]

    @classmethod
    def of_levels(cls, levels: list[str], codes: Ints, kind: Kind, note: str | None = None) -> Self:
        """Categories or texts. The code of a missing value is -1."""
        return cls(np.where(codes < 0, np.nan, codes), kind, note, tuple(levels))

    def components(self, name: str) -> dict[str, Self]:
        """This feature under its name or, for vectors, name[0], name[1] and so on."""
        if self.values.ndim == 1:
            return {name: self}
        return {f"{name}[{i}]": replace(self, values=v) for i, v in enumerate(self.values.T)}


Key = tuple[bool, Decimal, str]

_NUMERAL = re.compile(r"[+-]?(?:[0-9]+(?:[.,][0-9]*)?|\.[0-9]+)(?:[eE][+-][0-9]{1,3})?")
#: 038 has a leading zero, and 1,000 may be a thousand.
_CODE = re.compile(r"[+-]?0[0-9]|.*,000$")


def category_key(cell: str) -> Key:
    """Equal for spellings of one category. Numbers sort by size, before words.

    Programs write a whole number as 1, +1 or 1.0. Any other digit is part of a code: 1.10 is not
    1.1, and 038 is not 38.
    """
    # An apostrophe before a formula character only keeps a spreadsheet from running the cell.
    cell = re.sub(r"^'+(?=[=+@-])", "", tidy(cell))
    if not _NUMERAL.fullmatch(cell):
        return True, Decimal(), cell
    digits = cell.replace(",", ".").removeprefix("+")
    size = Decimal(digits)
    if _CODE.match(cell):
        return False, size, re.sub(r"\.0?$", "", digits)
    return False, size, "" if size == size.to_integral_value() else digits


def key_among(declared: Collection[str]) -> Callable[[str], tuple[Key, str]]:
    """`category_key`, unless a header declares values that only their spelling tells apart."""
    is_exact = len(set(map(category_key, declared))) < len(set(declared))
    return lambda cell: (category_key(cell), cell if is_exact else "")


def categories(
    cells: Cells, is_blank: Callable[[str], bool], declared: Collection[str] = ()
) -> tuple[list[list[str]], Ints]:
    """Return the sorted categories, each as its spellings, and each row's category or -1."""
    values, places = distinct(cells)
    key_of = key_among(declared)
    keys = [None if is_blank(tidy(value)) else key_of(value) for value in values]
    ranks = {key: rank for rank, key in enumerate(sorted({key for key in keys if key}))}
    codes = np.array([ranks[key] if key else -1 for key in keys], dtype=np.intp)
    spellings: list[list[str]] = [[] for _ in ranks]
    for value, code in zip(values, codes, strict=True):
        if code >= 0:
            spellings[code].append(value)
    return spellings, codes[places]


def look_alikes(values: Iterable[str], column: str) -> list[str]:
    """Notes on a column's categories that may be one."""
    alike: dict[object, list[str]] = defaultdict(list)
    for value in values:
        is_word, size, _ = category_key(value)
        folded = unicodedata.normalize("NFKC", value).casefold()
        alike["".join(folded.split()).rstrip(".") if is_word else size].append(value)
    return [
        f"{quoted(group)} in {column!r} differ only in case, spaces, zeros or a period, but are "
        "kept apart; correct the file if they are one"
        for group in alike.values()
        if len(group) > 1
    ]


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
