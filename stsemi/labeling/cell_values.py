"""What a cell's text becomes in another format: a number where that loses nothing, else text."""

import re
import unicodedata
from decimal import Decimal

from stsemi.data.read.categories import category_key
from stsemi.data.read.numerals import MISSING_NUMBER
from stsemi.errors import InputError

#: How many rows and columns a sheet holds, and how many characters a cell does.
SHEET_ROWS, SHEET_COLUMNS, CELL_LENGTH = 1_048_576, 16_384, 32_767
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


def sheet_text(cell: str) -> str:
    """A text for xlsx, which spells a character that XML would lose as _x000D_."""
    text = _UNFIT_FOR_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", cell)
    # Spreadsheets count in UTF-16, where an emoji is two characters.
    if 2 * len(text) > CELL_LENGTH and len(text.encode("utf-16-le")) > 2 * CELL_LENGTH:
        raise InputError(
            f"the text that starts with {cell[:30]!r} is longer than the {CELL_LENGTH:,} "
            "characters that an xlsx cell holds; end `out` in .csv or .parquet"
        )
    return text


def check_encodable(text: str, encoding: str) -> None:
    """Refuse a text that cannot be written to a text file and read again."""
    try:
        text.encode(encoding)
        position, holder = text.find("\0"), "a text file"
    except UnicodeEncodeError as error:
        position, holder = error.start, f"the encoding {encoding}"
    except LookupError:
        raise InputError(f"`encoding`: {encoding!r} is no text encoding") from None
    if position >= 0:
        character, context = text[position], text[max(0, position - 20) : position + 20]
        name = f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()
        raise InputError(
            f"{holder} cannot hold the character {character!r} ({name}) in {context!r}; end `out` "
            "in .xlsx or .parquet"
        )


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
