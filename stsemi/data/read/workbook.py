"""Finding the table in an Excel workbook. A formula counts as the value that was saved with it."""

from bisect import bisect_left, bisect_right
from collections import Counter
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import ZipFile

import pandas as pd

from stsemi.data.options import ReadOptions
from stsemi.data.read.frame import typed_columns
from stsemi.data.read.layout import find_table
from stsemi.data.read.limits import check_size
from stsemi.data.read.table import Table, error_at, quoted, tidy
from stsemi.errors import InputError, unknown_name

if TYPE_CHECKING:
    from stsemi.data.read.xlsx import Book, Row

SUFFIXES = (".xlsx", ".xlsm")
#: Scattered cells beyond this many empty columns are no part of the table.
_GAP = 20


def read_workbook(path: Path, options: ReadOptions) -> Table:
    """Read the sheet that holds the table."""
    from stsemi.data.read.xlsx import Book  # openpyxl is slow to import, and most runs need none

    merged: list[tuple[int, int, int]] = []
    try:
        with ZipFile(path) as archive:
            check_size(path, size=sum(member.file_size for member in archive.infolist()))
            book = Book(archive, options.decimal or ".")
            title = _choose(path, book, options)
            rows = dict(book.rows(title, merged))
    except (InputError, MemoryError):
        raise
    except Exception as error:  # whatever zipfile, the XML parser or a malformed value raises
        advice = "open it in a spreadsheet, and save it as xlsx without a password or as CSV"
        raise error_at(
            path, None, f"this is no readable xlsx workbook ({error}); {advice}"
        ) from None
    lines = sorted(rows)
    for column, top, bottom in merged:  # a cell that spans several rows counts in each
        if value := rows.get(top, {}).get(column):
            for line in lines[bisect_left(lines, top) : bisect_right(lines, bottom)]:
                rows[line][column] = value

    width = _width(list(rows.values()))
    # A text that repeats is stored once, so the archive's size does not bound this one.
    size = sum(sum(map(len, row.values())) for row in rows.values())
    check_size(path, size=size, cells=width * len(rows))
    strays = [line for line in lines if max(rows[line]) >= width]
    records = ((line, [rows[line].get(place, "") for place in range(width)]) for line in lines)
    table = find_table(path, "workbook", records, options)
    notes = [f"stray cells far beside the table, as on line {n}, are skipped" for n in strays[:1]]
    data = [rows[line] for line in table.lines.tolist()]
    columns = [_values(data, column) for column in range(len(table.header))]
    return replace(table, sheet=title, notes=(*table.notes, *notes), typed=typed_columns(columns))


def sheet_member(book: ZipFile, title: str) -> str:
    """The name of a sheet's XML file within its workbook."""
    from stsemi.data.read.xlsx import sheet_members

    return sheet_members(book)[title]


def _values(rows: list["Row"], column: int) -> pd.Series:
    cells = (row.get(column) for row in rows)
    return pd.Series([getattr(cell, "value", cell) for cell in cells], dtype=object)


def _width(rows: list["Row"]) -> int:
    """How many columns reach to the last one that is well filled, and to the notes beside it."""
    filled = Counter(chain.from_iterable(rows))
    width = 0
    for column in sorted(filled):
        if not width or column < width + _GAP or filled[column] > max(1, len(rows) / 10):
            width = column + 1
    return width


def _choose(path: Path, book: "Book", options: ReadOptions) -> str:
    if options.sheet is not None:
        if options.sheet not in book.sheets:
            unknown = unknown_name("sheet", options.sheet, book.sheets)
            raise error_at(path, None, f"`sheet`: {unknown}")
        return options.sheet

    heads = {
        title: [row.values() for _, row in islice(book.rows(title, []), 30)]
        for title in book.sheets
        if title not in book.hidden
    }
    tables = [title for title, rows in heads.items() if sum(len(row) > 1 for row in rows) > 2]
    target = tidy(str(options.target or "")).casefold()
    with_target = [
        title
        for title in tables
        if target and any(tidy(cell).casefold() == target for row in heads[title] for cell in row)
    ]
    titles = with_target or tables
    if len(titles) > 1:
        raise error_at(path, None, f"several sheets hold a table ({quoted(titles)}); set `sheet`")
    return (titles or list(book.sheets))[0]
