"""`Table`, which every file format is read into, and the limits on its size."""

import logging
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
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
#: How many rows are used to infer a file's conventions.
SAMPLE_ROWS = 1000
#: A column with up to this many unique values is clearly categorical.
FEW_LEVELS = 12
#: What a column of classes is often called, in lower case.
TARGET_NAMES = {"class", "classes", "label", "labels", "target", "outcome", "diagnosis"}

EXCEL_SUFFIXES = (".xlsx", ".xlsm")
MAX_BYTES, MAX_CELLS = 2 * 10**9, 10**8

_log = logging.getLogger(__name__)


class LazyCells(Sequence[Cells]):
    """Typed columns as text. A column is only converted when its text is first needed."""

    def __init__(self, width: int, convert: Callable[[int], Cells]):
        self._indices, self._convert = range(width), cache(convert)

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return list(map(self._convert, self._indices[index]))
        return self._convert(self._indices[index])


@dataclass(frozen=True)
class Table:
    """The data rows of a file, with enough of its layout to write it back."""

    path: Path
    format: Literal["delimited", "workbook", "keel", "parquet", "frame"]
    #: A column's name is empty where the file gives none.
    header: tuple[str, ...]
    #: Every column as strings.
    columns: Sequence[Cells]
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
    #: The values of the columns that the format stores as something other than text.
    typed: dict[int, pd.Series] = field(default_factory=dict)
    #: The first line of every row of a delimited file, empty rows too. A row can span lines.
    row_starts: Ints | None = None
    #: The rows that hold no data (titles, header rows, totals, footnotes), by their first line.
    other_rows: dict[int, list[str]] = field(default_factory=dict)
    #: How an error names a row of this table, if not by its file and line.
    locate: Callable[["Table", int], str] | None = None

    def name(self, column: int) -> str:
        """The name under which a column is reported."""
        return self.header[column] or f"column {column + 1}"

    def find(self, column: Column, key: str) -> int:
        """Find the column that the option `key` names: by name, in any case, or by position."""
        names = [self.name(index) for index in range(len(self.header))]
        wanted = tidy(str(column))
        # A name may have kept the apostrophe that protected it in a CSV file.
        for spelling in (str, str.casefold, lambda name: name.lstrip("'")):
            found = [i for i, name in enumerate(names) if spelling(name) == spelling(wanted)]
            if len(found) == 1:
                return found[0]
            if found:
                raise self.error(
                    f"columns {found[0] + 1} and {found[1] + 1} are both called {wanted!r}; "
                    f"give `{key}` a position instead"
                )
        if wanted in map(str, range(1, len(names) + 1)):
            return int(wanted) - 1
        unknown = unknown_name("column", column, names)
        raise self.error(f"`{key}`: {unknown}{self._header_hint(wanted)}")

    def find_all(self, columns: Iterable[Column], key: str) -> set[int]:
        """Find the columns that the option `key` lists."""
        return {self.find(column, key) for column in columns}

    def row_numbers(self, lines: Ints) -> Ints:
        """The numbers that a spreadsheet gives to the rows that start on `lines`."""
        return lines if self.row_starts is None else np.searchsorted(self.row_starts, lines) + 1

    def with_empty_column(self, name: str) -> "Table":
        """This table with one more column at the end."""
        width, empty = len(self.header), np.zeros(len(self.lines), StringDType())
        columns = LazyCells(
            width + 1, lambda index: self.columns[index] if index < width else empty
        )
        return replace(self, header=(*self.header, name), columns=columns)

    def error(self, message: str, row: int | None = None) -> InputError:
        """An error about the file, or about one of its data rows."""
        return InputError(f"{self.path if row is None else self.where(row)}: {message}")

    def where(self, row: int) -> str:
        """A data row's location, for a message."""
        return self.locate(self, row) if self.locate else f"{self.path}, line {self.lines[row]}"

    def _header_hint(self, name: str) -> str:
        """Advice for an unknown column, if the wrong line may have been taken as the header."""
        if not self.header_line:
            return "; no row of names was found, which `header` can set"
        if self.format not in ("delimited", "workbook"):
            return ""
        for row, line in enumerate(self.lines[:3]):
            if any(casefolded(cells[row]) == name.casefold() for cells in self.columns):
                return f"; that name is on line {line}, so try setting `header` to {line}"
        if self.header_line == 1 and self.lines[0] == 2:
            return ""
        return (
            f"; the names were read from line {self.header_line}. If they are on another line, "
            f"set `header` to the header's lines, such as 1-{self.lines[0] - 1}"
        )


def locate_in(parts: Sequence[Table]) -> Callable[[Table, int], str]:
    """`Table.locate` for a table that has the rows of `parts`, one part after another."""
    starts = np.cumsum([0, *(len(part.lines) for part in parts)])

    def locate(_: Table, row: int) -> str:
        part = int(np.searchsorted(starts, row, side="right")) - 1
        return parts[part].where(row - starts[part])

    return locate


def error_at(path: Path, line: int | None, message: str) -> InputError:
    """An error that starts with the file and, if there is one, the line."""
    return InputError(f"{path}{'' if line is None else f', line {line}'}: {message}")


def tidy(cell: str) -> str:
    """Remove invisible differences: strip whitespace, and apply Unicode normalization."""
    return unicodedata.normalize("NFC", cell.strip())


def casefolded(cell: str) -> str:
    """A cell for comparisons that ignore letter case and invisible differences."""
    return tidy(cell).casefold()


def distinct(cells: Cells) -> tuple[list[str], Ints]:
    """The unique cells in order of appearance, and each row's index among them."""
    codes, values = pd.factorize(cells.astype(object))
    return values.tolist(), codes


def collect(records: Iterable[Record], width: int) -> tuple[list[Cells], Ints]:
    """Turn rows of `width` cells into columns and line numbers, in batches."""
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


def quoted(values: Sequence[str], max_shown: int = 5) -> str:
    """List a few values for a message."""
    shown = ", ".join(repr(value[:60]) for value in values[:max_shown])
    return shown + (", ..." if len(values) > max_shown else "")


def name_words(name: str) -> list[str]:
    """Split patient_id, PatientID or Patient No. into words."""
    return re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()) or [""]


def check_size(path: Path, *, size: int = 0, cells: int = 0) -> None:
    """Refuse too many uncompressed bytes or cells. Readers call this before they load the data."""
    if size > MAX_BYTES or cells > MAX_CELLS:
        limit = (
            f"{MAX_BYTES / 1e9:g} GB, uncompressed" if size > MAX_BYTES else f"{MAX_CELLS:,} cells"
        )
        raise InputError(f"{path}: this is over the limit of {limit}; save fewer rows or columns")
