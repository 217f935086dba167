"""Parsing the strings of a column as numbers or categories, and the `Feature` that results."""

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
from stsemi.data.read.table import Cells, distinct, quoted, tidy
from stsemi.encoding import Kind
from stsemi.encoding.dates import Times

#: The strings that mean a missing value in any feature, in lower case.
MISSING = frozenset({"", "?", "<null>", "na", "n/a", "#n/a", "<na>", "nan", "null"})
#: Those that mean it in a numeric column. In another column, "none" or "-" may be a category.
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


def _normalized(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).replace("−", "-").strip()


def number(cell: str, mark: str) -> float:
    """Parse one cell with `mark` as the decimal mark. Return NaN if it is not a number."""
    cell = _normalized(cell)
    return float(cell.translate(_TO_PYTHON[mark])) if _NUMBER[mark].fullmatch(cell) else math.nan


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    cell = _normalized(cell)
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of most cells that show one: 1,5 does, but 15 and 1,500 do not."""
    balance = 0
    for cell in map(_normalized, cells):
        balance += bool(_NUMBER["."].fullmatch(cell)) - bool(_NUMBER[","].fullmatch(cell))
    return "." if balance > 0 else "," if balance < 0 else None


def unit_of(cell: str) -> str:
    """The currency sign or unit of a number such as $5 or 70 kg, or an empty string."""
    found = _UNIT.search(cell.strip())
    unit = found[1] or found[2] if found else ""
    return unit if unit and is_number(cell.replace(unit, "")) else ""


def numbers(cells: Cells, mark: str) -> Floats:
    """Parse a column, with NaN wherever a cell is not a number."""
    # Most columns convert in one call. Python would read 1_0 as ten, and 1.000 always as one.
    unsafe = "_" if mark == "." else "_."
    if not any((np.strings.find(cells, character) >= 0).any() for character in unsafe):
        plain = cells.copy() if mark == "." else np.strings.replace(cells, ",", ".")
        for blank in ("", "?", "NA"):
            plain[plain == blank] = "nan"
        try:
            with np.errstate(over="ignore"):
                return plain.astype(np.float64)
        except ValueError:
            pass
    values, codes = distinct(cells)
    return np.array([number(value, mark) for value in values])[codes]


Key = tuple[bool, Decimal, str]

_PLAIN_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:[.,][0-9]*)?|\.[0-9]+)(?:[eE][+-][0-9]{1,3})?")
#: 038 has a leading zero, and 1,000 may be a thousand.
_CODE = re.compile(r"[+-]?0[0-9]|.*,000$")


def category_key(cell: str) -> Key:
    """A sort key that is equal for all spellings of one category. Numbers come before strings.

    Programs write a whole number as 1, +1 or 1.0. Any other digit is part of a code: 1.10 is not
    1.1, and 038 is not 38.
    """
    # An apostrophe before a formula character only keeps a spreadsheet from running the cell.
    cell = re.sub(r"^'+(?=[=+@-])", "", tidy(cell))
    if not _PLAIN_NUMBER.fullmatch(cell):
        return True, Decimal(), cell
    digits = cell.replace(",", ".").removeprefix("+")
    magnitude = Decimal(digits)
    if _CODE.match(cell):
        return False, magnitude, re.sub(r"\.0?$", "", digits)
    return False, magnitude, "" if magnitude == magnitude.to_integral_value() else digits


def category_key_function(declared: Collection[str]) -> Callable[[str], tuple[Key, str]]:
    """`category_key`, extended by the exact spelling if a header declares both 1 and 1.0, say."""
    is_exact = len(set(map(category_key, declared))) < len(set(declared))
    return lambda cell: (category_key(cell), cell if is_exact else "")


def categories(
    cells: Cells, is_blank: Callable[[str], bool], declared: Collection[str] = ()
) -> tuple[list[list[str]], Ints]:
    """Return the sorted categories, each as its spellings, and each row's category or -1."""
    values, codes = distinct(cells)
    key_of = category_key_function(declared)
    keys = [None if is_blank(tidy(value)) else key_of(value) for value in values]
    ranks = {key: rank for rank, key in enumerate(sorted({key for key in keys if key}))}
    category = np.array([ranks[key] if key else -1 for key in keys], dtype=np.intp)
    spellings: list[list[str]] = [[] for _ in ranks]
    for value, code in zip(values, category, strict=True):
        if code >= 0:
            spellings[code].append(value)
    return spellings, category[codes]


def similar_spelling_notes(values: Iterable[str], column: str) -> list[str]:
    """Notes on categories that are spelled so similarly that they may be the same."""
    alike: dict[object, list[str]] = defaultdict(list)
    for value in values:
        is_word, magnitude, _ = category_key(value)
        folded = unicodedata.normalize("NFKC", value).casefold()
        alike["".join(folded.split()).rstrip(".") if is_word else magnitude].append(value)
    return [
        f"{quoted(group)} in {column!r} differ only in case, spaces, zeros or a period, but are "
        "read as different; correct the file if they are the same"
        for group in alike.values()
        if len(group) > 1
    ]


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
        """What a column of numbers or dates holds, for a message."""
        if self.values.ndim > 1:
            return f"lists of {self.values.shape[1]} numbers"
        return "durations" if self.is_duration else f"{self.kind}s"

    @classmethod
    def of_dates(cls, times: Times, note: str | None = None) -> Self:
        """A date feature. Its levels are sorted by time."""
        codes, levels = pd.factorize(times, sort=True)
        return cls.of_levels(np.datetime_as_string(levels, "s").tolist(), codes, "date", note)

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
