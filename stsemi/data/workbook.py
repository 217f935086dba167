"""Excel workbooks. A formula counts as the value that was saved with it."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

from stsemi.data.layout import find_table
from stsemi.data.options import ReadOptions
from stsemi.data.table import Record, Table, error_at, quoted, tidy
from stsemi.errors import InputError, unknown_name

SUFFIXES = (".xlsx", ".xlsm")
# openpyxl's streaming reader does not tell which cells are merged.
_MERGED_DOWN = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+)(\d+):\1(\d+)""")


def read_workbook(path: Path, options: ReadOptions) -> Table:
    """Read the sheet that holds the table."""
    from openpyxl import load_workbook  # slow to import, and most runs read no workbook
    from openpyxl.utils.cell import column_index_from_string

    try:
        with warnings.catch_warnings(), path.open("rb") as file:
            # These are about styles and extensions that openpyxl skips, and no value needs.
            warnings.filterwarnings("ignore", module="openpyxl")
            with closing(load_workbook(file, read_only=True, data_only=True)) as book:
                sheet = _choose(path, book.worksheets, options)
                rows = list(_records(sheet, options))
            with ZipFile(file) as archive:
                merges = _MERGED_DOWN.findall(archive.read(sheet_member(archive, sheet.title)))
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever zipfile or the XML parser raises
        raise error_at(path, None, f"this is no readable xlsx workbook ({error})") from None
    width = max((len(cells) for _, cells in rows), default=0)
    padded = {line: cells + [""] * (width - len(cells)) for line, cells in rows}
    for letters, top, bottom in merges:  # a cell that spans several rows counts in each
        column = column_index_from_string(letters.decode()) - 1
        if column < width and int(top) in padded:
            for line in range(int(top), min(int(bottom), rows[-1][0]) + 1):
                if line in padded:
                    padded[line][column] = padded[int(top)][column]
    return replace(find_table(path, "workbook", padded.items(), options), sheet=sheet.title)


def sheet_member(book: ZipFile, title: str) -> str:
    """The name of a sheet's XML file within its workbook."""
    sheets = ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    sheet = next(sheet for sheet in sheets if sheet.get("name") == title)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
    target = next(element.attrib["Target"] for element in links if element.get("Id") == link)
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _records(sheet: Any, options: ReadOptions) -> Iterator[Record]:
    """Yield the rows that hold anything, up to their last value."""
    sheet.reset_dimensions()  # some programs save a wrong size
    mark = options.decimal or "."
    for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = [
            repr(v).replace(".", mark) if isinstance(v, float) else "" if v is None else str(v)
            for v in values
        ]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield line, cells


def _choose(path: Path, sheets: list[Any], options: ReadOptions) -> Any:
    by_title = {sheet.title: sheet for sheet in sheets}
    if options.sheet is not None:
        if options.sheet not in by_title:
            raise error_at(path, None, f"`sheet`: {unknown_name('sheet', options.sheet, by_title)}")
        return by_title[options.sheet]

    heads = {
        sheet.title: [cells for _, cells in islice(_records(sheet, options), 30)]
        for sheet in sheets
        if sheet.sheet_state == "visible"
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
    return by_title[titles[0]] if titles else sheets[0]
