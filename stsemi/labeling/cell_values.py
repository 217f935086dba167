"""What a cell's text becomes in another format: a number where that loses nothing, else text."""

import re
from decimal import Decimal

from stsemi.data.read.categories import category_key
from stsemi.data.read.numerals import MISSING_NUMBER, is_number, unit_of
from stsemi.files import escape_cell

#: A spreadsheet keeps so many digits.
_WHOLE_DIGITS = 15
_PLAIN = re.compile(r"-?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-][0-9]{1,3})?")
_UNFIT_FOR_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def as_numbers(values: list[str], mark: str | None) -> dict[str, int | float]:
    """The numbers among a column's different values, or none if it holds any word or code.

    Without a decimal `mark`, as in a column of classes, 1.10 is a code too.
    """
    found = {value: _number(value.strip(), mark) for value in values if not _is_missing(value)}
    numbers = {value: size for value, size in found.items() if size is not None}
    keys = {(size, category_key(value)[2]) for value, size in numbers.items() if size % 1}
    is_merged = len(keys) > len({size for size, _ in keys})  # such as 1.1 beside 1.10
    return {} if len(numbers) < len(found) or is_merged else numbers


def _is_missing(cell: str) -> bool:
    return cell.strip().casefold() in MISSING_NUMBER


def inert(cell: str) -> str:
    """A cell for delimited text, with an apostrophe if a spreadsheet would run it as a formula."""
    if cell.startswith("'") or (escaped := escape_cell(cell)) == cell:
        return cell
    return cell if is_number(cell) or unit_of(cell) or _is_missing(cell) else escaped


def sheet_text(cell: str) -> str:
    """A text for xlsx, which spells a character that XML would lose as _x000D_."""
    return _UNFIT_FOR_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", cell)


def _number(cell: str, mark: str | None) -> int | float | None:
    if mark:
        grouping = "," if mark == "." else "."
        if re.fullmatch(rf"-?[1-9]\d{{0,2}}(\{grouping}\d{{3}})+(\{mark}\d*)?", cell):
            cell = cell.replace(grouping, "")
        cell = "" if grouping in cell else cell.replace(mark, ".")
    if not _PLAIN.fullmatch(cell):
        return None
    exact, size = Decimal(cell), float(cell)
    if cell.lstrip("-").isdigit():
        return int(cell) if exact.adjusted() < _WHOLE_DIGITS else None
    is_kept = exact in (Decimal(repr(size)), Decimal(f"{size:.{len(exact.as_tuple().digits)}g}"))
    return size if is_kept and (mark or repr(size) == cell) else None
