"""Numbers as people write them: with either decimal mark, grouped digits, or a unit."""

import math
import re
import unicodedata
from collections.abc import Iterable

import numpy as np

from stsemi.arrays import Floats
from stsemi.data.read.table import Cells, distinct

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
