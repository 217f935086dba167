"""Cells as categories, for classes and nominal features alike."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from decimal import Decimal

import numpy as np

from stsemi.arrays import Ints
from stsemi.data.read.table import Cells, distinct, quoted, tidy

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
