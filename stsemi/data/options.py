"""The options for reading a data file."""

import re
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    StrictBool,
    StrictInt,
    ValidationError,
    field_validator,
)

from stsemi.errors import InputError, unknown_name

#: A column's name, or its position counted from 1.
Column = StrictInt | str


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


def _lines(text: int | str) -> range:
    found = re.fullmatch(r"([1-9][0-9]{0,8})(?:-([0-9]{1,9}))?", str(text))
    return range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)


Columns = Annotated[tuple[Column, ...], BeforeValidator(_as_list)]
Strings = Annotated[tuple[str, ...], BeforeValidator(_as_list)]


class ReadOptions(BaseModel):
    """How to read a file. The fields are also the keys of a data set in a config.

    An option that is not given is inferred from the file. If that fails, an error names it.
    A column is given by its name, in any letter case, or by its position from 1.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    #: The column that holds the classes, or their variable in a .mat or .npz file.
    target: Column | None = None
    #: The variable of a .mat or .npz file that holds the features.
    features: str | None = None
    #: The column or variable that says which rows belong together, such as a patient's.
    #: It needs a value in every row, and is not a feature.
    groups: Column | None = None
    #: Columns to leave out.
    drop: Columns = ()
    #: Columns to use although they look like ids, or seem to leak the labels.
    keep: Columns = ()
    #: Columns to read as categories although they hold numbers, dates or text.
    nominal: Columns = ()
    #: Further values that mean "missing" in a feature. A date matches in any spelling, and at
    #: any time of that day.
    missing: Strings = ()
    #: Further values that mean "no label" in the target.
    unlabeled: Strings = ()
    #: Values of the target that are classes although they look like "no label".
    classes: Strings = ()
    #: Whether there is a row of column names, or the header's lines, such as 3 or "1-2".
    #: The first of these lines holds the names.
    header: StrictBool | StrictInt | str | None = None
    #: The character between cells, or "tab". By default, whichever of tab, semicolon, comma,
    #: vertical bar and spaces gives the most rows of one width.
    separator: str | None = None
    #: The decimal mark. By default, the one that the column shows, or else the table's.
    decimal: Literal[".", ","] | None = None
    #: The order of day, month and year in a date such as 03/04/24, if its column does not show it.
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    #: A Python codec. The default also reads UTF-16 with a byte order mark.
    encoding: str = "utf-8-sig"
    #: The name of a workbook's sheet. By default, the only visible one with a table or the target.
    sheet: str | None = None

    @property
    def header_lines(self) -> range | None:
        """The lines that `header` gives by number. The first holds the names."""
        return None if isinstance(self.header, bool | None) else _lines(self.header)

    @field_validator("header")
    @classmethod
    def _check_header(cls, header: int | str | None) -> int | str | None:
        if not (isinstance(header, bool | None) or _lines(header)):
            raise ValueError(f"{header!r} is not true, false, a line's number or lines such as 1-2")
        return header

    @field_validator("separator")
    @classmethod
    def _check_separator(cls, separator: str | None) -> str | None:
        if separator in ("tab", "\\t"):
            return "\t"
        if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
            raise ValueError("must be one character, such as ';', or the word tab")
        return separator


def checked_options(given: dict[str, Any]) -> ReadOptions:
    """The options from a caller's keys, or an `InputError` that names the wrong one."""
    if unknown := given.keys() - ReadOptions.model_fields.keys():
        raise InputError(unknown_name("argument", min(unknown), ReadOptions.model_fields))
    try:
        return ReadOptions(**given)
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ")
        raise InputError(f"`{first['loc'][0]}`: {reason}") from error
