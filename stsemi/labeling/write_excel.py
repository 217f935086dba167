"""Writing a labeled copy of a workbook, by editing the XML of its sheet as text.

Saving through openpyxl would drop charts and the stored values of formulas. Excel tables and
filters are extended over the added columns, so that sorting the rows moves those columns too.
"""

import posixpath
import re
from collections.abc import Iterator
from html import unescape
from typing import IO
from xml.etree import ElementTree
from xml.sax.saxutils import escape, quoteattr
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

from openpyxl.utils import (
    column_index_from_string,
    coordinate_to_tuple,
    get_column_letter,
    range_boundaries,
)

from stsemi.data.read.excel import sheet_members
from stsemi.data.read.table import error_at
from stsemi.errors import InputError
from stsemi.labeling.new_columns import BLANK, NewColumns, as_numbers

#: The limits of xlsx: rows and columns per sheet, and characters per cell.
SHEET_ROWS, SHEET_COLUMNS, CELL_LENGTH = 1_048_576, 16_384, 32_767
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_RANGE = re.compile(r"\$?[A-Z]+\$?(?P<top>\d+):\$?(?P<right>[A-Z]+)\$?\d+")

#: A cell's style attribute, its type attribute, and its content.
_Cell = tuple[str, str, str]


def write_workbook_copy(columns: NewColumns, stream: IO[bytes]) -> None:
    """Write a labeled copy of a workbook. Other parts of the archive keep their bytes."""
    try:
        with ZipFile(columns.table.path) as source, ZipFile(stream, "w") as copy:
            sheet = sheet_members(source)[columns.table.sheet]
            edits = dict.fromkeys(_table_members(source, sheet), _edit_table)
            edits |= {sheet: _edit_sheet, "xl/workbook.xml": _edit_workbook}
            for member in source.infolist():
                content = source.read(member)
                if edit := edits.get(member.filename):
                    content = edit(content.decode(), columns).encode()
                copy.writestr(member, content)
    except InputError:
        raise
    except (BadZipFile, ZlibError, SyntaxError, LookupError, ValueError, RuntimeError) as error:
        # Reading the table does not touch every part of a workbook, so damage may only show here.
        raise columns.table.error(
            f"this workbook cannot be copied ({error}); open it in a spreadsheet and save it "
            "again, or end `out` in .csv or .parquet"
        ) from None


def check_sheet_size(columns: NewColumns, n_rows: int) -> None:
    """Refuse an output with more rows or columns than a sheet can hold."""
    n_columns = columns.width + len(columns.new_names)
    for size, unit, limit in ((n_rows, "rows", SHEET_ROWS), (n_columns, "columns", SHEET_COLUMNS)):
        if size > limit:
            raise columns.table.error(
                f"the output has {size:,} {unit}, and an xlsx sheet holds only {limit:,}; end "
                "`out` in .csv or .parquet"
            )


def sheet_text(cell: str) -> str:
    """Escape a text for xlsx: a character that XML would lose is written like _x000D_."""
    text = _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", cell)
    # Spreadsheets count in UTF-16, where an emoji is two characters.
    if 2 * len(text) > CELL_LENGTH and len(text.encode("utf-16-le")) > 2 * CELL_LENGTH:
        raise InputError(
            f"the text that starts with {cell[:30]!r} is longer than the {CELL_LENGTH:,} "
            "characters that an xlsx cell holds; end `out` in .csv or .parquet"
        )
    return text


def _edit_sheet(xml: str, columns: NewColumns) -> str:
    table = columns.table
    target, source_column, confidence_column, guess_column = (i + 1 for i in columns.positions)
    new_cells = columns.by_line()
    classes, formula_ranges = _class_cells(xml, columns), _formula_ranges(xml, columns)

    pieces, end = [], 0
    for line, row in _rows(xml):
        if line not in new_cells and line != table.header_line:
            continue
        prefix, old = row["prefix"], _cells(row)
        if line in new_cells:
            label, source, confidence, guess = new_cells[line]
            new = {} if label is None else {target: classes[label]}
            new[source_column] = _text(prefix, source)
            new[confidence_column] = _number(prefix, confidence)
            new[guess_column] = classes[guess]
        else:
            style = _attribute(old.get(min(target, columns.width)), "s")
            new = {i + 1: _text(prefix, name, style) for i, name in columns.new_names.items()}

        cells = {column: cell[0] for column, cell in old.items()}
        for column, (style, kind, content) in new.items():
            address = f"{get_column_letter(column)}{line}"
            areas = [area for area, lines in formula_ranges[column] if line in lines]
            if areas or _FORMULA.search(cells.get(column, "")):
                cause = f"is part of the formula in {areas[0]}" if areas else "holds a formula"
                advice = "replace the formula by its values, or end `out` in .csv or .parquet"
                message = f"cell {address} would be filled, but {cause}; {advice}"
                raise error_at(table.path, line, message)
            style = _attribute(old.get(column), "s") or style
            cells[column] = f'<{prefix}c r="{address}"{style}{kind}>{content}</{prefix}c>'
        attributes = (row["attributes"] or "").replace(_attribute(row, "spans"), "")
        content = "".join(cells[column] for column in sorted(cells))
        pieces += [xml[end : row.start()], f"<{prefix}row{attributes}>{content}</{prefix}row>"]
        end = row.end()
    if size := _DIMENSION.search(pieces[0]):  # some readers stop at the stated size
        wider = _with_value(size, "ref", _widen(_value(size, "ref"), columns))
        pieces[0] = pieces[0].replace(size[0], wider, 1)
    return "".join([*pieces, _extend_ranges(_FILTER, xml[end:], columns)])


def _class_cells(xml: str, columns: NewColumns) -> dict[int, _Cell]:
    """The cell to write for each class, and for a blank."""
    lines, classes = columns.table.lines, columns.classes
    prefix, numbers = next(_rows(xml))[1]["prefix"], as_numbers(list(classes.values()), None)
    cells = {
        row: _number(prefix, str(numbers[name])) if name in numbers else _text(prefix, name)
        for row, name in {BLANK: "", **classes}.items()
    }
    # A copy of a given cell keeps the label's type, and a stored text cannot become a formula.
    given = {int(lines[row]): row for row in classes if row < len(lines)}
    for line, row in _rows(xml):
        if line in given and (cell := _cells(row).get(columns.target + 1)) and cell["inner"]:
            content = _FORMULA.sub("", cell["inner"])
            cells[given[line]] = _attribute(cell, "s"), _attribute(cell, "t"), content
    return cells


def _formula_ranges(xml: str, columns: NewColumns) -> dict[int, list[tuple[str, range]]]:
    """For each column that is written, the ranges that formulas cover there, with their rows.

    An array formula, a spill or a data table is stored only in the first cell of its range.
    """
    found: dict[int, list[tuple[str, range]]] = {i + 1: [] for i in columns.positions}
    for formula in _FORMULA.finditer(xml):
        if area := _value(formula, "ref"):
            left, top, right, bottom = range_boundaries(area)
            for column, areas in found.items():
                if (left or column) <= column <= (right or column):
                    areas.append((area, range(top or 1, (bottom or SHEET_ROWS) + 1)))
    return found


def _text(prefix: str, text: str, style: str = "") -> _Cell:
    content = f'<{prefix}t xml:space="preserve">{escape(sheet_text(text))}</{prefix}t>'
    cell = style, ' t="inlineStr"', f"<{prefix}is>{content}</{prefix}is>"
    return cell if text else ("", "", "")


def _number(prefix: str, text: str) -> _Cell:
    return "", "", text and f"<{prefix}v>{text}</{prefix}v>"


def _rows(xml: str) -> Iterator[tuple[int, re.Match[str]]]:
    line = 0
    for row in _ROW.finditer(xml):
        line = int(_value(row, "r") or line + 1)  # the format lets a row omit its number
        yield line, row


def _cells(row: re.Match[str]) -> dict[int, re.Match[str]]:
    cells, column = {}, 0
    for cell in _CELL.finditer(row["inner"] or ""):
        address = _value(cell, "r")
        column = coordinate_to_tuple(address)[1] if address else column + 1
        cells[column] = cell
    return cells


def _edit_workbook(xml: str, columns: NewColumns) -> str:
    """Have formulas recalculated on load, and extend the hidden name of the filter's range."""
    for name in _NAME.finditer(xml):
        sheet, _, area = (name["inner"] or "").rpartition("!")
        title = unescape(sheet).strip("'").replace("''", "'")
        is_filter = _value(name, "name") == "_xlnm._FilterDatabase" and title == columns.table.sheet
        if is_filter and _adjacent_names(area, columns):
            xml = xml.replace(name[0], name[0].replace(f"!{area}<", f"!{_widen(area, columns)}<"))
    if not _CALCULATION.search(xml):
        *_, last = _BEFORE_CALCULATION.finditer(xml)
        xml = f"{xml[: last.end()]}<{last['prefix']}calcPr/>{xml[last.end() :]}"
    return _CALCULATION.sub(lambda found: _with_value(found, "fullCalcOnLoad", 1), xml)


def _table_members(book: ZipFile, sheet: str) -> list[str]:
    """The files of the Excel tables on the sheet whose file is `sheet`."""
    folder, name = posixpath.split(sheet)
    if (links := f"{folder}/_rels/{name}.rels") not in book.namelist():
        return []
    return [
        posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/")
        for link in ElementTree.fromstring(book.read(links))
        if link.attrib["Type"].endswith("/table")
    ]


def _edit_table(xml: str, columns: NewColumns) -> str:
    """Extend an Excel table over the added columns, if they follow it directly."""
    table, declared = _TABLE.search(xml), _COLUMNS.search(xml)
    # A table that a query fills gets its columns from that query.
    if not table or not declared or _value(table, "tableType") not in ("", "worksheet"):
        return xml
    if not (names := _adjacent_names(_value(table, "ref"), columns)):
        return xml
    inner = declared["inner"]
    ids = [int(_value(column, "id")) for column in _COLUMN.finditer(inner)]
    for number, name in enumerate(names, max(ids) + 1):
        # In a table's column names, a line break is written as _x000a_.
        name = re.sub(r"[\x00-\x1f]", lambda control: f"_x{ord(control[0]):04x}_", name)
        inner += f'<{declared["prefix"]}tableColumn id="{number}" name={quoteattr(name)}/>'
    extended = _with_value(declared, "count", len(ids) + len(names))
    xml = xml.replace(declared[0], extended.replace(declared["inner"], inner))
    return _extend_ranges(_FILTER, _extend_ranges(_TABLE, xml, columns), columns)


def _extend_ranges(element: re.Pattern[str], xml: str, columns: NewColumns) -> str:
    """Widen the range of each such element that the added columns follow directly."""

    def extend(found: re.Match[str]) -> str:
        area = _value(found, "ref")
        is_adjacent = _adjacent_names(area, columns)
        return _with_value(found, "ref", _widen(area, columns)) if is_adjacent else found[0]

    return element.sub(extend, xml)


def _widen(area: str, columns: NewColumns) -> str:
    """Widen a range such as A1:C9 up to the last added column."""
    if not (found := _RANGE.fullmatch(area)):
        return area
    last = max(column_index_from_string(found["right"]), max(columns.positions[1:]) + 1)
    return area[: found.start("right")] + get_column_letter(last) + area[found.end("right") :]


def _adjacent_names(area: str, columns: NewColumns) -> list[str]:
    """The names of the added columns, if they alone follow a range that starts at the header."""
    if not (found := _RANGE.fullmatch(area)):
        return []
    top, right = int(found["top"]), column_index_from_string(found["right"])
    names = {i: columns.names[i] for i in (*columns.positions[1:], *columns.new_names)}
    beyond = range(right, max(names) + 1)
    is_adjacent = top == columns.table.header_line and set(beyond) <= set(names)
    return [names[position] for position in beyond] if is_adjacent else []


def _element(name: str) -> re.Pattern[str]:
    """Match an element that is never nested, with the groups prefix, attributes and inner."""
    return re.compile(
        rf"<(?P<prefix>(?:\w+:)?){name}(?P<attributes>\s[^>]*?)?"
        rf"(?:/>|>(?P<inner>.*?)</(?P=prefix){name}>)",
        re.DOTALL,
    )


def _attribute(found: re.Match[str] | None, name: str) -> str:
    """An attribute as it is written, with the space before it, or nothing."""
    written = found and re.search(rf"""\s{name}=(["']).*?\1""", found["attributes"] or "")
    return written[0] if written else ""


def _value(found: re.Match[str], name: str) -> str:
    """An attribute's value as it is written, or nothing."""
    return _attribute(found, name)[len(name) + 3 : -1]


def _with_value(found: re.Match[str], name: str, new: object) -> str:
    """The element with an attribute set."""
    xml, old = found[0], _attribute(found, name)
    if old:
        return xml.replace(old, f' {name}="{new}"', 1)
    return re.sub(r"^<[\w:]+", rf'\g<0> {name}="{new}"', xml)


_TABLE, _COLUMNS, _COLUMN = map(_element, ("table", "tableColumns", "tableColumn"))
_ROW, _CELL, _FORMULA, _DIMENSION = map(_element, ("row", "c", "f", "dimension"))
_FILTER, _NAME, _CALCULATION = map(_element, ("autoFilter", "definedName", "calcPr"))
#: The elements that the format puts before calcPr.
_BEFORE_CALCULATION = _element("(?:sheets|functionGroups|externalReferences|definedNames)")
