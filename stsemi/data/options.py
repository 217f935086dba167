"""The keys that say how to read a data file, where the file alone does not."""

from typing import Annotated, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictInt,
    field_validator,
)

#: A column's name, or its position counted from 1.
Column = StrictInt | str


def _listed(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


Columns = Annotated[tuple[Column, ...], BeforeValidator(_listed)]
Words = Annotated[tuple[str, ...], BeforeValidator(_listed)]


class ReadOptions(BaseModel):
    """A key that is left out is worked out from the file, or asked for in an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    #: The column that holds the classes.
    target: Column | None = None
    #: Columns to leave out.
    drop: Columns = ()
    #: Columns to use although they look like ids, dates or free text.
    keep: Columns = ()
    #: Columns to read as categories although they hold numbers.
    nominal: Columns = ()
    #: Further values that mean "missing" in a feature.
    missing: Words = ()
    #: Further values that mean "no label" in the target.
    unlabeled: Words = ()
    #: Values of the target that are classes although they look like "no label".
    classes: Words = ()
    #: Whether there is a row of column names, or the number of its line.
    header: StrictBool | Annotated[StrictInt, Field(ge=1)] | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8-sig"
    #: The name of a workbook's sheet.
    sheet: str | None = None

    @field_validator("separator")
    @classmethod
    def _one_character(cls, separator: str | None) -> str | None:
        if separator in ("tab", "\\t"):
            return "\t"
        if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
            raise ValueError("must be one character, such as ';', or the word tab")
        return separator
