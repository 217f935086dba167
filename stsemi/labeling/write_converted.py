"""Writing a labeled table in another format than it was read from."""

import csv
import gzip
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from stsemi.arrays import Ints
from stsemi.data.options import ReadOptions
from stsemi.data.read import delimited, keel
from stsemi.data.read.features import usual_mark
from stsemi.data.read.numerals import decimal_mark
from stsemi.data.read.table import SAMPLE_ROWS, Cells, Table, distinct
from stsemi.data.read.text import is_packed, read_text
from stsemi.errors import InputError
from stsemi.files import replacing
from stsemi.labeling.cell_values import as_numbers, inert, sheet_text
from stsemi.labeling.filling import Filling

#: A sheet's rows and columns, and a cell's characters.
SHEET_ROWS, SHEET_COLUMNS, CELL_LENGTH = 1_048_576, 16_384, 32_767

#: A column's cells, and the number that each different one stands for, if they are numbers.
_Column = tuple[Cells, dict[str, int | float]]


def check_fits_sheet(table: Table, numbers: Ints) -> None:
    """Refuse a table that a workbook would cut short."""
    advice = "more than xlsx holds; end `out` in .csv or .parquet"
    if numbers[-1] > SHEET_ROWS or len(table.header) + 4 > SHEET_COLUMNS:
        raise table.error(f"the rows or columns are {advice}")
    for at, cells in enumerate(table.columns):
        if (is_long := np.strings.str_len(cells) > CELL_LENGTH).any():
            raise table.error(f"the text in {table.name(at)!r} is {advice}", int(is_long.argmax()))


def write_converted(
    filling: Filling, options: ReadOptions, numbers: Ints, out: Path, suffix: str
) -> None:
    """Write the labeled table as `suffix` says, with its data rows at these `numbers`."""
    table, columns = filling.table, _columns(filling, options)
    names = [*table.header[: filling.width], *filling.new_columns().values()]
    with replacing(out) as scratch:
        if suffix == ".parquet":
            if not table.header_line:
                names[: len(table.header)] = map(table.name, range(len(table.header)))
            _write_parquet(names, columns, scratch)
        elif suffix == ".xlsx":
            values = ([found.get(cell, cell) for cell in c.tolist()] for c, found in columns)
            rows = _rows(table, options, names, numbers, zip(*values, strict=True))
            _write_workbook(rows, options.sheet, scratch)
        else:
            cells = zip(*(cells.tolist() for cells, _ in columns), strict=True)
            separator = "\t" if suffix == ".tsv" else options.separator or ","
            rows = _rows(table, options, names, numbers, cells)
            content = _delimited(rows, separator, options.encoding)
            scratch.write_bytes(gzip.compress(content, 6, mtime=0) if is_packed(out) else content)


def _columns(filling: Filling, options: ReadOptions) -> list[_Column]:
    table, (labels, sources, confidences, guesses) = filling.table, filling.columns()
    usual = options.decimal or (table.format == "delimited" and usual_mark(table)) or "."
    classes, (source_at, confidence_at, guess_at) = filling.cells(), filling.added_places()
    figures = ["" if c is None else f"{c:.3f}".replace(".", usual) for c in confidences]
    by_place = dict(enumerate(table.columns)) | {
        filling.target: np.where(labels < 0, "", classes[labels]),
        source_at: np.array([source or "" for source in sources], classes.dtype),
        confidence_at: np.array(figures, classes.dtype),
        guess_at: np.where(guesses < 0, "", classes[guesses]),
    }
    # Beside the classes 1 and 2, "none" is a third.
    class_numbers, columns = as_numbers(distinct(classes)[0], None), []
    if not class_numbers.keys() >= set(filling.spellings()):
        class_numbers = {}
    for at, cells in sorted(by_place.items()):
        is_class = at in (filling.target, guess_at)
        if table.format == "keel":
            for word in {*keel.MISSING, keel.UNLABELED} if is_class else keel.MISSING:
                cells = np.where(cells == word, "", cells)
        values = distinct(cells)[0]
        mark = options.decimal or decimal_mark(values[:SAMPLE_ROWS]) or usual
        columns.append((cells, class_numbers if is_class else as_numbers(values, mark)))
    return columns


def _rows(
    table: Table, options: ReadOptions, names: list[str], numbers: Ints, data: Iterator[Any]
) -> Iterator[Any]:
    """All rows from the first on. Titles, further header rows and footnotes keep their places."""
    around = dict(_around(table, options, names))
    wanted = set(numbers.tolist())
    for number in range(1, max([int(numbers[-1]), *around]) + 1):
        yield next(data) if number in wanted else around.get(number, [])


def _around(
    table: Table, options: ReadOptions, names: list[str]
) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold no data, by their numbers in a spreadsheet."""
    records: list[tuple[int, int, list[str]]] = []
    data = set(table.lines.tolist())
    if table.format == "delimited":
        lines = read_text(table.path, options.encoding).lines
        found = delimited.records(table.path, lines, table.separator)
        first = 0 if lines[0].startswith("sep=") else 1
        records = [(n, line, row) for n, (line, row) in enumerate(found, first) if line not in data]
    elif table.format == "workbook":
        from stsemi.data.read.xlsx import Book  # openpyxl is slow to import

        with ZipFile(table.path) as archive:
            records = [
                (line, line, [row.get(at, "") for at in range(max(row) + 1)])
                for line, row in Book(archive, options.decimal or ".").rows(table.sheet, [])
                if line not in data
            ]
    else:
        yield 1, names
    for number, line, row in records:
        is_header = (table.header_line or line) < line < table.lines[0]
        padding = [""] * (len(names) - len(row)) if is_header or line > table.lines[-1] else []
        yield number, names if line == table.header_line else row + padding


def _delimited(rows: Iterator[Any], separator: str, encoding: str) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(map(inert, row) for row in rows)
    try:
        return text.getvalue().encode(encoding)
    except UnicodeEncodeError as error:
        unfit = error.object[error.start]
        raise InputError(f"`encoding` {encoding} lacks {unfit!r}; end `out` in .xlsx") from None


def _write_workbook(rows: Iterator[Any], title: str | None, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet(title or "labeled")

    def cell(value: str | float) -> Any:
        # Left to itself, openpyxl makes a formula of "=1", and rounds a number to 16 digits.
        made = WriteOnlyCell(sheet, sheet_text(str(value)))
        made.data_type = "s" if isinstance(value, str) else "n"
        return made

    for row in rows:
        sheet.append([None if value == "" else cell(value) for value in row])
    book.save(path)


def _write_parquet(names: list[str], columns: list[_Column], path: Path) -> None:
    import pyarrow as pa  # slow to import
    import pyarrow.parquet as pq

    arrays = [
        pa.array([numbers.get(cell) for cell in cells.tolist()])
        if numbers
        else pa.array([cell or None for cell in cells.tolist()], pa.string())
        for cells, numbers in columns
    ]
    pq.write_table(pa.table(arrays, names=names), path)
