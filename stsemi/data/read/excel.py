"""Reading a table from an xlsx workbook. A formula counts as the value that was saved with it.

openpyxl's own reader refuses a whole workbook for one invalid style, and creates all empty
cells up to the last of a row. Only values matter here, so they are read directly from the XML.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, time, timedelta
from itertools import chain, islice
from pathlib import Path
from typing import Self
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

import pandas as pd
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.cell import column_index_from_string, range_boundaries
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from stsemi.data.options import ReadOptions
from stsemi.data.read.frames import typed_columns
from stsemi.data.read.layout import find_table
from stsemi.data.read.table import Table, casefolded, check_size, error_at, quoted
from stsemi.errors import InputError, unknown_name

#: The filled cells of a row, by column index.
Row = dict[int, str]

#: Scattered cells beyond this many empty columns are not part of the table.
_GAP = 20
_TRUE = ("1", "true")
#: The parts of a number format that are not fields, such as "days" and [Yellow].
_FORMAT_LITERAL = re.compile(r'"[^"]*"|\\.|\[[^]]*\]')
_ESCAPED = re.compile(r"_x(00[0-9A-Fa-f]{2}|FFF[EF])_")
#: openpyxl lacks the built-in formats of East Asian and Thai locales (ECMA-376, 18.8.30).
_BUILTIN_FORMATS = (
    BUILTIN_FORMATS
    | dict.fromkeys([*range(27, 37), *range(50, 59), *range(71, 82)], "yyyy-mm-dd")
    | {79: "[h]:mm:ss"}
)


class TypedCell(str):
    """The text of a cell that holds a number, a date, a time or a duration, with that value."""

    __slots__ = ("value",)
    value: float | datetime | time | timedelta

    @classmethod
    def of(cls, value: float | datetime | time | timedelta, text: str) -> Self:
        cell = cls(text)
        cell.value = value
        return cell


def sheet_members(archive: ZipFile) -> dict[str, str]:
    """The name of each worksheet's XML file, by the sheet's title."""
    members = _linked(archive, "worksheet")
    return {
        sheet.attrib["name"]: members[link]
        for sheet in fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id") and link in members
    }


class Workbook:
    """An open workbook. Its numbers are written with the decimal mark `mark`."""

    def __init__(self, archive: ZipFile, mark: str) -> None:
        self._archive, self._mark = archive, mark
        self.sheets = sheet_members(archive)
        book = fromstring(archive.read("xl/workbook.xml"))
        self.hidden = {
            sheet.get("name")
            for sheet in book.iterfind(".//{*}sheet")
            if sheet.get("state", "visible") != "visible"
        }
        is_1904 = any(properties.get("date1904") in _TRUE for properties in book)
        self._epoch = MAC_EPOCH if is_1904 else WINDOWS_EPOCH
        self._strings = [
            _text(item)
            for member in _linked(archive, "sharedStrings").values()
            for item in self._elements(member, "}si")
        ]
        self._date_formats: dict[str | None, str] = {}
        for member in _linked(archive, "styles").values():
            styles = fromstring(archive.read(member))
            formats = {str(key): code for key, code in _BUILTIN_FORMATS.items()}
            for custom in styles.iterfind("{*}numFmts/*"):
                formats[custom.attrib["numFmtId"]] = custom.get("formatCode", "")
            for index, style in enumerate(styles.iterfind("{*}cellXfs/*")):
                if is_date_format(code := formats.get(style.get("numFmtId", ""), "")):
                    self._date_formats[str(index)] = code

    def rows(self, title: str, merged: list[tuple[int, int, int]]) -> Iterator[tuple[int, Row]]:
        """Yield the rows that hold anything, each with its number.

        The column, top and bottom of each vertically merged cell are appended to `merged`.
        """
        line = 0
        for element in self._elements(self.sheets[title], "}row", "}mergeCell"):
            if element.tag.endswith("}mergeCell"):
                left, top, right, bottom = range_boundaries(element.attrib["ref"])
                if left and top and bottom and left == right:
                    merged.append((left - 1, top, bottom))
                continue
            # The format lets rows and cells omit their positions.
            line, column, row = int(element.get("r", line + 1)), 0, {}
            for cell in element:
                letters = cell.get("r", "").rstrip("0123456789")
                column = column_index_from_string(letters) if letters else column + 1
                if value := self._value(cell):
                    row[column - 1] = value
            if row:
                yield line, row

    def _elements(self, member: str, *tags: str) -> Iterator[Element]:
        with self._archive.open(member) as file:
            for _, element in iterparse(file):
                if element.tag.endswith(tags):
                    yield element
                    element.clear()

    def _value(self, cell: Element) -> str:
        kind = cell.get("t", "n")
        if kind == "inlineStr":
            return "".join(map(_text, cell))
        value = cell.findtext(cell.tag[:-1] + "v")  # in the namespace of its <c>
        if not value or kind not in ("s", "b", "n"):
            return value or ""
        if kind == "s":
            return self._strings[int(value)]
        if kind == "b":
            return str(value.lower() in _TRUE)
        number = float(value)
        if code := self._date_formats.get(cell.get("s", "0")):
            # A sum of hours under the format h:mm is not a day in January 1900.
            is_calendar = re.search("y|mmm", _FORMAT_LITERAL.sub("", code), re.IGNORECASE)
            is_hours = 1 <= number < 366 and not is_calendar
            with suppress(OverflowError, ValueError):
                moment = from_excel(number, self._epoch, is_hours or is_timedelta_format(code))
                if is_calendar and isinstance(moment, time):  # day 0, a common placeholder
                    moment = datetime.combine(self._epoch, moment)
                return TypedCell.of(moment, str(moment))
        # Excel saves 0.1 as 0.10000000000000001.
        is_whole = value.lstrip("-").isdigit()
        return TypedCell.of(number, value if is_whole else repr(number).replace(".", self._mark))


def _linked(archive: ZipFile, kind: str) -> dict[str, str]:
    """The workbook's files of one kind, by the ids of their links."""
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {
        link.attrib["Id"]: link.attrib["Target"]
        for link in links
        if link.attrib["Type"].endswith(f"/{kind}")
    }
    members = {
        key: target[1:] if target.startswith("/") else f"xl/{target}"
        for key, target in targets.items()
    }
    # Some programs link to shared strings that they never write.
    return {key: member for key, member in members.items() if member in archive.namelist()}


def _text(item: Element) -> str:
    """A string, whether plain or in runs of different fonts, without its phonetic guides."""
    parts = (part for child in item if not child.tag.endswith("}rPh") for part in child.iter())
    text = "".join(part.text or "" for part in parts if part.tag.endswith("}t"))
    return _ESCAPED.sub(lambda code: chr(int(code[1], 16)), text)


def read_workbook(path: Path, options: ReadOptions) -> Table:
    """Read the sheet that holds the table."""
    merged: list[tuple[int, int, int]] = []
    try:
        with ZipFile(path) as archive:
            check_size(path, size=sum(member.file_size for member in archive.infolist()))
            book = Workbook(archive, options.decimal or ".")
            title = _choose_sheet(path, book, options)
            rows = dict(book.rows(title, merged))
    except (InputError, MemoryError):
        raise
    except Exception as error:  # whatever zipfile, the XML parser or a malformed value raises
        advice = "open it in a spreadsheet, and save it as xlsx without a password or as CSV"
        message = f"this is not a readable xlsx workbook ({error}); {advice}"
        raise error_at(path, None, message) from None
    lines = sorted(rows)
    for column, top, bottom in merged:  # a cell that spans several rows counts in each
        if value := rows.get(top, {}).get(column):
            for line in lines[bisect_left(lines, top) : bisect_right(lines, bottom)]:
                rows[line][column] = value

    width = _width(list(rows.values()))
    # A text that repeats is stored once, so the archive's size does not bound this one.
    size = sum(sum(map(len, row.values())) for row in rows.values())
    check_size(path, size=size, cells=width * len(rows))
    outlying = [line for line in lines if max(rows[line]) >= width]
    records = ((line, [rows[line].get(index, "") for index in range(width)]) for line in lines)
    table = find_table(path, "workbook", records, options)
    notes = [f"stray cells far beside the table, as on line {n}, are skipped" for n in outlying[:1]]
    data = [rows[line] for line in table.lines.tolist()]
    cells = ([row.get(index) for row in data] for index in range(len(table.header)))
    columns = [
        pd.Series([getattr(c, "value", c) for c in column], dtype=object) for column in cells
    ]
    return replace(table, sheet=title, notes=(*table.notes, *notes), typed=typed_columns(columns))


def _width(rows: list[Row]) -> int:
    """The number of columns of the table, including any comments close beside it."""
    filled = Counter(chain.from_iterable(rows))
    width = 0
    for column in sorted(filled):
        if not width or column < width + _GAP or filled[column] > max(1, len(rows) / 10):
            width = column + 1
    return width


def _choose_sheet(path: Path, book: Workbook, options: ReadOptions) -> str:
    if options.sheet is not None:
        if options.sheet not in book.sheets:
            unknown = unknown_name("sheet", options.sheet, book.sheets)
            raise error_at(path, None, f"`sheet`: {unknown}")
        return options.sheet

    first_rows = {
        title: [row.values() for _, row in islice(book.rows(title, []), 30)]
        for title in book.sheets
        if title not in book.hidden
    }
    tables = [title for title, rows in first_rows.items() if sum(len(row) > 1 for row in rows) > 2]
    target = casefolded(str(options.target or ""))
    with_target = [
        title
        for title in tables
        if target and any(casefolded(cell) == target for row in first_rows[title] for cell in row)
    ]
    titles = with_target or tables
    if len(titles) > 1:
        raise error_at(path, None, f"several sheets hold a table ({quoted(titles)}); set `sheet`")
    return (titles or list(book.sheets))[0]
