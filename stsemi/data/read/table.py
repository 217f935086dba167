"""A file's cells as text: what every format is read into, before anything is interpreted."""

import logging
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.dtypes import StringDType
from numpy.typing import NDArray

from stsemi.arrays import Ints
from stsemi.data.options import Column
from stsemi.errors import InputError, unknown_name

#: One column as numpy's `StringDType`, whose strings take a quarter of the memory of Python's.
Cells = NDArray[Any]
#: The number of a row's first line, and its cells.
Record = tuple[int, list[str]]
#: How many rows are looked at to work out a file's conventions.
SAMPLE_ROWS = 1000
#: A column with up to this many different values is plainly one of categories.
FEW_LEVELS = 12
#: What a column of classes is often called, in lower case.
TARGET_NAMES = {"class", "classes", "label", "labels", "target", "outcome", "diagnosis"}

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Table:
    """The data rows of a file, with enough of its layout to write it back."""

    path: Path
    format: Literal["delimited", "workbook", "keel", "parquet", "frame"]
    #: A column's name is empty where the file gives none.
    header: tuple[str, ...]
    columns: list[Cells]
    #: Each row's line in the file.
    lines: Ints
    #: The line of the column names, or of the last attribute's declaration.
    header_line: int | None
    notes: tuple[str, ...] = ()
    separator: str = ","
    sheet: str = ""
    #: What a KEEL or ARFF header says about the columns.
    declared: dict[int, Literal["numeric", "nominal"]] = field(default_factory=dict)
    levels: dict[int, frozenset[str]] = field(default_factory=dict)
    inputs: tuple[int, ...] = ()
    outputs: tuple[int, ...] = ()

    def name(self, column: int) -> str:
        """The name under which a column is reported."""
        return self.header[column] or f"column {column + 1}"

    def find(self, column: Column, key: str) -> int:
        """Find the column that the option `key` names: by name, in any case, or by position."""
        names = [self.name(place) for place in range(len(self.header))]
        wanted = tidy(str(column))
        for spelling in (str, str.casefold):
            found = [at for at, name in enumerate(names) if spelling(name) == spelling(wanted)]
            if len(found) == 1:
                return found[0]
            if found:
                raise self.error(
                    f"columns {found[0] + 1} and {found[1] + 1} are both called {wanted!r}; "
                    f"give `{key}` a position instead"
                )
        if wanted in map(str, range(1, len(names) + 1)):
            return int(wanted) - 1
        hint = "" if self.header_line else "; no row of names was found, which `header` can set"
        raise self.error(f"`{key}`: {unknown_name('column', column, names)}{hint}")

    def error(self, message: str, row: int | None = None) -> InputError:
        """An error about the file, or about one of its data rows."""
        return error_at(self.path, None if row is None else int(self.lines[row]), message)


def error_at(path: Path, line: int | None, message: str) -> InputError:
    """An error that starts with the file and, if there is one, the line."""
    return InputError(f"{path}{'' if line is None else f', line {line}'}: {message}")


def tidy(cell: str) -> str:
    """Remove differences that nobody sees: padding, and how accents are composed."""
    return unicodedata.normalize("NFC", cell.strip())


def distinct(cells: Cells) -> tuple[list[str], Ints]:
    """Return the different cells in order of appearance, and each row's place among them."""
    places, values = pd.factorize(cells.astype(object))
    return values.tolist(), places


def collect(records: Iterable[Record], width: int) -> tuple[list[Cells], Ints]:
    """Turn rows of `width` cells into columns and line numbers, a batch at a time."""
    lines: list[int] = []
    parts = [[np.array([], dtype=StringDType())] for _ in range(width)]
    remaining = iter(records)
    while batch := list(islice(remaining, 2000)):
        lines.extend(line for line, _ in batch)
        for part, cells in zip(parts, zip(*(row for _, row in batch), strict=True), strict=True):
            part.append(np.array(cells, dtype=StringDType()))
        _log.info("reading: %d rows", len(lines))
    # Popping frees each column's batches as soon as they are joined.
    columns = [np.concatenate(parts.pop(0)) for _ in range(width)]
    return columns, np.array(lines, dtype=np.intp)


def quoted(values: Sequence[str], most: int = 5) -> str:
    """List a few values for a message."""
    shown = ", ".join(repr(value[:60]) for value in values[:most])
    return shown + (", ..." if len(values) > most else "")
